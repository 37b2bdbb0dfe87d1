//! Other sessions, while a merge runs.

use crate::support::{Db, Running, wait_for};
use crate::{PATHS, Path, fates, padded};

fn start_and_block(db: &Db, path: Path, csv: &str, flags: &str) -> Running {
    db.file("t.csv", padded(csv));
    let mut running =
        db.pghaul(&format!("load t.csv -t t --lock-timeout 0 {} {flags}", path.flags())).spawn();
    wait_until_blocked(db, &mut running);
    running
}

pub fn wait_until_blocked(db: &Db, running: &mut Running) {
    wait_for("the load to wait for a lock", || {
        assert!(!running.has_ended(), "{}", running.stderr());
        db.count("pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'") > 0
    });
}

#[test]
fn a_merge_waits_for_writers_of_the_rows_that_it_changes() {
    let db = Db::new();
    db.exec("create table t (id int primary key, v text, other text)");
    for path in PATHS {
        db.exec("truncate t; insert into t select generate_series(1, 5), 'old'");
        let writer = db.session();
        writer.exec(
            "begin; update t set v = 'theirs', other = 'kept' where id in (1, 2); delete from t where id = 3;
             insert into t values (6, 'theirs', 'kept'), (7, 'theirs', null)",
        );
        let csv = "id,v\n1,old\n2,ours\n3,ours\n4,ours\n6,ours\n8,ours\n";
        let running = start_and_block(&db, path, csv, "--mode sync");
        // Readers go on, and see none of it.
        assert_eq!(db.count("t where v = 'old'"), 5);
        writer.exec("commit");
        assert_eq!(fates(&running.wait().succeeds().says(path.says())), [2, 3, 1, 1, 0, 0]);
        assert_eq!(
            db.rows("table t order by 1"),
            [
                "1|theirs|kept",
                "2|ours|kept",
                "3|ours|NULL",
                "4|ours|NULL",
                "6|ours|kept",
                "7|theirs|NULL",
                "8|ours|NULL"
            ]
        );
    }
}

#[test]
fn a_newer_concurrent_write_stays() {
    let db = Db::new();
    db.exec("create table t (id int primary key, at int); insert into t values (1, 1)");
    let writer = db.session();
    writer.exec("begin; update t set at = 9; insert into t values (2, 9)");
    let running = start_and_block(&db, Path::Staged, "id,at\n1,5\n2,5\n", "--mode upsert --newer at");
    writer.exec("commit");
    assert_eq!(fates(&running.wait().succeeds()), [0, 0, 0, 0, 2, 0]);
    assert_eq!(db.count("t where at = 9"), 2);
}

#[test]
fn without_a_unique_index_writers_take_turns() {
    let db = Db::new();
    db.exec("create table t (id int, v text)");
    for path in PATHS {
        db.exec("truncate t; insert into t values (1, 'old')");
        let writer = db.session();
        writer.exec("begin; insert into t values (2, 'theirs')");
        let running = start_and_block(&db, path, "id,v\n1,old\n2,ours\n", "--mode upsert --key id");
        writer.exec("commit");
        assert_eq!(fates(&running.wait().succeeds().says(path.says())), [0, 1, 1, 0, 0, 0]);
    }
}

#[test]
fn a_signal_changes_nothing() {
    let db = Db::new();
    db.exec("create table t (id int primary key, v text); insert into t values (1, 'old'), (2, 'old'), (3, 'old')");
    let writer = db.session();
    for (signal, path) in [("INT", Path::Compared), ("KILL", Path::Staged)] {
        writer.exec("begin; select from t where id = 2 for update");
        let running = start_and_block(&db, path, "id,v\n1,new\n2,new\n", "--mode sync");
        running.signal(signal);
        running.wait();
        writer.exec("rollback");
        db.exec("begin; lock t; commit");
        assert_eq!(db.count("t where v = 'old'"), 3);
    }
}
