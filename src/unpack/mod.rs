//! Stored bytes to inputs.
//!
//! In: origins. Out: one [`Input`] for each file or zip member, in input order. An open input is a
//! [`Stream`] of unpacked bytes, and [`decode`] makes that UTF-8. Plain bytes go straight into the
//! caller's buffer; each layer of compression adds one buffer of at most 256 KB, and its window.
//! Everything here blocks.

mod archive;
mod compression;
mod input;
mod member;
mod select;
mod signature;
mod stream;
mod text;

pub use input::Input;
pub use select::{Selection, inputs, readable_inputs};
pub use stream::{Meter, Stream};
pub use text::{Text, decode};
