//! How many connections write.

use std::fmt;

use crate::options::LoadOptions;
use crate::pg::connect::Server;
use crate::pg::table::{Table, TableKind};
use crate::pipeline::Readers;

/// One connection loads this much in about the time that it takes to open and commit more.
const SMALL_INPUT_BYTES: u64 = 2_000_000;
/// A remote server's size is unknown, and it has other work.
const REMOTE_JOBS: usize = 4;
/// Past this, backends mostly wait for each other to extend the table and write WAL.
const MAX_LOCAL_JOBS: usize = 8;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// With more backends than cores, they lose their turn while they hold a lock that the others need.
pub fn default_jobs(server: &Server) -> usize {
    if server.is_local() { cores().clamp(2, MAX_LOCAL_JOBS) } else { REMOTE_JOBS }
}

pub fn is_small(readers: &Readers) -> bool {
    readers.size_hint().is_some_and(|size| size < SMALL_INPUT_BYTES)
}

/// Why parallel writing would be wrong, unrecoverable or pointless.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OneTransaction {
    Asked,
    SmallInput,
    ReadOnce,
    /// Found out only when the load starts, which then says why.
    NoJournal,
    Triggers,
    ForeignParts,
    View,
    ReferencesItself,
    RejectsWithUniqueIndex,
}

impl OneTransaction {
    pub fn reason(options: &LoadOptions, table: &Table, readers: &Readers, jobs: usize) -> Option<Self> {
        [
            (options.commits.single_transaction || jobs == 1, Self::Asked),
            (options.speed.jobs.is_none() && is_small(readers), Self::SmallInput),
            (!readers.can_reread(), Self::ReadOnce),
            (table.has_triggers, Self::Triggers),
            (table.has_foreign_parts, Self::ForeignParts),
            (table.kind == TableKind::View, Self::View),
            (table.references_itself, Self::ReferencesItself),
            (options.rejects.are_allowed() && table.has_unique_index, Self::RejectsWithUniqueIndex),
        ]
        .into_iter()
        .find_map(|(applies, reason)| applies.then_some(reason))
    }

    /// Whether it costs speed that the user may have expected.
    pub fn is_worth_a_notice(self) -> bool {
        !matches!(self, Self::Asked | Self::SmallInput | Self::NoJournal)
    }
}

/// Completes "in one transaction, since ...".
impl fmt::Display for OneTransaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Asked => "the options ask for one connection",
            Self::SmallInput => "the input is small",
            Self::ReadOnce => "the input can't be read again",
            Self::NoJournal => "the role has no journal",
            Self::Triggers => "the table has triggers",
            Self::ForeignParts => "the table is foreign, or has foreign partitions",
            Self::View => "the target is a view",
            Self::ReferencesItself => "the table has a foreign key to itself",
            Self::RejectsWithUniqueIndex => "--max-rejects must keep the first of two rows with one key",
        })
    }
}
