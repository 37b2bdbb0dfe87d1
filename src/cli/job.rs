//! `pghaul run`

use std::path::PathBuf;

use serde_json::json;

use super::report::{reject_lines, success_line};
use super::{Context, Report};
use crate::job::{self, Job, JobOutcome};
use crate::load::Summary;
use crate::model::{Counts, counted};

#[derive(clap::Args)]
pub struct Arguments {
    /// A TOML file with one [[load]] for each table
    #[arg(value_name = "JOB.toml")]
    file: PathBuf,

    /// Check the whole input and print the plan, but change nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(arguments: Arguments, context: Context) -> Report {
    let job = match Job::read(&arguments.file, context.connection, arguments.dry_run) {
        Ok(job) => job,
        Err(error) => return Report::failed(error),
    };
    let JobOutcome { mut loads, error, aftermath, seconds } = job::run(&job, &context.observer).await;
    let (mut total, mut closing) = (Counts::default(), Vec::new());
    for (_, load) in &loads {
        total += load.counts;
        closing.extend(reject_lines(load));
        let is_done = error.is_none()
            || load.counts.accounted() == load.counts.rows_read && load.counts.rows_inserted > 0;
        closing.extend(is_done.then(|| success_line(load)));
    }
    closing.push(match error {
        Some(_) => aftermath.unwrap_or_else(|| "nothing was loaded".to_owned()),
        None => format!("finished {} in {seconds:.2} s", counted(loads.len() as u64, "load")),
    });
    let begun: Vec<&Summary> = loads.iter().map(|(_, load)| load).collect();
    let details = json!({ "seconds": seconds, "dry_run": job.is_dry_run, "loads": begun });
    // A table that the job didn't reach keeps its series.
    loads.extend(job.steps.iter().map(|step| (step.options.table.clone(), Summary::default())));
    let has_rejects = total.rows_rejected > 0;
    Report { closing, loads, error, has_rejects, ..Report::default() }.with_json(total).with_json(details)
}
