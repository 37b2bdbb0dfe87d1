//! `pghaul status` and `pghaul recover`

use serde_json::json;

use super::{Context, Report};
use crate::journal::Way;
use crate::load::Run;
use crate::load::recover::{self, Recovery, RunStatus};
use crate::model::{Result, grouped};
use crate::options::LoadOptions;
use crate::pg::connect::{Server, Setup};

/// Running and unfinished runs are always shown.
const ENDED_RUNS_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct StatusArguments {
    /// Show only the runs on this table
    #[arg(short, long)]
    table: Option<String>,

    /// Show all runs that the journal still has, not only the last 20 that have ended
    #[arg(long)]
    all: bool,
}

#[derive(clap::Args)]
pub struct RecoverArguments {
    /// Recover only the runs on this table
    #[arg(short, long)]
    table: Option<String>,

    /// Give the table's dead runs up, and print the SQL for their indexes instead of running it
    #[arg(long, requires = "table")]
    forget: bool,
}

pub async fn status(arguments: StatusArguments, context: Context) -> Report {
    let found = context.observer.interruptible(async {
        let server = Server::connect(&context.connection, &context.observer.reporter).await?;
        server.guard(recover::status(&server, arguments.table.as_deref())).await
    });
    let mut runs = match found.await {
        Ok(runs) => runs,
        Err(error) => return Report::failed(error),
    };
    let mut ended = 0;
    runs.retain(|run| {
        let is_open = matches!(run.state, "running" | "unfinished");
        ended += usize::from(!is_open);
        is_open || arguments.all || ended <= ENDED_RUNS_SHOWN
    });
    let output = match runs.is_empty() {
        true => vec!["this role's journal has no runs".to_owned()],
        false => table(&runs).into_iter().chain(runs.iter().filter_map(advice)).collect(),
    };
    Report { output, ..Report::default() }.with_json(json!({ "runs": runs }))
}

fn table(runs: &[RunStatus]) -> Vec<String> {
    let cells = |run: &RunStatus| {
        let flag = match run.way {
            Way::Together => "",
            Way::Batches => " --commit-every",
            Way::Rebuild => " --rebuild-indexes",
        };
        let more = if run.inputs > 1 { format!(" and {} more", run.inputs - 1) } else { String::new() };
        let (rows, mode, input) =
            (grouped(run.rows_committed), run.mode.clone() + flag, run.first_input.clone() + &more);
        [run.started.clone(), run.state.to_owned(), run.table.clone(), mode, rows, input]
    };
    let heading = ["STARTED", "STATE", "TABLE", "MODE", "ROWS", "INPUT"].map(str::to_owned);
    let rows: Vec<[String; 6]> = [heading].into_iter().chain(runs.iter().map(cells)).collect();
    let widths: [usize; 6] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; 6]| {
        let padded: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        padded.trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

fn advice(run: &RunStatus) -> Option<String> {
    let why = run.error.as_ref().map(|error| format!(" ({error})")).unwrap_or_default();
    let indexes = match run.indexes_off.is_empty() {
        true => String::new(),
        false => format!(", and pghaul recover restores {}", run.indexes_off.join(", ")),
    };
    (run.state == "unfinished")
        .then(|| format!("{}: a run stopped{why}; the same command continues it{indexes}", run.table))
}

pub async fn recover(arguments: RecoverArguments, context: Context) -> Report {
    let options = LoadOptions::default();
    let run = Run::new(&options, context.observer);
    let mut done = Vec::new();
    let recovered: Result<()> = async {
        let server = run.interruptible(Server::connect(&context.connection, &run.reporter)).await?;
        let setup = Setup { lock_timeout: options.speed.lock_wait(), time_zone: None };
        let (table, forgets) = (arguments.table.as_deref(), arguments.forget);
        server.guard(Recovery { run: &run, server: &server, setup, table, forgets }.recover(&mut done)).await
    }
    .await;
    let json = json!({ "recovered": done });
    if done.is_empty() && recovered.is_ok() {
        done.push("nothing to recover".to_owned());
    }
    Report { output: done, error: recovered.err(), ..Report::default() }.with_json(json)
}
