//! Arguments that name inputs. Nothing is opened.
#![no_main]

use pghaul::Origin;

const SEEDS: [&str; 4] =
    ["s3://bucket/é/a?c*.csv?X-Amz-Signature=1", "gs://b.c", "https://u:p@[::1]:8/a%20b?q=1#f", "h/a.csv"];

libfuzzer_sys::fuzz_target!(init: pghaul_fuzz::sow(SEEDS), |text: &str| {
    let _ = Origin::new(text).to_string();
    for (before, after) in [
        ("https://user:SECRET@", ""),
        ("s3://key:SECRET@", ""),
        ("ftp://user:SECRET@", ""),
        ("https://host/", "?token=SECRET"),
        ("s3://bucket/", "?token=SECRET"),
    ] {
        let shown = |secret| {
            Origin::new([&before.replace("SECRET", secret), text, &after.replace("SECRET", secret)].concat()).to_string()
        };
        assert_eq!(shown("one"), shown("two"), "what is shown depends on the secret");
    }
});
