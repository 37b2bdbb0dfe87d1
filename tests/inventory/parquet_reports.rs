//! Reports in Parquet.

use std::sync::Arc;

use parquet::data_type::{ByteArrayType, Int64Type};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::reports::{Report, held};
use crate::support::Db;

const SCHEMA: &str = "message s3.inventory {  required binary bucket (UTF8);  required binary key (UTF8);  \
                      optional binary e_tag (UTF8);  optional int64 size;  optional int64 last_modified_date (TIMESTAMP_MILLIS);}";

fn file(key: &str, size: i64) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(SCHEMA).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    for text in ["a", key, "tag"] {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<ByteArrayType>().write_batch(&[text.into()], Some(&[1]), None).unwrap();
        column.close().unwrap();
    }
    for number in [size, 1_714_564_800_123] {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<Int64Type>().write_batch(&[number], Some(&[1]), None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn a_parquet_report_is_verified_and_fills_the_same_columns_with_its_keys_as_they_are() {
    let db = Db::new();
    Report::csv("a", 1, "Bucket, Key, ETag, Size, LastModifiedDate", &["k|e|1|"]).load(&db, "").succeeds();
    let mut report = Report::of_files("a", 2, "Parquet", SCHEMA, vec![file("a+b%20", 5), file("c", 6)]);
    report.load(&db, "").succeeds().never_says("new fields");
    let row = "select key, e_tag, last_modified_date = '2024-05-01 12:00:00.123Z' from inv where size = 5";
    assert_eq!(db.value(row), "a+b%20|tag|t");

    report.data[1].1 = file("d", 6);
    report.manifest["creationTimestamp"] = "1717376400000".into();
    report.load(&db, "").exits(3).says("its MD5 is not the one in the manifest");
    assert_eq!(held(&db), ["a|2|2|11"]);
}
