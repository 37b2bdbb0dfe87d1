//! The vector scanner against the `csv` crate and against a plain reference, cut at every place.

use std::io::Cursor;
use std::ops::ControlFlow;

use fastrand::Rng;

use super::Reader;
use super::dialect::Dialect;
use super::scan::{Scanner, SpanKind};
use crate::format::{Evidence, Record, Sink};
use crate::model::{Cell, Error, Reporter};
use crate::options::{Format, ReadingOptions};
use crate::source::Origin;
use crate::unpack::{self, Selection};

const WIDTH: usize = 3;

#[derive(Default)]
struct Collected(Vec<(u64, Vec<Option<String>>)>);

impl Sink for Collected {
    fn record(&mut self, record: impl Record) -> ControlFlow<()> {
        let mut scratch = Vec::new();
        let cells = (0..WIDTH).map(|field| match record.cell(field, &mut scratch).unwrap() {
            Cell::Text(text) => Some(String::from_utf8(text.to_vec()).unwrap()),
            _ => None,
        });
        self.0.push((record.line(), cells.collect()));
        ControlFlow::Continue(())
    }

    fn bad(&mut self, line: u64, _original: Vec<u8>, error: Error) -> ControlFlow<()> {
        panic!("line {line}: {error}")
    }
}

fn read(data: &[u8], max_records: u64) -> Collected {
    let origin = Origin::reader("test.csv", Cursor::new(data.to_vec()));
    let selection =
        Selection { members: Vec::new(), extensions: &[], fallback_extensions: &[], anonymous: true };
    let input = unpack::inputs(&[origin], &selection, &Reporter::silent()).unwrap().remove(0);
    let options = ReadingOptions { strict: true, ..ReadingOptions::default() };
    let mut reader = Reader::open(&input, Format::Csv, &options, &Evidence::default()).unwrap();
    let mut collected = Collected::default();
    while let Some(chunk) = reader.next_chunk(max_records).unwrap() {
        assert_eq!(chunk.extent.first_record, collected.0.len() as u64);
        chunk.parse(&mut collected);
        assert!(chunk.extent.records <= max_records);
    }
    collected
}

fn text(rng: &mut Rng, pieces: &[&str], longest: usize) -> String {
    (0..rng.usize(..=longest)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

#[test]
fn reads_what_the_csv_crate_writes_and_reads() {
    let mut rng = Rng::with_seed(1);
    for round in 0..150 {
        let terminator =
            [csv::Terminator::CRLF, csv::Terminator::Any(b'\n'), csv::Terminator::Any(b'\r')][round % 3];
        let style = if round % 2 == 0 { csv::QuoteStyle::Necessary } else { csv::QuoteStyle::Always };
        let mut writer =
            csv::WriterBuilder::new().terminator(terminator).quote_style(style).from_writer(Vec::new());
        writer.write_record(["a", "b", "c"]).unwrap();
        // The first rounds are large enough to cross chunks.
        for _ in 0..if round < 3 { 5000 } else { rng.usize(..30) } {
            let pieces = [
                "x",
                "é",
                ",",
                "\"",
                "\"\"",
                "\n",
                "\r\n",
                " ",
                "\\",
                "a longer run of plain text, past 32 bytes",
            ];
            writer.write_record([(); WIDTH].map(|()| text(&mut rng, &pieces, 12))).unwrap();
        }
        let data = writer.into_inner().unwrap();

        let expected: Vec<csv::StringRecord> =
            csv::Reader::from_reader(&data[..]).records().map(Result::unwrap).collect();
        let found = read(&data, if round < 3 { u64::MAX } else { rng.u64(1..8) }).0;
        assert_eq!(found.len(), expected.len(), "round {round}");
        let mut line = 2;
        for ((found_line, cells), record) in found.iter().zip(&expected) {
            let is_null = |field: &str| field.is_empty() && round % 2 == 0;
            let wanted: Vec<Option<String>> =
                record.iter().map(|field| (!is_null(field)).then(|| field.to_owned())).collect();
            assert_eq!((*found_line, cells), (line, &wanted), "round {round}");
            line += 1 + record.as_slice().matches('\n').count() as u64;
        }
    }
}

/// A record's start, the start of the next, and its delimiters; none of those if a quote is broken.
type Found = (usize, usize, Option<Vec<usize>>);

/// One byte at a time, with the rules as the manual states them.
fn reference(data: &[u8], dialect: &Dialect) -> Vec<Found> {
    #[derive(PartialEq)]
    enum State {
        FieldStart,
        Unquoted,
        Quoted,
        Closed,
    }
    let is_break = |byte: u8| byte == b'\n' || byte == b'\r' && dialect.lone_cr_ends_line;
    let past_break = |at: usize| if data[at..].starts_with(b"\r\n") { at + 2 } else { at + 1 };
    let (mut records, mut start) = (Vec::new(), 0);
    while start < data.len() {
        let (mut state, mut delimiters, mut at) = (State::FieldStart, Vec::new(), start);
        let next = loop {
            let Some(&byte) = data.get(at) else { break (state != State::Quoted).then_some(data.len()) };
            let follows_padding = dialect.is_padded && data[start..at].ends_with(b", ");
            state = match state {
                State::Quoted if byte == b'"' => State::Closed,
                State::Closed if byte == b'"' => State::Quoted,
                State::Quoted if Some(byte) != dialect.escape => State::Quoted,
                _ if is_break(byte) => break Some(past_break(at)),
                _ if byte == b',' => {
                    delimiters.push(at);
                    State::FieldStart
                }
                State::Closed if byte != b'\r' => break None,
                _ if Some(byte) == dialect.escape => {
                    at += 1;
                    if state == State::Quoted { State::Quoted } else { State::Unquoted }
                }
                _ if byte == b'"' && (state == State::FieldStart || follows_padding) => State::Quoted,
                _ => State::Unquoted,
            };
            at += 1;
        };
        let first_line = (start..data.len()).find(|at| is_break(data[*at])).map_or(data.len(), past_break);
        records.push((start, next.unwrap_or(first_line), next.map(|_| delimiters)));
        start = next.unwrap_or(first_line);
    }
    records
}

fn scan(data: &[u8], dialect: &Dialect, is_complete: bool) -> Vec<Found> {
    let mut scanner = Scanner::new(data, dialect, is_complete);
    let spans = std::iter::from_fn(|| {
        let (span, bounds) = scanner.next_fields()?;
        let delimiters = bounds[1..bounds.len() - 1].iter().map(|start| *start as usize - 1);
        Some((span.start, span.next, (span.kind != SpanKind::BrokenQuote).then(|| delimiters.collect())))
    });
    spans.collect()
}

#[test]
fn agrees_with_a_plain_reference_on_any_bytes_however_they_are_cut() {
    let mut rng = Rng::with_seed(2);
    for round in 0..300 {
        let pieces =
            ["\"", "\"", ",", ",\"", "\",", ", \"", "\n", "\r\n", "\r", "\\", "a", "5", "sixteen letters "];
        // The first rounds are long enough to cross the scanner's windows.
        let data = text(&mut rng, &pieces, if round < 30 { 9000 } else { 90 }).into_bytes();
        let options =
            ReadingOptions { escape: (round % 3 == 1).then_some(b'\\'), ..ReadingOptions::default() };
        let dialect = Dialect {
            is_padded: round % 3 == 2,
            ..Dialect::given(Format::Csv, &options, None, &data).unwrap()
        };
        let whole = scan(&data, &dialect, true);
        assert_eq!(whole, reference(&data, &dialect), "round {round}: {:?}", String::from_utf8_lossy(&data));
        for cut in (0..data.len()).step_by(1 + data.len() / 500 * 200) {
            assert!(whole.starts_with(&scan(&data[..cut], &dialect, false)), "round {round}, cut at {cut}");
        }
    }
}
