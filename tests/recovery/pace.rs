//! `--max-rate` and `--max-replica-lag`

use std::time::{Duration, Instant};

use crate::support::{Cluster, numbered_csv};
use crate::with_rows;

#[test]
fn the_rate_holds_for_all_workers_together() {
    let db = with_rows(1000);
    let started = Instant::now();
    db.pghaul("load t.csv -t t -j 3 --max-rate 2000").run().succeeds();
    assert!(started.elapsed() >= Duration::from_millis(500));
    db.assert_numbered(1000);
}

#[test]
fn a_load_pauses_while_a_standby_is_behind() {
    let primary = Cluster::start(&["synchronous_commit=on"]);
    let standby = primary.standby();
    let db = primary.database();
    db.exec("create table t (id int, note text)");
    db.file("t.csv", numbered_csv(1..=2000));
    let (admin, replica) = (primary.superuser(), standby.superuser());
    admin.wait_until("exists (select from pg_stat_replication where replay_lsn is not null)");
    let load = "load t.csv -t t --commit-every 100 --max-rate 1500 --max-replica-lag 200ms";
    db.pghaul(load).run().exits(1).says("GRANT pg_read_all_stats");
    admin.exec(&format!("grant pg_read_all_stats to {}", db.name));

    replica.exec("select pg_wal_replay_pause()");
    let mut running = db.pghaul(load).spawn();
    running.wait_until_it_says("pausing while a standby is more than 200ms behind");
    let rows = db.count("t");
    std::thread::sleep(Duration::from_millis(700));
    assert!(db.count("t") <= rows + 200 && !running.has_ended(), "it went on after {rows} rows");
    replica.exec("select pg_wal_replay_resume()");
    running.wait().succeeds();
    db.assert_numbered(2000);
}
