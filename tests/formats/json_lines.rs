use crate::support::Db;

/// More lines than the reader takes its first keys from.
const MANY: u64 = 30_000;

fn ids_then(last: &str) -> String {
    (1..=MANY).map(|id| format!("{{\"id\":{id}}}\n")).chain([last.to_owned()]).collect()
}

#[test]
fn values_are_those_of_jsonb_populate_record() {
    let db = Db::new();
    db.exec(
        "create table t (id int, n numeric, s text, b bool, at timestamptz, doc jsonb, tags text[], grid int[], docs jsonb[]);
         create table lines (line jsonb)",
    );
    let lines = [
        r#"{"id":1,"n":12345678901234567890.123456789012345678900,"s":"a\"\\\n\u00e9\ud83d\ude00\/","b":true}"#,
        r#"{ "s" : "" , "id" : 2 , "n" : 1e-3 , "doc" : {"a": [1.50, null]} , "at" : "2024-03-04T05:06:07Z" }"#,
        r#"{"id":3,"s":null,"doc":"word","tags":["a,b","c\"\\",null,"NULL",""],"grid":[[1,2],[3,4]]}"#,
        r#"{"\u0069d":"4","s":7,"doc":null,"tags":[],"docs":[{"a":"b"},"c",1]}"#,
    ];
    db.file("t.jsonl", lines.join("\n"));
    db.exec(&format!("insert into lines values ($${}$$)", lines.join("$$), ($$")));
    let expected = db.rows("select r.* from lines, jsonb_populate_record(null::t, line) r order by id");
    // With an expression, the rows take another way to the table.
    for options in ["", "--strict", "--decimal comma", "--where 'id > 0'"] {
        db.pghaul(&format!("load t.jsonl -t t {options}")).run().succeeds();
        assert_eq!(db.rows("table t order by id"), expected, "{options}");
        db.exec("truncate t");
    }
}

#[test]
fn files_load_as_they_are_saved() {
    let db = Db::new();
    db.exec("create table t (user_id int, score float8)");
    let file =
        "\u{feff}{\"userId\":1.0,\"score\":NaN}\r\n\r\n  \n\u{feff}{\"userId\":2,\"score\":\"NA\"}\r\n{}";
    db.pghaul("load - -t t --format jsonl --null NA --json")
        .stdin(file)
        .run()
        .succeeds()
        .counts("rows_read", 3);
    assert_eq!(db.rows("table t order by 1"), ["1|NaN", "2|NULL", "NULL|NULL"]);
}

#[test]
fn bad_lines_are_named_and_set_aside_as_they_are() {
    let db = Db::new();
    db.exec("create table t (id int, s text)");
    let faults: [(&[u8], &str); 8] = [
        (br#"{"s":[1,NaN]}"#, "holds NaN or Infinity"),
        (br#"{"id":2,}"#, "not valid JSON"),
        (br#"{"id":2"#, "ends inside a JSON object"),
        (br#"[2]"#, "not a JSON object"),
        (br#"{"id":2,"id":3}"#, "has the key \"id\" twice"),
        (br#"{"s":"\u0000"}"#, "NUL"),
        (br#"{"s":"\ud83d"}"#, "surrogate"),
        (b"{\"s\":\"\xe9\"}", "not valid UTF-8"),
    ];
    let good = b"{\"id\":1,\"s\":\"a\"}\n";
    for (line, why) in faults {
        db.file("t.jsonl", [good, line].concat());
        db.pghaul("load t.jsonl -t t").run().exits(3).says("t.jsonl line 2").says(why);
    }
    let bad: Vec<u8> = faults.iter().flat_map(|(line, _)| [line, &b"\n"[..]].concat()).collect();
    db.file("t.jsonl", [&bad, &good[..]].concat());
    db.pghaul("load t.jsonl -t t --max-rejects 9 --reject-file bad.jsonl").run().exits(4);
    assert_eq!(std::fs::read(db.folder.path().join("bad.jsonl")).unwrap(), bad);
    assert_eq!(db.rows("table t"), ["1|a"]);
}

#[test]
fn a_json_array_is_refused_with_the_way_out() {
    let db = Db::new();
    db.exec("create table t (id int)");
    db.file("t.json", r#"[{"id":1},{"id":2}]"#);
    db.pghaul("load t.json -t t").run().says("not a JSON object").says("jq -c '.[]'");
    assert_eq!(db.count("t"), 0);
}

#[test]
fn a_key_that_first_appears_late_is_never_lost() {
    let db = Db::new();
    db.exec("create table t (id int, note text, added int default 7)");
    let file = ids_then(r#"{"id":0,"note":"late"}"#);
    db.file("t.jsonl", &file);
    db.pghaul("load t.jsonl -t t --json").run().succeeds().counts("rows_inserted", MANY + 1);
    assert_eq!(db.rows("select * from t where id < 2 order by id"), ["0|late|7", "1|NULL|7"]);

    let piped =
        |options: &str| db.pghaul(&format!("load - -t t --format jsonl {options}")).stdin(&file).run();
    db.exec("truncate t");
    piped("").exits(3).says(&format!("line {}", MANY + 1)).says("\"note\"").says("--columns");
    piped("--columns id,note").succeeds();
    assert_eq!(db.count("t where note = 'late'"), 1);
}

#[test]
fn an_unknown_late_key_stops_a_merge_until_it_is_ignored() {
    let db = Db::new();
    db.exec("create table t (id int primary key)");
    db.file("t.jsonl", ids_then(r#"{"id":0,"deleted":true}"#));
    db.pghaul("load t.jsonl -t t --mode upsert").run().exits(3).says("--ignore deleted");
    db.pghaul("load t.jsonl -t t --mode upsert --ignore deleted").run().succeeds();
    assert_eq!(db.count("t"), MANY + 1);
    db.exec("truncate t");
    db.pghaul("load t.jsonl -t t").run().succeeds().says("no such column: \"deleted\"");
}

#[test]
fn create_sees_every_key() {
    let db = Db::new();
    db.file("t.ndjson", ids_then(r#"{"id":5e-1,"Seen At":"2024-03-04","zip":"123","big":1234567890123456789,"ok":true,"doc":[{}]}"#));
    db.pghaul("load t.ndjson -t t --create").run().succeeds();
    assert_eq!(crate::columns(&db), "id numeric, seen_at date, zip text, big bigint, ok boolean, doc jsonb");
}

#[test]
fn a_line_over_the_limit_is_refused() {
    let db = Db::new();
    db.exec("create table t (id int)");
    db.file("t.jsonl", format!("{{\"id\":1}}\n{{\"id\":{}}}", " ".repeat(2 << 20)));
    db.pghaul("load t.jsonl -t t --max-record-size 1MB").run().exits(3).says("line 2").says("limit");
}
