//! `--once`

use std::io::Write;

use crate::support::numbered_csv;
use crate::with_rows;

#[test]
fn an_input_is_known_by_its_content() {
    let db = with_rows(100);
    db.pghaul("load t.csv -t t --once").run().succeeds();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(numbered_csv(1..=100).as_bytes()).unwrap();
    db.file("in/a.csv.gz", gzip.finish().unwrap());
    db.file("in/b.csv", numbered_csv(101..=200));
    db.pghaul("load in -t t --once --json")
        .run()
        .succeeds()
        .says("skipped in/a.csv.gz")
        .counts("rows_inserted", 100);
    db.pghaul("load in -t t --once --json")
        .run()
        .succeeds()
        .says("skipped 2 inputs")
        .counts("rows_inserted", 0);
    db.file("t.csv", numbered_csv(201..=300));
    db.pghaul("load t.csv -t t --once -j 2").run().succeeds();
    for _ in 0..2 {
        db.pghaul("load - -t t --once --commit-every 40").stdin(numbered_csv(301..=400)).run().succeeds();
        db.pghaul("load t.csv -t t --once").run().succeeds();
        db.assert_numbered(400);
    }
    db.exec("create table u (like t)");
    db.pghaul("load t.csv -t u --once --json").run().succeeds().counts("rows_inserted", 100);
}

#[test]
fn only_what_was_committed_counts_as_loaded() {
    let db = with_rows(100);
    db.exec("alter table t add constraint small check (id < 100)");
    db.pghaul("load t.csv -t t --once").run().exits(3);
    db.exec("alter table t drop constraint small");
    db.pghaul("load t.csv -t t --once --dry-run").run().succeeds();
    db.die_at("before-commit", "load t.csv -t t --once");
    db.die_at("after-commit", "load t.csv -t t --once");
    db.pghaul("load t.csv -t t --once").run().succeeds().says("skipped t.csv");
    db.pghaul("load t.csv -t t --once --dry-run --json").run().succeeds().counts("rows_inserted", 0);
    db.assert_numbered(100);
    assert_eq!(db.run_states(), ["finished", "failed", "failed"]);
}

#[test]
fn replace_takes_all_its_inputs_or_none() {
    let db = with_rows(100);
    db.file("u.csv", numbered_csv(101..=200));
    db.pghaul("load t.csv -t t --once --mode replace").run().succeeds();
    db.pghaul("load t.csv u.csv -t t --once --mode replace --json")
        .run()
        .succeeds()
        .counts("rows_inserted", 200);
    db.pghaul("load t.csv u.csv -t t --once --mode replace --json")
        .run()
        .succeeds()
        .counts("rows_deleted", 0);
    db.assert_numbered(200);
    db.pghaul("load u.csv -t t --once --mode replace --max-delete 100").run().succeeds();
    assert_eq!(db.count("t"), 100);
}

#[test]
fn two_runs_never_load_one_content() {
    let db = with_rows(100);
    db.file("copy.csv", numbered_csv(1..=100));
    db.file("other.csv", numbered_csv(101..=200));
    let running = db.pause_at("admitted", db.pghaul("load t.csv -t t --once"));
    db.pghaul("load other.csv -t t --once").run().succeeds();
    db.pghaul("load copy.csv -t t --once").run().exits(1).says("another pghaul is running");
    db.go_on();
    running.wait().succeeds();
    db.assert_numbered(200);
}

#[test]
fn a_run_continues_past_new_and_repeated_files() {
    let db = with_rows(0);
    db.file("in/b.csv", numbered_csv(1..=10));
    db.file("in/c.csv", numbered_csv(11..=20));
    db.die_at("after-commit:3", "load in -t t --once --commit-every 5");
    db.file("in/a.csv", numbered_csv(21..=25));
    db.file("in/again.csv", numbered_csv(21..=25));
    db.pghaul("load in -t t --once --commit-every 5").run().succeeds().says("skipped in/again.csv");
    db.assert_numbered(25);
}
