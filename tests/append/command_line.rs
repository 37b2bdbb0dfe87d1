use std::os::unix::fs::PermissionsExt;

use crate::TABLE;
use crate::support::{Db, Folder};

#[test]
fn json_has_the_promised_keys_on_every_exit() {
    let db = Db::new();
    db.exec(TABLE);
    db.file("t.csv", "id,note\n1,a\nx,b\n");
    for (flags, code) in [
        ("--null x", 0),
        ("--no-such-flag", 1),
        ("-1 --commit-every 5", 1),
        ("-h /nowhere", 2),
        ("", 3),
        ("--max-rejects 1", 4),
    ] {
        let json = db.pghaul(&format!("load t.csv -t t --json {flags}")).run().exits(code).json();
        for fate in ["read", "inserted", "updated", "unchanged", "deleted", "skipped", "rejected"] {
            assert!(json[format!("rows_{fate}")].is_u64(), "{flags}: {json}");
        }
        assert!(json["seconds"].is_number());
        assert_eq!(
            (json["exit_code"].as_i64(), json["error"].is_null()),
            (Some(code.into()), matches!(code, 0 | 4))
        );
    }
}

#[test]
fn metrics_are_written_on_success_and_on_failure() {
    let db = Db::new();
    db.exec(TABLE);
    db.pghaul("load - -t t --metrics-file m.prom").stdin("id\n1\n2\n").run().succeeds();
    let metrics = db.folder.read("m.prom");
    assert!(
        metrics.contains("pghaul_rows_inserted{table=\"t\"} 2\n")
            && metrics.contains("pghaul_success{table=\"t\"} 1\n")
    );
    db.pghaul("load - -t t --metrics-file m.prom").stdin("id\nx\n").run().exits(3);
    assert!(db.folder.read("m.prom").contains("pghaul_exit_code{table=\"t\"} 3\n"));
    assert_eq!(
        std::fs::metadata(db.folder.path().join("m.prom")).unwrap().permissions().mode() & 0o600,
        0o600
    );
}

#[test]
fn text_from_a_file_reaches_neither_the_terminal_nor_sql() {
    let db = Db::new();
    db.exec(TABLE);
    db.file("\x1b[2J.csv", "id,note,\x1b]0;title\x07\n\x1b[31m\u{9b}1,a,b\n");
    let failed = db.pghaul("load . -t t --json").run().exits(3).says("\\u{1b}[31m");
    failed.never_says("\x1b").never_says("\x07").never_says("\u{9b}");

    db.file("names.txt", "\"a\"\" int); drop table t; --\",b\n1,'); drop table t; --\n");
    db.pghaul("load names.txt -t made --create --where true").run().succeeds();
    assert_eq!(db.rows("select a_int_drop_table_t, b from made"), ["1|'); drop table t; --"]);
    assert_eq!(db.count("t"), 0);
}

#[test]
fn quiet_prints_nothing_after_a_success() {
    let db = Db::new();
    db.exec(TABLE);
    let outcome = db.pghaul("load - -t t -q").stdin("id;extra;note\n1;2;3\n").run().succeeds();
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("", ""));
}

#[test]
fn help_opens_with_examples_and_the_generated_files_name_the_flags() {
    let folder = Folder::new();
    for arguments in ["--help", "-?", "load --help"] {
        assert!(folder.pghaul(arguments).run().succeeds().stdout.starts_with("Examples:"), "{arguments}");
    }
    for product in ["bash", "zsh", "fish", "man"] {
        let text = folder.pghaul(&format!("generate {product}")).run().succeeds().stdout;
        assert!(text.replace('\\', "").contains("rebuild-indexes"), "{product}");
    }
}
