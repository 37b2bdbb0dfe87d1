//! Arguments to stored bytes.
//!
//! In: an [`Origin`]. Out: the [`Object`]s that it names, each of which gives its bytes as they are
//! stored, and fails if they change. An object holds no file descriptor and no buffer until it is
//! opened. Everything here blocks.

mod address;
mod folder;
mod local;
mod location;
mod object;
mod origin;
mod pipe;
#[cfg(feature = "remote")]
mod remote;
mod spool;

pub use location::Location;
pub use object::{Bytes, Entry, Found, Object, ReadAt, changed, is_hidden, read_head};
pub use origin::Origin;
pub use spool::spool;
