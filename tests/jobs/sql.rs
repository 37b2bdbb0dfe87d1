//! A job's own SQL, where it could undermine the loads.

use crate::{run, transit};

#[test]
fn the_sql_of_an_atomic_job_can_t_commit_a_part_of_it() {
    for (sql, message, logged) in [
        ("commit; insert into log values (1)", "may not commit", 0),
        ("begin; insert into log values (1); end", "may not commit", 0),
        ("rollback; insert into log values (1)", "after its ROLLBACK stays", 1),
    ] {
        let db = transit(&format!("atomic = true\nafter = '{sql}'"), "");
        run(&db, "").exits(3).says(message).says("nothing was loaded");
        assert_eq!((db.count("routes"), db.count("log")), (0, logged), "{sql}");
    }
}

#[test]
fn a_transaction_that_is_left_open_is_an_error() {
    let db = transit("after = 'begin; insert into log values (1)'", "");
    run(&db, "").exits(3).says("didn't commit it");
    assert_eq!(db.count("log"), 0);
}

#[test]
fn another_client_encoding_changes_no_value() {
    let db = transit("atomic = true\nbefore = 'set client_encoding = latin1'", "");
    db.file("job/routes.csv", "id,Title\n1,Zürich\n");
    run(&db, "").succeeds();
    assert_eq!(db.rows("table routes"), ["1|Zürich"]);
}

#[test]
fn it_waits_for_a_lock_as_long_as_the_loads_do() {
    for is_atomic in [false, true] {
        let db = transit(&format!("atomic = {is_atomic}\nbefore = 'truncate log'"), "lock-timeout = '50ms'");
        let reader = db.session();
        reader.exec("begin; table log");
        run(&db, "").exits(3).says("lock timeout");
    }
}
