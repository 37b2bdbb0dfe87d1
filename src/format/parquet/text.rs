//! Values as text, for columns of another type, for JSON and for messages. A leaf is spelled as the
//! server reads it under any settings, and anything nested is JSON.

use std::io::Write;

use jiff::ToSpan;

use super::array::{Array, Data};
use super::kind::Kind;
use super::leaf::{INFINITE_DATE, INFINITE_TIMESTAMP, Leaf, NANOS_PER_DAY};
use crate::format::json;

/// An error completes "the value ...".
type Pushed = Result<(), &'static str>;

/// Holds the 255 digits that a decimal may declare.
const MAX_DECIMAL_BYTES: usize = 128;
/// The calendar repeats after 400 years.
const DAYS_PER_ERA: i64 = 146_097;

/// Appends a value that isn't null.
#[inline(never)]
pub fn push(array: &Array, index: usize, out: &mut Vec<u8>) -> Pushed {
    match &array.data {
        Data::Leaf(leaf) if leaf.kind == Kind::Bytes && is_readable(leaf, index) => {
            out.extend_from_slice(leaf.slice(index));
            Ok(())
        }
        Data::Leaf(leaf) => push_leaf(leaf, index, out),
        _ => push_json(array, index, out),
    }
}

/// Old writers don't mark their strings. These bytes mean the same as `text` and as `bytea`.
fn is_readable(leaf: &Leaf, index: usize) -> bool {
    leaf.text(index).is_ok_and(|text| !text.is_empty() && !text.contains(&b'\\'))
}

fn push_json(array: &Array, index: usize, out: &mut Vec<u8>) -> Pushed {
    match &array.data {
        _ if array.is_null(index) => out.extend_from_slice(b"null"),
        Data::Leaf(leaf) => push_json_leaf(leaf, index, out)?,
        Data::List(lists) => {
            push_items(*b"[]", lists.range(index), out, |at, out| push_json(&lists.elements, at, out))?
        }
        Data::Map(maps) => push_items(*b"{}", maps.range(index), out, |at, out| match &maps.elements.data {
            Data::Struct(_, pair) if let [key, value] = &pair[..] => {
                let start = out.len();
                push_json(key, at, out)?;
                if out.get(start) != Some(&b'"') {
                    let key = out.split_off(start);
                    push_string(&key, out);
                }
                out.push(b':');
                push_json(value, at, out)
            }
            _ => Err("is a map without keys and values"),
        })?,
        Data::Struct(names, fields) => {
            push_items(*b"{}", names.iter().zip(fields), out, |(name, field), out| {
                push_string(name.as_bytes(), out);
                out.push(b':');
                push_json(field, index, out)
            })?
        }
        Data::Variant => {
            return Err("is a Parquet VARIANT, which is not supported; write it as JSON, or pass --ignore");
        }
    }
    Ok(())
}

fn push_items<T>(
    [opener, closer]: [u8; 2],
    items: impl Iterator<Item = T>,
    out: &mut Vec<u8>,
    push_item: impl Fn(T, &mut Vec<u8>) -> Pushed,
) -> Pushed {
    out.push(opener);
    for (position, item) in items.enumerate() {
        if position > 0 {
            out.push(b',');
        }
        push_item(item, out)?;
    }
    out.push(closer);
    Ok(())
}

fn push_string(text: &[u8], out: &mut Vec<u8>) {
    // Writing to a Vec can't fail.
    let _ = serde_json::to_writer(out, &String::from_utf8_lossy(text));
}

/// As the server's `to_jsonb` does, this makes a string of whatever isn't a finite number or a boolean.
fn push_json_leaf(leaf: &Leaf, index: usize, out: &mut Vec<u8>) -> Pushed {
    let start = out.len();
    match leaf.kind {
        Kind::Text => push_string(leaf.text(index)?, out),
        Kind::Json if !json::is_valid(leaf.slice(index)) => return Err("has a part that is not valid JSON"),
        Kind::Json | Kind::Bool | Kind::Signed { .. } | Kind::Unsigned { .. } | Kind::Decimal { .. } => {
            push_leaf(leaf, index, out)?;
        }
        kind => {
            push_leaf(leaf, index, out)?;
            let is_float = matches!(kind, Kind::Float2 | Kind::Float4 | Kind::Float8);
            if !is_float || !out.last().is_some_and(u8::is_ascii_digit) {
                let opening: &[u8] = if kind == Kind::Bytes { b"\"\\" } else { b"\"" };
                out.splice(start..start, opening.iter().copied());
                out.push(b'"');
            }
        }
    }
    Ok(())
}

fn push_leaf(leaf: &Leaf, index: usize, out: &mut Vec<u8>) -> Pushed {
    let word = leaf.word(index);
    let infinity: &[u8] = if word < 0 { b"-infinity" } else { b"infinity" };
    match leaf.kind {
        Kind::Text | Kind::Json => out.extend_from_slice(leaf.text(index)?),
        Kind::Bool => out.extend_from_slice(if word == 0 { b"false" } else { b"true" }),
        Kind::Signed { .. } => push_integer(word, 1, out),
        Kind::Unsigned { bits } => push_integer(leaf.unsigned(index, bits), 1, out),
        Kind::Float2 => push_float(leaf.float2(index), out),
        Kind::Float4 => push_float(f32::from_bits(word as u32), out),
        Kind::Float8 => push_float(f64::from_bits(word as u64), out),
        Kind::Decimal { scale, is_bytes: true, .. } => push_decimal(leaf.slice(index), scale.into(), out)?,
        Kind::Decimal { scale, .. } => push_decimal(&word.to_be_bytes(), scale.into(), out)?,
        Kind::Date if word.abs() == INFINITE_DATE => out.extend_from_slice(infinity),
        Kind::Date => push_date(word, out, |_| {}),
        Kind::Time { unit, is_utc } => {
            let nanos = word.checked_mul(unit).filter(|nanos| (0..=NANOS_PER_DAY as i64).contains(nanos));
            push_time(nanos.ok_or("is not a time of day")?, is_utc, out);
        }
        Kind::Timestamp { .. } if word.checked_abs() == Some(INFINITE_TIMESTAMP) => {
            out.extend_from_slice(infinity)
        }
        Kind::Timestamp { unit, is_utc } => push_timestamp(i128::from(word) * i128::from(unit), is_utc, out),
        Kind::Int96 => push_timestamp(leaf.int96(index), true, out),
        Kind::Interval => {
            let [months, days, millis] = leaf.triple(index);
            let _ = write!(out, "{months} mons {days} days {}.{:03} secs", millis / 1000, millis % 1000);
        }
        Kind::Uuid => {
            let _ =
                write!(out, "{}", uuid::Uuid::from_slice(leaf.slice(index)).map_err(|_| "is not a UUID")?);
        }
        Kind::Bytes => {
            out.extend_from_slice(b"\\x");
            let (bytes, start) = (leaf.slice(index), out.len());
            out.resize(start + 2 * bytes.len(), 0);
            let _ = hex::encode_to_slice(bytes, &mut out[start..]);
        }
        Kind::Null => return Err("stands in a column that is declared to have none"),
        Kind::Unsupported => return Err("is a decimal of more than 255 digits, which is not supported"),
    }
    Ok(())
}

/// With zeros before it, up to `width`.
fn push_integer(value: impl itoa::Integer, width: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value);
    out.resize(out.len() + width.saturating_sub(digits.len()), b'0');
    out.extend_from_slice(digits.as_bytes());
}

/// The shortest text that reads back the same. A whole number that a `bigint` holds gets all its digits,
/// since the shortest text of a large one is another integer.
fn push_float(value: impl zmij::Float + Into<f64>, out: &mut Vec<u8>) {
    let wide: f64 = value.into();
    if wide.fract() == 0.0 && wide != 0.0 && (i64::MIN as f64..i64::MAX as f64).contains(&wide) {
        return push_integer(wide as i64, 1, out);
    }
    let mut buffer = zmij::Buffer::new();
    let text = match buffer.format(value) {
        "inf" => "Infinity",
        "-inf" => "-Infinity",
        text => text.strip_suffix(".0").unwrap_or(text),
    };
    out.extend_from_slice(text.as_bytes());
}

/// `unscaled` is big-endian, in two's complement.
fn push_decimal(unscaled: &[u8], scale: usize, out: &mut Vec<u8>) -> Pushed {
    let is_negative = unscaled.first().is_some_and(|byte| *byte >= 0x80);
    let mut buffer = [0; MAX_DECIMAL_BYTES];
    let mut magnitude = buffer.get_mut(..unscaled.len()).ok_or("is a decimal of too many digits")?;
    let mut carry = is_negative;
    for (own, byte) in magnitude.iter_mut().zip(unscaled).rev() {
        (*own, carry) = if is_negative { (!byte).overflowing_add(carry.into()) } else { (*byte, false) };
    }
    // Long division gives the digits from the last to the first.
    let start = out.len();
    loop {
        let zeros = magnitude.iter().take_while(|&&byte| byte == 0).count();
        magnitude = &mut magnitude[zeros..];
        if magnitude.is_empty() && out.len() - start > scale {
            break;
        }
        let digit = magnitude.iter_mut().fold(0, |rest, byte| {
            let part = rest << 8 | u32::from(*byte);
            *byte = (part / 10) as u8;
            part % 10
        });
        out.push(b'0' + digit as u8);
    }
    if scale > 0 {
        out.insert(start + scale, b'.');
    }
    out.extend(is_negative.then_some(b'-'));
    out[start..].reverse();
    Ok(())
}

/// `push_rest` appends what stands between the date and a `BC`.
fn push_date(days: i64, out: &mut Vec<u8>, push_rest: impl FnOnce(&mut Vec<u8>)) {
    let date = jiff::civil::date(1970, 1, 1).saturating_add(days.rem_euclid(DAYS_PER_ERA).days());
    let year = i64::from(date.year()) + 400 * days.div_euclid(DAYS_PER_ERA);
    push_integer(if year > 0 { year } else { 1 - year }, 4, out);
    for part in [date.month(), date.day()] {
        out.push(b'-');
        push_integer(part, 2, out);
    }
    push_rest(out);
    out.extend_from_slice(if year > 0 { b"" } else { b" BC" });
}

fn push_timestamp(nanos: i128, is_utc: bool, out: &mut Vec<u8>) {
    push_date(nanos.div_euclid(NANOS_PER_DAY) as i64, out, |out| {
        out.push(b'T');
        push_time(nanos.rem_euclid(NANOS_PER_DAY) as i64, is_utc, out);
    });
}

fn push_time(nanos: i64, is_utc: bool, out: &mut Vec<u8>) {
    let (seconds, fraction) = (nanos / 1_000_000_000, nanos % 1_000_000_000);
    push_integer(seconds / 3600, 2, out);
    for part in [seconds / 60 % 60, seconds % 60] {
        out.push(b':');
        push_integer(part, 2, out);
    }
    if fraction > 0 {
        out.push(b'.');
        push_integer(fraction, 9, out);
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
    out.extend_from_slice(if is_utc { b"+00:00" } else { b"" });
}
