//! What a comparison found. It serializes to what `--json` prints.

use serde::Serialize;

use super::{Persistence, Strategy};

/// The size that times are projected to where the input's is unknown.
const NOMINAL_ROWS: u64 = 1_000_000;

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The user's table. `None` for the built-in data.
    pub table: Option<String>,
    /// `server_version_num`, such as 180001.
    pub server_version: u32,
    pub scratch_table: Persistence,
    pub sample_rows: u64,
    /// The size of the sample as CSV.
    pub sample_bytes: u64,
    /// An estimate, unless the input is small. `None` for a pipe and for the built-in data.
    pub input_rows: Option<u64>,
    pub rounds: usize,
    pub strategies: Vec<Standing>,
    pub recommended: Strategy,
    /// What to know when reading the figures.
    pub notes: Vec<String>,
}

/// One strategy's runs, summed up.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Standing {
    pub name: String,
    #[serde(flatten)]
    pub strategy: Strategy,
    /// The median of the runs.
    pub rows_per_second: f64,
    pub min_rows_per_second: f64,
    pub max_rows_per_second: f64,
    /// Its speed over that of the first strategy, one INSERT for each row.
    pub ratio: f64,
    /// A run used up its time before the end of the sample, so the figures come from a part of it.
    pub projected: bool,
    /// For the whole sample. It counts what other sessions wrote meanwhile too.
    pub wal_bytes: Option<u64>,
    /// For `Comparison::projected_rows`.
    pub projected_seconds: f64,
    pub runs: Vec<Timing>,
}

/// One run, whose rows have been verified.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Timing {
    pub rows: u64,
    pub seconds: f64,
    pub wal_bytes: Option<u64>,
}

impl Comparison {
    /// The rows of the whole input, or a million if that isn't known.
    pub fn projected_rows(&self) -> u64 {
        self.input_rows.unwrap_or(NOMINAL_ROWS)
    }
}

pub fn standings(
    all_runs: Vec<(Strategy, Vec<Timing>)>,
    sample_rows: u64,
    input_rows: Option<u64>,
) -> Vec<Standing> {
    let mut baseline = None;
    let standing = |(strategy, runs): (Strategy, Vec<Timing>)| {
        let speeds = || runs.iter().map(|run| run.rows as f64 / run.seconds);
        let rows_per_second = median(speeds().collect());
        let wal_per_row: Option<Vec<f64>> =
            runs.iter().map(|run| Some(run.wal_bytes? as f64 / run.rows as f64)).collect();
        Standing {
            name: strategy.to_string(),
            strategy,
            rows_per_second,
            min_rows_per_second: speeds().fold(rows_per_second, f64::min),
            max_rows_per_second: speeds().fold(rows_per_second, f64::max),
            ratio: rows_per_second / *baseline.get_or_insert(rows_per_second),
            projected: runs.iter().any(|run| run.rows < sample_rows),
            wal_bytes: wal_per_row.map(|per_row| (median(per_row) * sample_rows as f64).round() as u64),
            projected_seconds: input_rows.unwrap_or(NOMINAL_ROWS) as f64 / rows_per_second,
            runs,
        }
    };
    all_runs.into_iter().map(standing).collect()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    let at = |index: usize| values.get(index).copied().unwrap_or_default();
    f64::midpoint(at(values.len().saturating_sub(1) / 2), at(values.len() / 2))
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// Each strategy loads a sample of 1,000 rows once, at its given speed.
    pub fn at_speeds(speeds: &[(Strategy, f64)]) -> Vec<Standing> {
        let run = |speed: f64| vec![Timing { rows: 1000, seconds: 1000.0 / speed, wal_bytes: None }];
        standings(speeds.iter().map(|(strategy, speed)| (*strategy, run(*speed))).collect(), 1000, None)
    }

    #[test]
    fn figures_are_medians_and_a_cut_run_is_projected() {
        let run = |rows, seconds, wal| Timing { rows, seconds, wal_bytes: Some(wal) };
        let slow = vec![run(100, 1.0, 5000), run(900, 1.0, 90_000), run(200, 1.0, 12_000)];
        let fast = vec![run(1000, 0.5, 7000), run(1000, 0.25, 9000)];
        let all = standings(vec![(Strategy::Autocommit, slow), (Strategy::CsvCopy, fast)], 1000, Some(6000));
        let figures = |s: &Standing| {
            let speeds = [s.min_rows_per_second, s.rows_per_second, s.max_rows_per_second];
            (speeds, s.ratio, s.projected, s.wal_bytes, s.projected_seconds)
        };
        assert_eq!(figures(&all[0]), ([100.0, 200.0, 900.0], 1.0, true, Some(60_000), 30.0));
        assert_eq!(figures(&all[1]), ([2000.0, 3000.0, 4000.0], 15.0, false, Some(8000), 2.0));
    }
}
