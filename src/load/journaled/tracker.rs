//! Stands around the encoding. It passes over the records that are committed, once it has checked
//! that they are unchanged, and notes the position and the hash of all others.

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::request::hash_names;
use crate::format::{Extent, Header, Reader};
use crate::journal::{Committed, Digest, Span};
use crate::load::{Flow, Run};
use crate::model::{Counts, Error, InputName, Result};
use crate::pipeline::{Batch, Cursor, Encoding, EncodingSettings, Piece, Work, blocking, lock};
use crate::plan::Plan;

pub struct Tracker {
    encoding: Arc<Encoding>,
    committed: Arc<Committed>,
    /// No chunk reaches across a multiple of this many new records.
    batch_records: NonZeroU64,
    new_records: AtomicU64,
    passed_records: AtomicU64,
    /// For the batches under way, by input and first record.
    marks: Mutex<HashMap<(usize, u64), (Span, Digest)>>,
}

pub struct Position {
    cursor: Cursor,
    check: Check,
    /// The first committed span that hasn't been passed.
    next_span: usize,
    records: u64,
    /// The end of the last committed span that has been passed, which may include blank lines.
    covered: u64,
}

pub enum Tracked {
    Committed(Piece),
    New(Piece, Span, blake3::Hash),
}

impl Tracker {
    pub fn start(
        run: &Run,
        plan: &Plan,
        settings: EncodingSettings,
        committed: Arc<Committed>,
    ) -> Result<(Flow, Arc<Self>)> {
        let batch_records = plan.options.commits.commit_every.unwrap_or(NonZeroU64::MAX);
        let mut tracker = None;
        let flow = Flow::start_with(run, plan, settings, |encoding| {
            let (new_records, passed_records, marks) = Default::default();
            let own = Self { encoding, committed, batch_records, new_records, passed_records, marks };
            tracker.insert(Arc::new(own)).clone()
        })?;
        Ok((flow, tracker.ok_or_else(Error::interrupted)?))
    }

    /// Adds a batch's records to those that its transaction will commit.
    pub fn claim(&self, batch: &Batch, parts: &mut Committed) {
        let input = batch.input.index();
        if batch.extent.records > 0
            && let Some((span, hash)) = lock(&self.marks).remove(&(input, batch.extent.first_record))
        {
            parts.add(input, &[span], hash);
        }
    }

    /// The records that earlier attempts have loaded count as skipped.
    pub fn passed(&self) -> Counts {
        let rows = self.passed_records.load(Ordering::Relaxed);
        Counts { rows_read: rows, rows_skipped: rows, ..Counts::default() }
    }
}

impl Work for Tracker {
    type Cursor = Position;
    type Piece = Tracked;
    type Output = Batch;

    fn input_count(&self) -> usize {
        self.encoding.input_count()
    }

    fn open(&self, input: usize) -> Result<Position> {
        let readers = &self.encoding.readers;
        let name = readers.input(input)?.name();
        let check = readers.peek(input, |reader| Check::new(name, reader, &self.committed))?;
        Ok(Position { cursor: self.encoding.open(input)?, check, next_span: 0, records: 0, covered: 0 })
    }

    fn cut(&self, at: &mut Position) -> Result<Option<(Tracked, usize)>> {
        let next = at.check.spans().get(at.next_span).copied();
        let inside = next.filter(|span| span.first_record <= at.records);
        let limit = match inside {
            Some(span) => span.end_record.saturating_sub(at.records),
            None => {
                let in_batch = self.new_records.load(Ordering::Relaxed) % self.batch_records;
                (self.batch_records.get() - in_batch)
                    .min(next.map_or(u64::MAX, |span| span.first_record - at.records))
            }
        };
        let Some((piece, weight)) = self.encoding.cut_at_most(&mut at.cursor, limit)? else {
            return if at.check.is_done() && next.is_none() { Ok(None) } else { Err(at.check.changed()) };
        };
        let (first_record, first_byte, records) = (at.records, at.check.offset, piece.chunk.extent().records);
        at.check.read(piece.chunk.content())?;
        at.records += records;

        let Some(span) = inside else {
            self.new_records.fetch_add(records, Ordering::Relaxed);
            let end_byte = at.check.offset;
            let first_byte = first_byte.max(at.covered).min(end_byte);
            let span = Span { first_record, end_record: at.records, first_byte, end_byte };
            return Ok(Some((Tracked::New(piece, span, at.check.header), weight)));
        };
        if at.records >= span.end_record {
            // The file's last record may have lacked its line end, and grown since.
            if at.check.offset > span.end_byte {
                return Err(at.check.changed());
            }
            (at.next_span, at.covered) = (at.next_span + 1, span.end_byte);
        }
        self.passed_records.fetch_add(records, Ordering::Relaxed);
        Ok(Some((Tracked::Committed(piece), 0)))
    }

    fn process(&self, piece: Tracked) -> Result<Batch> {
        match piece {
            Tracked::New(piece, span, header) => {
                if span.end_record > span.first_record {
                    let content = piece.chunk.content();
                    let own =
                        &content[content.len().saturating_sub((span.end_byte - span.first_byte) as usize)..];
                    let hash = Digest::of(Digest::hasher(&header, span.first_record).update(own));
                    let key = (piece.input().index(), piece.chunk.extent().first_record);
                    lock(&self.marks).insert(key, (span, hash));
                }
                self.encoding.process(piece)
            }
            Tracked::Committed(piece) => Ok(Batch {
                input: piece.input().clone(),
                extent: Extent::default(),
                rows: Vec::new(),
                rejects: Vec::new(),
                failure: None,
                empty_rows: 0,
                repeated_headers: 0,
                stored_bytes: piece.stored_bytes,
            }),
        }
    }
}

/// Hashes an input's committed spans as its content goes by.
struct Check {
    name: InputName,
    header: blake3::Hash,
    committed: Arc<Committed>,
    /// The content bytes so far.
    offset: u64,
    next_span: usize,
    hasher: Option<Box<blake3::Hasher>>,
    found: Digest,
}

impl Check {
    fn new(name: &InputName, reader: &Reader, committed: &Arc<Committed>) -> Self {
        let Header { names, folder_fields, .. } = reader.header();
        let header = hash_names(names.iter().take(names.len() - folder_fields.len()).map(String::as_str));
        let (name, committed) = (name.clone(), committed.clone());
        Self { name, header, committed, offset: 0, next_span: 0, hasher: None, found: Digest::default() }
    }

    fn spans(&self) -> &[Span] {
        self.committed.0.get(&self.name.index()).map_or(&[], |part| &part.spans)
    }

    fn is_done(&self) -> bool {
        self.next_span >= self.spans().len()
    }

    /// Fails at the end of the last span, if any of them differs.
    fn read(&mut self, content: &[u8]) -> Result<()> {
        let start = self.offset;
        self.offset += content.len() as u64;
        while let Some(span) =
            self.spans().get(self.next_span).copied().filter(|span| span.first_byte <= self.offset)
        {
            let within = |byte: u64| (byte.clamp(start, self.offset) - start) as usize;
            let hasher =
                self.hasher.get_or_insert_with(|| Box::new(Digest::hasher(&self.header, span.first_record)));
            hasher.update(content.get(within(span.first_byte)..within(span.end_byte)).unwrap_or_default());
            if span.end_byte > self.offset {
                break;
            }
            self.found.add(Digest::of(hasher));
            (self.hasher, self.next_span) = (None, self.next_span + 1);
            if self.is_done()
                && self.committed.0.get(&self.name.index()).is_some_and(|part| part.hash != self.found)
            {
                return Err(self.changed());
            }
        }
        Ok(())
    }

    fn changed(&self) -> Error {
        changed("it differs from what an unfinished run has committed to this table").at(self.name.whole())
    }
}

/// Reads the committed records, and fails if they have changed.
pub async fn verify(plan: &Plan, committed: &Arc<Committed>) -> Result<()> {
    let (readers, committed) = (plan.readers.clone(), committed.clone());
    blocking(move || {
        for &input in committed.0.keys() {
            let mut reader = readers.open(input)?;
            let mut check = Check::new(readers.input(input)?.name(), &reader, &committed);
            while !check.is_done() {
                check.read(reader.next_chunk(u64::MAX)?.ok_or_else(|| check.changed())?.content())?;
            }
        }
        Ok(())
    })
    .await
}

pub fn changed(what: impl Into<String>) -> Error {
    Error::refused(what).with_hint(
        "only the same input and options continue that run; --restart forgets it and starts from the first row, but takes no committed row back",
    )
}
