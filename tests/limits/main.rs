//! Input past a limit is refused in bounded memory and time, and no file is left open to others.

#![cfg(test)]

mod files;
mod parquet;
#[path = "../support/mod.rs"]
mod support;
mod text;

use std::time::Duration;

use support::{Db, Outcome, Run};

/// What a load may allocate: the promised 100 MB, and the stacks of its threads on a large machine.
const CAP_KILOBYTES: u32 = 250_000;
/// Far less than it takes to read a bomb to its end, with room for a busy machine.
const TIME_LIMIT: Duration = Duration::from_secs(60);

fn table() -> Db {
    let db = Db::new();
    db.exec("create table t (id int, note text)");
    db
}

/// The program, which the kernel stops if it allocates more than the cap.
fn capped(db: &Db, arguments: &str) -> Run {
    let script = format!("ulimit -d {CAP_KILOBYTES} && umask 0 && exec \"$0\" {arguments} -d \"$1\"");
    Run::new("sh", db.folder.path())
        .args(["-c", &script, env!("CARGO_BIN_EXE_pghaul"), &db.url()])
        .env("TOKIO_WORKER_THREADS", "2")
        .time_limit(TIME_LIMIT)
}

/// The program ended by itself, with a short message that says `why`, and loaded nothing.
#[track_caller]
fn is_refusal(db: &Db, outcome: Outcome, why: &str) {
    assert!(outcome.stderr.len() < 4000, "a message of {} bytes instead of {why:?}", outcome.stderr.len());
    assert!([1, 3].contains(&outcome.code), "expected {why:?}\n{outcome}");
    outcome.says(why).never_says("panicked");
    assert_eq!(db.count("t"), 0);
}
