//! Zips as programs write them, and as accidents leave them.

use std::io::{Cursor, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::packing::{Member, csv, deflated, gzip, holds, one, stored, zip, zstd};
use crate::{loaded, refused, table};

#[test]
fn zip64_data_descriptors_comments_and_padding_change_nothing() {
    let db = table();
    let text = csv(1..=6000);
    let mut zip64 = ZipWriter::new(Cursor::new(Vec::new()));
    zip64.set_raw_zip64_extensible_data_sector(Box::new([]));
    zip64.add_directory("sub", SimpleFileOptions::default()).unwrap();
    zip64.start_file("sub/a.csv", SimpleFileOptions::default().large_file(true)).unwrap();
    zip64.write_all(text.as_bytes()).unwrap();
    let mut streamed = ZipWriter::new_stream(Vec::new());
    streamed.set_comment("made on Monday").unwrap();
    streamed.start_file("a.csv", SimpleFileOptions::default()).unwrap();
    streamed.write_all(text.as_bytes()).unwrap();
    for archive in [
        zip64.finish().unwrap().into_inner(),
        streamed.finish().unwrap().into_inner(),
        [zip(&[stored("a.csv", &text)]), vec![0; 700]].concat(),
        zip(&[stored("a.csv.gz", gzip(&text))]),
        zip(&[Member { method: 93, stored: zstd(&text), ..stored("a.csv", &text) }]),
    ] {
        db.file("no-extension", archive);
        db.pghaul("load no-extension -t t").run().succeeds();
        holds(&db, &text);
    }
}

#[test]
fn deflate64_reaches_further_back_than_deflate() {
    let db = table();
    let first = format!("id,note\n1,far\n2,{}\n", "x".repeat(32_769 - 9));
    let length = first.len() as u16;
    // A stored block, then a fixed one that copies 6 bytes (code 260) from 32,769 back (code 30).
    let bits = ["1", "10", "0000100", "11110", "00000000000000", "0000000"].concat();
    let byte = |bits: &[u8]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | (bit - b'0'));
    let copy: Vec<u8> = bits.as_bytes().chunks(8).map(byte).collect();
    let packed =
        [&[0][..], &length.to_le_bytes(), &(!length).to_le_bytes(), first.as_bytes(), &copy].concat();
    db.file("a.zip", zip(&[Member { method: 9, stored: packed, ..stored("a.csv", first + "1,far\n") }]));
    assert_eq!(loaded(&db, "a.zip").0, "1,2,1");
}

#[test]
fn members_are_read_by_several_workers_at_once() {
    let db = table();
    let members: Vec<_> =
        (0..20).map(|n| deflated(&format!("{n}.csv"), csv(n * 500 + 1..=n * 500 + 500))).collect();
    db.file("a.zip", zip(&members));
    db.pghaul("load a.zip -t t -j 3").run().succeeds();
    holds(&db, &csv(1..=10_000));
}

#[test]
fn an_error_names_archive_member_and_line() {
    let db = table();
    db.file("a.zip", zip(&[deflated("a.csv", one(1)), deflated("sub/b.csv", "id,note\n1,a\nx,b\n")]));
    refused(&db, "a.zip", "a.zip:sub/b.csv line 3, column id").exits(3);
}

#[test]
fn damage_is_named_and_loads_nothing() {
    let db = table();
    let good = deflated("a.csv", csv(1..=9000));
    let with = |member: Member| zip(&[deflated("0.csv", one(0)), member]);
    let whole = with(good.clone());
    let inner_zip = zip(&[stored("inner.zip", zip(&[stored("b.csv", one(1))])), good.clone()]);
    let mut wrapped = vec![stored("x", ""); 65_536];
    wrapped.insert(0, stored("a.csv", one(1)));
    for (archive, message) in [
        (whole[..whole.len() / 2].to_vec(), "a.zip: the zip is cut off"),
        (whole[..whole.len() - 1].to_vec(), "cut off"),
        (inner_zip[..1000].to_vec(), "the zip"),
        (with(Member { crc: 1, ..good.clone() }), "the zip data is damaged: its checksum (CRC)"),
        (with(Member { size: 1000, ..good.clone() }), "longer than the directory says"),
        (with(Member { size: good.size + 1, ..good.clone() }), "shorter than the directory says"),
        (with(Member { stored: good.stored[..9000].to_vec(), ..good.clone() }), "cut off"),
        (with(Member { flags: 1, ..good.clone() }), "a.zip:a.csv: the member is encrypted"),
        (with(Member { method: 12, ..good.clone() }), "bzip2"),
        (zip(&[good.clone(), stored("b.csv", one(1)), good.clone()]), "more than one member of this name"),
        ([&whole[..], b"1,more\n"].concat(), "other bytes follow"),
        ([zip(&[stored("a.csv", one(1))]), zip(&[stored("b.csv", one(2))])].concat(), "the zip"),
        ([zip(&[stored("a.csv", one(1))]), whole.clone()].concat(), "the zip"),
        (zip(&wrapped), "the zip"),
        (with(stored("b.csv.zip", &whole)), "zips inside other archives"),
        (zip(&[stored("[Content_Types].xml", ""), stored("xl/workbook.xml", "")]), "Excel workbooks (xlsx)"),
    ] {
        db.file("a.zip", archive);
        refused(&db, "a.zip", message);
    }
}

#[test]
fn no_flipped_byte_gives_other_rows_or_a_crash() {
    let db = table();
    let text = csv(1..=3);
    let archive = zip(&[deflated("a.csv", &text)]);
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..40 {
        let mut damaged = archive.clone();
        damaged[random.usize(4..archive.len())] ^= random.u8(1..);
        db.file("a.zip", damaged);
        match db.pghaul("load a.zip -t t").run() {
            outcome if outcome.code == 0 => holds(&db, &text),
            outcome => assert!(matches!(outcome.code, 1 | 3) && db.count("t") == 0, "{outcome}"),
        }
    }
}

#[test]
fn too_many_members_are_refused_before_any_is_read() {
    let db = table();
    let (count, size) = (1_000_001_u64, 1_000_001_u64 * 47);
    let record = [44, 45 << 16 | 45, 0, count, count, size, 30].map(u64::to_le_bytes);
    let end = [
        &[b"PK\x06\x06", &record[0][..], &record[1][..4], &record[2..].concat()].concat()[..],
        b"PK\x06\x07\0\0\0\0",
        &(30 + size).to_le_bytes(),
        b"\x01\0\0\0PK\x05\x06\0\0\0\0",
        &[0xff; 12],
        &[0; 2],
    ];
    let file = std::fs::File::create(db.folder.path().join("a.zip")).unwrap();
    for (offset, bytes) in [(0, &b"PK\x03\x04"[..]), (30, b"PK\x01\x02"), (30 + size, &end.concat())] {
        std::os::unix::fs::FileExt::write_all_at(&file, bytes, offset).unwrap();
    }
    refused(&db, "a.zip", "1,000,001 members, and the limit is 1,000,000").exits(1);
}
