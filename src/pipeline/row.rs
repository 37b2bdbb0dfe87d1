//! Records to rows.

use std::io::Write;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::Readers;
use super::cell::{ColumnCodec, Extremes, Output, Stop, is_json};
use super::draft::Draft;
pub(super) use super::shortcut::Shortcut;
use crate::copy::{CopyFormat, Destination, RowEnd, Rows};
use crate::format::{Block, Extent, Filler, LateField, Record, Sink};
use crate::map::Source;
use crate::model::{Cell, Error, Provenance, Reject, quote_value, shell_word};

/// How one input's records become rows.
pub struct Route {
    pub readers: Arc<Readers>,
    pub from: Arc<Provenance>,
    pub destination: Arc<Destination>,
    pub columns: Vec<ColumnCodec>,
    /// For each column, its field and encoder, if an ordinary value needs nothing else.
    pub shortcuts: Vec<Shortcut>,
    pub first_format: CopyFormat,
    /// After one row for a text COPY, the rest of its chunk follows it there.
    pub keeps_order: bool,
    /// Bad rows are collected with their original bytes, and don't end the chunk.
    pub goes_past_bad_rows: bool,
    /// A field that matches no column is an error.
    pub needs_every_field: bool,
}

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    originals: Vec<u8>,
    ends: Vec<RowEnd>,
}

/// Encodes one chunk.
pub struct RowSink<'a> {
    route: &'a Route,
    format: CopyFormat,
    binary: Buffer,
    text: Buffer,
    scratch: Vec<u8>,
    draft: Draft,
    /// The position in input order of the latest record, from 1.
    row_number: u64,
    /// What turns that into its position in its own input.
    to_own_input: u64,
    pub found: Found,
}

/// What a chunk held besides its good rows.
#[derive(Default)]
pub struct Found {
    pub rejects: Vec<Reject>,
    pub failure: Option<Error>,
    pub empty_rows: u64,
    pub repeated_headers: u64,
    /// For each column.
    pub extremes: Vec<Option<Extremes>>,
    /// The first value that needed the server's parser, with its line.
    pub odd_value: Option<(u64, String)>,
    /// Keys beyond the header's that match no column, quoted.
    pub skipped_keys: Vec<String>,
}

impl<'a> RowSink<'a> {
    pub fn new(route: &'a Route, extent: Extent, rows_before: u64) -> Self {
        let records = extent.records as usize;
        // Lengths and binary numbers take about this much more than their text.
        let bytes = Vec::with_capacity(extent.bytes + records * (2 + 8 * route.columns.len()));
        let main = Buffer { bytes, originals: Vec::new(), ends: Vec::with_capacity(records) };
        let (binary, text) = match route.first_format {
            CopyFormat::Binary => (main, Buffer::default()),
            CopyFormat::Text => (Buffer::default(), main),
        };
        let found = Found { extremes: vec![None; route.columns.len()], ..Found::default() };
        Self {
            route,
            format: route.first_format,
            binary,
            text,
            scratch: Vec::new(),
            draft: Draft::default(),
            row_number: rows_before,
            to_own_input: extent.first_record.wrapping_sub(rows_before),
            found,
        }
    }

    /// Counts a record without encoding it.
    pub fn skip(&mut self) {
        self.row_number += 1;
    }

    /// The binary rows, then those for a text COPY.
    pub fn finish(self) -> (Vec<Rows>, Found) {
        let buffers = [(self.binary, CopyFormat::Binary), (self.text, CopyFormat::Text)];
        let rows =
            buffers.into_iter().filter(|(buffer, _)| !buffer.ends.is_empty()).map(|(buffer, format)| Rows {
                destination: self.route.destination.clone(),
                format,
                from: self.route.from.clone(),
                bytes: buffer.bytes.into(),
                originals: buffer.originals.into(),
                ends: buffer.ends,
            });
        (rows.collect(), self.found)
    }

    /// `drafted` is the record's row in the draft.
    #[inline(always)]
    fn binary_row(&mut self, record: &impl Record, drafted: Option<usize>) -> Result<(), Stop> {
        let shortcuts = self.route.shortcuts.as_slice();
        self.binary.bytes.extend_from_slice(&(shortcuts.len() as u16).to_be_bytes());
        let mut column = 0;
        loop {
            if let Some(row) = drafted {
                column = self.draft.copy(row, column, &mut self.binary.bytes);
            }
            let Some(shortcut) = shortcuts.get(column) else { return Ok(()) };
            if !shortcut.take(record, &mut self.binary.bytes, &mut self.scratch) {
                self.value(column, record, CopyFormat::Binary)?;
            }
            column += 1;
        }
    }

    #[inline(never)]
    fn text_row(&mut self, record: &impl Record) -> Result<(), Stop> {
        let count = self.route.columns.len();
        for index in 0..count {
            self.value(index, record, CopyFormat::Text)?;
            self.text.bytes.push(if index + 1 < count { b'\t' } else { b'\n' });
        }
        Ok(())
    }

    #[inline(never)]
    fn value(&mut self, index: usize, record: &impl Record, format: CopyFormat) -> Result<(), Stop> {
        let (route, column) = (self.route, &self.route.columns[index]);
        let bytes = if format == CopyFormat::Binary { &mut self.binary.bytes } else { &mut self.text.bytes };
        let out = Output { bytes, format, extremes: &mut self.found.extremes[index] };
        let input = (&*route.readers, route.from.name.index());
        let text = match &column.slot.source {
            Source::Field(field) => match record.cell(*field, &mut self.scratch) {
                Ok(Cell::Text(text)) if !column.is_null_marker(text) || record.is_quoted(*field) => {
                    match record.typed(*field, is_json(&column.slot.column.kind)) {
                        Some(value) => return column.write_value(value, text, input, out),
                        None => text,
                    }
                }
                Ok(_) => return column.write_null(out),
                Err(why) => return Err(column.unreadable(why)),
            },
            Source::Constant(text) => text.as_bytes(),
            Source::File => route.from.name.as_str().as_bytes(),
            Source::Row => displayed(self.row_number, &mut self.scratch),
            Source::Line => displayed(record.line(), &mut self.scratch),
            Source::Uuid => displayed(uuid::Uuid::now_v7(), &mut self.scratch),
        };
        column.write_text(text, input, out)
    }

    #[inline(always)]
    fn row(&mut self, record: &impl Record, format: CopyFormat, drafted: Option<usize>) -> Result<(), Stop> {
        let (result, buffer) = match format {
            CopyFormat::Binary => (self.binary_row(record, drafted), &mut self.binary),
            CopyFormat::Text => (self.text_row(record), &mut self.text),
        };
        if result.is_err() {
            buffer.bytes.truncate(buffer.ends.last().map_or(0, |end| end.encoded));
            return result;
        }
        if self.route.goes_past_bad_rows {
            record.write_original(&mut buffer.originals);
        }
        buffer.ends.push(RowEnd {
            line: record.line(),
            record: self.row_number.wrapping_add(self.to_own_input),
            encoded: buffer.bytes.len(),
            original: buffer.originals.len(),
        });
        Ok(())
    }

    #[inline(always)]
    fn take(&mut self, record: &impl Record, drafted: Option<usize>) -> ControlFlow<()> {
        self.row_number += 1;
        match self.row(record, self.format, drafted) {
            Ok(()) => ControlFlow::Continue(()),
            Err(stop) => self.stopped(record, stop),
        }
    }

    #[cold]
    fn stopped(&mut self, record: &impl Record, stop: Stop) -> ControlFlow<()> {
        match stop {
            Stop::NeedsText(cause) => {
                self.found.odd_value.get_or_insert((record.line(), cause));
                if self.route.keeps_order {
                    self.format = CopyFormat::Text;
                }
                match self.row(record, CopyFormat::Text, None) {
                    Ok(()) => ControlFlow::Continue(()),
                    Err(stop) => self.stopped(record, stop),
                }
            }
            Stop::BadRow(error) => {
                let mut original = Vec::new();
                record.write_original(&mut original);
                self.reject(record.line(), original, error)
            }
            Stop::BadInput(error) => self.fail(record.line(), error),
        }
    }

    fn reject(&mut self, line: u64, original: Vec<u8>, error: Error) -> ControlFlow<()> {
        if !self.route.goes_past_bad_rows {
            return self.fail(line, error);
        }
        let from = self.route.from.clone();
        self.found.rejects.push(Reject { error: error.at(from.name.line(line)), original, from });
        ControlFlow::Continue(())
    }

    fn fail(&mut self, line: u64, error: Error) -> ControlFlow<()> {
        let is_placed = error.place().is_some();
        self.found.failure = Some(if is_placed { error } else { error.at(self.route.from.name.line(line)) });
        ControlFlow::Break(())
    }
}

impl Sink for RowSink<'_> {
    #[inline(always)]
    fn record(&mut self, record: impl Record) -> ControlFlow<()> {
        self.take(&record, None)
    }

    fn block(&mut self, block: &impl Block) -> ControlFlow<()> {
        // A chunk may turn to text, but never back.
        if self.format == CopyFormat::Binary {
            self.draft.fill(&self.route.shortcuts, block);
        }
        (0..block.len()).try_for_each(|row| self.take(&block.record(row), Some(row)))
    }

    fn bad(&mut self, line: u64, original: Vec<u8>, error: Error) -> ControlFlow<()> {
        self.row_number += 1;
        self.reject(line, original, error)
    }

    fn late_field(&mut self, field: LateField) -> ControlFlow<()> {
        if !field.names_column && !self.route.needs_every_field {
            self.found.skipped_keys.push(quote_value(field.name));
            return ControlFlow::Continue(());
        }
        let error = Error::bad_data(format!(
            "key {} is in none of the first lines, which set the fields",
            quote_value(field.name)
        ));
        let hint = format!(
            "name all the keys to load with --columns, or leave this one out with --ignore {}",
            shell_word(field.name)
        );
        let error =
            if field.names_column { error } else { error.with_detail("the table has no such column") };
        self.fail(field.line, error.with_hint(hint))
    }

    fn filler(&mut self, kind: Filler, rows: u64) {
        match kind {
            Filler::Empty => self.found.empty_rows += rows,
            Filler::RepeatedHeader => self.found.repeated_headers += rows,
        }
    }
}

fn displayed(value: impl std::fmt::Display, scratch: &mut Vec<u8>) -> &[u8] {
    scratch.clear();
    // Writing to a Vec can't fail.
    let _ = write!(scratch, "{value}");
    scratch
}
