//! `pghaul inventory`

use bytesize::ByteSize;

use super::{Context, Report};
use crate::inventory::{self, InventoryOptions, Usage, UsageOptions, UsageRow};
use crate::model::{grouped, printable};

const BAR_WIDTH: usize = 24;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Verify a report, and put it in place of its bucket's earlier rows
    Load(InventoryOptions),
    /// Show objects and bytes by key prefix and storage class
    Usage(UsageOptions),
}

pub async fn run(arguments: Arguments, context: Context) -> Report {
    match arguments.command {
        Command::Load(options) => load(&options, context).await,
        Command::Usage(options) => {
            match inventory::usage(&context.connection, &options, context.observer).await {
                Ok(usage) => Report { output: lines(&usage), ..Report::default() }.with_json(usage),
                Err(error) => Report::failed(error),
            }
        }
    }
}

async fn load(options: &InventoryOptions, context: Context) -> Report {
    let (outcome, loaded) = inventory::load(&context.connection, options, context.observer).await;
    let mut report = Report::of_load(&options.table, outcome);
    if let Some(loaded) = loaded.as_ref().filter(|loaded| loaded.already_loaded) {
        let (date, bucket) = (&loaded.report_date, &loaded.bucket);
        report.closing =
            vec![format!("the report of {date} for bucket {bucket} is already loaded; nothing was changed")];
    }
    report.with_json(loaded)
}

/// A table for each bucket.
fn lines(usage: &Usage) -> Vec<String> {
    let tables = usage.reports.iter().map(|(bucket, date)| {
        let rows: Vec<_> = usage.rows.iter().filter(|row| row.bucket == *bucket).collect();
        [vec![format!("{bucket}, report of {date}")], table(&rows)].concat()
    });
    tables.collect::<Vec<_>>().join(&String::new())
}

fn table(rows: &[&UsageRow]) -> Vec<String> {
    let sum =
        |figure: fn(&UsageRow) -> u64| rows.iter().fold(0, |sum: u64, row| sum.saturating_add(figure(row)));
    let total = UsageRow {
        prefix: "total".into(),
        storage_class: Some(String::new()),
        objects: sum(|row| row.objects),
        bytes: sum(|row| row.bytes),
        old_versions: sum(|row| row.old_versions),
        old_version_bytes: sum(|row| row.old_version_bytes),
        delete_markers: sum(|row| row.delete_markers),
        ..UsageRow::default()
    };
    let has_versions = total.old_versions > 0 || total.delete_markers > 0;
    let heading = ["prefix", "class", "objects", "size", "old versions", "old size", "delete markers"];
    let mut grid =
        vec![(heading.map(String::from), if has_versions { "█ current ░ old" } else { "" }.to_owned())];
    let largest = rows.iter().map(|row| row.bytes.saturating_add(row.old_version_bytes)).max().unwrap_or(0);
    grid.extend(rows.iter().map(|row| (cells(row), bar(row, largest))));
    grid.push((cells(&total), String::new()));

    let width =
        |column: usize| grid.iter().map(|(cells, _)| cells[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..if has_versions { heading.len() } else { 4 }).map(width).collect();
    let line = |(cells, bar): &([String; 7], String)| {
        let padded = cells.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| match column {
            0 | 1 => format!("{cell:width$}  "),
            _ => format!("{cell:>width$}  "),
        });
        (padded.collect::<String>() + bar).trim_end().to_owned()
    };
    grid.iter().map(line).collect()
}

fn cells(row: &UsageRow) -> [String; 7] {
    let size = |bytes| ByteSize(bytes).display().si().to_string();
    // Escaped here, so that the columns line up as they are printed.
    let text = |text: &str| format!("{:.1024}", printable(text));
    [
        text(if row.prefix.is_empty() { "(top level)" } else { &row.prefix }),
        text(row.storage_class.as_deref().unwrap_or("-")),
        grouped(row.objects),
        size(row.bytes),
        grouped(row.old_versions),
        size(row.old_version_bytes),
        grouped(row.delete_markers),
    ]
}

fn bar(row: &UsageRow, largest: u64) -> String {
    let length = |bytes: u64| (bytes as f64 / largest.max(1) as f64 * BAR_WIDTH as f64).round() as usize;
    let (current, all) = (length(row.bytes), length(row.bytes.saturating_add(row.old_version_bytes)));
    "█".repeat(current) + &"░".repeat(all - current)
}
