//! The project's own rules: its docs are true, and its imports go one way.

#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};

use support::{Db, Folder, Run};

/// Each folder of `src/` may import only those before it.
const LAYERS: [&str; 18] = [
    "model",
    "options",
    "source",
    "unpack",
    "format",
    "map",
    "encode",
    "pg",
    "copy",
    "journal",
    "pipeline",
    "plan",
    "load",
    "inventory",
    "sped",
    "bench",
    "job",
    "cli",
];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files(pattern: &str) -> Vec<(PathBuf, String)> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(root().to_str().unwrap()));
    let read = |path: PathBuf| (path.clone(), fs::read_to_string(path).unwrap());
    let found: Vec<_> = glob::glob(&pattern).unwrap().map(|path| read(path.unwrap())).collect();
    assert!(!found.is_empty(), "nothing matches {pattern}");
    found
}

#[test]
fn no_stage_imports_a_later_one_and_only_the_command_line_prints() {
    for (index, layer) in LAYERS.iter().enumerate() {
        for (path, code) in files(&format!("src/{layer}/**/*.rs")) {
            for later in &LAYERS[index + 1..] {
                assert!(!code.contains(&format!("crate::{later}::")), "{} imports {later}", path.display());
            }
            let prints = ["println!", "print!(", "stdout()", "stderr()", "process::exit"]
                .iter()
                .any(|call| code.contains(call));
            // Fail points exist only in debug builds.
            assert!(
                *layer == "cli" || path.ends_with("fail_point.rs") || !prints,
                "{} prints or exits",
                path.display()
            );
        }
    }
}

#[test]
fn the_flag_reference_is_current() {
    let generated = Folder::new().pghaul("generate markdown").run().succeeds().stdout;
    let page = fs::read_to_string(root().join("docs/flags.md")).unwrap();
    assert!(page == generated, "run: cargo run -- generate markdown > docs/flags.md");
}

#[test]
fn links_between_the_pages_lead_somewhere() {
    for (path, page) in files("*.md").into_iter().chain(files("docs/*.md")) {
        let targets = page.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(path.with_file_name("").join(target).exists(), "{} links to {target}", path.display());
        }
    }
}

#[test]
fn the_commands_in_the_readme_work() {
    let db = Db::new();
    db.exec("create table flights (carrier text, delay int); create table events (id int primary key, note text); create table stock (like events including all)");
    db.file("flights.csv", "carrier,delay\nUA,NA\nAA,5\n");
    Run::new("zip", db.folder.path()).args(["-q", "flights.csv.zip", "flights.csv"]).run().succeeds();
    for name in ["exports/a.csv", "events.csv", "stock.csv", "stock-today.csv"] {
        db.file(name, "id,note\n1,a\n2,b\n");
    }
    Run::new("gzip", db.folder.path()).arg("events.csv").run().succeeds();

    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    let commands: Vec<&str> = readme.lines().filter_map(|line| line.strip_prefix("pghaul load ")).collect();
    assert!(commands.len() >= 4);
    for command in commands {
        db.pghaul(&format!("load {}", command.split(" #").next().unwrap())).run().succeeds();
    }
    for table in ["flights", "orders", "events", "stock"] {
        assert_eq!(db.count(table), 2, "{table}");
    }
}
