//! The structure of 64 bytes at a time, as bit masks: bit `n` stands for byte `n` of the block.

use wide::u8x16;

use super::dialect::Dialect;

pub const BLOCK: usize = 64;

/// What a block holds. Quoted and escaped characters are already taken out.
#[derive(Clone, Copy, Default)]
pub struct Masks {
    pub delimiters: u64,
    pub line_ends: u64,
    /// Line breaks inside values.
    pub inner_breaks: u64,
    /// Doubled quotes and escaped characters: their values need rewriting.
    pub rewrites: u64,
    /// Text straight after a closing quote.
    pub after_quote: u64,
}

/// What one block leaves to the next, each as bit 0.
#[derive(Clone, Copy)]
pub struct Carry {
    in_quotes: u64,
    at_field_start: u64,
    after_closing_quote: u64,
    escaped: u64,
}

impl Carry {
    pub const RECORD_START: Self =
        Self { in_quotes: 0, at_field_start: 1, after_closing_quote: 0, escaped: 0 };

    pub fn is_in_quotes(&self) -> bool {
        self.in_quotes != 0
    }
}

pub struct Block([u8x16; 4]);

impl Block {
    /// The bytes from `start`, filled up with NULs, which no dialect uses.
    #[inline(always)]
    pub fn load(data: &[u8], start: usize) -> Self {
        let rest = data.get(start..).unwrap_or_default();
        let mut padded;
        let bytes = match rest.first_chunk::<BLOCK>() {
            Some(whole) => whole,
            None => {
                padded = [0; BLOCK];
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            }
        };
        let lanes = bytes.as_chunks::<16>().0;
        Self(std::array::from_fn(|lane| u8x16::from_array(lanes[lane])))
    }

    #[inline(always)]
    pub fn find(&self, byte: u8) -> u64 {
        let wanted = u8x16::splat(byte);
        let lane = |lane: usize| u64::from(self.0[lane].simd_eq(wanted).to_bitmask()) << (16 * lane);
        lane(0) | lane(1) | lane(2) | lane(3)
    }
}

/// Bit `n` says whether an odd number of the bits up to `n` is set.
#[inline(always)]
pub fn parity(mut bits: u64) -> u64 {
    for shift in [1, 2, 4, 8, 16, 32] {
        bits ^= bits << shift;
    }
    bits
}

/// The bits below `count`.
#[inline(always)]
pub fn low_bits(count: usize) -> u64 {
    if count >= BLOCK { u64::MAX } else { (1 << count) - 1 }
}

#[inline(always)]
pub fn classify(data: &[u8], start: usize, dialect: &Dialect, carry: &mut Carry) -> Masks {
    let block = Block::load(data, start);
    let escaped = dialect.escape.map_or(0, |escape| escaped_bytes(block.find(escape), carry));
    let (feeds, returns) = (block.find(b'\n'), block.find(b'\r'));
    let breaks = if dialect.lone_cr_ends_line { feeds | returns } else { feeds };
    let delimiters = block.find(dialect.delimiter) & !escaped;
    let separators = delimiters | (breaks & !escaped);
    let mut quotes = dialect.quote.map_or(0, |quote| block.find(quote)) & !escaped;
    let mut field_starts = separators << 1 | carry.at_field_start;

    // Counting quotes is right as long as each opening one starts a field or doubles another. The
    // first that does neither is an ordinary character (5" pipe): take it out, and count again.
    let (quoted, closing, after_closing) = loop {
        let quoted = parity(quotes) ^ carry.in_quotes.wrapping_neg();
        let closing = quotes & !quoted;
        let after_closing = closing << 1 | carry.after_closing_quote;
        let strays = quotes & quoted & !(field_starts | after_closing);
        if strays == 0 {
            break (quoted, closing, after_closing);
        }
        let first = strays & strays.wrapping_neg();
        let before = data.get(..start + first.trailing_zeros() as usize).unwrap_or_default();
        if dialect.is_padded && before.ends_with(&[dialect.delimiter, b' ']) {
            field_starts |= first;
        } else {
            quotes ^= first;
        }
    };
    carry.in_quotes = quoted >> 63;
    carry.at_field_start = separators >> 63;
    carry.after_closing_quote = closing >> 63;

    Masks {
        delimiters: delimiters & !quoted,
        line_ends: breaks & !(quoted | escaped),
        inner_breaks: breaks & (quoted | escaped),
        rewrites: (after_closing & quotes) | escaped,
        after_quote: after_closing
            & !(separators | quotes | returns)
            & low_bits(data.len().saturating_sub(start)),
    }
}

/// The bytes that follow an escape which isn't itself escaped.
fn escaped_bytes(escapes: u64, carry: &mut Carry) -> u64 {
    let mut escaped = std::mem::take(&mut carry.escaped);
    let mut rest = escapes & !escaped;
    while rest != 0 {
        let first = rest & rest.wrapping_neg();
        escaped |= first << 1;
        carry.escaped = first >> 63;
        rest &= !(first | first << 1);
    }
    escaped
}
