//! The share of a flow that goes into one entry of the journal.

use std::sync::Mutex;

use futures_util::FutureExt;

use super::Tracker;
use crate::copy::{Writer, Written};
use crate::journal::Committed;
use crate::load::Flow;
use crate::model::Result;
use crate::pipeline::{Batch, lock};

pub struct Feed<'a> {
    pub flow: &'a Flow,
    tracker: &'a Tracker,
    /// It ends with the batch that reaches this many records.
    limit: u64,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    first: Option<Batch>,
    records: u64,
    parts: Committed,
}

impl<'a> Feed<'a> {
    /// Waits for the first new record, so that no transaction has to. `None` at the end of the input.
    pub async fn open(flow: &'a Flow, tracker: &'a Tracker, limit: u64) -> Result<Option<Self>> {
        while let Some(batch) = flow.batches.next().await? {
            if batch.extent.records > 0 {
                let taken = Mutex::new(Taken { first: Some(batch), ..Taken::default() });
                return Ok(Some(Self { flow, tracker, limit, taken }));
            }
        }
        Ok(None)
    }

    pub async fn next(&self) -> Result<Option<Batch>> {
        let (first, is_full) = {
            let mut taken = lock(&self.taken);
            (taken.first.take(), taken.records >= self.limit)
        };
        let batch = match first {
            Some(first) => Some(first),
            // The last batch may have ended at a bad row, and then the flow has the error.
            None if is_full && self.flow.batches.ended().now_or_never().is_none() => None,
            None => self.flow.batches.next().await?,
        };
        Ok(batch.inspect(|batch| {
            let mut taken = lock(&self.taken);
            taken.records += batch.extent.records;
            self.tracker.claim(batch, &mut taken.parts);
        }))
    }

    pub async fn drain_into(&self, mut writer: Writer<'_>) -> Result<Written> {
        let fail = |error| self.flow.batches.fail(error);
        let mut end = self.next().await;
        while let Ok(Some(batch)) = end {
            for rows in batch.rows {
                writer.write(rows).await.map_err(fail)?;
            }
            end = self.next().await;
        }
        // Also after an error elsewhere: the rows under way may hold an earlier one.
        let written = writer.finish().await.map_err(fail)?;
        end.map(|_| written)
    }

    pub fn into_parts(self) -> Committed {
        std::mem::take(&mut lock(&self.taken).parts)
    }
}
