//! The files that a load writes. The program runs with a umask that protects nothing.

use std::fs;
use std::io::{Cursor, Write};
use std::os::unix::fs::{MetadataExt, symlink};

use crate::support::{Db, wait_for};
use crate::{capped, table};

fn mode(db: &Db, name: &str) -> u32 {
    fs::metadata(db.folder.path().join(name)).unwrap().mode() & 0o777
}

#[test]
#[cfg(target_os = "linux")]
fn a_temporary_file_is_private_and_goes_with_a_killed_program() {
    let db = table();
    let folder = db.folder.path().canonicalize().unwrap();
    for (arguments, start) in [
        ("load - -t t", "PK\x03\x04"),
        ("sped load -", "|0000|019|0|01012025|31012025|A|00000000000100||CE|0|2304400|||A|1|\n"),
    ] {
        let mut running = capped(&db, arguments).spawn();
        running.write(start.to_owned() + &"x".repeat(500_000));
        let temporary = || {
            let open = fs::read_dir(format!("/proc/{}/fd", running.id())).unwrap();
            let mut paths = open.map(|entry| entry.unwrap().path());
            paths.find(|path| fs::read_link(path).is_ok_and(|target| target.starts_with(&folder)))
        };
        wait_for("a temporary file", || temporary().is_some());
        let file = fs::metadata(temporary().unwrap()).unwrap();
        assert_eq!(file.nlink(), 0, "{arguments}: it has a name, by which others could open it");
        running.signal("KILL");
        running.wait().exits(-9);
        assert_eq!(db.folder.names(), [""; 0]);
    }
}

#[test]
fn reject_files_are_private_and_never_follow_a_link() {
    let db = table();
    db.file("t.csv", "id,note\n1,a\nx,b\n");
    db.file("precious", "kept");
    symlink("precious", db.folder.path().join("t.rejects.csv.jsonl")).unwrap();
    capped(&db, "load t.csv -t t --max-rejects 1").run().exits(4);
    assert_eq!(db.folder.read("precious"), "kept");
    assert_eq!(["t.rejects-2.csv", "t.rejects-2.csv.jsonl"].map(|name| mode(&db, name)), [0o600; 2]);
}

#[test]
fn names_of_members_and_tables_never_become_paths() {
    let db = Db::new();
    db.exec(r#"create table "in/../x" (id int)"#);
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("in/member.csv", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(b"id\n1\nx\n").unwrap();
    db.file("in/a.zip", zip.finish().unwrap().into_inner());
    capped(&db, r#"load in/a.zip -t '"in/../x"' --max-rejects 1"#).run().exits(4);
    assert_eq!(db.folder.names(), ["_in____x_.rejects.csv", "_in____x_.rejects.csv.jsonl", "in"]);
    assert_eq!(fs::read_dir(db.folder.path().join("in")).unwrap().count(), 1);
}
