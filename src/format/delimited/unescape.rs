//! A field's bytes to its value.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};

use super::dialect::Dialect;
use super::masks::{BLOCK, Block, low_bits, parity};

/// Bytes are moved in runs of one fixed size, which compile to a few vector instructions.
const RUN: usize = 32;

/// Turns each doubled quote in `data[start..end]` into one. Quoted JSON has a pair every few
/// bytes, so this moves whole runs, and reads past `end` where `data` goes on.
pub fn undouble<'a>(data: &[u8], start: usize, end: usize, quote: u8, scratch: &'a mut Vec<u8>) -> &'a [u8] {
    dispatch!(Level::new(), simd => undouble_with(simd, data, start..end, quote, scratch))
}

#[inline(always)]
fn undouble_with<'a>(
    simd: impl Simd,
    data: &[u8],
    Range { start, end }: Range<usize>,
    quote: u8,
    scratch: &'a mut Vec<u8>,
) -> &'a [u8] {
    let room = end.saturating_sub(start) + BLOCK;
    if scratch.len() < room {
        scratch.resize(room, 0);
    }
    let mut written = 0;
    let mut keep = |from: usize, to: usize| {
        match (data[from..].first_chunk::<RUN>(), scratch[written..].first_chunk_mut::<RUN>()) {
            (Some(run), Some(place)) if to - from <= RUN => *place = *run,
            _ => scratch[written..written + to - from].copy_from_slice(&data[from..to]),
        }
        written += to - from;
    };
    let (mut from, mut in_pair) = (start, 0u64);
    for block_start in (start..end).step_by(BLOCK) {
        let quotes = Block::load(simd, data, block_start).find(quote) & low_bits(end - block_start);
        let odd = parity(quotes) ^ in_pair.wrapping_neg();
        in_pair = odd >> 63;
        let mut dropped = quotes & odd;
        while dropped != 0 {
            let at = block_start + dropped.trailing_zeros() as usize;
            dropped &= dropped - 1;
            keep(from, at);
            from = at + 1;
        }
    }
    keep(from, end);
    &scratch[..written]
}

/// Resolves escapes as COPY's text format does, or else as MySQL does, and doubled quotes if the
/// field `is_quoted`. An error completes "the value ...".
pub fn unescape<'a>(
    field: &[u8],
    escape: u8,
    is_quoted: bool,
    dialect: &Dialect,
    scratch: &'a mut Vec<u8>,
) -> Result<&'a [u8], &'static str> {
    scratch.clear();
    let quote = dialect.quote.filter(|_| is_quoted).unwrap_or(escape);
    let mut rest = field;
    while let Some(found) = memchr::memchr2(escape, quote, rest) {
        scratch.extend_from_slice(&rest[..found]);
        let Some((&code, after)) = rest[found + 1..].split_first() else {
            return Err("ends in the middle of an escape");
        };
        let (byte, used) = if rest[found] != escape {
            (code, 0)
        } else if dialect.is_copy_text {
            copy_text_escape(code, after)?
        } else {
            let is_special = [Some(dialect.delimiter), dialect.quote, Some(escape), Some(b'\n'), Some(b'\r')];
            match mysql_escape(code) {
                _ if is_special.contains(&Some(code)) => (code, 0),
                Some(byte) if escape == b'\\' => (byte, 0),
                // Not an escape at all, as in C:\data.
                _ => {
                    scratch.push(escape);
                    (code, 0)
                }
            }
        };
        scratch.push(byte);
        rest = &after[used..];
    }
    scratch.extend_from_slice(rest);
    if memchr::memchr(0, scratch).is_some() {
        Err("has an escaped NUL character, which PostgreSQL can't store")
    } else if simdutf8::basic::from_utf8(scratch).is_err() {
        Err("has escaped bytes that aren't UTF-8")
    } else {
        Ok(scratch)
    }
}

fn mysql_escape(code: u8) -> Option<u8> {
    match code {
        b'0' => Some(0),
        b'b' => Some(8),
        b'n' => Some(b'\n'),
        b'r' => Some(b'\r'),
        b't' => Some(b'\t'),
        b'Z' => Some(26),
        _ => None,
    }
}

/// The byte that an escape stands for, and how many bytes of `after` belong to it.
fn copy_text_escape(code: u8, after: &[u8]) -> Result<(u8, usize), &'static str> {
    let number = |first: u32, radix: u32| {
        let digits = after.iter().take(2).map_while(|&digit| char::from(digit).to_digit(radix));
        let (value, used) = digits.fold((first, 0), |(value, used), digit| (value * radix + digit, used + 1));
        (value as u8, used)
    };
    Ok(match code {
        b'0'..=b'7' => number(u32::from(code - b'0'), 8),
        b'x' if after.first().is_some_and(u8::is_ascii_hexdigit) => number(0, 16),
        b'b' => (8, 0),
        b'f' => (12, 0),
        b'n' => (b'\n', 0),
        b'r' => (b'\r', 0),
        b't' => (b'\t', 0),
        b'v' => (11, 0),
        b'.' => return Err("has the end marker \\. but more data follows"),
        other => (other, 0),
    })
}
