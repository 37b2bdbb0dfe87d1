//! Typed values to COPY binary, with no text in between.

use super::calendar::{SECONDS_PER_DAY, UNIX_TO_POSTGRES_DAYS};
use super::clock::MICROS_PER_SECOND;
use super::{Declined, Encoded, Encoder, Kind, Out, Zone, datetime, field, integer};
use crate::format::Value;

const MICROS_PER_DAY: i64 = SECONDS_PER_DAY * MICROS_PER_SECOND;
/// Days since 2000 that every date and timestamp column holds. The server judges those beyond.
const SAFE_DAYS: std::ops::Range<i64> = -2_000_000..100_000_000;

impl Encoder {
    /// Like [`Encoder::encode`]. `Unsure` leaves the value to be encoded from its text.
    #[inline(always)]
    pub fn encode_value(&self, value: Value, out: &mut Vec<u8>) -> Result<(), Declined> {
        if self.encode_fixed(value, out).is_ok() {
            return Ok(());
        }
        match (value, &self.0) {
            (Value::Json(text), _) => self.encode(text, out),
            (Value::Integer(value), Kind::Numeric(numeric)) => numeric.encode_any_scaled(value, 0, out),
            (Value::Decimal { unscaled, scale }, Kind::Numeric(numeric)) => {
                numeric.encode_any_scaled(unscaled, scale, out)
            }
            (Value::Bytes(bytes), Kind::Uuid) if bytes.len() == 16 => field::put_slice(bytes, out),
            (Value::Bytes(bytes), Kind::Bytea(_)) => field::put_slice(bytes, out),
            (Value::List { elements, start, end }, Kind::Array(array)) => {
                array.encode_list(elements, start..end, out)
            }
            _ => Err(Declined::Unsure),
        }
    }

    /// Takes the values whose field has a bounded size. After an error, nothing is written.
    #[inline(always)]
    pub fn encode_fixed(&self, value: Value, out: &mut impl Out) -> Result<(), Declined> {
        match (value, &self.0) {
            (Value::Bool(value), Kind::Bool) => field::put([value.into()], out),
            (Value::Integer(value), _) => self.encode_integer(value, out),
            (Value::Decimal { unscaled, scale }, Kind::Numeric(numeric)) => {
                numeric.encode_scaled(unscaled, scale, out).ok_or(Declined::Unsure)
            }
            (Value::Float4(value), Kind::Float4) if !value.is_nan() => field::put(value.to_be_bytes(), out),
            (Value::Float8(value), Kind::Float8) if !value.is_nan() => field::put(value.to_be_bytes(), out),
            (Value::Date(days), Kind::Date) => {
                field::put((since_2000(days.into())? as i32).to_be_bytes(), out)
            }
            (Value::Time { micros: micros @ 0..MICROS_PER_DAY, .. }, Kind::Time(precision)) => {
                field::put(precision.round(micros).to_be_bytes(), out)
            }
            (
                Value::Time { micros: micros @ 0..MICROS_PER_DAY, is_utc: true },
                Kind::TimeTz(precision, _),
            ) => datetime::put_timetz(precision.round(micros), 0, out),
            (Value::Timestamp { micros, .. }, Kind::Timestamp(precision)) => {
                field::put(precision.round(timestamp(micros, None)?).to_be_bytes(), out)
            }
            (Value::Timestamp { micros, is_utc }, Kind::TimestampTz(precision, zone)) => {
                field::put(precision.round(timestamp(micros, (!is_utc).then_some(zone))?).to_be_bytes(), out)
            }
            (Value::Uuid(bytes), Kind::Uuid) => field::put(*bytes, out),
            _ => Err(Declined::Unsure),
        }
    }

    #[inline(always)]
    fn encode_integer(&self, value: i64, out: &mut impl Out) -> Encoded {
        match &self.0 {
            Kind::Int2 => integer::put_int2(value, out),
            Kind::Int4 => integer::put_int4(value, out),
            Kind::Int8 => integer::put_int8(value, out),
            Kind::Float4 => field::put((value as f32).to_be_bytes(), out),
            Kind::Float8 => field::put((value as f64).to_be_bytes(), out),
            Kind::Numeric(numeric) => numeric.encode_scaled(value, 0, out).ok_or(Declined::Unsure),
            _ => Err(Declined::Unsure),
        }
    }
}

#[inline(always)]
fn since_2000(unix_days: i64) -> Result<i64, Declined> {
    Some(unix_days - UNIX_TO_POSTGRES_DAYS).filter(|days| SAFE_DAYS.contains(days)).ok_or(Declined::Unsure)
}

/// Microseconds since 2000. With a `zone`, `unix_micros` are a local time in it.
#[inline]
fn timestamp(unix_micros: i64, zone: Option<&Zone>) -> Result<i64, Declined> {
    since_2000(unix_micros / MICROS_PER_DAY)?;
    let micros = unix_micros - UNIX_TO_POSTGRES_DAYS * MICROS_PER_DAY;
    let offset = zone.map_or(Some(0), |zone| zone.offset_at(micros.div_euclid(MICROS_PER_SECOND)));
    Ok(micros - i64::from(offset.ok_or(Declined::Unsure)?) * MICROS_PER_SECOND)
}
