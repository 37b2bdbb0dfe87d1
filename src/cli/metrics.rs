//! `--metrics-file`: Prometheus text format, for node_exporter's textfile collector.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::SystemTime;

use crate::load::Summary;
use crate::model::Counts;

/// Replaces the file in one step, so that a collector never reads half of it.
pub fn write(path: &Path, exit_code: u8, loads: &[Summary]) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // The collector usually runs as another user, and the file holds no data of the table's.
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(folder)?;
    file.write_all(text(exit_code, loads).as_bytes())?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

fn text(exit_code: u8, loads: &[Summary]) -> String {
    // A series may stand only once, and a job may load one table twice.
    let mut tables: BTreeMap<String, (Counts, f64)> = BTreeMap::new();
    for load in loads {
        let name = load.table.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let (counts, seconds) = tables.entry(format!("{{table=\"{name}\"}}")).or_default();
        *counts += load.counts;
        *seconds += load.seconds;
    }
    let mut text = String::new();
    let mut gauge = |name: &str, help: &str, value: &dyn Fn(&Counts, f64) -> f64| {
        let _ = writeln!(text, "# HELP pghaul_{name} {help}\n# TYPE pghaul_{name} gauge");
        if tables.is_empty() {
            let _ = writeln!(text, "pghaul_{name} {}", value(&Counts::default(), 0.0));
        }
        for (labels, (counts, seconds)) in &tables {
            let _ = writeln!(text, "pghaul_{name}{labels} {}", value(counts, *seconds));
        }
    };
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as f64;
    gauge("success", "1 if the run finished, with or without rejected rows.", &|_, _| {
        f64::from(matches!(exit_code, 0 | 4))
    });
    gauge("exit_code", "The run's exit code.", &|_, _| f64::from(exit_code));
    gauge("last_run_timestamp_seconds", "When the run ended.", &|_, _| now);
    gauge("duration_seconds", "How long the load took.", &|_, seconds| seconds);
    gauge("rows_read", "Rows read from the input.", &|counts, _| counts.rows_read as f64);
    gauge("rows_inserted", "Rows inserted and committed.", &|counts, _| counts.rows_inserted as f64);
    gauge("rows_updated", "Rows updated and committed.", &|counts, _| counts.rows_updated as f64);
    gauge("rows_unchanged", "Rows that the table already had.", &|counts, _| counts.rows_unchanged as f64);
    gauge("rows_deleted", "Rows deleted from the table.", &|counts, _| counts.rows_deleted as f64);
    gauge("rows_skipped", "Rows skipped or filtered out.", &|counts, _| counts.rows_skipped as f64);
    gauge("rows_rejected", "Bad rows set aside.", &|counts, _| counts.rows_rejected as f64);
    text
}
