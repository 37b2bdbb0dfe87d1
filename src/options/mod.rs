//! What a user can ask of a load. The command line, job files and the library share these
//! definitions, and the doc comments are the flag reference.

mod reading;
mod shaping;
mod values;

use std::num::{NonZeroU16, NonZeroU64};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
pub use reading::{DecimalMark, Format, Quote, ReadingOptions};
pub use shaping::ShapingOptions;
use values::parse_size;
pub use values::{Assignment, Limit};
pub(crate) use values::{parse_count, parse_duration};

const DEFAULT_LOCK_TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_MEMORY: u64 = 100_000_000;

/// Everything about one load but its inputs and its connection. Each field is a flag of
/// `pghaul load`.
#[derive(Args, Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoadOptions {
    /// The table, read as SQL reads a name: sales."Order Lines"
    #[arg(short, long)]
    pub table: String,

    /// Check the whole input and print the plan, but change nothing
    #[arg(long)]
    pub dry_run: bool,

    #[command(flatten, next_help_heading = "What happens to rows")]
    pub rows: RowOptions,

    #[command(flatten, next_help_heading = "Commits")]
    pub commits: CommitOptions,

    #[command(flatten, next_help_heading = "Speed and load")]
    pub speed: SpeedOptions,

    #[command(flatten, next_help_heading = "Reading")]
    pub reading: ReadingOptions,

    #[command(flatten, next_help_heading = "Shaping")]
    pub shaping: ShapingOptions,

    #[command(flatten, next_help_heading = "Bad rows")]
    pub rejects: RejectOptions,
}

impl LoadOptions {
    /// An append to `table`, with every other option at its default.
    pub fn new(table: impl Into<String>) -> Self {
        Self { table: table.into(), ..Self::default() }
    }
}

/// What a load does with the rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// Add the rows
    #[default]
    Append,
    /// Swap the table's contents, in one transaction
    Replace,
    /// Add the rows whose key is new
    InsertNew,
    /// Add new keys, and update the rows that differ
    Upsert,
    /// Upsert, and delete the rows whose key is not in the input
    Sync,
}

impl Mode {
    pub(crate) fn is_merge(self) -> bool {
        matches!(self, Self::InsertNew | Self::Upsert | Self::Sync)
    }
}

/// How rows meet the table's contents.
#[derive(Args, Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct RowOptions {
    /// What to do with the rows
    #[arg(long, value_enum, default_value_t)]
    pub mode: Mode,

    /// The columns that identify a row in a merge [default: the primary key]; with --create, the new primary key
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub key: Vec<String>,

    /// Let a row win only if this column is greater, within the input and against the table
    #[arg(long, value_name = "COLUMN")]
    pub newer: Option<String>,

    /// Delete the keys whose last row matches this condition
    #[arg(long, value_name = "SQL")]
    pub delete_when: Option<String>,

    /// Let sync delete only the table's rows that match this condition
    #[arg(long, value_name = "SQL")]
    pub scope: Option<String>,

    /// How many rows sync may delete, or replace may lose [default: 20%, or 10 rows if that is more]
    #[arg(long, value_name = "N|N%")]
    pub max_delete: Option<Limit>,
}

/// When rows are committed, and how a run continues an earlier one.
#[derive(Args, Clone, Debug, Default)]
#[non_exhaustive]
pub struct CommitOptions {
    /// Write over one connection, in input order, and commit all rows at once
    #[arg(short = '1', long)]
    pub single_transaction: bool,

    /// Commit batches of this many rows in input order; the same command continues after a failure
    #[arg(long, value_name = "ROWS", value_parser = parse_count::<NonZeroU64>)]
    pub commit_every: Option<NonZeroU64>,

    /// Skip inputs whose content an earlier --once run loaded into this table
    #[arg(long)]
    pub once: bool,

    /// Forget an unfinished run on this table, and start from the first row
    #[arg(long)]
    pub restart: bool,

    /// The schema that holds the journal [default: pghaul, or else the table's]
    #[arg(long, value_name = "SCHEMA")]
    pub journal_schema: Option<String>,
}

/// How much a load may ask of the client and the server.
#[derive(Args, Clone, Debug, Default)]
#[non_exhaustive]
pub struct SpeedOptions {
    /// Workers, each with one connection [default: 4; for a server on this machine, its cores, from 2 to 8]
    #[arg(short, long, value_name = "N", value_parser = parse_count::<NonZeroU16>)]
    pub jobs: Option<NonZeroU16>,

    /// Drop the indexes and foreign keys for the load, and build them again afterwards
    #[arg(long)]
    pub rebuild_indexes: bool,

    /// The memory that pghaul sizes its queues and buffers for [default: 100MB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub memory: Option<u64>,

    /// Give up on a lock after this long; 0 waits without end [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub lock_timeout: Option<Duration>,

    /// Send at most this many rows a second
    #[arg(long, value_name = "ROWS_PER_S", value_parser = parse_count::<NonZeroU64>)]
    pub max_rate: Option<NonZeroU64>,

    /// Pause while a standby is further behind than this
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub max_replica_lag: Option<Duration>,
}

impl SpeedOptions {
    pub(crate) fn memory_bytes(&self) -> usize {
        usize::try_from(self.memory.unwrap_or(DEFAULT_MEMORY)).unwrap_or(usize::MAX)
    }

    pub(crate) fn lock_wait(&self) -> Duration {
        self.lock_timeout.unwrap_or(DEFAULT_LOCK_TIMEOUT)
    }
}

/// What happens to rows that can't be loaded.
#[derive(Args, Clone, Debug, Default)]
#[non_exhaustive]
pub struct RejectOptions {
    /// Set up to this many bad rows aside, and load the rest
    #[arg(long, value_name = "N|N%", default_value_t)]
    pub max_rejects: Limit,

    /// Where rejected rows go; their reasons go to PATH.jsonl [default: TABLE.rejects.csv]
    #[arg(long, value_name = "PATH")]
    pub reject_file: Option<PathBuf>,
}

impl RejectOptions {
    pub(crate) fn are_allowed(&self) -> bool {
        self.max_rejects.allows_any()
    }
}
