//! A fast, safe bulk importer for PostgreSQL.

pub mod encode;
pub mod model;
pub mod pg;
pub mod source;
pub mod unpack;
