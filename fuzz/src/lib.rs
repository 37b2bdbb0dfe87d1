//! What the targets share: their seeds, a file for each input, and a table with every kind of column.

use std::path::PathBuf;
use std::{env, fs, process};

use pghaul::internals::{Column, ColumnType, NumericLimits, Stage, Stages};
use pghaul::{LoadOptions, Origin};

/// Writes a target's first inputs to the folder that `PGHAUL_FUZZ_SEEDS` names, if it names one.
pub fn sow(seeds: impl IntoIterator<Item: AsRef<[u8]>>) {
    let Some(folder) = env::var_os("PGHAUL_FUZZ_SEEDS").map(PathBuf::from) else { return };
    for (number, seed) in seeds.into_iter().enumerate() {
        fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
    }
}

/// A private file with this content. The next one with the same extension takes its place.
pub fn file(extension: &str, content: &[u8]) -> PathBuf {
    use std::os::unix::fs::PermissionsExt;
    let path = env::temp_dir().join(format!("pghaul-fuzz-{}.{extension}", process::id()));
    fs::write(&path, content).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    path
}

/// A type for each encoder and each way that a modifier changes it, with a value that it takes.
pub fn types() -> Vec<(ColumnType, &'static str)> {
    use ColumnType::*;
    let numeric = |precision, scale| Numeric(Some(NumericLimits { precision, scale }));
    let array = |element| Array { element_oid: 1, element: Box::new(element) };
    vec![
        (Int4, "-12"),
        (Text { max_chars: None }, "note"),
        (Date, "2024-02-29"),
        (Numeric(None), "-1234.50e-2"),
        (TimestampTz { precision: None }, "2024-03-31T02:30:00.123456+05:30"),
        (Jsonb, r#"{"a":[1e5,null,"\u00e9\ud83d\ude00"]}"#),
        (array(Int8), "{{1,2},{NULL,9223372036854775807}}"),
        (array(Date), "{2024-01-31}"),
        (Bool, "true"),
        (Float8, "1.7e308"),
        (Int2, "32767"),
        (Int8, "-9223372036854775808"),
        (Float4, "-Infinity"),
        (numeric(5, 2), "999.994"),
        (numeric(3, -2), "99949"),
        (numeric(1000, 1000), "0.00001"),
        (Text { max_chars: Some(3) }, "éé   "),
        (Char { chars: Some(4) }, "é"),
        (Time { precision: Some(0) }, "23:59:59.5"),
        (TimeTz { precision: None }, "24:00:00-15:59"),
        (Timestamp { precision: Some(3) }, "9999-12-31 23:59:59.9995"),
        (TimestampTz { precision: Some(0) }, "2024-03-31 02:30 UTC"),
        (Interval { typmod: -1 }, "-1 year 2 mons 99999999 days 04:05:06.7"),
        (Interval { typmod: 0x7fff_0002 }, "P1Y2M3DT4H5M6.789S"),
        (Uuid, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        (Json, "[true, {}]"),
        (Bytea, "\\x00ff"),
        (Inet, "::ffff:1.2.3.4/120"),
        (Cidr, "10.1.0.0/16"),
        (Enum { labels: vec!["sad".into(), "ok".into()] }, "ok"),
        (array(Text { max_chars: Some(5) }), r#"{"a\"b", c d ,""}"#),
        (array(Jsonb), r#"{"{\"a\":1}"}"#),
        (Other { holds_dates: true }, "[2024-01-01,2024-02-01)"),
    ]
}

/// Columns `a` to `j`, of the first ten types.
pub fn columns() -> Vec<Column> {
    ('a'..='j').zip(types()).map(|(name, (kind, _))| Column::new(name, kind, "some type")).collect()
}

/// Options under which a bad row doesn't hide the rows after it.
pub fn options() -> LoadOptions {
    let mut options = LoadOptions::new("t");
    options.rejects.max_rejects = "100%".parse().unwrap();
    options.reading.max_record_size = Some(1 << 20);
    options
}

/// Takes a file through every stage, and gives its number of records unless it is refused.
pub fn load(origin: &Origin, columns: Vec<Column>, options: &LoadOptions) -> Option<u64> {
    let stages = Stages::new(origin.clone(), columns, options).ok()?;
    let (cut, parsed) = stages.run(Stage::Parse).ok()?;
    assert_eq!(cut, parsed, "the cutter and the parser count different records");
    if let Ok((_, encoded)) = stages.run(Stage::Encode) {
        assert!(encoded <= cut, "{cut} records became {encoded} rows");
    }
    Some(cut)
}

/// As `--create` does: infers the columns, and then loads the file into them.
pub fn create(origin: &Origin, mut options: LoadOptions) {
    options.shaping.create = true;
    let Ok(stages) = Stages::new(origin.clone(), Vec::new(), &options) else { return };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    if let Ok(columns) = runtime.block_on(stages.infer()) {
        load(origin, columns, &options);
    }
}
