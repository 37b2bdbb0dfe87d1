/// Appends the text of a checked string, given without its quotes. An error completes "the value ...".
pub fn unescape(mut escaped: &[u8], out: &mut Vec<u8>) -> Result<(), &'static str> {
    while let Some(backslash) = memchr::memchr(b'\\', escaped) {
        out.extend_from_slice(&escaped[..backslash]);
        escaped = &escaped[backslash..];
        let (character, length) = match escaped.get(1) {
            Some(b'u') => code_point(escaped).ok_or("has half of a \\u surrogate pair")?,
            Some(b'b') => ('\u{8}', 2),
            Some(b'f') => ('\u{c}', 2),
            Some(b'n') => ('\n', 2),
            Some(b'r') => ('\r', 2),
            Some(b't') => ('\t', 2),
            Some(&itself) => (itself.into(), 2),
            None => break,
        };
        if character == '\0' {
            return Err("has a NUL character, which PostgreSQL can't store");
        }
        out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        escaped = &escaped[length..];
    }
    out.extend_from_slice(escaped);
    Ok(())
}

/// The character of one or two `\u` escapes, and their length.
fn code_point(escapes: &[u8]) -> Option<(char, usize)> {
    let units = escapes
        .chunks_exact(6)
        .take(2)
        .map_while(|escape| u16::from_str_radix(str::from_utf8(escape.strip_prefix(b"\\u")?).ok()?, 16).ok());
    let character = char::decode_utf16(units).next()?.ok()?;
    Some((character, 6 * character.len_utf16()))
}
