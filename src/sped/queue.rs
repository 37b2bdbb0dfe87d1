//! Hands surveyed files to the workers in batches, each of which is one transaction.
//!
//! Files about one subject (a filer's period, or an access key) reach the server in input order, so
//! a run's result doesn't depend on which worker is quicker. One whose subject is in another
//! worker's batch is put off until that batch is done.

use std::collections::{HashMap, VecDeque};

use super::survey::{Content, Filing, Finding};
use super::tally::Tally;
use crate::model::Result;
use crate::pipeline::Outputs;
use crate::unpack::Input;

/// Each takes an advisory lock, and the server's lock table has room for a few thousand in all.
const MAX_BOOKS: usize = 200;
/// Enough rows that the forty or so COPY statements of a batch cost little beside them.
const MAX_RECORDS: u64 = 100_000;
/// Batches shrink to this as the input runs out, so that the workers end together.
const MIN_BATCH_BYTES: u64 = 1 << 20;
/// Invoices wait in memory, encoded.
const MAX_DOCUMENT_BYTES: usize = 1 << 20;
const MAX_PUT_OFF_BYTES: usize = 16 << 20;
const BOOK_BYTES: usize = 1 << 10;

pub type Surveyed = Vec<(Input, Result<Finding>)>;

pub struct Queue {
    intake: tokio::sync::Mutex<Intake>,
    workers: usize,
}

struct Intake {
    groups: Outputs<Surveyed>,
    group: std::vec::IntoIter<(Input, Result<Finding>)>,
    put_off: VecDeque<Filing>,
    /// The size of the inputs that have yet to come from `groups`.
    bytes_left: u64,
    /// The worker that has each subject under way.
    busy: HashMap<String, usize>,
    /// Those that will ask for another batch.
    active_workers: usize,
    is_exhausted: bool,
}

#[derive(Default)]
struct Batch {
    filings: Vec<Filing>,
    books: usize,
    records: u64,
    input_bytes: u64,
    memory: usize,
}

impl Batch {
    fn push(&mut self, filing: Filing) {
        if let Content::Book(book) = &filing.content {
            (self.books, self.records) = (self.books + 1, self.records + book.records);
        }
        self.input_bytes = self.input_bytes.saturating_add(filing.input.size_hint().unwrap_or(0));
        self.memory += memory(&filing);
        self.filings.push(filing);
    }

    fn is_full(&self, share: u64) -> bool {
        self.books >= MAX_BOOKS
            || self.records >= MAX_RECORDS
            || self.memory >= MAX_DOCUMENT_BYTES
            || self.input_bytes >= share
    }
}

impl Queue {
    pub fn new(groups: Outputs<Surveyed>, total_bytes: u64, workers: usize) -> Self {
        let intake = Intake {
            groups,
            group: Vec::new().into_iter(),
            put_off: VecDeque::new(),
            bytes_left: total_bytes,
            busy: HashMap::new(),
            active_workers: workers,
            is_exhausted: false,
        };
        Self { intake: intake.into(), workers }
    }

    /// The worker's next batch, now that it has finished the one before. Empty if the other workers
    /// will see to all that is left.
    pub async fn next_batch(&self, worker: usize, tally: &Tally) -> Result<Vec<Filing>> {
        let mut intake = self.intake.lock().await;
        intake.busy.retain(|_, owner| *owner != worker);
        let share = (intake.bytes_left / (2 * self.workers as u64)).max(MIN_BATCH_BYTES);
        let mut batch = Batch::default();
        let mut put_off_bytes = 0;
        for filing in std::mem::take(&mut intake.put_off) {
            if !batch.is_full(share) && intake.claim(worker, &filing) {
                batch.push(filing);
            } else {
                put_off_bytes += memory(&filing);
                intake.put_off.push_back(filing);
            }
        }
        while !batch.is_full(share) && put_off_bytes < MAX_PUT_OFF_BYTES {
            let Some(filing) = intake.next_filing(tally).await? else { break };
            if intake.claim(worker, &filing) {
                batch.push(filing);
            } else {
                put_off_bytes += memory(&filing);
                intake.put_off.push_back(filing);
            }
        }
        intake.active_workers -= usize::from(batch.filings.is_empty());
        Ok(batch.filings)
    }

    /// For a worker that gives up between batches. False if no other is left to take over.
    pub async fn leave(&self, worker: usize) -> bool {
        let mut intake = self.intake.lock().await;
        intake.busy.retain(|_, owner| *owner != worker);
        intake.active_workers -= 1;
        intake.active_workers > 0 || intake.is_exhausted && intake.put_off.is_empty()
    }
}

impl Intake {
    fn claim(&mut self, worker: usize, filing: &Filing) -> bool {
        let subject = match &filing.content {
            Content::Book(book) => book.subject(),
            Content::Document(document) if document.is_cancellation() => format!("-{}", document.key),
            Content::Document(document) => document.key.clone(),
        };
        *self.busy.entry(subject).or_insert(worker) == worker
    }

    async fn next_filing(&mut self, tally: &Tally) -> Result<Option<Filing>> {
        loop {
            for (input, finding) in self.group.by_ref() {
                self.bytes_left = self.bytes_left.saturating_sub(input.size_hint().unwrap_or(0));
                match finding {
                    Ok(Finding::Filing(content)) => return Ok(Some(Filing { input, content })),
                    Ok(Finding::Skipped(what)) => tally.skip(input.name(), input.stored_size(), what),
                    Err(error) => tally.refuse(error, input.stored_size(), 0),
                }
            }
            let Some(group) = self.groups.next().await? else {
                self.is_exhausted = true;
                return Ok(None);
            };
            self.group = group.into_iter();
        }
    }
}

fn memory(filing: &Filing) -> usize {
    match &filing.content {
        Content::Book(_) => BOOK_BYTES,
        Content::Document(document) => document.memory(),
    }
}
