//! The PostgreSQL server: connections, names and the catalog.

pub mod connect;
pub mod name;
pub mod table;
mod types;
pub mod value_settings;
