//! Foreign keys and deferred constraints, whose errors come with no row number.

use crate::{BIG_ROWS, big_csv, database, load, writers};

fn child_table(timing: &str) -> String {
    format!(
        "create table parent (id int primary key); insert into parent values (1), (2);
         create table t (id int, parent int references parent {timing}, filler text)"
    )
}

#[test]
fn workers_share_parent_rows() {
    let db = database(&child_table(""));
    load(&db, &big_csv("id,parent", |n| format!("{n},{}", n % 2 + 1)), "-j 3").succeeds();
    assert_eq!(db.count("t"), BIG_ROWS);
    assert!(writers(&db, "t") > 1);
}

fn an_orphan_fails_the_whole_load(timing: &str) {
    let db = database(&child_table(timing));
    let csv = big_csv("id,parent", |n| format!("{n},{}", if n == 6000 { 99 } else { 1 }));
    load(&db, &csv, "-j 3").exits(3).says("(99)").says("line 6001").counts("rows_inserted", 0);
    assert_eq!(db.count("t"), 0);
}

#[test]
fn an_orphan_names_its_line_and_loads_nothing() {
    an_orphan_fails_the_whole_load("");
}

#[test]
fn a_deferred_key_is_checked_before_any_worker_commits() {
    an_orphan_fails_the_whole_load("deferrable initially deferred");
}

fn self_references_load(timing: &str, boss_of: impl Fn(u64) -> u64) {
    let db = database(&format!(
        "create table t (id int primary key, boss int references t {timing}, filler text)"
    ));
    load(&db, &big_csv("id,boss", |n| format!("{n},{}", boss_of(n))), "-j 3").succeeds();
    assert_eq!(db.count("t"), BIG_ROWS);
    assert_eq!(writers(&db, "t"), 1);
}

#[test]
fn rows_may_refer_to_earlier_rows() {
    self_references_load("", |n| n.div_ceil(2));
}

/// One COPY checks its keys at its end, so psql loads such a file.
#[test]
fn rows_may_refer_to_later_rows() {
    self_references_load("", |_| BIG_ROWS);
}

#[test]
fn rows_may_refer_to_later_rows_under_a_deferred_key() {
    self_references_load("deferrable initially deferred", |_| BIG_ROWS);
}

#[test]
fn a_row_may_refer_to_one_that_only_the_server_parses() {
    let db = database("create table t (id int primary key, boss int references t, since date)");
    load(&db, "id,boss,since\n1,2,2024-01-01\n2,3,January 8 1999\n3,1,2024-01-01\n", "").succeeds();
    assert_eq!(db.count("t"), 3);
}

#[test]
fn a_duplicate_under_a_deferred_unique_constraint_fails_and_never_hangs() {
    let db = database("create table t (id int unique deferrable initially deferred, filler text)");
    let csv = big_csv("id", |n| if n == BIG_ROWS / 2 { 1 } else { n }.to_string());
    load(&db, &csv, "-j 3").exits(3).says("t_id_key");
    assert_eq!(db.count("t"), 0);
}

#[test]
fn rows_may_refer_further_ahead_than_one_copy_statement_reaches() {
    let db = database("create table t (id int primary key, boss int references t, filler text)");
    let filler = "x".repeat(1800);
    let rows: String = (1..=40_000).map(|n| format!("{n},40000,{filler}\n")).collect();
    load(&db, &format!("id,boss,filler\n{rows}"), "").succeeds();
    assert_eq!(db.count("t"), 40_000);
}

#[test]
fn an_orphan_among_forward_references_is_the_one_named() {
    let db = database("create table t (id int primary key, boss int references t)");
    load(&db, "id,boss\n1,4\n2,4\n3,99\n4,\n", "").exits(3).says("(99)");
    assert_eq!(db.count("t"), 0);
}

#[test]
fn a_key_from_one_partition_to_another_makes_the_load_one_transaction() {
    let db = database(
        "create table t (id int, boss int, filler text) partition by range (id);
         create table bosses partition of t (primary key (id)) for values from (1) to (11);
         create table staff partition of t (foreign key (boss) references bosses) default",
    );
    load(&db, &big_csv("id,boss", |n| format!("{n},1")), "-j 3").succeeds();
    assert_eq!(writers(&db, "t"), 1);
}
