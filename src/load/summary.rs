use std::fmt;

use serde::Serialize;

use crate::model::{Counts, Error};
use crate::pipeline::RejectReport;

/// What a load did. It serializes to what `--json` prints.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The table with its schema, once it has been found.
    pub table: String,
    /// Nothing was changed: the counts are what a real run would do.
    pub dry_run: bool,
    /// After a failure, the inserted, updated and deleted rows are those that stay committed.
    #[serde(flatten)]
    pub counts: Counts,
    /// The wall-clock time.
    pub seconds: f64,
    /// The rows that were set aside.
    #[serde(flatten)]
    pub rejects: RejectReport,
}

/// A load that didn't finish.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// Why.
    pub error: Error,
    /// How far it got.
    pub summary: Box<Summary>,
    /// The state that the table was left in, in words: usually "nothing was loaded".
    pub aftermath: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.error, self.aftermath)
    }
}

impl std::error::Error for Failure {}
