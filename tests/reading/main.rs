//! Files as people save them: dialects, spellings, shaping, new tables and bad rows.

#![cfg(test)]

mod create;
mod dialects;
mod rejects;
mod shaping;
mod spellings;
#[path = "../support/mod.rs"]
mod support;

use support::{Db, Outcome};

const PEOPLE: &str = "create table t (id int, full_name text, born date, amount numeric)";

fn with_table(sql: &str) -> Db {
    let db = Db::new();
    db.exec(sql);
    db
}

/// Loads `content` into an emptied `t`.
fn load(db: &Db, content: impl AsRef<[u8]>, flags: &str) -> Outcome {
    db.exec("truncate t");
    db.file("in.csv", content);
    db.pghaul(&format!("load in.csv -t t --json {flags}")).run()
}
