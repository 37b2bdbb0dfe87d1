//! Fields in the form that is quickest to encode.

use super::Value;

/// Most values are no longer than this.
pub const PADDED_BYTES: usize = 64;

/// A field that takes no work to find. It says what its `Record` says, unless it is `Other`.
#[derive(Clone, Copy)]
pub enum Short<'a> {
    Null,
    Text(Padded<'a>),
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    Typed(Value<'a>),
    Other,
}

/// A text with whatever follows it, so that it can be read and copied with no regard for its length.
#[derive(Clone, Copy)]
pub struct Padded<'a> {
    pub bytes: &'a [u8; PADDED_BYTES],
    length: usize,
}

impl<'a> Padded<'a> {
    /// The text of `length` bytes at `start`, if it is short and enough of `data` follows it.
    #[inline(always)]
    pub fn at(data: &'a [u8], start: usize, length: usize) -> Option<Self> {
        let bytes = data.get(start..start.saturating_add(PADDED_BYTES))?.first_chunk()?;
        (length <= PADDED_BYTES).then_some(Self { bytes, length })
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        self.length
    }

    #[inline(always)]
    pub fn text(self) -> &'a [u8] {
        self.bytes.get(..self.length).unwrap_or_default()
    }
}
