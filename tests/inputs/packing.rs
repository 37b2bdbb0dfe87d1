//! Rows, and the containers that tests put them in.

// Each test binary that includes this uses its own part.
#![allow(dead_code)]

use std::io::Write;
use std::ops::RangeInclusive;

use crate::support::Db;

/// A database with the table `t` for the rows of `csv`.
pub fn table() -> Db {
    let db = Db::new();
    db.exec("create table t (id int, note text)");
    db
}

/// Rows whose notes hardly compress.
pub fn csv(ids: RangeInclusive<u32>) -> String {
    let note = |id: u32| blake3::hash(&id.to_le_bytes()).to_hex();
    ids.fold("id,note\n".to_owned(), |text, id| text + &format!("{id},{}\n", note(id)))
}

pub fn one(id: u32) -> Vec<u8> {
    csv(id..=id).into()
}

/// The table holds exactly the rows of `text`, which it is then emptied of.
#[track_caller]
pub fn holds(db: &Db, text: &str) {
    use md5::{Digest, Md5};
    let stored =
        "select md5(E'id,note\\n' || string_agg(id || ',' || note || E'\\n', '' order by id)) from t";
    assert_eq!(db.value(stored), hex::encode(Md5::digest(text)));
    db.exec("truncate t");
}

pub fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// A zip member, open to every kind of damage.
#[derive(Clone)]
pub struct Member {
    pub name: String,
    pub method: u16,
    pub flags: u16,
    pub stored: Vec<u8>,
    pub size: u32,
    pub crc: u32,
}

pub fn stored(name: &str, content: impl AsRef<[u8]>) -> Member {
    let mut crc = flate2::Crc::new();
    crc.update(content.as_ref());
    let (name, stored) = (name.to_owned(), content.as_ref().to_vec());
    Member { name, method: 0, flags: 0, stored, size: crc.amount(), crc: crc.sum() }
}

pub fn deflated(name: &str, content: impl AsRef<[u8]>) -> Member {
    let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    Member { method: 8, stored: encoder.finish().unwrap(), ..stored(name, content) }
}

/// Like some real programs, it lets the count of members wrap at 65,536.
pub fn zip(members: &[Member]) -> Vec<u8> {
    let (mut archive, mut directory) = (Vec::new(), Vec::new());
    for Member { name, method, flags, stored, size, crc } in members {
        let shorts = [20, *flags, *method, 0, 0x21].map(u16::to_le_bytes).concat();
        let longs = [*crc, stored.len() as u32, *size, name.len() as u32].map(u32::to_le_bytes).concat();
        let offset = (archive.len() as u32).to_le_bytes();
        directory
            .extend([b"PK\x01\x02\x14\0", &shorts[..], &longs, &[0; 10], &offset, name.as_bytes()].concat());
        archive.extend([b"PK\x03\x04", &shorts[..], &longs, name.as_bytes(), stored].concat());
    }
    let count = (members.len() as u16).to_le_bytes();
    let extent = [directory.len() as u32, archive.len() as u32].map(u32::to_le_bytes).concat();
    [&archive[..], &directory, b"PK\x05\x06\0\0\0\0", &count, &count, &extent, &[0; 2]].concat()
}
