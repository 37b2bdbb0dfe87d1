//! The files of `sped load --layout`.
#![no_main]

use pghaul::internals::{SpedOptions, SpedStages};
use pghaul_fuzz::{file, sow};

const SEEDS: [&str; 1] =
    ["# note\nC999 C100 one:num two:date\n    three:int\n0220@020 + more\nC999@021 C001 one:num\n"];

libfuzzer_sys::fuzz_target!(init: sow(SEEDS), |data: &[u8]| {
    let mut options = SpedOptions::default();
    options.layout = Some(file("layout", data));
    let _ = SpedStages::new(options);
});
