//! Inputs that can be read only once: standard input, FIFOs, devices and a caller's reader.

use std::fs::File;
use std::io::{Cursor, Read};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Bytes, Object, ReadAt, read_head};
use crate::model::{Error, Result};

pub struct Pipe {
    name: Arc<str>,
    state: Mutex<State>,
    is_remote: bool,
}

enum State {
    /// Opening a FIFO waits for its writer, so it is put off until the bytes are wanted.
    Unopened(PathBuf),
    Open(Bytes),
    Taken,
}

impl Pipe {
    pub fn new(name: String, bytes: Bytes) -> Self {
        Self { name: name.into(), state: Mutex::new(State::Open(bytes)), is_remote: false }
    }

    pub fn at(path: &Path) -> Self {
        Self {
            name: path.to_string_lossy().into(),
            state: Mutex::new(State::Unopened(path.into())),
            is_remote: false,
        }
    }

    #[cfg(feature = "remote")]
    pub fn remote(self) -> Self {
        Self { is_remote: true, ..self }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Object for Pipe {
    fn name(&self) -> &Arc<str> {
        &self.name
    }

    fn size(&self) -> Option<u64> {
        None
    }

    fn can_reread(&self) -> bool {
        false
    }

    fn is_remote(&self) -> bool {
        self.is_remote
    }

    /// One program may fill several FIFOs in turn, and then the second has no bytes until the
    /// first has been read. The pipes of a shell's `<(...)`, under `/dev`, all run at once.
    fn head_is_cheap(&self) -> bool {
        !matches!(&*self.state(), State::Unopened(path) if !path.starts_with("/dev"))
    }

    fn head(&self) -> Result<Vec<u8>> {
        let mut bytes = self.open()?;
        let head = read_head(&mut bytes)?;
        *self.state() = State::Open(Box::new(Cursor::new(head.clone()).chain(bytes)));
        Ok(head)
    }

    fn open(&self) -> Result<Bytes> {
        let state = mem::replace(&mut *self.state(), State::Taken);
        match state {
            State::Unopened(path) => {
                Ok(Box::new(File::open(path).map_err(|cause| Error::io("open it", cause))?))
            }
            State::Open(bytes) => Ok(bytes),
            State::Taken => {
                Err(Error::refused("it can be read only once").with_hint("save it to a file, and load that"))
            }
        }
    }

    fn random_access(&self) -> Result<Option<Arc<dyn ReadAt>>> {
        Ok(None)
    }
}
