//! S3 against a real server, which checks signatures and regions.

use std::net::{Ipv4Addr, TcpListener};

use object_store::aws::AmazonS3Builder;
use object_store::path::Path;
use object_store::{Certificate, ClientOptions, ObjectStoreExt};

use crate::packing::{csv, gzip, holds, one, stored, table, zip};
use crate::support::{Folder, Run, Running, wait_for};

const KEY: &str = "tester";
const SECRET: &str = "not-a-secret";
const REGION: &str = "eu-west-3";

/// MinIO serves HTTPS if it finds these files in its home.
const CERTIFICATE: &str = "set -e; mkdir -p .minio/certs; cd .minio/certs
    key='-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes'
    openssl req -x509 $key -subj /CN=Root -keyout root.key -out ../../root.crt
    echo subjectAltName=IP:127.0.0.1 >names
    openssl req $key -subj /CN=store -keyout private.key |
        openssl x509 -req -CA ../../root.crt -CAkey root.key -set_serial 1 -extfile names -out public.crt";

struct Minio {
    endpoint: String,
    _server: Running,
    folder: Folder,
}

impl Minio {
    /// `None` where `scripts/test` has said that it couldn't get the server.
    fn start(objects: &[(&str, Vec<u8>)]) -> Option<Self> {
        let program = std::env::var("PGHAUL_TEST_MINIO").expect("no S3 server: run scripts/test");
        if program == "none" {
            return None;
        }
        let folder = Folder::new();
        Run::new("sh", folder.path()).args(["-c", CERTIFICATE]).run().succeeds();
        std::fs::create_dir_all(folder.path().join("data/feeds")).unwrap();
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().to_string();
        let run = Run::new(program, folder.path()).args(["server", "data", "--quiet", "--address", &address]);
        let run = run
            .env("MINIO_ROOT_USER", KEY)
            .env("MINIO_ROOT_PASSWORD", SECRET)
            .env("MINIO_SITE_REGION", REGION);
        let mut server = run.env("MINIO_UPDATE", "off").env("MINIO_BROWSER", "off").spawn();

        let endpoint = format!("https://{address}");
        #[allow(deprecated, reason = "ring is the provider that this crate builds")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let root = Certificate::from_pem(folder.read("root.crt").as_bytes()).unwrap();
        let trusting = ClientOptions::new().with_root_certificate(root);
        let builder =
            AmazonS3Builder::new().with_endpoint(&endpoint).with_client_options(trusting).with_region(REGION);
        let builder = builder.with_retry(object_store::RetryConfig { max_retries: 0, ..Default::default() });
        let client = builder.with_access_key_id(KEY).with_secret_access_key(SECRET).with_bucket_name("feeds");
        let (client, runtime) = (client.build().unwrap(), tokio::runtime::Runtime::new().unwrap());
        for (key, content) in objects {
            wait_for("an upload", || {
                assert!(!server.has_ended(), "{}", server.stderr());
                runtime.block_on(client.put(&Path::parse(key).unwrap(), content.clone().into())).is_ok()
            });
        }
        Some(Self { endpoint, _server: server, folder })
    }
}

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
    let root = minio.folder.path().join("root.crt");
    let load = |input: &str| {
        let run =
            db.pghaul("load -t t").arg(format!("s3://{input}")).env("AWS_ENDPOINT_URL", &minio.endpoint);
        let run = run.env("AWS_CA_BUNDLE", &root);
        run.env("AWS_ACCESS_KEY_ID", KEY).env("AWS_SECRET_ACCESS_KEY", SECRET).env("TMPDIR", "missing")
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
    let by_url = || db.pghaul(&format!("load {}/feeds/big.zip -t t", minio.endpoint));
    by_url().run().exits(1).says("certificate");
    by_url().env("SSL_CERT_FILE", &root).run().exits(1).says("access is denied");
    load("other/a.csv").run().exits(1).says("the bucket does not exist");
    load("feeds/big.zip").arg("--anonymous").run().exits(1).says("access is denied");
    load("feeds/big.zip").env("AWS_SECRET_ACCESS_KEY", "wrong").run().exits(1).says("other credentials");
}
