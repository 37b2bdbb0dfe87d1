//! However a run ends, its scratch table goes.

use crate::support::Db;
use crate::{bench, endless, leftovers};

const SCRATCH: &str = "select relname from pg_class where relname ~ '^pghaul_bench_[0-9a-f]*$'";

#[test]
fn a_signal_drops_the_scratch_table() {
    let db = Db::new();
    for signal in ["INT", "TERM"] {
        let running = endless(&db, "--sample 2000");
        assert!(leftovers(&db) > 0);
        running.signal(signal);
        running.wait().exits(130);
        assert_eq!((leftovers(&db), db.folder.names()), (0, vec![]));
    }
}

#[test]
fn a_signal_ends_the_wait_for_a_sample() {
    let db = Db::new();
    db.exec("create table t (id int)");
    let mut running = bench(&db, "- -t t --sample 9000000").spawn();
    running.write("id\n".to_owned() + &"1234567\n".repeat(200_000));
    db.wait_until(
        "exists (select from pg_stat_activity where datname = current_database() and query like 'COPY%')",
    );
    running.signal("INT");
    running.wait().exits(130);
    assert_eq!(leftovers(&db), 0);
}

#[test]
fn the_next_run_drops_what_a_kill_left_but_spares_a_live_run() {
    let db = Db::new();
    db.exec("create table pghaul_bench_0000000000000000 ()");
    let running = endless(&db, "--sample 50");
    bench(&db, "--sample 5").run().succeeds().never_says("dropped");
    assert_eq!(db.rows(SCRATCH).len(), 2);
    running.signal("KILL");
    running.wait().exits(-9);
    assert_eq!(db.folder.names(), [""; 0]);

    db.wait_until("(select count(*) = 1 from pg_stat_activity where usename = current_user)");
    bench(&db, "--sample 5").run().succeeds().says("dropped 1 scratch table of an earlier run");
    assert_eq!(db.rows(SCRATCH), ["pghaul_bench_0000000000000000"]);
}

#[test]
fn lost_connections_leave_nothing() {
    let db = Db::new();
    let running = endless(&db, "--sample 50");
    running.signal("STOP");
    db.exec("select pg_terminate_backend(pid) from pg_stat_activity where usename = current_user and pid <> pg_backend_pid()");
    db.wait_until("(select count(*) = 1 from pg_stat_activity where usename = current_user)");
    running.signal("CONT");
    running.wait().exits(3);
    assert_eq!(leftovers(&db), 0);
}

#[test]
fn rows_that_differ_from_the_sample_fail_the_run() {
    for (action, message) in [("new.quantity = 0; return new", "differ from the sample"), ("return null", "")]
    {
        let db = Db::new();
        let running = db.pghaul("bench -v --rounds 60000 --budget 20ms -j 1 --sample 50").spawn();
        running.wait_until_it_says("INSERT, autocommit: ");
        db.exec(&format!(
            "create function spoil() returns trigger language plpgsql as $$ begin {action}; end $$;
             create trigger spoil before insert on {} for each row execute function spoil()",
            db.value(SCRATCH)
        ));
        running.wait().exits(3).says(" failed: ").says(message);
        assert_eq!(leftovers(&db), 0);
    }
}
