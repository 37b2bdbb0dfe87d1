//! Any number of fingerprints, sorted by their key's hash into piles that can be looked at one by one.

use super::fingerprint::{Fingerprint, RowHash};
use super::spill::Spill;
use crate::model::Result;

pub const PILES: usize = 256;
/// Four bytes of the key's hash, the row's hash and the locator.
const ENTRY_BYTES: usize = 24;

pub struct Piles {
    spill: Spill,
    block_bytes: usize,
    piles: Vec<Pile>,
}

struct Pile {
    /// The offsets of its full blocks.
    blocks: Vec<u64>,
    tail: Vec<u8>,
}

impl Piles {
    pub fn new(memory: usize) -> Result<Self> {
        let block_bytes = (memory / PILES / ENTRY_BYTES).clamp(1, 1024) * ENTRY_BYTES;
        let piles = (0..PILES).map(|_| Pile { blocks: Vec::new(), tail: Vec::with_capacity(block_bytes) });
        Ok(Self { spill: Spill::new()?, block_bytes, piles: piles.collect() })
    }

    pub fn add(&mut self, fingerprints: &[Fingerprint]) -> Result<()> {
        for Fingerprint { key, row, locator } in fingerprints {
            let pile = &mut self.piles[(key >> 32) as usize % PILES];
            let mut entry = [0; ENTRY_BYTES];
            entry[..4].copy_from_slice(&(*key as u32).to_ne_bytes());
            entry[4..16].copy_from_slice(row);
            entry[16..].copy_from_slice(&locator.to_ne_bytes());
            pile.tail.extend_from_slice(&entry);
            if pile.tail.len() == self.block_bytes {
                pile.blocks.push(self.spill.append(&pile.tail)?);
                pile.tail.clear();
            }
        }
        Ok(())
    }

    pub fn len_of(&self, pile: usize) -> usize {
        self.piles
            .get(pile)
            .map_or(0, |pile| (pile.blocks.len() * self.block_bytes + pile.tail.len()) / ENTRY_BYTES)
    }

    pub fn total(&self) -> u64 {
        (0..PILES).map(|pile| self.len_of(pile) as u64).sum()
    }

    /// Visits each fingerprint of a pile: what is left of its key's hash, its row's hash, its locator.
    pub fn read(&self, pile: usize, mut visit: impl FnMut(u32, RowHash, u64)) -> Result<()> {
        let Some(pile) = self.piles.get(pile) else { return Ok(()) };
        let mut visit_all = |block: &[u8]| {
            for entry in block.as_chunks::<ENTRY_BYTES>().0 {
                let [a, b, c, d, row @ .., e, f, g, h, i, j, k, l] = *entry;
                visit(u32::from_ne_bytes([a, b, c, d]), row, u64::from_ne_bytes([e, f, g, h, i, j, k, l]));
            }
        };
        let mut block = vec![0; self.block_bytes];
        for offset in &pile.blocks {
            self.spill.read(*offset, &mut block)?;
            visit_all(&block);
        }
        visit_all(&pile.tail);
        Ok(())
    }
}
