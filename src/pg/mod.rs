//! The PostgreSQL server: connections, names and the catalog.

pub mod connect;
pub mod value_settings;
