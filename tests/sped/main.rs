//! `pghaul sped load`, as a user runs it.

#![cfg(test)]

mod books;
mod company;
mod invoices;
mod layouts;
mod replacements;
mod runs;
#[path = "../support/mod.rs"]
mod support;
