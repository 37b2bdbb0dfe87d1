//! A fast, safe bulk importer for PostgreSQL.
//!
//! [`load()`] does what `pghaul load` does. It never prints and never exits: it reports through an
//! [`Observer`], and returns a [`Summary`] or a [`Failure`]. It needs a Tokio runtime.
//!
//! ```no_run
//! use pghaul::{ConnectOptions, LoadOptions, Observer, Origin};
//!
//! # async fn example() -> Result<(), pghaul::Failure> {
//! let mut options = LoadOptions::new("flights");
//! options.reading.null.push("NA".to_owned());
//! let inputs = [Origin::new("flights.csv.zip")];
//! let summary = pghaul::load(&inputs, &ConnectOptions::default(), &options, Observer::default()).await?;
//! println!("{} rows", summary.counts.rows_inserted);
//! # Ok(())
//! # }
//! ```

mod bench;
#[doc(hidden)]
pub mod cli;
mod copy;
mod encode;
mod format;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
mod inventory;
mod job;
mod journal;
mod load;
mod map;
mod model;
pub mod options;
mod pg;
mod pipeline;
mod plan;
mod source;
mod sped;
mod unpack;

pub use load::{Failure, Observer, Summary, load};
pub use model::{Counts, Error, ErrorKind, Event, InputName, Place, Progress};
pub use options::LoadOptions;
pub use pg::connect::ConnectOptions;
pub use pipeline::{RejectReason, RejectReport};
pub use source::Origin;
pub use tokio_util::sync::CancellationToken;
