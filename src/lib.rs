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

pub mod bench;
#[doc(hidden)]
pub mod cli;
pub mod copy;
pub mod encode;
pub mod format;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
pub mod inventory;
pub mod job;
pub mod journal;
pub mod load;
pub mod map;
pub mod model;
pub mod options;
pub mod pg;
pub mod pipeline;
pub mod plan;
pub mod source;
pub mod sped;
pub mod unpack;

pub use load::{Failure, Observer, Summary, load};
pub use model::{Counts, Error, ErrorKind, Event, InputName, Place, Progress};
pub use options::LoadOptions;
pub use pg::connect::ConnectOptions;
pub use pipeline::{RejectReason, RejectReport};
pub use source::Origin;
pub use tokio_util::sync::CancellationToken;
