//! `--mode insert-new`, `upsert` and `sync`.

#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod batches;
mod changes;
mod concurrency;
mod deletes;
mod model;
mod rejects;
mod tables;

use support::{Db, Outcome};

/// The two ways in which rows get to the server.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Path {
    Staged,
    Compared,
}

const PATHS: [Path; 2] = [Path::Staged, Path::Compared];

impl Path {
    /// A small input is staged whole, unless `-j` is given.
    fn flags(self) -> &'static str {
        if self == Self::Compared { "-j 2 -v --json --comment '#'" } else { "-v --json --comment '#'" }
    }

    fn says(self) -> &'static str {
        if self == Self::Compared { "compared hashes" } else { "staging every row" }
    }
}

/// Merges `csv` into `t`.
fn merge(db: &Db, csv: &str, flags: &str) -> Outcome {
    db.file("t.csv", csv);
    db.pghaul(&format!("load t.csv -t t --json {flags}")).run()
}

/// Merges `csv` into `t`, and checks that it took `path`. A comment makes the input as large as a
/// small table's one page.
fn merge_by(path: Path, db: &Db, csv: &str, flags: &str) -> Outcome {
    db.file("t.csv", padded(csv));
    let outcome = db.pghaul(&format!("load t.csv -t t {} {flags}", path.flags())).run();
    assert!(outcome.stderr.contains(path.says()), "{path:?}: {}", outcome.stderr);
    outcome
}

fn padded(csv: &str) -> String {
    format!("{csv}# {}\n", "-".repeat(8000))
}

/// The inserted, updated, unchanged, deleted, skipped and rejected rows.
fn fates(outcome: &Outcome) -> [u64; 6] {
    let json = outcome.json();
    ["inserted", "updated", "unchanged", "deleted", "skipped", "rejected"]
        .map(|fate| json[format!("rows_{fate}")].as_u64().unwrap())
}
