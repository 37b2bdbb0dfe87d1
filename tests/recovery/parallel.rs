//! A parallel append that dies around its commits.

use crate::support::{Db, numbered_csv};
use crate::with_rows;

const ROWS: u64 = 40_000;
/// The rate cuts small chunks, and gives each worker the time to get some.
const LOAD: &str = "load t.csv -t t -j 3 --set n=@row --max-rate 60000 --json";
/// Cuts other chunks than `LOAD`, as another release might.
const RESUME: &str = "load t.csv -t t -j 2 --set n=@row --json";

fn half_committed() -> (Db, u64) {
    let db = with_rows(ROWS);
    db.die_at("between-commits", LOAD);
    let committed = db.count("t");
    assert!(0 < committed && committed < ROWS, "{committed}");
    (db, committed)
}

#[test]
fn the_same_command_loads_exactly_the_rest() {
    let (db, committed) = half_committed();
    db.wait_for_pghaul_to_leave();
    assert_eq!(db.run_states(), ["unfinished"]);
    assert!(db.pghaul("recover").run().succeeds().stdout.contains("the same command loads the rest"));
    let outcome = db.pghaul(RESUME).run().succeeds().says("continuing an unfinished run");
    outcome
        .counts("rows_read", ROWS)
        .counts("rows_skipped", committed)
        .counts("rows_inserted", ROWS - committed);
    db.assert_numbered(ROWS);
    assert_eq!(db.count("t where n <> id"), 0);
    assert_eq!(db.run_states(), ["finished"]);
}

#[test]
fn a_death_at_any_other_step_loses_and_doubles_nothing() {
    let db = with_rows(20_000);
    for (point, left) in
        [("admitted", 0), ("before-commit", 0), ("after-commit", 20_000), ("before-finish", 20_000)]
    {
        db.exec("truncate t");
        db.die_at(point, RESUME);
        assert_eq!(db.count("t"), left, "{point}");
        db.pghaul(RESUME).run().succeeds().counts("rows_inserted", 20_000 - left);
        db.assert_numbered(20_000);
    }
    db.pghaul(RESUME).run().succeeds();
    assert_eq!(db.count("t"), 40_000, "an append that finished loads again");
}

#[test]
fn blank_lines_and_several_inputs_resume_in_one_transaction() {
    let db = with_rows(0);
    db.file("t.csv", numbered_csv(1..=15_000).replace('\n', "\n\n"));
    db.file("u.csv", numbered_csv(15_001..=30_000).replace("0\n", "0\r\n,\n"));
    db.die_at("between-commits", "load t.csv u.csv -t t -j 3 --set n=@row --max-rate 40000");
    db.die_at("between-commits", "load t.csv u.csv -t t -j 3 --set n=@row --max-rate 27000");
    db.die_at("after-commit", "load t.csv u.csv -t t -j 1 --set n=@row");
    db.pghaul("load t.csv u.csv -t t -j 1 --set n=@row --json").run().succeeds().counts("rows_inserted", 0);
    db.assert_numbered(30_000);
    assert_eq!(db.count("t where n <> id"), 0);
}

#[test]
fn other_bytes_options_or_tables_are_never_resumed_silently() {
    let (db, committed) = half_committed();
    db.pghaul(&format!("{RESUME} --null NA")).run().exits(1).says("other options: --null").says("--restart");
    db.file("t.csv", numbered_csv(1..=ROWS).replace("note of", "nose of"));
    db.pghaul(RESUME).run().exits(1).says("t.csv: it differs").says("--restart");
    db.file("t.csv", numbered_csv(1..=ROWS).replacen("id,note", "note,id", 1));
    db.pghaul(RESUME).run().exits(1).says("it differs");
    db.file("t.csv", numbered_csv(1..=ROWS));
    assert_eq!(db.count("t"), committed);

    db.exec("truncate t");
    db.pghaul(RESUME).run().exits(1).says("truncated").says("--restart");
    db.exec("drop table t; create table t (id int, note text, n bigint)");
    db.pghaul(RESUME).run().exits(1).says("recreated").says("--restart");
    db.pghaul(&format!("{RESUME} --restart")).run().succeeds().says("forgot an unfinished run");
    db.assert_numbered(ROWS);
    assert_eq!(db.run_states(), ["finished", "forgotten"]);
}

#[test]
fn a_worker_that_is_lost_between_the_commits_leaves_a_run_to_finish() {
    let db = with_rows(ROWS);
    let running = db.pause_at("between-commits", db.pghaul(LOAD));
    db.exec("select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and backend_xid is not null");
    db.go_on();
    running.wait().exits(3).says("loads exactly the rest").counts("rows_inserted", db.count("t"));
    db.pghaul(RESUME).run().succeeds();
    db.assert_numbered(ROWS);
}

#[test]
fn a_signal_waits_for_the_commits() {
    let db = with_rows(ROWS);
    let running = db.pause_at("between-commits", db.pghaul(LOAD));
    running.signal("INT");
    db.go_on();
    running.wait().succeeds();
    db.assert_numbered(ROWS);
    assert_eq!(db.run_states(), ["finished"]);
}

#[test]
fn two_plain_appends_run_side_by_side() {
    let db = with_rows(1000);
    let running = db.pause_at("admitted", db.pghaul(RESUME));
    db.pghaul(RESUME).run().succeeds();
    assert_eq!(db.run_states(), ["finished", "running"]);
    db.go_on();
    running.wait().succeeds();
    assert_eq!(db.count("t"), 2000);
}

#[test]
fn the_outcome_of_a_lost_commit_is_looked_up() {
    let db = with_rows(100);
    // A deferred trigger keeps COMMIT waiting for as long as the test holds the lock.
    db.exec(
        "create function wait() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock(7); return null; end';
         create constraint trigger wait after insert on t initially deferred for each row execute function wait()",
    );
    let lose_commit = |then: &str| {
        let proxy = db.proxy();
        db.exec("select pg_advisory_lock(7)");
        let running = db.pghaul("load t.csv -t t --json").through(&proxy).spawn();
        db.wait_until("exists (select from pg_stat_activity where datname = current_database() and wait_event = 'advisory')");
        proxy.cut();
        db.exec(then);
        db.exec("select pg_advisory_unlock(7)");
        running.wait()
    };
    let terminate = "select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and wait_event = 'advisory'";
    lose_commit(terminate).exits(3).says("nothing was loaded").counts("rows_inserted", 0);
    assert_eq!(db.count("t"), 0);
    lose_commit("select").succeeds().says("the server had committed").counts("rows_inserted", 100);
    db.assert_numbered(100);
}
