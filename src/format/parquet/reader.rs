use std::ops::Range;
use std::sync::Arc;

use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::reader::Length;

use super::chunk::{Chunk, push_csv_field};
use super::group::{Batch, File, Group};
use super::lanes::Lanes;
use super::storage::Window;
use super::{bounds, damaged, guarded, schema};
use crate::format::{Evidence, Header, MAX_FIELDS, Sink, folder_fields, name_key};
use crate::model::{Error, InputName, Result, counted};
use crate::options::{DecimalMark, ReadingOptions};
use crate::unpack::Input;

pub struct Reader {
    file: Arc<File>,
    name: InputName,
    header: Header,
    /// Started by the first chunk, since planning opens readers only to look at them.
    lanes: Option<Lanes>,
    /// A batch, with the rows of it that are not yet handed on.
    rest: Option<(Arc<Batch>, Range<usize>)>,
    records: u64,
    stored_size: u64,
}

impl Reader {
    pub fn open(input: &Input, options: &ReadingOptions, evidence: &Evidence) -> Result<Self> {
        let bytes = Window::whole(input.random_access()?);
        check_ending(&bytes)?;
        bounds::check_depth(&footer(&bytes)?)?;
        let metadata = guarded(|| ParquetMetaDataReader::new().parse_and_finish(&bytes.until(u64::MAX)))?;
        let (own_names, fields) = schema::fields(metadata.file_metadata().schema_descr())?;
        let mut names = if options.columns.is_empty() { own_names } else { options.columns.clone() };
        let found = counted(fields.len() as u64, "field");
        if names.len() != fields.len() {
            return Err(Error::refused(format!("the file has {found}, but --columns names {}", names.len())));
        }
        if !(1..=MAX_FIELDS).contains(&fields.len()) {
            return Err(Error::refused(format!(
                "the file has {found}; from 1 to {MAX_FIELDS} are supported"
            )));
        }
        let mut types: Vec<_> = fields.iter().zip(&names).map(|(field, name)| field.column(name)).collect();
        let mut from_folders = folder_fields(input, options, evidence);
        from_folders.retain(|field| names.iter().all(|own| name_key(own) != name_key(&field.name)));
        names.extend(from_folders.iter().map(|field| field.name.clone()));
        types.resize(names.len(), None);
        let spooled = "a server that sends no ranges, so the file goes through a temporary copy";
        let mut preamble = Vec::new();
        for (field, name) in names.iter().enumerate() {
            push_csv_field(name.as_bytes(), &mut preamble);
            preamble.push(if field + 1 < names.len() { b',' } else { b'\n' });
        }
        let header = Header {
            types: Some(types),
            folder_fields: from_folders.clone(),
            names,
            is_row: false,
            line: 1,
            findings: input.lacks_ranges().then(|| spooled.to_owned()).into_iter().collect(),
            dialect: format!("Parquet, {}", counted(metadata.num_row_groups() as u64, "row group")),
            preamble,
            extension: "csv",
            encoding: encoding_rs::UTF_8,
        };
        let stored_size = input.stored_size().unwrap_or(bytes.len());
        let file = File {
            bytes,
            is_remote: input.is_remote(),
            metadata,
            fields,
            folder_values: from_folders.into_iter().map(|field| field.value).collect(),
            has_decimal_comma: options.decimal == Some(DecimalMark::Comma),
            record_limit: options.record_limit(),
        };
        let (file, name) = (Arc::new(file), input.name().clone());
        Ok(Self { file, name, header, lanes: None, rest: None, records: 0, stored_size })
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// In proportion to the rows.
    pub fn stored_bytes(&self) -> u64 {
        let rows = self.file.metadata.file_metadata().num_rows().unsigned_abs().max(self.records).max(1);
        (u128::from(self.stored_size) * u128::from(self.records) / u128::from(rows)) as u64
    }

    /// An error is left for the load to meet.
    pub fn sample(&self, sink: &mut impl Sink) {
        let first = self.file.metadata.row_groups().iter().find(|group| group.num_rows() > 0);
        if let Some(Ok(Some(batch))) = first.map(|group| Group::open(&self.file, group)?.next_batch()) {
            let rows = 0..batch.rows;
            Chunk::new(Arc::new(batch), rows, 0).parse(sink);
        }
    }

    pub fn next_chunk(&mut self, max_records: u64) -> Result<Option<Chunk>> {
        let (batch, rows) = match self.rest.take() {
            Some(rest) => rest,
            None => match self.next_batch().map_err(|error| error.at(self.name.line(self.records + 1)))? {
                Some(batch) => {
                    let rows = 0..batch.rows;
                    (Arc::new(batch), rows)
                }
                None => return Ok(None),
            },
        };
        let cut = rows.start + max_records.max(1).min(rows.len() as u64) as usize;
        self.rest = (cut < rows.end).then(|| (batch.clone(), cut..rows.end));
        let chunk = Chunk::new(batch, rows.start..cut, self.records);
        self.records += chunk.extent.records;
        Ok(Some(chunk))
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let lanes = match &mut self.lanes {
            Some(lanes) => lanes,
            // Several inputs are read side by side already, and lanes for each would multiply the memory.
            none => none.insert(Lanes::start(&self.file, self.name.index() == 0)?),
        };
        lanes.next_batch()
    }
}

/// The file ends in its footer, the footer's length and four letters.
fn footer(bytes: &Window) -> Result<bytes::Bytes> {
    let fetch = |range| bytes.fetch(range).map_err(|cause| Error::io("read it", cause));
    let end = bytes.len().saturating_sub(8);
    let length = fetch(end..bytes.len())?.first_chunk().map(|length| u32::from_le_bytes(*length));
    let start = length.and_then(|length| end.checked_sub(length.into()));
    fetch(start.ok_or_else(|| damaged("its footer is longer than the file"))?..bytes.len())
}

fn check_ending(bytes: &Window) -> Result<()> {
    let ending = bytes.fetch(bytes.len().saturating_sub(4)..bytes.len());
    match &*ending.map_err(|cause| Error::io("read it", cause))? {
        b"PAR1" => Ok(()),
        b"PARE" => Err(Error::refused("encrypted Parquet files are not supported")),
        _ => Err(Error::bad_data(
            "it doesn't end as a Parquet file does, so it is cut off or in another format",
        )
        .with_hint("if it is in another format, name that with --format")),
    }
}
