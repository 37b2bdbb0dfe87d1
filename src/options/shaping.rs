use clap::Args;

use super::Assignment;

/// How an input's fields become the table's columns.
#[derive(Args, Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct ShapingOptions {
    /// Create the table if it is missing, with types inferred from the input
    #[arg(long)]
    pub create: bool,

    /// Fill a column from a field with another name (repeats)
    #[arg(long, value_name = "COLUMN=HEADER")]
    pub map: Vec<Assignment>,

    /// Leave out a field of the input (repeats)
    #[arg(long, value_name = "HEADER")]
    pub ignore: Vec<String>,

    /// Fill a column with a constant, or with @row, @uuid, @file or @line; @@ is a plain @ (repeats)
    #[arg(long, value_name = "COLUMN=VALUE")]
    pub set: Vec<Assignment>,

    /// Fill a column with an SQL expression over the fields, named in snake_case (repeats)
    #[arg(long, value_name = "COLUMN=SQL")]
    pub expr: Vec<Assignment>,

    /// Load only the rows that match this condition over the fields
    #[arg(long = "where", value_name = "SQL")]
    pub filter: Option<String>,
}
