//! Fields to columns: which goes where, how its values are spelled, and what type a new column gets.

pub mod dates;
mod fields;
pub mod infer;
pub mod numbers;
mod shape;
pub mod spelling;

pub use fields::{Mapping, Slot, sql_names};
pub use shape::{Fill, Shape, Source, find_name, words};
