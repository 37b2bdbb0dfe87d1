//! Delimited text, JSON Lines and the small files that steer a load.

use std::io::{Cursor, Write};

use crate::support::{Db, Outcome};
use crate::{capped, is_refusal, table};

const SMALL_RECORDS: &str = "-t t --max-record-size 1MB";
const TOO_LARGE: &str = "than the limit of 1.0 MB";

/// Runs the program on a standard input that has `start`, and then `unit` without end.
fn endless(db: &Db, arguments: &str, start: &str, unit: &str) -> Outcome {
    let mut running = capped(db, arguments).spawn();
    let (mut pipe, start, block) = (running.take_stdin(), start.to_owned(), unit.repeat(10_000));
    std::thread::spawn(move || {
        let _ = pipe.write_all(start.as_bytes());
        while pipe.write_all(block.as_bytes()).is_ok() {}
    });
    running.wait()
}

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// A zip whose one member is a header and then a record of 4 GB.
fn zip_bomb() -> Vec<u8> {
    let blocks = |content: &[u8]| {
        let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::default());
        encoder.write_all(content).and_then(|()| encoder.flush()).unwrap();
        encoder.get_ref().clone()
    };
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    zip.start_file("t.csv", stored).unwrap();
    zip.write_all(&[blocks(b"id,note\n1,"), blocks(&[b'x'; 1_000_000]).repeat(4000)].concat()).unwrap();
    let mut bytes = zip.finish().unwrap().into_inner();
    // Both of the member's headers now say that these bytes are deflated, and how many they stand for.
    for method in [8, memchr::memmem::rfind(&bytes, b"PK\x01\x02").unwrap() + 10] {
        bytes[method] = 8;
        bytes[method + 14..method + 18].copy_from_slice(&4_000_000_010u32.to_le_bytes());
    }
    bytes
}

#[test]
fn a_record_without_end_is_refused_wherever_it_starts() {
    let db = table();
    for (flags, start, unit, line) in [
        ("", "", "name", 1),
        ("", "", "a,", 1),
        ("", "\"id", "\n", 1),
        ("", "id,note\n1,a\n2,\"open", "3,b\n", 3),
        ("", "id,note\n1,a\n", ",", 3),
        ("--skip-lines 1", "", "title", 1),
        ("--skip-footer 2", "id,note\n1,", "x", 2),
        ("--comment '#'", "id,note\n#", "x", 2),
        ("--max-rejects 100%", "id,note\n1,", "x", 2),
        ("--format text", "1\t", "\\\n", 1),
        ("--format jsonl", "{\"id\":1}\n{\"note\":", "[", 2),
    ] {
        let outcome = endless(&db, &format!("load - {SMALL_RECORDS} {flags}"), start, unit);
        is_refusal(&db, outcome.says(&format!("stdin line {line}")), TOO_LARGE);
    }
}

#[test]
fn the_default_limit_stops_an_unclosed_quote() {
    let db = table();
    let outcome = endless(&db, "load - -t t", "id,note\n1,\"", "xxxxxxxx");
    is_refusal(&db, outcome.says("a quote that is not closed"), "larger than the limit of 64.0 MB");
}

#[test]
fn a_bomb_is_unpacked_only_up_to_the_limit() {
    let db = table();
    let filling = [b'x'; 1_000_000];
    let zstd = |content: &[u8]| zstd::encode_all(content, 1).unwrap();
    db.file("bomb.zip", zip_bomb());
    db.file("bomb.gz", gzip(&[gzip(b"id,note\n1,"), gzip(&filling).repeat(4000)].concat()));
    db.file("bomb.zst", [zstd(b"id,note\n1,"), zstd(&filling).repeat(100_000)].concat());
    for name in ["bomb.zip", "bomb.gz", "bomb.zst"] {
        is_refusal(&db, capped(&db, &format!("load {name} {SMALL_RECORDS}")).run().says("line 2"), TOO_LARGE);
    }
    db.file("onion.gz", (0..4).fold(b"id\n1\n".to_vec(), |inner, _| gzip(&inner)));
    is_refusal(&db, capped(&db, "load onion.gz -t t").run(), "more than 3 times over");
}

#[test]
fn too_many_fields_are_refused() {
    let db = table();
    let list = |count, item: fn(u32) -> String| (0..count).map(item).collect::<Vec<_>>().join(",");
    db.file("record.csv", format!("id,note\n1,a\n{}\n", "1,".repeat(500_000)));
    db.file("keys.jsonl", format!("{{{}}}", list(20_001, |n| format!("\"k{n}\":1"))));
    db.file("columns.csv", format!("{}\n{}\n", list(1601, |n| format!("c{n}")), list(1601, |_| "1".into())));
    for (arguments, why) in [
        ("record.csv -t t", "more than 20,000 fields"),
        ("keys.jsonl -t t", "20,000 keys"),
        ("columns.csv -t wide --create", "1,600 columns"),
    ] {
        is_refusal(&db, capped(&db, &format!("load {arguments}")).run(), why);
    }
}

#[test]
fn a_message_stays_short_however_long_the_names_and_values_are() {
    let db = table();
    let long = "x".repeat(500_000);
    for (name, content) in [
        ("value.csv", format!("id,note\n{long},a\n")),
        ("name.csv", format!("id,{long}\n1,a\n")),
        ("twins.csv", format!("id,note,{long},{long}\nx,a,b,c\n")),
        ("key.jsonl", format!("{{\"id\":\"x\",\"note\":1,\"{long}\":1}}\n")),
    ] {
        db.file(name, content);
        is_refusal(&db, capped(&db, &format!("load {name} -t t")).run(), "xxx");
    }
}

#[test]
fn deep_nesting_is_refused_without_exhausting_a_stack() {
    let db = Db::new();
    db.exec("create table t (document jsonb, numbers int[])");
    let nested = |open: &str, close: &str| open.repeat(200_000) + "1" + &close.repeat(200_000);
    for (name, content, why) in [
        ("a.csv", format!("document\n{}\n", nested("[", "]")), "stack depth limit"),
        ("b.csv", format!("numbers\n{}\n", nested("{", "}")), "dimensions"),
        ("c.jsonl", format!("{{\"document\":{}}}", nested("{\"a\":", "}")), "stack depth limit"),
        ("d.jsonl", format!("{{\"numbers\":{}}}", nested("[", "]")), "dimensions"),
    ] {
        db.file(name, content);
        is_refusal(&db, capped(&db, &format!("load {name} -t t")).run(), why);
    }
    db.file("job.toml", format!("before = {}", nested("[", "]")));
    is_refusal(&db, capped(&db, "run job.toml").run(), "job.toml line 1");
}

#[test]
fn files_that_are_read_whole_have_a_limit() {
    let db = table();
    is_refusal(&db, endless(&db, "run /dev/stdin", "", "# note\n"), "larger than the 4 MB");
    is_refusal(&db, endless(&db, "sped load - ", "<nfeProc>", "<a/>"), "limit of 4 MB");
    is_refusal(&db, endless(&db, "sped load a.txt --layout /dev/stdin", "", "# note\n"), "4 MB");
    let manifest = std::fs::File::create(db.folder.path().join("manifest.json")).unwrap();
    manifest.set_len(1 << 30).unwrap();
    is_refusal(&db, capped(&db, "inventory load manifest.json -t objects").run(), "over 20 MB");
}
