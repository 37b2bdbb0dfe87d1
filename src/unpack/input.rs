use std::fmt;
use std::sync::{Arc, OnceLock};

use super::archive::Archive;
use super::member::Member;
use super::signature::{self, Packing};
use super::{Meter, Stream};
use crate::model::{InputName, Result};
use crate::source::{Object, ReadAt, spool};

/// About how much gzip and zstd shrink CSV.
const USUAL_RATIO: u64 = 4;

/// How many small remote files are on their way while one is read.
const PREFETCHED_FILES: usize = 16;

type RemoteFiles = Arc<[Arc<dyn Object>]>;

/// One file or zip member. It holds no file descriptor and no buffer.
#[derive(Clone)]
pub struct Input(Arc<Parts>);

#[derive(Clone)]
struct Parts {
    name: InputName,
    content: Content,
    /// As the first bytes tell, or else the name.
    packing: Packing,
    /// The copy that gives random access to an input that can be read only once.
    spooled: OnceLock<Result<Arc<dyn ReadAt>>>,
    /// All remote files of the load, and where those after this one start.
    upcoming: OnceLock<(RemoteFiles, usize)>,
}

#[derive(Clone)]
pub(super) enum Content {
    Whole(Arc<dyn Object>),
    Member(Arc<Archive>, Member),
}

impl Input {
    pub(super) fn new(name: InputName, content: Content, packing: Packing) -> Self {
        Self(Arc::new(Parts { name, content, packing, spooled: OnceLock::new(), upcoming: OnceLock::new() }))
    }

    pub fn name(&self) -> &InputName {
        &self.0.name
    }

    /// The same input at another position in input order.
    pub fn renumbered(&self, index: usize) -> Self {
        Self(Arc::new(Parts { name: InputName::new(index, self.name().as_str()), ..Parts::clone(&self.0) }))
    }

    /// In lower case, and under any suffix of compression: `csv` for `a.CSV.gz`.
    pub fn extension(&self) -> Option<String> {
        let (name, outer) = (self.name().as_str(), self.object().name());
        let member = name.strip_prefix(&**outer).and_then(|rest| rest.strip_prefix(':'));
        // The name of `a.tsv.zip` also speaks for a member that has no extension.
        member.and_then(signature::extension).or_else(|| signature::extension(outer)).map(str::to_lowercase)
    }

    pub fn stored_size(&self) -> Option<u64> {
        match &self.0.content {
            Content::Whole(object) => object.size(),
            Content::Member(_, member) => Some(member.stored_size),
        }
    }

    /// The unpacked size, estimated for gzip and zstd.
    pub fn size_hint(&self) -> Option<u64> {
        let size = match &self.0.content {
            Content::Whole(object) => object.size()?,
            Content::Member(_, member) => member.size,
        };
        Some(if self.0.packing == Packing::Plain { size } else { size.saturating_mul(USUAL_RATIO) })
    }

    /// False for standard input, pipes and readers, whose second `open` fails.
    pub fn can_reread(&self) -> bool {
        self.object().can_reread() || self.0.spooled.get().is_some()
    }

    pub fn is_remote(&self) -> bool {
        self.object().is_remote()
    }

    /// Whether it comes from a server that can send it only from its start.
    #[cfg(feature = "parquet")]
    pub fn lacks_ranges(&self) -> bool {
        self.is_remote() && matches!(self.object().random_access(), Ok(None))
    }

    /// Fails, then or later, if the input is no longer what it was when it was listed.
    pub fn open(&self) -> Result<Stream> {
        self.prefetch_upcoming();
        let meter = Meter::default();
        let bytes = match &self.0.content {
            _ if let Some(copy) = self.0.spooled.get() => {
                copy.clone().map(|copy| Box::new(meter.count(copy.clone().read_range(0..copy.size()))) as _)
            }
            Content::Whole(object) => object.open().map(|bytes| Box::new(meter.count(bytes)) as _),
            Content::Member(archive, member) => archive.bytes().and_then(|bytes| member.open(bytes, &meter)),
        };
        bytes
            .and_then(|bytes| Stream::new(self.name().clone(), bytes, self.size_hint(), meter))
            .map_err(|error| error.at(self.name().whole()))
    }

    /// The unpacked bytes at any position. What is compressed, or can only be read from its start,
    /// is copied to a temporary file first.
    pub fn random_access(&self) -> Result<Arc<dyn ReadAt>> {
        self.prefetch_upcoming();
        let access = || {
            if let (Content::Whole(object), Packing::Plain) = (&self.0.content, self.0.packing)
                && let Some(bytes) = object.random_access()?
            {
                return Ok(bytes);
            }
            let copy = || spool(self.open()?);
            if self.object().can_reread() { copy() } else { self.0.spooled.get_or_init(copy).clone() }
        };
        access().map_err(|error| error.at(self.name().whole()))
    }

    /// Tells each remote file which ones follow it, so that thousands of small ones don't each wait
    /// for their request.
    pub(super) fn link(inputs: &[Self]) {
        let remote_files = || {
            inputs.iter().filter_map(|input| match &input.0.content {
                Content::Whole(object) if object.is_remote() => Some((input, object)),
                _ => None,
            })
        };
        let files: RemoteFiles = remote_files().map(|(_, object)| object.clone()).collect();
        for (position, (input, _)) in remote_files().enumerate() {
            input.0.upcoming.get_or_init(|| (files.clone(), position + 1));
        }
    }

    fn prefetch_upcoming(&self) {
        if let Some((files, next)) = self.0.upcoming.get() {
            files.iter().skip(*next).take(PREFETCHED_FILES).for_each(|file| file.prefetch());
        }
    }

    fn object(&self) -> &dyn Object {
        match &self.0.content {
            Content::Whole(object) => &**object,
            Content::Member(archive, _) => &*archive.object,
        }
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Input").field(&self.name().as_str()).finish()
    }
}
