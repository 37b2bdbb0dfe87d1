//! A file's bytes to blocks of whole lines, up to record 9999. What follows is never decoded.

use std::io::Read;

use memchr::{memchr, memchr2, memmem};

use super::Code;
use crate::model::{Error, InputName, Result, quote_value};
use crate::source::Bytes;

/// Small enough to stay in cache from reading to encoding.
const BLOCK_BYTES: u64 = 64 << 10;
/// No field of the layout has more than a few thousand characters.
const MAX_LINE_BYTES: usize = 256 << 10;

const FIRST_RECORD: &[u8] = b"|0000|";
const LAST_RECORD: &[u8] = b"|9999|";

pub struct Lines {
    name: InputName,
    source: Bytes,
    unread: Vec<u8>,
    block: Vec<u8>,
    /// LF, unless the first line ends in a bare CR.
    line_end: Option<u8>,
    /// The number of the latest line.
    line: i32,
    is_finished: bool,
}

/// Lines without the white space around them, each followed by LF.
pub struct Block<'a> {
    pub first_line: i32,
    pub bytes: &'a [u8],
}

impl Lines {
    pub fn new(name: InputName, source: Bytes) -> Self {
        let (unread, block) = Default::default();
        Self { name, source, unread, block, line_end: None, line: 0, is_finished: false }
    }

    /// `None` after record 9999. It is an error for the file to end before that.
    pub fn next_block(&mut self) -> Result<Option<Block<'_>>> {
        if self.is_finished {
            return Ok(None);
        }
        let is_at_end = !self.fill()?;
        let line_end = *self.line_end.get_or_insert_with(|| {
            let first = memchr2(b'\r', b'\n', &self.unread).and_then(|end| self.unread.get(end..end + 2));
            if first == Some(b"\r|") { b'\r' } else { b'\n' }
        });
        let first_line = self.line + 1;
        let mut rest = self.unread.as_slice();
        self.block.clear();
        while !self.is_finished {
            let end = match memchr(line_end, rest) {
                Some(end) => end + 1,
                None if is_at_end || rest.len() > MAX_LINE_BYTES => rest.len(),
                None => break,
            };
            let mut line = rest[..end].trim_ascii();
            if let Some(count) = line.strip_prefix(LAST_RECORD)
                && let Some(bar) = memchr(b'|', count)
            {
                // A signature may start on this very line.
                line = &line[..LAST_RECORD.len() + bar + 1];
                rest = &rest.trim_ascii_start()[line.len()..];
                self.is_finished = true;
            } else if line.len() > MAX_LINE_BYTES {
                return Err(self.error(1, "the line is longer than the limit of 256 KB"));
            } else if is_at_end && end == rest.len() {
                return Err(self
                    .error(u64::from(end > 0), "the file is cut off: it ends here, without record 9999")
                    .with_hint("copy or export the file again"));
            } else {
                rest = &rest[end..];
            }
            if self.line == i32::MAX - 1 {
                return Err(self.error(1, "the file has more lines than an integer can number"));
            }
            self.line += 1;
            self.block.extend_from_slice(line);
            self.block.push(b'\n');
        }
        self.unread.drain(..self.unread.len() - rest.len());
        Ok(Some(Block { first_line, bytes: &self.block }))
    }

    /// Reads on to the end, which has an archive's checksum verified. A signature may follow
    /// record 9999, but more records would be lost.
    pub fn check_trailer(mut self) -> Result<()> {
        self.fill()?;
        let mut has_records = self.unread.trim_ascii_start().starts_with(b"|");
        loop {
            has_records |= memmem::find(&self.unread, FIRST_RECORD).is_some();
            if has_records {
                return Err(self
                    .error(0, "more records follow record 9999, which ends a file")
                    .with_hint("if several files were joined, load them apart"));
            }
            self.unread.drain(..self.unread.len().saturating_sub(FIRST_RECORD.len()));
            if !self.fill()? {
                return Ok(());
            }
        }
    }

    /// False at the end.
    fn fill(&mut self) -> Result<bool> {
        self.unread.reserve(BLOCK_BYTES as usize);
        let read = (&mut self.source).take(BLOCK_BYTES).read_to_end(&mut self.unread);
        Ok(read.map_err(|cause| Error::io("read it", cause).at(self.name.whole()))? > 0)
    }

    fn error(&self, lines_ahead: u64, message: &str) -> Error {
        Error::bad_data(message).at(self.name.line(u64::from(self.line.unsigned_abs()) + lines_ahead))
    }
}

/// The lines of a block that aren't blank, with their numbers.
pub fn numbered(first_line: i32, block: &[u8]) -> impl Iterator<Item = (i32, &[u8])> {
    let mut start = 0;
    let lines =
        memchr::memchr_iter(b'\n', block).map(move |end| &block[std::mem::replace(&mut start, end + 1)..end]);
    (first_line..=i32::MAX).zip(lines).filter(|(_, line)| !line.is_empty())
}

/// A line's code, and what follows it: each field with the bar after it.
pub fn split_record(line: &[u8]) -> Result<(Code, &[u8])> {
    let shown = || quote_value(line);
    let Some(([b'|', code @ .., b'|'], fields)) = line.split_first_chunk::<6>() else {
        return Err(Error::bad_data(format!("{} doesn't start like a record, as |C100| does", shown())));
    };
    let code = Code::new(code).ok_or_else(|| Error::bad_data(format!("{} has no record code", shown())))?;
    if !line.ends_with(b"|") {
        return Err(Error::bad_data(format!("record {code} doesn't end with |"))
            .with_hint("a field may hold a line break, which the format doesn't allow"));
    }
    Ok((code, fields))
}

/// The fields that `split_record` gave.
pub fn fields(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'|').map(|field| &field[..field.len() - 1])
}
