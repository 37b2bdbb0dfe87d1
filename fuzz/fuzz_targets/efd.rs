//! SPED EFD files: as they are, and as the records of a file whose control totals are right.
#![no_main]

#[allow(dead_code)]
#[path = "../../tests/sped/company.rs"]
mod company;

use std::sync::LazyLock;

use company::Efd;
use pghaul::Origin;
use pghaul::internals::{SpedOptions, SpedStages};
use pghaul_fuzz::{file, sow};

static STAGES: LazyLock<SpedStages> = LazyLock::new(|| SpedStages::new(SpedOptions::default()).unwrap());

fn seeds() -> [Vec<u8>; 2] {
    [Efd::new(1, &["0190|UN|AÇÃO"]).bytes(), Efd::of_shop(1, 1).records.join("\n").into()]
}

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |data: &[u8]| {
    let text = String::from_utf8_lossy(data);
    let records: Vec<&str> = text.lines().filter(|line| line.get(..4).is_some()).collect();
    for content in [data, Efd::new(1, &records).text().as_bytes()] {
        if let Ok((records, rows)) = STAGES.run(Origin::new(file("txt", content))) {
            assert!((records..=2 * records).contains(&rows), "{records} records became {rows} rows");
        }
    }
});
