//! Stopping the binary at its fail points, and data in which a lost or doubled row shows.

use std::fmt::Write;
use std::ops::RangeInclusive;

use super::{Db, Run, Running, wait_for};

/// A CSV of `id,note`. About 10,000 of its rows fill a chunk.
pub fn numbered_csv(ids: RangeInclusive<u64>) -> String {
    let mut csv = String::from("id,note\n");
    ids.for_each(|id| writeln!(csv, "{id},the note of row {id}").unwrap());
    csv
}

impl Db {
    /// Table `t` holds each of the ids from 1 to `rows` once.
    #[track_caller]
    pub fn assert_numbered(&self, rows: u64) {
        let found = self.value("select count(*), count(distinct id), coalesce(max(id), 0) from t");
        assert_eq!(found, format!("{rows}|{rows}|{rows}"));
    }

    /// Runs until the fail point, such as `after-commit:2`, and dies there.
    #[track_caller]
    pub fn die_at(&self, point: &str, arguments: &str) {
        self.pghaul(arguments).env("PGHAUL_FAIL_POINT", point).run().exits(137);
    }

    /// Starts `run`, and returns once it waits at the fail point.
    #[track_caller]
    pub fn pause_at(&self, point: &str, run: Run) -> Running {
        let mut running = run.env("PGHAUL_PAUSE_POINT", point).spawn();
        wait_for(point, || self.folder.path().join("paused").exists() || running.has_ended());
        assert!(!running.has_ended(), "it ended before {point}: {}", running.stderr());
        running
    }

    pub fn go_on(&self) {
        std::fs::remove_file(self.folder.path().join("paused")).unwrap();
    }

    /// The states of the runs that `pghaul status` shows, the newest first.
    #[track_caller]
    pub fn run_states(&self) -> Vec<String> {
        let status = self.pghaul("status --json").run().succeeds().json();
        status["runs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|run| run["state"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Waits until the server has noticed that every pghaul is gone.
    pub fn wait_for_pghaul_to_leave(&self) {
        self.wait_until(
            "not exists (select from pg_stat_activity where datname = current_database() and application_name = 'pghaul')",
        );
    }
}
