//! Columns that the server fills, or hides.

use crate::{BIG_ROWS, big_csv, database, load, writers};

#[test]
fn absent_columns_get_their_defaults() {
    let db = database(
        "create domain grade as int default 7;
         create table t (id int, state text not null default 'new', level grade, note text)",
    );
    load(&db, "id\n1\n", "").succeeds();
    assert_eq!(db.rows("table t"), ["1|new|7|NULL"]);
}

#[test]
fn an_empty_field_is_null_and_not_the_default() {
    let db = database("create table t (id int, state text default 'new')");
    load(&db, "id,state\n1,\n", "").succeeds();
    assert_eq!(db.rows("table t"), ["1|NULL"]);
}

#[test]
fn a_volatile_default_runs_once_per_row_on_every_worker() {
    let db = database("create table t (id int, token uuid default gen_random_uuid(), filler text)");
    load(&db, &big_csv("id", |n| n.to_string()), "-j 3").succeeds();
    assert_eq!(db.count("(select distinct token from t) tokens"), BIG_ROWS);
    assert!(writers(&db, "t") > 1);
}

#[test]
fn a_required_column_that_the_file_lacks_is_refused_before_any_write() {
    let db = database("create table t (id int, region text not null)");
    load(&db, "id\n1\n", "").exits(1).says("region");
}

const WITH_GENERATED: &str = "create table t (a int, twice int generated always as (a * 2) stored, b text)";

#[test]
fn generated_columns_are_computed() {
    let db = database(WITH_GENERATED);
    load(&db, "a,b\n2,x\n", "").succeeds();
    assert_eq!(db.rows("table t"), ["2|4|x"]);
}

#[test]
fn an_export_that_includes_a_generated_column_loads_with_a_notice() {
    let db = database(WITH_GENERATED);
    load(&db, "a,twice,b\n2,4,x\n", "").succeeds().says("twice");
    assert_eq!(db.rows("table t"), ["2|4|x"]);
}

#[test]
fn a_file_without_a_header_has_the_columns_that_copy_expects() {
    let db = database(WITH_GENERATED);
    db.exec("alter table t add gone int, add c int; alter table t drop gone");
    load(&db, "2,x,5\n", "--no-header").succeeds();
    assert_eq!(db.rows("table t"), ["2|4|x|5"]);
}

#[test]
fn setting_a_generated_column_is_refused() {
    let db = database(WITH_GENERATED);
    load(&db, "a,b\n2,x\n", "--set twice=5").exits(1).says("twice").says("generates");
}

#[test]
fn a_dropped_column_gives_way_to_its_namesake() {
    let db =
        database("create table t (a int, b int, c text); alter table t drop b; alter table t add b date");
    load(&db, "a,b,c\n1,2024-02-29,x\n", "").succeeds();
    assert_eq!(db.rows("table t"), ["1|x|2024-02-29"]);
}

#[test]
fn a_table_with_the_most_columns_loads() {
    let list = |item: fn(u32) -> String| (1..=1600).map(item).collect::<Vec<_>>().join(",");
    let db = database(&format!("create table t ({})", list(|n| format!("c{n} smallint"))));
    load(&db, &format!("{}\n{}\n", list(|n| format!("c{n}")), list(|n| n.to_string())), "").succeeds();
    assert_eq!(db.rows("select c1, c801, c1600 from t"), ["1|801|1600"]);
}

#[test]
fn a_failed_check_names_its_line_and_loads_nothing() {
    let db = database("create table t (id int constraint not_9000 check (id <> 9000), filler text)");
    load(&db, &big_csv("id", |n| n.to_string()), "-j 3").exits(3).says("line 9001").says("not_9000");
    assert_eq!(db.count("t"), 0);
}

#[test]
fn a_relation_that_cannot_take_rows_is_refused() {
    for relation in ["materialized view t as select 1 as id", "view t as select 1 as id", "sequence t"] {
        let db = database(&format!("create {relation}"));
        load(&db, "id\n1\n", "").exits(1).says("public.t");
    }
}

#[test]
fn a_simple_view_passes_rows_and_defaults_to_its_table() {
    let db = database(
        "create table base (id serial, note text, state text not null default 'new');
         create view t as select id, note as remark from base where note <> 'no' with check option",
    );
    load(&db, "remark\nyes\n", "").succeeds();
    load(&db, "remark\nyes\nno\n", "").exits(3).says("line 3");
    assert_eq!(db.rows("table base"), ["1|yes|new"]);
}

#[test]
fn a_serializable_default_does_not_set_workers_against_each_other() {
    let db = database(
        "create table t (id serial primary key, filler text);
         alter role current_user set default_transaction_isolation = serializable",
    );
    load(&db, &big_csv("id", |n| n.to_string()), "-j 3").succeeds();
    assert_eq!(db.count("t"), BIG_ROWS);
}
