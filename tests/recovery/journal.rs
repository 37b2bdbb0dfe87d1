//! Where the journal is, whose it is, and what it keeps.

use crate::support::{Db, numbered_csv};
use crate::with_rows;

fn journal_schemas(db: &Db) -> Vec<String> {
    db.rows("select relnamespace::regnamespace from pg_class where relname ~ '^pghaul_v1_runs_.{8}$' order by oid")
}

fn journal_table(db: &Db, table: &str) -> String {
    db.value(&format!("select oid::regclass from pg_class where relname ~ '^pghaul_v1_{table}_.{{8}}$'"))
}

#[test]
fn a_small_load_and_the_commands_make_no_journal() {
    let db = with_rows(100);
    db.pghaul("load t.csv -t t").run().succeeds();
    db.pghaul("load t.csv -t t -1").run().succeeds();
    db.pghaul("load t.csv -t t --mode replace --max-delete 100").run().succeeds();
    assert!(db.pghaul("recover").run().succeeds().stdout.contains("nothing to recover"));
    assert!(db.run_states().is_empty());
    assert!(journal_schemas(&db).is_empty());
}

#[test]
fn a_role_without_a_journal_takes_one_transaction_or_is_told_what_to_grant() {
    let db = with_rows(100);
    let role = db.role();
    db.exec(&format!("grant insert on t to {role}"));
    let load = |flags: &str| db.pghaul(&format!("load t.csv -t t {flags}")).as_role(&role).run();
    for flags in ["--once", "--commit-every 10", "--rebuild-indexes"] {
        load(flags).exits(1).says("needs a journal").says("GRANT USAGE, CREATE ON SCHEMA");
    }
    load("-j 2").succeeds().says("loading in one transaction, since role");
    db.assert_numbered(100);

    db.exec(&format!("grant create on schema public to {role}"));
    load("--commit-every 10").succeeds();
    assert_eq!(journal_schemas(&db), ["public"]);
}

#[test]
fn each_role_trusts_only_its_own_journal() {
    let db = with_rows(100);
    let role = db.role();
    db.exec(&format!("alter default privileges grant all on tables to {role}; grant insert on t to {role}"));
    db.pghaul("load t.csv -t t --once").run().succeeds();
    let runs = journal_table(&db, "runs");
    let rights = format!(
        "select has_table_privilege('{role}', '{runs}', 'insert, update'), has_table_privilege('{role}', '{runs}', 'select')"
    );
    assert_eq!(db.value(&rights), "f|t");

    db.exec(&format!("grant all on schema pghaul to {role}"));
    db.pghaul("load t.csv -t t --once --json").as_role(&role).run().succeeds().counts("rows_inserted", 100);
    assert_eq!(journal_schemas(&db), ["pghaul", "pghaul"]);
    assert_eq!(db.run_states(), ["finished"]);
}

#[test]
fn a_publication_of_new_tables_needs_an_explicit_schema() {
    let db = with_rows(100);
    db.superuser().exec("create publication everything for all tables");
    db.pghaul("load t.csv -t t --once").run().exits(1).says("publication").says("--journal-schema");
    db.pghaul("load t.csv -t t -j 2").run().succeeds().says("one transaction, since a publication");
    assert!(journal_schemas(&db).is_empty());
    db.pghaul("load t.csv -t t --commit-every 10 --once --journal-schema 'odd {runs}'").run().succeeds();
    db.pghaul("load t.csv -t t --once").run().succeeds().says("skipped t.csv");
    assert_eq!(journal_schemas(&db), ["\"odd {runs}\""]);
}

#[test]
fn a_newer_format_is_refused() {
    let db = with_rows(100);
    db.exec("create table pghaul_v2_runs_0123abcd ()");
    for command in ["load t.csv -t t --once", "load t.csv -t t -j 2", "status", "recover"] {
        db.pghaul(command).run().exits(1).says("format 2").says("upgrade");
    }
    assert_eq!(db.count("t"), 0);
}

#[test]
fn old_runs_are_pruned_but_not_unfinished_ones_or_what_once_has_loaded() {
    let db = with_rows(100);
    db.exec("create table u (like t)");
    db.pghaul("load t.csv -t t --once").run().succeeds();
    db.die_at("after-commit", "load t.csv -t u --commit-every 10");
    let runs = journal_table(&db, "runs");
    db.exec(&format!("update {runs} set started_at = started_at - interval '1 year', ended_at = ended_at - interval '1 year'"));
    db.file("u.csv", numbered_csv(101..=200));
    db.pghaul("load t.csv u.csv -t t --once").run().succeeds();
    db.assert_numbered(200);
    assert_eq!(db.run_states(), ["finished", "unfinished"]);
    db.pghaul("recover -t u --forget").run().succeeds();
    assert_eq!(db.run_states(), ["finished", "forgotten"]);
}

#[test]
fn any_file_name_fits_any_database() {
    let db = Db::with_encoding("LATIN1");
    db.exec("create table t (id int, note text)");
    db.file("日本🙂.csv", numbered_csv(1..=10));
    db.pghaul("load 日本🙂.csv -t t --once").run().succeeds();
    assert!(db.pghaul("status").run().succeeds().stdout.contains("日本🙂.csv"));
}

#[test]
fn recover_drops_the_table_that_a_killed_create_was_filling() {
    let db = with_rows(100);
    db.die_at("before-commit", "load t.csv -t fresh --create -j 2");
    db.wait_for_pghaul_to_leave();
    assert_eq!(db.count("pg_class where relname like 'pghaul_new%'"), 1);
    assert!(db.pghaul("recover").run().succeeds().stdout.contains("dropped this table"));
    assert_eq!(db.count("pg_class where relname like 'pghaul_new%'"), 0);
}

/// Users' databases hold such entries. If this fails, the program is wrong, and not the entries.
#[test]
fn entries_of_format_1_are_continued_and_recovered() {
    let db = with_rows(5);
    db.exec("drop table t");
    db.exec(include_str!("format_1.sql"));
    db.pghaul("load t.csv -t t --commit-every 2 --null NA --set n=@row --json")
        .run()
        .succeeds()
        .counts("rows_inserted", 3);
    db.assert_numbered(5);
    db.pghaul("load t.csv -t seen --once").run().succeeds().says("skipped t.csv");
    db.pghaul("recover").run().succeeds();
    assert_eq!(
        db.value("select pg_get_constraintdef(oid) from pg_constraint where conname = 'bare_pkey'"),
        "PRIMARY KEY (id)"
    );
}
