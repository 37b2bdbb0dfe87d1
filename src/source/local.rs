//! Regular files.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;

use super::{Bytes, Object, ReadAt, changed};
use crate::model::{Error, Result};

pub struct LocalFile {
    name: Arc<str>,
    /// The path, if it isn't UTF-8 and so differs from the name.
    raw_path: Option<Box<Path>>,
    version: Version,
}

/// What tells that a file was written to or replaced.
#[derive(Clone, Copy, PartialEq)]
struct Version {
    inode: u64,
    size: u64,
    modified: (i64, i64),
}

impl From<&Metadata> for Version {
    fn from(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            size: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
        }
    }
}

impl LocalFile {
    pub fn new(path: &Path, metadata: &Metadata) -> Self {
        Self {
            name: path.to_string_lossy().into(),
            raw_path: path.to_str().is_none().then(|| path.into()),
            version: metadata.into(),
        }
    }

    fn open_file(&self) -> Result<OpenFile> {
        let path = self.raw_path.as_deref().unwrap_or(Path::new(&*self.name));
        let file = File::open(path).map_err(|cause| Error::io("open it", cause))?;
        let file = OpenFile { file, version: self.version, position: 0 };
        file.check_version()?;
        Ok(file)
    }
}

impl Object for LocalFile {
    fn name(&self) -> &Arc<str> {
        &self.name
    }

    fn size(&self) -> Option<u64> {
        Some(self.version.size)
    }

    fn open(&self) -> Result<Bytes> {
        Ok(Box::new(self.open_file()?))
    }

    fn random_access(&self) -> Result<Option<Arc<dyn ReadAt>>> {
        Ok(Some(Arc::new(self.open_file()?)))
    }
}

pub struct OpenFile {
    file: File,
    version: Version,
    position: u64,
}

impl OpenFile {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self { version: (&file.metadata()?).into(), file, position: 0 })
    }

    fn check_version(&self) -> Result<()> {
        let metadata = self.file.metadata().map_err(|cause| Error::io("read it", cause))?;
        if Version::from(&metadata) == self.version { Ok(()) } else { Err(changed()) }
    }
}

/// The version is checked after every read, not only the last: a load that commits in batches must
/// not commit bytes of a second version.
impl Read for OpenFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Files of the kernel have content and a size of 0, so that size proves no end.
        if self.position == self.version.size && self.position > 0 {
            return Ok(0);
        }
        let length = self.file.read(buffer)?;
        self.position += length as u64;
        self.check_version()?;
        Ok(length)
    }
}

impl ReadAt for OpenFile {
    fn size(&self) -> u64 {
        self.version.size
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        let outcome = self.file.read_exact_at(buffer, offset);
        self.check_version()?;
        outcome.map_err(|cause| Error::io("read it", cause))
    }
}
