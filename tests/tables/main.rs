//! Loads into the tables that production databases have, through the binary.

#[path = "../support/mod.rs"]
mod support;

mod columns;
mod encodings;
mod foreign_keys;
mod names;
mod partitions;
mod rights;
mod row_security;
mod sequences;
mod statistics;
mod triggers;

use support::{Db, Outcome};

/// The rows of a [`big_csv`].
const BIG_ROWS: u64 = 10_000;

/// A database in which `sql` has run.
fn database(sql: &str) -> Db {
    let db = Db::new();
    db.exec(sql);
    db
}

/// Loads `csv` into the table `t`, with `--json` and these flags.
fn load(db: &Db, csv: &str, flags: &str) -> Outcome {
    db.file("t.csv", csv);
    db.pghaul(&format!("load t.csv -t t --json {flags}")).run()
}

/// As [`load`], by another role.
fn load_as(db: &Db, role: &str, csv: &str, flags: &str) -> Outcome {
    db.file("t.csv", csv);
    db.pghaul(&format!("load t.csv -t t --json {flags}")).as_role(role).run()
}

/// An input that is big enough to be spread over workers. `row` gets the numbers from 1 on, and a
/// last column, `filler`, supplies the bulk.
fn big_csv(header: &str, row: impl Fn(u64) -> String) -> String {
    let filler = "x".repeat(1000);
    let rows: String = (1..=BIG_ROWS).map(|n| format!("{},{filler}\n", row(n))).collect();
    format!("{header},filler\n{rows}")
}

/// How many transactions wrote the table's rows.
fn writers(db: &Db, table: &str) -> u64 {
    db.count(&format!("(select distinct xmin::text from {table}) writers"))
}
