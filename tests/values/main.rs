//! The first promise: a cell is stored as the server's own COPY stores it, or both refuse it.
//!
//! `PGHAUL_FUZZ_CELLS` sets the generated cells per column type, and `PGHAUL_FUZZ_SEED` their seed.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../support/mod.rs"]
mod support;

mod cells;
mod comparison;
mod differential;
mod spellings;
