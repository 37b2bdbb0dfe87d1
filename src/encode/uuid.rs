use super::scanner::Scanner;
use super::{Declined, Encoded, Out, field};

#[inline(always)]
pub fn encode(text: &[u8], out: &mut impl Out) -> Encoded {
    field::put(parse(text).ok_or(Declined::Invalid("is not a UUID"))?, out)
}

fn parse(text: &[u8]) -> Option<[u8; 16]> {
    // The library also reads `urn:uuid:...`, which the server refuses.
    let usual = uuid::Uuid::try_parse_ascii(text).ok().filter(|_| text.len() <= 38);
    usual.map(uuid::Uuid::into_bytes).or_else(|| parse_any(text))
}

/// The server allows braces, and a hyphen between any two groups of four digits.
#[cold]
fn parse_any(text: &[u8]) -> Option<[u8; 16]> {
    let mut scanner = Scanner(text.strip_prefix(b"{").map_or(Some(text), |rest| rest.strip_suffix(b"}"))?);
    let mut bytes = [0; 16];
    for (index, group) in bytes.chunks_exact_mut(2).enumerate() {
        if index > 0 {
            scanner.eat(b'-');
        }
        hex::decode_to_slice(scanner.0.split_off(..4)?, group).ok()?;
    }
    scanner.is_done().then_some(bytes)
}
