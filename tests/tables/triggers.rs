//! Triggers fire as they do for COPY.

use crate::support::Db;
use crate::{BIG_ROWS, big_csv, database, load, writers};

fn add_trigger(db: &Db, timing: &str, body: &str) {
    db.exec(&format!(
        "create function fire() returns trigger language plpgsql as $$ begin {body}; end $$;
         create trigger fire {timing} execute function fire()"
    ));
}

#[test]
fn a_trigger_may_fill_a_required_column() {
    let db = database("create table t (name text, shout text not null)");
    add_trigger(&db, "before insert on t for each row", "new.shout = upper(new.name); return new");
    load(&db, "name\nada\n", "").succeeds();
    assert_eq!(db.rows("table t"), ["ada|ADA"]);
}

#[test]
fn rows_that_a_trigger_drops_count_as_skipped() {
    let db = database("create table t (id int)");
    add_trigger(&db, "before insert on t for each row when (new.id = 2)", "return null");
    let outcome = load(&db, "id\n1\n2\n3\n", "").succeeds();
    outcome.counts("rows_read", 3).counts("rows_inserted", 2).counts("rows_skipped", 1);
    assert_eq!(db.rows("table t order by id"), ["1", "3"]);
}

#[test]
fn a_trigger_sees_the_rows_in_input_order_in_one_transaction() {
    let db = database("create table t (id int, filler text); create table audit (turn serial, id int)");
    add_trigger(&db, "after insert on t for each row", "insert into audit (id) values (new.id); return null");
    load(&db, &big_csv("id", |n| n.to_string()), "-j 3").succeeds();
    assert_eq!(db.count("audit where turn = id"), BIG_ROWS);
    assert_eq!(writers(&db, "t"), 1);
}

#[test]
fn a_trigger_on_one_partition_makes_the_load_one_transaction() {
    let db = database(
        "create table t (id int, filler text) partition by range (id);
         create table rest partition of t default;
         create table total as select 0 as n",
    );
    let timing = "after insert on rest for each row when (new.id % 100 = 0)";
    add_trigger(&db, timing, "update total set n = n + 1; return null");
    load(&db, &big_csv("id", |n| n.to_string()), "-j 3").succeeds();
    assert_eq!(db.value("table total"), "100");
    assert_eq!(writers(&db, "t"), 1);
}

#[test]
fn a_statement_trigger_sees_each_row_once() {
    let db = database("create table t (id int, filler text); create table audit (id int)");
    let timing = "after insert on t referencing new table as added for each statement";
    add_trigger(&db, timing, "insert into audit select id from added; return null");
    load(&db, &big_csv("id", |n| n.to_string()), "").succeeds();
    assert_eq!(db.value("select count(*), count(distinct id) from audit"), format!("{BIG_ROWS}|{BIG_ROWS}"));
}

#[test]
fn a_triggers_refusal_names_its_line_and_loads_nothing() {
    let db = database("create table t (id int)");
    add_trigger(&db, "before insert on t for each row when (new.id = 2)", "raise 'two is unlucky'");
    load(&db, "id\n1\n2\n3\n", "").exits(3).says("line 3").says("two is unlucky");
    assert_eq!(db.count("t"), 0);
}

#[test]
fn a_view_loads_through_its_instead_of_trigger() {
    let db = database("create table base (id int); create view t as table base");
    add_trigger(&db, "instead of insert on t for each row", "insert into base values (-new.id); return new");
    load(&db, "id\n1\n", "").succeeds().counts("rows_inserted", 1);
    assert_eq!(db.rows("table base"), ["-1"]);
}

#[test]
fn a_statement_trigger_fires_once() {
    let db = database("create table t (day date, filler text); create table firings ()");
    add_trigger(
        &db,
        "before insert on t for each statement",
        "insert into firings default values; return null",
    );
    let csv = big_csv("day", |n| if n % 1000 == 0 { "January 8 1999" } else { "2024-01-01" }.into());
    load(&db, &csv, "").succeeds();
    assert_eq!(db.count("firings"), 1);
}
