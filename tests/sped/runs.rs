//! Roles, schemas, signals, and runs that meet.

use crate::company::{Efd, invoice};
use crate::support::Db;

const MONTHS: u32 = 12;
const INVOICES: u32 = 400;

fn archive(db: &Db) {
    for month in 0..MONTHS {
        db.file(&format!("in/efd{month:02}.txt"), Efd::of_shop(month, 200).bytes());
    }
    for number in 0..INVOICES {
        db.file(&format!("in/nfe{number:03}.xml"), invoice(number, 10, "1.00"));
    }
}

#[track_caller]
fn assert_loaded_once(db: &Db) {
    let counts =
        ["files", "reg_c100", "nfe_invoices", "nfe_items"].map(|table| db.count(&format!("sped.{table}")));
    assert_eq!(counts, [MONTHS, 200 * MONTHS, INVOICES, 10 * INVOICES].map(u64::from));
}

#[test]
fn two_runs_at_once_load_everything_once() {
    let db = Db::new();
    archive(&db);
    let runs = [(); 2].map(|()| db.pghaul("sped load in -j 3 --json").spawn());
    let loaded = runs.map(|run| run.wait().succeeds().json()["files_loaded"].as_u64().unwrap());
    assert_eq!(loaded[0] + loaded[1], u64::from(MONTHS + INVOICES));
    assert_loaded_once(&db);
    assert!(db.count("pg_stats where tablename = 'reg_c170'") > 0);
}

#[test]
fn an_invoice_that_another_run_is_writing_is_waited_for() {
    let db = Db::new();
    db.file("a.xml", invoice(1, 1, "1.00"));
    db.pghaul("sped load a.xml").run().succeeds();
    db.exec("create table saved as table sped.nfe_invoices; delete from sped.nfe_invoices");
    let other = db.session();
    other.exec("begin; insert into sped.nfe_invoices table saved");
    let run = db.pghaul("sped load a.xml --json").spawn();
    db.wait_until("exists (select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock')");
    other.exec("commit");
    run.wait().succeeds().counts("files_unchanged", 1);
}

#[test]
fn a_stopped_run_leaves_whole_files_and_the_same_command_finishes() {
    let db = Db::new();
    archive(&db);
    db.pghaul("sped load in/efd00.txt").run().succeeds();
    let other = db.session();
    other.exec("begin; lock sped.reg_0005");
    db.pghaul("sped load in/efd01.txt --lock-timeout 100ms").run().exits(3).says("nothing was loaded");
    for (signal, code) in [("INT", 130), ("KILL", -9)] {
        let waiting = "(select from pg_locks where relation = 'sped.reg_0005'::regclass and not granted
                        and database = (select oid from pg_database where datname = current_database()))";
        db.wait_until(&format!("not exists {waiting}"));
        let run = db.pghaul("sped load in --lock-timeout 0").spawn();
        db.wait_until(&format!("exists {waiting}"));
        run.signal(signal);
        run.wait().exits(code);
        assert_eq!([db.count("sped.files"), db.count("sped.reg_c100")], [1, 200]);
    }
    other.exec("rollback");
    db.pghaul("sped load in").run().succeeds();
    assert_loaded_once(&db);
}

#[test]
fn a_role_needs_only_a_schema_of_its_own_and_one_connection() {
    let db = Db::new();
    archive(&db);
    let role = db.role();
    db.pghaul("sped load in").as_role(&role).run().exits(1).says("CREATE SCHEMA \"sped\" AUTHORIZATION");
    db.superuser()
        .exec(&format!("create schema sped authorization {role}; alter role {role} connection limit 1"));
    db.pghaul("sped load in -j 4").as_role(&role).run().succeeds();
    db.superuser().exec(&format!("grant {role} to {}", db.name));
    assert_loaded_once(&db);
}

#[test]
fn a_schema_is_named_as_in_sql_and_must_be_ours() {
    let db = Db::new();
    db.file("a.txt", Efd::new(0, &[]).bytes());
    let odd = r#""O'Fisco "" {table} $1""#;
    db.pghaul("sped load a.txt --schema").arg(odd).run().succeeds();
    assert_eq!(db.count(&format!("{odd}.reg_0000")), 1);
    db.pghaul("sped load a.txt --schema a.b").run().exits(1).says("is not a schema's name");

    db.exec("create schema taken; create table taken.files (a int)");
    db.pghaul("sped load a.txt --schema TAKEN").run().exits(1).says("another --schema");

    db.exec(&format!("update {odd}.format set version = 2"));
    db.pghaul("sped load a.txt --schema").arg(odd).run().exits(1).says("has format 2").says("upgrade pghaul");
}
