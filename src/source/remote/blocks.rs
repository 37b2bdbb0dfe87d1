//! What hides a remote store's delay: fetching ahead, and sharing a block between small reads.
//!
//! The whole process holds at most 16 MB for each of the two, 8 MB of small objects that are yet to
//! be opened, and two more blocks for each reader.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use bytes::Bytes;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::JoinHandle;

use super::runtime;
use super::transfer::{Pieces, Transfer, Transport};
use crate::model::{Error, Result};
use crate::source;

/// About what one connection to S3 delivers in the time that a request takes to start.
pub const BLOCK_BYTES: u64 = 2 << 20;

/// Enough for 300 MB/s where a request takes 50 ms.
pub const AHEAD_BLOCKS: usize = 8;

pub const SHARED_BLOCKS: usize = 8;

/// The most that an object may have to be fetched whole before it is opened.
const EARLY_OBJECT_BYTES: u64 = 256 << 10;

static AHEAD: Semaphore = Semaphore::const_new(AHEAD_BLOCKS);
static EARLY: Semaphore = Semaphore::const_new(32);

/// Reads `range` with several requests in flight: `depth` at first, and more as it goes on, so
/// that a look at a header fetches little.
pub fn read_ahead(transport: Arc<dyn Transport>, range: Range<u64>, depth: usize) -> source::Bytes {
    let mut ahead = ReadAhead { transport, unrequested: range, depth, requests: VecDeque::new() };
    Box::new(Pieces::new(move || ahead.next()))
}

struct ReadAhead {
    transport: Arc<dyn Transport>,
    unrequested: Range<u64>,
    depth: usize,
    requests: VecDeque<Request>,
}

pub struct Request {
    block: JoinHandle<Result<Bytes>>,
    _share: Option<SemaphorePermit<'static>>,
}

impl Request {
    /// Starts to fetch a whole object, if it is small and there is room.
    pub fn early(transport: &Arc<dyn Transport>, size: u64) -> Option<Self> {
        let share = EARLY.try_acquire().ok().filter(|_| size <= EARLY_OBJECT_BYTES)?;
        let block = runtime().ok()?.spawn(Transfer::new(transport.clone(), 0..size).collect());
        Some(Self { block, _share: Some(share) })
    }

    pub fn wait(mut self) -> Result<Bytes> {
        runtime()?.block_on(&mut self.block).map_err(|cause| Error::io("read it", cause.into()))?
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        self.block.abort();
    }
}

impl ReadAhead {
    fn next(&mut self) -> Result<Option<Bytes>> {
        let runtime = runtime()?;
        while !self.unrequested.is_empty() && self.requests.len() < self.depth {
            // Two requests need no share, so that a paused reader can't slow the others to a crawl.
            let needs_share = self.requests.len() >= 2;
            let share = needs_share.then(|| AHEAD.try_acquire().ok()).flatten();
            if needs_share && share.is_none() {
                break;
            }
            let start = self.unrequested.start;
            self.unrequested.start = start.saturating_add(BLOCK_BYTES).min(self.unrequested.end);
            let transfer = Transfer::new(self.transport.clone(), start..self.unrequested.start);
            self.requests.push_back(Request { block: runtime.spawn(transfer.collect()), _share: share });
        }
        self.depth = (self.depth * 2).min(AHEAD_BLOCKS);
        self.requests.pop_front().map(Request::wait).transpose()
    }
}

struct SharedBlock {
    transport: Weak<dyn Transport>,
    start: u64,
    bytes: Arc<OnceLock<Result<Bytes>>>,
}

/// The most recently used comes first.
static SHARED: Mutex<VecDeque<SharedBlock>> = Mutex::new(VecDeque::new());

/// An object's `block`, fetched once for all threads. `None` if it isn't at hand, and not
/// `worth_fetching`.
pub fn shared(
    transport: &Arc<dyn Transport>,
    block: Range<u64>,
    worth_fetching: bool,
) -> Result<Option<Bytes>> {
    let mut blocks = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    let owner = Arc::downgrade(transport);
    let found = blocks.iter().position(|held| held.start == block.start && held.transport.ptr_eq(&owner));
    let held = match found.and_then(|index| blocks.remove(index)) {
        Some(held) => held,
        None if worth_fetching => SharedBlock { transport: owner, start: block.start, bytes: Arc::default() },
        None => return Ok(None),
    };
    let bytes = held.bytes.clone();
    blocks.truncate(SHARED_BLOCKS - 1);
    blocks.push_front(held);
    drop(blocks);
    bytes.get_or_init(|| fetch(transport, block)).clone().map(Some)
}

pub fn fetch(transport: &Arc<dyn Transport>, range: Range<u64>) -> Result<Bytes> {
    runtime()?.block_on(Transfer::new(transport.clone(), range).collect())
}
