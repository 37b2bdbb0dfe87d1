//! Which records of which inputs a transaction loaded.
//!
//! Positions count records and content bytes from the input's first record. A later reader finds
//! and checks them wherever its own chunks are cut.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Consecutive records. It is stored as an array of its four numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "[u64; 4]", into = "[u64; 4]")]
pub struct Span {
    pub first_record: u64,
    pub end_record: u64,
    pub first_byte: u64,
    pub end_byte: u64,
}

impl From<[u64; 4]> for Span {
    fn from([first_record, end_record, first_byte, end_byte]: [u64; 4]) -> Self {
        Self { first_record, end_record, first_byte, end_byte }
    }
}

impl From<Span> for [u64; 4] {
    fn from(span: Span) -> Self {
        [span.first_record, span.end_record, span.first_byte, span.end_byte]
    }
}

/// The exclusive or of the hashes of some spans, so that their order doesn't matter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest([u8; 32]);

impl Digest {
    /// What the content of a span is hashed with. `header` stands for the input's field names.
    pub fn hasher(header: &blake3::Hash, first_record: u64) -> blake3::Hasher {
        // In the key, so that the content starts at a block's edge, where BLAKE3 is fastest.
        let key = blake3::keyed_hash(header.as_bytes(), &first_record.to_le_bytes());
        blake3::Hasher::new_keyed(key.as_bytes())
    }

    pub fn of(hasher: &blake3::Hasher) -> Self {
        Self(hasher.finalize().into())
    }

    pub fn add(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own ^= other);
    }
}

impl TryFrom<String> for Digest {
    type Error = blake3::HexError;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        Ok(Self(blake3::Hash::from_hex(hex)?.into()))
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        hex::encode(digest.0)
    }
}

/// Records of one input.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Part {
    pub spans: Vec<Span>,
    pub hash: Digest,
}

/// Parts by their input's position in input order, from 0.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Committed(pub BTreeMap<usize, Part>);

impl Committed {
    pub fn add(&mut self, input: usize, spans: &[Span], hash: Digest) {
        let part = self.0.entry(input).or_default();
        part.spans.extend(spans);
        part.hash.add(hash);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn records(&self) -> u64 {
        let spans = self.0.values().flat_map(|part| &part.spans);
        spans.map(|span| span.end_record.saturating_sub(span.first_record)).sum()
    }
}
