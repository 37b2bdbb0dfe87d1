//! S3 Inventory's CSV, in which `""` is a missing value and keys are URL-encoded.

use std::ops::ControlFlow;

use crate::format::{Block, Filler, Record, Short, Sink};
use crate::model::{Cell, Error};

/// A sink, a block or a record, with the fields as a report means them.
pub struct Inventory<T> {
    pub inner: T,
    pub key_field: usize,
}

impl<S: Sink> Sink for Inventory<&mut S> {
    fn record(&mut self, record: impl Record) -> ControlFlow<()> {
        self.inner.record(Inventory { inner: record, key_field: self.key_field })
    }

    fn block(&mut self, block: &impl Block) -> ControlFlow<()> {
        self.inner.block(&Inventory { inner: block, key_field: self.key_field })
    }

    fn bad(&mut self, line: u64, original: Vec<u8>, error: Error) -> ControlFlow<()> {
        self.inner.bad(line, original, error)
    }

    fn filler(&mut self, kind: Filler, rows: u64) {
        self.inner.filler(kind, rows);
    }
}

impl<B: Block> Block for Inventory<&B> {
    #[inline(always)]
    fn len(&self) -> usize {
        self.inner.len()
    }

    #[inline(always)]
    fn record(&self, row: usize) -> impl Record {
        Inventory { inner: self.inner.record(row), key_field: self.key_field }
    }

    #[inline(always)]
    fn column(&self, field: usize, mut take: impl FnMut(Short)) {
        if field == self.key_field {
            return (0..self.len()).for_each(|_| take(Short::Other));
        }
        self.inner.column(
            field,
            #[inline(always)]
            |cell| match cell {
                Short::Text(text) if text.length() == 0 => take(Short::Null),
                cell => take(cell),
            },
        );
    }
}

impl<R: Record> Record for Inventory<R> {
    fn line(&self) -> u64 {
        self.inner.line()
    }

    #[inline(always)]
    fn cell<'a>(&'a self, field: usize, scratch: &'a mut Vec<u8>) -> Result<Cell<'a>, &'static str> {
        let cell = match field == self.key_field {
            // A key has its quotes encoded, so it needs no scratch space of its own.
            true => match self.inner.cell(field, &mut Vec::new())? {
                Cell::Text(key) => Cell::Text(decode(key, scratch)?),
                Cell::Null => Cell::Null,
            },
            false => self.inner.cell(field, scratch)?,
        };
        Ok(if cell == Cell::Text(&[]) { Cell::Null } else { cell })
    }

    fn is_quoted(&self, field: usize) -> bool {
        self.inner.is_quoted(field)
    }

    fn write_original(&self, out: &mut Vec<u8>) {
        self.inner.write_original(out);
    }
}

fn decode<'a>(encoded: &[u8], key: &'a mut Vec<u8>) -> Result<&'a [u8], &'static str> {
    key.clear();
    // Most of a key is plain, so it is copied in runs.
    let (mut rest, mut is_text) = (encoded, true);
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
        is_text &= (1..128).contains(&byte);
        rest = &rest[at + length..];
    }
    key.extend_from_slice(rest);
    if !is_text && (simdutf8::basic::from_utf8(key).is_err() || memchr::memchr(0, key).is_some()) {
        return Err("decodes to NUL or to bytes that aren't UTF-8, which PostgreSQL's text can't hold");
    }
    Ok(key)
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
