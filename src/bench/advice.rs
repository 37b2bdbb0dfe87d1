//! Which way of loading to recommend.

use super::{Standing, Strategy};
use crate::plan::OneTransaction;

/// A strategy that asks more of the server, in connections or locks, must be this much faster.
const WORTH_IT: f64 = 1.1;
/// In a shorter run, round trips and the commit weigh as much as the rows.
const MIN_SECONDS: f64 = 0.1;

/// What the scratch table doesn't show about the real load.
#[derive(Default)]
pub struct Circumstances {
    pub one_transaction: Option<OneTransaction>,
    /// Why a rebuild won't do, however fast it is on an empty table.
    pub against_rebuild: Option<&'static str>,
}

/// `standings` go from the least demanding to the most. Adds to `notes` why a faster one lost.
pub fn recommend(standings: &[Standing], circumstances: &Circumstances, notes: &mut Vec<String>) -> Strategy {
    let mut best: Option<&Standing> = None;
    for standing in standings.iter().filter(|standing| standing.strategy.is_pghaul()) {
        if best.is_some_and(|best| standing.rows_per_second < WORTH_IT * best.rows_per_second) {
            continue;
        }
        let objection =
            match (standing.strategy, circumstances.against_rebuild, circumstances.one_transaction) {
                (Strategy::BinaryCopy, ..) => None,
                (Strategy::RebuildIndexes { .. }, Some(reason), _) => {
                    Some(format!("an index rebuild is not recommended, since {reason}"))
                }
                (.., reason) => {
                    reason.map(|reason| format!("the load will take one connection, since {reason}"))
                }
            };
        match objection {
            Some(note) if notes.contains(&note) => {}
            Some(note) => notes.push(note),
            None => best = Some(standing),
        }
    }
    best.map_or(Strategy::BinaryCopy, |best| best.strategy)
}

/// A warning, if the sample is too small to tell the fast strategies apart.
pub fn too_brief(standings: &[Standing]) -> Option<String> {
    let mut whole_runs =
        standings.iter().filter(|standing| !standing.projected).flat_map(|standing| &standing.runs);
    whole_runs.any(|run| run.seconds < MIN_SECONDS).then(|| {
        format!("the sample loads in under {MIN_SECONDS} s, so the faster figures mostly show fixed costs")
    })
}

#[cfg(test)]
mod tests {
    use super::super::results::tests::at_speeds;
    use super::Strategy::{BinaryCopy, CsvCopy, ParallelCopy, RebuildIndexes};
    use super::*;

    fn advice(rebuild_speed: f64, circumstances: Circumstances) -> (Strategy, Vec<String>) {
        let standings = at_speeds(&[
            (CsvCopy, 900.0),
            (BinaryCopy, 100.0),
            (ParallelCopy { jobs: 2 }, 190.0),
            (ParallelCopy { jobs: 4 }, 200.0),
            (RebuildIndexes { jobs: 4 }, rebuild_speed),
        ]);
        let mut notes = Vec::new();
        (recommend(&standings, &circumstances, &mut notes), notes)
    }

    #[test]
    fn more_workers_or_a_rebuild_must_clearly_win() {
        assert_eq!(advice(205.0, Circumstances::default()), (ParallelCopy { jobs: 2 }, vec![]));
        assert_eq!(advice(300.0, Circumstances::default()), (RebuildIndexes { jobs: 4 }, vec![]));
    }

    #[test]
    fn a_sample_that_loads_at_once_gets_a_warning() {
        assert!(too_brief(&at_speeds(&[(CsvCopy, 9000.0)])).is_none());
        assert!(too_brief(&at_speeds(&[(CsvCopy, 9000.0), (BinaryCopy, 11_000.0)])).is_some());
    }

    #[test]
    fn what_the_real_load_cannot_do_is_not_recommended() {
        let full = Circumstances { against_rebuild: Some("it is full"), ..Circumstances::default() };
        let note = "an index rebuild is not recommended, since it is full".to_owned();
        assert_eq!(advice(300.0, full), (ParallelCopy { jobs: 2 }, vec![note]));
        let triggers =
            Circumstances { one_transaction: Some(OneTransaction::Triggers), ..Circumstances::default() };
        let note = "the load will take one connection, since the table has triggers".to_owned();
        assert_eq!(advice(300.0, triggers), (BinaryCopy, vec![note]));
    }
}
