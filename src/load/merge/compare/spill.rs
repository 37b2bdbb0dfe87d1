//! A temporary file that only grows. It has no name, so no other user can open it, and it is gone
//! however the process ends.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::model::{Error, Result};

pub struct Spill {
    file: File,
    length: AtomicU64,
}

impl Spill {
    pub fn new() -> Result<Self> {
        Ok(Self { file: tempfile::tempfile().map_err(failed)?, length: AtomicU64::new(0) })
    }

    /// Gives the offset at which the bytes stand.
    pub fn append(&self, bytes: &[u8]) -> Result<u64> {
        let offset = self.length.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.file.write_all_at(bytes, offset).map_err(failed)?;
        Ok(offset)
    }

    pub fn read(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        self.file.read_exact_at(into, offset).map_err(failed)
    }
}

fn failed(cause: io::Error) -> Error {
    Error::io(format!("use a temporary file in {}", std::env::temp_dir().display()), cause)
        .with_hint("set TMPDIR to a folder with room for about 50 bytes a row")
}
