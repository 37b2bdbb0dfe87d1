use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use crate::options::{parse_count, parse_duration};

const DEFAULT_SCHEMA: &str = "sped";

/// Each field is a flag of `pghaul sped load`.
#[derive(clap::Args, Clone, Debug, Default)]
#[non_exhaustive]
pub struct SpedOptions {
    /// The schema of the tables, which is made if it is missing [default: sped]
    #[arg(long)]
    pub schema: Option<String>,

    /// Add the fields and records in this file to the built-in layout
    #[arg(long, value_name = "FILE")]
    pub layout: Option<PathBuf>,

    /// Let a file take the place of a loaded one of its own rank, as a second replacement of the first
    #[arg(long)]
    pub supersede: bool,

    /// Write the rows of files that are already loaded again, such as with a newer layout
    #[arg(long)]
    pub reload: bool,

    /// From archives and folders, take only the files that match (repeats)
    #[arg(long, value_name = "GLOB")]
    pub member: Vec<glob::Pattern>,

    /// Read public buckets without credentials
    #[arg(long)]
    pub anonymous: bool,

    /// Workers, each with one connection [default: 4; for a server on this machine, its cores, up to 8]
    #[arg(short, long, value_name = "N", value_parser = parse_count::<NonZeroU16>)]
    pub jobs: Option<NonZeroU16>,

    /// Give up on a table's lock after this long; 0 waits without end [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub lock_timeout: Option<Duration>,
}

impl SpedOptions {
    pub(super) fn schema_name(&self) -> &str {
        self.schema.as_deref().unwrap_or(DEFAULT_SCHEMA)
    }
}
