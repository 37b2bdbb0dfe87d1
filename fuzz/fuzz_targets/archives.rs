//! Zip, gzip and zstd, alone and inside each other.
#![no_main]

use std::io::{Cursor, Write};

use pghaul::Origin;
use pghaul_fuzz::{columns, file, load, options, sow};
use zip::CompressionMethod::{Deflated, Stored};

const TEXT: &[u8] = b"a,b\n1,x\n2,x\n3,x\n";

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn zip(content: &[u8], is_zip64: bool) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, method) in [("a.csv", Stored), ("in/b.csv", Deflated)] {
        let options = zip::write::SimpleFileOptions::default().compression_method(method);
        zip.start_file(name, options.large_file(is_zip64)).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn seeds() -> [Vec<u8>; 6] {
    let zstd = zstd::encode_all(TEXT, 1).unwrap();
    [
        gzip(TEXT).repeat(2),
        gzip(&zstd),
        gzip(&zip(TEXT, false)),
        zip(TEXT, false),
        zip(&gzip(TEXT), true),
        zstd,
    ]
}

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |data: &[u8]| {
    load(&Origin::new(file("csv", data)), columns(), &options());
});
