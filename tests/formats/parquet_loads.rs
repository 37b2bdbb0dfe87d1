//! Parquet files as a whole: order, bad rows and damage.

use crate::parquet_files::{Leaf, bytes, file, numbers};
use crate::support::Db;

const FIELDS: &str = "required int64 id; required binary note (STRING);";

/// Ids from 1, in row groups of these sizes.
fn counting(sizes: &[i64]) -> Vec<u8> {
    let groups = sizes.iter().scan(1, |next, size| {
        let ids = *next..*next + size;
        *next = ids.end;
        Some([numbers(ids.clone()), bytes(ids.map(|id| format!("note {id}")))])
    });
    file(FIELDS, groups)
}

#[test]
fn rows_keep_their_order_across_row_groups() {
    let db = Db::new();
    db.exec("create table t (id bigint, remark text, n bigint, line bigint)");
    let content = counting(&[9000, 0, 1, 7000, 33, 5000]);
    db.file("t.parquet", &content);
    let shaping = "-t t -j 3 --map remark=note --set n=@row --set line=@line";
    for (input, stdin) in [("t.parquet", Vec::new()), ("- --format parquet", content)] {
        db.pghaul(&format!("load {input} {shaping}")).stdin(stdin).run().succeeds();
        assert_eq!(db.count("t where n = id and line = id and remark = 'note ' || id"), 21_034);
        db.exec("truncate t");
    }
}

#[test]
fn a_bad_value_is_named_by_its_row() {
    let db = Db::new();
    db.exec("create table t (id smallint, note text)");
    let groups = [[numbers([1]), bytes([b"a"])], [numbers([40_000, 3]), bytes([b"b", b"\xff"])]];
    db.file("t.parquet", file(FIELDS, groups));
    db.pghaul("load t.parquet -t t").run().exits(3).says("line 2, column id: \"40000\" is out of range");
    db.pghaul("load t.parquet -t t --max-rejects 2").run().exits(4).says("not valid UTF-8");
    assert_eq!(db.rows("table t"), ["1|a"]);
}

#[test]
fn a_duration_needs_its_unit() {
    let db = Db::new();
    db.exec("create table t (wait interval)");
    db.file("t.parquet", file("required int64 wait;", [[numbers([1_500_000])]]));
    db.pghaul("load t.parquet -t t").run().exits(3).says("has no unit");
    db.pghaul("load t.parquet -t t --expr \"wait=(wait || ' microseconds')::interval\"").run().succeeds();
    assert_eq!(db.rows("table t"), ["00:00:01.5"]);

    db.exec("create table lists (waits interval[])");
    db.pghaul("load - -t lists --format jsonl")
        .stdin("{\"waits\": [1500000]}\n")
        .run()
        .exits(3)
        .says("has no unit");
}

#[test]
fn create_takes_a_type_that_holds_the_values_of_all_files() {
    let db = Db::new();
    let write = |name: &str, fields: &str, leaves: [Leaf; 4]| db.file(name, file(fields, [leaves]));
    let first = "required int64 n (DECIMAL(12,2)); required int32 i; optional int32 late (UNKNOWN); required int32 odd;";
    write("in/a.parquet", first, [numbers([1]), numbers([2]), numbers([]).levels(&[0], &[]), numbers([4])]);
    let second = "required int64 n (DECIMAL(12,4)); required int64 i; required int32 late (DATE); required binary odd (STRING);";
    write("in/b.parquet", second, [numbers([1]), numbers([1 << 40]), numbers([0]), bytes(["x"])]);
    db.pghaul("load in -t t --create")
        .run()
        .exits(1)
        .says("odd is integer in in/a.parquet, and text in in/b.parquet");
    db.pghaul("load in -t t --create --ignore odd").run().succeeds();
    assert_eq!(crate::columns(&db), "n numeric(14,4), i bigint, late date");
    assert_eq!(db.rows("table t order by i"), ["0.0100|2|NULL", "0.0001|1099511627776|1970-01-01"]);
}

#[test]
fn the_folders_of_partitions_fill_their_columns() {
    let db = Db::new();
    for folder in
        ["day=2024-03-14/shop=a%2Fb", "day=2024-03-15/shop=__HIVE_DEFAULT_PARTITION__", "_temporary/0"]
    {
        db.file(&format!("in/{folder}/part-0.parquet"), counting(&[1]));
    }
    db.pghaul("load in -t t --create --once").run().succeeds().says("left out 1 file: _temporary");
    assert_eq!(crate::columns(&db), "id bigint, note text, day date, shop text");
    assert_eq!(db.rows("table t order by day"), ["1|note 1|2024-03-14|a/b", "1|note 1|2024-03-15|NULL"]);

    db.file("in/day=2024-03-16/shop=c/part-0.parquet", counting(&[1]));
    db.pghaul("load in -t t --once --json").run().succeeds().counts("rows_inserted", 1);
    db.pghaul("load in -t t --mode sync --key day --json").run().succeeds().counts("rows_unchanged", 3);

    db.exec("alter table t drop shop");
    std::fs::rename(db.folder.path().join("in/day=2024-03-16"), db.folder.path().join("in/done")).unwrap();
    db.pghaul("load in -t t --once --json").run().succeeds().counts("rows_read", 0);

    // A table without such columns isn't concerned, and what it has loaded stays loaded once it has them.
    db.exec("create table plain (id int primary key, note text)");
    db.pghaul("load in -t plain --mode upsert --once --json").run().succeeds().counts("rows_inserted", 1);
    db.exec("alter table plain add day date");
    db.pghaul("load in -t plain --mode upsert --once --json").run().succeeds().counts("rows_read", 0);
}

#[test]
fn the_folder_of_a_versioned_table_is_refused() {
    for (log, format) in
        [("_delta_log/0.json", "Delta Lake"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/a", "Hudi")]
    {
        let db = Db::new();
        db.file("in/part-0.parquet", counting(&[2]));
        db.file(&format!("in/{log}"), "{}");
        db.pghaul("load in -t t --create").run().exits(1).says(format).says("outdated rows");
        db.pghaul("load in -t t --create --member '*.parquet'").run().succeeds();
        assert_eq!(db.count("t"), 2);
    }
}

#[test]
fn a_file_without_an_extension_is_recognized() {
    let db = Db::new();
    db.file("000000_0", counting(&[2]));
    db.pghaul("load 000000_0 -t t --create").run().exits(1).says("--format parquet");
}

#[test]
fn a_stopped_load_continues_in_either_typed_format() {
    let lines: String = (1..=5000).map(|id| format!("{{\"id\":{id},\"note\":\"note {id}\"}}\n")).collect();
    for (name, content) in [("t.parquet", counting(&[3000, 2000])), ("t.jsonl", lines.into_bytes())] {
        let db = Db::new();
        db.exec("create table t (id bigint constraint early check (id < 3500), note text)");
        db.file(name, content);
        let load = || db.pghaul(&format!("load {name} -t t --commit-every 1000 --json")).run();
        load().exits(3).counts("rows_inserted", 3000);
        db.exec("alter table t drop constraint early");
        load().succeeds().counts("rows_skipped", 3000);
        assert_eq!(
            db.rows("select count(*), count(distinct id) from t where note = 'note ' || id"),
            ["5000|5000"]
        );
    }
}

#[test]
fn a_file_without_rows_loads_nothing() {
    let db = Db::new();
    db.file("t.parquet", counting(&[]));
    db.pghaul("load t.parquet -t t --create --json").run().succeeds().counts("rows_read", 0);
    assert_eq!(crate::columns(&db), "id bigint, note text");
}

#[test]
fn damaged_files_load_nothing() {
    let db = Db::new();
    db.exec("create table t (id bigint, note text)");
    let whole = counting(&[3000, 3000]);
    let mut overwritten = whole.clone();
    overwritten[whole.len() / 3..whole.len() * 2 / 3].fill(0xff);
    let cases = [(&whole[..whole.len() - 9], "cut off"), (b"id\n1\n", "--format"), (&overwritten, "damaged")];
    for (content, why) in cases {
        db.file("t.parquet", content);
        let outcome = db.pghaul("load t.parquet -t t").run().says("t.parquet").says(why);
        assert!(matches!(outcome.code, 1 | 3), "{outcome}");
        assert_eq!(db.count("t"), 0);
    }
}
