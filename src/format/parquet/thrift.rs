//! Just enough of Thrift's compact protocol to pick numbers out of the file's own structures.
//!
//! `None` stands for bytes that are cut off or malformed.

use std::io::{self, Read};

/// The format's own structures nest about 6 deep.
const MAX_NESTING: u8 = 32;

pub const I32: u8 = 5;
pub const LIST: u8 = 9;
pub const STRUCT: u8 = 12;

pub struct Thrift<R>(pub R);

impl<R: Read> Thrift<R> {
    /// The id and the type of a struct's next field, after the one with the id `last`. The type is 0
    /// at the struct's end.
    pub fn field(&mut self, last: i16) -> Option<(i16, u8)> {
        let byte = self.byte()?;
        let id = match (byte >> 4, byte & 15) {
            (_, 0) => last,
            (0, _) => self.integer()? as i16,
            (step, _) => last.checked_add(step.into())?,
        };
        Some((id, byte & 15))
    }

    /// Passes each field of a struct to `read`, which must read or skip its value.
    pub fn fields(&mut self, mut read: impl FnMut(&mut Self, i16, u8) -> Option<()>) -> Option<()> {
        let mut last = 0;
        while let (id, kind @ 1..) = self.field(last)? {
            read(self, id, kind)?;
            last = id;
        }
        Some(())
    }

    /// Reads a struct, and gives its 32-bit field with the id `wanted`, or 0 if it has none.
    pub fn count_in_struct(&mut self, wanted: i16) -> Option<u64> {
        let mut count = 0;
        self.fields(|thrift, id, kind| match (id == wanted, kind) {
            (true, I32) => thrift.count().map(|found| count = found),
            (true, _) => None,
            (false, _) => thrift.skip(kind),
        })?;
        Some(count)
    }

    pub fn count(&mut self) -> Option<u64> {
        self.integer()?.try_into().ok()
    }

    /// The length of a list, and the type of its items.
    pub fn list(&mut self) -> Option<(u64, u8)> {
        let byte = self.byte()?;
        Some((if byte >> 4 == 15 { self.varint()? } else { (byte >> 4).into() }, byte & 15))
    }

    pub fn skip(&mut self, kind: u8) -> Option<()> {
        self.skip_within(kind, MAX_NESTING)
    }

    fn skip_within(&mut self, kind: u8, nesting: u8) -> Option<()> {
        let nesting = nesting.checked_sub(1)?;
        match kind {
            // A field's type is also its truth value.
            1 | 2 => Some(()),
            3 => self.skip_bytes(1),
            4..=6 => self.varint().map(drop),
            7 => self.skip_bytes(8),
            8 => self.varint().and_then(|length| self.skip_bytes(length)),
            LIST => match self.list()? {
                (length, 1 | 2) => self.skip_bytes(length),
                (length, item) => (0..length).try_for_each(|_| self.skip_within(item, nesting)),
            },
            STRUCT => self.fields(|thrift, _, kind| thrift.skip_within(kind, nesting)),
            _ => None,
        }
    }

    fn skip_bytes(&mut self, count: u64) -> Option<()> {
        (io::copy(&mut self.0.by_ref().take(count), &mut io::sink()).ok()? == count).then_some(())
    }

    fn integer(&mut self) -> Option<i64> {
        self.varint().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    fn varint(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 127) << shift;
            if byte < 128 {
                return Some(number);
            }
        }
        None
    }

    fn byte(&mut self) -> Option<u8> {
        let mut byte = [0];
        self.0.read_exact(&mut byte).ok().map(|()| byte[0])
    }
}
