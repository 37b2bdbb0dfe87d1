//! The table, the JSON, the chart and the recommended command.

use quick_xml::events::Event;
use serde_json::json;

use crate::support::{Db, Folder, Run};
use crate::{bench, csv, each, leftovers, notes};

#[test]
fn built_in_data_goes_through_every_strategy_in_every_round() {
    let db = Db::new();
    let before = db.schema_dump();
    let outcome = db
        .pghaul("bench --json --sample 600 --rounds 2 --budget 1ns --batch 50,10 -j 3,1,2")
        .run()
        .succeeds();
    let names = [
        "INSERT, autocommit",
        "INSERT, 1,000 per commit",
        "VALUES, 10 at a time",
        "VALUES, 50 at a time",
        "UNNEST, 10 at a time",
        "UNNEST, 50 at a time",
        "CSV COPY",
        "binary COPY",
        "parallel COPY, -j 2",
        "parallel COPY, -j 3",
    ];
    assert_eq!(each(&outcome, "strategy")[10..], ["rebuild_indexes"]);
    assert_eq!(each(&outcome, "name")[..10], names);
    // With no time at all, an INSERT strategy sends one statement.
    let rows = [1, 1, 10, 50, 10, 50, 600, 600, 600, 600, 600];
    let report = outcome.json();
    for (strategy, rows) in report["strategies"].as_array().unwrap().iter().zip(rows) {
        let runs = strategy["runs"].as_array().unwrap();
        assert_eq!(runs.iter().map(|run| run["rows"].clone()).collect::<Vec<_>>(), [rows, rows]);
        assert_eq!(strategy["projected"], rows < 600, "{strategy}");
        assert!(strategy["wal_bytes"].as_u64().unwrap() > 600 * 50, "{strategy}");
    }
    assert_eq!((&report["sample_rows"], &report["input_rows"]), (&json!(600), &json!(null)));
    assert!(report["command"].as_str().unwrap().starts_with("pghaul load FILE -t TABLE"));
    assert_eq!(
        (db.schema_dump(), leftovers(&db), db.count("pg_namespace where nspname = 'pghaul'")),
        (before, 0, 0)
    );
}

#[test]
fn the_table_marks_projections() {
    let db = Db::new();
    db.exec("create table t (id int)");
    db.file("t.csv", csv("id", 300, |n| n.to_string()));
    let text =
        db.pghaul("bench t.csv -t t --rounds 2 --budget 1ns --sample 300 -j 2").run().succeeds().stdout;
    let line =
        |start: &str| text.lines().find(|line| line.starts_with(start)).unwrap_or_else(|| panic!("{text}"));
    assert!(line("Loading public.t").contains("300 rows"));
    assert_eq!(line("INSERT, autocommit").matches('~').count(), 3, "{text}");
    assert!(!line("CSV COPY").contains('~') && line("CSV COPY").contains('±'), "{text}");
    assert!(text.contains("█".repeat(20).as_str()) && !text.contains("index rebuild"), "{text}");
    line("  pghaul load t.csv -t t");
}

#[test]
fn names_stay_text_in_the_chart() {
    let db = Db::new();
    let name = "\"</text><script>&\u{1b}\u{ffff}'\"";
    db.exec(&format!("create table {name} (id int)"));
    db.file("t.csv", "id\n1\n2\n");
    bench(&db, "t.csv --chart c.svg -t").arg(name).run().succeeds().never_says("\u{1b}");
    let svg = db.folder.read("c.svg");
    let (mut reader, mut elements) = (quick_xml::Reader::from_str(&svg), std::collections::BTreeSet::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => drop(elements.insert(format!("{:?}", tag.name()))),
            Event::Eof => break,
            _ => {}
        }
    }
    assert!(elements.len() == 5 && !format!("{elements:?}").contains("script"), "{elements:?}");
    assert!(svg.contains("&lt;/text&gt;&lt;script&gt;&amp;") && !svg.contains(['\u{1b}', '\u{ffff}']));
    assert!(svg.contains(">binary COPY<") && !svg.contains("NaN"));
}

#[test]
fn the_recommended_command_loads_the_file_when_pasted() {
    let db = Db::new();
    db.exec("create table \"It's $HOME\" (id int, price numeric, note text, tag text)");
    let file = "a b;$(touch x).txt";
    db.file(file, csv("junk", 20, |n| format!("{n}\t1,5\t-")));
    let flags = "--skip-lines 1 --no-header --columns id,price,note --delimiter '\t' --null - --decimal comma \
        --set 'tag=`id` \"\n!' --where \"id <> '3'\"";
    let run = bench(&db, &format!("--json {flags}")).args([file, "-t", "\"It's $HOME\"", "-d", &db.url()]);
    let command =
        run.run().succeeds().counts("sample_rows", 19).json()["command"].as_str().unwrap().to_owned();

    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_pghaul")).parent().unwrap();
    let path = format!("{}:{}", binary.display(), std::env::var("PATH").unwrap());
    Run::new("bash", db.folder.path()).args(["-c", &command]).env("PATH", path).run().succeeds();
    assert_eq!(
        db.rows("select count(*), sum(price), count(note), max(tag) from \"It's $HOME\""),
        ["19|28.5|0|`id` \"\n!"]
    );
    assert_eq!(db.folder.names(), [file]);
}

#[test]
fn the_recommended_command_holds_no_password() {
    let db = Db::new();
    let name = &db.name;
    let in_login = db.url().replace('@', ":s3cret@");
    for connection in
        [in_login, format!("{}?%70assword=s3cret", db.url()), format!("dbname={name} password = s3cret")]
    {
        let outcome =
            bench(&db, "--sample 5 --json -d").arg(connection).run().succeeds().never_says("s3cret");
        assert!(outcome.json()["command"].as_str().unwrap().ends_with(" -d \"${DB_CONNECTION:?}\""));
        assert!(notes(&outcome).contains("$DB_CONNECTION"));
    }
}

#[test]
fn mistakes_are_refused_before_connecting() {
    let folder = Folder::new();
    folder.file("t.csv", "id\n1\n");
    for (arguments, message) in [
        ("t.csv", "--table"),
        ("-t t", "-t needs an input"),
        ("--null NA", "need an input"),
        ("--chart t.csv", "doesn't end in .svg"),
        ("--chart missing/c.svg", "cannot write missing/c.svg"),
        ("--batch 10,0", "--batch"),
        ("--sample 10000001", "--sample"),
        ("t.csv -t t --expr \"n=NextVal('s')\"", "would advance a sequence"),
    ] {
        folder.pghaul(&format!("bench {arguments}")).run().exits(1).says(message);
    }
    assert_eq!(folder.read("t.csv"), "id\n1\n");
}
