//! S3 against a real server, which checks signatures and regions.

use crate::minio::Minio;
use crate::packing::{csv, gzip, holds, one, stored, table, zip};

#[test]
fn objects_prefixes_and_globs_load_and_refusals_are_explained() {
    let text = csv(1..=70_000);
    let objects = [
        ("big.zip", zip(&[stored("a.csv", &text)])),
        ("in/a b+c%20é.csv", one(1)),
        ("in/day=2/b.csv.gz", gzip(one(2))),
        ("in/_SUCCESS", Vec::new()),
    ];
    let Some(minio) = Minio::start(&objects) else { return };
    let db = table();
    let root = minio.root_certificate();
    let load = |input: &str| {
        minio.admit(db.pghaul("load -t t").arg(format!("s3://{input}")), minio.port).env("TMPDIR", "missing")
    };
    // No region is set, so each load has to find it.
    for (input, expected) in [
        ("feeds/big.zip", text.clone()),
        ("feeds/in", csv(1..=2)),
        ("feeds/in/a b+c%20é.csv", csv(1..=1)),
        ("feeds/in/*/*.gz", csv(2..=2)),
    ] {
        load(input).run().succeeds();
        holds(&db, &expected);
    }
    load("feeds/nope.csv").run().exits(1).says("s3://feeds/nope.csv: it does not exist");
    load("feeds/big.zip").env_remove("AWS_CA_BUNDLE").run().exits(1).says("certificate");
    let by_url = || db.pghaul(&format!("load https://127.0.0.1:{}/feeds/big.zip -t t", minio.port));
    by_url().run().exits(1).says("certificate");
    by_url().env("SSL_CERT_FILE", &root).run().exits(1).says("access is denied");
    load("other/a.csv").run().exits(1).says("the bucket does not exist");
    load("feeds/big.zip").arg("--anonymous").run().exits(1).says("access is denied");
    load("feeds/big.zip").env("AWS_SECRET_ACCESS_KEY", "wrong").run().exits(1).says("other credentials");
}
