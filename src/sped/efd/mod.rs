//! EFD ICMS/IPI: text files of records, one on each line.
//!
//! A file is read twice. The first reading makes a [`Book`]: it checks the control totals, and finds
//! the encoding, the hash and the tables that are needed. The second one encodes rows, inside the
//! transaction. Neither holds more than a block of lines.

mod book;
mod header;
mod layout;
mod lines;
mod records;
mod store;
mod totals;

pub use book::Book;
pub use layout::{Code, Layout, Record};
#[cfg(feature = "internals")]
pub use records::Encoding;
pub use records::Oddity;
pub use store::store;
