//! JSON Lines, into a table that exists and into one that is inferred.
#![no_main]

use pghaul::Origin;
use pghaul_fuzz::{columns, create, file, load, options, sow};

const SEEDS: [&str; 3] = [
    "{\"a\":1,\"b\":\"x\\n\\u00e9\\ud83d\\ude00\",\"c\":\"2024-01-31\",\"d\":1.5e3}\r\n\n{\"b\":null,\"a\":2}",
    "{\"f\":{\"k\":[1,{}]},\"g\":[[1,2],[null,4]],\"h\":[\"31/01/2024\"],\"i\":true}\n{\"late\":0,\"j\":-0}\n",
    "\u{feff} { \"A\" : 1 , \"a\" : \"2\" }\n[1]\n{\"a\":\n",
];

libfuzzer_sys::fuzz_target!(init: sow(SEEDS), |data: &[u8]| {
    let origin = Origin::new(file("jsonl", data));
    load(&origin, columns(), &options());
    create(&origin, options());
});
