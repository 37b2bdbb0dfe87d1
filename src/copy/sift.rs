//! Finds the rows that the server refuses, by sending held rows under savepoints.

use std::ops::Range;

use super::Rows;
use super::link::Link;
use super::refusal::{Blame, Refusal};
use crate::model::{Error, Result};

/// Below this, the round trips of a statement cost more than sending its rows twice.
const MIN_STRIDE: usize = 128;

/// Rows that one statement can take, numbered through from 0.
#[derive(Default)]
pub struct Held {
    parts: Vec<Rows>,
    pub rows: usize,
    pub memory: usize,
}

impl Held {
    pub fn takes(&self, rows: &Rows) -> bool {
        self.parts.first().is_none_or(|first| rows.goes_with(&first.destination, first.format))
    }

    pub fn push(&mut self, rows: Rows) {
        self.rows += rows.ends.len();
        self.memory += rows.memory();
        self.parts.push(rows);
    }

    pub fn first(&self) -> Option<&Rows> {
        self.parts.first()
    }

    /// The parts that `range` touches, each with its own numbers for those rows.
    fn parts_of(&self, range: Range<usize>) -> impl Iterator<Item = (&Rows, Range<usize>)> {
        let mut first = 0;
        self.parts.iter().filter_map(move |part| {
            let (start, count) = (first, part.ends.len());
            first += count;
            let own = range.start.saturating_sub(start)..range.end.saturating_sub(start).min(count);
            (!own.is_empty()).then_some((part, own))
        })
    }

    /// Sends `range` as one statement, with no savepoint.
    pub async fn send(
        &self,
        link: &mut Link<'_>,
        range: Range<usize>,
        after: Option<&str>,
    ) -> Result<u64, Refusal> {
        let Some(first) = self.parts.first() else { return Ok(0) };
        let mut copy = link.start(first).await?;
        for (part, rows) in self.parts_of(range) {
            copy.send(part.encoded(rows)).await?;
        }
        link.finish(copy, after).await
    }

    pub fn locate(&self, row: usize) -> Option<(&Rows, usize)> {
        self.parts_of(row..row + 1).next().map(|(part, own)| (part, own.start))
    }
}

/// Remembers how many rows a statement can hold and still be likely to succeed.
pub struct Sieve {
    stride: usize,
}

impl Sieve {
    pub fn new() -> Self {
        Self { stride: usize::MAX }
    }

    /// Stores the good rows in order, and hands each bad one to `set_aside`. Gives the number stored.
    pub async fn sift(
        &mut self,
        link: &mut Link<'_>,
        held: &Held,
        mut set_aside: impl FnMut(&Rows, usize, Error) -> Result<()>,
    ) -> Result<u64> {
        let (mut stored, mut next) = (0, 0);
        while next < held.rows {
            let count = self.stride.min(held.rows - next);
            // Each range comes with the error that its one row has already got, if any.
            let mut todo: Vec<(Range<usize>, Option<Error>)> = vec![(next..next + count, None)];
            next += count;
            let mut failures = 0;
            while let Some((range, known)) = todo.pop() {
                let refusal = match known {
                    Some(error) => Refusal { error, blame: Blame::Row(0) },
                    None if range.is_empty() => continue,
                    None => match attempt(link, held, range.clone()).await? {
                        Ok(rows) => {
                            stored += rows;
                            continue;
                        }
                        Err(refusal) => refusal,
                    },
                };
                match refusal.blame {
                    _ if range.len() == 1 => {
                        failures += 1;
                        if let Some((part, row)) = held.locate(range.start) {
                            set_aside(part, row, refusal.error)?;
                        }
                        // A later row may have been blamed only for having this one's key.
                        todo.iter_mut().for_each(|(_, known)| *known = None);
                    }
                    Blame::Row(offset) if offset < range.len() => {
                        let row = range.start + offset;
                        todo.extend([
                            (row + 1..range.end, None),
                            (row..row + 1, Some(refusal.error)),
                            (range.start..row, None),
                        ]);
                    }
                    _ => {
                        let middle = range.start + range.len() / 2;
                        todo.extend([(middle..range.end, None), (range.start..middle, None)]);
                    }
                }
            }
            self.stride = match failures {
                0 => self.stride.saturating_add(self.stride / 4),
                _ => (count / (2 * failures)).max(MIN_STRIDE),
            };
        }
        Ok(stored)
    }
}

/// The inner error is one that some row is to blame for.
async fn attempt(link: &mut Link<'_>, held: &Held, range: Range<usize>) -> Result<Result<u64, Refusal>> {
    if let Some(first) = held.first() {
        link.set_up(&first.destination).await?;
    }
    link.owe("SAVEPOINT pghaul_rows");
    match held.send(link, range, Some("RELEASE pghaul_rows")).await {
        Err(refusal) if refusal.blame == Blame::Circumstances => Err(refusal.error),
        Err(refusal) => {
            link.owe("ROLLBACK TO pghaul_rows; RELEASE pghaul_rows");
            Ok(Err(refusal))
        }
        stored => Ok(stored),
    }
}
