//! Behind PgBouncer in transaction mode, where no lock outlasts its transaction.

use crate::support::{Bouncer, Db, Run};
use crate::with_rows;

fn pooled(db: &Db, bouncer: &Bouncer, arguments: &str) -> Run {
    db.pghaul(arguments).env("PGPORT", bouncer.port.to_string())
}

#[test]
fn runs_are_continued_through_a_pool_of_one_and_leave_no_lock_in_it() {
    let db = with_rows(1000);
    db.exec("alter table t add primary key (id); create index on t (note)");
    let (bouncer, schema) = (Bouncer::start(&db, "default_pool_size = 1"), db.schema_dump());
    for (point, flags) in [("after-commit", "--commit-every 300"), ("built", "-j 3 --rebuild-indexes --once")]
    {
        db.exec("truncate t");
        let load = format!("load t.csv -t t {flags}");
        pooled(&db, &bouncer, &load).env("PGHAUL_FAIL_POINT", point).run().exits(137);
        pooled(&db, &bouncer, &load).run().succeeds().says("continuing");
        db.assert_numbered(1000);
    }
    assert_eq!(db.schema_dump(), schema);
    let ours = "database = (select oid from pg_database where datname = current_database())";
    assert_eq!(db.count(&format!("pg_locks where locktype = 'advisory' and {ours}")), 0);
}

#[test]
fn a_run_that_goes_on_committing_is_alive() {
    let db = with_rows(100_000);
    let bouncer = Bouncer::start(&db, "default_pool_size = 3");
    let load = "load t.csv -t t --commit-every 10 --max-rate 100";
    let _first = pooled(&db, &bouncer, load).spawn();
    db.wait_until("exists (select from t)");
    assert_eq!(db.run_states(), ["running"]);
    pooled(&db, &bouncer, load).run().exits(1).says("another pghaul is running");
}

#[test]
fn a_run_that_was_taken_for_dead_writes_no_more() {
    let db = with_rows(1000);
    let bouncer = Bouncer::start(&db, "default_pool_size = 3");
    let load = "load t.csv -t t --commit-every 300";
    let first = db.pause_at("after-commit", pooled(&db, &bouncer, load));
    pooled(&db, &bouncer, load).run().succeeds();
    db.go_on();
    first.wait().exits(3).says("taken this run over");
    db.assert_numbered(1000);
}
