//! The framing of binary COPY: a row is a count, then each field's length and bytes.

pub const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub const TRAILER: &[u8] = b"\xff\xff";

/// A row's number of fields, and the fields.
#[inline]
pub fn split_count(row: &[u8]) -> (u16, &[u8]) {
    row.split_first_chunk().map_or((0, row), |(count, fields)| (u16::from_be_bytes(*count), fields))
}

/// Each field, with its length in front.
#[inline]
pub fn fields(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        // A NULL has the length -1.
        let length = usize::try_from(i32::from_be_bytes(*rest.first_chunk()?)).unwrap_or(0);
        rest.split_off(..4 + length)
    })
}

pub fn push_field(value: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(value.len() as u32).to_be_bytes());
    out.extend_from_slice(value);
}
