//! Threads that decode row groups in turns: of `n` lanes, each takes every `n`th group.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use super::damaged;
use super::group::{Batch, File, Group};
use crate::format::CHUNK_BYTES;
use crate::model::{Error, Result};

/// More lanes would decode faster than a server takes rows.
const MAX_LANES: usize = 4;
/// For batches that wait their turn, in all lanes. A lane gains only as much as it can run ahead.
const AHEAD_BYTES: usize = 32 << 20;
/// For the pages that lanes have open, which is a page and a dictionary for each column.
const OPEN_PAGES_BYTES: u64 = 64 << 20;
const USUAL_OPEN_BYTES_PER_COLUMN: i64 = 4 << 20;

/// `None` ends a row group.
type Message = Result<Option<Batch>>;

/// The threads end when this is dropped.
pub struct Lanes {
    lanes: Vec<Receiver<Message>>,
    group: usize,
    groups: usize,
}

impl Lanes {
    pub fn start(file: &Arc<File>, may_spread: bool) -> Result<Self> {
        let groups = file.metadata.num_row_groups();
        let count = if may_spread { affordable_lanes(file).min(groups).max(1) } else { 1 };
        let depth = if count == 1 { 2 } else { AHEAD_BYTES / CHUNK_BYTES / count };
        let start = |lane| {
            let ((sender, receiver), file) = (sync_channel(depth), file.clone());
            let thread = std::thread::Builder::new().name("parquet".to_owned());
            let spawned = thread.spawn(move || {
                if let Err(error) = decode(&file, lane, count, &sender) {
                    let _ = sender.send(Err(error));
                }
            });
            spawned.map(|_| receiver).map_err(|cause| Error::io("start a thread", cause))
        };
        Ok(Self { lanes: (0..count).map(start).collect::<Result<_>>()?, group: 0, groups })
    }

    /// In the file's order.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        while self.group < self.groups {
            match self.lanes[self.group % self.lanes.len()].recv().map_err(damaged)?? {
                Some(batch) => return Ok(Some(batch)),
                None => self.group += 1,
            }
        }
        Ok(None)
    }
}

/// A batch of huge rows would make the queue heavy, so such files get one lane too.
fn affordable_lanes(file: &File) -> usize {
    let open_bytes = |group: &parquet::file::metadata::RowGroupMetaData| -> u64 {
        let sizes = group.columns().iter().map(|column| column.uncompressed_size());
        let row_bytes = group.total_byte_size() / group.num_rows().max(1);
        if row_bytes > CHUNK_BYTES as i64 {
            return u64::MAX;
        }
        sizes.map(|size| size.clamp(0, USUAL_OPEN_BYTES_PER_COLUMN) as u64).sum()
    };
    let widest = file.metadata.row_groups().iter().map(open_bytes).max().unwrap_or(0);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    cores.min(MAX_LANES).min((OPEN_PAGES_BYTES / widest.max(1)) as usize)
}

fn decode(file: &File, lane: usize, lanes: usize, sender: &SyncSender<Message>) -> Result<()> {
    for group in file.metadata.row_groups().iter().skip(lane).step_by(lanes) {
        let mut group = Group::open(file, group)?;
        let mut is_open = true;
        while is_open {
            let batch = group.next_batch()?;
            is_open = batch.is_some();
            if sender.send(Ok(batch)).is_err() {
                return Ok(());
            }
        }
    }
    Ok(())
}
