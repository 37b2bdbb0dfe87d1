//! Remote inputs: a real S3 server, and a server of our own for GCS, HTTP and faults.

#![cfg(feature = "remote")]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../inputs/packing.rs"]
mod packing;
#[path = "../support/mod.rs"]
mod support;

mod credentials;
mod faults;
#[path = "../support/minio.rs"]
mod minio;
mod reading;
mod real_s3;
mod store;
mod web;
