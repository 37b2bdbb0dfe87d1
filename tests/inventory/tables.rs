//! Tables that users have made, changed or kept from an earlier release.

use crate::reports::{Report, held};
use crate::support::Db;

/// Every later release must go on from a table like this one.
#[test]
fn a_table_of_the_first_release_is_understood() {
    let db = Db::new();
    db.exec(
        r#"create table inv (bucket text not null, key text collate "C" not null, size bigint, report_date timestamptz not null)
             partition by range (bucket, report_date);
           create table inv_20240602_1a2b3c4d partition of inv
             for values from ('a', '2024-06-02 01:00:00+00') to ('a', '2024-06-02 01:00:00.001+00');
           comment on table inv_20240602_1a2b3c4d is 'pghaul: S3 Inventory report with files 6509955b32d9e06a51ed71bcdefbc541';
           insert into inv values ('a', 'k', 7, '2024-06-02 01:00:00+00')"#,
    );
    let mut same = Report::one("a", 2, 7..8);
    same.manifest["files"][0]["MD5checksum"] = "0123456789abcdef0123456789ABCDEF".into();
    same.load(&db, "").succeeds().says("already loaded");
    Report::one("a", 3, 0..2).load(&db, "").succeeds().counts("rows_deleted", 1);
    assert_eq!(held(&db), ["a|3|2|1"]);
}

#[test]
fn new_fields_become_columns_and_what_the_user_added_stays() {
    let db = Db::new();
    Report::one("a", 1, 0..2).load(&db, "").succeeds();
    let reader = db.role();
    db.exec(&format!(
        "create index on inv (key); create view big as select key from inv where size > 0; grant select on inv to {reader};
         alter table inv add kb bigint generated always as (size / 1000) stored, add note text default 'none'"
    ));
    Report::csv("a", 2, "Bucket, Key, NewField, Size", &["k|x|5000"])
        .load(&db, "")
        .succeeds()
        .says("new fields: new_field");
    assert_eq!(db.session_as(&reader).rows("select key, kb, note, new_field from inv"), ["k|5|none|x"]);
    assert_eq!((db.count("big"), db.count("pg_indexes where tablename like 'inv\\_2024%'")), (1, 1));

    let newer = Report::csv("a", 3, "Bucket, Key", &["j"]);
    let by_reader =
        db.pghaul(&format!("inventory load {} -t inv", newer.write(&db).folder())).as_role(&reader);
    by_reader.run().exits(1).says("only its owner");
    newer.load(&db, "").succeeds();
    assert_eq!(db.rows("select key, size, new_field from inv"), ["j|NULL|NULL"]);
}

#[test]
fn an_ordinary_table_takes_reports_too() {
    let db = Db::new();
    db.exec("create table inv (key text, size bigint, bucket text)");
    Report::one("a", 1, 0..2).load(&db, "").exits(1).says("ADD report_date timestamptz");
    db.exec("alter table inv add report_date timestamptz");
    Report::csv("b", 1, "Bucket, Key, ETag, Size", &["a+b|e|"])
        .load(&db, "")
        .succeeds()
        .says("no such column: e_tag");
    assert_eq!(db.rows("select key, size from inv"), ["a b|NULL"]);
    Report::one("a", 1, 0..2).load(&db, "").succeeds();
    Report::one("a", 2, 0..3).load(&db, "--keep-history").succeeds();
    Report::one("a", 2, 0..3).load(&db, "").succeeds().says("already loaded");
    let mut mislabelled = Report::one("a", 3, 0..1);
    mislabelled.manifest["sourceBucket"] = "b".into();
    mislabelled.load(&db, "").exits(3).says("another bucket");
    assert_eq!(held(&db), ["a|1|2|1", "a|2|3|3", "b|1|1|NULL"]);
    Report::one("a", 3, 0..1).load(&db, "").succeeds().counts("rows_deleted", 5);
    assert_eq!(held(&db), ["a|3|1|0", "b|1|1|NULL"]);
    assert_eq!(db.pghaul("inventory usage -t inv --json").run().succeeds().json()["usage"][1]["objects"], 1);
}

#[test]
fn no_partition_is_made_where_a_publication_would_pick_it_up() {
    let db = Db::new();
    db.superuser().exec("create publication everything for all tables");
    Report::one("a", 1, 0..2).load(&db, "").exits(1).says("a subscriber stops");
}
