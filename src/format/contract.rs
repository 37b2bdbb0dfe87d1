//! What every format gives to the next stage.

use std::ops::ControlFlow;

use encoding_rs::Encoding;

use super::{FolderField, Short, Value};
use crate::model::{Cell, Column, Error};

/// Small enough to stay in a core's cache from reading to encoding, and large enough that handing
/// it between threads costs nothing that shows.
pub const CHUNK_BYTES: usize = 256 * 1024;

/// The most records in a block: enough to pay for starting each column's loop, and few enough to
/// stay in the first-level cache.
pub const BLOCK_RECORDS: usize = 64;

/// Far above the 1,600 columns that a table can have, to leave room for ignored fields.
pub const MAX_FIELDS: usize = 20_000;

/// The fields of an input.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// A name for each field; empty where it has none. No names at all for an empty input.
    pub names: Vec<String>,
    /// Whether the names come from a row of the input, which might really be data.
    pub is_row: bool,
    /// The line of that row, or of the first record.
    pub line: u64,
    /// If the format has types of its own, a column for each field that has one.
    pub types: Option<Vec<Option<Column>>>,
    /// The last fields, which the input's path gives.
    pub folder_fields: Vec<FolderField>,
    /// What was detected that isn't the default, each as a phrase: "semicolons between fields".
    pub findings: Vec<String>,
    /// The whole dialect in words, for `--dry-run`.
    pub dialect: String,
    /// What a file of rejected records starts with, so that it loads again.
    pub preamble: Vec<u8>,
    /// The extension and the encoding of such a file.
    pub extension: &'static str,
    pub encoding: &'static Encoding,
}

/// What the target says about an input, which is the best evidence for its header and dialect.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// The columns that fields may go to. None if the table is yet to be created.
    pub columns: Vec<Column>,
    /// Further names that the user expects in the header.
    pub other_names: Vec<String>,
    /// The columns that the fields of a file without a header go to, in order.
    pub positional: Vec<String>,
}

/// What remains of a name when letter case, spaces and punctuation don't count.
pub fn name_key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Where a chunk lies in its input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    pub first_line: u64,
    /// The input's records before this chunk. Bad ones count, and fillers don't.
    pub first_record: u64,
    pub records: u64,
    /// The memory that the chunk takes, or will take when it is parsed.
    pub bytes: usize,
}

/// A row that holds no data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filler {
    Empty,
    RepeatedHeader,
}

/// A key that has a value in a record, but is none of the header's fields.
pub struct LateField<'a> {
    pub line: u64,
    pub name: &'a str,
    /// The table has such a column, so skipping the key would lose data that was meant to load.
    pub names_column: bool,
}

/// One record, with as many fields as the header has names.
pub trait Record {
    fn line(&self) -> u64;

    /// `scratch` is for a value that has to be rewritten. An error completes "the value ...".
    fn cell<'a>(&'a self, field: usize, scratch: &'a mut Vec<u8>) -> Result<Cell<'a>, &'static str>;

    /// The field, if it is neither null nor a string, in a format that has types. `for_json` asks for a
    /// JSON string too, as JSON writes it.
    #[inline(always)]
    fn typed(&self, _field: usize, _for_json: bool) -> Option<Value<'_>> {
        None
    }

    /// Quoted text is never a NULL marker in a text column.
    fn is_quoted(&self, field: usize) -> bool;

    /// The format is the one that spreadsheets save where the decimal mark is a comma.
    fn suggests_decimal_comma(&self) -> bool {
        false
    }

    /// Appends the record as a reject file holds it, with a line end.
    fn write_original(&self, out: &mut Vec<u8>);
}

/// Consecutive records that can also be read column by column.
pub trait Block {
    fn len(&self) -> usize;

    fn record(&self, row: usize) -> impl Record;

    /// Hands one field of each record to `take`, in order. Unlike an iterator, this lets each form of
    /// value have its own copy of `take`, with nothing left to decide in it.
    fn column(&self, field: usize, take: impl FnMut(Short));
}

/// Takes a chunk's records in order, until it breaks off.
pub trait Sink {
    fn record(&mut self, record: impl Record) -> ControlFlow<()>;

    #[inline(always)]
    fn block(&mut self, block: &impl Block) -> ControlFlow<()> {
        (0..block.len()).try_for_each(|row| self.record(block.record(row)))
    }

    /// A record that can't be split into the header's fields. `original` is as from `write_original`.
    fn bad(&mut self, _line: u64, _original: Vec<u8>, _error: Error) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// Comes before the record, once for each key and chunk.
    fn late_field(&mut self, _field: LateField) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    fn filler(&mut self, _kind: Filler, _rows: u64) {}
}
