//! `inventory usage`

use crate::reports::{ALL_FIELDS, Report};
use crate::support::Db;

fn with_reports() -> Db {
    let db = Db::new();
    let rows = "top.txt|1|true|false|1|2024-05-01T12:00:00.000Z|e|STANDARD
        logs/2024/a|2|true|false|2000|2024-05-01T12:00:00.000Z|e|STANDARD
        logs/2024/a|1|false|false|1000|2024-05-01T12:00:00.000Z|e|STANDARD
        logs/2023/a|1|true|false|500|2024-05-01T12:00:00.000Z|e|GLACIER
        logs/gone|2|true|true||2024-05-01T12:00:00.000Z||
        lo_s%1B/x|1|true|false|4|2024-05-01T12:00:00.000Z|e|STANDARD";
    Report::one("a", 1, 0..4).load(&db, "").succeeds();
    Report::csv("a", 2, ALL_FIELDS, &[rows]).load(&db, "--keep-history").succeeds();
    db
}

fn usage(db: &Db, flags: &str) -> Vec<String> {
    let printed = db.pghaul(&format!("inventory usage -t inv --json {flags}")).run().succeeds().json();
    let keys = [
        "prefix",
        "storage_class",
        "objects",
        "bytes",
        "old_versions",
        "old_version_bytes",
        "delete_markers",
    ];
    let row = |row: &serde_json::Value| keys.map(|key| row[key].to_string().replace('"', "")).join(" ");
    printed["usage"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn the_newest_report_is_summed_up_with_versions_and_markers_apart() {
    let db = with_reports();
    assert_eq!(
        usage(&db, "--depth 0"),
        [" GLACIER 1 500 0 0 0", " STANDARD 3 2005 1 1000 0", " null 0 0 0 0 1"]
    );
    let logs =
        ["logs/ null 0 0 0 0 1", "logs/2023/ GLACIER 1 500 0 0 0", "logs/2024/ STANDARD 1 2000 1 1000 0"];
    assert_eq!(usage(&db, "--depth 2")[2..], logs);
    assert_eq!(usage(&db, "--depth 1 --prefix logs/"), logs);
    assert_eq!(usage(&db, "--depth 1 --prefix logs"), logs);
    assert_eq!(usage(&db, "--prefix lo_"), ["lo_s\\u001b/ STANDARD 1 4 0 0 0"]);
    assert_eq!(usage(&db, "--prefix \"'%\""), [""; 0]);
    assert_eq!(usage(&db, "--date 2024-06-01"), [" null 4 6 0 0 0"]);
    db.pghaul("inventory usage -t inv --bucket b").run().exits(1).says("holds no such report");
    db.pghaul("inventory usage -t missing").run().exits(1).says("inventory load creates it");
}

#[test]
fn the_table_has_bars_and_needs_only_the_right_to_read() {
    let db = with_reports();
    let reader = db.role();
    db.exec(&format!("grant select on inv to {reader}"));
    let run = db.pghaul("inventory usage -t inv --depth 1").as_role(&reader);
    let printed = run.env("PGOPTIONS", "-c default_transaction_read_only=on").run().succeeds().stdout;
    let expected = r"a, report of 2024-06-02T01:00:00Z
prefix       class     objects    size  old versions  old size  delete markers  █ current ░ old
(top level)  STANDARD        1     1 B             0       0 B               0
lo_s\u{1b}/  STANDARD        1     4 B             0       0 B               0
logs/        GLACIER         1   500 B             0       0 B               0  ████
logs/        STANDARD        1  2.0 kB             1    1.0 kB               0  ████████████████░░░░░░░░
logs/        -               0     0 B             0       0 B               1
total                        4  2.5 kB             1    1.0 kB               1
";
    assert_eq!(printed, expected);
}
