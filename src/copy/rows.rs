use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::Destination;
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
        let (mut bytes, mut originals, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        for row in rows {
            bytes.extend_from_slice(&self.encoded(row..row + 1));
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
