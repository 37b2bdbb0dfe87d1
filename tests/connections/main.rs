//! Connections: their settings, encryption, pooling and failures.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../support/mod.rs"]
mod support;

mod hosts;
mod like_psql;
mod loads;
mod passwords;
mod pooler;
mod sessions;
mod settings;
mod tls;
