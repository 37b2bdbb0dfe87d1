//! Inputs: files, folders, globs, pipes, archives and encodings.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../support/mod.rs"]
mod support;

mod archives;
mod compression;
mod encodings;
mod packing;
mod selection;
mod streams;

use packing::table;
use support::{Db, Outcome};

/// Loads in input order, and gives the ids as they were stored.
#[track_caller]
fn loaded(db: &Db, arguments: &str) -> (String, Outcome) {
    db.exec("truncate t");
    let outcome = db.pghaul(&format!("load {arguments} -t t -1")).run().succeeds();
    (db.value("select string_agg(id::text, ',' order by ctid) from t"), outcome)
}

/// The load fails with this message, and leaves no row.
#[track_caller]
fn refused(db: &Db, arguments: &str, message: &str) -> Outcome {
    db.exec("truncate t");
    let outcome = db.pghaul(&format!("load {arguments} -t t")).run().says(message);
    assert!(matches!(outcome.code, 1 | 3), "{outcome}");
    assert_eq!(db.count("t"), 0);
    outcome
}
