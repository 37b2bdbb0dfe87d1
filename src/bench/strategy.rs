use std::fmt;

use serde::Serialize;

use crate::model::grouped;

/// The rows in each transaction of `Strategy::Prepared`.
pub const TRANSACTION_ROWS: usize = 1000;

/// A way to get rows into a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "strategy", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Strategy {
    /// One INSERT for each row, which commits by itself.
    Autocommit,
    /// A prepared INSERT for each row, pipelined, in transactions of 1,000.
    Prepared,
    /// INSERT with `batch` rows of VALUES.
    Values { batch: usize },
    /// INSERT from one array of `batch` values for each column.
    Unnest { batch: usize },
    /// COPY of the file as it is, as psql's `\copy` does it.
    CsvCopy,
    /// `pghaul load -1`
    BinaryCopy,
    /// `pghaul load -j`
    ParallelCopy { jobs: usize },
    /// `pghaul load --rebuild-indexes -j`
    RebuildIndexes { jobs: usize },
}

impl Strategy {
    /// Whether `pghaul load` works this way.
    pub fn is_pghaul(self) -> bool {
        matches!(self, Self::BinaryCopy | Self::ParallelCopy { .. } | Self::RebuildIndexes { .. })
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = |rows: usize| grouped(rows as u64);
        match *self {
            Self::Autocommit => f.write_str("INSERT, autocommit"),
            Self::Prepared => write!(f, "INSERT, {} per commit", rows(TRANSACTION_ROWS)),
            Self::Values { batch } => write!(f, "VALUES, {} at a time", rows(batch)),
            Self::Unnest { batch } => write!(f, "UNNEST, {} at a time", rows(batch)),
            Self::CsvCopy => f.write_str("CSV COPY"),
            Self::BinaryCopy => f.write_str("binary COPY"),
            Self::ParallelCopy { jobs } => write!(f, "parallel COPY, -j {jobs}"),
            Self::RebuildIndexes { jobs } => write!(f, "index rebuild, -j {jobs}"),
        }
    }
}
