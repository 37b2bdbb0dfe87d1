//! Small Parquet files that stand for huge ones. No writer makes them, so they are spelt out here.

#![cfg(feature = "parquet")]

use crate::support::Db;
use crate::{capped, is_refusal, table};

const TOO_LARGE: &str = "more than the limit of 256.0 MB";

const BYTE_ARRAY: u64 = 6;
const REQUIRED: u64 = 0;
const REPEATED: u64 = 2;
const PLAIN: u64 = 0;
const RLE: u64 = 3;
const RLE_DICTIONARY: u64 = 8;

/// A value in Thrift's compact protocol, with the code of its type.
#[derive(Clone)]
struct Thrift(u8, Vec<u8>);

fn varint(number: u64) -> Vec<u8> {
    if number < 128 { vec![number as u8] } else { [vec![number as u8 | 128], varint(number >> 7)].concat() }
}

fn int(number: u64) -> Thrift {
    Thrift(5, varint(number << 1))
}

fn long(number: u64) -> Thrift {
    Thrift(6, varint(number << 1))
}

fn name() -> Thrift {
    Thrift(8, b"\x04note".into())
}

fn list(items: Vec<Thrift>) -> Thrift {
    let start = [vec![0xf0 | items.first().map_or(12, |item| item.0)], varint(items.len() as u64)];
    Thrift(9, start.into_iter().chain(items.into_iter().map(|item| item.1)).flatten().collect())
}

fn fields<const N: usize>(fields: [(u8, Thrift); N]) -> Thrift {
    let mut last = 0;
    let bytes =
        fields.map(|(id, value)| [vec![(id - std::mem::replace(&mut last, id)) << 4 | value.0], value.1]);
    Thrift(12, [bytes.concat().concat(), vec![0]].concat())
}

fn data_page(values: u64, encoding: u64, unpacked: Option<u64>, body: &[u8]) -> Vec<u8> {
    let own = fields([(1, int(values)), (2, int(encoding)), (3, int(RLE)), (4, int(RLE))]);
    let size = body.len() as u64;
    [&fields([(1, int(0)), (2, int(unpacked.unwrap_or(size))), (3, int(size)), (5, own)]).1, body].concat()
}

fn dictionary_page(values: u64, body: &[u8]) -> Vec<u8> {
    let (own, size) = (fields([(1, int(values)), (2, int(PLAIN))]), int(body.len() as u64));
    [&fields([(1, int(2)), (2, size.clone()), (3, size), (7, own)]).1, body].concat()
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

/// One column of strings, under `depth` groups.
fn file(depth: usize, repetition: u64, rows: u64, pages: &[u8]) -> Vec<u8> {
    let mut schema = vec![fields([(4, name()), (5, int(1))])];
    schema.extend(vec![fields([(3, int(REQUIRED)), (4, name()), (5, int(1))]); depth]);
    schema.push(fields([(1, int(BYTE_ARRAY)), (3, int(repetition)), (4, name()), (6, int(0))]));
    let size = long(pages.len() as u64);
    let column = fields([
        (1, int(BYTE_ARRAY)),
        (2, list(vec![int(PLAIN)])),
        (3, list(vec![name()])),
        (4, int(0)),
        (5, long(rows)),
        (6, size.clone()),
        (7, size.clone()),
        (9, long(4)),
    ]);
    let group = fields([(1, list(vec![fields([(2, long(4)), (3, column)])])), (2, size), (3, long(rows))]);
    let footer = fields([(1, int(1)), (2, list(schema)), (3, long(rows)), (4, list(vec![group]))]).1;
    [b"PAR1", pages, &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()
}

/// `rows` times the one entry of a dictionary.
fn repetitions(entry_bytes: usize, rows: u64) -> Vec<u8> {
    let indexes = data_page(rows, RLE_DICTIONARY, None, &[vec![1], varint(rows << 1), vec![0]].concat());
    [dictionary_page(1, &sized(&vec![b'x'; entry_bytes])), indexes].concat()
}

#[track_caller]
fn refuses(db: &Db, content: Vec<u8>, why: &str) {
    db.file("t.parquet", content);
    is_refusal(db, capped(db, "load t.parquet -t t").run(), why);
}

#[test]
fn the_same_structure_loads_within_the_limits() {
    let db = table();
    db.file("t.parquet", file(0, REQUIRED, 40, &repetitions(10, 40)));
    capped(&db, "load t.parquet -t t").run().succeeds();
    assert_eq!(db.count("t where note = 'xxxxxxxxxx'"), 40);
}

#[test]
fn a_deep_schema_is_refused_without_exhausting_the_stack() {
    let db = table();
    for depth in [101, 200_000] {
        refuses(&db, file(depth, REQUIRED, 1, &repetitions(1, 1)), "nested over 100 deep");
    }
}

#[test]
fn pages_that_would_fill_the_memory_are_refused_unread() {
    let db = table();
    let billion = 1_000_000_000;
    refuses(&db, file(0, REQUIRED, 1, &data_page(1, PLAIN, Some(billion), &sized(b"x"))), TOO_LARGE);
    refuses(&db, file(0, REQUIRED, 1, &dictionary_page(billion, &sized(b"x"))), TOO_LARGE);

    // One row, whose list has a billion entries.
    let run = |count: u64, value: u8| [varint(count << 1), vec![value]].concat();
    let levels = [sized(&[run(1, 0), run(billion - 1, 1)].concat()), sized(&run(billion, 1))].concat();
    let entries = data_page(billion, RLE_DICTIONARY, None, &[levels, vec![1], run(billion, 0)].concat());
    refuses(&db, file(0, REPEATED, 1, &[dictionary_page(1, &sized(b"x")), entries].concat()), TOO_LARGE);
}

#[test]
fn a_dictionary_cannot_multiply_a_large_value() {
    refuses(&table(), file(0, REQUIRED, 1000, &repetitions(10_000_000, 1000)), TOO_LARGE);
}
