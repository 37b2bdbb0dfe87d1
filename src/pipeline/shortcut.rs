//! Ordinary values, straight from the record to their encoders. The client spends its time here.

use fearless_simd::Level;

use super::cell::{BINARY_NULL, ColumnCodec, is_json};
use crate::encode::Encoder;
use crate::format::Record;
use crate::map::Source;
use crate::model::Cell;

pub struct Shortcut {
    field: usize,
    /// `None` for a column whose every value needs more than that.
    encoder: Option<Encoder>,
    /// Bit `n % 64` is set if a NULL marker has `n` bytes.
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
        let marker_lengths = markers.iter().fold(0, |bits, marker| bits | 1 << (marker.len() % 64));
        Self {
            field,
            encoder,
            marker_lengths,
            markers,
            is_nullable: !column.slot.column.not_null,
            is_json: is_json(&column.slot.column.kind),
        }
    }

    #[inline(always)]
    fn is_marker(&self, text: &[u8]) -> bool {
        // Markers are a few bytes long, which a loop compares sooner than a call of memcmp.
        self.marker_lengths >> (text.len() % 64) & 1 != 0
            && self.markers.iter().any(|marker| marker.iter().eq(text))
    }

    #[inline(never)]
    fn is_marker_cell(&self, record: &impl Record, scratch: &mut Vec<u8>) -> bool {
        matches!(record.cell(self.field, scratch), Ok(Cell::Text(text)) if self.is_marker(text))
    }
}

/// Encodes values until one needs more than its shortcut. Gives the shortcuts from that one on.
#[inline(always)]
pub fn take_shortcuts<'a>(
    level: Level,
    shortcuts: &'a [Shortcut],
    record: &impl Record,
    out: &mut Vec<u8>,
    scratch: &mut Vec<u8>,
) -> &'a [Shortcut] {
    // The encoders gain from the bit instructions that come with AVX2.
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = level.as_avx2() {
        return fearless_simd::Simd::vectorize(
            avx2,
            #[inline(always)]
            || encode(shortcuts, record, out, scratch),
        );
    }
    let _ = level;
    encode(shortcuts, record, out, scratch)
}

#[inline(always)]
fn encode<'a>(
    mut shortcuts: &'a [Shortcut],
    record: &impl Record,
    out: &mut Vec<u8>,
    scratch: &mut Vec<u8>,
) -> &'a [Shortcut] {
    while let [shortcut @ Shortcut { encoder: Some(encoder), .. }, rest @ ..] = shortcuts {
        let start = out.len();
        if let Some(value) = record.typed(shortcut.field, shortcut.is_json) {
            if shortcut.marker_lengths != 0 && shortcut.is_marker_cell(record, scratch)
                || encoder.encode_value(value, out).is_err()
            {
                out.truncate(start);
                break;
            }
            shortcuts = rest;
            continue;
        }
        match record.cell(shortcut.field, scratch) {
            Ok(Cell::Text(text)) if !shortcut.is_marker(text) => {
                if encoder.encode(text, out).is_err() {
                    out.truncate(start);
                    break;
                }
            }
            Ok(Cell::Null) if shortcut.is_nullable => out.extend_from_slice(&BINARY_NULL),
            _ => break,
        }
        shortcuts = rest;
    }
    shortcuts
}
