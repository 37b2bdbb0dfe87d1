//! Tells whether a run that the journal has as unfinished is still going.

use std::time::{Duration, Instant};

use tokio_postgres::Client;

use crate::journal::{Entry, holders, seize};
use crate::model::Result;

/// How long the server may take to notice that a client was killed.
pub const DYING: Duration = Duration::from_secs(3);
/// Behind a pooler, a live run holds no lock between two transactions, so it is watched for this long.
const POOLED_GAP: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(20);

pub enum Life {
    /// With its server processes, as far as they were seen.
    Alive(Vec<i32>),
    /// It has been seized until the transaction ends, and this is its final entry.
    Dead(Box<Entry>),
}

/// Waits up to `patience` for the run's processes to go. A run that ends meanwhile was alive.
pub async fn seize_if_dead(client: &Client, entry: &Entry, patience: Duration) -> Result<Life> {
    if let Some(pids) = watch(client, entry, patience).await? {
        return Ok(Life::Alive(pids));
    }
    let last = if seize(client, entry.id).await? { entry.refresh(client).await? } else { None };
    Ok(last
        .filter(|last| !last.state.has_ended())
        .map_or(Life::Alive(Vec::new()), |last| Life::Dead(Box::new(last))))
}

/// The run's processes, if it still shows signs of life after `patience`.
pub async fn watch(client: &Client, entry: &Entry, patience: Duration) -> Result<Option<Vec<i32>>> {
    let started = Instant::now();
    let quiet_for =
        if entry.request.is_pooled && entry.error.is_none() { POOLED_GAP } else { Duration::ZERO };
    let (mut last_sign, mut commits) = (started, entry.commits);
    loop {
        let pids = holders(client, entry.id).await?;
        let commits_now = entry.refresh(client).await?.map_or(commits, |now| now.commits);
        if !pids.is_empty() || commits_now > commits {
            if started.elapsed() >= patience {
                return Ok(Some(pids));
            }
            (last_sign, commits) = (Instant::now(), commits_now);
        } else if last_sign.elapsed() >= quiet_for {
            return Ok(None);
        }
        tokio::time::sleep(PAUSE).await;
    }
}
