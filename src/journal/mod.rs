//! Durable state, in the target database: what runs of several transactions have done so far.
//!
//! Each entry is written in the same transaction as the work that it describes. What is stored here
//! must open in every later release: add only fields that may be missing, or else raise `FORMAT`.

mod fail_point;
mod locks;
mod parts;
mod place;
mod runs;
mod stored;
mod ticket;

pub use fail_point::fail_point;
pub use locks::{holders, is_committing, lock_table, seize};
pub use parts::{Committed, Digest, Span};
pub use place::Journal;
pub use runs::{Entry, State, Storage};
pub use stored::{Created, Dropped, Request, Step, Way};
pub use ticket::Ticket;

/// Stands in the names of the journal's tables.
const FORMAT: i32 = 1;

/// A positive number that no other run has.
fn random_id() -> crate::model::Result<i64> {
    let random = getrandom::u64().map_err(|cause| {
        crate::model::Error::io("get a random number", std::io::Error::other(cause.to_string()))
    })?;
    Ok((random >> 1).max(1).cast_signed())
}
