//! The two passes over the input: one hashes every row, and one picks those that have no pair.

use std::sync::{Arc, Mutex};

use super::fingerprint::Hashing;
use super::pairing::Pairing;
use super::piles::Piles;
use crate::copy::{CopyFormat, Rows, binary};
use crate::load::merge::sql::Layout;
use crate::load::merge::stage::position;
use crate::model::Result;
use crate::pipeline::{Batch, Cursor, Encoding, Piece, Work, lock};

/// The rows that can be compared with the table's.
pub struct Comparable {
    pub layout: Layout,
    /// For each of its columns.
    pub is_hashed: Vec<bool>,
    pub hashing: Hashing,
}

impl Comparable {
    fn includes(&self, rows: &Rows) -> bool {
        rows.format == CopyFormat::Binary
            && !rows.destination.is_excerpt
            && rows.destination.filled == self.layout
    }
}

/// Takes the comparable rows out of each batch, and keeps their fingerprints.
pub struct FirstPass {
    pub encoding: Arc<Encoding>,
    pub comparable: Arc<Comparable>,
    pub piles: Arc<Mutex<Piles>>,
}

impl Work for FirstPass {
    type Cursor = Cursor;
    type Piece = Piece;
    type Output = Batch;

    fn input_count(&self) -> usize {
        self.encoding.input_count()
    }

    fn open(&self, input: usize) -> Result<Cursor> {
        self.encoding.open(input)
    }

    fn cut(&self, cursor: &mut Cursor) -> Result<Option<(Piece, usize)>> {
        self.encoding.cut(cursor)
    }

    fn process(&self, piece: Piece) -> Result<Batch> {
        let Comparable { is_hashed, hashing, .. } = &*self.comparable;
        let (mut batch, hashes_all) = (self.encoding.process(piece)?, !is_hashed.contains(&false));
        let (input, mut hashed) = (batch.input.index(), Vec::new());
        for rows in batch.rows.extract_if(.., |rows| self.comparable.includes(rows)) {
            let fingerprints = rows.ends.iter().enumerate().map(|(row, end)| {
                let mut fields = binary::split_count(rows.row(row)).1;
                if !hashes_all {
                    hashed.clear();
                    for (field, _) in
                        binary::fields(fields).zip(is_hashed).filter(|(_, is_hashed)| **is_hashed)
                    {
                        hashed.extend_from_slice(field);
                    }
                    fields = &hashed;
                }
                hashing.fingerprint(fields, position(input, end.record))
            });
            let fingerprints: Vec<_> = fingerprints.collect();
            lock(&self.piles).add(&fingerprints)?;
        }
        Ok(batch)
    }
}

/// Encodes the comparable rows that have no pair. An input that has changed since fails to open.
pub struct SecondPass {
    pub encoding: Encoding,
    pub comparable: Arc<Comparable>,
    pub pairing: Arc<Pairing>,
}

impl Work for SecondPass {
    type Cursor = Cursor;
    type Piece = Piece;
    type Output = Vec<Rows>;

    fn input_count(&self) -> usize {
        self.encoding.input_count()
    }

    fn open(&self, input: usize) -> Result<Cursor> {
        self.encoding.open(input)
    }

    fn cut(&self, cursor: &mut Cursor) -> Result<Option<(Piece, usize)>> {
        self.encoding.cut(cursor)
    }

    fn process(&self, piece: Piece) -> Result<Vec<Rows>> {
        let (input, extent) = (piece.input().index(), piece.chunk.extent());
        let is_wanted = |record| self.pairing.unpaired.may_contain(position(input, record));
        if !(1..=extent.records).any(|record| is_wanted(extent.first_record + record)) {
            return Ok(Vec::new());
        }
        let mut picked = piece.pick(is_wanted)?;
        picked.retain(|rows| self.comparable.includes(rows));
        Ok(picked)
    }
}
