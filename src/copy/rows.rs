use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::{Destination, binary};
use crate::model::{Error, Place, Provenance, Reject};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopyFormat {
    Binary,
    /// For rows that only the server's parser can read.
    Text,
}

/// Encoded rows of one input, for one destination.
#[derive(Clone, Debug)]
pub struct Rows {
    pub destination: Arc<Destination>,
    pub format: CopyFormat,
    pub from: Arc<Provenance>,
    /// The rows back to back, without COPY's header or trailer.
    pub bytes: Bytes,
    /// The same rows as the input has them. Empty unless rows may be set aside.
    pub originals: Bytes,
    /// One for each row.
    pub ends: Vec<RowEnd>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RowEnd {
    pub line: u64,
    /// Its number among the input's records, from 1. Several may share a line.
    pub record: u64,
    /// The offset after the row in `Rows::bytes`.
    pub encoded: usize,
    /// The offset after the row in `Rows::originals`.
    pub original: usize,
}

impl Rows {
    /// Whether one COPY statement can take both.
    pub fn goes_with(&self, destination: &Arc<Destination>, format: CopyFormat) -> bool {
        self.format == format && Arc::ptr_eq(&self.destination, destination)
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.bytes.len() + self.originals.len() + size_of_val(self.ends.as_slice())
    }

    fn end_before(&self, row: usize) -> RowEnd {
        self.ends.get(row.wrapping_sub(1)).copied().unwrap_or_default()
    }

    pub fn encoded(&self, rows: Range<usize>) -> Bytes {
        self.bytes.slice(self.end_before(rows.start).encoded..self.end_before(rows.end).encoded)
    }

    pub fn row(&self, row: usize) -> &[u8] {
        self.bytes.get(self.end_before(row).encoded..self.end_before(row + 1).encoded).unwrap_or_default()
    }

    fn original(&self, row: usize) -> &[u8] {
        self.originals
            .get(self.end_before(row).original..self.end_before(row + 1).original)
            .unwrap_or_default()
    }

    pub fn place(&self, row: usize) -> Place {
        self.from.name.line(self.end_before(row + 1).line)
    }

    pub fn reject(&self, row: usize, error: Error) -> Reject {
        Reject {
            error: error.at(self.place(row)),
            original: self.original(row).to_vec(),
            from: self.from.clone(),
        }
    }

    /// A copy of some rows, which doesn't keep the others in memory.
    pub fn select(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        self.rewritten(rows, |row, out| out.extend_from_slice(self.row(row)))
    }

    /// The rows with more fields, for `Target::added`: some `bigint`s, then the original as a `bytea`.
    pub fn extended<const N: usize>(&self, numbers: impl Fn(RowEnd) -> [i64; N]) -> Self {
        self.rewritten(0..self.ends.len(), |row, out| {
            let (bytes, numbers, original) =
                (self.row(row), numbers(self.end_before(row + 1)), self.original(row));
            if self.format == CopyFormat::Text {
                out.extend_from_slice(bytes.strip_suffix(b"\n").unwrap_or(bytes));
                for number in numbers {
                    out.push(b'\t');
                    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
                }
                out.extend_from_slice(b"\t\\\\x");
                let start = out.len();
                out.resize(start + 2 * original.len(), 0);
                // It fails only for a wrong length.
                let _ = hex::encode_to_slice(original, &mut out[start..]);
                return out.push(b'\n');
            }
            let (count, fields) = binary::split_count(bytes);
            out.extend_from_slice(&count.saturating_add(N as u16 + 1).to_be_bytes());
            out.extend_from_slice(fields);
            numbers.iter().for_each(|number| binary::push_field(&number.to_be_bytes(), out));
            binary::push_field(original, out);
        })
    }

    /// One row, cut down to its destination's excerpt.
    pub fn excerpt(&self, row: usize) -> Option<Self> {
        let excerpt = self.destination.excerpt.as_ref()?;
        let is_kept = |(slot, field)| excerpt.slots.contains(&slot).then_some(field);
        let cut = self.rewritten([row], |row, out| {
            let bytes = self.row(row);
            if self.format == CopyFormat::Text {
                let fields = bytes.split(|byte| matches!(byte, b'\t' | b'\n'));
                out.extend(fields.enumerate().filter_map(is_kept).collect::<Vec<_>>().join(&b'\t'));
                return out.push(b'\n');
            }
            out.extend_from_slice(&(excerpt.slots.len() as u16).to_be_bytes());
            out.extend(
                binary::fields(binary::split_count(bytes).1).enumerate().filter_map(is_kept).flatten(),
            );
        });
        Some(Self { destination: excerpt.destination.clone(), ..cut })
    }

    fn rewritten(&self, rows: impl IntoIterator<Item = usize>, write: impl Fn(usize, &mut Vec<u8>)) -> Self {
        let (mut bytes, mut originals, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        for row in rows {
            write(row, &mut bytes);
            originals.extend_from_slice(self.original(row));
            ends.push(RowEnd { encoded: bytes.len(), original: originals.len(), ..self.end_before(row + 1) });
        }
        let (destination, from) = (self.destination.clone(), self.from.clone());
        Self {
            destination,
            format: self.format,
            from,
            bytes: bytes.into(),
            originals: originals.into(),
            ends,
        }
    }
}
