//! S3 Inventory reports: finding, verifying, replacing and summing up.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../inputs/packing.rs"]
mod packing;
#[path = "../remote/store.rs"]
mod store;
#[path = "../support/mod.rs"]
mod support;

mod finding;
mod loading;
#[cfg(feature = "parquet")]
mod parquet_reports;
mod reports;
mod tables;
mod usage;
