//! `--metrics-file`: Prometheus text format, for node_exporter's textfile collector.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::SystemTime;

use super::console::say;
use crate::load::Summary;
use crate::model::Counts;

/// The exit code speaks of the table, and a script must not load again because of this file. So a
/// failure here is only a warning.
pub fn write(path: &Path, exit_code: u8, loads: &[(String, Summary)]) {
    if let Err(cause) = replace(path, &text(exit_code, loads)) {
        say(&format!("warning: cannot write the metrics to {}: {cause}", path.display()));
    }
}

/// Whether something else than pghaul's metrics lies there.
pub fn is_other_file(path: &Path) -> bool {
    const START: &[u8; 14] = b"# HELP pghaul_";
    let mut start = [0; START.len()];
    let is_own = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    path.exists() && !(is_own && start == *START)
}

/// In one step, so that a collector never reads half of it.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    // /dev/stdout may lead to a log.
    let is_stream = path.parent().is_some_and(|folder| folder == "/dev" || folder == "/dev/fd");
    if is_stream || path.exists() && !path.is_file() {
        return File::options().append(true).open(path)?.write_all(text.as_bytes());
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    // The collector usually runs as another user, and the file holds no data of the table's.
    file.as_file().set_permissions(Permissions::from_mode(0o644))?;
    file.write_all(text.as_bytes())?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

fn text(exit_code: u8, loads: &[(String, Summary)]) -> String {
    // A series may stand only once, and a job may load one table twice.
    let mut tables: BTreeMap<String, (Counts, f64)> = BTreeMap::new();
    for (table, load) in loads {
        let name = table.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let (counts, seconds) = tables.entry(format!("{{table=\"{name}\"}}")).or_default();
        *counts += match load.dry_run {
            true => Counts { rows_inserted: 0, rows_updated: 0, rows_deleted: 0, ..load.counts },
            false => load.counts,
        };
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
