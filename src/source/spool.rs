use std::io::{self, BufWriter, Read, Write};
use std::sync::Arc;

use super::ReadAt;
use super::local::OpenFile;
use crate::model::{Error, Result};

const WRITE_BYTES: usize = 256 << 10;

/// Copies `bytes` to a temporary file, for a format that is read from its end. The file has no
/// name, so no other user can open it, and it is gone however the process ends.
pub fn spool(mut bytes: impl Read) -> Result<Arc<dyn ReadAt>> {
    let mut copy = || {
        let file = tempfile::tempfile()?;
        let mut writer = BufWriter::with_capacity(WRITE_BYTES, &file);
        io::copy(&mut bytes, &mut writer)?;
        writer.flush()?;
        drop(writer);
        OpenFile::new(file)
    };
    let action = format!("copy it to a temporary file in {} (TMPDIR)", std::env::temp_dir().display());
    Ok(Arc::new(copy().map_err(|cause| Error::io(action, cause))?))
}
