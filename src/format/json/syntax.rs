//! Finds where a JSON value ends, and checks it on the way. Each function takes the position of the
//! value's first byte and gives the one after its last, or `None` for broken JSON.

/// 1 in each of the eight bytes that are searched at a time, and their top bits.
const ONES: u64 = 0x0101_0101_0101_0101;
const TOPS: u64 = ONES << 7;

pub fn is_valid(text: &[u8]) -> bool {
    value_end(text, skip_blanks(text, 0)).is_some_and(|end| skip_blanks(text, end) == text.len())
}

#[inline(always)]
pub fn skip_blanks(text: &[u8], mut at: usize) -> usize {
    while matches!(text.get(at), Some(b' ' | b'\t' | b'\n' | b'\r')) {
        at += 1;
    }
    at
}

#[inline(always)]
pub fn value_end(text: &[u8], at: usize) -> Option<usize> {
    match text.get(at)? {
        b'{' | b'[' => container_end(text, at),
        _ => scalar_end(text, at),
    }
}

#[inline(always)]
fn scalar_end(text: &[u8], at: usize) -> Option<usize> {
    let word_end = |word: &[u8]| text[at..].starts_with(word).then_some(at + word.len());
    match text.get(at)? {
        b'"' => Some(string_end(text, at)?.0),
        b't' => word_end(b"true"),
        b'f' => word_end(b"false"),
        b'n' => word_end(b"null"),
        _ => number_end(text, at),
    }
}

/// Also says whether the string has an escape.
#[inline(always)]
pub fn string_end(text: &[u8], opening_quote: usize) -> Option<(usize, bool)> {
    let (mut at, mut has_escapes) = (opening_quote + 1, false);
    loop {
        at = plain_end(text, at);
        at += match text.get(at..)? {
            [b'"', ..] => return Some((at + 1, has_escapes)),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', code @ ..] if code.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
        has_escapes = true;
    }
}

/// The first position from `at` whose byte gets its top bit from `stops`, which must stop at NUL. A
/// carry between bytes may set wrong bits, but only above a right one.
#[inline(always)]
fn find(text: &[u8], mut at: usize, stops: impl Fn(u64) -> u64) -> usize {
    loop {
        let rest = text.get(at..).unwrap_or_default();
        let last_word = || rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        match stops(rest.first_chunk().map_or_else(last_word, |word| u64::from_le_bytes(*word))) & TOPS {
            0 => at += 8,
            found => return at + found.trailing_zeros() as usize / 8,
        }
    }
}

/// The next quote, backslash or control character.
#[inline(always)]
fn plain_end(text: &[u8], at: usize) -> usize {
    find(text, at, |word| {
        // Flipping one bit moves the quote to just above the control characters.
        let is_quote_or_control = (word ^ (ONES * 2)).wrapping_sub(ONES * 0x21);
        (is_quote_or_control | (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES)) & !word
    })
}

#[inline(always)]
fn number_end(text: &[u8], start: usize) -> Option<usize> {
    let mut at = start + usize::from(text.get(start) == Some(&b'-'));
    at = if text.get(at) == Some(&b'0') { at + 1 } else { digits_end(text, at)? };
    if text.get(at) == Some(&b'.') {
        at = digits_end(text, at + 1)?;
    }
    if matches!(text.get(at), Some(b'e' | b'E')) {
        at = digits_end(text, at + 1 + usize::from(matches!(text.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

/// There must be at least one.
#[inline(always)]
fn digits_end(text: &[u8], start: usize) -> Option<usize> {
    let at = find(text, start, |word| (word ^ (ONES * u64::from(b'0'))).wrapping_add(ONES * 0x76) | word);
    (at > start).then_some(at)
}

/// Doesn't recurse, so that no depth overflows the stack.
#[inline(never)]
fn container_end(text: &[u8], mut at: usize) -> Option<usize> {
    let mut open = Nesting::default();
    loop {
        match *text.get(at)? {
            opener @ (b'{' | b'[') => {
                open.push(opener == b'{');
                at = skip_blanks(text, at + 1);
                if text.get(at) != Some(&open.closer()) {
                    at = open.item_start(text, at)?;
                    continue;
                }
            }
            _ => at = skip_blanks(text, scalar_end(text, at)?),
        }
        while *text.get(at)? == open.closer() {
            open.pop();
            if open.depth == 0 {
                return Some(at + 1);
            }
            at = skip_blanks(text, at + 1);
        }
        (text[at] == b',').then_some(())?;
        at = open.item_start(text, skip_blanks(text, at + 1))?;
    }
}

/// A bit for each open container, set for an object. Only very deep values allocate.
#[derive(Default)]
struct Nesting {
    depth: usize,
    inner: u64,
    outer: Vec<u64>,
}

impl Nesting {
    #[inline]
    fn push(&mut self, is_object: bool) {
        if self.depth > 0 && self.depth.is_multiple_of(64) {
            self.outer.push(self.inner);
        }
        self.inner = self.inner << 1 | u64::from(is_object);
        self.depth += 1;
    }

    #[inline]
    fn pop(&mut self) {
        self.depth -= 1;
        self.inner =
            if self.depth.is_multiple_of(64) { self.outer.pop().unwrap_or(0) } else { self.inner >> 1 };
    }

    #[inline]
    fn closer(&self) -> u8 {
        if self.inner & 1 == 1 { b'}' } else { b']' }
    }

    /// In an object, passes the key and its colon.
    #[inline(always)]
    fn item_start(&self, text: &[u8], at: usize) -> Option<usize> {
        if self.inner & 1 == 0 {
            return Some(at);
        }
        (*text.get(at)? == b'"').then_some(())?;
        let colon = skip_blanks(text, string_end(text, at)?.0);
        (*text.get(colon)? == b':').then(|| skip_blanks(text, colon + 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_serde_json() {
        let tokens = r#"{ } [ ] [ ] , : "k": "a" "0123456789abcdef\n" "\u00e9" "\u0" " \ 0 12345678901234567 - .5 e+2 true null"#;
        let tokens: Vec<&str> = tokens.split(' ').chain([" ", "\n", "\u{1}"]).collect();
        let (mut rng, mut valid) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..50_000 {
            let inner: String = (0..rng.usize(..6)).map(|_| tokens[rng.usize(..tokens.len())]).collect();
            let depth = rng.choice([0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 32, 70]).unwrap();
            let text = format!("{}{inner}{}", "{\"a\":[".repeat(depth), "]}".repeat(depth));
            let expected = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
            assert_eq!(is_valid(text.as_bytes()), expected, "{text}");
            valid += usize::from(expected);
        }
        assert!(valid > 5000);
    }
}
