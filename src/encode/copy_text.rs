//! COPY's text format, for the records that the server's own parser reads.

/// Small enough to find an escape in, and a whole vector register.
const BLOCK: usize = 16;

/// Appends one value, without a separator.
pub fn push_escaped(text: &[u8], out: &mut Vec<u8>) {
    let mut copied = 0;
    for (number, block) in text.chunks(BLOCK).enumerate() {
        // A fold without an early exit becomes vector instructions.
        if !block.iter().fold(false, |found, &byte| found | (byte == b'\\') | (byte <= b'\r')) {
            continue;
        }
        for (at, byte) in (number * BLOCK..).zip(block) {
            let letter = match byte {
                b'\\' => b'\\',
                b'\t' => b't',
                b'\n' => b'n',
                b'\r' => b'r',
                _ => continue,
            };
            out.extend_from_slice(&text[copied..at]);
            out.extend_from_slice(&[b'\\', letter]);
            copied = at + 1;
        }
    }
    out.extend_from_slice(&text[copied..]);
}
