//! Job files, with their variables and the values of their flags.
#![no_main]

const SEEDS: [&str; 2] = [
    r#"atomic = true
before = "select $$a$$, '${TMPDIR}'"
[connection]
port = 5432
[defaults]
null = ["NA", "${UNSET:-x}"]
[[load]]
input = ["a.csv", "s3://b/k"]
table = "t"
map = { a = "A" }
"#,
    r#"[[load]]
input = "-"
table = "t"
max-rejects = "1.5%"
memory = "1.5GB"
lock_timeout = "2m 3s"
delimiter = "tab"
strict = false
"#,
];

libfuzzer_sys::fuzz_target!(init: pghaul_fuzz::sow(SEEDS), |text: &str| {
    assert!(!matches!(pghaul::internals::read_job(text), Ok(0)), "a job without a load was accepted");
});
