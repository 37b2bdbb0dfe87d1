//! From a location to a report.

use serde_json::json;

use crate::reports::{Report, held, table_count};
use crate::support::Db;

#[test]
fn the_newest_complete_report_is_found_from_any_of_its_names() {
    let db = Db::new();
    Report::one("a", 1, 0..1).write(&db);
    let folder = Report::one("a", 2, 0..3).write(&db).folder();
    let unfinished = Report::one("a", 3, 0..9).write(&db).folder();
    std::fs::remove_file(db.folder.path().join(&unfinished).join("manifest.checksum")).unwrap();
    let load = |location: &str| db.pghaul(&format!("inventory load {location} -t inv --json")).run();

    load("inv/a/daily/")
        .succeeds()
        .says("passing over the report 2024-06-03T01-00Z")
        .counts("rows_inserted", 3);
    for name in ["", "/manifest.json", "/manifest.checksum"] {
        let printed =
            load(&format!("{folder}{name}")).succeeds().says("already loaded").counts("rows_read", 0).json();
        assert_eq!(
            (&printed["already_loaded"], &printed["report_date"]),
            (&json!(true), &json!("2024-06-02T01:00:00Z"))
        );
    }
    load(&format!("{unfinished}/manifest.json")).exits(1).says("the report is incomplete");
    load("inv/a").exits(1).says("no complete inventory report").says("this one holds daily");
    load("nowhere").exits(1).says("nowhere");
    assert_eq!(held(&db), ["a|2|3|3"]);
}

#[test]
fn an_old_report_takes_its_folders_date_and_a_copy_may_be_flat() {
    let db = Db::new();
    let mut old = Report::one("a", 4, 0..2);
    old.manifest.as_object_mut().unwrap().remove("creationTimestamp");
    old.load(&db, "").succeeds();
    for (path, content) in &Report::one("b", 5, 0..3).files()[..2] {
        db.file(path.rsplit('/').next().unwrap(), content);
    }
    db.pghaul("inventory load manifest.json -t inv").run().succeeds().says("has no manifest.checksum");
    assert_eq!(held(&db), ["a|4|2|1", "b|5|3|3"]);
}

#[test]
fn a_manifest_that_cannot_be_followed_is_refused() {
    let db = Db::new();
    let file = Report::one("a", 1, 0..1).manifest["files"][0].clone();
    for (key, value, message) in [
        ("fileFormat", json!("ORC"), "ORC reports are not supported"),
        ("fileSchema", json!("Bucket, Size"), "its fileSchema"),
        ("fileSchema", json!("Bucket, Key, Key"), "its fileSchema"),
        ("sourceBucket", json!("a'; drop table x; --"), "its sourceBucket"),
        ("creationTimestamp", json!("soon"), "its creationTimestamp"),
        ("files", json!([file, file]), "listed twice"),
        ("files", json!("none"), "no S3 Inventory manifest"),
    ] {
        let mut report = Report::one("a", 1, 0..1);
        report.manifest[key] = value;
        report.load(&db, "").exits(1).says(message);
    }
    let folder = Report::one("a", 1, 0..1).write(&db).folder();
    db.file(&format!("{folder}/manifest.checksum"), "0".repeat(32));
    db.pghaul("inventory load inv/a/daily -t inv")
        .run()
        .exits(1)
        .says("its MD5 is not the one in manifest.checksum");
    assert_eq!(table_count(&db), 0);
}

#[test]
#[cfg(feature = "remote")]
fn a_bucket_is_searched_past_a_thousand_reports_without_listing_the_data() {
    let (db, store) = (Db::new(), crate::store::Store::start());
    for day in jiff::civil::date(2020, 1, 1).series(jiff::Span::new().days(1)).take(1100) {
        store.put(&format!("inv/a/daily/{day}T01-00Z/manifest.checksum"), "old");
    }
    Report::sized("a", 2, &[0..2, 2..5]).files().iter().for_each(|(key, content)| store.put(key, content));
    store.pghaul(&db, "inventory load s3://b/inv/a/daily -t inv --anonymous").run().succeeds();
    assert_eq!(held(&db), ["a|2|5|10"]);
    let listings = store.take_requests().into_iter().filter(|request| request.query.contains_key("prefix"));
    assert_eq!(listings.map(|request| request.query["delimiter"].clone()).collect::<Vec<_>>(), ["/", "/"]);
}
