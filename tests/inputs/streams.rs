//! Inputs that can be read once, and files that don't stay as they were.

use std::fs;
use std::io::Write;

use crate::packing::{csv, deflated, gzip, holds, one, zip, zstd};
use crate::support::Run;
use crate::{loaded, table};

#[test]
fn stdin_is_streamed_and_only_a_zip_is_spooled() {
    let db = table();
    let text = csv(1..=9000);
    let archive = zip(&[deflated("a.csv", &text)]);
    for content in [text.clone().into(), gzip(&text), zstd(&text)] {
        db.pghaul("load - -t t").env("TMPDIR", "missing").stdin(content).run().succeeds();
        holds(&db, &text);
    }
    db.pghaul("load - -t t").stdin(&archive).run().succeeds().says("temporary file");
    holds(&db, &text);
    assert_eq!(db.folder.names(), [""; 0]);
    db.pghaul("load - -t t").env("TMPDIR", "missing").stdin(&archive).run().says("in missing (TMPDIR)");
}

#[test]
fn one_writer_may_fill_several_fifos_in_turn() {
    let db = table();
    Run::new("mkfifo", db.folder.path()).args(["a", "b"]).run().succeeds();
    let folder = db.folder.path().to_owned();
    let writer = std::thread::spawn(move || {
        fs::write(folder.join("a"), csv(1..=9000)).unwrap();
        fs::write(folder.join("b"), gzip(one(9001))).unwrap();
    });
    loaded(&db, "a b");
    writer.join().unwrap();
    holds(&db, &csv(1..=9001));
}

#[test]
fn a_file_that_changes_during_the_load_is_an_error() {
    let db = table();
    let changes: [fn(&std::path::Path); 2] = [
        |path| fs::File::options().append(true).open(path).unwrap().write_all(b"3,c\n").unwrap(),
        |path| {
            fs::write(path.with_extension("new"), one(3)).unwrap();
            fs::rename(path.with_extension("new"), path).unwrap();
        },
    ];
    for change in changes {
        let path = db.file("b.csv", one(2));
        let mut running = db.pghaul("load - b.csv -t t").spawn();
        running.write(csv(1..=9000));
        db.wait_until(
            "exists (select from pg_locks where relation = 't'::regclass and pid <> pg_backend_pid())",
        );
        change(&path);
        drop(running.take_stdin());
        running.wait().exits(3).says("b.csv").says("it changed while it was being loaded");
        assert_eq!(db.count("t"), 0);
    }
}
