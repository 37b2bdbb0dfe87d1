use std::sync::Arc;

use encoding_rs::Encoding;

use super::{Error, InputName};

/// What it takes to name an input's rows, and to write them to a file that loads again.
#[derive(Debug)]
pub struct Provenance {
    pub name: InputName,
    /// The header, in UTF-8.
    pub preamble: Vec<u8>,
    pub extension: &'static str,
    pub encoding: &'static Encoding,
}

/// A row that can't be loaded.
#[derive(Clone, Debug)]
pub struct Reject {
    pub error: Error,
    /// The row as the input has it, in UTF-8, with its line end.
    pub original: Vec<u8>,
    pub from: Arc<Provenance>,
}
