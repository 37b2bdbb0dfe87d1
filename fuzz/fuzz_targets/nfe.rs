//! NF-e invoices and events.
#![no_main]

#[allow(dead_code)]
#[path = "../../tests/sped/company.rs"]
mod company;

use std::sync::LazyLock;

use pghaul::Origin;
use pghaul::internals::{SpedOptions, SpedStages};
use pghaul_fuzz::{file, sow};

static STAGES: LazyLock<SpedStages> = LazyLock::new(|| SpedStages::new(SpedOptions::default()).unwrap());

fn seeds() -> [Vec<u8>; 3] {
    let (invoice, event) = (company::invoice(1, 2, "9.99"), company::event(1, "110111", "135"));
    let marked_up = event.replace("Erro", "<![CDATA[<]]>&#233;&lt;<!-- a -->");
    [company::latin1(&invoice), event.into(), marked_up.into()]
}

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |data: &[u8]| {
    let _ = STAGES.run(Origin::new(file("xml", data)));
});
