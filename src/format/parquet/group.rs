//! Decodes one row group into batches.

use std::sync::Arc;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{AsBytes, DataType};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use super::array::{Array, Entries};
use super::bounds::{Allowance, Pages};
use super::dictionary::Indexed;
use super::schema::Node;
use super::storage::Window;
use super::{damaged, guarded};
use crate::format::{CHUNK_BYTES, PADDED_BYTES};
use crate::model::{Error, Result};

/// The size of rows shows only once they are decoded, so batches start small, and grow by steps.
const FIRST_BATCH_ROWS: usize = 32;
const BATCH_GROWTH: usize = 4;
const MAX_BATCH_ROWS: usize = 4096;

/// A remote row group up to this size is fetched in one request.
const WHOLE_GROUP_BYTES: u64 = 16 << 20;

/// An open file.
pub struct File {
    pub bytes: Window,
    pub is_remote: bool,
    pub metadata: ParquetMetaData,
    pub fields: Vec<Node>,
    /// Of the further fields that the file's folders give.
    pub folder_values: Vec<Option<Vec<u8>>>,
    /// Rejected rows will be read with `--decimal comma`.
    pub has_decimal_comma: bool,
    pub record_limit: usize,
}

pub struct Batch {
    pub fields: Vec<Array>,
    /// How many of them are in the file itself.
    pub stored_fields: usize,
    pub has_decimal_comma: bool,
    pub rows: usize,
    pub bytes: usize,
}

enum Column {
    Values(ColumnReader),
    Indexed(Indexed),
}

pub struct Group<'a> {
    file: &'a File,
    columns: Vec<Column>,
    allowance: Arc<Allowance>,
    rows_left: usize,
    batch_rows: usize,
}

impl<'a> Group<'a> {
    pub fn open(file: &'a File, group: &RowGroupMetaData) -> Result<Self> {
        let rows = usize::try_from(group.num_rows()).map_err(damaged)?;
        let allowance = Arc::new(Allowance::new(file.record_limit));
        let columns = guarded(|| {
            let ranges = || group.columns().iter().map(|column| column.byte_range());
            let start = ranges().map(|(start, _)| start).min().unwrap_or(0);
            let end = ranges().map(|(start, length)| start.saturating_add(length)).max().unwrap_or(0);
            let bytes = file.bytes.until(end);
            if file.is_remote && rows > 0 && end - start <= WHOLE_GROUP_BYTES {
                bytes.fetch(start..end)?;
            }
            let columns = group.columns().iter().zip(ranges()).map(|(column, (start, length))| {
                let bytes = Arc::new(Pages {
                    bytes: bytes.until(start.saturating_add(length)),
                    allowance: allowance.clone(),
                    is_repeated: column.column_descr().max_rep_level() > 0,
                });
                let pages = Box::new(SerializedPageReader::new(bytes, column, rows, None)?);
                Ok(match Indexed::fits(column) {
                    true => Column::Indexed(Indexed::new(column.column_descr(), pages)?),
                    false => Column::Values(get_column_reader(column.column_descr_ptr(), pages)),
                })
            });
            columns.collect()
        })?;
        let row_bytes = group.total_byte_size().unsigned_abs() as usize / rows.max(1);
        let batch_rows = (FIRST_BATCH_ROWS * CHUNK_BYTES / row_bytes.max(1)).clamp(1, FIRST_BATCH_ROWS);
        Ok(Self { file, columns, allowance, rows_left: rows, batch_rows })
    }

    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        let rows = self.batch_rows.min(self.rows_left);
        if rows == 0 {
            return Ok(None);
        }
        let limit = self.file.record_limit;
        let mut leaves: Vec<Entries> =
            guarded(|| self.columns.iter_mut().map(|it| read(it, rows, limit, &self.allowance)).collect())?;
        let bytes: usize = leaves.iter().map(Entries::size).sum();
        let fields = self.file.fields.iter().map(|field| Array::assemble(field, rows, &mut leaves));
        let mut fields: Vec<Array> =
            fields.collect::<Option<_>>().ok_or_else(|| damaged("its columns differ in length"))?;
        let (stored_fields, has_decimal_comma) = (fields.len(), self.file.has_decimal_comma);
        fields.extend(self.file.folder_values.iter().map(|value| Array::repeated(value.as_deref(), rows)));
        self.rows_left -= rows;
        self.batch_rows =
            (rows * CHUNK_BYTES / bytes.max(1)).clamp(1, MAX_BATCH_ROWS.min(rows * BATCH_GROWTH));
        Ok(Some(Batch { fields, stored_fields, has_decimal_comma, rows, bytes }))
    }
}

fn read(
    column: &mut Column,
    rows: usize,
    limit: usize,
    allowance: &Allowance,
) -> Result<Entries, ParquetError> {
    allowance.renew();
    let column = match column {
        Column::Values(column) => column,
        Column::Indexed(Indexed { indexes, dictionary }) => {
            let (entries, indexes) = read_entries(indexes, rows)?;
            let Some(dictionary) = dictionary.get() else { return Ok(entries) };
            return with_bytes(entries, indexes.iter().map(|index| dictionary.get(*index)), limit, allowance);
        }
    };
    match column {
        ColumnReader::BoolColumnReader(column) => read_numbers(column, rows, i64::from),
        ColumnReader::Int32ColumnReader(column) => read_numbers(column, rows, i64::from),
        ColumnReader::Int64ColumnReader(column) => read_numbers(column, rows, i64::from),
        ColumnReader::FloatColumnReader(column) => read_numbers(column, rows, |float| float.to_bits().into()),
        ColumnReader::DoubleColumnReader(column) => {
            read_numbers(column, rows, |float| float.to_bits() as i64)
        }
        ColumnReader::Int96ColumnReader(column) => read_bytes(column, rows, limit, allowance),
        ColumnReader::ByteArrayColumnReader(column) => read_bytes(column, rows, limit, allowance),
        ColumnReader::FixedLenByteArrayColumnReader(column) => read_bytes(column, rows, limit, allowance),
    }
}

fn read_numbers<T: DataType>(
    column: &mut ColumnReaderImpl<T>,
    rows: usize,
    word: impl Fn(T::T) -> i64,
) -> Result<Entries, ParquetError> {
    let (entries, values) = read_entries(column, rows)?;
    Ok(Entries { words: values.into_iter().map(word).collect(), ..entries })
}

fn read_bytes<T: DataType>(
    column: &mut ColumnReaderImpl<T>,
    rows: usize,
    limit: usize,
    allowance: &Allowance,
) -> Result<Entries, ParquetError> {
    let (entries, values) = read_entries(column, rows)?;
    with_bytes(entries, values.iter().map(AsBytes::as_bytes), limit, allowance)
}

/// Copies the values, which frees their page, and keeps its reference count on one thread.
fn with_bytes<'a>(
    mut entries: Entries,
    values: impl Iterator<Item = &'a [u8]> + Clone,
    limit: usize,
    allowance: &Allowance,
) -> Result<Entries, ParquetError> {
    let (longest, total) = values
        .clone()
        .fold((0, 0), |(longest, total), value| (value.len().max(longest), total + value.len()));
    if longest > limit {
        let limit = bytesize::ByteSize(limit as u64).display().si();
        let error = Error::bad_data(format!("a value is larger than the limit of {limit}"));
        return Err(std::io::Error::from(error.with_hint("raise --max-record-size")).into());
    }
    // A dictionary lets a small page stand for a large value many times over.
    allowance.check(total as u64)?;
    entries.bytes.reserve_exact(total + PADDED_BYTES);
    entries.words.extend(values.map(|value| {
        match value {
            [byte] => entries.bytes.push(*byte),
            _ => entries.bytes.extend_from_slice(value),
        }
        entries.bytes.len() as i64
    }));
    Ok(entries)
}

fn read_entries<T: DataType>(
    column: &mut ColumnReaderImpl<T>,
    rows: usize,
) -> Result<(Entries, Vec<T::T>), ParquetError> {
    let (mut entries, mut values) = (Entries::default(), Vec::with_capacity(rows));
    let (definitions, repetitions) = (Some(&mut entries.definitions), Some(&mut entries.repetitions));
    (_, _, entries.count) = column.read_records(rows, definitions, repetitions, &mut values)?;
    Ok((entries, values))
}
