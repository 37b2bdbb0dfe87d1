//! A real S3 server on loopback, over HTTPS. It needs the `remote` feature, so it is included apart
//! from the rest of the harness.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use object_store::aws::AmazonS3Builder;
use object_store::path::Path;
use object_store::{Certificate, ClientOptions, ObjectStoreExt};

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

pub struct Minio {
    pub port: u16,
    _server: Running,
    folder: Folder,
}

impl Minio {
    /// Serves `objects` in the bucket `feeds`. `None` where the script has said that it couldn't get the server.
    pub fn start(objects: &[(&str, Vec<u8>)]) -> Option<Self> {
        let program = std::env::var("PGHAUL_TEST_MINIO").expect("no S3 server: run scripts/test");
        if program == "none" {
            return None;
        }
        let folder = Folder::new();
        Run::new("sh", folder.path()).args(["-c", CERTIFICATE]).run().succeeds();
        std::fs::create_dir_all(folder.path().join("data/feeds")).unwrap();
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap();
        let run = Run::new(program, folder.path()).args(["server", "data", "--quiet", "--address"]);
        let run = run
            .arg(address.to_string())
            .env("MINIO_ROOT_USER", KEY)
            .env("MINIO_ROOT_PASSWORD", SECRET)
            .env("MINIO_SITE_REGION", REGION);
        let mut server = run.env("MINIO_UPDATE", "off").env("MINIO_BROWSER", "off").spawn();

        #[allow(deprecated, reason = "ring is the provider that this crate builds")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let root = Certificate::from_pem(folder.read("root.crt").as_bytes()).unwrap();
        let builder = AmazonS3Builder::new()
            .with_endpoint(format!("https://{address}"))
            .with_client_options(ClientOptions::new().with_root_certificate(root))
            .with_region(REGION)
            .with_retry(object_store::RetryConfig { max_retries: 0, ..Default::default() });
        let client = builder.with_access_key_id(KEY).with_secret_access_key(SECRET).with_bucket_name("feeds");
        let (client, runtime) = (client.build().unwrap(), tokio::runtime::Runtime::new().unwrap());
        for (key, content) in objects {
            wait_for("an upload", || {
                assert!(!server.has_ended(), "{}", server.stderr());
                runtime.block_on(client.put(&Path::parse(key).unwrap(), content.clone().into())).is_ok()
            });
        }
        Some(Self { port: address.port(), _server: server, folder })
    }

    pub fn root_certificate(&self) -> PathBuf {
        self.folder.path().join("root.crt")
    }

    /// Lets `run` in, at the server's own port or a proxy's. It sets no region.
    pub fn admit(&self, run: Run, port: u16) -> Run {
        run.env("AWS_ENDPOINT_URL", format!("https://127.0.0.1:{port}"))
            .env("AWS_CA_BUNDLE", self.root_certificate())
            .env("AWS_ACCESS_KEY_ID", KEY)
            .env("AWS_SECRET_ACCESS_KEY", SECRET)
    }
}
