//! Every value encoder. The first byte chooses the type and the server's settings.
#![no_main]

use std::sync::LazyLock;

use pghaul::internals::{ColumnType, encode_value};
use pghaul_fuzz::{sow, types};

static TYPES: LazyLock<Vec<(ColumnType, &str)>> = LazyLock::new(types);

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    (0..).zip(&*TYPES).map(|(index, (_, value))| [&[index], value.as_bytes()].concat())
}

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |data: &[u8]| {
    let Some((&choice, text)) = data.split_first() else { return };
    let Some((kind, _)) = TYPES.get(usize::from(choice % 128)) else { return };
    // The readers pass on nothing else.
    let Some(text) = str::from_utf8(text).ok().filter(|text| !text.contains('\0')) else { return };
    if let Some(field) = encode_value(kind, choice < 128, text) {
        let (length, value) = field.split_first_chunk().unwrap();
        assert_eq!(u32::from_be_bytes(*length) as usize, value.len(), "the field misstates its length");
    }
});
