//! Which strategies take part, and their rounds.

use std::collections::BTreeSet;

use super::insert::max_rows;
use super::results::Timing;
use super::trial::Trials;
use super::{BenchOptions, Persistence, Strategy};
use crate::model::{Error, ErrorKind, Reporter, Result, counted};
use crate::plan::default_jobs;

/// From the simplest to the most demanding. Adds to `notes` what had to be left out or cut down.
pub async fn choose(
    trials: &Trials,
    options: &BenchOptions,
    persistence: Persistence,
    notes: &mut Vec<String>,
) -> Result<Vec<Strategy>> {
    let mut strategies = vec![Strategy::Autocommit, Strategy::Prepared];
    for (name, is_values) in [("VALUES", true), ("UNNEST", false)] {
        let limit = max_rows(trials, is_values);
        let asked = options.batch.iter().map(|batch| batch.get() as usize);
        if asked.clone().any(|batch| batch > limit) {
            notes.push(format!(
                "one {name} statement has room for {} of this table",
                counted(limit as u64, "row")
            ));
        }
        let batches: BTreeSet<usize> = asked.map(|batch| batch.min(limit)).collect();
        let strategy =
            |batch| if is_values { Strategy::Values { batch } } else { Strategy::Unnest { batch } };
        strategies.extend(batches.into_iter().map(strategy));
    }
    strategies.extend([Strategy::CsvCopy, Strategy::BinaryCopy]);
    if trials.needs_text {
        notes.push(
            "some values need the server's parser, so their rows go as text in every strategy".to_owned(),
        );
    }
    if persistence == Persistence::Temporary {
        return Ok(strategies);
    }

    let usual = default_jobs(&trials.server);
    let asked: Vec<usize> = match options.jobs.as_slice() {
        [] => vec![2, usual, 2 * usual],
        jobs => jobs.iter().map(|jobs| usize::from(jobs.get())).collect(),
    };
    let most = asked.iter().copied().max().unwrap_or(usual);
    let free = open_connections(trials, most).await?;
    if free < most {
        notes.push(format!("the server had {} free for workers", counted(free as u64, "connection")));
    }
    // One worker is the binary COPY above.
    let jobs: BTreeSet<usize> =
        asked.into_iter().map(|jobs| jobs.min(free)).filter(|jobs| *jobs > 1).collect();
    strategies.extend(jobs.iter().map(|&jobs| Strategy::ParallelCopy { jobs }));
    let table = &trials.plan.table;
    if table.has_indexes || table.has_late_checks {
        let nearest_to_usual = jobs.iter().copied().min_by_key(|jobs| jobs.abs_diff(usual));
        strategies.extend(nearest_to_usual.map(|jobs| Strategy::RebuildIndexes { jobs }));
    }
    Ok(strategies)
}

/// Fills the pool, so that no run's time includes logging in.
async fn open_connections(trials: &Trials, wanted: usize) -> Result<usize> {
    let mut sessions = Vec::new();
    while sessions.len() < wanted
        && let Some(session) = trials.server.spare_session().await?
    {
        sessions.push(session);
    }
    Ok(sessions.len())
}

/// Each round runs every strategy once, and starts at another one, so that a checkpoint or a busy
/// spell doesn't always hit the same.
pub async fn play(
    trials: &Trials,
    strategies: Vec<Strategy>,
    options: &BenchOptions,
    reporter: &Reporter,
) -> Result<Vec<(Strategy, Vec<Timing>)>> {
    let (rounds, count) = (usize::from(options.rounds.get()), strategies.len());
    let mut all_runs: Vec<_> = strategies.into_iter().map(|strategy| (strategy, Vec::new())).collect();
    for round in 0..rounds {
        let (later, first) = all_runs.split_at_mut(round * count / rounds);
        for (turn, (strategy, runs)) in first.iter_mut().chain(later).enumerate() {
            let done = (round * count + turn) as f64 / (rounds * count) as f64;
            reporter.phase(format!("round {} of {rounds}: {strategy}", round + 1), Some(done));
            let timing = trials.run(*strategy, options.budget).await.map_err(|error| match error.kind() {
                ErrorKind::Interrupted => error,
                kind => Error::new(kind, format!("{strategy} failed: {}", error.message())),
            })?;
            reporter.detail(format!(
                "{strategy}: {} in {:.3} s",
                counted(timing.rows, "row"),
                timing.seconds
            ));
            runs.push(timing);
        }
    }
    Ok(all_runs)
}
