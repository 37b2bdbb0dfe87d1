//! A comparison as a table with bars. The chart shows the same words and figures.

use bytesize::ByteSize;

use crate::bench::{Comparison, Standing};
use crate::model::{counted, grouped};

const BAR_CELLS: usize = 20;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

pub fn lines(comparison: &Comparison) -> Vec<String> {
    let fastest = comparison.strategies.iter().map(|standing| standing.rows_per_second).fold(0.0, f64::max);
    let heading =
        ["strategy", "", "rows/s", "spread", "ratio", "WAL", &time_heading(comparison)].map(str::to_owned);
    let row = |standing: &Standing| {
        let [speed, ratio, wal, time] = figures(comparison, standing);
        let eighths = ((standing.rows_per_second / fastest * (8 * BAR_CELLS) as f64).round() as usize)
            .clamp(1, 8 * BAR_CELLS);
        let bar = "█".repeat(eighths / 8) + EIGHTHS[eighths % 8];
        let spread =
            (standing.max_rows_per_second - standing.min_rows_per_second) / 2.0 / standing.rows_per_second;
        let spread = if comparison.rounds > 1 { format!("±{:.0}%", 100.0 * spread) } else { "-".to_owned() };
        [standing.name.clone(), bar, speed, spread, ratio, wal, time]
    };
    let rows: Vec<[String; 7]> = [heading].into_iter().chain(comparison.strategies.iter().map(row)).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &[String; 7]| {
        let pad = |(column, cell)| match column {
            0 | 1 => format!("{cell:<0$}", width(column)),
            _ => format!("{cell:>0$}", width(column)),
        };
        row.iter().enumerate().map(pad).collect::<Vec<_>>().join("  ")
    };

    let mut lines = vec![format!("{}: {}", title(comparison), subtitle(comparison)), String::new()];
    lines.extend(rows.iter().map(line));
    lines.push(String::new());
    lines.extend(legend(comparison));
    lines.extend(comparison.notes.iter().map(|note| format!("note: {note}")));
    lines
}

pub fn title(comparison: &Comparison) -> String {
    format!("Loading {}", comparison.table.as_deref().unwrap_or("built-in orders with 3 indexes"))
}

pub fn subtitle(comparison: &Comparison) -> String {
    let Comparison { server_version: version, sample_rows, sample_bytes, rounds, .. } = *comparison;
    let (rows, size) = (counted(sample_rows, "row"), size(sample_bytes));
    let rounds = if rounds > 1 { format!("median of {rounds} rounds") } else { "1 round".to_owned() };
    format!("{rows} ({size}), PostgreSQL {}.{}, {rounds}", version / 10_000, version % 10_000)
}

pub fn time_heading(comparison: &Comparison) -> String {
    if comparison.input_rows.is_some() { "whole input" } else { "1M rows" }.to_owned()
}

pub fn legend(comparison: &Comparison) -> Vec<String> {
    let mut lines = vec![
        "Times run from one CSV file to committed rows, parsing included. WAL is for the sample.".to_owned(),
        "~ marks a projection from fewer rows.".to_owned(),
    ];
    if let Some(rows) = comparison.input_rows.filter(|rows| *rows != comparison.sample_rows) {
        lines[1] += &format!(" The whole input has about {}.", counted(rounded(rows as f64), "row"));
    }
    lines
}

/// The speed, the ratio, the WAL and the time.
pub fn figures(comparison: &Comparison, standing: &Standing) -> [String; 4] {
    let mark = |is_projected: bool| if is_projected { "~" } else { "" };
    let own = mark(standing.projected);
    let whole = mark(standing.projected || comparison.projected_rows() != comparison.sample_rows);
    let ratio = standing.ratio;
    [
        format!("{own}{}", grouped(rounded(standing.rows_per_second))),
        if ratio < 9.95 { format!("{ratio:.1}x") } else { format!("{}x", grouped(rounded(ratio))) },
        standing.wal_bytes.map_or("-".to_owned(), |bytes| format!("{own}{}", size(bytes))),
        format!("{whole}{}", time(standing.projected_seconds)),
    ]
}

/// To three digits, which is more than a run can be repeated to.
fn rounded(number: f64) -> u64 {
    let unit = 10_f64.powf((number.log10().floor() - 2.0).max(0.0));
    ((number / unit).round() * unit) as u64
}

fn size(bytes: u64) -> String {
    // Three digits, like the other figures.
    let text = ByteSize(rounded(bytes as f64)).display().si().to_string();
    if text.find('.') == Some(3) { text.replace(".0 ", " ") } else { text }
}

fn time(seconds: f64) -> String {
    match seconds {
        ..0.9995 => format!("{:.0} ms", (seconds * 1000.0).max(1.0)),
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.1} min", seconds / 60.0),
        ..172_800.0 => format!("{:.1} h", seconds / 3600.0),
        _ => format!("{:.1} days", seconds / 86_400.0),
    }
}
