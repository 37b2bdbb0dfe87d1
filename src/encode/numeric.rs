//! `numeric`. Its binary form is four 16-bit numbers (count of groups, weight of the first group, sign,
//! displayed scale), then groups of four decimal digits, aligned at the decimal point, with no zero
//! group at either end.

use super::scanner::{Scanner, is_any_of, trim};
use super::{Declined, Encoded, Out, ValueSettings, digits, field};
use crate::format::Padded;
use crate::model::NumericLimits;

pub const NOT_A_NUMBER: Declined = Declined::Invalid("is not a number");
const OVERFLOW: Declined =
    Declined::Invalid("has more digits before the decimal point than the column allows");

const NEGATIVE: u16 = 0x4000;
const NAN: u16 = 0xc000;
const INFINITY: u16 = 0xd000;
const NEGATIVE_INFINITY: u16 = 0xf000;
/// The server ignores it, but sends it back.
const INFINITY_SCALE: i32 = 32;

/// Longer numbers and larger exponents near the limits of the type, which the server knows best.
const MAX_DIGITS: usize = 4000;
const MAX_EXPONENT_DIGITS: usize = 3;

#[derive(Clone, Debug)]
pub struct Numeric {
    limits: Option<NumericLimits>,
    /// The two groups before the point, as one number, must lie below this to take the short path.
    short_whole_limit: u32,
    has_infinity: bool,
}

impl Numeric {
    pub fn new(limits: Option<NumericLimits>, settings: &ValueSettings) -> Self {
        let short_whole_limit =
            limits.map_or(u32::MAX, |limits| match i32::from(limits.precision) - i32::from(limits.scale) {
                _ if limits.scale < 0 => 0,
                ..0 => 0,
                whole @ 0..4 => 10u32.pow(whole.unsigned_abs()),
                whole @ 4..8 => 10u32.pow(whole.unsigned_abs() - 4) << 16,
                _ => u32::MAX,
            });
        Self { limits, short_whole_limit, has_infinity: settings.server_version >= 14_00_00 }
    }

    #[inline(always)]
    pub fn encode(&self, text: &[u8], out: &mut Vec<u8>) -> Encoded {
        match self.encode_short(text, out) {
            Some(()) => Ok(()),
            None => self.encode_any(text, out),
        }
    }

    /// `unscaled` times 10 to the power of minus `scale`, if it has up to 8 digits on either side of the point.
    #[inline(always)]
    pub fn encode_scaled(&self, unscaled: i64, scale: u8, out: &mut impl Out) -> Option<()> {
        const TO_EIGHT_PLACES: [u64; 9] =
            [100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];
        let pair = |eight: u32| u64::from((eight / 10_000) << 16 | (eight % 10_000));
        let all = unscaled.unsigned_abs().checked_mul(*TO_EIGHT_PLACES.get(usize::from(scale))?)?;
        let whole = u32::try_from(all / 100_000_000).ok().filter(|whole| *whole < 100_000_000)?;
        self.put_short(unscaled < 0, pair(whole) << 32 | pair((all % 100_000_000) as u32), scale.into(), out)
    }

    #[inline(never)]
    pub fn encode_any_scaled(&self, unscaled: i64, scale: u8, out: &mut Vec<u8>) -> Encoded {
        let mut buffer = itoa::Buffer::new();
        let whole = buffer.format(unscaled.unsigned_abs()).as_bytes();
        self.put_decimal(
            &Decimal { is_negative: unscaled < 0, whole, fraction: &[], exponent: -i32::from(scale) },
            out,
        )
    }

    /// Up to 8 digits before the point and 7 after it, with nothing to round.
    #[inline(always)]
    fn encode_short(&self, text: &[u8], out: &mut Vec<u8>) -> Option<()> {
        let is_negative = *text.first()? == b'-';
        let text = &text[usize::from(is_negative)..];
        let tail = digits::last_eight(text)?;
        let (whole, fraction, whole_length, scale) = match digits::non_digits(tail) {
            0 => (tail, 0, text.len(), 0),
            marks => {
                let point = marks.trailing_zeros() as usize / 8;
                let from_point = tail >> (8 * point);
                if from_point as u8 != b'.' ^ b'0' {
                    return None;
                }
                let whole = text.get(..(text.len() + point).wrapping_sub(8))?;
                (digits::last_eight(whole)?, from_point >> 8, whole.len(), 7 - point as i16)
            }
        };
        if whole_length > 8 || digits::non_digits(whole) != 0 {
            return None;
        }
        self.put_digits(is_negative, whole, fraction, scale, out)
    }

    /// The same, with no branch that depends on the number's length.
    #[inline(always)]
    pub fn encode_padded(&self, text: Padded, out: &mut impl Out) -> Option<()> {
        let is_negative = text.bytes[0] == b'-';
        let start = usize::from(is_negative);
        let head = digits::eight_from(text, start);
        let point = (start + digits::non_digits(head).trailing_zeros() as usize / 8).min(text.length());
        let scale = text.length().saturating_sub(point + 1);
        if point <= start || scale > 7 || point < text.length() && text.bytes[point] != b'.' {
            return None;
        }
        let fraction = digits::eight_from(text, point + 1) & ((1 << (8 * scale)) - 1);
        self.put_digits(is_negative, head << (64 - 8 * (point - start)), fraction, scale as i16, out)
    }

    /// `whole` holds eight digits. `fraction` may hold other characters.
    #[inline(always)]
    fn put_digits(
        &self,
        is_negative: bool,
        whole: u64,
        fraction: u64,
        scale: i16,
        out: &mut impl Out,
    ) -> Option<()> {
        if digits::non_digits(fraction) != 0 {
            return None;
        }
        let ((first, second), (third, fourth)) = (digits::quads(whole), digits::quads(fraction));
        self.put_short(is_negative, first << 48 | second << 32 | third << 16 | fourth, scale, out)
    }

    /// `groups` holds two groups before the point and two after it, the first in its top bits.
    #[inline(always)]
    fn put_short(&self, is_negative: bool, groups: u64, scale: i16, out: &mut impl Out) -> Option<()> {
        let shown_scale = self.limits.map_or(scale, |limits| limits.scale);
        if scale > shown_scale || (groups >> 32) as u32 >= self.short_whole_limit {
            return None;
        }
        // Zero has no groups, no weight and no sign. Masks keep that case free of branches.
        let unless_zero = u64::from(groups != 0).wrapping_neg();
        let leading = u64::from((groups | 1).leading_zeros() / 16);
        let count = (4 - leading).wrapping_sub(u64::from(groups.trailing_zeros() / 16)) & unless_zero;
        let weight = 1u64.wrapping_sub(leading) & 0xffff;
        let sign = u64::from(is_negative) * u64::from(NEGATIVE);
        let header = (count << 48 | weight << 32 | sign << 16) & unless_zero | shown_scale as u64;
        let length = 8 + 2 * count as usize;
        let mut bytes = [0; 20];
        bytes[..4].copy_from_slice(&(length as u32).to_be_bytes());
        bytes[4..12].copy_from_slice(&header.to_be_bytes());
        bytes[12..].copy_from_slice(&(groups << (16 * leading)).to_be_bytes());
        out.push_part(bytes, 4 + length);
        Some(())
    }

    #[inline(never)]
    fn encode_any(&self, text: &[u8], out: &mut Vec<u8>) -> Encoded {
        match Decimal::parse(text) {
            Some(decimal) => self.put_decimal(&decimal, out),
            None => field::put(self.special(text)?, out),
        }
    }

    /// NaN or an infinity.
    fn special(&self, text: &[u8]) -> Result<[u8; 8], Declined> {
        let mut scanner = Scanner(trim(text));
        if is_any_of(scanner.0, &["nan"]) {
            return Ok(header(0, 0, NAN, 0));
        }
        let sign = if scanner.minus() { NEGATIVE_INFINITY } else { INFINITY };
        if !is_any_of(scanner.0, &["inf", "infinity"]) {
            Err(not_decimal(text))
        } else if self.limits.is_some() || !self.has_infinity {
            Err(Declined::Invalid("is infinite, which the column cannot hold"))
        } else {
            Ok(header(0, 0, sign, INFINITY_SCALE))
        }
    }

    fn put_decimal(&self, decimal: &Decimal, out: &mut Vec<u8>) -> Encoded {
        let scale = self.limits.map_or((-decimal.lowest_power()).max(0), |limits| limits.scale.into());
        // Rounding adds one at the lowest kept digit that isn't a nine, and clears those below it.
        let mut lowest = decimal.lowest_power().max(-scale);
        let rounds_up = decimal.digit(-scale - 1) >= 5;
        while rounds_up && decimal.digit(lowest) == 9 {
            lowest += 1;
        }
        let digit = |power| match power - lowest {
            ..0 => 0,
            0 => decimal.digit(power) + u16::from(rounds_up),
            _ => decimal.digit(power),
        };
        let mut used = (lowest..=decimal.highest_power().max(lowest)).filter(|&power| digit(power) != 0);
        let Some(bottom) = used.next() else { return field::put(header(0, 0, 0, scale.max(0)), out) };
        let top = used.next_back().unwrap_or(bottom);
        if self.limits.is_some_and(|limits| top >= i32::from(limits.precision) - scale) {
            return Err(OVERFLOW);
        }
        let (first, last) = (top.div_euclid(4), bottom.div_euclid(4));
        let sign = if decimal.is_negative { NEGATIVE } else { 0 };
        field::put_with(out, |out| {
            out.extend_from_slice(&header(first - last + 1, first, sign, scale.max(0)));
            for weight in (last..=first).rev() {
                let group = (0..4).rev().fold(0, |group, place| group * 10 + digit(4 * weight + place));
                out.extend_from_slice(&group.to_be_bytes());
            }
            Ok(())
        })
    }
}

fn header(count: i32, weight: i32, sign: u16, scale: i32) -> [u8; 8] {
    let words = [count as u16, weight as u16, sign, scale as u16];
    words.into_iter().fold(0, |header, word| header << 16 | u64::from(word)).to_be_bytes()
}

/// A number in plain or scientific notation.
pub struct Decimal<'a> {
    is_negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i32,
}

impl<'a> Decimal<'a> {
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let mut scanner = Scanner(trim(text));
        let is_negative = scanner.minus();
        let whole = scanner.digits();
        let fraction = if scanner.eat(b'.') { scanner.digits() } else { &[] };
        let mut exponent = 0;
        if scanner.eat(b'e') || scanner.eat(b'E') {
            let sign = if scanner.minus() { -1 } else { 1 };
            exponent = sign * scanner.number(MAX_EXPONENT_DIGITS)? as i32;
        }
        let is_number = scanner.is_done() && (1..=MAX_DIGITS).contains(&(whole.len() + fraction.len()));
        is_number.then_some(Self { is_negative, whole, fraction, exponent })
    }

    fn highest_power(&self) -> i32 {
        self.exponent + self.whole.len() as i32 - 1
    }

    fn lowest_power(&self) -> i32 {
        self.exponent - self.fraction.len() as i32
    }

    /// The digit that counts 10 to this power.
    #[inline]
    fn digit(&self, power: i32) -> u16 {
        let Ok(index) = usize::try_from(self.highest_power() - power) else { return 0 };
        let digit = self.whole.get(index).or_else(|| self.fraction.get(index - self.whole.len()));
        digit.map_or(0, |digit| u16::from(digit - b'0'))
    }
}

/// Judges a text that is no [`Decimal`]. Version 16 added `0x1F`, `0o17`, `0b11` and `1_000`, and
/// older ones allow blanks before an exponent's digits.
#[cold]
pub fn not_decimal(text: &[u8]) -> Declined {
    let mut scanner = Scanner(trim(text));
    scanner.minus();
    let has_radix = matches!(scanner.0, [b'0', b'x' | b'X' | b'o' | b'O' | b'b' | b'B', ..]);
    let mantissa = scanner.take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'_'));
    let has_digit = mantissa.iter().any(u8::is_ascii_digit);
    let may_be_read = match scanner.peek() {
        None => mantissa.contains(&b'_') || mantissa.len() > MAX_DIGITS,
        Some(next) => next.eq_ignore_ascii_case(&b'e'),
    };
    if has_radix || has_digit && may_be_read { Declined::Unsure } else { NOT_A_NUMBER }
}
