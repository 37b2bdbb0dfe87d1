//! ANALYZE after a load. The test server runs no autovacuum.

use crate::support::Db;
use crate::{BIG_ROWS, big_csv, database, load, load_as};

fn estimated_rows(db: &Db) -> String {
    db.value("select reltuples from pg_class where oid = 't'::regclass")
}

fn is_analyzed(db: &Db) -> bool {
    db.count("pg_stats where tablename = 't'") > 0
}

#[test]
fn a_filled_table_is_analyzed_with_the_rows_of_all_workers() {
    let db = database("create table t (id int, filler text)");
    load(&db, &big_csv("id", |n| n.to_string()), "-j 3").succeeds();
    assert!(is_analyzed(&db));
    assert_eq!(estimated_rows(&db), BIG_ROWS.to_string());
}

#[test]
fn a_partitioned_parent_is_analyzed() {
    let db = database(
        "create table t (id int, filler text) partition by range (id); create table rest partition of t default",
    );
    load(&db, &big_csv("id", |n| n.to_string()), "").succeeds();
    assert!(is_analyzed(&db));
}

#[test]
fn a_small_addition_leaves_the_statistics() {
    let db = database("create table t as select generate_series(1, 20000) as id; analyze t");
    load(&db, "id\n1\n2\n", "").succeeds();
    assert_eq!(estimated_rows(&db), "20000");
}

#[test]
fn a_role_that_may_not_analyze_gets_the_statement() {
    let db = database("create table t (id int, filler text)");
    let role = db.role();
    db.exec(&format!("grant insert on t to {role}"));
    load_as(&db, &role, &big_csv("id", |n| n.to_string()), "").succeeds().says("ANALYZE ");
    assert!(!is_analyzed(&db));
}

#[test]
fn partitions_are_analyzed_side_by_side_and_their_parents_too() {
    let db = Db::new();
    db.exec(
        "create table t (id int, note text) partition by hash (id);
         create table a partition of t for values with (modulus 2, remainder 0) partition by range (id);
         create table a1 partition of a for values from (0) to (500);
         create table a2 partition of a default;
         create table b partition of t for values with (modulus 2, remainder 1)",
    );
    db.file("t.csv", (0..3000).fold("id,note\n".to_owned(), |csv, id| csv + &format!("{id},{id:0999}\n")));
    db.pghaul("load t.csv -t t -j 3").run().succeeds().never_says("ANALYZE");
    let analyzed =
        db.rows("select tablename from pg_stats where schemaname = 'public' and attname = 'id' order by 1");
    assert_eq!(analyzed, ["a", "a1", "a2", "b", "t"]);
}
