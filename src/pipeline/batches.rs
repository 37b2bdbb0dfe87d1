//! Hands batches to the writers, and keeps the account of what was read.

use std::sync::{Arc, Mutex};

use tokio_util::sync::CancellationToken;

use super::spread::{Outputs, lock};
use super::{Batch, Pace, Rejects};
use crate::copy::{CopyFormat, Writer, Written};
use crate::model::{Counts, Error, Event, Progress, Reporter, Result, counted};

/// Any number of writers may take from it at once.
pub struct Batches {
    outputs: tokio::sync::Mutex<Outputs<Batch>>,
    rejects: Arc<Rejects>,
    pace: Arc<Pace>,
    reporter: Reporter,
    account: Mutex<Account>,
    /// Fires at the end of the input, or at the first error.
    ended: CancellationToken,
}

#[derive(Default)]
struct Account {
    progress: Progress,
    empty_rows: u64,
    repeated_headers: u64,
    text_rows: u64,
    failure: Option<Error>,
}

impl Batches {
    pub fn new(
        outputs: Outputs<Batch>,
        total_bytes: Option<u64>,
        rejects: Arc<Rejects>,
        pace: Arc<Pace>,
        reporter: Reporter,
    ) -> Self {
        let account = Mutex::new(Account {
            progress: Progress { total_bytes, ..Progress::default() },
            ..Account::default()
        });
        Self {
            outputs: tokio::sync::Mutex::new(outputs),
            rejects,
            pace,
            reporter,
            account,
            ended: CancellationToken::new(),
        }
    }

    /// The next batch, whose bad rows have been set aside. After an error anywhere, every caller gets
    /// the earliest one. The rows before a bad one still come first, as the server may refuse one of them.
    pub async fn next(&self) -> Result<Option<Batch>> {
        let mut outputs = self.outputs.lock().await;
        match self.ended.run_until_cancelled(outputs.next()).await {
            Some(Ok(Some(mut batch))) => {
                self.enter(&batch);
                let set_aside =
                    batch.rejects.iter().try_for_each(|reject| self.rejects.set_aside(reject.clone()));
                if let Some(error) = set_aside.err().or(batch.failure.take()) {
                    self.fail(error);
                }
                self.pace.admit(batch.extent.records).await;
                return Ok(Some(batch));
            }
            Some(Ok(None)) | None => self.ended.cancel(),
            Some(Err(error)) => drop(self.fail(error)),
        }
        lock(&self.account).failure.clone().map_or(Ok(None), Err)
    }

    /// Stops all writers. Gives the earliest error known so far.
    pub fn fail(&self, error: Error) -> Error {
        let mut account = lock(&self.account);
        let earliest = match account.failure.take() {
            Some(known) => known.earliest(error),
            None => error,
        };
        self.ended.cancel();
        account.failure.insert(earliest).clone()
    }

    /// Resolves once no batch is left to take.
    pub async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// Writes batches until none is left.
    pub async fn drain_into(&self, mut writer: Writer<'_>) -> Result<Written> {
        let end = loop {
            match self.next().await {
                Ok(Some(batch)) => {
                    for rows in batch.rows {
                        writer.write(rows).await.map_err(|error| self.fail(error))?;
                    }
                }
                end => break end,
            }
        };
        // Also after an error elsewhere: the rows under way may hold an earlier one.
        let written = writer.finish().await.map_err(|error| self.fail(error))?;
        end.map(|_| written)
    }

    /// The rows read, skipped and rejected so far.
    pub fn counts(&self) -> Counts {
        let account = lock(&self.account);
        let rows_skipped = account.empty_rows + account.repeated_headers;
        let rows_read = account.progress.rows + rows_skipped;
        Counts { rows_read, rows_skipped, rows_rejected: self.rejects.count(), ..Counts::default() }
    }

    /// The rows whose values only the server can judge.
    pub fn text_rows(&self) -> u64 {
        lock(&self.account).text_rows
    }

    /// Says what was skipped. Call it once, when the input has been read.
    pub fn announce(&self) {
        let account = lock(&self.account);
        if account.empty_rows > 0 {
            let rows = counted(account.empty_rows, "empty row");
            self.reporter.notice(format!("skipped {rows}; --strict loads empty rows as NULLs"));
        }
        if account.repeated_headers > 0 {
            self.reporter.notice(format!(
                "skipped {} repeating the header",
                counted(account.repeated_headers, "line")
            ));
        }
        if account.text_rows > 0 {
            self.reporter
                .detail(format!("{} went through the server's parser", counted(account.text_rows, "row")));
        }
    }

    fn enter(&self, batch: &Batch) {
        let mut account = lock(&self.account);
        account.progress.rows += batch.extent.records;
        account.progress.bytes += batch.stored_bytes;
        account.empty_rows += batch.empty_rows;
        account.repeated_headers += batch.repeated_headers;
        let text = batch.rows.iter().filter(|rows| rows.format == CopyFormat::Text);
        account.text_rows += text.map(|rows| rows.ends.len() as u64).sum::<u64>();
        self.reporter.send(Event::Progress(account.progress));
    }
}
