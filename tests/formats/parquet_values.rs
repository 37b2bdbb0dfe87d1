//! Each Parquet type, on the binary path, on the text path and through a reject file.

use crate::parquet_files::{Leaf, bytes, file, numbers};
use crate::support::Db;

/// Loads a file into `t` in each of the three ways, and checks its rows.
#[track_caller]
fn stores(db: &Db, columns: &str, content: Vec<u8>, expected: &[&str]) {
    db.exec(&format!("drop table if exists t; create table t (n bigint, {columns}, odd tsvector)"));
    db.file("t.parquet", content);
    let stored = || {
        let names = db.value("select string_agg(attname, ',' order by attnum) from pg_attribute where attrelid = 't'::regclass and attnum > 1 and attname <> 'odd'");
        db.rows(&format!("select {names} from t order by n"))
    };
    let load = |arguments: &str| {
        db.pghaul(&format!("load {arguments} -t t --set n=@row --timezone America/New_York")).run()
    };
    db.exec("set timezone = 'UTC'");
    for way in ["--decimal comma", "--set odd=text"] {
        load(&format!("t.parquet {way}")).succeeds();
        assert_eq!(stored(), expected, "{way}");
        db.exec("truncate t");
    }
    for flags in ["", "--decimal comma"] {
        db.exec("truncate t; alter table t add constraint never check (false)");
        load(&format!("t.parquet --max-rejects 100% --reject-file bad.csv {flags}")).exits(4);
        db.exec("alter table t drop constraint never");
        load(&format!("bad.csv {flags}")).succeeds();
        assert_eq!(stored(), expected, "from {}", db.folder.read("bad.csv"));
        for name in ["bad.csv", "bad.csv.jsonl"] {
            std::fs::remove_file(db.folder.path().join(name)).unwrap();
        }
    }
}

#[test]
fn numbers_are_exact() {
    let db = Db::new();
    let fields = "required int64 u (UINT_64); required int32 w (UINT_32); required int32 d (DECIMAL(9,3));
        required fixed_len_byte_array(16) wide (DECIMAL(38,10)); required int64 whole (DECIMAL(18,2));
        required double f; required fixed_len_byte_array(2) h (FLOAT16); optional boolean b;";
    let leaves = [
        numbers([-1, 0, 7]),
        numbers([-1, 0, 7]),
        numbers([-5, 0, 999_999_995]),
        bytes([1 - 10i128.pow(38), 1, 100_000_000_010_000].map(i128::to_be_bytes)),
        numbers([1200, 0, -100]),
        numbers([0.1, f64::NEG_INFINITY, f64::NAN].map(|float| float.to_bits() as i64)),
        bytes([0x3e00, 0x8001, 0x7c00].map(u16::to_le_bytes)),
        numbers([1, 0]).levels(&[1, 0, 1], &[]),
    ];
    let expected = [
        "18446744073709551615|4294967295|-0.01|-9999999999999999999999999999.9999999999|12|0.1|1.5|t",
        "0|0|0.00|0.0000000001|0|-Infinity|-5.9604645e-08|NULL",
        "7|7|1000000.00|10000.0000010000|-1|NaN|Infinity|f",
    ];
    let columns = "u numeric, w bigint, d numeric(9,2), wide numeric, whole int, f float8, h real, b bool";
    stores(&db, columns, file(fields, [leaves]), &expected);
}

#[test]
fn whole_floats_keep_all_their_digits_and_plain_bytes_fill_a_uuid() {
    let fields = "required float a; required float b; required double c; required binary id;";
    let single = || numbers([123_456_792f32.to_bits().into()]);
    let leaves = [single(), single(), numbers([2f64.powi(60).to_bits() as i64]), bytes([[0xab; 16]])];
    let expected = ["123456792|123456792|1152921504606846976|abababab-abab-abab-abab-abababababab"];
    stores(&Db::new(), "a bigint, b float8, c bigint, id uuid", file(fields, [leaves]), &expected);
}

#[test]
fn instants_keep_their_moment_and_local_times_take_the_zone() {
    let db = Db::new();
    let fields =
        "required int64 instant (TIMESTAMP(MILLIS,true)); required int64 local (TIMESTAMP(MICROS,false));
        required int64 fine (TIMESTAMP(NANOS,false)); required int96 spark; required int32 day (DATE);
        required int32 clock (TIME(MILLIS,false));";
    let leaves = [
        numbers([1_730_597_400_123, -62_167_219_200_000]),
        numbers([1_730_597_400_000_001, i64::MAX]),
        numbers([1_730_597_400_000_000_600, -1000]),
        numbers([1_730_597_400_000_001_000, -1]),
        numbers([19_782, -i64::from(i32::MAX)]),
        numbers([3_723_004, 0]),
    ];
    let expected = [
        "2024-11-03 01:30:00.123+00|2024-11-03 06:30:00.000001+00|2024-11-03 01:30:00.000001|2024-11-03 01:30:00.000001+00|2024-02-29|01:02:03.004",
        "0001-01-01 00:00:00+00 BC|infinity|1969-12-31 23:59:59.999999|1970-01-01 00:00:00+00|-infinity|00:00:00",
    ];
    let columns =
        "instant timestamptz, local timestamptz, fine timestamp, spark timestamptz, day date, clock time";
    stores(&db, columns, file(fields, [leaves]), &expected);
}

#[test]
fn strings_and_bytes() {
    let db = Db::new();
    let fields =
        "optional binary s (STRING); required binary old; required binary raw; required binary doc (STRING);
        required fixed_len_byte_array(16) id (UUID); required fixed_len_byte_array(12) span (INTERVAL);";
    let leaves = [
        bytes([""]).levels(&[1, 0], &[]),
        bytes(["é", "a,\"b\"\n"]),
        bytes([&b"\0\xff\\"[..], b""]),
        bytes([r#"{"a":1}"#, "[]"]),
        bytes([[0x11; 16], [0; 16]]),
        bytes([[14, 0, 0, 0, 3, 0, 0, 0, 0xe9, 3, 0, 0], [0; 12]]),
    ];
    let expected = [
        r#"|é|\x00ff5c|{"a": 1}|11111111-1111-1111-1111-111111111111|1 year 2 mons 3 days 00:00:01.001"#,
        "NULL|a,\"b\"\n|\\x|[]|00000000-0000-0000-0000-000000000000|00:00:00",
    ];
    stores(
        &db,
        "s text, old text, raw bytea, doc jsonb, id uuid, span interval",
        file(fields, [leaves]),
        &expected,
    );
}

const NESTED: &str = "
    optional group tags (LIST) { repeated group list { optional binary element (STRING); } }
    repeated int32 bare;
    required group grid (LIST) { repeated group list { required group element (LIST) { repeated int32 array; } } }
    optional group place { optional binary city (STRING); required int32 since (DATE); }
    required group counts (MAP) { repeated group key_value { required int32 key; optional double value; } }";

fn nested() -> [Leaf; 7] {
    [
        bytes(["a\"\\", "NULL"]).levels(&[3, 2, 3, 1, 0], &[0, 1, 1, 0, 0]),
        numbers([1, 2, 3]).levels(&[1, 1, 0, 1], &[0, 1, 0, 0]),
        numbers([1, 2, 3, 4, 5]).levels(&[2, 2, 2, 2, 0, 2], &[0, 2, 1, 2, 0, 0]),
        bytes(["Oslo"]).levels(&[2, 1, 0], &[]),
        numbers([0, 1]).levels(&[1, 1, 0], &[]),
        numbers([1, 2, 3]).levels(&[1, 1, 0, 1], &[0, 1, 0, 0]),
        numbers([1.5, f64::NAN].map(|float| float.to_bits() as i64)).levels(&[2, 1, 0, 2], &[0, 1, 0, 0]),
    ]
}

#[test]
fn lists_become_arrays_and_structs_and_maps_become_json() {
    let db = Db::new();
    let expected = [
        r#"{"a\"\\",NULL,"NULL"}|{1,2}|{{1,2},{3,4}}|{"city": "Oslo", "since": "1970-01-01"}|{"1": 1.5, "2": null}"#,
        r#"{}|{}|{}|{"city": null, "since": "1970-01-02"}|{}"#,
        r#"NULL|{3}|{{5}}|NULL|{"3": "NaN"}"#,
    ];
    let columns = "tags text[], bare bigint[], grid int[], place jsonb, counts jsonb";
    stores(&db, columns, file(NESTED, [nested()]), &expected);
}

#[test]
fn create_takes_the_types_of_the_file() {
    let db = Db::new();
    let fields =
        format!("required int32 Price (DECIMAL(9,3)); required int64 at (TIMESTAMP(NANOS,true)); {NESTED}");
    db.file(
        "t.parquet",
        file(&fields, [[numbers([1, 2, 3]), numbers([1, 2, 3])].into_iter().chain(nested())]),
    );
    db.pghaul("load t.parquet -t t --create --json").run().succeeds().counts("rows_inserted", 3);
    assert_eq!(
        crate::columns(&db),
        "price numeric(9,3), at timestamp with time zone, tags text[], bare integer[], grid jsonb, place jsonb, counts jsonb"
    );
}

#[test]
fn decimals_of_any_size_agree_with_the_server() {
    let db = Db::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let shortest = |n: &i64| n.to_be_bytes()[((n ^ n >> 63).leading_zeros() as usize - 1) / 8..].to_vec();
    for scale in [0, 2, 5, 8, 13] {
        let unscaled: Vec<i64> = (0..300)
            .map(|_| rng.i64(-999_999..999_999) / 10i64.pow(rng.u32(..7)) * 10i64.pow(rng.u32(..12)))
            .collect();
        let decimal = format!("(DECIMAL(18,{scale}))");
        let fields = format!("required int64 n; required int64 a {decimal}; required binary b {decimal};");
        db.file(
            "t.parquet",
            file(
                &fields,
                [[
                    numbers(unscaled.clone()),
                    numbers(unscaled.clone()),
                    bytes(unscaled.iter().map(shortest)),
                ]],
            ),
        );
        db.exec("drop table if exists t; create table t (n bigint, a numeric, b numeric(30,3))");
        db.pghaul("load t.parquet -t t").run().succeeds();
        let exact = format!("(n || 'e-{scale}')::numeric");
        assert_eq!(
            db.count(&format!("t where a::text = {exact}::text and b::text = {exact}::numeric(30,3)::text")),
            300
        );
    }
}
