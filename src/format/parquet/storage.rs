//! Serves the library's reads from few and large ones, since each may be a request to a server.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::damaged;
use crate::source::ReadAt;

/// Each read takes this much more than is asked for: the next page's header, or several small pages.
const READ_AHEAD_BYTES: u64 = 64 << 10;

/// The file up to `end`, with the bytes that were read last.
#[derive(Clone)]
pub struct Window {
    source: Arc<dyn ReadAt>,
    end: u64,
    held: Arc<Mutex<(u64, Bytes)>>,
}

impl Window {
    pub fn whole(source: Arc<dyn ReadAt>) -> Self {
        Self { end: source.size(), source, held: Arc::default() }
    }

    /// A window of its own on the bytes before `end`, which starts with what this one holds.
    pub fn until(&self, end: u64) -> Self {
        let held = self.held.lock().unwrap_or_else(PoisonError::into_inner).clone();
        Self { source: self.source.clone(), end: end.min(self.end), held: Arc::new(Mutex::new(held)) }
    }

    pub fn fetch(&self, range: Range<u64>) -> io::Result<Bytes> {
        if range.start > range.end || range.end > self.end {
            return Err(damaged("it refers to bytes past its end").into());
        }
        let (start, bytes) = &mut *self.held.lock().unwrap_or_else(PoisonError::into_inner);
        if range.start < *start || range.end > *start + bytes.len() as u64 {
            let mut buffer = vec![0; (self.end.min(range.end + READ_AHEAD_BYTES) - range.start) as usize];
            self.source.read_exact_at(&mut buffer, range.start)?;
            (*start, *bytes) = (range.start, buffer.into());
        }
        Ok(bytes.slice((range.start - *start) as usize..(range.end - *start) as usize))
    }
}

impl Length for Window {
    fn len(&self) -> u64 {
        self.end
    }
}

impl ChunkReader for Window {
    type T = io::BufReader<Cursor>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        // A page's header is read byte by byte, and is mostly shorter than this.
        Ok(io::BufReader::with_capacity(256, Cursor { window: self.clone(), at: start }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        Ok(self.fetch(start..start.saturating_add(length as u64))?)
    }
}

pub struct Cursor {
    window: Window,
    at: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes =
            self.window.fetch(self.at..self.window.end.min(self.at.saturating_add(buffer.len() as u64)))?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.at += bytes.len() as u64;
        Ok(bytes.len())
    }
}
