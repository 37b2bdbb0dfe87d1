//! Keeps count of what became of each file, and reports progress.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::efd::{Code, Oddity};
use super::survey::{Content, Filing, Skipped};
use super::{LayoutDifference, SpedSummary};
use crate::model::{Error, ErrorKind, Event, InputName, Place, Progress, Reporter, counted};
use crate::pipeline::lock;
use crate::unpack::Input;

/// The lists of a summary stop here, so that its size is bounded. Its counts go on.
const MAX_LISTED: usize = 1000;
const MAX_SKIPPED_KINDS: usize = 20;

#[derive(Clone)]
pub enum Fate {
    Loaded,
    Unchanged,
    Superseded,
    Refused(Error),
}

/// What a transaction did. It counts once that has committed.
#[derive(Default)]
pub struct Stored {
    /// One for each file.
    pub fates: Vec<Fate>,
    /// Rows, by table.
    pub written: BTreeMap<String, u64>,
    pub deleted: u64,
    /// Files that had rows before.
    pub replaced: u64,
    pub oddities: Vec<((Code, Oddity), (u64, Place))>,
    pub notices: Vec<String>,
}

pub struct Tally {
    reporter: Reporter,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    summary: SpedSummary,
    written: BTreeMap<String, u64>,
    oddities: BTreeMap<(Code, Oddity), (u64, Place)>,
    /// The files that are done, and the rows of open transactions.
    progress: Progress,
    reported: Progress,
    has_skipped_xml: bool,
    is_in_doubt: bool,
}

impl Tally {
    pub fn new(reporter: Reporter, total_bytes: Option<u64>) -> Self {
        let state = State { progress: Progress { total_bytes, ..Progress::default() }, ..State::default() };
        Self { reporter, state: Mutex::new(state) }
    }

    pub fn skip(&self, name: &InputName, bytes: Option<u64>, what: Skipped) {
        let (Skipped::Xml(kind) | Skipped::Unrelated(kind)) = &what;
        let kind: String = kind.chars().take(40).collect();
        self.reporter.detail(format!("skipped {name}: {kind}"));
        self.update(|state| {
            let skipped = &mut state.summary.skipped;
            let is_listed = skipped.len() < MAX_SKIPPED_KINDS || skipped.contains_key(&kind);
            *skipped.entry(if is_listed { kind } else { "others".to_owned() }).or_default() += 1;
            state.summary.files_skipped += 1;
            state.has_skipped_xml |= matches!(what, Skipped::Xml(_));
            state.count_file(bytes, 0);
        });
    }

    pub fn refuse(&self, error: Error, bytes: Option<u64>, rows: u64) {
        self.update(|state| {
            state.refuse(error, rows);
            state.count_file(bytes, rows);
        });
    }

    pub fn settle(&self, filings: &[Filing], stored: Stored) {
        stored.notices.into_iter().for_each(|notice| self.reporter.notice(notice));
        for (filing, fate) in filings.iter().zip(&stored.fates) {
            if let (Content::Book(book), Fate::Loaded) = (&filing.content, fate) {
                self.reporter.detail(format!(
                    "loaded {}: {}",
                    book.input.name(),
                    counted(book.records, "record")
                ));
            }
        }
        self.update(|state| {
            for (filing, fate) in filings.iter().zip(stored.fates) {
                state.settle(filing, fate);
            }
            state.summary.counts.rows_deleted += stored.deleted;
            state.summary.files_replaced += stored.replaced;
            for (table, rows) in stored.written {
                *state.written.entry(table).or_default() += rows;
            }
            for (key, (lines, place)) in stored.oddities {
                if state.oddities.len() < MAX_LISTED || state.oddities.contains_key(&key) {
                    let (total, first) = state.oddities.entry(key).or_insert_with(|| (0, place.clone()));
                    (*total, *first) = (*total + lines, place.min(first.clone()));
                }
            }
        });
    }

    /// Takes the error of a commit.
    pub fn doubt(&self, error: &Error) {
        lock(&self.state).is_in_doubt |= error.kind() == ErrorKind::ConnectionLost;
    }

    /// Shows the progress within some files, given with their numbers of rows.
    pub fn expect<'a>(&self, files: impl Iterator<Item = (&'a Input, u64)>) -> Underway<'_> {
        let (bytes, rows) = files.fold((0.0, 0.0), |(bytes, rows), (input, more)| {
            (bytes + input.stored_size().unwrap_or(0) as f64, rows + more as f64)
        });
        Underway { tally: self, bytes_per_row: bytes / rows.max(1.0), rows: 0, bytes: 0 }
    }

    /// The rows that were written to each table.
    pub fn written(&self) -> BTreeMap<String, u64> {
        lock(&self.state).written.clone()
    }

    pub fn is_in_doubt(&self) -> bool {
        lock(&self.state).is_in_doubt
    }

    /// Why the run has failed, if it has nothing to show.
    pub fn emptiness(&self) -> Option<Error> {
        let State { summary, has_skipped_xml, .. } = &*lock(&self.state);
        match summary.files_refused {
            _ if summary.files_loaded + summary.files_unchanged + summary.files_superseded > 0 => None,
            0 if *has_skipped_xml => None,
            0 => Some(Error::bad_data("the input has no EFD file and no XML")),
            1 => summary.refused.first().map(|error| error.clone().with_kind(ErrorKind::BadData)),
            count => {
                Some(Error::bad_data(format!("{} were refused, and none was loaded", counted(count, "file"))))
            }
        }
    }

    pub fn summary(&self) -> SpedSummary {
        let state = lock(&self.state);
        let differences = state.oddities.iter().map(|((code, kind), (lines, first))| LayoutDifference {
            record: code.to_string(),
            kind: *kind,
            lines: *lines,
            input: first.input.to_string(),
            line: first.line,
        });
        SpedSummary { layout_differences: differences.collect(), ..state.summary.clone() }
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        let mut state = lock(&self.state);
        change(&mut state);
        // A rollback takes rows back, but what is shown never shrinks.
        let (rows, bytes) =
            (state.progress.rows.max(state.reported.rows), state.progress.bytes.max(state.reported.bytes));
        state.reported = Progress { rows, bytes, ..state.progress };
        self.reporter.send(Event::Progress(state.reported));
    }
}

impl State {
    fn count_file(&mut self, bytes: Option<u64>, rows: u64) {
        self.summary.files_read += 1;
        self.summary.counts.rows_read += rows;
        self.progress.rows += rows;
        self.progress.bytes += bytes.unwrap_or(0);
    }

    fn refuse(&mut self, error: Error, rows: u64) {
        let SpedSummary { refused, files_refused, counts, .. } = &mut self.summary;
        *files_refused += 1;
        counts.rows_rejected += rows;
        refused.insert(refused.partition_point(|other| other.place() <= error.place()), error);
        refused.truncate(MAX_LISTED);
    }

    fn settle(&mut self, filing: &Filing, fate: Fate) {
        let rows = filing.rows();
        self.count_file(filing.input.stored_size(), rows);
        let summary = &mut self.summary;
        let (files, rows_of_fate) = match fate {
            Fate::Loaded => {
                *match &filing.content {
                    Content::Book(_) => &mut summary.efd_files,
                    Content::Document(document) if document.is_cancellation() => &mut summary.cancellations,
                    Content::Document(_) => &mut summary.invoices,
                } += 1;
                (&mut summary.files_loaded, &mut summary.counts.rows_inserted)
            }
            Fate::Unchanged => (&mut summary.files_unchanged, &mut summary.counts.rows_unchanged),
            Fate::Superseded => (&mut summary.files_superseded, &mut summary.counts.rows_skipped),
            Fate::Refused(error) => return self.refuse(error, rows),
        };
        *files += 1;
        *rows_of_fate += rows;
    }
}

/// The rows of an open transaction, which count as progress until it is dropped.
pub struct Underway<'a> {
    tally: &'a Tally,
    bytes_per_row: f64,
    rows: u64,
    bytes: u64,
}

impl Underway<'_> {
    pub fn advance(&mut self, rows: u64) {
        let bytes = (rows as f64 * self.bytes_per_row) as u64;
        (self.rows, self.bytes) = (self.rows + rows, self.bytes + bytes);
        self.tally.update(|State { progress, .. }| {
            (progress.rows, progress.bytes) = (progress.rows + rows, progress.bytes + bytes);
        });
    }
}

impl Drop for Underway<'_> {
    fn drop(&mut self) {
        let progress = &mut lock(&self.tally.state).progress;
        (progress.rows, progress.bytes) = (progress.rows - self.rows, progress.bytes - self.bytes);
    }
}
