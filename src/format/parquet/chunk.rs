//! Rows of a batch as records.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::array::{Data, push_identities};
use super::group::Batch;
use super::text;
use crate::format::{BLOCK_RECORDS, Block, Element, Elements, Extent, Record, Short, Sink, Value};
use crate::model::Cell;

pub struct Chunk {
    batch: Arc<Batch>,
    rows: Range<usize>,
    pub extent: Extent,
    content: OnceLock<Vec<u8>>,
}

impl Chunk {
    pub(super) fn new(batch: Arc<Batch>, rows: Range<usize>, first_record: u64) -> Self {
        let bytes = batch.bytes * rows.len() / batch.rows.max(1);
        let extent = Extent { first_line: first_record + 1, first_record, records: rows.len() as u64, bytes };
        Self { batch, rows, extent, content: OnceLock::new() }
    }

    /// The rows' values, however the file groups, encodes and compresses them.
    pub fn content(&self) -> &[u8] {
        self.content.get_or_init(|| {
            let mut content =
                Vec::with_capacity(self.extent.bytes + self.rows.len() * self.batch.fields.len());
            push_identities(&self.batch.fields[..self.batch.stored_fields], self.rows.clone(), &mut content);
            content
        })
    }

    pub fn parse(&self, sink: &mut impl Sink) {
        let _ = self.rows.clone().step_by(BLOCK_RECORDS).try_for_each(|start| {
            let first_number = self.extent.first_line + (start - self.rows.start) as u64;
            sink.block(&Rows {
                batch: &self.batch,
                rows: start..self.rows.end.min(start + BLOCK_RECORDS),
                first_number,
            })
        });
    }
}

struct Rows<'a> {
    batch: &'a Batch,
    rows: Range<usize>,
    first_number: u64,
}

impl Block for Rows<'_> {
    #[inline(always)]
    fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    fn record(&self, row: usize) -> impl Record {
        Row { batch: self.batch, index: self.rows.start + row, number: self.first_number + row as u64 }
    }

    #[inline(always)]
    fn column(&self, field: usize, take: impl FnMut(Short)) {
        if let Some(array) = self.batch.fields.get(field) {
            array.each_short(self.rows.clone(), take);
        }
    }
}

struct Row<'a> {
    batch: &'a Batch,
    index: usize,
    number: u64,
}

impl Record for Row<'_> {
    #[inline(always)]
    fn line(&self) -> u64 {
        self.number
    }

    #[inline(always)]
    fn cell<'a>(&'a self, field: usize, scratch: &'a mut Vec<u8>) -> Result<Cell<'a>, &'static str> {
        let Some(array) = self.batch.fields.get(field).filter(|array| !array.is_null(self.index)) else {
            return Ok(Cell::Null);
        };
        if let Data::Leaf(leaf) = &array.data
            && leaf.kind.is_text()
        {
            return leaf.text(self.index).map(Cell::Text);
        }
        scratch.clear();
        text::push(array, self.index, scratch)?;
        Ok(Cell::Text(scratch))
    }

    #[inline(always)]
    fn typed(&self, field: usize, _for_json: bool) -> Option<Value<'_>> {
        let array = self.batch.fields.get(field)?;
        if matches!(&array.data, Data::Leaf(leaf) if leaf.kind.is_text()) {
            return None;
        }
        match array.get(self.index) {
            Element::Typed(value) => Some(value),
            Element::Null | Element::Text(_) => None,
        }
    }

    /// Parquet has no other way to write a marker than as a value.
    fn is_quoted(&self, _field: usize) -> bool {
        false
    }

    /// As CSV, since a Parquet file can't be fixed in an editor.
    fn write_original(&self, out: &mut Vec<u8>) {
        for (field, array) in self.batch.fields.iter().enumerate() {
            if field > 0 {
                out.push(b',');
            }
            let start = out.len();
            match &array.data {
                _ if array.is_null(self.index) => {}
                // Bytes that are no text stay as they are, to be fixed.
                Data::Leaf(leaf) if leaf.kind.is_text() => push_csv_field(leaf.slice(self.index), out),
                _ => {
                    if let Err(why) = text::push(array, self.index, out) {
                        out.truncate(start);
                        out.extend_from_slice(format!("(the value {why})").as_bytes());
                    }
                    if self.batch.has_decimal_comma
                        && matches!(&array.data, Data::Leaf(leaf) if leaf.kind.has_fractions())
                    {
                        out[start..].iter_mut().filter(|byte| **byte == b'.').for_each(|point| *point = b',');
                    }
                    if out[start..].iter().any(|byte| b",\"\n\r".contains(byte)) {
                        let text = out.split_off(start);
                        push_csv_field(&text, out);
                    }
                }
            }
        }
        out.push(b'\n');
    }
}

pub fn push_csv_field(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for part in text.split_inclusive(|&byte| byte == b'"') {
        out.extend_from_slice(part);
        out.extend(part.last().filter(|&&byte| byte == b'"'));
    }
    out.push(b'"');
}
