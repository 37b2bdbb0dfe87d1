//! Values, verification, and what a report replaces.

use serde_json::json;

use crate::reports::{ALL_FIELDS, Report, held, table_count};
use crate::support::Db;

#[test]
fn fields_are_typed_and_keys_are_decoded_once() {
    let db = Db::new();
    let rows = "a/with+space.txt||true|false|5000000000|2024-05-01T12:00:00.000Z|e-600|GLACIER
        c%2B%2B/100%2525%2C%22%0A%C3%A9|null|false|false|0|2024-05-02T12:00:00.123Z|e|STANDARD
        +NA+|v+1%20|true|true||2024-05-03T12:00:00.000Z||";
    Report::csv("a", 2, ALL_FIELDS, &[rows])
        .load(&db, "")
        .succeeds()
        .counts("rows_inserted", 3)
        .never_says("detected");
    db.exec("set timezone = 'UTC'");
    assert_eq!(
        db.rows("table inv order by last_modified_date"),
        [
            "a|a/with space.txt|NULL|t|f|5000000000|2024-05-01 12:00:00+00|e-600|GLACIER|2024-06-02 01:00:00+00",
            "a|c++/100%25,\"\né|null|f|f|0|2024-05-02 12:00:00.123+00|e|STANDARD|2024-06-02 01:00:00+00",
            "a| NA |v+1%20|t|t|NULL|2024-05-03 12:00:00+00|NULL|NULL|2024-06-02 01:00:00+00",
        ]
    );
    let columns = "select string_agg(attname || ' ' || atttypid::regtype, ', ' order by attnum) from pg_attribute \
                   where attrelid = 'inv'::regclass and attnum > 0";
    assert_eq!(
        db.value(columns).replace("timestamp with time zone", "timestamptz"),
        "bucket text, key text, version_id text, is_latest boolean, is_delete_marker boolean, size bigint, \
         last_modified_date timestamptz, e_tag text, storage_class text, report_date timestamptz"
    );
}

#[test]
fn a_report_replaces_only_its_own_buckets_rows() {
    let db = Db::new();
    Report::one("a", 1, 0..4).load(&db, "").succeeds();
    Report::one("b", 1, 0..2).load(&db, "").succeeds();
    let newer = Report::sized("a", 2, &[0..20_000, 20_000..40_000, 0..0]);
    newer.load(&db, "-j 3").succeeds().counts("rows_inserted", 40_000).counts("rows_deleted", 4);
    Report::one("a", 1, 0..4).load(&db, "").exits(1).says("holds a newer report").says("--keep-history");
    assert_eq!(held(&db), ["a|2|40000|799980000", "b|1|2|1"]);
    let emptied = Report::sized("a", 3, &[]);
    emptied.load(&db, "").succeeds().counts("rows_deleted", 40_000);
    emptied.load(&db, "").succeeds().says("already loaded");
    assert_eq!((held(&db), table_count(&db)), (vec!["b|1|2|1".to_owned()], 3));
}

#[test]
fn history_keeps_each_report_once() {
    let db = Db::new();
    db.exec(&format!("alter database {} set datestyle = 'SQL, DMY'", db.name));
    db.exec(&format!("alter database {} set timezone = 'Asia/Kolkata'", db.name));
    for day in [2, 1, 2] {
        Report::one("a", day, 0..day + 1).load(&db, "--keep-history").succeeds();
    }
    assert_eq!(held(&db), ["a|1|2|1", "a|2|3|3"]);
    // Another configuration's report of the same time is not the same report.
    Report::one("a", 2, 5..6).load(&db, "--keep-history").succeeds().counts("rows_deleted", 3);
    assert_eq!(held(&db), ["a|1|2|1", "a|2|1|5"]);
    db.exec("truncate inv");
    Report::one("a", 2, 5..6).load(&db, "--keep-history").succeeds().counts("rows_inserted", 1);
    Report::one("a", 3, 0..1).load(&db, "").succeeds().says("replaced 2 reports");
    assert_eq!(held(&db), ["a|3|1|0"]);
}

#[test]
fn a_file_that_fails_verification_changes_nothing() {
    type Damage = fn(&mut Report);
    let damages: [(Damage, &str); 5] = [
        (|report| report.manifest["files"][1]["MD5checksum"] = json!("0".repeat(32)), "its MD5 is not"),
        (|report| report.manifest["files"][1]["size"] = json!(7), "but the manifest says 7"),
        (
            |report| report.manifest["files"][1]["key"] = json!("../../gone.csv.gz"),
            "data/gone.csv.gz: the manifest lists it",
        ),
        (|report| report.manifest["sourceBucket"] = json!("b"), "another bucket than its sourceBucket"),
        (|report| *report = Report::csv("a", 2, "Bucket, Key, Size", &["k%00|1"]), "line 1, column key"),
    ];
    let db = Db::new();
    for expected_tables in [0, 2] {
        for (damage, message) in damages {
            let mut report = Report::sized("a", 2, &[0..9000, 9000..9100]);
            damage(&mut report);
            report
                .load(&db, "-j 2")
                .exits(3)
                .says(message)
                .says("nothing was loaded")
                .counts("rows_inserted", 0);
            assert_eq!(table_count(&db), expected_tables);
        }
        Report::one("a", 1, 0..2).load(&db, "").succeeds();
    }
    assert_eq!(held(&db), ["a|1|2|1"]);
}

#[test]
fn a_load_that_is_stopped_before_its_last_step_leaves_the_old_report() {
    let db = Db::new();
    Report::one("a", 1, 0..2).load(&db, "").succeeds();
    let report = Report::one("a", 2, 0..3);
    for (signal, code, tables) in [("INT", 130, 2), ("KILL", -9, 3)] {
        let reader = db.session();
        reader.exec("begin; select from inv");
        let running = db.pghaul(&format!("inventory load {} -t inv", report.write(&db).folder())).spawn();
        db.wait_until("exists (select from pg_locks where relation = 'inv'::regclass and not granted)");
        running.signal(signal);
        running.wait().exits(code);
        reader.exec("commit");
        assert_eq!((held(&db), table_count(&db)), (vec!["a|1|2|1".to_owned()], tables));
    }
    report.load(&db, "").succeeds();
    assert_eq!((held(&db), table_count(&db)), (vec!["a|2|3|3".to_owned()], 2));
}

#[test]
fn buckets_load_side_by_side_into_a_table_that_none_of_them_found() {
    let db = Db::new();
    let start = |bucket| {
        let folder = Report::one(bucket, 1, 0..3).write(&db).folder();
        db.pghaul(&format!("inventory load {folder} -t inv")).spawn()
    };
    ["a", "b", "c"].map(start).into_iter().for_each(|running| drop(running.wait().succeeds()));
    assert_eq!(held(&db), ["a|1|3|3", "b|1|3|3", "c|1|3|3"]);
}
