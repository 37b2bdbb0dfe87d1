//! `-t` and headers name tables and columns, and never act as SQL.

use crate::support::{Db, Outcome};
use crate::{database, load};

fn load_into(db: &Db, table: &str, csv: &str) -> Outcome {
    db.pghaul("load - -t").arg(table).stdin(csv).run()
}

#[test]
fn names_that_need_quoting_load() {
    let table = r#""Sales; Q1"."Order ""Lines"".2024""#;
    let db = database(&format!(
        r#"create schema "Sales; Q1";
           create table {table} ("select" serial, "Größe (cm)" int, "a""); drop table x; --" text, "it's $1 \" text)"#
    ));
    let csv = "select,Größe (cm),\"a\"\"); drop table x; --\",it's $1 \\\n5,2,x,y\n";
    load_into(&db, table, csv).succeeds();
    assert_eq!(db.rows(&format!("table {table}")), ["5|2|x|y"]);
    assert_eq!(db.value(&format!("insert into {table} default values returning \"select\"")), "6");
}

#[test]
fn a_table_name_is_folded_unless_it_is_quoted() {
    let db = database(r#"create table orders (id int); create table "Orders" (id int)"#);
    load_into(&db, "Public.Orders", "id\n1\n").succeeds();
    load_into(&db, r#""Orders""#, "id\n2\n").succeeds();
    assert_eq!([db.value("table orders"), db.value(r#"table "Orders""#)], ["1", "2"]);
}

#[test]
fn the_search_path_picks_the_table() {
    let db = database("create schema app; create table app.t (id int); create table public.t (id int)");
    db.exec("alter role current_user set search_path = app, public");
    load(&db, "id\n1\n", "").succeeds();
    assert_eq!([db.count("app.t"), db.count("public.t")], [1, 0]);
}

#[test]
fn columns_that_differ_only_in_case_match_exactly() {
    let db = database(r#"create table t ("ID" int, id int)"#);
    load(&db, "id,ID\n1,2\n", "").succeeds();
    assert_eq!(db.rows("table t"), ["2|1"]);
}

#[test]
fn a_header_longer_than_a_name_matches_the_column_made_from_it() {
    let long = "how_satisfied_were_you_with_the_speed_of_the_delivery_of_your_last_order";
    let db = database(&format!("create table t (id int, {long} int)"));
    load(&db, &format!("id,{long}\n1,5\n"), "").succeeds();
    assert_eq!(db.rows("table t"), ["1|5"]);
}

#[test]
fn a_table_argument_that_is_no_name_is_refused() {
    let db = database("create table t (id int)");
    for table in ["t; drop table t", "\"t", "", "a.b.c.d"] {
        load_into(&db, table, "id\n1\n").exits(1);
    }
    assert_eq!(db.count("t"), 0);
}

#[test]
fn a_missing_table_gets_the_nearest_name() {
    let db = database(
        r#"create table bookings (id int); create table "Guests" (id int);
           create schema archive; create table archive.invoices (id int)"#,
    );
    load_into(&db, "bokings", "id\n1\n").exits(1).says("bookings");
    load_into(&db, "Guests", "id\n1\n").exits(1).says(r#""Guests""#);
    load_into(&db, "invoices", "id\n1\n").exits(1).says("archive.invoices");
    load_into(&db, "archiv.invoices", "id\n1\n").exits(1).says("archive.invoices");
}

#[test]
fn a_missing_column_gets_the_nearest_name() {
    let db = database("create table t (id int, customer text)");
    load(&db, "id,custmer\n1,a\n", "").exits(1).says("custmer").says("customer");
    load(&db, "id,who\n1,a\n", "--map custmer=who").exits(1).says("custmer").says("customer");
    load(&db, "id\n1\n", "--set custmer=a").exits(1).says("custmer").says("customer");
    assert_eq!(db.count("t"), 0);
}
