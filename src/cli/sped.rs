//! `pghaul sped load`

use std::ffi::OsString;

use serde_json::json;

use super::report::error_json;
use super::{Context, Report};
use crate::model::{Error, counted, grouped};
use crate::source::Origin;
use crate::sped::{self, LayoutDifference, Oddity, SpedFailure, SpedOptions, SpedSummary};

/// The JSON has the rest.
const SHOWN_DIFFERENCES: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Load EFD ICMS/IPI files and NF-e XML into related tables
    Load {
        /// Files, folders, zips, globs, - for stdin, or s3://, gs:// and http(s):// URLs
        #[arg(value_name = "INPUT", required = true)]
        inputs: Vec<OsString>,

        #[command(flatten)]
        options: SpedOptions,
    },
}

pub async fn run(arguments: Arguments, context: Context) -> Report {
    let Command::Load { inputs, options } = arguments.command;
    let inputs: Vec<Origin> = inputs.into_iter().map(Origin::new).collect();
    let (summary, error, verdict) = match sped::load(&inputs, &context.connection, &options, context.observer)
        .await
    {
        Ok(summary) => (summary.clone(), None, success_line(&summary)),
        Err(SpedFailure { error, summary, is_in_doubt }) => {
            let aftermath = match (summary.files_loaded, is_in_doubt) {
                (_, true) => "the connection broke during COMMIT; the same command loads whatever is missing"
                    .to_owned(),
                (0, _) => "nothing was loaded".to_owned(),
                (files, _) => {
                    format!("{} loaded whole; the same command loads the rest", counted(files, "file"))
                }
            };
            (*summary, Some(error), aftermath)
        }
    };
    let mut closing = difference_lines(&summary.layout_differences);
    // The only refusal may be the error itself.
    if summary.files_refused > 1 || error.as_ref().is_none_or(|error| error.place().is_none()) {
        closing.extend(refusal_lines(&summary));
    }
    closing.push(verdict);

    let mut load = crate::Summary { table: summary.schema.clone(), ..crate::Summary::default() };
    (load.counts, load.seconds) = (summary.counts, summary.seconds);
    let refused: Vec<_> = summary.refused.iter().map(error_json).collect();
    Report {
        closing,
        error,
        has_rejects: summary.files_refused > 0,
        loads: vec![(load.table.clone(), load)],
        ..Report::default()
    }
    .with_json(summary)
    .with_json(json!({ "refused": refused }))
}

fn difference_lines(differences: &[LayoutDifference]) -> Vec<String> {
    let describe = |LayoutDifference { record, kind, lines, input, line }: &LayoutDifference| {
        let what = match kind {
            Oddity::UnknownRecord => "is not in the layout, and is kept in table extras",
            Oddity::ExtraFields => "has more fields than the layout, which are kept in table extras",
            Oddity::MissingFields => "has fewer fields than the layout, so its last columns are NULL",
        };
        format!(
            "record {record} {what}: {}, first {input} line {}",
            counted(*lines, "line"),
            line.unwrap_or(1)
        )
    };
    let mut lines: Vec<String> = differences.iter().take(SHOWN_DIFFERENCES).map(describe).collect();
    if differences.len() > SHOWN_DIFFERENCES {
        lines.push(format!("and {} more, which --json lists", differences.len() - SHOWN_DIFFERENCES));
    }
    if differences.iter().any(|difference| difference.kind != Oddity::MissingFields) {
        lines.push("hint: to give them columns, load again with --layout FILE --reload".to_owned());
    }
    lines
}

fn refusal_lines(summary: &SpedSummary) -> Vec<String> {
    let describe = |error: &Error| {
        let detail = error.detail().map(|detail| format!("  detail: {detail}"));
        let hint = error.hint().map(|hint| format!("  hint: {hint}"));
        [Some(format!("refused {error}")), detail, hint].into_iter().flatten()
    };
    let mut lines: Vec<String> = summary.refused.iter().flat_map(describe).collect();
    match summary.files_refused - summary.refused.len() as u64 {
        0 => {}
        more => lines.push(format!("and {} more", grouped(more))),
    }
    lines
}

fn success_line(summary: &SpedSummary) -> String {
    let kinds = [
        (summary.efd_files, "EFD file"),
        (summary.invoices, "invoice"),
        (summary.cancellations, "cancellation"),
    ];
    let kinds: Vec<String> =
        kinds.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count, noun)).collect();
    let mut line = format!(
        "loaded {} into schema {} in {:.2} s ({})",
        if kinds.is_empty() { "nothing new".to_owned() } else { kinds.join(", ") },
        summary.schema,
        summary.seconds,
        counted(summary.counts.rows_inserted, "row")
    );
    let skipped: Vec<String> =
        summary.skipped.iter().map(|(kind, count)| format!("{kind}: {}", grouped(*count))).collect();
    let others = [
        (summary.files_unchanged, "already loaded".to_owned()),
        (summary.files_superseded + summary.files_replaced, "superseded".to_owned()),
        (summary.files_skipped, format!("skipped ({})", skipped.join(", "))),
        (summary.files_refused, "refused".to_owned()),
    ];
    for (count, fate) in others.iter().filter(|(count, _)| *count > 0) {
        line += &format!("; {} {fate}", counted(*count, "file"));
    }
    line
}
