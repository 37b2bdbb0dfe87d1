//! Whole loads, timed against other loaders and the server's floor. `scripts/bench` runs this.
//!
//! `workloads` says what is loaded, `contenders` by whom, `data` makes and caches the files,
//! `trial` times one load, and `report` prints the figures.

// A benchmark that meets anything unexpected must stop.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod contenders;
mod data;
mod library;
#[path = "../../tests/support/minio.rs"]
mod minio;
mod parquet_file;
mod report;
#[path = "../../tests/support/mod.rs"]
mod support;
mod trial;
mod workloads;

use std::path::PathBuf;

use clap::Parser;

use contenders::Contender;
use trial::{Measurement, Track};
use workloads::Workload;

/// Times whole loads, in turns, and checks that all contenders leave the same rows.
#[derive(Parser)]
#[command(name = "scripts/bench", bin_name = "scripts/bench")]
#[command(after_help = "`scripts/bench stages` times parsing and encoding alone, with no server.")]
struct Options {
    /// Workloads to run [default: all]
    workloads: Vec<String>,
    /// Contenders to run, such as pghaul,psql,floor [default: all that are installed]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<String>,
    /// Multiplies the size of the data; lineitem has 6 million rows at 1
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Time this pghaul instead of the checkout's; repeat to compare builds
    #[arg(long, value_name = "PATH")]
    binary: Vec<PathBuf>,
    /// More flags for pghaul, such as '-j 4'; repeat to compare settings
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    with: Vec<String>,
    /// Compare row counts only, which is quicker than hashing every row
    #[arg(long)]
    count_only: bool,
    /// Show what the contenders print
    #[arg(long)]
    verbose: bool,
    /// Print each workload's commands, and stop
    #[arg(long)]
    list: bool,
    /// Make the data, print its folders, and stop
    #[arg(long)]
    prepare: bool,
    /// Where generated data is kept
    #[arg(long, hide = true)]
    data: PathBuf,
    /// The user's working folder, which cargo leaves
    #[arg(long, hide = true, default_value = ".")]
    relative_to: PathBuf,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    if std::env::args().nth(1).is_some_and(|first| first == library::COMMAND) {
        return library::main();
    }
    let options = Options::parse();
    for workload in selected_workloads(&options.workloads) {
        let contenders = selected_contenders(&workload, &options);
        if options.list {
            report::print_commands(&workload, &contenders);
            continue;
        }
        let track = Track::prepare(&workload, &contenders, &options);
        if options.prepare {
            println!("{}", track.folder().display());
        } else if !contenders.is_empty() {
            let results = race(&track, &contenders, &options);
            report::print_results(&workload, &track, &contenders, &results);
        }
    }
}

fn selected_workloads(names: &[String]) -> Vec<Workload> {
    let all = workloads::all();
    if names.is_empty() {
        return all;
    }
    let known: Vec<_> = all.iter().map(|workload| workload.name).collect();
    let find = |name: &String| {
        let found = all.iter().find(|workload| workload.name == name);
        found.unwrap_or_else(|| panic!("no workload {name}; there are: {}", known.join(" "))).clone()
    };
    names.iter().map(find).collect()
}

/// pghaul comes first, so that ratios refer to it.
fn selected_contenders(workload: &Workload, options: &Options) -> Vec<Contender> {
    let mut all = contenders::pghaul_variants(&workload.arguments, options);
    all.extend(contenders::library(&workload.arguments));
    all.extend(workload.baselines.iter().cloned());
    all.retain(|contender| options.only.is_empty() || options.only.iter().any(|name| name == contender.name));
    all.retain(|contender| {
        let installed = contender.is_installed();
        if !installed {
            eprintln!("{}: {} is not installed", workload.name, contender.name);
        }
        installed
    });
    all
}

/// Gives each contender's measurements, by round.
fn race(track: &Track, contenders: &[Contender], options: &Options) -> Vec<Vec<Measurement>> {
    let mut results = vec![Vec::new(); contenders.len()];
    let (mut first_count, mut first_hash) = (None, None);
    for round in 0..options.rounds as usize {
        // Each round starts one contender later, so that none always follows the same other.
        for turn in (0..contenders.len()).map(|i| (i + round) % contenders.len()) {
            let contender = &contenders[turn];
            let measurement = track.time(contender, options.verbose);
            eprintln!("round {}: {} {:.3} s", round + 1, contender.label(), measurement.seconds);
            results[turn].push(measurement);

            let differs = format!("{} left other rows than {}", contender.label(), contenders[0].label());
            let count = track.count_rows_and_indexes();
            assert_eq!(&count, first_count.get_or_insert_with(|| count.clone()), "{differs}");
            if round == 0 && !options.count_only {
                let hash = track.hash_rows();
                assert_eq!(&hash, first_hash.get_or_insert_with(|| hash.clone()), "{differs}");
            }
        }
    }
    results
}
