//! `pghaul bench`

mod chart;
mod command;
mod table;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::json;

use super::{Context, Report};
use crate::bench::{self, BenchOptions};
use crate::model::{Error, ErrorKind, Result};
use crate::source::Origin;

#[derive(clap::Args)]
pub struct Arguments {
    /// Files, folders, globs, - for stdin, or URLs; only their start is read [default: built-in data]
    #[arg(value_name = "INPUT", requires = "table")]
    inputs: Vec<OsString>,

    /// Also draw the result
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,

    // Before `options`, which takes the values away.
    #[command(flatten)]
    given: command::GivenFlags,

    #[command(flatten)]
    options: BenchOptions,
}

pub async fn run(arguments: Arguments, context: Context) -> Report {
    compare(arguments, context).await.unwrap_or_else(Report::failed)
}

async fn compare(arguments: Arguments, context: Context) -> Result<Report> {
    let Arguments { inputs, chart, given, options } = arguments;
    if inputs.is_empty() && !given.is_empty() {
        return Err(Error::refused("the reading and shaping flags need an input, and a table named with -t"));
    }
    chart.as_deref().map(check_chart_path).transpose()?;
    let started = Instant::now();
    let origins: Vec<Origin> = inputs.iter().map(Origin::new).collect();
    let mut comparison = bench::compare(&origins, &context.connection, &options, context.observer).await?;

    let load = command::Load { inputs: &inputs, table: options.table.as_deref(), given: &given };
    let command = load.command(&context.connection, &mut comparison);
    let mut output = table::lines(&comparison);
    output.extend([String::new(), "Recommended:".to_owned(), format!("  {command}")]);
    // The figures took a minute, so they are printed even if the chart can't be written.
    let error = chart.and_then(|path| {
        let written = std::fs::write(&path, chart::svg(&comparison));
        written.map_err(|cause| Error::io(format!("write {}", path.display()), cause)).err()
    });
    let report = Report { output, error, ..Report::default() }.with_json(comparison);
    Ok(report.with_json(json!({ "command": command, "seconds": started.elapsed().as_secs_f64() })))
}

fn check_chart_path(path: &Path) -> Result<()> {
    // In `--chart data.csv`, the chart's name has been forgotten.
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) {
        return Err(Error::refused(format!("--chart {} doesn't end in .svg", path.display())));
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(folder)
        .map(drop)
        .map_err(|cause| Error::io(format!("write {}", path.display()), cause).with_kind(ErrorKind::Refused))
}
