//! The frame of a binary field: a 4-byte length, then the value.

use super::{Declined, Encoded};
use crate::format::{PADDED_BYTES, Padded};

pub const NULL: [u8; 4] = (-1i32).to_be_bytes();

const TOO_BIG: Declined = Declined::Invalid("is too big for PostgreSQL");

/// Where a field of bounded size goes.
pub trait Out {
    /// Writing all of `bytes`, though only the first `count` are wanted, is quicker than copying those.
    fn push_part<const N: usize>(&mut self, bytes: [u8; N], count: usize);
}

impl Out for Vec<u8> {
    #[inline(always)]
    fn push_part<const N: usize>(&mut self, bytes: [u8; N], count: usize) {
        let end = self.len() + count;
        self.extend_from_slice(&bytes);
        self.truncate(end);
    }
}

pub const SLOT_BYTES: usize = 4 + PADDED_BYTES;

/// Room for one short field.
pub struct Slot<'a> {
    bytes: &'a mut [u8; SLOT_BYTES],
    used: usize,
}

impl<'a> Slot<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a mut [u8; SLOT_BYTES]) -> Self {
        Self { bytes, used: 0 }
    }

    #[inline(always)]
    pub fn used(&self) -> usize {
        self.used
    }

    #[inline(always)]
    pub(super) fn put_text(&mut self, text: Padded) -> Option<()> {
        self.bytes[..4].copy_from_slice(&(text.length() as u32).to_be_bytes());
        self.bytes[4..].copy_from_slice(text.bytes);
        self.used = 4 + text.length();
        Some(())
    }
}

impl Out for Slot<'_> {
    #[inline(always)]
    fn push_part<const N: usize>(&mut self, bytes: [u8; N], count: usize) {
        const { assert!(N <= SLOT_BYTES) };
        self.bytes[..N].copy_from_slice(&bytes);
        self.used = count;
    }
}

/// A value of at most 16 bytes, in one write.
#[inline(always)]
pub fn put<const N: usize>(value: [u8; N], out: &mut impl Out) -> Encoded {
    const { assert!(N <= 16) };
    let mut field = [0; 20];
    field[..4].copy_from_slice(&(N as u32).to_be_bytes());
    field[4..4 + N].copy_from_slice(&value);
    match field.first_chunk::<8>().filter(|_| N <= 4) {
        Some(small) => out.push_part(*small, 4 + N),
        None => out.push_part(field, 4 + N),
    }
    Ok(())
}

#[inline(always)]
pub fn put_slice(value: &[u8], out: &mut Vec<u8>) -> Encoded {
    out.extend_from_slice(&i32::try_from(value.len()).map_err(|_| TOO_BIG)?.to_be_bytes());
    out.extend_from_slice(value);
    Ok(())
}

/// A value whose length is known only once `write` has appended it.
#[inline]
pub fn put_with(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> Encoded) -> Encoded {
    let start = out.len();
    out.extend_from_slice(&[0; 4]);
    write(out)?;
    let length = i32::try_from(out.len() - start - 4).map_err(|_| TOO_BIG)?;
    out[start..start + 4].copy_from_slice(&length.to_be_bytes());
    Ok(())
}
