//! The command line: flags, progress, printing and exit codes. The only code that prints.

mod bench;
mod console;
mod generate;
mod inventory;
mod job;
mod journal;
mod load;
mod metrics;
mod report;
mod sped;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::error::{ContextKind, ErrorKind as UsageKind};
use clap::{ArgAction, Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use console::Console;
use report::Report;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::load::{Observer, Summary};
use crate::model::{Error, Result};
use crate::pg::connect::ConnectOptions;

const EXAMPLES: &str = "\
Examples:
  pghaul load flights.csv.zip -t flights --null NA      append a zipped CSV
  pghaul load exports/ -t orders --create --key id      make the table from a folder of files
  pghaul load big.csv.gz -t events --rebuild-indexes    the first load of an indexed table
  pghaul load s3://feeds/today.csv -t stock --mode sync   write only what changed";

const JOB_EXAMPLES: &str = "\
Examples:
  pghaul run nightly.toml --dry-run                     check every load, and change nothing
  pghaul run nightly.toml -q --metrics-file pghaul.prom   from cron

A job file:
  atomic = true
  [[load]]
  input = 'feeds/stock-${DAY}.csv'
  table = 'stock'
  mode = 'sync'";

const BENCH_EXAMPLES: &str = "\
Examples:
  pghaul bench                                          on built-in data
  pghaul bench orders.csv -t orders --chart orders.svg  on a sample, and a scratch copy of the table";

/// A fast, safe bulk importer for PostgreSQL
#[derive(Parser)]
#[command(name = "pghaul", version, disable_help_flag = true, before_help = EXAMPLES, max_term_width = 120)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten, next_help_heading = "Connection")]
    connection: ConnectOptions,

    #[command(flatten, next_help_heading = "Output")]
    output: OutputOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Load files into a table
    #[command(before_help = EXAMPLES)]
    Load(Box<load::Arguments>),
    /// Run the loads of a job file
    #[command(before_help = JOB_EXAMPLES)]
    Run(job::Arguments),
    /// Show recent, running and unfinished runs
    Status(journal::StatusArguments),
    /// Clean up after runs that died, and restore their indexes
    Recover(journal::RecoverArguments),
    /// Load and summarize S3 Inventory reports
    Inventory(Box<inventory::Arguments>),
    /// Load Brazilian SPED EFD files and NF-e invoices
    Sped(Box<sped::Arguments>),
    /// Compare insert strategies on this server
    #[command(before_help = BENCH_EXAMPLES)]
    Bench(Box<bench::Arguments>),
    /// Print shell completions, the man page or the flag reference
    Generate(generate::Arguments),
}

#[derive(Args, Clone, Default)]
struct OutputOptions {
    /// Print one JSON object on stdout, on failure too
    #[arg(long)]
    json: bool,

    /// Write the outcome in Prometheus text format, on failure too
    #[arg(long, value_name = "PATH")]
    metrics_file: Option<PathBuf>,

    /// Print only errors and rejects
    #[arg(short, long)]
    quiet: bool,

    /// Also say how the load is done, and which values need the server's parser
    #[arg(short, long, conflicts_with = "quiet")]
    verbose: bool,

    /// Show no progress bar or progress lines
    #[arg(long)]
    no_progress: bool,

    /// Print help
    #[arg(short = '?', long, action = ArgAction::Help)]
    help: Option<bool>,
}

/// What every command gets.
struct Context {
    connection: ConnectOptions,
    /// Prints events, and is cancelled by Ctrl-C and SIGTERM.
    observer: Observer,
}

/// The whole command line. Connection and output flags may stand before or after the command.
fn definition() -> clap::Command {
    Cli::command().mut_args(|argument| argument.global(true).display_order(1000))
}

pub fn main() -> ExitCode {
    let cli = match definition().try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli,
        Err(usage) => return bad_usage(&usage),
    };
    let console = Arc::new(Console::new(&cli.output));
    let output = cli.output.clone();
    let report = run(cli, console.clone()).unwrap_or_else(Report::failed);
    console.close();
    report.deliver(&output)
}

fn run(cli: Cli, console: Arc<Console>) -> Result<Report> {
    // The runtime only moves finished buffers, so on a small machine more threads just add wake-ups.
    let mut builder = match crate::plan::cores() {
        ..=4 => tokio::runtime::Builder::new_current_thread(),
        _ => tokio::runtime::Builder::new_multi_thread(),
    };
    let runtime =
        builder.worker_threads(4).enable_all().build().map_err(|cause| Error::io("start", cause))?;
    let report = runtime.block_on(async {
        let observer =
            Observer::default().on_event(move |event| console.show(event)).cancel_with(cancel_on_signal()?);
        let mut connection = cli.connection;
        connection.password_prompt = Some(|prompt| rpassword::prompt_password(prompt));
        let context = Context { connection, observer };
        Ok(match cli.command {
            Command::Load(arguments) => load::run(*arguments, context).await,
            Command::Run(arguments) => job::run(arguments, context).await,
            Command::Status(arguments) => journal::status(arguments, context).await,
            Command::Recover(arguments) => journal::recover(arguments, context).await,
            Command::Inventory(arguments) => inventory::run(*arguments, context).await,
            Command::Sped(arguments) => sped::run(*arguments, context).await,
            Command::Bench(arguments) => bench::run(*arguments, context).await,
            Command::Generate(arguments) => generate::run(arguments),
        })
    });
    // A thread may be blocked on a pipe that stays open.
    runtime.shutdown_background();
    report
}

fn cancel_on_signal() -> Result<CancellationToken> {
    let token = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, token) =
            (signal(kind).map_err(|cause| Error::io("handle signals", cause))?, token.clone());
        tokio::spawn(async move {
            signals.recv().await;
            token.cancel();
        });
    }
    Ok(token)
}

fn bad_usage(usage: &clap::Error) -> ExitCode {
    if !usage.use_stderr() {
        let _ = usage.print();
        return ExitCode::SUCCESS;
    }
    // clap quotes what it didn't expect, which may be a password or a URL with one.
    let mut text = usage.render().to_string();
    for (kind, quoted) in usage.context().map(|(kind, quoted)| (kind, quoted.to_string())) {
        let is_unwanted_value = kind == ContextKind::InvalidValue && usage.kind() == UsageKind::TooManyValues;
        if is_unwanted_value || quoted.contains("://") || quoted.contains("password=") {
            text = text
                .replace(&format!("'{quoted}'"), "(hidden)")
                .replace(&format!("'-- {quoted}'"), "(hidden)");
        }
    }
    text.lines().for_each(console::say);
    let message = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
    if std::env::args_os().any(|argument| argument == "--json") {
        Report::failed(Error::refused(message)).print_json();
    }
    // In a command line that is wrong, the word after the flag may well be an input.
    if let Some(path) = flag_value(&["--metrics-file"]).filter(|path| !metrics::is_other_file(path.as_ref()))
    {
        let tables = flag_value(&["-t", "--table"]).map(|table| (table, Summary::default()));
        metrics::write(path.as_ref(), report::EXIT_REFUSED, tables.as_slice());
    }
    ExitCode::from(report::EXIT_REFUSED)
}

/// From a command line that the parser has refused.
fn flag_value(names: &[&str]) -> Option<String> {
    let mut arguments = std::env::args_os().filter_map(|argument| argument.into_string().ok());
    while let Some(argument) = arguments.next() {
        match argument.split_once('=') {
            Some((name, value)) if names.contains(&name) => return Some(value.to_owned()),
            None if names.contains(&argument.as_str()) => {
                return arguments.next().filter(|value| !value.starts_with('-'));
            }
            _ => {}
        }
    }
    None
}
