//! Sends encoded rows over one connection, and traces a refusal back to its row.
//!
//! A `Writer` takes `Rows` inside a transaction that its caller began and will end. It holds at most
//! a few MB of them.

pub mod binary;
mod destination;
mod link;
mod refusal;
mod rows;
mod sift;
mod stream;
mod writer;

pub use destination::{Destination, Target};
pub use link::refused_if_misspelt;
pub use refusal::is_about_a_row;
pub use rows::{CopyFormat, RowEnd, Rows};
pub use writer::{Policy, Statements, Writer, Written};
