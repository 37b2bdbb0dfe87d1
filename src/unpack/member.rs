//! One zip member's bytes. The `zip` crate's own reader borrows its archive, so it can neither move
//! to another thread nor tell a remote store which range to fetch ahead.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use zip::CompressionMethod;
use zip::read::ZipFileEntry;

use super::Meter;
use super::compression::{self, buffered, damaged, explain, explained};
use crate::model::{Error, Result};
use crate::source::{Bytes, ReadAt};

/// The fixed part of a local header. It ends with the lengths of a name and of extra fields.
const HEADER_BYTES: usize = 30;

#[derive(Clone)]
pub struct Member {
    /// From its local header to whatever follows it in the archive.
    pub extent: Range<u64>,
    pub stored_size: u64,
    pub size: u64,
    crc: u32,
    method: CompressionMethod,
    encrypted: bool,
}

impl Member {
    /// The extent stays empty until the members are sorted by position.
    pub fn new(entry: &ZipFileEntry) -> Self {
        Self {
            extent: entry.header_start()..entry.header_start(),
            stored_size: entry.compressed_size(),
            size: entry.size(),
            crc: entry.crc32(),
            method: entry.compression(),
            encrypted: entry.encrypted(),
        }
    }

    /// Refuses what `open` couldn't unpack.
    pub fn check(&self) -> Result<()> {
        use CompressionMethod as Method;
        let problem = if self.encrypted {
            "the member is encrypted".to_owned()
        } else if [Method::STORE, Method::DEFLATE, Method::DEFLATE64, Method::ZSTD].contains(&self.method) {
            return Ok(());
        } else {
            let known = [
                (Method::BZIP2, "bzip2"),
                (Method::LZMA, "LZMA"),
                (Method::XZ, "xz"),
                (Method::PPMD, "PPMd"),
            ];
            let name = known
                .iter()
                .find(|(method, _)| *method == self.method)
                .map_or("a rare method", |(_, name)| name);
            format!("the member is compressed with {name}, which is not supported")
        };
        Err(Error::refused(problem).with_hint("unpack the zip, and load the folder"))
    }

    pub fn open(&self, archive: Arc<dyn ReadAt>, meter: &Meter) -> Result<Bytes> {
        let extent = self.extent.end - self.extent.start;
        let mut stored = buffered(archive.read_range(self.extent.clone()), Some(extent));
        skip_header(&mut stored).map_err(|cause| explain("zip", cause))?;
        let stored = meter.count(stored.take(self.stored_size));
        let bytes = match self.method {
            CompressionMethod::DEFLATE => explained("zip", flate2::bufread::DeflateDecoder::new(stored)),
            CompressionMethod::DEFLATE64 => {
                explained("zip", deflate64::Deflate64Decoder::with_buffer(stored))
            }
            CompressionMethod::ZSTD => compression::zstd(stored)?,
            _ => Box::new(stored),
        };
        Ok(Box::new(Verified { bytes, left: self.size, crc: flate2::Crc::new(), expected_crc: self.crc }))
    }
}

fn skip_header(stored: &mut impl Read) -> io::Result<()> {
    let mut header = [0; HEADER_BYTES];
    stored.read_exact(&mut header)?;
    let [b'P', b'K', 3, 4, .., name_low, name_high, extra_low, extra_high] = header else {
        return Err(damaged("zip", "the member is not where the directory says").into());
    };
    let name = u64::from(u16::from_le_bytes([name_low, name_high]));
    let extra = u64::from(u16::from_le_bytes([extra_low, extra_high]));
    io::copy(&mut stored.take(name + extra), &mut io::sink()).map(drop)
}

/// Holds a member to the size and the CRC that the directory gives.
struct Verified {
    bytes: Bytes,
    left: u64,
    crc: flate2::Crc,
    expected_crc: u32,
}

impl Read for Verified {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read(buffer)?;
        self.crc.update(&buffer[..length]);
        let Some(left) = self.left.checked_sub(length as u64) else {
            return Err(damaged("zip", "the member is longer than the directory says").into());
        };
        self.left = left;
        if length == 0 && !buffer.is_empty() && left > 0 {
            return Err(damaged("zip", "the member is shorter than the directory says").into());
        }
        if left == 0 && self.crc.sum() != self.expected_crc {
            return Err(damaged("zip", "its checksum (CRC) is wrong").into());
        }
        Ok(length)
    }
}
