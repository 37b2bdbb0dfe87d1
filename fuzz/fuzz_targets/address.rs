//! Arguments that name inputs. Nothing is opened.
#![no_main]

use pghaul::Origin;

const SEEDS: [&str; 4] =
    ["s3://bucket/é/a?c*.csv?X-Amz-Signature=1", "gs://b.c", "https://u:p@[::1]:8/a%20b?q=1#f", "h/a.csv"];

libfuzzer_sys::fuzz_target!(init: pghaul_fuzz::sow(SEEDS), |text: &str| {
    let _ = Origin::new(text).to_string();
    for (before, after) in [
        ("https://user:hunter2@", ""),
        ("s3://key:hunter2@", ""),
        ("ftp://user:hunter2@", ""),
        ("https://host/", "?token=hunter2"),
        ("s3://bucket/", "?token=hunter2"),
    ] {
        let shown = Origin::new(format!("{before}{text}{after}")).to_string();
        assert!(text.contains("hunter") || !shown.contains("hunter2"), "{shown}");
    }
});
