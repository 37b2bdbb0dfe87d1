//! `pghaul load`

use std::ffi::OsString;

use super::{Context, Report};
use crate::options::LoadOptions;
use crate::source::Origin;

#[derive(clap::Args)]
pub struct Arguments {
    /// Files, folders, globs, - for stdin, or s3://, gs:// and http(s):// URLs
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<OsString>,

    #[command(flatten)]
    options: LoadOptions,
}

pub async fn run(arguments: Arguments, context: Context) -> Report {
    let inputs: Vec<Origin> = arguments.inputs.into_iter().map(Origin::new).collect();
    Report::of_load(
        &arguments.options.table,
        crate::load(&inputs, &context.connection, &arguments.options, context.observer).await,
    )
}
