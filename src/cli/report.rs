//! How a command ends: its closing lines, its JSON, its metrics and its exit code.

use std::io::{Write, stdout};
use std::process::ExitCode;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::console::say;
use super::{OutputOptions, metrics};
use crate::load::{Failure, Summary};
use crate::model::{Error, ErrorKind, counted, grouped, printable};

pub const EXIT_REFUSED: u8 = 1;
const EXIT_NO_CONNECTION: u8 = 2;
const EXIT_FAILED: u8 = 3;
const EXIT_REJECTS: u8 = 4;
const EXIT_INTERRUPTED: u8 = 130;

#[derive(Default)]
pub struct Report {
    /// What the command is run for, such as a table. It goes to stdout, unless `--json` takes its place.
    pub output: Vec<String>,
    /// The closing lines on stderr. `-q` drops them after a clean success.
    pub closing: Vec<String>,
    pub json: Map<String, Value>,
    /// The loads that `--metrics-file` describes, each with its table as the user named it. That name is
    /// known even where the server can't be reached, so a failure has the same label as a success.
    pub loads: Vec<(String, Summary)>,
    pub error: Option<Error>,
    /// It succeeded, but left something out.
    pub has_rejects: bool,
}

impl Report {
    pub fn failed(error: Error) -> Self {
        Self { error: Some(error), ..Self::default() }.with_json(Summary::default())
    }

    pub fn of_load(table: &str, outcome: Result<Summary, Failure>) -> Self {
        let (summary, error, verdict) = match outcome {
            Ok(summary) => (summary.clone(), None, success_line(&summary)),
            Err(Failure { error, summary, aftermath }) => (*summary, Some(error), aftermath),
        };
        let mut closing = reject_lines(&summary);
        closing.push(verdict);
        let has_rejects = summary.counts.rows_rejected > 0;
        Self {
            closing,
            error,
            has_rejects,
            loads: vec![(table.to_owned(), summary.clone())],
            ..Self::default()
        }
        .with_json(summary)
    }

    /// Adds the keys of `value`, which must serialize to an object.
    pub fn with_json(mut self, value: impl Serialize) -> Self {
        if let Ok(Value::Object(keys)) = serde_json::to_value(value) {
            self.json.extend(keys);
        }
        self
    }

    fn exit_code(&self) -> u8 {
        match self.error.as_ref().map(Error::kind) {
            None if self.has_rejects => EXIT_REJECTS,
            None => 0,
            Some(ErrorKind::Refused) => EXIT_REFUSED,
            Some(ErrorKind::NoConnection) => EXIT_NO_CONNECTION,
            Some(ErrorKind::Interrupted) => EXIT_INTERRUPTED,
            Some(_) => EXIT_FAILED,
        }
    }

    pub fn print_json(&self) {
        let mut object = self.json.clone();
        object.insert("exit_code".to_owned(), self.exit_code().into());
        object.insert("error".to_owned(), self.error.as_ref().map(error_json).into());
        // JSON leaves these as they are, but a terminal may act on them.
        let escape =
            |c: char| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
        let _ = writeln!(
            stdout(),
            "{}",
            Value::Object(object).to_string().chars().map(escape).collect::<String>()
        );
    }

    pub fn deliver(self, options: &OutputOptions) -> ExitCode {
        let code = self.exit_code();
        if options.json {
            self.print_json();
        } else {
            let _ = self.output.iter().try_for_each(|line| writeln!(stdout(), "{}", printable(line)));
        }
        if let Some(error) = &self.error {
            say(&format!("error: {error}"));
            error.detail().into_iter().for_each(|detail| say(&format!("detail: {detail}")));
            error.hint().into_iter().for_each(|hint| say(&format!("hint: {hint}")));
        }
        if code != 0 || !options.quiet {
            self.closing.iter().for_each(|line| say(line));
        }
        if let Some(path) = &options.metrics_file {
            metrics::write(path, code, &self.loads);
        }
        ExitCode::from(code)
    }
}

pub fn error_json(error: &Error) -> Value {
    json!({
        "message": error.message(),
        "input": error.place().map(|place| place.input.as_str()),
        "line": error.place().and_then(|place| place.line),
        "column": error.column(),
        "detail": error.detail(),
        "hint": error.hint(),
        "sqlstate": error.sqlstate(),
    })
}

pub fn success_line(summary: &Summary) -> String {
    let Summary { table, counts, seconds, .. } = summary;
    let fates = [
        (counts.rows_inserted, "inserted"),
        (counts.rows_updated, "updated"),
        (counts.rows_unchanged, "unchanged"),
        (counts.rows_deleted, "deleted"),
        (counts.rows_skipped, "skipped"),
        (counts.rows_rejected, "rejected"),
    ];
    let fates: Vec<String> = fates
        .iter()
        .filter(|(rows, _)| *rows > 0)
        .map(|(rows, fate)| format!("{} {fate}", grouped(*rows)))
        .collect();
    let (read, fates) = (counted(counts.rows_read, "row"), fates.join(", "));
    let time = format!(
        "in {seconds:.2} s ({} rows/s)",
        grouped((counts.rows_read as f64 / seconds.max(0.001)) as u64)
    );
    if summary.dry_run {
        format!(
            "dry run, nothing was changed: read {read} {time}; {table} would have {}",
            if fates.is_empty() { "no change" } else { &fates }
        )
    } else if counts.rows_inserted == counts.rows_read && counts.rows_deleted == 0 {
        format!("loaded {read} into {table} {time}")
    } else {
        format!("read {read} into {table} {time}: {fates}")
    }
}

pub fn reject_lines(summary: &Summary) -> Vec<String> {
    let reasons = summary.rejects.reject_reasons.iter().map(|reason| {
        let column = reason.column.as_ref().map(|column| format!("column {column}: ")).unwrap_or_default();
        format!("rejected {}: {column}{}", counted(reason.rows, "row"), reason.reason)
    });
    let files = summary
        .rejects
        .reject_files
        .iter()
        .map(|path| format!("the rejected rows are in {path}, and the reasons in {path}.jsonl"));
    reasons.chain(files).collect()
}
