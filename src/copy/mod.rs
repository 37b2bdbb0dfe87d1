//! Sends encoded rows over one connection, and traces a refusal back to its row.
//!
//! A `Writer` takes `Rows` inside a transaction that its caller began and will end. It holds at most
//! a few MB of them.

mod destination;
mod link;
mod refusal;
mod rows;
mod sift;
mod stream;
mod writer;

pub use destination::{Destination, Target};
pub use rows::{CopyFormat, RowEnd, Rows};
pub use writer::{Policy, SetAside, Statements, Writer, Written};
