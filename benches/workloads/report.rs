//! The figures, as Markdown tables.

use std::fs;

use crate::contenders::Contender;
use crate::trial::{Measurement, Track};
use crate::workloads::Workload;

const MB: f64 = 1e6;

pub fn print_commands(workload: &Workload, contenders: &[Contender]) {
    println!("{}", workload.name);
    for contender in contenders {
        println!("  {:<12}{}", contender.label(), contender.command);
    }
}

/// `results` holds each contender's rounds. The ratio is its time over the first contender's.
pub fn print_results(
    workload: &Workload,
    track: &Track,
    contenders: &[Contender],
    results: &[Vec<Measurement>],
) {
    let csv_megabytes = fs::metadata(track.folder().join("data.csv")).unwrap().len() as f64 / MB;
    println!("\n### {}\n", workload.name);
    println!(
        "{}, {csv_megabytes:.0} MB as CSV. Rounds: {}.",
        track.count_rows_and_indexes(),
        results[0].len()
    );
    println!("PostgreSQL {}, on {}.\n", track.server_version(), machine());
    println!(
        "| contender        | median s |         range s | ratio | WAL MB | client MB | client CPU s | of all CPU |"
    );
    println!(
        "|------------------|---------:|----------------:|------:|-------:|----------:|-------------:|-----------:|"
    );
    for (contender, rounds) in contenders.iter().zip(results) {
        let sorted_by = |figure: fn(&Measurement) -> f64| sorted(rounds.iter().map(figure));
        let seconds = sorted_by(|m| m.seconds);
        let ratios = sorted(rounds.iter().zip(&results[0]).map(|(own, first)| own.seconds / first.seconds));
        println!(
            "| {:<16} | {:>8.3} | {:>15} | {:>5.2} | {:>6.0} | {:>9.0} | {:>12.2} | {:>9.0}% |",
            contender.label(),
            median(&seconds),
            format!("{:.2} to {:.2}", seconds[0], seconds[seconds.len() - 1]),
            median(&ratios),
            median(&sorted_by(|m| m.wal_bytes / MB)),
            sorted_by(|m| m.client_bytes / MB)[rounds.len() - 1],
            median(&sorted_by(|m| m.client_cpu_seconds)),
            median(&sorted_by(|m| 100.0 * m.client_cpu_seconds / m.all_cpu_seconds.max(0.01))),
        );
    }
}

fn sorted(figures: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut figures: Vec<_> = figures.collect();
    figures.sort_by(f64::total_cmp);
    figures
}

fn median(sorted: &[f64]) -> f64 {
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

fn machine() -> String {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap();
    let model = cpuinfo.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let cores = std::thread::available_parallelism().unwrap();
    format!("{cores} cores of {}", model.map_or(std::env::consts::ARCH, |(_, name)| name))
}
