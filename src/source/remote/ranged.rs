//! A remote object whose server sends any range of it.

use std::io::{Cursor, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::blocks::{self, AHEAD_BLOCKS, BLOCK_BYTES, Request, SHARED_BLOCKS};
use super::transfer::{Transfer, Transport};
use crate::model::{Error, Result};
use crate::source::object::{HEAD_BYTES, RangeReader};
use crate::source::{Bytes, Object, ReadAt};

/// Below this, a request's delay outweighs its bytes.
const SMALL_READ_BYTES: u64 = 256 << 10;

/// How a long range is fetched.
#[derive(Clone, Copy)]
pub enum Fetching {
    /// For object stores, which limit the speed of each connection.
    ParallelBlocks,
    /// For web servers, which expect one connection, and whose signed URLs expire.
    OneRequest,
}

pub struct Ranged {
    name: Arc<str>,
    size: u64,
    /// The first bytes, if the request that found the object brought them.
    head: Option<Box<[u8]>>,
    transport: Arc<dyn Transport>,
    fetching: Fetching,
    last_small_read: Arc<AtomicU64>,
    early: Mutex<Early>,
}

/// The fetching of a small object before it is opened.
enum Early {
    NotBegun,
    Begun(Request),
    Over,
}

impl Ranged {
    pub fn new(name: String, size: u64, transport: Arc<dyn Transport>, fetching: Fetching) -> Self {
        let last_small_read = Arc::new(AtomicU64::new(u64::MAX));
        Self {
            name: name.into(),
            size,
            head: None,
            transport,
            fetching,
            last_small_read,
            early: Mutex::new(Early::NotBegun),
        }
    }

    pub fn with_head(self, head: &[u8]) -> Self {
        Self { head: Some(head.into()), ..self }
    }

    fn early(&self) -> MutexGuard<'_, Early> {
        self.early.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_prefetched(&self) -> Result<Option<bytes::Bytes>> {
        let early = std::mem::replace(&mut *self.early(), Early::Over);
        if let Early::Begun(request) = early { request.wait().map(Some) } else { Ok(None) }
    }

    fn access(&self, content: Option<bytes::Bytes>) -> Arc<Access> {
        Arc::new(Access {
            content,
            size: self.size,
            transport: self.transport.clone(),
            fetching: self.fetching,
            last_small_read: self.last_small_read.clone(),
        })
    }
}

impl Object for Ranged {
    fn name(&self) -> &Arc<str> {
        &self.name
    }

    fn size(&self) -> Option<u64> {
        Some(self.size)
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn head_is_cheap(&self) -> bool {
        self.head.is_some()
    }

    fn head(&self) -> Result<Vec<u8>> {
        match &self.head {
            Some(head) => Ok(head.to_vec()),
            None => Ok(blocks::fetch(&self.transport, 0..self.size.min(HEAD_BYTES))?.into()),
        }
    }

    fn prefetch(&self) {
        let mut early = self.early();
        if matches!(*early, Early::NotBegun)
            && let Some(request) = Request::early(&self.transport, self.size)
        {
            *early = Early::Begun(request);
        }
    }

    fn open(&self) -> Result<Bytes> {
        Ok(match self.take_prefetched()? {
            Some(content) => Box::new(Cursor::new(content)),
            None => self.access(None).stream(0..self.size, 1),
        })
    }

    fn random_access(&self) -> Result<Option<Arc<dyn ReadAt>>> {
        Ok(Some(self.access(self.take_prefetched()?)))
    }
}

struct Access {
    /// All of it, if it was prefetched.
    content: Option<bytes::Bytes>,
    size: u64,
    transport: Arc<dyn Transport>,
    fetching: Fetching,
    last_small_read: Arc<AtomicU64>,
}

impl Access {
    fn stream(&self, range: Range<u64>, depth: usize) -> Bytes {
        match self.fetching {
            Fetching::ParallelBlocks => blocks::read_ahead(self.transport.clone(), range, depth),
            Fetching::OneRequest => Box::new(Transfer::new(self.transport.clone(), range).into_reader()),
        }
    }

    fn is_small(&self, length: u64) -> bool {
        length <= SMALL_READ_BYTES || self.size <= BLOCK_BYTES
    }

    /// The start of `range`. A zip's many small members share a block's request, unless they are
    /// read in an order that would throw most of each block away.
    fn read_small(&self, range: Range<u64>) -> Result<bytes::Bytes> {
        if let Some(content) = &self.content {
            return Ok(content.slice(range.start as usize..range.end as usize));
        }
        let previous = self.last_small_read.swap(range.start, Ordering::Relaxed);
        let all_fits = self.size <= SHARED_BLOCKS as u64 * BLOCK_BYTES;
        let is_near = previous.abs_diff(range.start) <= SMALL_READ_BYTES;
        let start = range.start - range.start % BLOCK_BYTES;
        let end = start.saturating_add(BLOCK_BYTES).min(self.size);
        match blocks::shared(&self.transport, start..end, all_fits || is_near)? {
            Some(block) => {
                Ok(block.slice((range.start - start) as usize..(range.end.min(end) - start) as usize))
            }
            None => blocks::fetch(&self.transport, range),
        }
    }
}

impl ReadAt for Access {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        let Some(end) = offset.checked_add(buffer.len() as u64).filter(|end| *end <= self.size) else {
            return Err(Error::bad_data("it is damaged: it points past its own end"));
        };
        if !self.is_small(end - offset) {
            let mut bytes = self.stream(offset..end, AHEAD_BLOCKS);
            return bytes.read_exact(buffer).map_err(|cause| Error::io("read it", cause));
        }
        let mut filled = 0;
        while filled < buffer.len() {
            let piece = self.read_small(offset + filled as u64..end)?;
            buffer[filled..][..piece.len()].copy_from_slice(&piece);
            filled += piece.len();
        }
        Ok(())
    }

    fn read_range(self: Arc<Self>, range: Range<u64>) -> Bytes {
        if self.is_small(range.end.saturating_sub(range.start)) {
            Box::new(RangeReader { source: self, range })
        } else {
            self.stream(range, 1)
        }
    }
}
