//! Row-level security, under which the server refuses COPY.

use crate::support::Db;
use crate::{BIG_ROWS, big_csv, database, load, load_as};

/// Gives a role that may insert only the rows of tenant 1.
fn guarded(columns: &str) -> (Db, String) {
    let db = database(&format!(
        "create table t (tenant int, {columns});
         alter table t enable row level security;
         create policy first_tenant on t using (tenant = 1)"
    ));
    let role = db.role();
    db.exec(&format!("grant insert on t to {role}"));
    (db, role)
}

#[test]
fn rows_that_the_policy_allows_load_with_their_defaults() {
    let (db, role) = guarded("id int, state text default 'new', filler text");
    let csv = big_csv("tenant,id", |n| format!("1,{n}"));
    load_as(&db, &role, &csv, "-j 3").succeeds().counts("rows_inserted", BIG_ROWS);
    assert_eq!(db.count("(select distinct id from t where state = 'new') ids"), BIG_ROWS);
}

#[test]
fn a_row_that_the_policy_forbids_names_its_line_and_loads_nothing() {
    let (db, role) = guarded("id int");
    load_as(&db, &role, "tenant,id\n1,1\n2,2\n1,3\n", "").exits(3).says("row-level security").says("line 3");
    assert_eq!(db.count("t"), 0);
}

#[test]
fn a_value_that_is_too_long_is_refused_and_not_cut() {
    let (db, role) = guarded("code varchar(3)");
    load_as(&db, &role, "tenant,code\n1,abcdef\n", "").exits(3).says("line 2");
    assert_eq!(db.count("t"), 0);
}

#[test]
fn identity_generated_and_server_parsed_columns_load_as_with_copy() {
    let (db, role) = guarded(
        "id int generated always as identity, next int generated always as (id + 1) stored, span int4range",
    );
    load_as(&db, &role, "tenant,id,span\n1,40,\"[1,3]\"\n", "").succeeds();
    assert_eq!(db.rows("table t"), ["1|40|41|[1,4)"]);
}

#[test]
fn the_owner_is_bound_only_when_the_policy_is_forced() {
    let (db, _) = guarded("id int");
    load(&db, "tenant,id\n2,1\n", "").succeeds();
    db.exec("alter table t force row level security");
    load(&db, "tenant,id\n2,2\n", "").exits(3).says("row-level security");
    load(&db, "tenant,id\n1,3\n", "").succeeds();
    assert_eq!(db.superuser().rows("table t order by id"), ["2|1", "1|3"]);
}

#[test]
fn forbidden_rows_can_be_set_aside() {
    let (db, role) = guarded("id int");
    load_as(&db, &role, "tenant,id\n1,1\n2,2\n1,3\n", "--max-rejects 1").exits(4).counts("rows_rejected", 1);
    assert_eq!(db.rows("table t order by id"), ["1|1", "1|3"]);
}

#[test]
fn a_column_that_the_file_lacks_may_have_a_strict_domain() {
    let db = database(
        "create domain code as text not null;
         create table t (id int, code code default 'a');
         alter table t enable row level security, force row level security;
         create policy everything on t using (true)",
    );
    load(&db, "id\n1\n", "").succeeds();
    assert_eq!(db.rows("table t"), ["1|a"]);
}
