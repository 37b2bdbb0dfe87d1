//! gzip and zstd, with their failures in the user's words.

use std::io::{self, BufRead, BufReader, Read};
use std::mem;

use flate2::bufread::GzDecoder;

use crate::model::{Error, Result};
use crate::source::Bytes;

/// Big enough that system calls don't show, and small enough to stay in cache.
const BUFFER_BYTES: u64 = 256 << 10;

/// 32 MB, which covers zstd's levels up to 20. A decoder holds its whole window in memory.
const ZSTD_WINDOW_LOG: u32 = 25;

/// A buffer for a decoder, no bigger than its input.
pub fn buffered<R: Read>(bytes: R, size: Option<u64>) -> BufReader<R> {
    BufReader::with_capacity(size.unwrap_or(BUFFER_BYTES).clamp(512, BUFFER_BYTES) as usize, bytes)
}

pub fn gzip(bytes: impl BufRead + Send + 'static) -> Bytes {
    explained("gzip", GzipMembers(GzDecoder::new(Box::new(bytes))))
}

pub fn zstd(bytes: impl BufRead + Send + 'static) -> Result<Bytes> {
    let mut decoder = zstd::Decoder::with_buffer(bytes).map_err(|cause| explain("zstd", cause))?;
    decoder.window_log_max(ZSTD_WINDOW_LOG).map_err(|cause| explain("zstd", cause))?;
    Ok(explained("zstd", decoder))
}

/// Every member of a gzip file. `MultiGzDecoder` would call trailing bytes a cut-off header, and
/// would refuse the zeros with which tape and block tools pad a file.
struct GzipMembers(GzDecoder<Box<dyn BufRead + Send>>);

impl Read for GzipMembers {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.0.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let rest = self.0.get_mut();
            if rest.fill_buf()?.first() != Some(&0x1f) {
                return if only_zeros(rest)? { Ok(0) } else { Err(trailing_bytes("gzip").into()) };
            }
            let rest = mem::replace(rest, Box::new(io::empty()));
            self.0.reset(rest);
        }
    }
}

pub fn only_zeros(bytes: impl BufRead) -> io::Result<bool> {
    Ok(bytes.bytes().find(|byte| !matches!(byte, Ok(0))).transpose()?.is_none())
}

/// Names `format` in the failures of `decoder`. Those of its input pass through.
pub fn explained(format: &'static str, decoder: impl Read + Send + 'static) -> Bytes {
    Box::new(Explained { format, decoder })
}

struct Explained<R> {
    format: &'static str,
    decoder: R,
}

impl<R: Read> Read for Explained<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.decoder.read(buffer).map_err(|cause| explain(self.format, cause).into())
    }
}

pub fn explain(format: &str, cause: io::Error) -> Error {
    let cause = match cause.downcast::<Error>() {
        Ok(error) => return error,
        Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => return cut_off(format),
        // The decoders tell their failures apart by text alone.
        Err(cause) => cause.to_string(),
    };
    if cause.contains("checksum") {
        damaged(format, "its checksum (CRC) is wrong")
    } else if cause.contains("Unknown frame descriptor") {
        trailing_bytes(format)
    } else if cause.contains("too much memory") {
        Error::refused(format!(
            "it needs a zstd window of over {} MB, the limit",
            1 << (ZSTD_WINDOW_LOG - 20)
        ))
        .with_hint("pipe it in: zstd -dc --long=31 FILE | pghaul load - ...")
    } else {
        damaged(format, &cause)
    }
}

pub fn cut_off(format: &str) -> Error {
    Error::bad_data(format!("the {format} data is cut off")).with_hint("copy or download the file again")
}

pub fn damaged(format: &str, how: &str) -> Error {
    Error::bad_data(format!("the {format} data is damaged: {how}"))
        .with_hint("copy or download the file again")
}

pub fn trailing_bytes(format: &str) -> Error {
    Error::bad_data(format!("other bytes follow the end of the {format} data"))
        .with_hint("if several files were joined into this one, load them as they were")
}
