//! The work of a load: each input's chunks, parsed, mapped and encoded.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::cell::{ColumnCodec, Extremes};
use super::row::{Route, RowSink, Shortcut};
use super::spread::{Work, lock};
use super::{Readers, survey};
use crate::copy::{CopyFormat, Destination, Rows, Target};
use crate::encode::{Encoder, ValueSettings};
use crate::format::{Chunk, Extent, Header, Reader};
use crate::map::spelling::Spelling;
use crate::map::{Mapping, Shape};
use crate::model::{Error, InputName, Provenance, Reject, Reporter, Result};
use crate::pg::table::Table;

/// Past this many different remarks, notices are for `-v` alone, and details end.
const MAX_REMARKS: usize = 50;

#[derive(Clone)]
pub struct EncodingSettings {
    pub shape: Shape,
    pub target: Target,
    pub values: ValueSettings,
    /// The table whose rights each input's columns are checked against, and whose sequences are watched.
    pub table: Arc<Table>,
    /// Within a batch, `Batch::rows` are in input order.
    pub keeps_order: bool,
    /// Every row goes through a text COPY, so that one statement can take them all.
    pub is_text_only: bool,
    /// Collect bad rows, and keep each row's original bytes.
    pub goes_past_bad_rows: bool,
    pub max_chunk_records: u64,
}

/// What an input's header makes of its fields, and the statements that take its rows.
pub type Mapped = (Arc<Mapping>, Arc<Destination>);

pub struct Encoding {
    pub readers: Arc<Readers>,
    settings: EncodingSettings,
    reporter: Reporter,
    /// The records cut so far. It numbers rows in input order if one input is open at a time.
    records: AtomicU64,
    /// The latest mapping, which the next input most likely shares.
    latest: Mutex<Option<(Header, Mapped)>>,
    extremes: Mutex<HashMap<String, Extremes>>,
    said: Mutex<[HashSet<String>; 2]>,
}

/// An open input.
pub struct Cursor {
    reader: Reader,
    route: Arc<Route>,
    stored_bytes: u64,
}

pub struct Piece {
    pub chunk: Chunk,
    route: Arc<Route>,
    rows_before: u64,
    stored_bytes: u64,
}

impl Piece {
    pub fn input(&self) -> &InputName {
        &self.route.from.name
    }
}

/// What became of one chunk.
pub struct Batch {
    pub input: InputName,
    pub extent: Extent,
    pub rows: Vec<Rows>,
    pub rejects: Vec<Reject>,
    /// An error that ended the chunk after `rows`.
    pub failure: Option<Error>,
    pub empty_rows: u64,
    pub repeated_headers: u64,
    /// How far this took the progress bar.
    pub stored_bytes: u64,
}

impl Encoding {
    pub fn new(readers: Arc<Readers>, settings: EncodingSettings, reporter: Reporter) -> Self {
        Self {
            readers,
            settings,
            reporter,
            records: AtomicU64::new(0),
            latest: Mutex::default(),
            extremes: Mutex::default(),
            said: Mutex::default(),
        }
    }

    /// What has been encoded so far for a column that has a sequence. `None` if nothing has.
    pub fn extremes(&self, column: &str) -> Option<Extremes> {
        lock(&self.extremes).get(column).copied()
    }

    pub fn cut_at_most(&self, cursor: &mut Cursor, max_records: u64) -> Result<Option<(Piece, usize)>> {
        let Some(chunk) = cursor.reader.next_chunk(max_records.min(self.settings.max_chunk_records))? else {
            return Ok(None);
        };
        let extent = chunk.extent();
        let rows_before = self.records.fetch_add(extent.records, Ordering::Relaxed);
        let read_before = std::mem::replace(&mut cursor.stored_bytes, cursor.reader.stored_bytes());
        let stored_bytes = cursor.stored_bytes.saturating_sub(read_before);
        Ok(Some((Piece { chunk, route: cursor.route.clone(), rows_before, stored_bytes }, extent.bytes)))
    }

    /// Fails where the header doesn't fit the table, or the role may not fill its columns.
    pub fn mapping(&self, input: &InputName, header: &Header) -> Result<Mapped> {
        let mut latest = lock(&self.latest);
        if let Some((known, mapped)) = &*latest
            && (&known.names, known.is_row) == (&header.names, header.is_row)
        {
            return Ok(mapped.clone());
        }
        let mapping =
            Mapping::new(&self.settings.shape, header).map_err(|error| error.at(input.line(header.line)))?;
        self.settings.table.check_may_insert(mapping.filled_columns())?;
        // Inputs that only order or spell their fields differently share a COPY statement.
        let destination = match latest.take() {
            Some((_, (known, destination)))
                if !mapping.has_sql() && known.filled_columns().eq(mapping.filled_columns()) =>
            {
                destination
            }
            _ => Arc::new(Destination::new(&self.settings.target, &mapping)),
        };
        Ok(latest.insert((header.clone(), (Arc::new(mapping), destination))).1.clone())
    }

    fn route(&self, name: &InputName, reader: &Reader) -> Result<Route> {
        let (settings, header, options) = (&self.settings, reader.header(), &self.readers.options);
        let (mapping, destination) = self.mapping(name, header)?;
        let proofs = if options.strict {
            vec![Default::default(); mapping.slots.len()]
        } else {
            survey::sample(reader, &mapping.slots)
        };
        let has_comma_columns = proofs.iter().any(|proofs| proofs.prove_comma());

        let mut findings = header.findings.clone();
        let mut columns = Vec::with_capacity(mapping.slots.len());
        for (slot, proofs) in mapping.slots.iter().zip(proofs) {
            let column = &slot.column;
            let is_given = if column.kind.is_date() {
                !options.date_format.is_empty()
            } else {
                options.decimal.is_some()
            };
            findings.extend(
                proofs.finding().filter(|_| !is_given).map(|finding| format!("{finding} in {}", column.name)),
            );
            let encoder = Encoder::new(&column.kind, &settings.values);
            if encoder.is_none() {
                let (column, kind) = (&column.name, &column.type_sql);
                self.remark(
                    format!("column {column} ({kind}) needs the server's parser, so rows go as text"),
                    None,
                );
            }
            columns.push(ColumnCodec {
                encoder,
                spelling: Spelling::new(&column.kind, options, proofs, has_comma_columns),
                is_watched: slot.is_stored
                    && settings.table.sequences.iter().any(|sequence| sequence.column == column.name),
                is_tolerant: !options.strict,
                slot: slot.clone(),
            });
        }
        if header.names.is_empty() {
            self.remark("the input is empty".to_owned(), Some(name));
        } else if !findings.is_empty() {
            self.remark(format!("detected {}", findings.join("; ")), Some(name));
        }
        mapping.notices.iter().for_each(|notice| self.remark(notice.clone(), Some(name)));

        let is_binary = !settings.is_text_only && columns.iter().all(|column| column.encoder.is_some());
        let (preamble, extension, encoding) = (header.preamble.clone(), header.extension, header.encoding);
        Ok(Route {
            readers: self.readers.clone(),
            from: Arc::new(Provenance { name: name.clone(), preamble, extension, encoding }),
            destination,
            shortcuts: columns.iter().map(Shortcut::new).collect(),
            columns,
            first_format: if is_binary { CopyFormat::Binary } else { CopyFormat::Text },
            keeps_order: settings.keeps_order,
            goes_past_bad_rows: settings.goes_past_bad_rows,
        })
    }

    /// A remark about an input is a notice the first time, and then for `-v`. Others are for `-v`, once.
    fn remark(&self, text: String, about: Option<&InputName>) {
        let mut said = lock(&self.said);
        // Each kind has its own allowance, so that details never crowd out a notice.
        let said = &mut said[usize::from(about.is_some())];
        let is_new = said.len() < MAX_REMARKS && said.insert(text.clone());
        match about {
            Some(input) if is_new => self.reporter.notice(format!("{input}: {text}")),
            Some(input) => self.reporter.detail(format!("{input}: {text}")),
            None if is_new => self.reporter.detail(text),
            None => {}
        }
    }
}

impl Work for Encoding {
    type Cursor = Cursor;
    type Piece = Piece;
    type Output = Batch;

    fn input_count(&self) -> usize {
        self.readers.inputs.len()
    }

    fn open(&self, input: usize) -> Result<Cursor> {
        let reader = self.readers.open(input)?;
        let route = Arc::new(self.route(self.readers.input(input)?.name(), &reader)?);
        Ok(Cursor { reader, route, stored_bytes: 0 })
    }

    fn cut(&self, cursor: &mut Cursor) -> Result<Option<(Piece, usize)>> {
        self.cut_at_most(cursor, u64::MAX)
    }

    fn process(&self, piece: Piece) -> Result<Batch> {
        let (route, extent) = (&*piece.route, piece.chunk.extent());
        let mut sink = RowSink::new(route, extent, piece.rows_before);
        piece.chunk.parse(&mut sink)?;
        let (rows, found) = sink.finish();

        for (column, seen) in route.columns.iter().zip(found.extremes) {
            let Some(seen) = seen else { continue };
            let mut extremes = lock(&self.extremes);
            extremes
                .entry(column.slot.column.name.clone())
                .and_modify(|known| *known = known.join(seen))
                .or_insert(seen);
        }
        if let Some((line, value)) = found.odd_value {
            self.remark(format!("{}: {value} needs the server's parser", route.from.name.line(line)), None);
        }
        Ok(Batch {
            input: route.from.name.clone(),
            extent,
            rows,
            rejects: found.rejects,
            failure: found.failure,
            empty_rows: found.empty_rows,
            repeated_headers: found.repeated_headers,
            stored_bytes: piece.stored_bytes,
        })
    }
}
