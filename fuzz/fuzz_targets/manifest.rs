//! S3 Inventory manifests.
#![no_main]

fn seeds() -> [String; 2] {
    let parquet = "message m { required binary bucket (STRING); required binary key; optional int64 size; }";
    [("CSV", "Bucket, Key, Size, ETag"), ("Parquet", parquet)].map(|(format, schema)| {
        format!(
            r#"{{"sourceBucket":"b","creationTimestamp":"1700000000000","fileFormat":"{format}",
            "fileSchema":"{schema}","files":[{{"key":"b/../data/a.gz","size":1,"MD5checksum":"00"}}]}}"#
        )
    })
}

libfuzzer_sys::fuzz_target!(init: pghaul_fuzz::sow(seeds()), |data: &[u8]| {
    for name in pghaul::internals::read_manifest(data).unwrap_or_default() {
        assert!(!name.contains('/') && !["", ".", ".."].contains(&name.as_str()), "{name} leaves its folder");
    }
});
