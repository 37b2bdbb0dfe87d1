//! Cuts one input into chunks of whole records.

use std::io::{self, Read};
use std::sync::Arc;

use encoding_rs::UTF_8;

use super::detect::{Detected, detect};
use super::dialect::{BOM, Dialect, Layout};
use super::parse::{Chunk, parse};
use super::scan::{Scanner, SpanKind};
use super::trailer;
use crate::format::{CHUNK_BYTES, Evidence, Extent, Header, Sink};
use crate::model::{Error, InputName, Result};
use crate::options::{Format, ReadingOptions};
use crate::unpack::{self, Input, Meter};

pub struct Reader {
    window: Window,
    meter: Meter,
    header: Header,
    layout: Arc<Layout>,
    footer_lines: u16,
    records: u64,
}

impl Reader {
    pub fn open(
        input: &Input,
        format: Format,
        options: &ReadingOptions,
        evidence: &Evidence,
    ) -> Result<Self> {
        let stream = input.open()?;
        let meter = stream.meter();
        let text = unpack::decode(stream, options.text_encoding()?)?;
        let encoding = text.encoding();
        let mut window = Window {
            source: Box::new(text),
            name: input.name().clone(),
            size_hint: input.size_hint(),
            bytes: Vec::new(),
            start: 0,
            line: 1,
            is_at_end: false,
            record_limit: options.record_limit(),
        };
        window.fill(CHUNK_BYTES)?;
        // Hive and Athena give their files no extension. The last byte starts the first page's header.
        if window.unread().starts_with(b"PAR1\x15") {
            return Err(Error::refused("it is a Parquet file").with_hint("pass --format parquet"));
        }
        let given = Dialect::given(format, options, input.extension().as_deref(), window.unread())?;
        window.skip_lines(options.skip_lines.unwrap_or(0), &given)?;
        window.skip_comments(&given)?;

        let Detected { mut layout, mut header, data_start, data_line } = loop {
            match detect(&window, &given, format, options, evidence)? {
                Some(detected) => break detected,
                None => window.grow()?,
            }
        };
        (layout.encoding, header.encoding) = (encoding.name(), encoding);
        if encoding == UTF_8 && options.text_encoding()?.is_some_and(|given| given != UTF_8) {
            // The mark overruled --encoding, and must do so in a reject file too.
            header.preamble.splice(..0, BOM.iter().copied());
        }
        (window.start, window.line) = (window.start + data_start, data_line);
        let footer_lines = options.skip_footer.unwrap_or(0);
        Ok(Self { window, meter, header, layout: Arc::new(layout), footer_lines, records: 0 })
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    pub fn meter(&self) -> &Meter {
        &self.meter
    }

    pub fn sample(&self, sink: &mut impl Sink) {
        let unread = self.window.unread();
        let data = &unread[..trailer::find(unread, &self.layout, self.footer_lines).start];
        let _ = parse(data, self.window.is_at_end, &self.layout, self.window.line, sink);
    }

    pub fn next_chunk(&mut self, max_records: u64) -> Result<Option<Chunk>> {
        if self.window.unread().len() < CHUNK_BYTES / 2 {
            self.window.fill(CHUNK_BYTES)?;
        }
        loop {
            let (unread, is_at_end) = (self.window.unread(), self.window.is_at_end);
            if is_at_end && unread.is_empty() {
                return Ok(None);
            }
            let trailer = trailer::find(unread, &self.layout, self.footer_lines);
            let cut = self.find_cut(&unread[..trailer.start], max_records)?;
            let is_last = is_at_end && cut.bytes == trailer.start;
            if cut.bytes == 0 && !is_last {
                self.window.grow()?;
                continue;
            }
            let (first_line, first_record) = (self.window.line, self.records);
            let extent = Extent { first_line, first_record, records: cut.records, bytes: cut.bytes };
            let bytes = self.window.take(cut.bytes);
            self.window.line += cut.lines;
            self.records += cut.records;
            if is_last {
                self.window.start = self.window.bytes.len();
            }
            let trailing_blanks = if is_last { trailer.blank_lines } else { 0 };
            return Ok(Some(Chunk { bytes, layout: self.layout.clone(), extent, trailing_blanks }));
        }
    }

    fn find_cut(&self, data: &[u8], max_records: u64) -> Result<Cut> {
        let mut cut = Cut { bytes: 0, lines: 0, records: 0 };
        let mut scanner = Scanner::new(data, &self.layout.dialect, self.window.is_at_end);
        while cut.records < max_records.max(1) && cut.bytes < CHUNK_BYTES {
            let Some(span) = scanner.next_span() else { break };
            if span.end - span.start > self.window.record_limit {
                // The records before it go first, in case one of them is bad too.
                return if cut.bytes > 0 { Ok(cut) } else { Err(self.window.record_too_large()) };
            }
            let is_record =
                span.kind != SpanKind::Comment && self.layout.filler(&data[span.start..span.end]).is_none();
            cut = Cut {
                bytes: span.next,
                lines: cut.lines + span.lines,
                records: cut.records + u64::from(is_record),
            };
        }
        Ok(cut)
    }
}

struct Cut {
    bytes: usize,
    lines: u64,
    records: u64,
}

/// The bytes that have been read, but not yet handed on.
pub struct Window {
    source: Box<dyn Read + Send>,
    pub name: InputName,
    size_hint: Option<u64>,
    bytes: Vec<u8>,
    start: usize,
    /// The line at `start`.
    pub line: u64,
    pub is_at_end: bool,
    record_limit: usize,
}

impl Window {
    pub fn unread(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    /// Reads until exactly `wanted` bytes are unread, so that cuts don't depend on how reads fall.
    fn fill(&mut self, wanted: usize) -> Result<()> {
        if self.is_at_end {
            return Ok(());
        }
        self.bytes.drain(..std::mem::take(&mut self.start));
        let mut filled = self.bytes.len();
        // Clearing a whole chunk's worth of memory would dominate the cost of a tiny file.
        let mut room =
            self.size_hint.take().map_or(wanted, |size| size.saturating_add(1).min(wanted as u64) as usize);
        while filled < wanted && !self.is_at_end {
            if filled == self.bytes.len() {
                self.bytes.reserve_exact(room - filled);
                self.bytes.resize(std::mem::replace(&mut room, wanted), 0);
            }
            match self.source.read(&mut self.bytes[filled..]) {
                Ok(0) => self.is_at_end = true,
                Ok(count) => filled += count,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => {
                    let line = self.line + super::scan::count_line_breaks(&self.bytes[..filled]);
                    return Err(Error::io("read the input", cause).at(self.name.line(line)));
                }
            }
        }
        self.bytes.truncate(filled);
        Ok(())
    }

    /// Reads on, because the unread bytes hold no whole record. Doubling keeps the rescans linear.
    fn grow(&mut self) -> Result<()> {
        let (held, most) = (self.unread().len(), self.record_limit + CHUNK_BYTES);
        if held >= most {
            return Err(self.record_too_large());
        }
        self.fill((2 * held).clamp(CHUNK_BYTES, most))
    }

    /// Removes the first `count` unread bytes, by copying the smaller part.
    fn take(&mut self, count: usize) -> Vec<u8> {
        let end = self.start + count;
        if count < self.bytes.len() - end {
            return self.bytes[std::mem::replace(&mut self.start, end)..end].to_vec();
        }
        let mut rest = Vec::with_capacity(if self.is_at_end { 0 } else { CHUNK_BYTES });
        rest.extend_from_slice(&self.bytes[end..]);
        let mut taken = std::mem::replace(&mut self.bytes, rest);
        taken.truncate(end);
        taken.drain(..std::mem::take(&mut self.start));
        taken
    }

    fn skip_lines(&mut self, mut count: u64, dialect: &Dialect) -> Result<()> {
        while count > 0 && !self.unread().is_empty() {
            let held = self.unread().len();
            match dialect.line_end(self.unread(), 0).map_or(held, |(_, next)| next) {
                next if next == held && !self.is_at_end => self.grow()?,
                next => (self.start, self.line, count) = (self.start + next, self.line + 1, count - 1),
            }
        }
        if self.unread().len() < CHUNK_BYTES / 2 { self.fill(CHUNK_BYTES) } else { Ok(()) }
    }

    fn skip_comments(&mut self, dialect: &Dialect) -> Result<()> {
        while dialect.comment.as_ref().is_some_and(|prefix| self.unread().starts_with(prefix)) {
            self.skip_lines(1, dialect)?;
        }
        Ok(())
    }

    fn record_too_large(&self) -> Error {
        let limit = bytesize::ByteSize(self.record_limit as u64).display().si();
        Error::bad_data(format!("the record is larger than the limit of {limit}"))
            .at(self.name.line(self.line))
            .with_hint("look for a quote that is not closed; if the record really is that large, raise --max-record-size")
    }
}
