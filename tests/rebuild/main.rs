//! `--rebuild-indexes` and `--mode replace`
#![cfg(test)]

mod failures;
mod replace;
mod schema;
#[path = "../support/mod.rs"]
mod support;

use support::Db;

const ROWS: u64 = 2000;
const REBUILD: &str = "load t.csv -t t --rebuild-indexes -j 3 -v --json";

/// A database after `sql`, with `ROWS` rows of `id,note` in `t.csv`.
fn prepared(sql: &str) -> Db {
    let db = Db::new();
    db.exec(sql);
    db.file("t.csv", support::numbered_csv(1..=ROWS));
    db
}
