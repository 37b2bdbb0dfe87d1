//! Bytes to records.
//!
//! A `Reader` goes through one input in order, and cuts it into `Chunk`s at record boundaries.
//! That is the only serial work. A chunk owns its bytes, and any thread can parse it into a `Sink`.
//! A chunk holds about `CHUNK_BYTES`, or one record if that is larger.

mod contract;
pub mod delimited;

pub use contract::{CHUNK_BYTES, Evidence, Extent, Filler, Header, MAX_FIELDS, Record, Sink, name_key};

use crate::model::{Error, Result};
use crate::options::{Format, ReadingOptions};
use crate::unpack::{Input, Meter};

/// The files that are taken from a folder or an archive, and those taken if there are none.
pub fn extensions(format: Option<Format>) -> (&'static [&'static str], &'static [&'static str]) {
    match format {
        None => (&["csv", "tsv", "tab", "psv", "jsonl", "ndjson", "parquet"], &["txt"]),
        Some(Format::Csv | Format::Tsv) => (&["csv", "tsv", "tab", "psv"], &["txt"]),
        Some(Format::Text) => (&["tsv", "tab", "copy", "dat"], &["txt"]),
        Some(Format::Jsonl) => (&["jsonl", "ndjson"], &["json", "txt"]),
        Some(Format::Parquet) => (&["parquet"], &[]),
    }
}

fn format_of(input: &Input, options: &ReadingOptions) -> Format {
    options.format.unwrap_or_else(|| match input.extension().as_deref() {
        Some("jsonl" | "ndjson" | "json") => Format::Jsonl,
        Some("parquet") => Format::Parquet,
        _ => Format::Csv,
    })
}

pub enum Reader {
    Delimited(delimited::Reader),
}

impl Reader {
    /// Reads as far as it takes to know the header.
    pub fn open(input: &Input, options: &ReadingOptions, evidence: &Evidence) -> Result<Self> {
        match format_of(input, options) {
            format @ (Format::Csv | Format::Tsv | Format::Text) => {
                delimited::Reader::open(input, format, options, evidence).map(Self::Delimited)
            }
            Format::Jsonl | Format::Parquet => Err(Error::refused("this build can't read that format")),
        }
        .map_err(|error| if error.place().is_some() { error } else { error.at(input.name().whole()) })
    }

    pub fn header(&self) -> &Header {
        match self {
            Self::Delimited(reader) => reader.header(),
        }
    }

    /// Parses the first records without using them up. Call it before `next_chunk`.
    pub fn sample(&self, sink: &mut impl Sink) {
        match self {
            Self::Delimited(reader) => reader.sample(sink),
        }
    }

    /// The next chunk, of at most `max_records` records. The same input and limits give the same chunks.
    pub fn next_chunk(&mut self, max_records: u64) -> Result<Option<Chunk>> {
        match self {
            Self::Delimited(reader) => Ok(reader.next_chunk(max_records)?.map(Chunk::Delimited)),
        }
    }

    /// How many of the input's stored bytes have been read.
    pub fn stored_bytes(&self) -> u64 {
        let meter: &Meter = match self {
            Self::Delimited(reader) => reader.meter(),
        };
        meter.stored_bytes()
    }
}

pub enum Chunk {
    Delimited(delimited::Chunk),
}

impl Chunk {
    pub fn extent(&self) -> Extent {
        match self {
            Self::Delimited(chunk) => chunk.extent,
        }
    }

    /// Bytes that stand for the chunk's records. Joined in order, they are the same wherever an
    /// input is cut, so their hash identifies what has been loaded.
    pub fn content(&self) -> &[u8] {
        match self {
            Self::Delimited(chunk) => chunk.bytes(),
        }
    }

    /// An error here is one of the input as a whole; a bad record goes to the sink.
    pub fn parse(&self, sink: &mut impl Sink) -> Result<()> {
        match self {
            Self::Delimited(chunk) => chunk.parse(sink),
        }
        Ok(())
    }
}
