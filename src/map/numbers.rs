//! Numbers with a decimal comma or thousands separators.

use crate::options::DecimalMark;

/// What separates thousands under either decimal mark.
const GROUP_MARKS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

/// `text` as the server spells it, if it is a number under `mark`.
pub fn read(text: &str, mark: DecimalMark) -> Option<String> {
    let (decimal, thousands) = match mark {
        DecimalMark::Point => ('.', ','),
        DecimalMark::Comma => (',', '.'),
    };
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix(['-', '+', '\u{2212}']).unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa.split_once(decimal).unwrap_or((mantissa, ""));
    let power = exponent.get(1..).map(|power| power.strip_prefix(['-', '+']).unwrap_or(power));
    if !is_digits(fraction)
        || whole.len() + fraction.len() == 0
        || power.is_some_and(|power| power.is_empty() || !is_digits(power))
    {
        return None;
    }

    let mut plain = String::from(if text.starts_with(['-', '\u{2212}']) { "-" } else { "" });
    match whole.chars().find(|c| !c.is_ascii_digit()) {
        None => plain.push_str(whole),
        Some(separator) if separator == thousands || GROUP_MARKS.contains(&separator) => {
            for (index, group) in whole.split(separator).enumerate() {
                let fits = if index == 0 {
                    (1..=3).contains(&group.len()) && !group.starts_with('0')
                } else {
                    group.len() == 3
                };
                if !fits || !is_digits(group) {
                    return None;
                }
                plain.push_str(group);
            }
        }
        Some(_) => return None,
    }
    if !fraction.is_empty() {
        plain.push('.');
        plain.push_str(fraction);
    }
    Some(plain + exponent)
}

/// The decimal mark, if only one makes a number of `text`.
pub fn proof(text: &str) -> Option<DecimalMark> {
    if !text.contains(['.', ',']) {
        return None;
    }
    match (read(text, DecimalMark::Point), read(text, DecimalMark::Comma)) {
        (Some(_), None) => Some(DecimalMark::Point),
        (None, Some(_)) => Some(DecimalMark::Comma),
        _ => None,
    }
}

/// `12.00` as `12`, for an integer column.
pub fn without_zero_fraction(plain: &str) -> &str {
    match plain.split_once('.') {
        Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => whole,
        _ => plain,
    }
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};
    use super::*;

    #[test]
    fn each_mark_reads_its_own_spellings() {
        for (text, point, comma) in [
            ("1,234", Some("1234"), Some("1.234")),
            ("-1.234,50", None, Some("-1234.50")),
            ("1,234,567.5", Some("1234567.5"), None),
            ("1\u{a0}234,5", None, Some("1234.5")),
            ("1'234", Some("1234"), Some("1234")),
            ("0,123", None, Some("0.123")),
            ("1234,567", None, Some("1234.567")),
            ("1,5E-3", None, Some("1.5E-3")),
            ("1,23,456", None, None),
            ("12 34", None, None),
            ("1e", None, None),
            (",", None, None),
        ] {
            assert_eq!(
                (read(text, Point).as_deref(), read(text, Comma).as_deref()),
                (point, comma),
                "{text}"
            );
        }
    }
}
