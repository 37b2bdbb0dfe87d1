//! Sends rows as they come, and keeps only their line numbers.

use std::sync::Arc;

use super::Rows;
use super::link::{Link, OpenCopy};
use super::refusal::Blame;
use crate::model::{Place, Provenance, Result};

/// Runs of rows cost 32 bytes each. Only an endless statement of multi-line rows gets this far.
const MAX_RUNS: usize = 500_000;

pub struct Stream {
    copy: OpenCopy,
    runs: Vec<Run>,
    pub rows: usize,
    pub bytes: usize,
}

/// Rows on consecutive lines.
struct Run {
    from: Arc<Provenance>,
    first_row: usize,
    first_line: u64,
    rows: usize,
}

impl Stream {
    pub async fn start(link: &mut Link<'_>, rows: &Rows) -> Result<Self> {
        link.set_up(&rows.destination).await?;
        Ok(Self { copy: link.start(rows).await?, runs: Vec::new(), rows: 0, bytes: 0 })
    }

    pub fn takes(&self, rows: &Rows) -> bool {
        rows.goes_with(&self.copy.destination, self.copy.format)
    }

    pub async fn send(&mut self, rows: Rows) -> Result<()> {
        for run in rows.ends.chunk_by(|row, next| row.line + 1 == next.line) {
            if let Some(first) = run.first().filter(|_| self.runs.len() < MAX_RUNS) {
                let from = rows.from.clone();
                self.runs.push(Run { from, first_row: self.rows, first_line: first.line, rows: run.len() });
            }
            self.rows += run.len();
        }
        self.bytes += rows.bytes.len();
        self.copy.send(rows.bytes).await
    }

    /// The number of rows that the table got.
    pub async fn finish(self, link: &mut Link<'_>) -> Result<u64> {
        link.finish(self.copy, None).await.map_err(|refusal| match refusal.blame {
            Blame::Row(row) if let Some(place) = place_of(&self.runs, row) => refusal.error.at(place),
            _ => refusal.error,
        })
    }
}

fn place_of(runs: &[Run], row: usize) -> Option<Place> {
    let run = runs.iter().find(|run| (run.first_row..run.first_row + run.rows).contains(&row))?;
    Some(run.from.name.line(run.first_line + (row - run.first_row) as u64))
}
