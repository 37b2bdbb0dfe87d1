//! Roles with few rights. A missing one is reported before any write.

use crate::support::Db;
use crate::{BIG_ROWS, big_csv, database, load, load_as};

/// Gives a role that has only these grants, such as `insert on t`.
fn role_with(db: &Db, grants: &[&str]) -> String {
    let role = db.role();
    db.exec(&format!(
        "revoke all on database {0} from public; grant connect on database {0} to {role}",
        db.name
    ));
    for grant in grants {
        db.exec(&format!("grant {grant} to {role}"));
    }
    role
}

#[test]
fn insert_alone_is_enough_to_append() {
    let db =
        database("create table t (id int primary key, turn int generated always as identity, filler text)");
    let role = role_with(&db, &["insert on t"]);
    load_as(&db, &role, &big_csv("id", |n| n.to_string()), "-j 3").succeeds();
    assert_eq!(db.count("t"), BIG_ROWS);
}

#[test]
fn insert_on_the_parent_is_enough_for_its_partitions() {
    let db =
        database("create table t (id int) partition by range (id); create table rest partition of t default");
    load_as(&db, &role_with(&db, &["insert on t"]), "id\n1\n", "").succeeds();
    assert_eq!(db.count("rest"), 1);
}

#[test]
fn insert_on_the_files_columns_is_enough() {
    let db = database("create table t (id int, salary int default 0)");
    let role = role_with(&db, &["insert (id) on t"]);
    load_as(&db, &role, "id\n1\n", "").succeeds();
    load_as(&db, &role, "id,salary\n2,9\n", "").exits(1).says("salary");
    assert_eq!(db.rows("table t"), ["1|0"]);
}

#[test]
fn a_missing_insert_right_names_the_grant() {
    let db = database("create table t (id int)");
    let role = role_with(&db, &["select on t"]);
    load_as(&db, &role, "id\n1\n", "").exits(1).says("GRANT INSERT").says(&role);
}

#[test]
fn a_missing_right_on_the_schema_is_named() {
    let db = database("create schema private; create table private.t (id int)");
    let role = role_with(&db, &["insert on private.t"]);
    db.pghaul("load - -t private.t").as_role(&role).stdin("id\n1\n").run().exits(1).says("schema private");
}

#[test]
fn a_missing_right_on_a_defaults_sequence_is_named() {
    let db = database("create table t (id serial, note text)");
    load_as(&db, &role_with(&db, &["insert on t"]), "note\na\n", "").exits(1).says("t_id_seq");
}

#[test]
fn row_security_without_the_right_to_stage_is_refused() {
    let db = database(
        "create table t (id int); alter table t enable row level security; create policy p on t using (true)",
    );
    load_as(&db, &role_with(&db, &["insert on t"]), "id\n1\n", "").exits(1).says("temporary tables");
}

#[test]
fn a_read_only_session_is_refused() {
    let db =
        database("create table t (id int); alter role current_user set default_transaction_read_only = on");
    load(&db, "id\n1\n", "").exits(1).says("read-only");
}
