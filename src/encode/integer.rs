use super::scanner::{Scanner, trim};
use super::{Declined, Encoded, Out, digits, field, numeric};
use crate::format::Padded;

#[inline(always)]
pub fn put_int2(value: i64, out: &mut impl Out) -> Encoded {
    let value = i16::try_from(value).map_err(|_| Declined::Invalid("is out of range for smallint"))?;
    field::put(value.to_be_bytes(), out)
}

#[inline(always)]
pub fn put_int4(value: i64, out: &mut impl Out) -> Encoded {
    let value = i32::try_from(value).map_err(|_| Declined::Invalid("is out of range for integer"))?;
    field::put(value.to_be_bytes(), out)
}

#[inline(always)]
pub fn put_int8(value: i64, out: &mut impl Out) -> Encoded {
    field::put(value.to_be_bytes(), out)
}

#[inline(always)]
pub fn parse(text: &[u8]) -> Result<i64, Declined> {
    match digits::value(text) {
        Some(value) => Ok(value as i64),
        None => parse_signed(text),
    }
}

/// Up to eight digits take no branch that depends on their number or their sign.
#[inline(always)]
pub fn parse_padded(text: Padded) -> Option<i64> {
    let is_negative = text.bytes[0] == b'-';
    let count = text.length().wrapping_sub(is_negative.into());
    if !(1..=8).contains(&count) {
        return parse(text.text()).ok();
    }
    let value = digits::of_eight(digits::eight_from(text, is_negative.into()) << (64 - 8 * count))? as i64;
    Some(if is_negative { -value } else { value })
}

#[inline(never)]
fn parse_signed(text: &[u8]) -> Result<i64, Declined> {
    let mut scanner = Scanner(trim(text));
    let sign = if scanner.minus() { -1 } else { 1 };
    if let Some(value) = digits::value(scanner.0) {
        return Ok(sign * value as i64);
    }
    let unsigned = scanner.0;
    if scanner.digits().is_empty() || !scanner.is_done() {
        return Err(match numeric::Decimal::parse(text) {
            Some(_) => Declined::Invalid("is not written as a whole number"),
            None => numeric::not_decimal(text),
        });
    }
    unsigned
        .iter()
        .try_fold(0i64, |value, digit| value.checked_mul(10)?.checked_add(sign * i64::from(digit - b'0')))
        .ok_or(Declined::Invalid("is out of range even for bigint"))
}
