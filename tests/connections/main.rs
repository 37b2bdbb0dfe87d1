//! Connections: their settings, encryption, pooling and failures.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../support/mod.rs"]
mod support;

mod sessions;
