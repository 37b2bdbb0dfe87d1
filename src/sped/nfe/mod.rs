//! NF-e: XML files that each hold an invoice, or an event such as its cancellation.

mod columns;
mod parse;
mod store;

pub use parse::{Document, MAX_BYTES, Xml, parse};
pub use store::store;
