//! Servers made by `scripts/postgres`: the one that tests share, and private ones.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

use super::{Db, Session};

/// How to reach a cluster. Over TCP, only the superuser `postgres` needs a password.
#[derive(Clone)]
pub struct Server {
    pub port: u16,
    pub superuser_password: String,
    /// Holds `data`, `socket` and `log`.
    pub dir: PathBuf,
    /// Holds psql, pg_dump and the server's other programs.
    pub bin: PathBuf,
}

impl Server {
    pub const HOST: &str = "127.0.0.1";
    pub const SUPERUSER: &str = "postgres";

    /// The server that all tests share. Leave its settings alone.
    pub fn shared() -> Self {
        let dir = std::env::var_os("PGHAUL_TEST_CLUSTER")
            .expect("no test server: run scripts/test, or first: eval \"$(scripts/postgres start DIR)\"");
        Self::in_folder(dir.as_ref())
    }

    fn in_folder(dir: &Path) -> Self {
        let read = |name| fs::read_to_string(dir.join(name)).expect(name);
        Self {
            port: read("port").trim().parse().unwrap(),
            superuser_password: read("password"),
            dir: dir.to_owned(),
            bin: read("bin").trim().into(),
        }
    }

    /// A fresh database on this server.
    pub fn database(&self) -> Db {
        Db::create(self, "")
    }

    /// A superuser's connection to the database `postgres`.
    pub fn superuser(&self) -> Session {
        self.connect("postgres", Self::SUPERUSER)
    }

    pub fn connect(&self, database: &str, role: &str) -> Session {
        Session::open(&self.conninfo(database, role))
    }

    /// Connects through the socket, which stays open to all roles whatever a test does to TCP.
    pub fn conninfo(&self, database: &str, role: &str) -> String {
        let (socket, port) = (self.socket_dir(), self.port);
        format!("host='{}' port={port} dbname='{database}' user='{role}'", socket.display())
    }

    pub fn socket_dir(&self) -> PathBuf {
        self.dir.join("socket")
    }

    /// The major version, such as 15.
    pub fn version(&self) -> u32 {
        let text = fs::read_to_string(self.dir.join("data/PG_VERSION")).unwrap();
        text.trim().parse().unwrap()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.dir.join("log")).unwrap()).into_owned()
    }
}

/// A private server, which takes a second or two to make and is removed on drop. It derefs to its
/// [`Server`], and keeps its port across restarts.
pub struct Cluster {
    server: Server,
    _folder: TempDir,
}

impl Cluster {
    /// Starts one of the shared server's version, with settings such as `max_connections=5`.
    pub fn start(settings: &[&str]) -> Self {
        let bin = Server::shared().bin;
        let mut options = vec!["--bin", bin.to_str().unwrap()];
        options.extend(settings.iter().flat_map(|setting| ["--set", setting]));
        Self::create(&options)
    }

    /// Starts a streaming standby of this cluster.
    pub fn standby(&self) -> Self {
        Self::create(&["--standby-of", self.dir.to_str().unwrap()])
    }

    fn create(options: &[&str]) -> Self {
        let folder = TempDir::with_prefix("cluster-").unwrap();
        expect_success(&script("start", folder.path(), options));
        Self { server: Server::in_folder(folder.path()), _folder: folder }
    }

    pub fn stop(&self) {
        expect_success(&script("stop", &self.dir, &[]));
    }

    /// Stops at once, so that the next start runs crash recovery.
    pub fn crash(&self) {
        expect_success(&script("stop", &self.dir, &["--crash"]));
    }

    /// Starts the server, stopping it first if it runs, with these settings added.
    pub fn restart(&self, settings: &[&str]) {
        self.stop();
        let options: Vec<_> = settings.iter().flat_map(|s| ["--set", s]).collect();
        expect_success(&script("start", &self.dir, &options));
    }

    /// Writes a file that only the server may read, such as `server.key`, into the data folder.
    pub fn data_file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir.join("data").join(name);
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        self.give_to_server(&path);
        path
    }

    /// Makes a folder that the server owns, as a tablespace needs.
    pub fn owned_folder(&self, name: &str) -> PathBuf {
        let path = self.dir.join(name);
        fs::create_dir(&path).unwrap();
        self.give_to_server(&path);
        path
    }

    fn give_to_server(&self, path: &Path) {
        chown(path, Some(fs::metadata(&self.dir).unwrap().uid()), None).unwrap();
    }

    /// Replaces the rules for TCP connections, from the next restart on.
    pub fn host_rules(&self, rules: &str) {
        let local = "local all all trust\nlocal replication all trust";
        self.data_file("pg_hba.conf", format!("{local}\n{rules}\n"));
    }
}

impl std::ops::Deref for Cluster {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        script("stop", &self.dir, &["--crash"]);
    }
}

fn script(action: &str, dir: &Path, options: &[&str]) -> Output {
    Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/postgres"))
        .arg(action)
        .arg(dir)
        .args(options)
        .output()
        .unwrap()
}

fn expect_success(output: &Output) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stderr}");
}
