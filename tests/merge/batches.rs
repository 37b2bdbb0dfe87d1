//! `--commit-every` and `--once`.

use crate::support::Db;
use crate::{fates, merge};

const TABLE: &str =
    "create table t (id int primary key, n int check (n < 100)); insert into t values (1, 0), (2, 0)";

#[test]
fn batches_stay_and_the_same_command_continues() {
    let db = Db::new();
    db.exec(TABLE);
    let flags = "--mode upsert --commit-every 2 --delete-when \"op = 'D'\"";
    let csv = "op,id,n\nU,1,1\nI,3,1\nD,3,\nU,1,2\nU,2,100\nI,4,1\n";
    merge(&db, csv, flags).exits(3).says("line 6");
    assert_eq!(db.rows("table t order by 1"), ["1|2", "2|0"]);
    db.exec("update t set n = 7 where id = 1");
    merge(&db, &csv.replace("100", "10"), flags).succeeds();
    assert_eq!(db.rows("table t order by 1"), ["1|7", "2|10", "4|1"]);
}

#[test]
fn an_unreadable_key_cancels_the_deletes_of_its_batch() {
    let db = Db::new();
    db.exec(TABLE);
    let flags = "--mode upsert --commit-every 2 --max-rejects 9 --delete-when \"op = 'D'\"";
    let outcome = merge(&db, "op,id,n\nD,1,\nI,x,1\nD,2,\nI,3,100\n", flags).exits(4);
    assert_eq!(fates(&outcome), [0, 0, 0, 1, 2, 2]);
    assert_eq!(db.rows("table t"), ["1|0"]);
}

#[test]
fn an_input_is_merged_once() {
    let db = Db::new();
    db.exec(TABLE);
    for mode in ["insert-new --commit-every 1", "sync"] {
        let (csv, flags) = (format!("id,n\n1,{}\n3,1\n", mode.len()), format!("--mode {mode} --once"));
        merge(&db, &csv, &flags).succeeds().counts("rows_inserted", 1);
        db.exec("delete from t where id = 3");
        merge(&db, &csv, &flags).succeeds().counts("rows_inserted", 0);
    }
    assert_eq!(db.rows("table t"), ["1|4"]);
}

#[test]
fn batches_weaken_no_rule_for_deletes() {
    let db = Db::new();
    db.exec(TABLE);
    let (csv, flags) =
        ("op,id,n\nD,1,1\nD,2,1\n", "--mode upsert --commit-every 1 --delete-when \"op = 'D'\"");
    merge(&db, csv, &format!("{flags} --newer n")).exits(1).says("can't go with");
    merge(&db, csv, &format!("{flags} --max-delete 1")).exits(3).says("over --max-delete 1");
    assert_eq!(db.rows("table t"), ["2|0"]);
}
