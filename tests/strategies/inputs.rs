//! What a sample may be made of. Success means that every strategy left exactly the sample's rows.

use std::io::Write;

use crate::support::Db;
use crate::{bench, csv, each, leftovers, notes};

/// Long enough for every strategy to take a small sample whole.
fn whole(db: &Db, arguments: &str) -> crate::Outcome {
    let outcome = db
        .pghaul(&format!("bench --json --rounds 1 --budget 1h --batch 2 -j 2 {arguments}"))
        .run()
        .succeeds();
    assert!(each(&outcome, "projected").iter().all(|projected| projected == false), "{outcome}");
    outcome
}

#[test]
fn every_strategy_carries_awkward_values() {
    let db = Db::new();
    db.exec(&format!(
        "create type mood as enum ('ok', 'so so'); create domain code as varchar(3) not null;
         alter role {0} set datestyle = 'SQL, DMY'; alter role {0} set extra_float_digits = -5;
         alter role {0} set timezone = 'Asia/Kolkata'; alter role {0} set intervalstyle = sql_standard",
        db.name
    ));
    let plain = "t text, \"T 2\" char(3), f float8, n numeric(8,3), at timestamptz, i interval, m mood, c code, j json, b bytea";
    let rows = [
        "\"a\tb\\n\n\"\"é\r\",x,0.1234567890123456,1.234,2024-03-04 05:06:07.5,-1 day +2 hours,so so,abc,\"{\"\"a\"\": 1}\",\\x00ff",
        "\"\",,NaN,,infinity,,,\"\",,",
        "\\N,abc,-0,-0.001,1999-12-31 23:00+02,1 year,ok,z,null,\\x",
    ];
    for (number, (more_columns, more_values)) in [
        ("", ""),
        (", a int[]", ",\"{{1,2},{3,NULL}}\""),
        (", p point, r int4range, bits bit(3)", ",\"(1,2)\",\"[1,5)\",101"),
    ]
    .into_iter()
    .enumerate()
    {
        db.exec(&format!("create table t{number} ({plain}{more_columns})"));
        db.file("t.csv", rows.map(|row| format!("{row}{more_values}\n")).concat());
        let outcome =
            whole(&db, &format!("t.csv -t t{number} --no-header --strict")).counts("sample_rows", 3);
        assert!(number < 2 || notes(&outcome).contains("go as text"));
    }
}

#[test]
fn lines_that_look_like_something_else_are_rows() {
    let db = Db::new();
    db.exec("create table t (v text)");
    db.file("t.csv", "v\nPAR1\n\\.\nNULL\n\"\"\nv \n\u{feff}x\n");
    whole(&db, "t.csv -t t --null NULL").counts("sample_rows", 6);
}

#[test]
fn stdin_is_shaped_as_load_would_and_has_no_known_size() {
    let db = Db::new();
    db.exec("create table t (id uuid primary key, n int, day date, twice int, line int)");
    let input = csv("Number;day;extra", 30_000, |n| format!("{n};03/04/2024;x"));
    let flags = "--map n=Number --ignore extra --date-format %d/%m/%Y --set id=@uuid --set line=@line \
        --expr twice=number*2 --where 'number % 2 = 0'";
    let outcome = bench(&db, &format!("- -t t --json --sample 100 {flags}")).stdin(input).run().succeeds();
    assert!(outcome.json()["input_rows"].is_null());
    let command = outcome.counts("sample_rows", 50).json()["command"].to_string();
    assert!(command.contains("load - -t t") && !command.contains("-j"), "{command}");
}

#[test]
fn the_whole_input_is_counted_beyond_the_sample() {
    let db = Db::new();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(csv("id,note", 40_000, |n| format!("{n},note {n}")).as_bytes()).unwrap();
    db.file("in/a.csv", "");
    db.file("in/b.csv.gz", gzip.finish().unwrap());
    let outcome = bench(&db, "in -t fresh --create --sample 40 --json").run().succeeds();
    let (speed, seconds) = (&each(&outcome, "rows_per_second")[0], &each(&outcome, "projected_seconds")[0]);
    assert_eq!((speed.as_f64().unwrap() * seconds.as_f64().unwrap()).round(), 40_000.0);
    outcome.counts("sample_rows", 40).counts("input_rows", 40_000);
    assert_eq!(db.count("pg_tables where schemaname = 'public'"), 0);
}

#[test]
fn a_batch_is_cut_to_what_a_statement_can_hold() {
    let db = Db::new();
    let list = |item: &dyn Fn(u32) -> String| (0..1000).map(item).collect::<Vec<_>>().join(",");
    db.exec(&format!("create table t ({})", list(&|n| format!("c{n} int2"))));
    db.file("t.csv", csv(&list(&|n| format!("c{n}")), 66, |_| list(&|n| n.to_string())));
    let outcome = db
        .pghaul("bench t.csv -t t --json --rounds 1 --budget 1ns --sample 66 --batch 100 -j 1")
        .run()
        .succeeds();
    assert_eq!(each(&outcome, "batch")[2..4], [65, 100]);
    assert!(notes(&outcome).contains("one VALUES statement has room for 65 rows"));
}

#[test]
fn a_bad_or_empty_sample_is_explained() {
    let db = Db::new();
    db.exec("create table t (id int primary key check (id < 9)); create view v as table t");
    for (content, code, message) in [
        ("id\n1\nx\n", 3, "t.csv line 3"),
        ("id\n1\n2\n1\n", 3, "t.csv line 4"),
        ("id\n1\n9\n", 3, "t_id_check"),
        ("id\n", 1, "no rows"),
        ("", 1, "no rows"),
    ] {
        db.file("t.csv", content);
        bench(&db, "t.csv -t t").run().exits(code).says(message);
    }
    db.file("t.csv", "id\n1\nx\n");
    bench(&db, "t.csv -t v").run().exits(1).says("name the table behind it");
    bench(&db, "t.csv -t t --sample 1").run().succeeds();
    assert_eq!(leftovers(&db), 0);
}

#[test]
fn max_rejects_leaves_bad_rows_out_and_writes_no_file() {
    let db = Db::new();
    db.exec("create table t (id int primary key)");
    db.file("t.csv", "id\n1\nx\n2\n1\n3\n");
    let outcome = whole(&db, "t.csv -t t --max-rejects 5%").says("t.csv line 3").says("t.csv line 5");
    assert!(outcome.json()["command"].to_string().contains("-t t --max-rejects '5%'"), "{outcome}");
    outcome.counts("sample_rows", 3).counts("input_rows", 3);
    assert_eq!(db.folder.names(), ["t.csv"]);
}

#[test]
fn a_database_in_another_encoding_with_columns_that_look_alike() {
    let db = Db::with_encoding("LATIN1");
    db.exec("create table t (\"é\" varchar(2), \"É\" int, \"a,b\" text[], input text, c1 name)");
    db.file("t.csv", "É,é,\"a,b\",input,c1\n1,çà,{ü},ñ,ö\n2,,,,\n3,x,{},y,z\n");
    whole(&db, "t.csv -t t").counts("sample_rows", 3);
}
