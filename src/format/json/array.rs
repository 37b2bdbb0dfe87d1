//! A JSON array as the server writes arrays.

use super::{skip_blanks, unescape, value_end};

/// What the elements are to be.
#[derive(Clone, Copy, PartialEq)]
pub enum ElementKind {
    /// Strings lose their quotes, and inner arrays are further dimensions.
    Plain,
    /// Each element stays the JSON that it is.
    Json,
}

/// Appends `{"1","a",NULL}` for the valid JSON `[1,"a",null]`. An error completes "the value ...".
pub fn push_array_literal(json: &[u8], kind: ElementKind, out: &mut Vec<u8>) -> Result<(), &'static str> {
    let mut at = skip_blanks(json, 0);
    while let Some(&byte) = json.get(at) {
        let is_outermost = json[..at].iter().all(u8::is_ascii_whitespace);
        let mut end = at + 1;
        match byte {
            b'[' if kind == ElementKind::Plain || is_outermost => out.push(b'{'),
            b']' => out.push(b'}'),
            b',' => out.push(b','),
            _ => {
                end = value_end(json, at).ok_or("is not valid JSON")?;
                push_element(&json[at..end], kind, out)?;
            }
        }
        at = skip_blanks(json, end);
    }
    Ok(())
}

fn push_element(json: &[u8], kind: ElementKind, out: &mut Vec<u8>) -> Result<(), &'static str> {
    if json == b"null" {
        out.extend_from_slice(b"NULL");
        return Ok(());
    }
    out.push(b'"');
    let start = out.len();
    match json {
        [b'"', text @ .., b'"'] if kind == ElementKind::Plain => unescape(text, out)?,
        _ => out.extend_from_slice(json),
    }
    // From the first byte that needs a backslash, the text is written again, and the original dropped.
    if let Some(first) = memchr::memchr2(b'"', b'\\', &out[start..]) {
        let original = start + first..out.len();
        for at in original.clone() {
            if matches!(out[at], b'"' | b'\\') {
                out.push(b'\\');
            }
            out.push(out[at]);
        }
        out.drain(original);
    }
    out.push(b'"');
    Ok(())
}
