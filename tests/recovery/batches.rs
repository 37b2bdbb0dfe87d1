//! `--commit-every`

use std::io::Write;

use crate::support::{Cluster, Db, numbered_csv};
use crate::with_rows;

const LOAD: &str = "load t.csv -t t --commit-every 300 --set n=@row --json";

fn batch_sizes(db: &Db) -> Vec<String> {
    db.rows("select count(*) from t group by xmin::text order by min(id)")
}

#[test]
fn batches_are_exact_and_in_input_order() {
    let db = with_rows(500);
    db.file("u.csv", numbered_csv(501..=1000).replace("0\n", "0\n\n"));
    db.exec("alter table t add serial serial");
    let outcome = db.pghaul("load t.csv u.csv -t t --commit-every 300 --json").run().succeeds();
    outcome.counts("rows_inserted", 1000).counts("rows_skipped", 50).counts("rows_read", 1050);
    assert_eq!(batch_sizes(&db), ["300", "300", "300", "100"]);
    assert_eq!(db.count("t where serial <> id"), 0);
}

#[test]
fn the_same_command_continues_after_a_death_at_each_step() {
    let db = with_rows(1000);
    for (point, left) in
        [("admitted", 0), ("before-commit:2", 300), ("after-commit:2", 900), ("before-finish", 1000)]
    {
        db.die_at(point, LOAD);
        db.assert_numbered(left);
    }
    db.pghaul(LOAD)
        .run()
        .succeeds()
        .counts("rows_inserted", 0)
        .counts("rows_skipped", 1000)
        .counts("rows_read", 1000);
    db.assert_numbered(1000);
    assert_eq!(db.count("t where n <> id"), 0);
}

#[test]
fn it_continues_inside_a_compressed_input_once_a_bad_row_is_fixed() {
    let db = with_rows(0);
    let save = |csv: String| {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
        gzip.write_all(csv.as_bytes()).unwrap();
        db.file("t.csv.gz", gzip.finish().unwrap());
    };
    let (good, load) = (numbered_csv(1..=30_000), "load t.csv.gz -t t --commit-every 7000 --json");
    // The batch's very last row.
    save(good.replace("\n21000,", "\nx,"));
    db.pghaul(load)
        .run()
        .exits(3)
        .says("line 21001")
        .says("the first 14,000 rows stay")
        .counts("rows_inserted", 14_000);
    db.assert_numbered(14_000);
    save(good.replace("\n14000,", "\n14999,"));
    db.pghaul(load).run().exits(1).says("it differs").says("--restart");
    save(numbered_csv(1..=10));
    db.pghaul(load).run().exits(1).says("it differs");
    save(good);
    db.pghaul(load).run().succeeds().counts("rows_inserted", 16_000);
    db.assert_numbered(30_000);
}

#[test]
fn a_last_row_that_has_grown_is_a_change() {
    let db = with_rows(0);
    db.file("t.csv", "note,id\na,1\nb,2");
    db.die_at("after-commit", "load t.csv -t t --commit-every 2");
    db.file("t.csv", "note,id\na,1\nb,23\nc,4\n");
    db.pghaul("load t.csv -t t --commit-every 2").run().exits(1).says("it differs");
    db.pghaul("load t.csv -t t --commit-every 2 --restart").run().succeeds();
    assert_eq!(db.count("t"), 5);
}

#[test]
fn a_pipe_continues_when_it_brings_the_same_bytes() {
    let db = with_rows(0);
    let (load, csv) = ("load - -t t --commit-every 300", numbered_csv(1..=1000));
    db.pghaul(load).stdin(&csv).env("PGHAUL_FAIL_POINT", "after-commit:2").run().exits(137);
    db.pghaul(load).stdin(numbered_csv(2..=1000)).run().exits(1).says("it differs");
    db.pghaul("load - -t t").stdin(&csv).run().exits(1).says("--commit-every");
    db.pghaul(load).stdin(&csv).run().succeeds();
    db.assert_numbered(1000);
}

#[test]
fn a_lost_connection_is_retried_and_no_reject_is_written_twice() {
    let db = with_rows(0);
    db.exec("alter table t add check (id % 100 <> 50)");
    db.file("t.csv", numbered_csv(1..=1000).replace("00,the", "00x,the"));
    let proxy = db.proxy();
    let load = db.pghaul(&format!("{LOAD} --max-rejects 20 --where 'id <> 1'")).through(&proxy);
    let running = db.pause_at("before-commit:2", load);
    proxy.cut();
    db.go_on();
    let outcome = running.wait().exits(4).says("trying again");
    outcome
        .counts("rows_read", 1000)
        .counts("rows_inserted", 979)
        .counts("rows_rejected", 20)
        .counts("rows_skipped", 1);
    assert_eq!(db.value("select count(*), count(distinct id), bool_and(n = id) from t"), "979|979|t");
    assert_eq!(db.folder.read("t.rejects.csv").lines().count(), 21);
    assert_eq!(db.folder.read("t.rejects.csv.jsonl").lines().count(), 20);
}

#[test]
fn it_outlives_a_crash_of_the_server_unless_that_empties_the_table() {
    let cluster = Cluster::start(&["synchronous_commit=on"]);
    let mut db = cluster.database();
    db.exec("create table t (id int, note text, n bigint); create unlogged table u (like t)");
    db.file("t.csv", numbered_csv(1..=1000));
    let mut crash = |load: &str| {
        let running = db.pause_at("before-commit:3", db.pghaul(load));
        cluster.crash();
        db.go_on();
        cluster.restart(&[]);
        db.reconnect();
        running.wait()
    };
    crash(LOAD).succeeds().counts("rows_inserted", 1000);
    crash(&LOAD.replace("-t t", "-t u")).exits(3).says("truncated or reset");
    db.assert_numbered(1000);
}

#[test]
fn a_second_run_does_not_start_and_recover_leaves_the_first_alone() {
    let db = with_rows(1000);
    let running = db.pause_at("after-commit", db.pghaul(LOAD));
    assert_eq!(db.run_states(), ["running"]);
    let others = [LOAD, "load t.csv -t t --mode replace", "load t.csv -t t --rebuild-indexes --restart"];
    let (others, recover) = (others.map(|other| db.pghaul(other).spawn()), db.pghaul("recover").spawn());
    for other in others {
        other.wait().exits(1).says("another pghaul is running on public.t");
    }
    assert!(recover.wait().succeeds().stdout.contains("left alone"));
    db.go_on();
    running.wait().succeeds();
    db.assert_numbered(1000);
}

#[test]
fn a_signal_keeps_the_committed_batches_and_their_sequence() {
    let db = Db::new();
    db.exec("create table t (id serial, note text, n bigint)");
    db.file("t.csv", numbered_csv(1..=1000));
    let running = db.pghaul(&format!("{LOAD} --max-rate 400")).spawn();
    db.wait_until("exists (select from t)");
    running.signal("TERM");
    running.wait().exits(130).says("the same command continues");
    assert_eq!(db.value("select count(*) % 300, nextval('t_id_seq') > max(id) from t"), "0|t");
    assert!(db.pghaul("status").run().succeeds().stdout.contains("a run stopped (interrupted)"));
    db.pghaul(LOAD).run().succeeds();
    db.assert_numbered(1000);
}

#[test]
fn a_small_append_or_another_time_zone_does_not_pass_an_unfinished_run() {
    let db = with_rows(1000);
    db.exec("alter table t add at timestamptz");
    db.die_at("after-commit", LOAD);
    db.pghaul("load t.csv -t t").run().exits(1).says("--restart");
    db.pghaul(LOAD).env("PGTZ", "Asia/Tokyo").run().exits(1).says("--timezone");
    db.pghaul(&format!("{LOAD} --dry-run")).run().succeeds().says("an unfinished run has committed 300 rows");
    db.pghaul(LOAD).run().succeeds();
    db.assert_numbered(1000);
}
