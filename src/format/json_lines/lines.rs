//! Cuts an input into blocks of whole lines.

use std::io::Read;

use encoding_rs::Encoding;

use crate::format::CHUNK_BYTES;
use crate::model::{Error, InputName, Result};
use crate::options::ReadingOptions;
use crate::unpack::{self, Input, Meter, Text};

/// Which lines hold no record.
#[derive(Clone)]
pub struct Skipped {
    leading_lines: u64,
    comment: Option<String>,
}

impl Skipped {
    /// A line without the blanks around it, if it holds a record. Joined files have byte order marks inside.
    #[inline]
    pub fn record<'a>(&self, number: u64, line: &'a [u8]) -> Option<&'a [u8]> {
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        let is_comment = self.comment.as_ref().is_some_and(|prefix| line.starts_with(prefix.as_bytes()));
        (!text.is_empty() && !is_comment && number > self.leading_lines).then_some(text)
    }
}

#[derive(Default)]
pub struct Block {
    pub bytes: Vec<u8>,
    pub first_line: u64,
    /// Where each line ends, with its line break.
    ends: Vec<usize>,
    pub records: u64,
}

impl Block {
    /// Each line with its number and its line break.
    #[inline]
    pub fn lines(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let lines =
            self.ends.iter().scan(0, |start, &end| Some(&self.bytes[std::mem::replace(start, end)..end]));
        (self.first_line..).zip(lines)
    }
}

pub struct Lines {
    source: Text,
    name: InputName,
    pub meter: Meter,
    pub skipped: Skipped,
    /// Read, but not yet handed on from `start`.
    bytes: Vec<u8>,
    start: usize,
    line: u64,
    is_at_end: bool,
    record_limit: usize,
}

impl Lines {
    pub fn open(input: &Input, options: &ReadingOptions) -> Result<Self> {
        let stream = input.open()?;
        Ok(Self {
            meter: stream.meter(),
            source: unpack::decode(stream, options.text_encoding()?)?,
            name: input.name().clone(),
            skipped: Skipped {
                leading_lines: options.skip_lines.unwrap_or(0),
                comment: options.comment.clone(),
            },
            bytes: Vec::new(),
            start: 0,
            line: 1,
            is_at_end: false,
            record_limit: options.record_limit(),
        })
    }

    pub fn encoding(&self) -> &'static Encoding {
        self.source.encoding()
    }

    /// Whether nothing follows the blocks handed on so far.
    pub fn is_done(&self) -> bool {
        self.is_at_end && self.start == self.bytes.len()
    }

    pub fn next_block(&mut self, max_records: u64) -> Result<Option<Block>> {
        self.read_a_line()?;
        let unread = &self.bytes[self.start..];
        let mut block = Block { first_line: self.line, ..Block::default() };
        let last_end = (self.is_at_end && !unread.ends_with(b"\n")).then_some(unread.len());
        let mut length = 0;
        for end in memchr::memchr_iter(b'\n', unread).map(|at| at + 1).chain(last_end) {
            let is_too_large = end - length > self.record_limit;
            if is_too_large && length == 0 {
                return Err(self.too_large());
            }
            if is_too_large || length >= CHUNK_BYTES || block.records >= max_records.max(1) {
                break;
            }
            block.records += u64::from(self.skipped.record(self.line, &unread[length..end]).is_some());
            block.ends.push(end);
            (length, self.line) = (end, self.line + 1);
        }
        if self.start == 0 && 2 * length > unread.len() {
            let rest = self.bytes.split_off(length);
            block.bytes = std::mem::replace(&mut self.bytes, rest);
        } else {
            block.bytes = unread[..length].to_vec();
            self.start += length;
        }
        Ok((length > 0).then_some(block))
    }

    /// Takes back the block that was handed on last.
    pub fn put_back(&mut self, block: &Block) {
        self.bytes.splice(..std::mem::take(&mut self.start), block.bytes.iter().copied());
        self.line = block.first_line;
    }

    fn read_a_line(&mut self) -> Result<()> {
        let mut searched = 0;
        while !self.is_at_end && memchr::memchr(b'\n', &self.bytes[self.start + searched..]).is_none() {
            self.bytes.drain(..std::mem::take(&mut self.start));
            searched = self.bytes.len();
            if searched > self.record_limit {
                return Err(self.too_large());
            }
            self.bytes.reserve(CHUNK_BYTES);
            let read = (&mut self.source).take(CHUNK_BYTES as u64).read_to_end(&mut self.bytes);
            let read =
                read.map_err(|cause| Error::io("read the input", cause).at(self.name.line(self.line)))?;
            self.is_at_end = read < CHUNK_BYTES;
        }
        Ok(())
    }

    fn too_large(&self) -> Error {
        let limit = bytesize::ByteSize(self.record_limit as u64).display().si();
        Error::bad_data(format!("the line is longer than the limit of {limit}"))
            .at(self.name.line(self.line))
            .with_hint("JSON Lines has one object on each line; if one really is that large, raise --max-record-size")
    }
}
