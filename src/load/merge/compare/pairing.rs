//! Pairs the input's fingerprints with the table's.
//!
//! A pair is a key that stands once on each side, with the same row. Every other row of the input
//! goes to the server, which therefore sees all rows of any key that it sees at all.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::fast::FixedState;

use super::fingerprint::RowHash;
use super::piles::{PILES, Piles};
use crate::model::Result;

/// The locator of a row of the input that is in the stage already.
pub const STAGED: u64 = u64::MAX;
/// An entry of the hash map, with the room that the map keeps free.
const BYTES_PER_KEY: usize = 96;

pub struct Pairing {
    input: Piles,
    table: Piles,
    pub unpaired: Positions,
    keys_at_once: usize,
}

/// Keys of a pile that fit in memory together: those that leave `remainder` when divided by `of`.
#[derive(Clone, Copy)]
pub struct Share {
    pile: usize,
    remainder: u32,
    of: u32,
}

struct TableRow {
    hash: RowHash,
    locator: u64,
    state: State,
}

enum State {
    Alone,
    PairedWith(u64),
    Spoiled,
}

impl Pairing {
    /// `memory` is for each call of `pair`, and once more for `unpaired`.
    pub fn new(input: Piles, table: Piles, memory: usize) -> Self {
        let unpaired = Positions::new(input.total(), memory);
        Self { input, table, unpaired, keys_at_once: (memory / BYTES_PER_KEY).max(1) }
    }

    pub fn shares(&self) -> Vec<Share> {
        let shares_of = |pile| {
            let of = self.table.len_of(pile).div_ceil(self.keys_at_once).max(1) as u32;
            (0..of).map(move |remainder| Share { pile, remainder, of })
        };
        (0..PILES).flat_map(shares_of).collect()
    }

    /// Notes the input's rows that have no pair, and gives the locators of the table's.
    pub fn pair(&self, Share { pile, remainder, of }: Share) -> Result<Vec<u64>> {
        let is_own = |key: u32| of == 1 || key % of == remainder;
        let capacity = self.table.len_of(pile) / of as usize;
        let mut rows: HashMap<u32, TableRow, _> =
            HashMap::with_capacity_and_hasher(capacity, FixedState::default());
        let mut left_over = Vec::new();
        self.table.read(pile, |key, hash, locator| match is_own(key).then(|| rows.entry(key)) {
            None => {}
            Some(Entry::Vacant(free)) => drop(free.insert(TableRow { hash, locator, state: State::Alone })),
            Some(Entry::Occupied(mut twin)) => {
                twin.get_mut().state = State::Spoiled;
                left_over.push(locator);
            }
        })?;
        self.input.read(pile, |key, hash, position| {
            if !is_own(key) {
                return;
            }
            if let Some(row) = rows.get_mut(&key) {
                match std::mem::replace(&mut row.state, State::Spoiled) {
                    State::Alone if row.hash == hash && position != STAGED => {
                        return row.state = State::PairedWith(position);
                    }
                    State::PairedWith(twin) => self.unpaired.insert(twin),
                    _ => {}
                }
            }
            if position != STAGED {
                self.unpaired.insert(position);
            }
        })?;
        let unpaired = rows.values().filter(|row| !matches!(row.state, State::PairedWith(_)));
        left_over.extend(unpaired.map(|row| row.locator));
        Ok(left_over)
    }
}

/// A set of bounded size, which may hold more than was put in. An unchanged row that is staged for
/// that reason only costs time.
pub struct Positions {
    /// A power of two of them.
    words: Vec<AtomicU64>,
}

impl Positions {
    fn new(rows: u64, memory: usize) -> Self {
        let words = usize::try_from(rows / 16).unwrap_or(usize::MAX).min(memory / 16).next_power_of_two();
        Self { words: (0..words).map(|_| AtomicU64::new(0)).collect() }
    }

    /// An input's records take consecutive bits, from a place of that input's own.
    #[inline]
    fn locate(&self, position: u64) -> (&AtomicU64, u64) {
        let bit = position.wrapping_add((position >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20);
        (&self.words[(bit / 64) as usize & (self.words.len() - 1)], 1 << (bit % 64))
    }

    fn insert(&self, position: u64) {
        let (word, mask) = self.locate(position);
        word.fetch_or(mask, Ordering::Relaxed);
    }

    #[inline]
    pub fn may_contain(&self, position: u64) -> bool {
        let (word, mask) = self.locate(position);
        word.load(Ordering::Relaxed) & mask != 0
    }

    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|word| word.load(Ordering::Relaxed) == 0)
    }
}

#[cfg(test)]
mod tests {
    use super::super::fingerprint::Fingerprint;
    use super::*;

    /// With so little memory, piles spill, and are paired in several shares.
    #[test]
    fn agrees_with_counting_in_any_memory() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut side = |rows: u64| -> Vec<Fingerprint> {
            let row = |locator| {
                let key = random.u64(..3000).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                Fingerprint { key, row: [random.u8(..2); 12], locator }
            };
            (0..rows).map(row).collect()
        };
        let (input, table) = (side(2500), side(3500));
        let is_paired = |key: u64| {
            let rows =
                |side: &[Fingerprint]| side.iter().filter(|own| own.key == key).map(|own| own.row).collect();
            let (ours, theirs): (Vec<_>, Vec<_>) = (rows(&input), rows(&table));
            ours.len() == 1 && ours == theirs
        };
        let unpaired = |side: &[Fingerprint]| -> Vec<u64> {
            side.iter().filter(|row| !is_paired(row.key)).map(|row| row.locator).collect()
        };
        let (unpaired_input, unpaired_table) = (unpaired(&input), unpaired(&table));
        for memory in [200, 1 << 20] {
            let piles = |side: &[Fingerprint]| {
                let mut piles = Piles::new(memory).unwrap();
                piles.add(side).unwrap();
                piles
            };
            let pairing = Pairing::new(piles(&input), piles(&table), memory);
            let mut left_over: Vec<u64> =
                pairing.shares().into_iter().flat_map(|share| pairing.pair(share).unwrap()).collect();
            left_over.sort();
            assert_eq!(left_over, unpaired_table);
            let noted: Vec<u64> = (0..2500).filter(|row| pairing.unpaired.may_contain(*row)).collect();
            assert!(unpaired_input.iter().all(|row| noted.contains(row)));
            assert!(memory == 200 || noted == unpaired_input);
        }
    }
}
