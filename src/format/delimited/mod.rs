//! CSV, its relatives, and COPY's text format.

mod block;
mod detect;
mod dialect;
mod inventory;
mod masks;
mod parse;
mod preview;
mod reader;
mod scan;
mod trailer;
mod unescape;

pub use parse::{Chunk, encoding_fault};
pub use reader::Reader;

#[cfg(test)]
mod tests;
