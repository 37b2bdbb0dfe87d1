use std::num::{NonZeroU16, NonZeroU32};
use std::time::Duration;

use clap::Args;

use crate::options::{
    Limit, LoadOptions, ReadingOptions, RejectOptions, ShapingOptions, parse_count, parse_duration,
};

/// The client keeps four bytes for each row of the sample.
const MAX_SAMPLE_ROWS: i64 = 10_000_000;

/// Everything about a comparison but its inputs and its connection. Each field is a flag of `pghaul bench`.
#[derive(Args, Clone, Debug)]
#[non_exhaustive]
pub struct BenchOptions {
    /// The table that the input is meant for; it is copied, and never written to
    #[arg(short, long)]
    pub table: Option<String>,

    /// The rows in one VALUES or UNNEST statement
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "100,1000", value_parser = parse_count::<NonZeroU32>)]
    pub batch: Vec<NonZeroU32>,

    /// The numbers of parallel workers to try [default: 2, the default of load, and twice that]
    #[arg(short, long, value_name = "A,B", value_delimiter = ',', value_parser = parse_count::<NonZeroU16>)]
    pub jobs: Vec<NonZeroU16>,

    /// How often each strategy runs
    #[arg(long, value_name = "N", default_value = "3", value_parser = parse_count::<NonZeroU16>)]
    pub rounds: NonZeroU16,

    /// Stop a run of INSERT statements after this long, and project its figures
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "1.5s")]
    pub budget: Duration,

    /// The rows to take from the start of the input, up to 10,000,000 [default: what one COPY loads in --budget]
    #[arg(long, value_name = "ROWS", value_parser = clap::value_parser!(u32).range(1..=MAX_SAMPLE_ROWS))]
    pub sample: Option<u32>,

    /// The schema for the scratch table [default: the table's, or else one of search_path]
    #[arg(long, value_name = "SCHEMA")]
    pub scratch_schema: Option<String>,

    /// Leave bad rows out of the sample, and recommend a load with this budget for them
    #[arg(long, value_name = "N|N%", default_value_t)]
    pub max_rejects: Limit,

    #[command(flatten, next_help_heading = "Reading")]
    pub reading: ReadingOptions,

    #[command(flatten, next_help_heading = "Shaping")]
    pub shaping: ShapingOptions,
}

impl BenchOptions {
    /// The load that the comparison is about.
    pub(super) fn of_load(&self, table: String) -> LoadOptions {
        LoadOptions {
            reading: self.reading.clone(),
            shaping: self.shaping.clone(),
            rejects: RejectOptions { max_rejects: self.max_rejects, ..RejectOptions::default() },
            ..LoadOptions::new(table)
        }
    }
}
