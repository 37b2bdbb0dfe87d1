//! Random faults at random moments. `scripts/soak` runs many, and adds a full disk.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs};

use crate::support::{Cluster, Db, Proxy, Running, numbered_csv};

const ROWS: u64 = 12_000;
const WAYS: [&str; 6] = [
    "-j 3",
    "-1",
    "--commit-every 900",
    "-j 3 --rebuild-indexes",
    "-j 3 --rebuild-indexes --max-rejects 5",
    "--mode replace",
];
/// Most moments of a load are alike, so half of the faults strike at a durable step.
const POINTS: [&str; 11] = [
    "admitted",
    "before-drop",
    "dropped",
    "before-commit",
    "between-commits",
    "after-commit",
    "loaded",
    "built",
    "attached",
    "before-release",
    "before-finish",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    TerminateBackend,
    StopServer,
    CutConnections,
    FullDisk,
}

fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|value| value.parse().expect(name))
}

#[test]
fn no_fault_loses_or_doubles_a_row_or_changes_the_schema() {
    let (faults, seed) =
        (setting("PGHAUL_SOAK_FAULTS").unwrap_or(6), setting("PGHAUL_SOAK_SEED").unwrap_or(1));
    let small_disk = env::var_os("PGHAUL_SOAK_TMPFS").map(PathBuf::from);
    let mut soak = Soak::new(seed, small_disk);
    let mut tally = std::collections::BTreeMap::new();
    while tally.values().sum::<u64>() < faults {
        for fault in soak.round() {
            *tally.entry(fault).or_insert(0) += 1;
        }
    }
    println!("seed {seed}: survived {tally:?}");
}

struct Soak {
    db: Db,
    cluster: Cluster,
    proxy: Proxy,
    random: fastrand::Rng,
    small_disk: Option<PathBuf>,
    /// How long an undisturbed load takes.
    duration: Duration,
}

impl Soak {
    fn new(seed: u64, small_disk: Option<PathBuf>) -> Self {
        let cluster = Cluster::start(&["synchronous_commit=on", "full_page_writes=on"]);
        let db = cluster.database();
        if let Some(disk) = &small_disk {
            let (folder, owner) = (disk.join("tablespace"), fs::metadata(&cluster.dir).unwrap());
            fs::create_dir(&folder).unwrap();
            std::os::unix::fs::chown(&folder, Some(std::os::unix::fs::MetadataExt::uid(&owner)), None)
                .unwrap();
            db.superuser().exec(&format!(
                "create tablespace small owner {} location '{}'",
                db.name,
                folder.display()
            ));
        }
        db.exec("create table parent (id int primary key); insert into parent values (1)");
        db.file("in/a.csv", numbered_csv(1..=ROWS / 2));
        db.file("in/b.csv", numbered_csv(ROWS / 2 + 1..=ROWS));
        let (proxy, random) = (db.proxy(), fastrand::Rng::with_seed(seed));
        Self { db, cluster, proxy, random, small_disk, duration: Duration::from_millis(500) }
    }

    /// Loads a new table through one to three faults, and gives those that struck.
    fn round(&mut self) -> Vec<Fault> {
        let way = self.random.choice(WAYS).unwrap();
        // Without a key, a doubled row would stay.
        let key = if self.random.bool() { "alter table t add primary key (id);" } else { "" };
        let space = if self.small_disk.is_some() { "small" } else { "" };
        self.db.exec(&format!(
            "set local default_tablespace = '{space}'; drop table if exists t;
             create table t (id int, note text, n bigint, parent int default 1 references parent); {key}
             create index on t (n); create index on t (lower(note)) where id > 5; comment on index t_n_idx is 'kept'"
        ));
        let schema = self.db.schema_dump();
        let load = format!("load in -t t --once --set n=@row --max-rate 40000 {way}");

        let mut struck = Vec::new();
        for _ in 0..self.random.usize(1..=3) {
            struck.extend(self.strike(&load));
            if self.random.u8(..4) == 0 {
                self.db.pghaul("recover").run().succeeds();
                assert_eq!(self.db.schema_dump(), schema, "after {struck:?} and recover: {load}");
            }
        }
        let started = Instant::now();
        let outcome = self.db.pghaul(&format!("{load} --json")).run();
        assert_eq!(outcome.code, 0, "after {struck:?}: {load}\n{outcome}");
        if outcome.json()["rows_inserted"] == ROWS {
            self.duration = started.elapsed();
        }
        let found = self.db.value("select count(*), count(distinct id), bool_and(n = id) from t");
        assert_eq!(found, format!("{ROWS}|{ROWS}|t"), "after {struck:?}: {load}");
        assert_eq!(self.db.schema_dump(), schema, "after {struck:?}: {load}");
        struck
    }

    /// `None` if the load ended first.
    fn strike(&mut self, load: &str) -> Option<Fault> {
        use Fault::*;
        let kinds = [Kill, TerminateBackend, StopServer, CutConnections, FullDisk];
        let fault = *self.random.choice(&kinds[..if self.small_disk.is_some() { 5 } else { 4 }]).unwrap();
        let (point, share) = (self.random.choice(POINTS).filter(|_| self.random.bool()), self.random.f64());
        let (victim, free_bytes) = (self.random.u32(..4), self.random.u64(..300_000));

        let paused = self.db.folder.path().join("paused");
        let run = self.db.pghaul(load).through(&self.proxy).env("PGHAUL_PAUSE_POINT", point.unwrap_or(""));
        let (mut running, due) = (run.spawn(), Instant::now() + self.duration.mul_f64(share));
        while !running.has_ended() && !paused.exists() && (point.is_some() || Instant::now() < due) {
            std::thread::sleep(Duration::from_millis(2));
        }
        if running.has_ended() {
            running.wait().succeeds();
            return None;
        }
        match fault {
            Kill => running.signal("KILL"),
            TerminateBackend => self.db.exec(&format!(
                "select pg_terminate_backend(pids[1 + {victim} % cardinality(pids)])
                 from (select array_agg(pid) from pg_stat_activity where application_name = 'pghaul') as ours (pids)"
            )),
            StopServer => self.cluster.crash(),
            CutConnections => self.proxy.cut(),
            FullDisk => fill(&self.ballast(), free_bytes),
        }
        let _ = fs::remove_file(&paused);
        self.mend(fault, running);
        let _ = fs::remove_file(&paused);
        Some(fault)
    }

    fn mend(&mut self, fault: Fault, running: Running) {
        if fault == Fault::StopServer {
            self.cluster.restart(&[]);
            self.db.reconnect();
        }
        let outcome = running.wait();
        if fault == Fault::FullDisk {
            fs::remove_file(self.ballast()).unwrap();
        }
        assert!([0, 2, 3, -9].contains(&outcome.code), "{fault:?}\n{outcome}");
        if outcome.code == 0 {
            self.db.assert_numbered(ROWS);
        }
    }

    fn ballast(&self) -> PathBuf {
        self.small_disk.as_ref().unwrap().join("ballast")
    }
}

/// Leaves `free_bytes` on the small disk. It writes too little to fill any other.
fn fill(ballast: &Path, free_bytes: u64) {
    let written = fs::write(ballast, vec![1; 64 << 20]);
    assert!(written.is_err(), "PGHAUL_SOAK_TMPFS must be smaller than 64 MB");
    let file = fs::OpenOptions::new().write(true).open(ballast).unwrap();
    file.set_len(file.metadata().unwrap().len().saturating_sub(free_bytes)).unwrap();
}
