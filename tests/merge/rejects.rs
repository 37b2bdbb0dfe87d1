//! Bad rows in a merge.

use crate::support::Db;
use crate::{PATHS, fates, merge, merge_by};

const TABLE: &str = "create table t (id int primary key, n int check (n < 100), d date)";
const FILL: &str = "truncate t; insert into t select generate_series(1, 6), 1";

#[test]
fn an_error_names_its_line() {
    let db = Db::new();
    db.exec(TABLE);
    for path in PATHS {
        db.exec(FILL);
        merge_by(path, &db, "id,n\n1,2\n2,100\n3,2\n", "--mode upsert").exits(3).says("t.csv line 3");
        merge_by(path, &db, "id,n\n1,2\n8,1\n9,100\n", "--mode sync").exits(3).says("t.csv line 4");
        assert_eq!(db.count("t where n = 1"), 6);
    }
    merge(&db, "id,n\n1,2\n,3\n", "--mode upsert").exits(3).says("line 3, column id");
    merge(&db, "id,n\n1,2\n0,3\n", "--mode upsert --expr 'id=nullif(id::int, 0)'")
        .exits(3)
        .says("line 3, column id");
    merge(&db, "id,d\n1,\n2,epochs\n", "--mode upsert").exits(3).says("line 3, column d");
}

#[test]
fn a_rejected_row_keeps_its_key() {
    let bad = "1,x,\n2,1,Smarch 1 2024\n3,100,\n";
    for path in PATHS {
        let db = Db::new();
        db.exec(&format!("{TABLE}; {FILL}"));
        let csv = format!("id,n,d\n{bad}4,1,\n5,2,\n");
        assert_eq!(
            fates(&merge_by(path, &db, &csv, "--mode sync --max-rejects 3").exits(4)),
            [0, 1, 1, 1, 0, 3]
        );
        assert_eq!(db.rows("select id, n from t order by 1"), ["1|1", "2|1", "3|1", "4|1", "5|2"]);
        assert_eq!(db.folder.read("t.rejects.csv"), format!("id,n,d\n{bad}"));
        merge_by(path, &db, &csv.replace("5,2", "5,3"), "--mode sync --max-rejects 2").exits(3);
        assert_eq!(db.count("t where n = 3"), 0);
    }
}

#[test]
fn an_unreadable_key_cancels_all_deletes() {
    let db = Db::new();
    db.exec(TABLE);
    for path in PATHS {
        for bad in ["x,1", ",1", "2,1,1", "2,\"1\n5,1\n6,1\""] {
            db.exec(FILL);
            let outcome =
                merge_by(path, &db, &format!("id,n\n1,2\n3,1\n4,1\n{bad}\n"), "--mode sync --max-rejects 1");
            assert_eq!(fates(&outcome.exits(4).says("no row is deleted")), [0, 1, 2, 0, 0, 1]);
        }
    }
}

#[test]
fn a_computed_key_is_kept_too() {
    let db = Db::new();
    db.exec(&format!("{TABLE}; {FILL}"));
    let flags = "--mode sync --max-rejects 9 --expr 'id=code::int - 10' --expr 'n=10 / m::int'";
    let outcome = merge(&db, "code,m,d\n11,10,\n12,0,\n13,10,2024-02-30\n", flags).exits(4);
    assert_eq!(fates(&outcome), [0, 0, 1, 3, 0, 2]);
    assert_eq!(fates(&merge(&db, "code,m,d\n11,10,\nx,10,\n", flags).exits(4)), [0, 0, 1, 0, 0, 1]);
}

#[test]
fn a_rejected_row_stops_an_earlier_delete_of_its_key() {
    let db = Db::new();
    db.exec(&format!("{TABLE}; {FILL}"));
    let csv = "op,id,n\nD,1,\nI,1,x\nD,2,\nI,2,100\nU,3,x\nD,3,\n";
    let outcome = merge(&db, csv, "--mode upsert --max-rejects 9 --delete-when \"op = 'D'\"").exits(4);
    assert_eq!(fates(&outcome), [0, 0, 0, 1, 3, 3]);
    assert_eq!(db.rows("select id from t where id < 4 order by 1"), ["1", "2"]);
}

#[test]
fn rows_may_refer_to_later_ones() {
    let db = Db::new();
    db.exec("create table t (id int primary key, parent int references t); insert into t values (1, null), (2, 1)");
    let csv = "id,parent\n2,3\n3,4\n9,99\n4,5\n5,\n";
    merge(&db, csv, "--mode sync").exits(3).says("line 4");
    assert_eq!(fates(&merge(&db, csv, "--mode sync --max-rejects 1").exits(4)), [3, 1, 0, 1, 0, 1]);
    assert_eq!(db.rows("table t order by 1"), ["2|3", "3|4", "4|5", "5|NULL"]);
}
