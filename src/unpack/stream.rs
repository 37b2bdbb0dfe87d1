use std::io::{self, BufRead, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::compression::{self, buffered};
use super::signature::{Packing, Unsupported};
use crate::model::{Error, InputName, Result};
use crate::source::{Bytes, read_head};

/// A file gets compressed twice by accident, such as by a web server. One that unpacks to itself
/// would never end.
const MAX_LAYERS: usize = 3;

/// The unpacked bytes of an input. It ends only after every checksum has been verified. A failure
/// is an [`Error`] inside the `io::Error`, and each later read repeats it.
pub struct Stream {
    name: InputName,
    bytes: Result<Bytes>,
    meter: Meter,
}

impl Stream {
    /// Takes off each layer of compression that the first bytes show.
    pub(super) fn new(name: InputName, mut bytes: Bytes, size: Option<u64>, meter: Meter) -> Result<Self> {
        for _ in 0..=MAX_LAYERS {
            let head = read_head(&mut bytes)?;
            let packing = Packing::of_head(&head);
            let whole = Cursor::new(head).chain(bytes);
            bytes = match packing {
                Packing::Plain => return Ok(Self { name, bytes: Ok(Box::new(whole)), meter }),
                Packing::Gzip => compression::gzip(buffered(whole, size)),
                Packing::Zstd => compression::zstd(buffered(whole, size))?,
                Packing::Zip => return Err(Unsupported::NestedZip.into()),
                Packing::Unsupported(container) => return Err(container.into()),
            };
        }
        Err(Error::refused(format!("it is compressed more than {MAX_LAYERS} times over")))
    }

    pub fn name(&self) -> &InputName {
        &self.name
    }

    pub fn meter(&self) -> Meter {
        self.meter.clone()
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.bytes.as_mut().map_err(|error| error.clone())?;
        if buffer.is_empty() {
            return Ok(0);
        }
        bytes.read(buffer).map_err(|cause| {
            let error = Error::io("read it", cause).at(self.name.whole());
            self.bytes = Err(error.clone());
            error.into()
        })
    }
}

/// Tells any thread how far a stream has come.
#[derive(Clone, Debug, Default)]
pub struct Meter(Arc<AtomicU64>);

impl Meter {
    /// Reaches the input's stored size at the end of the stream.
    pub fn stored_bytes(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub(super) fn count<R>(&self, bytes: R) -> Metered<R> {
        Metered { bytes, meter: self.clone() }
    }
}

pub(super) struct Metered<R> {
    bytes: R,
    meter: Meter,
}

/// Also marks failures as those of the storage, so that a decoder above doesn't take the blame.
impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.bytes.read(buffer) {
                Ok(length) => {
                    self.meter.0.fetch_add(length as u64, Ordering::Relaxed);
                    return Ok(length);
                }
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(Error::io("read it", cause).into()),
            }
        }
    }
}

impl<R: BufRead> BufRead for Metered<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.bytes.fill_buf()
    }

    fn consume(&mut self, length: usize) {
        self.meter.0.fetch_add(length as u64, Ordering::Relaxed);
        self.bytes.consume(length);
    }
}
