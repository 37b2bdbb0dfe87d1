use std::collections::BTreeMap;

use serde::Serialize;

use super::Oddity;
use crate::model::{Counts, Error};

/// What a SPED load did. It serializes to what `--json` prints.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct SpedSummary {
    pub schema: String,
    /// A row is an EFD record, or a row of the NF-e tables.
    #[serde(flatten)]
    pub counts: Counts,
    pub seconds: f64,
    /// The sum of the loaded, unchanged, superseded, skipped and refused ones.
    pub files_read: u64,
    pub files_loaded: u64,
    /// They were loaded before.
    pub files_unchanged: u64,
    /// Another file, of this run or an earlier one, takes their place.
    pub files_superseded: u64,
    /// Other XML, and files of other kinds.
    pub files_skipped: u64,
    pub files_refused: u64,
    /// Files that were in the tables, and whose rows gave way to those of a loaded one.
    pub files_replaced: u64,
    /// The loaded files, by kind.
    pub efd_files: u64,
    pub invoices: u64,
    pub cancellations: u64,
    /// The skipped files, by what they are.
    pub skipped: BTreeMap<String, u64>,
    /// Why the first thousand refused files were refused, in input order.
    #[serde(skip)]
    pub refused: Vec<Error>,
    pub layout_differences: Vec<LayoutDifference>,
}

/// The loaded lines of one record type that differ from the layout in one way.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LayoutDifference {
    pub record: String,
    pub kind: Oddity,
    pub lines: u64,
    /// The first of them.
    pub input: String,
    pub line: Option<u64>,
}

/// A SPED load that stopped, or that could load no file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SpedFailure {
    pub error: Error,
    /// The files that it counts as loaded stay loaded.
    pub summary: Box<SpedSummary>,
    /// The connection broke during a commit, so more files may be loaded.
    pub is_in_doubt: bool,
}
