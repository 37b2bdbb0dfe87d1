//! The columns of a new table, from all of its input.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::Readers;
use super::spread::{Spread, Work, spread};
use crate::format::{Chunk, Header, Reader, Record, Sink, Value, name_key};
use crate::map::infer::{Guess, wider};
use crate::map::sql_names;
use crate::model::{Cell, Column, Error, InputName, Reporter, Result, shell_word};
use crate::options::{Assignment, ReadingOptions, ShapingOptions};

const MAX_MARKER_NOTICES: usize = 3;

/// A field of the inputs, and the column that it would make.
pub struct Inferred {
    pub header_name: String,
    pub column: Column,
}

/// A field, as the inputs so far have shown it.
struct Field {
    header_name: String,
    name: String,
    guess: Guess,
    /// With the input that first gave it a type.
    typed: Option<(Column, InputName)>,
}

impl Field {
    fn widen(&mut self, own: &Column, input: &InputName) -> Result<()> {
        let (known, first) = self.typed.get_or_insert_with(|| (own.clone(), input.clone()));
        *known = wider(known, own).ok_or_else(|| {
            let (name, known, own) = (&self.name, &known.type_sql, &own.type_sql);
            Error::refused(format!("field {name} is {known} in {first}, and {own} in {input}"))
                .with_hint("create the table first, with a type that holds both")
        })?;
        Ok(())
    }
}

/// In the order in which the fields first occur.
pub async fn infer(
    readers: Arc<Readers>,
    shaping: &ShapingOptions,
    settings: Spread,
    reporter: &Reporter,
) -> Result<Vec<Inferred>> {
    let total = readers.size_hint().filter(|total| *total > 0);
    let work = Arc::new(Inference { readers: readers.clone(), renames: shaping.map.clone() });
    let mut outputs = spread(work, Spread { open_inputs: 1, ..settings })?;
    let mut fields: Vec<Field> = Vec::new();
    let (mut positions, mut bytes) = (HashMap::new(), 0);
    while let Some(seen) = outputs.next().await? {
        for (field, guess) in seen.guesses.into_iter().enumerate() {
            let (header, name) = (&seen.fields.header, &seen.fields.sql_names[field]);
            let header_name = &header.names[field];
            let position = *positions.entry(name.clone()).or_insert_with(|| {
                let (header_name, name) = (header_name.clone(), name.clone());
                fields.push(Field { header_name, name, guess: Guess::default(), typed: None });
                fields.len() - 1
            });
            if let Some(Some(typed)) = header.types.as_ref().and_then(|types| types.get(field))
                && shaping.ignore.iter().all(|ignored| name_key(ignored) != name_key(header_name))
            {
                fields[position].widen(typed, &seen.fields.input)?;
            }
            fields[position].guess.merge(guess);
        }
        bytes += seen.bytes as u64;
        reporter
            .phase("inferring the column types", total.map(|total| (bytes as f64 / total as f64).min(1.0)));
    }
    if !readers.can_reread() {
        reporter
            .notice("the column types come from the first rows alone, since the input can't be read twice");
    }
    let spoiled = fields
        .iter()
        .filter(|field| field.typed.is_none())
        .filter_map(|field| Some((field, field.guess.spoiling_marker(&readers.options)?)));
    for (field, (marker, kind)) in spoiled.take(MAX_MARKER_NOTICES) {
        let (name, flag) = (&field.name, shell_word(marker));
        reporter.notice(format!(
            "column {name} is text only because of {marker}; with --null {flag}, it would be {kind}"
        ));
    }
    let inferred = fields.into_iter().map(|Field { header_name, name, guess, typed }| Inferred {
        header_name,
        column: typed.map_or_else(
            || guess.column(&name, &readers.options),
            |(typed, _)| Column::new(&name, typed.kind, typed.type_sql),
        ),
    });
    Ok(inferred.collect())
}

struct Inference {
    readers: Arc<Readers>,
    renames: Vec<Assignment>,
}

struct Fields {
    input: InputName,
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
    fn sample(&self, input: &InputName, reader: &Reader) -> Seen {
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
        let fields = Fields {
            input: input.clone(),
            header: header.clone(),
            sql_names: sql_names(&header.names),
            nulls: nulls.collect(),
        };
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
        let name = self.readers.input(input)?.name();
        let sampled = self.readers.peek(input, |reader| self.sample(name, reader))?;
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
