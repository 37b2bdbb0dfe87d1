//! The columns of a new table, from all of its input.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::Readers;
use super::spread::{Spread, Work, spread};
use crate::format::{Chunk, Header, Reader, Record, Sink, Value, name_key};
use crate::map::infer::Guess;
use crate::map::sql_names;
use crate::model::{Cell, Column, Error, Reporter, Result};
use crate::options::{Assignment, ReadingOptions};

/// A field of the inputs, and the column that it would make.
pub struct Inferred {
    pub header_name: String,
    pub column: Column,
}

/// In the order in which the fields first occur. `renames` are the `--map` options.
pub async fn infer(
    readers: Arc<Readers>,
    renames: &[Assignment],
    settings: Spread,
    reporter: &Reporter,
) -> Result<Vec<Inferred>> {
    let total = readers.size_hint().filter(|total| *total > 0);
    let work = Arc::new(Inference { readers: readers.clone(), renames: renames.to_vec() });
    let mut outputs = spread(work, Spread { open_inputs: 1, ..settings })?;
    let mut fields: Vec<(String, String, Guess, Option<Column>)> = Vec::new();
    let (mut positions, mut bytes) = (HashMap::new(), 0);
    while let Some(seen) = outputs.next().await? {
        for (field, guess) in seen.guesses.into_iter().enumerate() {
            let (header, name) = (&seen.fields.header, &seen.fields.sql_names[field]);
            let typed = header.types.as_ref().and_then(|types| types.get(field));
            let position = *positions.entry(name.clone()).or_insert_with(|| {
                fields.push((header.names[field].clone(), name.clone(), Guess::default(), typed.cloned()));
                fields.len() - 1
            });
            // The first file's type would round or refuse the values of a wider one.
            if let (Some(first), Some(own)) = (&fields[position].3, typed)
                && first.kind != own.kind
            {
                let (first, own) = (&first.type_sql, &own.type_sql);
                return Err(Error::refused(format!(
                    "field {name} is {first} in one input, and {own} in another"
                ))
                .with_hint("create the table first, with a type that holds both"));
            }
            fields[position].2.merge(guess);
        }
        bytes += seen.bytes as u64;
        reporter
            .phase("inferring the column types", total.map(|total| (bytes as f64 / total as f64).min(1.0)));
    }
    if !readers.can_reread() {
        reporter
            .notice("the column types come from the first rows alone, since the input can't be read twice");
    }
    let inferred = fields.into_iter().map(|(header_name, name, guess, typed)| Inferred {
        header_name,
        column: typed.map_or_else(
            || guess.column(&name, &readers.options),
            |typed| Column::new(&name, typed.kind, typed.type_sql),
        ),
    });
    Ok(inferred.collect())
}

struct Inference {
    readers: Arc<Readers>,
    renames: Vec<Assignment>,
}

struct Fields {
    header: Header,
    sql_names: Vec<String>,
    nulls: Vec<Vec<String>>,
}

struct Seen {
    fields: Arc<Fields>,
    guesses: Vec<Guess>,
    bytes: usize,
}

/// What opening an input showed, then its chunks if it can be read twice.
struct Cursor {
    fields: Arc<Fields>,
    sampled: Option<Seen>,
    reader: Option<Reader>,
}

enum Piece {
    Sampled(Seen),
    Chunk(Arc<Fields>, Chunk),
}

impl Inference {
    fn sample(&self, reader: &Reader) -> Seen {
        let (header, options) = (reader.header(), &self.readers.options);
        let nulls = header.names.iter().map(|name| {
            let is_this = |column: &str| {
                name_key(column) == name_key(name)
                    || self
                        .renames
                        .iter()
                        .any(|rename| rename.column == column && name_key(&rename.value) == name_key(name))
            };
            let own =
                options.null_in.iter().filter(|marker| is_this(&marker.column)).map(|marker| &marker.value);
            options.null.iter().chain(own).cloned().collect()
        });
        let fields =
            Fields { header: header.clone(), sql_names: sql_names(&header.names), nulls: nulls.collect() };
        let mut guessing = Guessing::new(Arc::new(fields), options);
        reader.sample(&mut guessing);
        guessing.seen
    }
}

impl Work for Inference {
    type Cursor = Cursor;
    type Piece = Piece;
    type Output = Seen;

    fn input_count(&self) -> usize {
        self.readers.inputs.len()
    }

    fn open(&self, input: usize) -> Result<Cursor> {
        let sampled = self.readers.peek(input, |reader| self.sample(reader))?;
        let can_reread = self.readers.input(input)?.can_reread();
        let reader = if can_reread { Some(self.readers.open(input)?) } else { None };
        let reader = reader.filter(|reader| reader.header().types.is_none());
        Ok(Cursor { fields: sampled.fields.clone(), sampled: Some(sampled), reader })
    }

    fn cut(&self, cursor: &mut Cursor) -> Result<Option<(Piece, usize)>> {
        if let Some(sampled) = cursor.sampled.take() {
            return Ok(Some((Piece::Sampled(sampled), 0)));
        }
        let Some(reader) = &mut cursor.reader else { return Ok(None) };
        Ok(reader.next_chunk(u64::MAX)?.map(|chunk| {
            let weight = chunk.extent().bytes;
            (Piece::Chunk(cursor.fields.clone(), chunk), weight)
        }))
    }

    fn process(&self, piece: Piece) -> Result<Seen> {
        match piece {
            Piece::Sampled(seen) => Ok(seen),
            Piece::Chunk(fields, chunk) => {
                let mut guessing = Guessing::new(fields, &self.readers.options);
                chunk.parse(&mut guessing)?;
                Ok(Seen { bytes: chunk.extent().bytes, ..guessing.seen })
            }
        }
    }
}

struct Guessing<'a> {
    seen: Seen,
    options: &'a ReadingOptions,
    scratch: Vec<u8>,
}

impl<'a> Guessing<'a> {
    fn new(fields: Arc<Fields>, options: &'a ReadingOptions) -> Self {
        let guesses = vec![Guess::default(); fields.sql_names.len()];
        Self { seen: Seen { fields, guesses, bytes: 0 }, options, scratch: Vec::new() }
    }
}

impl Sink for Guessing<'_> {
    fn record(&mut self, record: impl Record) -> ControlFlow<()> {
        let open = self.seen.guesses.iter_mut().zip(&self.seen.fields.nulls).enumerate();
        for (field, (guess, nulls)) in open {
            let typed = record.typed(field, true);
            if guess.is_text() && typed.is_none() {
                continue;
            }
            let Ok(Cell::Text(text)) = record.cell(field, &mut self.scratch) else { continue };
            let is_quoted = record.is_quoted(field);
            if !nulls.iter().any(|marker| marker.as_bytes() == text) || is_quoted && self.options.strict {
                match typed {
                    Some(Value::Json(json)) => guess.observe_json(json, text, self.options),
                    _ => guess.observe(text, is_quoted, self.options),
                }
            }
        }
        ControlFlow::Continue(())
    }
}
