//! A program that embeds pghaul. It runs as a process of its own, to be measured like the CLI.

use std::ffi::OsString;

use clap::Parser;
use pghaul::{ConnectOptions, LoadOptions, Observer, Origin};

/// The first argument that turns the benchmark's executable into this program.
pub const COMMAND: &str = "load";

#[derive(Parser)]
struct Arguments {
    inputs: Vec<OsString>,
    #[command(flatten)]
    options: LoadOptions,
}

pub fn main() {
    let arguments = Arguments::parse_from(std::env::args_os().skip(1));
    let inputs: Vec<_> = arguments.inputs.into_iter().map(Origin::new).collect();
    let connection = ConnectOptions::default();
    let load = pghaul::load(&inputs, &connection, &arguments.options, Observer::default());
    // What `#[tokio::main]` would give a user.
    tokio::runtime::Runtime::new().unwrap().block_on(load).unwrap();
}
