//! Bytes to records.
//!
//! A `Reader` goes through one input in order, and cuts it into `Chunk`s at record boundaries.
//! That is the only serial work. A chunk owns its bytes, and any thread can parse it into a `Sink`.
//! A chunk holds about `CHUNK_BYTES`, or one record if that is larger.

mod contract;
pub mod delimited;
mod folders;
pub mod json;
mod json_lines;
#[cfg(feature = "parquet")]
mod parquet;
mod short;
mod value;

pub use contract::{
    BLOCK_RECORDS, Block, CHUNK_BYTES, Evidence, Extent, Filler, Header, LateField, MAX_FIELDS, Record, Sink,
    name_key,
};
pub use folders::{FolderField, folder_fields};
pub use short::{PADDED_BYTES, Padded, Short};
pub use value::{Element, Elements, Value};

use crate::model::Result;
use crate::options::{Format, ReadingOptions};
use crate::unpack::Input;

/// The files that are taken from a folder or an archive, and those taken if there are none.
pub fn extensions(format: Option<Format>) -> (&'static [&'static str], &'static [&'static str]) {
    match format {
        None => (&["csv", "tsv", "tab", "psv", "jsonl", "ndjson", "parquet"], &["txt"]),
        Some(Format::Csv | Format::Tsv) => (&["csv", "tsv", "tab", "psv"], &["txt"]),
        Some(Format::Text) => (&["tsv", "tab", "copy", "dat"], &["txt"]),
        Some(Format::Jsonl) => (&["jsonl", "ndjson"], &["json", "txt"]),
        Some(Format::Parquet) => (&["parquet", "parq", "pq"], &[]),
    }
}

fn format_of(input: &Input, options: &ReadingOptions) -> Format {
    options.format.unwrap_or_else(|| match input.extension().as_deref() {
        Some("jsonl" | "ndjson" | "json") => Format::Jsonl,
        Some("parquet" | "parq" | "pq") => Format::Parquet,
        _ => Format::Csv,
    })
}

pub enum Reader {
    Delimited(delimited::Reader),
    JsonLines(json_lines::Reader),
    #[cfg(feature = "parquet")]
    Parquet(parquet::Reader),
}

impl Reader {
    /// Reads as far as it takes to know the header.
    pub fn open(input: &Input, options: &ReadingOptions, evidence: &Evidence) -> Result<Self> {
        match format_of(input, options) {
            format @ (Format::Csv | Format::Tsv | Format::Text) => {
                delimited::Reader::open(input, format, options, evidence).map(Self::Delimited)
            }
            Format::Jsonl => json_lines::Reader::open(input, options, evidence).map(Self::JsonLines),
            #[cfg(feature = "parquet")]
            Format::Parquet => parquet::Reader::open(input, options, evidence).map(Self::Parquet),
            #[cfg(not(feature = "parquet"))]
            Format::Parquet => Err(crate::model::Error::refused("this build can't read Parquet")
                .with_hint("build it with the cargo feature parquet")),
        }
        .map_err(|error| if error.place().is_some() { error } else { error.at(input.name().whole()) })
    }

    pub fn header(&self) -> &Header {
        match self {
            Self::Delimited(reader) => reader.header(),
            Self::JsonLines(reader) => reader.header(),
            #[cfg(feature = "parquet")]
            Self::Parquet(reader) => reader.header(),
        }
    }

    /// Parses the first records without using them up. Call it before `next_chunk`.
    pub fn sample(&self, sink: &mut impl Sink) {
        match self {
            Self::Delimited(reader) => reader.sample(sink),
            Self::JsonLines(reader) => reader.sample(sink),
            #[cfg(feature = "parquet")]
            Self::Parquet(reader) => reader.sample(sink),
        }
    }

    /// The next chunk, of at most `max_records` records. The same input and limits give the same chunks.
    pub fn next_chunk(&mut self, max_records: u64) -> Result<Option<Chunk>> {
        match self {
            Self::Delimited(reader) => Ok(reader.next_chunk(max_records)?.map(Chunk::Delimited)),
            Self::JsonLines(reader) => Ok(reader.next_chunk(max_records)?.map(Chunk::JsonLines)),
            #[cfg(feature = "parquet")]
            Self::Parquet(reader) => Ok(reader.next_chunk(max_records)?.map(Chunk::Parquet)),
        }
    }

    /// How many of the input's stored bytes have been read.
    pub fn stored_bytes(&self) -> u64 {
        match self {
            Self::Delimited(reader) => reader.meter().stored_bytes(),
            Self::JsonLines(reader) => reader.stored_bytes(),
            #[cfg(feature = "parquet")]
            Self::Parquet(reader) => reader.stored_bytes(),
        }
    }
}

pub enum Chunk {
    Delimited(delimited::Chunk),
    JsonLines(json_lines::Chunk),
    #[cfg(feature = "parquet")]
    Parquet(parquet::Chunk),
}

impl Chunk {
    pub fn extent(&self) -> Extent {
        match self {
            Self::Delimited(chunk) => chunk.extent,
            Self::JsonLines(chunk) => chunk.extent,
            #[cfg(feature = "parquet")]
            Self::Parquet(chunk) => chunk.extent,
        }
    }

    /// Bytes that stand for the chunk's records. Joined in order, they are the same wherever an
    /// input is cut, so their hash identifies what has been loaded.
    pub fn content(&self) -> &[u8] {
        match self {
            Self::Delimited(chunk) => chunk.bytes(),
            Self::JsonLines(chunk) => chunk.bytes(),
            #[cfg(feature = "parquet")]
            Self::Parquet(chunk) => chunk.content(),
        }
    }

    /// An error here is one of the input as a whole; a bad record goes to the sink.
    pub fn parse(&self, sink: &mut impl Sink) -> Result<()> {
        match self {
            Self::Delimited(chunk) => chunk.parse(sink),
            Self::JsonLines(chunk) => chunk.parse(sink),
            #[cfg(feature = "parquet")]
            Self::Parquet(chunk) => chunk.parse(sink),
        }
        Ok(())
    }
}
