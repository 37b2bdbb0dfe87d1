//! JSON text: checking it, and reading its strings and arrays. Numbers are never converted, so they
//! stay exact.

mod array;
mod string;
mod syntax;

pub use array::{ElementKind, push_array_literal};
pub use string::unescape;
pub use syntax::{is_valid, skip_blanks, string_end, value_end};
