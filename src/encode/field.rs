//! The frame of a binary field: a 4-byte length, then the value.

use super::{Declined, Encoded};

pub const NULL: [u8; 4] = (-1i32).to_be_bytes();

const TOO_BIG: Declined = Declined::Invalid("is too big for PostgreSQL");

/// A value of at most 20 bytes, in one write.
#[inline(always)]
pub fn put<const N: usize>(value: [u8; N], out: &mut Vec<u8>) -> Encoded {
    let mut field = [0; 24];
    field[..4].copy_from_slice(&(N as u32).to_be_bytes());
    field[4..4 + N].copy_from_slice(&value);
    out.extend_from_slice(&field[..4 + N]);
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
