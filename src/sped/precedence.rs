//! Which of two files stays, when both are for one filer and period, or for one access key.

use std::cmp::Ordering;

use super::SpedOptions;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Standing<'a> {
    pub hash: &'a str,
    /// A replacement outranks an original, and an authorized invoice one without a protocol.
    pub rank: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// It takes the place of the current one, if there is any.
    Load,
    Unchanged,
    Outranked,
    /// They differ, and nothing in them tells which is the later.
    Conflict,
}

impl Standing<'_> {
    pub fn against(self, current: Option<Standing>, options: &SpedOptions) -> Verdict {
        let Some(current) = current else { return Verdict::Load };
        match self.rank.cmp(&current.rank) {
            Ordering::Greater => Verdict::Load,
            Ordering::Less => Verdict::Outranked,
            Ordering::Equal if self.hash == current.hash && options.reload => Verdict::Load,
            Ordering::Equal if self.hash == current.hash => Verdict::Unchanged,
            Ordering::Equal if options.supersede => Verdict::Load,
            Ordering::Equal => Verdict::Conflict,
        }
    }
}

pub const CONFLICT_HINT: &str = "if this is the one that counts, load it alone with --supersede";
