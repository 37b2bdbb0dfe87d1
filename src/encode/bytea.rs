//! `bytea`, in its hex (`\x00ff`) and escape (`a\000\\`) formats.

use super::{Declined, Encoded, ServerEncoding, field};

pub fn encode(text: &[u8], encoding: ServerEncoding, out: &mut Vec<u8>) -> Encoded {
    match text.strip_prefix(b"\\x") {
        Some(digits) => field::put_with(out, |out| push_hex(digits, out)),
        // The stored bytes would be those of the database's encoding.
        None if encoding == ServerEncoding::Converted && !text.is_ascii() => Err(Declined::Unsure),
        None => field::put_with(out, |out| push_unescaped(text, out)),
    }
}

/// Blanks may stand between bytes.
fn push_hex(digits: &[u8], out: &mut Vec<u8>) -> Encoded {
    let mut push = |run: &[u8]| {
        let start = out.len();
        out.resize(start + run.len() / 2, 0);
        hex::decode_to_slice(run, &mut out[start..]).inspect_err(|_| out.truncate(start))
    };
    push(digits)
        .or_else(|_| digits.split(|byte| b" \t\n\r".contains(byte)).try_for_each(push))
        .map_err(|_| Declined::Invalid("is not pairs of hexadecimal digits after its \\x"))
}

fn push_unescaped(mut text: &[u8], out: &mut Vec<u8>) -> Encoded {
    while let Some(backslash) = memchr::memchr(b'\\', text) {
        out.extend_from_slice(&text[..backslash]);
        let (byte, rest) = match &text[backslash + 1..] {
            [b'\\', rest @ ..] => (b'\\', rest),
            [high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', rest @ ..] => {
                ((high & 7) << 6 | (middle & 7) << 3 | low & 7, rest)
            }
            _ => return Err(Declined::Invalid("has a backslash that starts no bytea escape")),
        };
        out.push(byte);
        text = rest;
    }
    out.extend_from_slice(text);
    Ok(())
}
