//! Generated inputs, cached in one folder per data set and size.
//!
//! A folder holds `table.sql` and `data.csv`, and whichever [`DERIVED`] files some command has named.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use tpchgen::csv::LineItemCsv;
use tpchgen::generators::LineItemGenerator;

use crate::contenders::psql;

#[derive(Clone)]
pub struct Data {
    pub name: &'static str,
    /// The column list of `CREATE TABLE`.
    pub columns: String,
    pub source: Source,
}

#[derive(Clone)]
pub enum Source {
    /// TPC-H lineitem, at this fraction of the scale.
    Lineitem(f64),
    /// So many rows at scale 1, from a select list over the row number `i`. No value holds a line end.
    Query(u64, String),
    /// As `Query`, at any scale.
    FixedQuery(u64, String),
}

/// A command that cuts `data.csv` into so many files, each with the header.
macro_rules! split_into {
    ($files:literal) => {
        concat!(
            r#"mkdir "$OUT" && split -d -a 4 --additional-suffix .csv -n l/"#,
            $files,
            r#" --filter '{ [ "${FILE##*/}" = 0000.csv ] || head -n 1 data.csv; cat; } >"$FILE"' data.csv "$OUT/""#
        )
    };
}

/// Files made from `data.csv` by a command that writes `$OUT`. A file comes after those that it needs.
const DERIVED: &[(&str, &str)] = &[
    ("data.zip", r#"zip -q "$OUT" data.csv"#),
    ("data.gz", r#"gzip -c data.csv >"$OUT""#),
    (
        "data.jsonl",
        r#"psql -XAtq -v ON_ERROR_STOP=1 -v FETCH_COUNT=10000 -o "$OUT" -c 'set search_path = pg_temp' \
           -f table.sql -c '\copy t from data.csv csv header' -c 'select row_to_json(t) from t'"#,
    ),
    ("many-files", split_into!("5000")),
    ("split-csv", split_into!("$(nproc)")),
    (
        "split-binary",
        r#"mkdir "$OUT" && for part in split-csv/*; do
             psql -Xq -v ON_ERROR_STOP=1 -c 'set search_path = pg_temp' -f table.sql \
               -c "\\copy t from $part csv header" -c "\\copy t to $OUT/$(basename $part .csv) (format binary)" || exit
           done"#,
    ),
    // An S3 Inventory report of 20 files, from rows in which no value holds a comma.
    (
        "report",
        r#"mkdir -p "$OUT/data" "$OUT/2024-06-02T01-00Z" &&
           split -d -n l/20 --filter 'sed "/^bucket,/d; s/,/\",\"/g; s/.*/\"&\"/" | gzip >"$FILE.csv.gz"' data.csv "$OUT/data/" &&
           cd "$OUT/2024-06-02T01-00Z" && files=$(for file in ../data/*; do
             printf '{"key": "%s", "size": %s, "MD5checksum": "%.32s"}\n' $file $(wc -c <$file) "$(md5sum <$file)"
           done | paste -sd,) &&
           printf '{"sourceBucket": "example-bucket", "fileFormat": "CSV", "fileSchema": "%s", "files": [%s]}' \
             "$(head -n 1 ../../data.csv)" "$files" >manifest.json &&
           md5sum <manifest.json | head -c 32 >manifest.checksum"#,
    ),
    // The rest are for lineitem, whose 4th field ends its key and whose 5th is the quantity.
    ("snapshot.csv", r#"awk -F, -v OFS=, 'NR % 100 == 0 { $5 += 1 } 1' data.csv >"$OUT""#),
    ("changed.csv", r#"awk 'NR == 1 || NR % 100 == 0' snapshot.csv >"$OUT""#),
    ("delta.csv", r#"awk -F, -v OFS=, 'NR > 60001 { exit } NR % 2 == 0 { $4 += 10 } 1' changed.csv >"$OUT""#),
    ("bad-values.csv", r#"awk -F, -v OFS=, 'NR % 1000 == 0 { $5 = "x" } 1' data.csv >"$OUT""#),
    ("bad-checks.csv", r#"awk -F, -v OFS=, 'NR % 1000 == 0 { $5 = -1 } 1' data.csv >"$OUT""#),
    ("good-rows.csv", r#"awk 'NR % 1000' data.csv >"$OUT""#),
];

impl Data {
    pub fn create_table(&self) -> String {
        format!("create table t ({})", self.columns)
    }

    /// Makes what `commands` read, and gives the folder. `shell` prepares a command that can
    /// reach a server.
    pub fn prepare(
        &self,
        cache: &Path,
        scale: f64,
        commands: &str,
        shell: impl Fn(&str) -> Command,
    ) -> PathBuf {
        let (size, select) = match &self.source {
            Source::Lineitem(fraction) => (fraction * scale, ""),
            Source::Query(rows, select) => ((*rows as f64 * scale).ceil(), select.as_str()),
            Source::FixedQuery(rows, select) => (*rows as f64, select.as_str()),
        };
        let recipe = blake3::hash(format!("{}{select}", self.columns).as_bytes()).to_hex();
        let folder =
            std::path::absolute(cache.join(format!("{}-{size}-{}", self.name, &recipe[..6]))).unwrap();
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("table.sql"), self.create_table()).unwrap();

        let run = |command: &str, out: &Path| {
            let status = shell(command).current_dir(&folder).env("OUT", out.file_name().unwrap()).status();
            assert!(status.unwrap().success(), "failed: {command}");
        };
        make(&folder, "data.csv", |out| match self.source {
            Source::Lineitem(_) => write_lineitem(out, size),
            _ => run(&query_to_csv(select, size), out),
        });
        if commands.contains("data.parquet") {
            make(&folder, "data.parquet", |out| crate::parquet_file::write_lineitem(out, size));
        }
        for (name, command) in needed_files(commands) {
            make(&folder, name, |out| run(command, out));
        }
        folder
    }
}

/// Reads the files that `command` names, so that no contender waits for the disk to deliver them.
pub fn cache_inputs(folder: &Path, command: &str) {
    let is_named = |path: &PathBuf| command.contains(path.file_name().unwrap().to_str().unwrap());
    let mut paths: Vec<PathBuf> = entries(folder).filter(is_named).collect();
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(entries(&path));
        } else {
            std::io::copy(&mut File::open(path).unwrap(), &mut std::io::sink()).unwrap();
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn needed_files(commands: &str) -> Vec<(&'static str, &'static str)> {
    let mut needed: Vec<(&str, &str)> = Vec::new();
    for &(name, command) in DERIVED.iter().rev() {
        if commands.contains(name) || needed.iter().any(|(_, later)| later.contains(name)) {
            needed.insert(0, (name, command));
        }
    }
    needed
}

/// Writes under another name first, so that an interrupted run leaves nothing half made.
fn make(folder: &Path, name: &str, write: impl FnOnce(&Path)) {
    let (path, partial) = (folder.join(name), folder.join(format!("partial-{name}")));
    if !path.exists() {
        eprintln!("making {}", path.display());
        let _ = fs::remove_dir_all(&partial).or_else(|_| fs::remove_file(&partial));
        write(&partial);
        fs::rename(partial, path).unwrap();
    }
}

fn query_to_csv(select: &str, rows: f64) -> String {
    let copy = format!("copy (select {select} from generate_series(1, {rows}) i) to stdout csv header");
    format!("{} >\"$OUT\"", psql(&["do 'begin perform setseed(0); end'", "set timezone = 'UTC'", &copy]))
}

fn write_lineitem(path: &Path, scale: f64) {
    let mut out = BufWriter::with_capacity(1 << 20, File::create(path).unwrap());
    writeln!(out, "{}", LineItemCsv::header()).unwrap();
    for item in LineItemGenerator::new(scale, 1, 1).iter() {
        writeln!(out, "{}", LineItemCsv::new(item)).unwrap();
    }
    out.flush().unwrap();
}
