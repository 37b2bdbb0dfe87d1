//! S3 Inventory's CSV, in which `""` is a missing value and keys are URL-encoded.

use std::ops::ControlFlow;

use crate::format::{Filler, Record, Sink};
use crate::model::{Cell, Error};

pub struct InventorySink<'a, S> {
    sink: &'a mut S,
    key_field: usize,
    scratch: Vec<u8>,
    key: Vec<u8>,
}

impl<'a, S: Sink> InventorySink<'a, S> {
    pub fn new(key_field: usize, sink: &'a mut S) -> Self {
        Self { sink, key_field, scratch: Vec::new(), key: Vec::new() }
    }
}

impl<S: Sink> Sink for InventorySink<'_, S> {
    #[inline]
    fn record(&mut self, record: &impl Record) -> ControlFlow<()> {
        let key = match record.cell(self.key_field, &mut self.scratch) {
            Ok(Cell::Text(key)) if memchr::memchr2(b'%', b'+', key).is_some() => {
                Some(decode(key, &mut self.key))
            }
            _ => None,
        };
        self.sink.record(&InventoryRecord { record, key_field: self.key_field, key })
    }

    fn bad(&mut self, line: u64, original: Vec<u8>, error: Error) -> ControlFlow<()> {
        self.sink.bad(line, original, error)
    }

    fn filler(&mut self, kind: Filler, rows: u64) {
        self.sink.filler(kind, rows);
    }
}

fn decode<'a>(encoded: &[u8], key: &'a mut Vec<u8>) -> Result<&'a [u8], &'static str> {
    key.clear();
    // Most of a key is plain, so it is copied in runs.
    let mut rest = encoded;
    while let Some(at) = memchr::memchr2(b'%', b'+', rest) {
        key.extend_from_slice(&rest[..at]);
        let mut byte = [0];
        let digits = rest.get(at + 1..at + 3).unwrap_or_default();
        let (byte, length) = match rest[at] {
            b'+' => (b' ', 1),
            _ if hex::decode_to_slice(digits, &mut byte).is_ok() => (byte[0], 3),
            percent => (percent, 1),
        };
        key.push(byte);
        rest = &rest[at + length..];
    }
    key.extend_from_slice(rest);
    if simdutf8::basic::from_utf8(key).is_err() || memchr::memchr(0, key).is_some() {
        return Err("decodes to NUL or to bytes that aren't UTF-8, which PostgreSQL's text can't hold");
    }
    Ok(key)
}

struct InventoryRecord<'a, R> {
    record: &'a R,
    key_field: usize,
    /// `None` if the key needs no decoding.
    key: Option<Result<&'a [u8], &'static str>>,
}

impl<R: Record> Record for InventoryRecord<'_, R> {
    fn line(&self) -> u64 {
        self.record.line()
    }

    #[inline(always)]
    fn cell<'a>(&'a self, field: usize, scratch: &'a mut Vec<u8>) -> Result<Cell<'a>, &'static str> {
        match self.key {
            Some(key) if field == self.key_field => key.map(Cell::Text),
            _ => match self.record.cell(field, scratch) {
                Ok(Cell::Text([])) => Ok(Cell::Null),
                cell => cell,
            },
        }
    }

    fn is_quoted(&self, field: usize) -> bool {
        self.record.is_quoted(field)
    }

    fn write_original(&self, out: &mut Vec<u8>) {
        self.record.write_original(out);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_decode_as_the_library_decodes_them() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let encoded: String =
                (0..random.usize(..9)).filter_map(|_| random.choice(*b"%%+02aC3x")).map(char::from).collect();
            let spaced = encoded.replace('+', " ");
            let expected = percent_encoding::percent_decode_str(&spaced).decode_utf8().ok();
            let expected = expected.as_deref().filter(|key| !key.contains('\0')).map(str::as_bytes);
            assert_eq!(super::decode(encoded.as_bytes(), &mut Vec::new()).ok(), expected, "{encoded}");
        }
    }
}
