//! Checks what a file claims before the library acts on it. The library recurses as deep as a schema
//! nests, and allocates whatever a page's header says, so a few bytes could end the program.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::damaged;
use super::storage::Window;
use super::thrift::{I32, LIST, STRUCT, Thrift};
use crate::model::{Error, Result};

/// Far beyond real schemas, and shallow enough to walk by recursion.
const MAX_DEPTH: usize = 100;
/// Writers make pages of 1 MB, and a few of up to 100 MB.
const LEAST_PAGE_LIMIT: u64 = 256_000_000;
/// What the library holds in memory for each value of a dictionary or a list, at most.
const ENTRY_BYTES: u64 = 32;

/// `footer` is the file's `FileMetaData`, whose field 2 lists the schema's nodes, parents first.
pub fn check_depth(footer: &[u8]) -> Result<()> {
    // For each open group, the children that are still to come.
    let mut open: Vec<u64> = Vec::new();
    let (mut thrift, mut last) = (Thrift(footer), 0);
    let mut walk = || loop {
        match thrift.field(last)? {
            (2, LIST) => {
                break (0..thrift.list()?.0).try_for_each(|_| {
                    while open.pop_if(|children| *children == 0).is_some() {}
                    if let Some(children) = open.last_mut() {
                        *children -= 1;
                    }
                    open.extend(Some(thrift.count_in_struct(5)?).filter(|children| *children > 0));
                    // The root is no level.
                    (open.len() <= MAX_DEPTH + 1).then_some(())
                });
            }
            (2, _) => break None,
            (id, kind) => thrift.skip(kind).map(|()| last = id)?,
        }
    };
    walk().ok_or_else(|| match open.len() > MAX_DEPTH + 1 {
        true => Error::refused(format!("the Parquet schema is nested over {MAX_DEPTH} deep")),
        false => damaged("its schema can't be decoded"),
    })
}

/// How much one column may unpack to: in one page, and in the pages or the values of one batch.
pub struct Allowance {
    limit: u64,
    spent: AtomicU64,
}

impl Allowance {
    pub fn new(record_limit: usize) -> Self {
        Self { limit: LEAST_PAGE_LIMIT.max(4 * record_limit as u64), spent: AtomicU64::new(0) }
    }

    /// Starts the next column or batch.
    pub fn renew(&self) {
        self.spent.store(0, Relaxed);
    }

    pub fn check(&self, bytes: u64) -> io::Result<()> {
        if bytes <= self.limit {
            return Ok(());
        }
        let limit = bytesize::ByteSize(self.limit).display().si();
        let error = Error::bad_data(format!(
            "a page or a run of rows of one Parquet column unpacks to more than the limit of {limit}"
        ));
        Err(error.with_hint("raise --max-record-size: this limit is four times that").into())
    }
}

/// The bytes of one column, each of whose pages is charged to an allowance before it is read.
#[derive(Clone)]
pub struct Pages {
    pub bytes: Window,
    pub allowance: Arc<Allowance>,
    /// One row may then take all the values of a page.
    pub is_repeated: bool,
}

impl Pages {
    fn charge(&self, header_start: u64) -> io::Result<()> {
        let mut cost = 0u64;
        let mut header = Thrift(self.bytes.get_read(header_start)?);
        let read = header.fields(|header, id, kind| {
            let bytes = match (id, kind) {
                (2, I32) => header.count()?,
                // The own headers of a dictionary, and of both versions of a data page.
                (7, STRUCT) => header.count_in_struct(1)?.saturating_mul(ENTRY_BYTES),
                (5 | 8, STRUCT) if self.is_repeated => header.count_in_struct(1)?.saturating_mul(ENTRY_BYTES),
                (2 | 7, _) => return None,
                _ => return header.skip(kind),
            };
            cost = cost.saturating_add(bytes);
            Some(())
        });
        if read.is_none() {
            // A failure of the source is the better reason, if that is what it was.
            self.bytes.fetch(header_start..header_start + 1)?;
            return Err(damaged("a page's header can't be decoded").into());
        }
        self.allowance.check(cost)?;
        self.allowance.check(self.allowance.spent.fetch_add(cost, Relaxed))
    }
}

impl Length for Pages {
    fn len(&self) -> u64 {
        self.bytes.len()
    }
}

impl ChunkReader for Pages {
    type T = PageHeader;

    fn get_read(&self, start: u64) -> Result<PageHeader, ParquetError> {
        Ok(PageHeader { bytes: self.bytes.get_read(start)?, unpaid: Some((self.clone(), start)) })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.bytes.get_bytes(start, length)
    }
}

/// Charged at its first read, since the library also asks for readers that it never uses.
pub struct PageHeader {
    bytes: <Window as ChunkReader>::T,
    unpaid: Option<(Pages, u64)>,
}

impl Read for PageHeader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some((pages, start)) = self.unpaid.take() {
            pages.charge(start)?;
        }
        self.bytes.read(buffer)
    }
}
