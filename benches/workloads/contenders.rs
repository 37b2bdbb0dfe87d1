//! The loaders. Each is a shell command that runs in the data's folder and fills the table `t`.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Options;

const PSQL: &str = "psql -Xq -v ON_ERROR_STOP=1";
/// pghaul analyzes a table that it has filled, so everyone else does too.
pub const ANALYZE: &str = "analyze t";

#[derive(Clone)]
pub struct Contender {
    pub name: &'static str,
    pub command: String,
    /// Tells pghaul's builds and settings apart.
    variant: String,
    /// Succeeds where an optional loader is installed.
    probe: Option<String>,
}

impl Contender {
    pub fn new(name: &'static str, steps: &[String]) -> Self {
        Self { name, command: steps.join(" && "), variant: String::new(), probe: None }
    }

    pub fn label(&self) -> String {
        format!("{}{}", self.name, self.variant)
    }

    pub fn is_installed(&self) -> bool {
        let succeeds = |probe| Command::new("sh").arg("-c").arg(probe).output().unwrap().status.success();
        self.probe.as_ref().is_none_or(succeeds)
    }

    /// A floor has no client: the server reads its own disk, which takes a superuser.
    pub fn is_floor(&self) -> bool {
        self.name == "floor"
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// One psql session. The shell expands variables in the statements.
pub fn psql(statements: &[&str]) -> String {
    statements.iter().fold(PSQL.to_owned(), |command, sql| format!("{command} -c {}", quoted(sql)))
}

/// Runs the commands side by side. The row check catches one that fails.
pub fn at_once(commands: &[String]) -> String {
    format!("{{ {} & wait; }}", commands.join(" & "))
}

fn for_each_at_once(folder: &str, statement: &str) -> String {
    format!("{{ for part in {folder}/*; do {} & done; wait; }}", psql(&[statement]))
}

pub fn copy_from(file: &str) -> String {
    format!("\\copy t from {file} csv header")
}

pub fn psql_copy(file: &str) -> Contender {
    Contender::new("psql", &[psql(&[&copy_from(file), ANALYZE])])
}

/// psql behind a program that writes the CSV, such as `unzip -p data.zip`.
pub fn psql_piped(producer: &str) -> Contender {
    Contender::new("psql", &[format!("{producer} | {}", psql(&[&copy_from("pstdin"), ANALYZE]))])
}

/// One session and one transaction for a whole folder.
pub fn psql_each_file() -> Contender {
    let copies = format!("printf '\\\\copy t from %s csv header\\n' many-files/*; echo '{ANALYZE}'");
    Contender::new("psql", &[format!("{{ {copies}; }} | {PSQL} -1 -f -")])
}

/// One `\copy` per core, on a file that was split beforehand.
pub fn psql_split() -> Contender {
    let copies = for_each_at_once("split-csv", "\\copy t from $part csv header");
    Contender::new("psql-split", &[copies, psql(&[ANALYZE])])
}

/// One backend per core reads ready-made binary COPY files; then the steps of `finish` run.
pub fn floor(finish: &[String]) -> Contender {
    let copies = for_each_at_once("split-binary", "copy t from '$PWD/$part' (format binary)");
    Contender::new("floor", &[&[copies], finish].concat())
}

/// DuckDB's Python package with its postgres extension, which this never downloads.
pub fn duckdb() -> Contender {
    let run = |sql: &str| {
        let sql = quoted(&format!("set autoinstall_known_extensions = false; load postgres; {sql}"));
        format!("python3 -c 'import duckdb, sys; duckdb.execute(sys.argv[1])' {sql}")
    };
    let load = run("attach '' as pg (type postgres); copy pg.t from 'data.csv' (header)");
    Contender { probe: Some(run("")), ..Contender::new("duckdb", &[load, psql(&[ANALYZE])]) }
}

pub fn pgloader(options: &str) -> Contender {
    let load = format!(
        "pgloader --root-dir \"$TMPDIR/\" --type csv --with 'skip header = 1' \
         --with \"fields terminated by ','\" {options} data.csv \
         \"postgresql://$PGUSER@$PGHOST:$PGPORT/$PGDATABASE?tablename=t\""
    );
    let probe = Some("command -v pgloader".to_owned());
    Contender { probe, ..Contender::new("pgloader", &[load, psql(&[ANALYZE])]) }
}

fn load_command(program: &Path, arguments: &str) -> String {
    format!("{} {arguments} -t t", shlex::try_quote(program.to_str().unwrap()).unwrap())
}

/// The checkout's pghaul, through its Rust API, if that has the command.
pub fn library(arguments: &str) -> Option<Contender> {
    let command = load_command(&std::env::current_exe().unwrap(), arguments);
    arguments.starts_with(crate::library::COMMAND).then(|| Contender::new("library", &[command]))
}

/// pghaul as its own baseline, on a plainer file with the same rows.
pub fn pghaul_on(name: &'static str, file: &str) -> Contender {
    Contender::new(name, &[format!("\"$PGHAUL\" load {file} -t t")])
}

/// The builds of pghaul to time. Commands find the first one in `$PGHAUL`.
pub fn binaries(options: &Options) -> Vec<PathBuf> {
    if options.binary.is_empty() {
        return vec![env!("CARGO_BIN_EXE_pghaul").into()];
    }
    options
        .binary
        .iter()
        .map(|path| options.relative_to.join(path).canonicalize().expect("--binary"))
        .collect()
}

/// Each build of pghaul with each set of extra flags.
pub fn pghaul_variants(arguments: &str, options: &Options) -> Vec<Contender> {
    let binaries = binaries(options);
    let no_flags = [String::new()];
    let flag_sets = if options.with.is_empty() { &no_flags[..] } else { &options.with };
    let mut variants = Vec::new();
    for (index, binary) in binaries.iter().enumerate() {
        let build = if binaries.len() > 1 { format!(" #{}", index + 1) } else { String::new() };
        for flags in flag_sets {
            let command = format!("{} {flags}", load_command(binary, arguments));
            let variant = format!("{build} {flags}").trim_end().to_owned();
            variants.push(Contender { variant, ..Contender::new("pghaul", &[command]) });
        }
    }
    variants
}
