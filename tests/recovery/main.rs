//! Runs that die, and what the same command makes of them.
#![cfg(test)]

mod batches;
mod journal;
mod once;
mod pace;
mod parallel;
mod pooler;
mod soak;
#[path = "../support/mod.rs"]
mod support;

use support::{Db, numbered_csv};

/// An empty table `t` without indexes, and `t.csv` with this many rows.
fn with_rows(rows: u64) -> Db {
    let db = Db::new();
    db.exec("create table t (id int, note text, n bigint)");
    db.file("t.csv", numbered_csv(1..=rows));
    db
}
