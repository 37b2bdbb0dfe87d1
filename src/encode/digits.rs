//! Eight decimal digits at a time, in the bytes of a `u64`. The first character is the lowest byte.

use crate::format::Padded;

/// 1 in every byte.
pub const ONES: u64 = 0x0101_0101_0101_0101;
pub const ZEROS: u64 = ONES * b'0' as u64;

/// The last 1 to 8 characters of `text` as digit values, with zeros before them. `None` if it is empty.
#[inline(always)]
pub fn last_eight(text: &[u8]) -> Option<u64> {
    let length = text.len();
    if let Some(last) = text.last_chunk() {
        return Some(u64::from_le_bytes(*last) ^ ZEROS);
    }
    let word = if let (Some(first), Some(last)) = (text.first_chunk(), text.last_chunk()) {
        u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (length - 4))
    } else {
        // Bytes past the length are shifted out below.
        u64::from(*text.first()?) | u64::from(text[length / 2]) << 8 | u64::from(text[length - 1]) << 16
    };
    Some((word ^ ZEROS) << (8 * (8 - length)))
}

/// The eight characters from `start` as digit values, also past the text's end.
#[inline(always)]
pub fn eight_from(text: Padded, start: usize) -> u64 {
    text.bytes.get(start..).and_then(<[u8]>::first_chunk).map_or(0, |eight| u64::from_le_bytes(*eight))
        ^ ZEROS
}

/// The top bit of each byte that isn't a digit value. Only the lowest such bit is exact.
#[inline(always)]
pub fn non_digits(word: u64) -> u64 {
    (word.wrapping_add(ONES * 0x76) | word) & (ONES * 0x80)
}

/// Each byte becomes the two-digit number that starts at it.
#[inline(always)]
pub fn pairs(word: u64) -> u64 {
    word.wrapping_mul(10).wrapping_add(word >> 8)
}

/// The numbers that the first four and the last four digits spell.
#[inline(always)]
pub fn quads(word: u64) -> (u64, u64) {
    let lanes = (pairs(word) & 0x00ff_00ff_00ff_00ff).wrapping_mul(1 + (100 << 16));
    (lanes >> 16 & 0xffff, lanes >> 48)
}

/// The value of eight digits.
#[inline(always)]
pub fn of_eight(word: u64) -> Option<u64> {
    let (high, low) = quads(word);
    (non_digits(word) == 0).then_some(high * 10_000 + low)
}

/// The value of 1 to 16 digits.
#[inline(always)]
pub fn value(text: &[u8]) -> Option<u64> {
    let low = of_eight(last_eight(text)?)?;
    match text.len() {
        ..=8 => Some(low),
        length @ ..=16 => Some(of_eight(last_eight(&text[..length - 8])?)? * 100_000_000 + low),
        _ => None,
    }
}

/// Reads eight characters laid out as `pattern`, in which `0` stands for any digit. Each byte of the
/// result is the two-digit number that starts there.
#[inline(always)]
pub fn patterned(text: [u8; 8], pattern: &[u8; 8]) -> Option<[u8; 8]> {
    let separators = u64::from_le_bytes(pattern.map(|byte| if byte == b'0' { 0 } else { 0xff }));
    let word = u64::from_le_bytes(text) ^ u64::from_le_bytes(*pattern);
    (non_digits(word) | word & separators == 0).then(|| pairs(word).to_le_bytes())
}
