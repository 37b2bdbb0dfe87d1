//! gzip, zstd, and the containers that aren't read.

use std::io::Write;

use crate::packing::{csv, gzip, holds, one, zstd};
use crate::{refused, table};

#[test]
fn every_member_and_frame_is_read_whatever_the_name_says() {
    let db = table();
    let text = csv(1..=9000);
    let (front, back) = text.split_at(300_001);
    let skippable = b"\x50\x2a\x4d\x18\x02\0\0\0ab".to_vec();
    for (name, content) in [
        ("a.csv.gz", [gzip(front), gzip(""), gzip(back)].concat()),
        ("padded.csv.gz", [gzip(&text), vec![0; 512]].concat()),
        ("a.csv.zst", [skippable, zstd(front), zstd(back)].concat()),
        ("packed.csv", gzip(&text)),
        ("twice.csv.gz", gzip(gzip(&text))),
        ("plain.csv.gz", text.clone().into()),
        ("plain.csv.zip", text.clone().into()),
    ] {
        db.file(name, content);
        db.pghaul(&format!("load {name} -t t")).run().succeeds();
        holds(&db, &text);
    }
}

#[test]
fn damage_is_named_and_loads_nothing() {
    let db = table();
    let text = csv(1..=9000);
    for (format, packed, checksum_from_end) in [("gzip", gzip(&text), 8), ("zstd", zstd(&text), 4)] {
        let mut wrong_sum = packed.clone();
        wrong_sum[packed.len() - checksum_from_end] ^= 1;
        for (content, message) in [
            (packed[..packed.len() / 2].to_vec(), format!("the {format} data is cut off")),
            (packed[..packed.len() - 1].to_vec(), format!("the {format} data is cut off")),
            (packed[..5].to_vec(), format!("the {format} data is cut off")),
            ([&packed[..], &packed[..20]].concat(), format!("the {format} data is cut off")),
            (wrong_sum, "checksum (CRC) is wrong".to_owned()),
            (
                [&packed[..], b"9001,lost row\n"].concat(),
                format!("other bytes follow the end of the {format}"),
            ),
        ] {
            db.file("a", content);
            refused(&db, "a", &message);
        }
    }
}

#[test]
fn a_zstd_window_past_the_limit_is_refused() {
    let db = table();
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(27).unwrap();
    encoder.write_all(&one(1)).unwrap();
    encoder.flush().unwrap();
    db.file("a.zst", encoder.finish().unwrap());
    refused(&db, "a.zst", "window of over 32 MB").says("zstd -dc");
}

#[test]
fn other_containers_are_refused_by_name() {
    let db = table();
    let tar = [&[b'a'; 257][..], b"ustar\x0000", &[0; 759]].concat();
    for (content, name) in [
        (b"BZh91AY&SY...".to_vec(), "bzip2"),
        (b"\xfd7zXZ\0...".to_vec(), "xz"),
        (b"7z\xbc\xaf\x27\x1c...".to_vec(), "7z"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1...".to_vec(), "Excel"),
        (gzip(&tar), "tar"),
        (tar, "tar"),
    ] {
        db.file("a.csv", content);
        refused(&db, "a.csv", &format!("a.csv: {name} ")).says("not supported");
    }
    db.file("in/a.csv", one(1));
    db.file("in/b.csv.xz", b"\xfd7zXZ\0...");
    refused(&db, "in", "b.csv.xz: xz files");
}
