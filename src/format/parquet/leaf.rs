//! The decoded values of one leaf column.

use std::ops::Range;

use super::kind::Kind;
use crate::format::{Element, PADDED_BYTES, Padded, Short, Value};

/// DuckDB and Arrow write the largest numbers for the infinities, which only text can spell.
pub const INFINITE_DATE: i64 = i32::MAX as i64;
pub const INFINITE_TIMESTAMP: i64 = i64::MAX;

const JULIAN_DAY_OF_1970: i128 = 2_440_588;
pub const NANOS_PER_DAY: i128 = 86_400_000_000_000;

/// One word for each value, null or not: a number, a float's bits, or where its bytes end.
pub struct Leaf {
    pub kind: Kind,
    pub words: Vec<i64>,
    pub bytes: Vec<u8>,
    /// The bytes are known to be text, wherever they are cut.
    is_ascii: bool,
}

impl Leaf {
    pub fn new(kind: Kind, words: Vec<i64>, mut bytes: Vec<u8>) -> Self {
        let is_ascii = bytes.is_ascii() && memchr::memchr(0, &bytes).is_none();
        if kind.is_text() {
            bytes.extend_from_slice(&[0; PADDED_BYTES]);
        }
        Self { kind, words, bytes, is_ascii }
    }

    #[inline(always)]
    pub fn word(&self, index: usize) -> i64 {
        self.words.get(index).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn slice(&self, index: usize) -> &[u8] {
        self.bytes
            .get(self.word(index.wrapping_sub(1)) as usize..self.word(index) as usize)
            .unwrap_or_default()
    }

    /// The value's bytes, if PostgreSQL can store them as text.
    #[inline(always)]
    pub fn text(&self, index: usize) -> Result<&[u8], &'static str> {
        match self.slice(index) {
            text if self.is_ascii => Ok(text),
            text if simdutf8::basic::from_utf8(text).is_err() => Err("is not valid UTF-8"),
            text if text.contains(&0) => Err("has a NUL character, which PostgreSQL can't store"),
            text => Ok(text),
        }
    }

    /// The commonest kinds have a loop of their own.
    #[inline(always)]
    pub fn each_short(&self, rows: Range<usize>, is_null: &[bool], mut take: impl FnMut(Short)) {
        macro_rules! each {
            (|$index:ident| $form:ident, $value:expr) => {
                for $index in rows {
                    if is_null.get($index) == Some(&true) {
                        take(Short::Null);
                    } else if let Some(value) = $value {
                        take(Short::$form(value));
                    } else {
                        take(Short::Other);
                    }
                }
            };
        }
        match self.kind {
            Kind::Text if self.is_ascii => each!(|index| Text, {
                let (start, end) = (self.word(index.wrapping_sub(1)) as usize, self.word(index) as usize);
                Padded::at(&self.bytes, start, end.wrapping_sub(start))
            }),
            kind @ Kind::Signed { .. } => each!(|index| Typed, self.value(kind, index)),
            Kind::Decimal { precision, scale, is_bytes: false } => {
                each!(|index| Typed, self.value(Kind::Decimal { precision, scale, is_bytes: false }, index))
            }
            Kind::Date => each!(|index| Typed, self.value(Kind::Date, index)),
            _ => each!(|index| Typed, self.any_value(index)),
        }
    }

    #[inline(always)]
    pub fn element(&self, index: usize) -> Element<'_> {
        match self.kind.is_text() {
            true => self.text(index).map_or(Element::Typed(Value::Spelled), Element::Text),
            false => Element::Typed(self.value(self.kind, index).unwrap_or(Value::Spelled)),
        }
    }

    #[inline(never)]
    fn any_value(&self, index: usize) -> Option<Value<'_>> {
        self.value(self.kind, index)
    }

    /// `None` for one that only its text can give. `kind` is the leaf's own, for the compiler to see.
    #[inline(always)]
    fn value(&self, kind: Kind, index: usize) -> Option<Value<'_>> {
        let word = self.word(index);
        match kind {
            Kind::Signed { .. } => Some(Value::Integer(word)),
            Kind::Float8 => Some(Value::Float8(f64::from_bits(word as u64))),
            Kind::Decimal { scale, is_bytes: false, .. } => Some(Value::Decimal { unscaled: word, scale }),
            Kind::Date => (word.unsigned_abs() < INFINITE_DATE as u64).then_some(Value::Date(word as i32)),
            Kind::Bool => Some(Value::Bool(word != 0)),
            Kind::Unsigned { bits } => self.unsigned(index, bits).try_into().ok().map(Value::Integer),
            Kind::Float2 => Some(Value::Float4(self.float2(index))),
            Kind::Float4 => Some(Value::Float4(f32::from_bits(word as u32))),
            Kind::Decimal { scale, .. } => {
                small_decimal(self.slice(index)).map(|unscaled| Value::Decimal { unscaled, scale })
            }
            Kind::Time { unit, is_utc } => {
                exact_micros(word, unit).map(|micros| Value::Time { micros, is_utc })
            }
            Kind::Timestamp { unit, is_utc } => {
                exact_micros(word, unit).map(|micros| Value::Timestamp { micros, is_utc })
            }
            Kind::Int96 => self.int96_micros(index).map(|micros| Value::Timestamp { micros, is_utc: true }),
            Kind::Uuid => self.slice(index).try_into().ok().map(Value::Uuid),
            Kind::Bytes => Some(Value::Bytes(self.slice(index))),
            Kind::Text | Kind::Json | Kind::Interval | Kind::Null | Kind::Unsupported => None,
        }
    }

    #[inline]
    pub fn unsigned(&self, index: usize, bits: u8) -> u64 {
        self.word(index) as u64 & u64::MAX >> (64 - bits)
    }

    /// Three little-endian numbers, as an INT96 and an interval have.
    pub fn triple(&self, index: usize) -> [u32; 3] {
        let (words, _) = self.slice(index).as_chunks();
        [0, 1, 2].map(|at| words.get(at).map_or(0, |word| u32::from_le_bytes(*word)))
    }

    /// Nanoseconds since 1970.
    pub fn int96(&self, index: usize) -> i128 {
        let [low, high, day] = self.triple(index);
        let nanos = (u64::from(high) << 32 | u64::from(low)) as i64;
        (i128::from(day as i32) - JULIAN_DAY_OF_1970) * NANOS_PER_DAY + i128::from(nanos)
    }

    fn int96_micros(&self, index: usize) -> Option<i64> {
        let nanos = self.int96(index);
        (nanos / 1000).try_into().ok().filter(|_| nanos % 1000 == 0)
    }

    pub fn float2(&self, index: usize) -> f32 {
        let bits = u32::from(self.slice(index).try_into().map_or(0, u16::from_le_bytes));
        let magnitude = match bits & 0x7fff {
            0x7c00 => f32::INFINITY,
            0x7c01.. => f32::NAN,
            // In a float's place, the exponent lacks only the difference between the two biases.
            finite => f32::from_bits(finite << 13) * 2f32.powi(127 - 15),
        };
        if bits & 0x8000 == 0 { magnitude } else { -magnitude }
    }
}

/// `None` where the server would round, and for the infinities.
#[inline(always)]
fn exact_micros(count: i64, unit_nanos: i64) -> Option<i64> {
    match unit_nanos {
        _ if count.unsigned_abs() >= INFINITE_TIMESTAMP as u64 => None,
        1 => (count % 1000 == 0).then_some(count / 1000),
        _ => count.checked_mul(unit_nanos / 1000),
    }
}

/// A big-endian number in two's complement, if it fits.
#[inline(always)]
fn small_decimal(bytes: &[u8]) -> Option<i64> {
    let sign = i64::from(*bytes.first()? as i8) >> 7;
    let Some((high, low)) = bytes.split_last_chunk() else {
        let Some((first, last)) = bytes.first_chunk().zip(bytes.last_chunk()) else {
            return Some(bytes.iter().fold(sign, |value, &byte| value << 8 | i64::from(byte)));
        };
        // The two halves overlap, and agree where they do.
        return Some(
            i64::from(i32::from_be_bytes(*first)) << (8 * (bytes.len() - 4))
                | i64::from(u32::from_be_bytes(*last)),
        );
    };
    let value = i64::from_be_bytes(*low);
    (value >> 63 == sign && high.iter().all(|&byte| byte == sign as u8)).then_some(value)
}
