use std::sync::Mutex;

use super::spread::lock;
use crate::format::{Evidence, Reader};
use crate::model::{Error, Result};
use crate::options::ReadingOptions;
use crate::unpack::Input;

/// The inputs of a load, and how to open them.
pub struct Readers {
    pub inputs: Vec<Input>,
    pub options: ReadingOptions,
    pub evidence: Evidence,
    /// Readers that planning has looked into. A pipe can't be opened a second time.
    opened: Mutex<Vec<(usize, Reader)>>,
}

impl Readers {
    pub fn new(inputs: Vec<Input>, options: ReadingOptions, evidence: Evidence) -> Self {
        Self { inputs, options, evidence, opened: Mutex::default() }
    }

    pub fn input(&self, index: usize) -> Result<&Input> {
        self.inputs.get(index).ok_or_else(|| Error::refused("there is no input"))
    }

    /// A reader at the start of an input.
    pub fn open(&self, index: usize) -> Result<Reader> {
        let mut opened = lock(&self.opened);
        if let Some(kept) = opened.iter().position(|(own, _)| *own == index) {
            return Ok(opened.swap_remove(kept).1);
        }
        drop(opened);
        Reader::open(self.input(index)?, &self.options, &self.evidence)
    }

    /// Looks at an input's header and first records, and keeps its reader for `open`.
    pub fn peek<T>(&self, index: usize, look: impl FnOnce(&Reader) -> T) -> Result<T> {
        let reader = self.open(index)?;
        let seen = look(&reader);
        lock(&self.opened).push((index, reader));
        Ok(seen)
    }

    pub fn can_reread(&self) -> bool {
        self.inputs.iter().all(Input::can_reread)
    }

    pub fn stored_bytes(&self) -> Option<u64> {
        self.inputs.iter().map(Input::stored_size).sum()
    }

    /// An estimate of the unpacked size.
    pub fn size_hint(&self) -> Option<u64> {
        self.inputs.iter().try_fold(0, |total: u64, input| Some(total.saturating_add(input.size_hint()?)))
    }
}
