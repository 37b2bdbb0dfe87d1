//! What every kind of storage offers.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use crate::model::{Error, ErrorKind, Result};

/// Enough to tell every container by its signature; tar's is the furthest in.
pub(super) const HEAD_BYTES: u64 = 512;

/// Bytes in order. A failure is an [`Error`] inside the `io::Error`.
pub type Bytes = Box<dyn Read + Send>;

/// A file, a pipe or a remote object. Its errors leave it to the caller to say which.
pub trait Object: Send + Sync {
    /// The name for messages, which holds no secret.
    fn name(&self) -> &Arc<str>;

    fn size(&self) -> Option<u64>;

    fn can_reread(&self) -> bool {
        true
    }

    fn is_remote(&self) -> bool {
        false
    }

    /// Whether to call `head` on many such objects in turn, before any of them is read.
    fn head_is_cheap(&self) -> bool {
        true
    }

    /// The first bytes, which `open` still gives afterwards.
    fn head(&self) -> Result<Vec<u8>> {
        read_head(&mut self.open()?)
    }

    /// Says that the object is about to be read.
    fn prefetch(&self) {}

    fn open(&self) -> Result<Bytes>;

    /// `None` if the object can only be read from its start.
    fn random_access(&self) -> Result<Option<Arc<dyn ReadAt>>>;
}

/// Reads at any position, from any number of threads at once.
pub trait ReadAt: Send + Sync + 'static {
    fn size(&self) -> u64;

    /// Fills all of `buffer` with the bytes from `offset` on.
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> Result<()>;

    /// The bytes of `range` in order.
    fn read_range(self: Arc<Self>, range: Range<u64>) -> Bytes {
        Box::new(RangeReader { source: self, range })
    }
}

pub(super) struct RangeReader<R: ?Sized> {
    pub source: Arc<R>,
    pub range: Range<u64>,
}

impl<R: ReadAt + ?Sized> Read for RangeReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.range.end.saturating_sub(self.range.start).min(buffer.len() as u64);
        if length > 0 {
            self.source.read_exact_at(&mut buffer[..length as usize], self.range.start)?;
            self.range.start += length;
        }
        Ok(length as usize)
    }
}

/// One thing that an argument names or matches.
pub enum Found {
    Object(Arc<dyn Object>),
    /// All that lies under a folder or a prefix, in byte order.
    Folder(Vec<Entry>),
}

pub struct Entry {
    /// The path from the folder.
    pub path: String,
    /// An entry that can't be read matters only if it is selected.
    pub object: Result<Arc<dyn Object>>,
}

/// Whether a path lies in, or is, a dot file, the folder of attributes that macOS adds to zips, or one
/// in which Spark keeps unfinished files or its logs.
pub fn is_hidden(path: &str) -> bool {
    const FOLDERS: [&str; 5] = ["__MACOSX", "_temporary", "_spark_metadata", "_delta_log", "_change_data"];
    path.split(['/', '\\'])
        .any(|part| FOLDERS.contains(&part) || part.starts_with('.') && !matches!(part, "." | ".."))
}

/// Takes the bytes that tell a container from the front of `bytes`.
pub fn read_head(bytes: &mut impl Read) -> Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    bytes.take(HEAD_BYTES).read_to_end(&mut head).map_err(|cause| Error::io("read it", cause))?;
    Ok(head)
}

pub fn changed() -> Error {
    Error::new(ErrorKind::Io, "it changed while it was being loaded")
        .with_hint("load it once whatever writes it has finished")
}
