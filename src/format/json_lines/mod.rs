//! JSON Lines: one object on each line, whose keys are the fields.
//!
//! A JSON string can't hold a raw line break, so a chunk ends at any line end. The format has no
//! header, so `keys` settles the fields before the first record is loaded.

mod keys;
mod lines;
mod members;
mod parse;
mod reader;

pub use parse::Chunk;
pub use reader::Reader;
