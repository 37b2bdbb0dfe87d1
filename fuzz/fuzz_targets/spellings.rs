//! Dates and numbers as people write them, and the types that `--create` infers from them. The
//! first byte chooses the options.
#![no_main]

use pghaul::Origin;
use pghaul::internals::DecimalMark;
use pghaul_fuzz::{columns, create, file, load, options, sow};

const TEXTS: [&str; 4] = [
    "a;c;d;j\n1.234;31/01/2024;1.234,50;-1,5e3\n12,0;01.02.24;(7);1 234\n",
    "a;d;e\n1,234;$1,234.50;1/31/2024 11:59:59 PM\n007;12%;2024-01-31T10:00:00+01:00\n",
    "c;h;e\n31 Jan 2024;{31/01/2024,01/02/2024};Feb 1, 2024 10:00 UTC\n20240131;{};1706659200\n",
    "a;i;b\n9223372036854775807;yes;a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11\n1e400;F;10:00:00\n",
];
const DATE_FORMATS: [&str; 4] = ["%d/%m/%Y", "%m/%d/%Y %I:%M:%S %p", "%s", "%d %b %y %H:%M%z"];

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    [0, 2, 3, 4, 12, 20, 28]
        .into_iter()
        .flat_map(|bits| TEXTS.map(|text| [&[bits], text.as_bytes()].concat()))
}

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |data: &[u8]| {
    let Some((&bits, text)) = data.split_first() else { return };
    let (origin, mut options, bits) = (Origin::new(file("csv", text)), options(), usize::from(bits));
    options.reading.decimal = [None, None, Some(DecimalMark::Point), Some(DecimalMark::Comma)][bits & 3];
    options.reading.date_format.extend((bits & 4 != 0).then(|| DATE_FORMATS[bits >> 3 & 3].to_owned()));
    load(&origin, columns(), &options);
    create(&origin, options);
});
