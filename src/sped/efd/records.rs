//! The second reading: the lines of some files to rows of their tables.
//!
//! Rows wait in a buffer for each table, from one file to the next, so that small files share their
//! COPY statements. A buffer goes out when it is full, or when it is the largest and all are.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Serialize;

use super::layout::{POSITION_COLUMNS, Record, Shape};
use super::lines::{Lines, fields, numbered, split_record};
use super::{Book, Code, Layout};
use crate::copy::{Destination, Rows};
use crate::model::{Error, InputName, Place, Result};
use crate::pipeline::Work;
use crate::sped::Job;
use crate::sped::table::{Encoders, Kind, RowBuffer, is_plain_number};

/// A COPY of this size costs the server far more than starting it does.
const FULL_BUFFER_BYTES: usize = 512 << 10;
const ALL_BUFFERS_BYTES: usize = 1536 << 10;

pub const EXTRAS: &str = "extras";
const EXTRAS_COLUMNS: [&str; 5] = ["file_id", "line", "reg", "first_field", "fields"];

/// How a line differs from the layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Oddity {
    /// The whole record is in the `extras` table.
    UnknownRecord,
    /// The fields past the layout's are in the `extras` table.
    ExtraFields,
    /// The columns that the line has no field for are NULL.
    MissingFields,
}

/// How many lines there are of each kind, and the first.
pub type Oddities = BTreeMap<(Code, Oddity), (u64, Place)>;

pub struct Encoding {
    pub job: Arc<Job>,
    /// With their ids.
    pub books: Vec<(Arc<Book>, i32)>,
}

pub struct Piece {
    pub table: String,
    pub rows: Rows,
    /// Those met since the piece before.
    pub oddities: Oddities,
}

pub struct Cursor {
    next_book: usize,
    open: Option<Lines>,
    sorter: Sorter,
}

impl Work for Encoding {
    type Cursor = Cursor;
    type Piece = Piece;
    type Output = Piece;

    fn input_count(&self) -> usize {
        1
    }

    fn open(&self, _: usize) -> Result<Cursor> {
        Ok(Cursor { next_book: 0, open: None, sorter: Sorter::default() })
    }

    fn cut(&self, cursor: &mut Cursor) -> Result<Option<(Piece, usize)>> {
        let Cursor { next_book, open, sorter } = cursor;
        while !sorter.is_full()
            && let Some((book, id)) = self.books.get(*next_book)
        {
            let lines = match open {
                Some(lines) => lines,
                None => {
                    sorter.start_file(&self.job.layout);
                    open.insert(book.reopen()?)
                }
            };
            let Some(block) = lines.next_block()? else {
                (*open, *next_book) = (None, *next_book + 1);
                continue;
            };
            let name = book.input.name();
            let text = book.encoding.decode_without_bom_handling(block.bytes).0;
            for (line, text) in numbered(block.first_line, text.as_bytes()) {
                let at = Position { name, file_id: *id, version: book.header.version, line };
                sorter.add(&self.job, &at, text).map_err(|error| error.at(at.place()))?;
            }
        }
        let name = self.books.first().map(|(book, _)| book.input.name());
        let piece = name.and_then(|name| sorter.take_largest(name));
        Ok(piece.map(|piece| (piece.rows.memory(), piece)).map(|(memory, piece)| (piece, memory)))
    }

    fn process(&self, piece: Piece) -> Result<Piece> {
        Ok(piece)
    }
}

struct Position<'a> {
    name: &'a InputName,
    file_id: i32,
    version: u16,
    line: i32,
}

impl Position<'_> {
    fn place(&self) -> Place {
        self.name.line(self.line.unsigned_abs().into())
    }
}

/// A record's index and its shape's first version, or `None` for the extras.
type OutletKey = Option<(usize, u16)>;

struct Outlet {
    table: String,
    destination: Arc<Destination>,
    buffer: RowBuffer,
}

#[derive(Default)]
struct Sorter {
    outlets: Vec<Outlet>,
    outlet_indexes: HashMap<OutletKey, usize>,
    /// For each record type, in this file.
    latest: Vec<Latest>,
    oddities: Oddities,
    scratch: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
struct Latest {
    /// 0 before the first.
    line: i32,
    parent: Option<usize>,
    outlet: Option<usize>,
}

impl Sorter {
    fn start_file(&mut self, layout: &Layout) {
        self.latest.clear();
        self.latest.resize(layout.records.len(), Latest::default());
    }

    fn is_full(&self) -> bool {
        let sizes = || self.outlets.iter().map(|outlet| outlet.buffer.memory());
        sizes().any(|size| size >= FULL_BUFFER_BYTES) || sizes().sum::<usize>() >= ALL_BUFFERS_BYTES
    }

    fn take_largest(&mut self, name: &InputName) -> Option<Piece> {
        let filled = self.outlets.iter_mut().filter(|outlet| outlet.buffer.rows() > 0);
        let Outlet { table, destination, buffer } = filled.max_by_key(|outlet| outlet.buffer.memory())?;
        let rows = std::mem::take(buffer).into_rows(destination.clone(), name);
        Some(Piece { table: table.clone(), rows, oddities: std::mem::take(&mut self.oddities) })
    }

    fn add(&mut self, job: &Job, at: &Position, line: &[u8]) -> Result<()> {
        let (code, text) = split_record(line)?;
        let known = job.layout.index(code).and_then(|index| {
            let record = &job.layout.records[index];
            Some((index, record, record.shape(at.version)?))
        });
        let Some((index, record, shape)) = known else {
            self.note(code, Oddity::UnknownRecord, at);
            return self.add_extras(job, at, code, 0, text);
        };
        let parent_line =
            shape.parent.map(|parent| self.parent_line(&job.layout, code, parent)).transpose()?;
        let outlet =
            self.latest[index].outlet.unwrap_or_else(|| self.record_outlet(job, index, record, shape));
        self.latest[index] = Latest { line: at.line, parent: shape.parent, outlet: Some(outlet) };

        let buffer = &mut self.outlets[outlet].buffer;
        buffer.begin_row(POSITION_COLUMNS.len() + shape.fields.len());
        buffer.put_int4(at.file_id);
        buffer.put_int4(at.line);
        match parent_line {
            Some(line) => buffer.put_int4(line),
            None => buffer.put_null(),
        }
        let (mut values, mut is_short) = (fields(text), false);
        for field in shape.fields.iter().map(|&column| &record.columns[column]) {
            let value = values.next();
            is_short |= value.is_none();
            put_field(buffer, &job.encoders, field.kind, value.unwrap_or_default(), &mut self.scratch)
                .map_err(|error| error.in_column(&field.name))?;
        }
        buffer.end_row(at.line.unsigned_abs().into());
        if is_short {
            self.note(code, Oddity::MissingFields, at);
        } else if values.next().is_some() {
            self.note(code, Oddity::ExtraFields, at);
            self.add_extras(job, at, code, shape.fields.len(), text)?;
        }
        Ok(())
    }

    /// The latest line of the parent's type, unless that belongs to an earlier document.
    fn parent_line(&self, layout: &Layout, code: Code, parent: usize) -> Result<i32> {
        let line = self.latest[parent].line;
        let mut ancestors =
            std::iter::successors(self.latest[parent].parent, |&above| self.latest[above].parent);
        // The limit ends a cycle in a user's layout.
        if line == 0 || ancestors.by_ref().take(8).any(|above| self.latest[above].line > line) {
            let parent = layout.records[parent].code;
            return Err(Error::bad_data(format!(
                "record {code} has no record {parent} above it to belong to"
            )));
        }
        Ok(line)
    }

    fn add_extras(&mut self, job: &Job, at: &Position, code: Code, known: usize, text: &[u8]) -> Result<()> {
        let outlet =
            self.outlet(None, || (EXTRAS.to_owned(), job.schema.destination(EXTRAS, EXTRAS_COLUMNS)));
        write_array(fields(text).skip(known), &mut self.scratch);
        let buffer = &mut self.outlets[outlet].buffer;
        let misfit = |_| Kind::Texts.misfit(text, "");
        buffer.begin_row(EXTRAS_COLUMNS.len());
        buffer.put_int4(at.file_id);
        buffer.put_int4(at.line);
        buffer.put(&job.encoders, Kind::Text, &code.0).map_err(misfit)?;
        // The code is field 1.
        buffer.put_int4(known as i32 + 2);
        buffer.put(&job.encoders, Kind::Texts, &self.scratch).map_err(misfit)?;
        buffer.end_row(at.line.unsigned_abs().into());
        Ok(())
    }

    fn record_outlet(&mut self, job: &Job, index: usize, record: &Record, shape: &Shape) -> usize {
        self.outlet(Some((index, shape.since)), || {
            let fields = shape.fields.iter().map(|&column| record.columns[column].name.as_str());
            let table = record.code.table();
            let destination = job.schema.destination(&table, POSITION_COLUMNS.into_iter().chain(fields));
            (table, destination)
        })
    }

    fn outlet(&mut self, key: OutletKey, describe: impl FnOnce() -> (String, Arc<Destination>)) -> usize {
        *self.outlet_indexes.entry(key).or_insert_with(|| {
            let (table, destination) = describe();
            self.outlets.push(Outlet { table, destination, buffer: RowBuffer::default() });
            self.outlets.len() - 1
        })
    }

    fn note(&mut self, code: Code, oddity: Oddity, at: &Position) {
        self.oddities.entry((code, oddity)).or_insert_with(|| (0, at.place())).0 += 1;
    }
}

/// Respells a number or a date as the server writes it, and encodes that.
#[inline]
fn put_field(
    buffer: &mut RowBuffer,
    encoders: &Encoders,
    kind: Kind,
    value: &[u8],
    scratch: &mut Vec<u8>,
) -> Result<()> {
    let encoded = match (kind, value.trim_ascii()) {
        (Kind::Text, _) => buffer.put(encoders, kind, value).ok(),
        (_, []) => buffer.put(encoders, kind, &[]).ok(),
        (Kind::Date, &[d1, d2, m1, m2, y1, y2, y3, y4]) => {
            let date = [y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2];
            buffer
                .put(encoders, kind, &date)
                .ok()
                .filter(|()| value.trim_ascii().iter().all(u8::is_ascii_digit))
        }
        (Kind::Number | Kind::Integer, number) if is_plain_number(number, b',') => {
            scratch.clear();
            scratch.extend(number.iter().map(|&byte| if byte == b',' { b'.' } else { byte }));
            buffer.put(encoders, kind, scratch).ok()
        }
        _ => None,
    };
    encoded.ok_or_else(|| match kind {
        Kind::Date => kind.misfit(value, " like 31012025"),
        Kind::Number => kind.misfit(value, " like 1234,56"),
        _ => kind.misfit(value, ""),
    })
}

/// An array literal, with NULL for an empty field.
fn write_array<'a>(values: impl Iterator<Item = &'a [u8]>, out: &mut Vec<u8>) {
    out.clear();
    out.push(b'{');
    for (index, value) in values.enumerate() {
        if index > 0 {
            out.push(b',');
        }
        if value.is_empty() {
            out.extend_from_slice(b"NULL");
            continue;
        }
        out.push(b'"');
        for &byte in value {
            if matches!(byte, b'"' | b'\\') {
                out.push(b'\\');
            }
            out.push(byte);
        }
        out.push(b'"');
    }
    out.push(b'}');
}
