//! The default load: parallel or in one transaction, and all or nothing.

#![cfg(test)]

mod command_line;
mod failures;
mod library;
mod rows;
#[path = "../support/mod.rs"]
mod support;

/// `id,note` rows that fill several chunks. `change` may replace any line, by its number.
fn big_csv(rows: u32, change: impl Fn(u32) -> Option<String>) -> String {
    let line = |id: u32| change(id + 1).unwrap_or_else(|| format!("{id},{id:>60}")) + "\n";
    std::iter::once("id,note\n".to_owned()).chain((1..=rows).map(line)).collect()
}

const TABLE: &str = "create table t (id int, note text)";
