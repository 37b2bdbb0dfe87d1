//! Parquet schemas, levels and values.
#![no_main]

#[path = "../../tests/formats/parquet_files.rs"]
mod writer;

use pghaul::Origin;
use pghaul_fuzz::{create, file, options, sow};
use writer::{bytes, numbers};

fn seeds() -> Vec<Vec<u8>> {
    let one = |field: &str, leaf| writer::file(field, [[leaf]]);
    let extremes = || numbers([0, -1, i64::MAX, i64::MIN, i32::MAX.into(), i32::MIN.into()]);
    let of_numbers = [
        "boolean a",
        "int32 a (DATE)",
        "int32 a (INTEGER(8,false))",
        "int32 a (DECIMAL(9,2))",
        "int32 a (TIME(MILLIS,true))",
        "int64 a (TIME(NANOS,false))",
        "int64 a (TIMESTAMP(MILLIS,true))",
        "int64 a (TIMESTAMP(NANOS,false))",
        "int96 a",
        "float a",
        "double a",
    ];
    let of_bytes = [
        ("binary a (STRING)", 3),
        ("binary a (JSON)", 3),
        ("binary a (DECIMAL(40,5))", 17),
        ("fixed_len_byte_array(2) a (FLOAT16)", 2),
        ("fixed_len_byte_array(12) a (INTERVAL)", 12),
        ("fixed_len_byte_array(16) a (UUID)", 16),
    ];
    let levels = |leaf: writer::Leaf| leaf.levels(&[3, 2, 3, 1, 0], &[0, 1, 1, 0, 0]);
    let mut seeds = Vec::from(of_numbers.map(|field| one(&format!("required {field};"), extremes())));
    seeds.extend(of_bytes.map(|(field, size)| one(&format!("required {field};"), bytes(["1".repeat(size)]))));
    let list = "optional group a (LIST) { repeated group list { optional int64 element; } }";
    seeds.push(one(list, levels(numbers([1, 2]))));
    let map = "optional group a (MAP) { repeated group key_value { required binary key (STRING); optional int32 value; } }";
    let keys = || bytes(["x", "y", "z"]).levels(&[2, 2, 2, 1, 0], &[0, 1, 1, 0, 0]);
    seeds.push(writer::file(map, [(); 2].map(|()| [keys(), levels(numbers([1, 2]))])));
    seeds
}

/// pghaul catches the panics of the Parquet library, so only the others are findings. One that
/// nothing catches still ends the run.
fn pass_over_library_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let is_of_a_library = |file: &str| file.contains("/registry/") || file.contains("/library/");
        if !panic.location().is_some_and(|place| is_of_a_library(place.file())) {
            report(panic);
        }
    }));
}

libfuzzer_sys::fuzz_target!(
    init: {
        sow(seeds());
        pass_over_library_panics();
    },
    |data: &[u8]| create(&Origin::new(file("parquet", data)), options())
);
