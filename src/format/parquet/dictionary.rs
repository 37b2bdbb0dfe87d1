//! Reads a column of strings as its dictionary's indexes. The library would count references to the
//! dictionary for each value, which takes longer than all else that it does.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::Int32Type;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::{ColumnDescriptor, Type};

const ENCODINGS: [Encoding; 2] = [Encoding::RLE_DICTIONARY, Encoding::PLAIN_DICTIONARY];

pub struct Indexed {
    pub indexes: ColumnReaderImpl<Int32Type>,
    /// Set once the first indexes have been read.
    pub dictionary: Arc<OnceLock<Dictionary>>,
}

impl Indexed {
    /// Whether the column has strings, and the footer says that all of them are in its dictionary.
    pub fn fits(column: &ColumnChunkMetaData) -> bool {
        column.column_type() == Physical::BYTE_ARRAY
            && column
                .page_encoding_stats_mask()
                .is_some_and(|used| ENCODINGS.iter().any(|own| used.is_only(*own)))
    }

    pub fn new(column: &ColumnDescriptor, pages: Box<dyn PageReader>) -> Result<Self> {
        let integers = Type::primitive_type_builder(column.name(), Physical::INT32).build()?;
        let column = ColumnDescriptor::new(
            integers.into(),
            column.max_def_level(),
            column.max_rep_level(),
            column.path().clone(),
        );
        let dictionary = Arc::<OnceLock<Dictionary>>::default();
        let pages = Box::new(Numbered { pages, dictionary: dictionary.clone() });
        Ok(Self { indexes: ColumnReaderImpl::new(column.into(), pages), dictionary })
    }
}

pub struct Dictionary {
    bytes: Bytes,
    entries: Vec<Range<usize>>,
}

impl Dictionary {
    /// Each entry follows its length.
    fn parse(bytes: Bytes, count: u32) -> Option<Self> {
        let mut end = 0;
        let entry = |_| {
            let length = u32::from_le_bytes(*bytes.get(end..)?.first_chunk()?) as usize;
            end += 4 + length;
            (end <= bytes.len()).then(|| end - length..end)
        };
        let entries = (0..count).map(entry).collect::<Option<_>>()?;
        Some(Self { bytes, entries })
    }

    #[inline(always)]
    pub fn get(&self, index: i32) -> &[u8] {
        self.entries.get(index as usize).and_then(|entry| self.bytes.get(entry.clone())).unwrap_or_default()
    }
}

/// Keeps the dictionary, and hands on one whose entries are 0, 1, 2 and so on.
struct Numbered {
    pages: Box<dyn PageReader>,
    dictionary: Arc<OnceLock<Dictionary>>,
}

impl PageReader for Numbered {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let fault = || ParquetError::General("a column's pages don't agree with its dictionary".into());
        match self.pages.get_next_page()? {
            Some(Page::DictionaryPage { buf, num_values, encoding, is_sorted }) => {
                self.dictionary
                    .set(Dictionary::parse(buf, num_values).ok_or_else(fault)?)
                    .map_err(|_| fault())?;
                let buf = (0..num_values).flat_map(u32::to_le_bytes).collect();
                Ok(Some(Page::DictionaryPage { buf, num_values, encoding, is_sorted }))
            }
            Some(page) if !ENCODINGS.contains(&page.encoding()) => Err(fault()),
            page => Ok(page),
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}

impl Iterator for Numbered {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}
