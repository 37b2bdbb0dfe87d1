//! `pghaul bench`. No test here asserts a time, or which strategy wins.
#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod cleanup;
mod inputs;
mod output;
mod scratch;

use serde_json::Value;
use support::{Db, Outcome, Run};

/// Every kind of strategy once, briefly.
const BRIEF: &str = "--rounds 1 --budget 50ms --batch 7 -j 2";

fn bench(db: &Db, arguments: &str) -> Run {
    db.pghaul(&format!("bench {BRIEF} {arguments}"))
}

/// A comparison that stays in its rounds until it is stopped.
fn endless(db: &Db, arguments: &str) -> support::Running {
    let running = db.pghaul(&format!("bench -v --rounds 60000 --budget 20ms -j 2 {arguments}")).spawn();
    running.wait_until_it_says("INSERT, autocommit: ");
    running
}

/// A header, then `line(n)` for each n from 1.
fn csv(header: &str, rows: u32, line: impl Fn(u32) -> String) -> String {
    [header.to_owned()].into_iter().chain((1..=rows).map(line)).map(|line| line + "\n").collect()
}

fn each(outcome: &Outcome, key: &str) -> Vec<Value> {
    outcome.json()["strategies"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|strategy| strategy[key].clone())
        .collect()
}

fn notes(outcome: &Outcome) -> String {
    outcome.json()["notes"].to_string()
}

/// Tables, partitions, indexes and sequences of any run.
fn leftovers(db: &Db) -> u64 {
    db.count("pg_class where relname like 'pghaul%' and relpersistence <> 't'")
}
