//! `pghaul sped load` against psql, on generated files. Run it with `cargo bench --bench sped`, and
//! the variables that `scripts/postgres start` prints.
//!
//! psql gets the same rows as CSV files, one for each table. Both start from empty tables with
//! their indexes, and end with ANALYZE.

// A benchmark that meets anything unexpected must stop.
#![allow(clippy::unwrap_used)]

// The tests use the rest of it.
#[allow(dead_code)]
#[path = "../../tests/sped/company.rs"]
mod company;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use company::Efd;
use support::{Db, Run};

/// With so many invoices a month, 96 files have about 776,000 records.
const INVOICES_PER_FILE: u32 = 1000;
const TIME_LIMIT: Duration = Duration::from_secs(3600);

#[derive(Parser)]
struct Options {
    #[arg(default_values = ["efd", "nfe"])]
    workloads: Vec<Workload>,
    /// Multiplies the number of files: 96 EFD files, or 20,000 invoices
    #[arg(long, default_value_t = 1)]
    scale: u32,
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Time pghaul alone
    #[arg(long)]
    no_psql: bool,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Workload {
    /// A folder of monthly files
    Efd,
    /// A zip of invoices with ten items each
    Nfe,
}

fn main() {
    let options = Options::parse();
    for workload in &options.workloads {
        let db = Db::new();
        let files = generate(&db, *workload, options.scale);
        println!("{workload:?}: {files} files, PostgreSQL {}", db.server.version());
        let load = || db.pghaul("sped load in");
        println!("  pghaul, making the tables too: {:.2} s", time(&db, load()));
        let tables = db.rows(
            "select 'sped.' || tablename from pg_tables where schemaname = 'sped' and tablename <> 'format'",
        );
        let count_rows = || tables.iter().map(|table| db.count(table)).collect::<Vec<_>>();
        let expected = count_rows();
        if !options.no_psql {
            split_by_table(&db, &tables);
        }

        let trial = |run| {
            db.exec(&format!("truncate {}", tables.join(", ")));
            let seconds = time(&db, run);
            assert_eq!(count_rows(), expected);
            seconds
        };
        for round in 1..=options.rounds {
            let own = trial(load());
            let (rows, rate) = (expected.iter().sum::<u64>(), f64::from(files) / own);
            print!("  round {round}: pghaul {own:.2} s ({rows} rows, {rate:.0} files/s)");
            if !options.no_psql {
                let psql = trial(db.psql("\\i load.sql"));
                print!(", psql {psql:.2} s, ratio {:.2}", psql / own);
            }
            println!();
        }
    }
}

/// Fills the folder `in`, and gives the number of files.
fn generate(db: &Db, workload: Workload, scale: u32) -> u32 {
    match workload {
        Workload::Efd => {
            for month in 0..96 * scale {
                db.file(&format!("in/{month:04}.txt"), Efd::of_shop(month, INVOICES_PER_FILE).bytes());
            }
            96 * scale
        }
        Workload::Nfe => {
            let invoice = |number| {
                (format!("{}.xml", company::key(number)), company::invoice(number, 10, "1.00").into())
            };
            db.file("in/invoices.zip", company::zip((0..20_000 * scale).map(invoice)));
            20_000 * scale
        }
    }
}

/// Writes a CSV file for each table, and the script that loads them.
fn split_by_table(db: &Db, tables: &[String]) {
    let mut script = "begin;\n".to_owned();
    for table in tables {
        db.psql(&format!("\\copy {table} to {table}.csv csv")).time_limit(TIME_LIMIT).run().succeeds();
        script += &format!("\\copy {table} from {table}.csv csv\nanalyze {table};\n");
    }
    db.file("load.sql", script + "commit;\n");
}

fn time(db: &Db, run: Run) -> f64 {
    db.superuser().exec("checkpoint");
    let started = Instant::now();
    run.time_limit(TIME_LIMIT).run().succeeds();
    started.elapsed().as_secs_f64()
}
