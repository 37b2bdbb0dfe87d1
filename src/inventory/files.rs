//! A report's data files, held to the size and the MD5 that the manifest gives. A file is looked
//! up when it is first read, since a report may have thousands.

use std::io::{self, BufReader, Read};
use std::sync::{Arc, OnceLock};

use md5::{Digest, Md5};

use super::manifest::DataFile;
use crate::model::{Error, ErrorKind, Result, counted, grouped};
use crate::source::{Bytes, Location, Object, Origin, ReadAt};

const READ_BYTES: usize = 256 << 10;

/// S3 puts the files in `data`, beside the reports' folders. A copy may have them by the manifest.
pub fn origins(manifest_folder: &Location, files: &[DataFile]) -> Result<Vec<Origin>> {
    let mut folder = manifest_folder.parent().join("data");
    if let Some(first) = files.first() {
        for candidate in [folder.clone(), manifest_folder.join("data"), manifest_folder.clone()] {
            if candidate.join(first.name()).object()?.is_some() {
                folder = candidate;
                break;
            }
        }
    }
    let origin = |listed: &DataFile| {
        let location = folder.join(listed.name());
        let (name, listed) = (location.to_string().into(), listed.clone());
        let (object, verified) = (OnceLock::new(), OnceLock::new());
        Origin::object(Arc::new(ListedFile { name, location, listed, object, verified }))
    };
    Ok(files.iter().map(origin).collect())
}

struct ListedFile {
    name: Arc<str>,
    location: Location,
    listed: DataFile,
    object: OnceLock<Result<Arc<dyn Object>>>,
    verified: OnceLock<Result<()>>,
}

impl ListedFile {
    fn object(&self) -> Result<Arc<dyn Object>> {
        let find = || {
            let missing = || Error::new(ErrorKind::Io, "the manifest lists it, but it does not exist");
            let object = self.location.object()?.ok_or_else(missing)?;
            match object.size().filter(|size| *size != self.listed.size) {
                None => Ok(object),
                Some(size) => Err(Error::bad_data(format!(
                    "its size is {}, but the manifest says {}",
                    counted(size, "byte"),
                    grouped(self.listed.size)
                ))),
            }
        };
        self.object.get_or_init(find).clone()
    }
}

impl Object for ListedFile {
    fn name(&self) -> &Arc<str> {
        &self.name
    }

    fn size(&self) -> Option<u64> {
        Some(self.listed.size)
    }

    fn is_remote(&self) -> bool {
        !matches!(self.location, Location::Local(_))
    }

    fn head_is_cheap(&self) -> bool {
        !self.is_remote()
    }

    fn head(&self) -> Result<Vec<u8>> {
        self.object()?.head()
    }

    fn open(&self) -> Result<Bytes> {
        let (left, expected) = (self.listed.size, self.listed.md5.clone());
        Ok(Box::new(Summed { bytes: self.object()?.open()?, md5: Md5::new(), left, expected }))
    }

    /// Reads the file through first: a Parquet reader doesn't visit every byte, or keep their order.
    fn random_access(&self) -> Result<Option<Arc<dyn ReadAt>>> {
        let verify = || {
            let read = io::copy(&mut BufReader::with_capacity(READ_BYTES, self.open()?), &mut io::sink());
            read.map(drop).map_err(|cause| Error::io("read it", cause))
        };
        self.verified.get_or_init(verify).clone()?;
        self.object()?.random_access()
    }
}

/// Fails in place of giving the last bytes, so that no reader can finish without the check.
struct Summed {
    bytes: Bytes,
    md5: Md5,
    left: u64,
    expected: String,
}

impl Read for Summed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read(buffer)?;
        self.md5.update(&buffer[..length]);
        self.left = self.left.saturating_sub(length as u64);
        if self.left == 0 && !hex::encode(self.md5.clone().finalize()).eq_ignore_ascii_case(&self.expected) {
            return Err(Error::bad_data("its MD5 is not the one in the manifest").into());
        }
        Ok(length)
    }
}
