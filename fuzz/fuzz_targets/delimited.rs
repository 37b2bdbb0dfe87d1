//! Delimited text. The first two bytes choose the options.
#![no_main]

use pghaul::internals::Format;
use pghaul::{LoadOptions, Origin};
use pghaul_fuzz::{columns, file, load, sow};

const TEXTS: [&str; 5] = [
    "a,b,c\n1,\"x,\"\"y\"\"\r\nz\",2024-01-02\n\n2,,\n,,\na,b,c\n3,5\" pipe,NA",
    "\u{feff}sep=;\r\nReport\r\n\r\nA;B;\r\n1;x;\r\n# note\r\n2;'y;';\r\nTotal\r\n\x1a",
    "a\tb\n1\tx\\\ty\\\nz\n\\N\t\\x41\\101\\n\n\\.\n",
    "a, b\r1, \"x\"\r2, y\r",
    "b\nx\n\n\"\"\ny\n\n",
];

fn options(bits: u16) -> LoadOptions {
    let mut options = pghaul_fuzz::options();
    let (reading, has) = (&mut options.reading, |bit: u16| bits >> bit & 1 == 1);
    let choice = |bit: u16| usize::from(bits >> bit & 3);
    reading.format = [None, None, Some(Format::Tsv), Some(Format::Text)][choice(0)];
    reading.quote = [None, None, "none".parse().ok(), "'".parse().ok()][choice(2)];
    reading.encoding = [None, None, Some("windows-1252"), Some("utf-16le")][choice(4)].map(String::from);
    reading.delimiter = has(6).then_some(b';');
    reading.escape = has(7).then_some(b'\\');
    reading.comment = has(8).then(|| "# ".to_owned());
    reading.skip_lines = has(9).then_some(1);
    reading.skip_footer = has(10).then_some(1);
    reading.null.extend(has(11).then(|| "NA".to_owned()));
    reading.no_header = has(12);
    reading.header = has(13) && !has(12);
    reading.strict = has(14);
    reading.max_record_size = has(15).then_some(24);
    options
}

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let choices = (0..16).map(|bit| 1u16 << bit).chain([0, 3, 12]);
    choices.flat_map(|bits| TEXTS.map(|text| [&bits.to_le_bytes(), text.as_bytes()].concat()))
}

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |data: &[u8]| {
    let Some((bits, text)) = data.split_first_chunk() else { return };
    let (origin, mut options) = (Origin::new(file("csv", text)), options(u16::from_le_bytes(*bits)));
    let in_one_chunk = load(&origin, columns(), &options);
    options.commits.commit_every = 1.try_into().ok();
    assert_eq!(load(&origin, columns(), &options), in_one_chunk, "the size of chunks changes the records");
});
