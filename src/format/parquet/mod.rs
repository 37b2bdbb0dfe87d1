//! Parquet.
//!
//! Threads of the reader's own decode row groups side by side, page by page, into batches of about
//! `CHUNK_BYTES`. They run ahead by a bounded number of batches, and the reader hands the batches on
//! in the file's order. So memory follows the size of pages, and not that of row groups. A row's
//! number stands for its line.

mod array;
mod bounds;
mod chunk;
mod dictionary;
mod group;
mod kind;
mod lanes;
mod leaf;
mod reader;
mod schema;
mod storage;
mod text;
mod thrift;

pub use chunk::Chunk;
pub use reader::Reader;

use parquet::errors::ParquetError;

use crate::model::{Error, Result};

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::bad_data(format!("the Parquet data is damaged: {cause}"))
}

/// Runs the library's code, which panics on some damaged files.
fn guarded<T>(work: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(ParquetError::External(cause))) => Err(match cause.downcast::<std::io::Error>() {
            Ok(cause) => cause.downcast().unwrap_or_else(damaged),
            Err(cause) => damaged(cause),
        }),
        Ok(Err(ParquetError::NYI(what))) => {
            Err(Error::refused(format!("this Parquet file is not supported: {what}")))
        }
        Ok(Err(ParquetError::General(cause) | ParquetError::EOF(cause))) => Err(damaged(cause)),
        Ok(Err(cause)) => Err(damaged(cause)),
        Err(_) => Err(damaged("it can't be decoded")),
    }
}
