//! Parquet files as a whole: order, bad rows and damage.

use crate::parquet_files::{bytes, file, numbers};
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
fn create_refuses_files_whose_types_differ() {
    let db = Db::new();
    for scale in [2, 4] {
        db.file(
            &format!("in/{scale}.parquet"),
            file(&format!("required int64 n (DECIMAL(12,{scale}));"), [[numbers([1])]]),
        );
    }
    db.pghaul("load in -t t --create").run().exits(1).says("numeric(12,2) in one input, and numeric(12,4)");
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
