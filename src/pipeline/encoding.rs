//! The work of a load: each input's chunks, parsed, mapped and encoded.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::cell::{ColumnCodec, Extremes};
use super::row::{Route, RowSink, Shortcut};
use super::spread::{Work, lock};
use super::{Readers, survey};
use crate::copy::{CopyFormat, Destination, Rows, Target};
use crate::encode::{Encoder, ValueSettings};
use crate::format::{Chunk, Extent, Header, Reader, Record, Sink};
use crate::map::spelling::{Proofs, Spelling};
use crate::map::{Mapping, Shape, Slot};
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
    excerpt_route: Option<Arc<Route>>,
    stored_bytes: u64,
}

pub struct Piece {
    pub chunk: Chunk,
    route: Arc<Route>,
    excerpt_route: Option<Arc<Route>>,
    rows_before: u64,
    /// How far this takes the progress bar.
    pub stored_bytes: u64,
}

impl Piece {
    pub fn input(&self) -> &InputName {
        &self.route.from.name
    }

    /// Encodes only the records whose number in the input is wanted, and passes over bad ones.
    pub fn pick(&self, is_wanted: impl FnMut(u64) -> bool) -> Result<Vec<Rows>> {
        self.pick_for(&self.route, is_wanted)
    }

    fn pick_for(&self, route: &Route, is_wanted: impl FnMut(u64) -> bool) -> Result<Vec<Rows>> {
        let extent = self.chunk.extent();
        let sink = RowSink::new(route, Extent { records: 0, bytes: 0, ..extent }, self.rows_before);
        let mut picking = Picking { sink, record: extent.first_record, is_wanted };
        self.chunk.parse(&mut picking)?;
        let (rows, found) = picking.sink.finish();
        found.failure.map_or(Ok(rows), Err)
    }

    /// The excerpts of the records that aren't among `good`.
    fn excerpts(&self, good: &[Rows]) -> Result<Vec<Rows>> {
        let Some(route) = &self.excerpt_route else { return Ok(Vec::new()) };
        self.pick_for(route, |record| {
            good.iter().all(|rows| rows.ends.binary_search_by_key(&record, |end| end.record).is_err())
        })
    }
}

struct Picking<'a, F> {
    sink: RowSink<'a>,
    record: u64,
    is_wanted: F,
}

impl<F: FnMut(u64) -> bool> Sink for Picking<'_, F> {
    #[inline(always)]
    fn record(&mut self, record: impl Record) -> ControlFlow<()> {
        self.record += 1;
        if (self.is_wanted)(self.record) {
            return self.sink.record(record);
        }
        self.sink.skip();
        ControlFlow::Continue(())
    }

    fn bad(&mut self, _: u64, _: Vec<u8>, _: Error) -> ControlFlow<()> {
        self.record += 1;
        self.sink.skip();
        ControlFlow::Continue(())
    }
}

/// What became of one chunk.
pub struct Batch {
    pub input: InputName,
    pub extent: Extent,
    /// With the excerpts of `rejects`, if the target wants any.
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
        let (route, excerpt_route) = (cursor.route.clone(), cursor.excerpt_route.clone());
        Ok(Some((Piece { chunk, route, excerpt_route, rows_before, stored_bytes }, extent.bytes)))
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

    /// The route of whole rows, and that of their excerpts.
    fn routes(&self, name: &InputName, reader: &Reader) -> Result<(Route, Option<Route>)> {
        let (settings, header, options) = (&self.settings, reader.header(), &self.readers.options);
        let (mapping, destination) = self.mapping(name, header)?;
        let proofs = if options.strict {
            vec![Default::default(); mapping.slots.len()]
        } else {
            survey::sample(reader, &mapping.slots)
        };
        let has_comma_columns = proofs.iter().any(|proofs| proofs.prove_comma());

        let mut findings = header.findings.clone();
        let slots: Vec<(&Slot, Proofs)> = mapping.slots.iter().zip(proofs).collect();
        let codec = |(slot, proofs): &(&Slot, Proofs)| ColumnCodec {
            encoder: Encoder::new(&slot.column.kind, &settings.values),
            spelling: Spelling::new(&slot.column, options, proofs.clone(), has_comma_columns),
            is_watched: slot.is_stored
                && settings.table.sequences.iter().any(|sequence| sequence.column == slot.column.name),
            is_tolerant: !options.strict,
            slot: (*slot).clone(),
        };
        let columns: Vec<ColumnCodec> = slots.iter().map(codec).collect();
        for ((slot, proofs), codec) in slots.iter().zip(&columns) {
            let column = &slot.column;
            let is_given = if column.kind.is_date() {
                !options.date_format.is_empty()
            } else {
                options.decimal.is_some()
            };
            findings.extend(
                proofs.finding().filter(|_| !is_given).map(|finding| format!("{finding} in {}", column.name)),
            );
            if codec.encoder.is_none() {
                let (column, kind) = (&column.name, &column.type_sql);
                self.remark(
                    format!("column {column} ({kind}) needs the server's parser, so rows go as text"),
                    None,
                );
            }
        }
        if header.names.is_empty() {
            self.remark("the input is empty".to_owned(), Some(name));
        } else if !findings.is_empty() {
            self.remark(format!("detected {}", findings.join("; ")), Some(name));
        }
        mapping.notices.iter().for_each(|notice| self.remark(notice.clone(), Some(name)));

        let (preamble, extension, encoding) = (header.preamble.clone(), header.extension, header.encoding);
        let from = Arc::new(Provenance { name: name.clone(), preamble, extension, encoding });
        let route = |destination: &Arc<Destination>, columns: Vec<ColumnCodec>| {
            let is_binary = !settings.is_text_only && columns.iter().all(|column| column.encoder.is_some());
            Route {
                readers: self.readers.clone(),
                from: from.clone(),
                destination: destination.clone(),
                shortcuts: columns.iter().map(Shortcut::new).collect(),
                columns,
                first_format: if is_binary { CopyFormat::Binary } else { CopyFormat::Text },
                keeps_order: settings.keeps_order,
                goes_past_bad_rows: settings.goes_past_bad_rows,
                needs_every_field: settings.shape.needs_every_field,
            }
        };
        let excerpt = destination.excerpt.as_ref().map(|excerpt| {
            route(
                &excerpt.destination,
                excerpt.slots.iter().filter_map(|slot| slots.get(*slot)).map(codec).collect(),
            )
        });
        Ok((route(&destination, columns), excerpt))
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
        let (route, excerpt_route) = self.routes(self.readers.input(input)?.name(), &reader)?;
        Ok(Cursor {
            reader,
            route: Arc::new(route),
            excerpt_route: excerpt_route.map(Arc::new),
            stored_bytes: 0,
        })
    }

    fn cut(&self, cursor: &mut Cursor) -> Result<Option<(Piece, usize)>> {
        self.cut_at_most(cursor, u64::MAX)
    }

    fn process(&self, piece: Piece) -> Result<Batch> {
        let (route, extent) = (&*piece.route, piece.chunk.extent());
        let mut sink = RowSink::new(route, extent, piece.rows_before);
        piece.chunk.parse(&mut sink)?;
        let (mut rows, found) = sink.finish();
        if !found.rejects.is_empty() && found.failure.is_none() {
            rows.extend(piece.excerpts(&rows)?);
        }

        for (column, seen) in route.columns.iter().zip(found.extremes) {
            let Some(seen) = seen else { continue };
            let mut extremes = lock(&self.extremes);
            extremes
                .entry(column.slot.column.name.clone())
                .and_modify(|known| *known = known.join(seen))
                .or_insert(seen);
        }
        for key in found.skipped_keys {
            self.remark(
                format!("skipped, since the table has no such column: {key}"),
                Some(&route.from.name),
            );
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
