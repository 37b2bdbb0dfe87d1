use fast_float2::FastFloat;

use super::scanner::{Scanner, trim};
use super::{Declined, Encoded, Out, field, numeric};

#[inline(always)]
pub fn encode_float4(text: &[u8], out: &mut impl Out) -> Encoded {
    field::put(parse::<f32>(text, "is out of range for real")?.to_be_bytes(), out)
}

#[inline(always)]
pub fn encode_float8(text: &[u8], out: &mut impl Out) -> Encoded {
    field::put(parse::<f64>(text, "is out of range for double precision")?.to_be_bytes(), out)
}

#[inline(never)]
fn parse<F: FastFloat + Into<f64>>(text: &[u8], out_of_range: &'static str) -> Result<F, Declined> {
    match fast_float2::parse::<F, _>(text) {
        Ok(value) if value.into().is_normal() => Ok(value),
        _ => parse_unusual(trim(text), out_of_range),
    }
}

fn parse_unusual<F: FastFloat + Into<f64>>(text: &[u8], out_of_range: &'static str) -> Result<F, Declined> {
    let mut unsigned = Scanner(text);
    unsigned.minus();
    let starts = |word: &[u8]| unsigned.0.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
    // Hexadecimal floats, and a NaN with a sign or a payload, are up to the server's C library.
    if starts(b"0x") || starts(b"nan") && text.len() > 3 {
        return Err(Declined::Unsure);
    }
    let value: F = fast_float2::parse(text).map_err(|_| numeric::NOT_A_NUMBER)?;
    let mantissa = unsigned.take_while(|byte| byte.is_ascii_digit() || byte == b'.');
    let is_lost = value.into() == 0.0 || value.into().is_infinite();
    if is_lost && mantissa.iter().any(|digit| matches!(digit, b'1'..=b'9')) {
        return Err(Declined::Invalid(out_of_range));
    }
    Ok(value)
}
