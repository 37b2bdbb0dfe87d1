//! Hashes of rows in binary COPY form. The keys of both hash functions are drawn anew for each load,
//! so no input can be prepared to collide.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::FixedState;
use siphasher::sip128::SipHasher13;

use crate::copy::binary;
use crate::model::{Error, ErrorKind, Result};

/// A changed row is taken for its old self with a chance of one in 2^96.
pub type RowHash = [u8; 12];

#[derive(Clone, Copy)]
pub struct Fingerprint {
    /// Only groups rows. Keys that collide are treated as duplicates, and left to the server.
    pub key: u64,
    pub row: RowHash,
    /// Where to find the row again.
    pub locator: u64,
}

pub struct Hashing {
    rows: SipHasher13,
    keys: FixedState,
    /// Which of the hashed fields belong to the key, up to the last that does.
    in_key: Vec<bool>,
}

impl Hashing {
    pub fn new(mut in_key: Vec<bool>) -> Result<Self> {
        let random = || {
            getrandom::u64()
                .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot get random numbers: {cause}")))
        };
        while in_key.pop_if(|is_in_key| !*is_in_key).is_some() {}
        Ok(Self {
            rows: SipHasher13::new_with_keys(random()?, random()?),
            keys: FixedState::with_seed(random()?),
            in_key,
        })
    }

    #[inline]
    pub fn fingerprint(&self, fields: &[u8], locator: u64) -> Fingerprint {
        let [row @ .., _, _, _, _] = self.rows.hash(fields).as_bytes();
        Fingerprint { key: self.key_hash(self.key_fields(fields)), row, locator }
    }

    #[inline]
    pub fn key_fields<'a>(&self, fields: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        self.in_key
            .iter()
            .zip(binary::fields(fields))
            .filter_map(|(is_in_key, field)| is_in_key.then_some(field))
    }

    #[inline]
    pub fn key_hash<'a>(&self, key_fields: impl Iterator<Item = &'a [u8]>) -> u64 {
        let mut hasher = self.keys.build_hasher();
        key_fields.for_each(|field| hasher.write(field));
        hasher.finish()
    }
}
