//! The few types that the stages share. This module imports no other.

mod cell;
mod column;
mod counts;
mod error;
mod event;
mod place;
mod reject;
mod text;

pub use cell::Cell;
pub use column::{Column, ColumnType, MAX_NAME_BYTES, NumericLimits};
pub use counts::Counts;
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, Progress, Reporter};
pub use place::{InputName, Place};
pub use reject::{Provenance, Reject};
pub use text::{counted, grouped, nearest, printable, quote_value, shell_word};
