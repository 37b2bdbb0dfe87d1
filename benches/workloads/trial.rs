//! One timed load, from the same starting state each time.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::Options;
use crate::contenders::{self, Contender};
use crate::minio::Minio;
use crate::support::{Folder, Proxy, Run, Server, Session};
use crate::workloads::{Network, Workload};

/// Owns the databases, and is no superuser.
const ROLE: &str = "bench";
/// Made anew for each timed load.
const DATABASE: &str = "trial";
const DISTANT_ROUND_TRIP: Duration = Duration::from_millis(20);
/// The unit of `/proc/stat`.
const TICKS_PER_SECOND: f64 = 100.0;
/// pghaul's exit code for a load that set rows aside.
const LOADED_WITH_REJECTS: i32 = 4;

#[derive(Clone)]
pub struct Measurement {
    pub seconds: f64,
    pub wal_bytes: f64,
    /// The peak resident size of the client's largest process.
    pub client_bytes: f64,
    pub client_cpu_seconds: f64,
    /// Of the whole machine, which should be doing nothing else.
    pub all_cpu_seconds: f64,
}

/// A workload with its data made, ready for contenders.
pub struct Track<'a> {
    workload: &'a Workload,
    server: Server,
    superuser: Session,
    pghaul: PathBuf,
    scratch: Folder,
    folder: PathBuf,
    /// The database that each trial starts as a copy of.
    template: String,
    store: Option<Minio>,
}

impl<'a> Track<'a> {
    pub fn prepare(workload: &'a Workload, contenders: &[Contender], options: &Options) -> Self {
        let server = Server::shared();
        let mut track = Self {
            workload,
            superuser: server.superuser(),
            server,
            pghaul: contenders::binaries(options).remove(0),
            scratch: Folder::new(),
            folder: PathBuf::from("."),
            template: "template0".to_owned(),
            store: None,
        };
        if track.superuser.count(&format!("pg_roles where rolname = '{ROLE}'")) == 0 {
            track.superuser.exec(&format!("create role {ROLE} login"));
        }
        let commands: String = contenders.iter().map(|contender| contender.command.as_str()).collect();
        let shell = |command: &str| track.shell(&[], command).env("PGDATABASE", "postgres").into_command();
        track.folder = workload.data.prepare(&options.data, options.scale, &commands, shell);
        if workload.preloaded {
            track.template = track.preloaded_database();
        }
        if let Network::S3(_) = workload.network {
            let zip = fs::read(track.folder.join("data.zip")).unwrap();
            track.store = Some(Minio::start(&[("data.zip", zip)]).expect("minio is not installed"));
        }
        track
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn server_version(&self) -> String {
        self.superuser.value("show server_version")
    }

    /// Kept in the cluster, since it takes longer to make than the trials do.
    fn preloaded_database(&self) -> String {
        let suffix = &self.workload.table_suffix;
        let recipe = blake3::hash(format!("{}{suffix}", self.folder.display()).as_bytes()).to_hex();
        let name = format!("preloaded_{}", &recipe[..8]);
        if self.superuser.count(&format!("pg_database where datname = '{name}'")) == 0 {
            eprintln!("making the database {name}");
            let partial = format!("partial_{name}");
            self.recreate(&partial);
            let (create, copy) = (self.workload.data.create_table(), contenders::copy_from("data.csv"));
            let fill = contenders::psql(&[&create, &copy, suffix, "vacuum (freeze, analyze) t"]);
            output_of(self.shell(&[], &fill).env("PGDATABASE", &partial).into_command(), &self.folder);
            self.superuser.exec(&format!("alter database {partial} rename to {name}"));
        }
        name
    }

    fn recreate(&self, database: &str) {
        let strategy = if self.server.version() >= 15 { "strategy file_copy" } else { "" };
        let template = &self.template;
        self.superuser.exec(&format!("drop database if exists {database} with (force)"));
        self.superuser
            .exec(&format!("create database {database} owner {ROLE} template {template} {strategy}"));
    }

    fn reset(&self) {
        self.recreate(DATABASE);
        if self.workload.preloaded {
            self.server.connect(DATABASE, Server::SUPERUSER).exec(
                "create extension pg_prewarm; select pg_prewarm('t');
                 select pg_prewarm(indexrelid) from pg_index where indrelid = 't'::regclass",
            );
        } else {
            let (create, suffix) = (self.workload.data.create_table(), &self.workload.table_suffix);
            self.server.connect(DATABASE, ROLE).exec(&format!("{create}{suffix}"));
        }
        self.superuser.exec("checkpoint");
    }

    /// Runs `command` in a shell, under the program and arguments in `wrapper`.
    fn shell(&self, wrapper: &[&str], command: &str) -> Run {
        let path = format!("{}:{}", self.server.bin.display(), std::env::var("PATH").unwrap());
        Run::new("env", self.scratch.path())
            .args(wrapper)
            .args(["sh", "-c", command])
            .env("PATH", path)
            // DuckDB keeps its extensions there.
            .env("HOME", std::env::var_os("HOME").unwrap_or_default())
            .env("PGHAUL", &self.pghaul)
            .env("PGPORT", self.server.port.to_string())
            .env("PGDATABASE", DATABASE)
            .env("PGCLIENTENCODING", "UTF8")
            .env("PGSSLMODE", "disable")
            .as_role(ROLE)
    }

    pub fn time(&self, contender: &Contender, verbose: bool) -> Measurement {
        self.reset();
        crate::data::cache_inputs(&self.folder, &contender.command);
        let usage_file = self.scratch.path().join("usage");
        let gnu_time = ["time", "--quiet", "--format=%M %U %S", "--output", usage_file.to_str().unwrap()];
        let run = self.shell(&gnu_time, &contender.command);
        let proxy = Proxy::to(self.store.as_ref().map_or(self.server.port, |store| store.port));
        let run = match self.workload.network {
            _ if contender.is_floor() => {
                run.as_role(Server::SUPERUSER).env("PGPASSWORD", &self.server.superuser_password)
            }
            Network::Plain => run,
            Network::Tls => run.env("PGSSLMODE", "require"),
            Network::Distant => {
                proxy.delay(DISTANT_ROUND_TRIP);
                run.through(&proxy)
            }
            Network::S3(delay) => {
                let store = self.store.as_ref().unwrap();
                proxy.delay(delay);
                store.admit(run, if delay.is_zero() { store.port } else { proxy.port() })
            }
        };

        let (wal, cpu, start) = (self.wal_position(), machine_cpu_seconds(), Instant::now());
        let output = output_of(run.into_command(), &self.folder);
        let seconds = start.elapsed().as_secs_f64();
        let all_cpu_seconds = machine_cpu_seconds() - cpu;
        if verbose {
            eprint!("{output}");
        }
        let usage = numbers(&fs::read_to_string(usage_file).unwrap());
        Measurement {
            seconds,
            wal_bytes: self.wal_position() - wal,
            client_bytes: usage[0] * 1024.0,
            client_cpu_seconds: usage[1] + usage[2],
            all_cpu_seconds,
        }
    }

    fn wal_position(&self) -> f64 {
        self.superuser.value("select pg_current_wal_insert_lsn() - '0/0'").parse().unwrap()
    }

    pub fn count_rows_and_indexes(&self) -> String {
        let indexes = "select count(*) from pg_index where indrelid = 't'::regclass and indisvalid";
        self.query(&format!("select count(*) || ' rows, ' || ({indexes}) || ' indexes' from t"))
    }

    /// The same for the same rows, in any order.
    pub fn hash_rows(&self) -> String {
        self.query(&format!("select sum(hashtextextended({}::text, 0)) from t", self.workload.compared))
    }

    /// Goes through psql, since a scan of a big table can outlast a test session's time limit.
    fn query(&self, sql: &str) -> String {
        let command = format!("{} -At", contenders::psql(&[sql]));
        output_of(self.shell(&[], &command).into_command(), &self.folder).trim().to_owned()
    }
}

fn output_of(mut command: Command, folder: &Path) -> String {
    let output = command.current_dir(folder).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let loaded = matches!(output.status.code(), Some(0 | LOADED_WITH_REJECTS));
    assert!(loaded, "{}: {:?}\n{text}", output.status, command.get_args().last().unwrap());
    text
}

fn numbers(line: &str) -> Vec<f64> {
    line.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

fn machine_cpu_seconds() -> f64 {
    let ticks = numbers(fs::read_to_string("/proc/stat").unwrap().lines().next().unwrap());
    let [user, nice, system, _idle, _io_wait, irq, soft_irq, ..] = ticks[..] else {
        panic!("unexpected /proc/stat");
    };
    (user + nice + system + irq + soft_irq) / TICKS_PER_SECOND
}
