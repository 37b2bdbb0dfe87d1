//! Wires the stages together: inputs in, batches of encoded rows out.
//!
//! `spread` runs any `Work` over the inputs on a few threads. `Encoding` is the work of a load, and
//! `Batches` hands its results to the writers, and keeps count of what they hold.

mod batches;
mod cell;
mod draft;
mod encoding;
pub mod inference;
mod pace;
mod readers;
mod reject_files;
mod rejects;
mod row;
mod shortcut;
mod spread;
mod survey;

pub use batches::Batches;
pub use cell::Extremes;
pub use encoding::{Batch, Cursor, Encoding, EncodingSettings, Mapped, Piece};
pub use pace::Pace;
pub use readers::Readers;
pub use rejects::{RejectReason, RejectReport, Rejects};
pub use spread::{Outputs, Spread, Work, blocking, lock, spread};
