//! Ordinary values, straight from the record to their encoders.

use super::cell::{BINARY_NULL, ColumnCodec, is_json};
use crate::encode::Encoder;
use crate::format::{Record, Short};
use crate::map::Source;
use crate::model::Cell;

pub struct Shortcut {
    pub field: usize,
    /// `None` for a column whose every value needs more than that.
    pub encoder: Option<Encoder>,
    /// Bit `n % 64` is set if a NULL marker has `n` bytes, and the encoder would take it for a value.
    marker_lengths: u64,
    markers: Vec<Vec<u8>>,
    is_nullable: bool,
    is_json: bool,
}

impl Shortcut {
    pub fn new(column: &ColumnCodec) -> Self {
        let (field, encoder) = match column.slot.source {
            Source::Field(field) if !column.is_watched && !column.spelling.goes_first() => {
                (field, column.encoder.clone())
            }
            _ => (0, None),
        };
        let markers = column.slot.nulls.clone();
        let is_value =
            |marker: &&Vec<u8>| encoder.iter().any(|own| own.encode(marker, &mut Vec::new()).is_ok());
        let marker_lengths =
            markers.iter().filter(is_value).fold(0, |bits, marker| bits | 1 << (marker.len() % 64));
        Self {
            field,
            encoder,
            marker_lengths,
            markers,
            is_nullable: !column.slot.column.not_null,
            is_json: is_json(&column.slot.column.kind),
        }
    }

    /// Whether the encoder is all that this value needs.
    #[inline(always)]
    pub fn admits(&self, cell: Short) -> bool {
        match cell {
            Short::Text(padded) => !self.is_marker(padded.text()),
            Short::Typed(_) => self.markers.is_empty(),
            Short::Null => self.is_nullable,
            Short::Other => false,
        }
    }

    /// Appends the record's field, unless its value needs more than the encoder.
    #[inline(always)]
    pub fn take(&self, record: &impl Record, out: &mut Vec<u8>, scratch: &mut Vec<u8>) -> bool {
        let (Some(encoder), start) = (&self.encoder, out.len()) else { return false };
        let is_encoded = match record.typed(self.field, self.is_json) {
            Some(_) if !self.markers.is_empty() && self.is_marker_cell(record, scratch) => false,
            Some(value) => encoder.encode_value(value, out).is_ok(),
            None => match record.cell(self.field, scratch) {
                Ok(Cell::Text(text)) => !self.is_marker(text) && encoder.encode(text, out).is_ok(),
                Ok(Cell::Null) if self.is_nullable => {
                    out.extend_from_slice(&BINARY_NULL);
                    true
                }
                _ => false,
            },
        };
        if !is_encoded {
            out.truncate(start);
        }
        is_encoded
    }

    #[inline(always)]
    fn is_marker(&self, text: &[u8]) -> bool {
        self.marker_lengths >> (text.len() % 64) & 1 != 0 && self.is_among_markers(text)
    }

    #[inline(never)]
    fn is_among_markers(&self, text: &[u8]) -> bool {
        // Markers are a few bytes long, which a loop compares sooner than a call of memcmp.
        self.markers.iter().any(|marker| marker.iter().eq(text))
    }

    #[inline(never)]
    fn is_marker_cell(&self, record: &impl Record, scratch: &mut Vec<u8>) -> bool {
        matches!(record.cell(self.field, scratch), Ok(Cell::Text(text)) if self.is_among_markers(text))
    }
}
