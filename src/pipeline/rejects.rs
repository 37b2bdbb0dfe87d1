//! Counts the rows that are set aside, against the user's budget.

use std::path::PathBuf;
use std::sync::Mutex;

use serde::Serialize;

use super::reject_files::RejectFiles;
use super::spread::lock;
use crate::model::{Error, Reject, Reporter, Result, counted, grouped};
use crate::options::{Limit, RejectOptions};

/// Further kinds of reason count as one.
const MAX_REASONS: usize = 20;
/// How many bad rows a dry run prints.
const MAX_LISTED: u64 = 50;

/// What a load set aside.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct RejectReport {
    /// The files of rejected rows: one for each different header. Each has its reasons in `PATH.jsonl`.
    pub reject_files: Vec<String>,
    /// The commonest first.
    pub reject_reasons: Vec<RejectReason>,
}

/// Rows that were rejected for the same kind of reason.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RejectReason {
    /// The column to blame, if it is one.
    pub column: Option<String>,
    /// The reason, without the value.
    pub reason: String,
    /// How many.
    pub rows: u64,
}

pub struct Rejects {
    limit: Limit,
    state: Mutex<State>,
}

struct State {
    keeper: Keeper,
    /// The count and the reasons that `start_over` goes back to.
    kept: (u64, Vec<RejectReason>),
    count: u64,
    earliest: Option<Error>,
    reasons: Vec<RejectReason>,
}

enum Keeper {
    Files(RejectFiles),
    /// A dry run writes nothing, and goes on past the budget.
    Listing(Reporter),
}

impl Rejects {
    /// `table` names the default file.
    pub fn to_files(options: &RejectOptions, table: &str) -> Self {
        Self::new(options, Keeper::Files(RejectFiles::new(options.reject_file.clone(), table)))
    }

    pub fn listed(options: &RejectOptions, reporter: Reporter) -> Self {
        Self::new(options, Keeper::Listing(reporter))
    }

    fn new(options: &RejectOptions, keeper: Keeper) -> Self {
        let state = Mutex::new(State {
            keeper,
            kept: Default::default(),
            count: 0,
            earliest: None,
            reasons: Vec::new(),
        });
        Self { limit: options.max_rejects, state }
    }

    /// Fails once a budget in rows is spent.
    pub fn set_aside(&self, reject: Reject) -> Result<()> {
        let mut state = lock(&self.state);
        state.count += 1;
        state.note_reason(&reject.error);
        let error = reject.error.clone();
        state.earliest = Some(state.earliest.take().map_or(error.clone(), |known| known.earliest(error)));
        let count = state.count;
        match &mut state.keeper {
            Keeper::Files(files) if self.limit.allows_any() => files.push(reject)?,
            Keeper::Files(_) => return Err(reject.error),
            Keeper::Listing(reporter) => {
                if count <= MAX_LISTED {
                    reporter.notice(format!("bad row: {}", reject.error));
                }
                return Ok(());
            }
        }
        self.check(&state, None)
    }

    /// Call it before each commit: checks the budget, and gets the rejects onto the disk first.
    pub fn settle(&self, rows_read: u64) -> Result<()> {
        let mut state = lock(&self.state);
        if let Keeper::Files(files) = &mut state.keeper {
            files.make_durable()?;
        }
        self.check(&state, Some(rows_read))
    }

    fn check(&self, state: &State, rows_read: Option<u64>) -> Result<()> {
        let is_within = self.limit.allows(state.count, rows_read.unwrap_or(u64::MAX));
        let Some(earliest) = state.earliest.clone().filter(|_| !is_within) else { return Ok(()) };
        let rows = match rows_read {
            Some(total) => format!("{} of {}", grouped(state.count), counted(total, "row")),
            None => counted(state.count, "row"),
        };
        Err(earliest.with_detail(format!("with {rows} bad, the load is over --max-rejects {}", self.limit)))
    }

    pub fn count(&self) -> u64 {
        lock(&self.state).count
    }

    /// After a commit that `settle` went before: `start_over` leaves the rejects up to here.
    pub fn keep(&self) {
        let mut state = lock(&self.state);
        state.kept = (state.count, state.reasons.clone());
        if let Keeper::Files(files) = &mut state.keeper {
            files.keep();
        }
    }

    /// For a load that was rolled back, and reads its input again.
    pub fn start_over(&self) {
        let mut state = lock(&self.state);
        ((state.count, state.reasons), state.earliest) = (state.kept.clone(), None);
        if let Keeper::Files(files) = &mut state.keeper {
            files.discard();
        }
    }

    pub fn report(&self) -> RejectReport {
        let mut state = lock(&self.state);
        let mut reject_reasons = state.reasons.clone();
        reject_reasons.sort_by_key(|reason| std::cmp::Reverse(reason.rows));
        let paths: Vec<PathBuf> = match &mut state.keeper {
            // After a failed load, the rejects are only a help, and their loss is no further error.
            Keeper::Files(files) => files.make_durable().map(|()| files.paths()).unwrap_or_default(),
            Keeper::Listing(_) => Vec::new(),
        };
        RejectReport {
            reject_files: paths.iter().map(|path| path.display().to_string()).collect(),
            reject_reasons,
        }
    }
}

impl State {
    fn note_reason(&mut self, error: &Error) {
        let mut kind = (error.column(), without_value(error.message()));
        let position = |reasons: &[RejectReason], (column, reason): (Option<&str>, &str)| {
            reasons.iter().position(|known| known.column.as_deref() == column && known.reason == reason)
        };
        if self.reasons.len() >= MAX_REASONS && position(&self.reasons, kind).is_none() {
            kind = (None, "other reasons");
        }
        match position(&self.reasons, kind) {
            Some(known) => self.reasons[known].rows += 1,
            None => self.reasons.push(RejectReason {
                column: kind.0.map(str::to_owned),
                reason: kind.1.to_owned(),
                rows: 1,
            }),
        }
    }
}

/// Our messages start with the value, and the server's end with it.
fn without_value(message: &str) -> &str {
    match message.strip_prefix('"').and_then(|rest| rest.rsplit_once("\" ")) {
        Some((_, reason)) => reason,
        None => message.split(": \"").next().unwrap_or(message),
    }
}
