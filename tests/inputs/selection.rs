//! Which files are loaded, and in which order.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use crate::packing::{deflated, gzip, one, zip, zstd};
use crate::{loaded, refused, table};

#[test]
fn a_folder_gives_its_data_files_in_byte_order() {
    let db = table();
    db.file("in/B.CSV", one(1));
    db.file("in/a.csv.gz", gzip(one(2)));
    db.file("in/a/deep/x.csv.zst", zstd(one(3)));
    db.file("in/b.zip", zip(&[deflated("z.csv", one(5)), deflated("y.csv", one(4))]));
    db.file("in/c.csv.zip", zip(&[deflated("export", one(6))]));
    db.file("in/manual.zip", zip(&[deflated("readme.txt", "text")]));
    for junk in ["readme.txt", ".old.csv", ".git/x.csv", "__MACOSX/a.csv", "t.rejects.csv"] {
        db.file(&format!("in/{junk}"), one(0));
    }
    db.file("last.dat", one(7));
    let (ids, outcome) = loaded(&db, "in last.dat");
    assert_eq!(ids, "1,2,3,4,5,6,7");
    outcome.says("left out 6 files").says("in/readme.txt").says("in/manual.zip:readme.txt");
    assert_eq!(loaded(&db, "last.dat in/B.CSV").0, "7,1");
}

#[test]
fn other_files_are_taken_only_where_there_is_no_data_file() {
    let db = table();
    db.file("texts/a.txt", one(1));
    db.file("texts/b.pdf", "%PDF");
    assert_eq!(loaded(&db, "texts").0, "1");
    db.file("unload/000.gz", gzip(one(2)));
    db.file("unload/manifest", "{}");
    assert_eq!(loaded(&db, "unload").0, "2");
    db.file("only.zip", zip(&[deflated("export.dat", one(3)), deflated("__MACOSX/._export.dat", "x")]));
    assert_eq!(loaded(&db, "only.zip").0, "3");
}

#[test]
fn member_chooses_by_path_or_by_name() {
    let db = table();
    let members =
        [deflated("gtfs/stops.txt", one(1)), deflated("gtfs/trips.txt", one(2)), deflated("a.csv", one(3))];
    db.file("in/feed.zip", zip(&members));
    db.file("in/stops.txt", one(4));
    assert_eq!(loaded(&db, "in/feed.zip --member stops.txt").0, "1");
    assert_eq!(loaded(&db, "in/feed.zip --member 'gtfs/*'").0, "1,2");
    assert_eq!(loaded(&db, "in --member stops.txt --member '*.csv'").0, "3,1,4");
    refused(&db, "in/feed.zip --member stop.txt", "nothing in in/feed.zip matches --member")
        .says("gtfs/stops.txt");
}

#[test]
fn globs_match_as_in_a_shell_and_no_file_twice() {
    let db = table();
    db.file("in/2.dat", one(2));
    db.file("in/10.dat", one(1));
    db.file("in/.hidden.dat", one(0));
    db.file("in/sub/3.csv", one(3));
    db.file("odd[1].csv", one(4));
    assert_eq!(loaded(&db, "'in/*.dat'").0, "1,2");
    assert_eq!(loaded(&db, "'in/**/*'").0, "1,2,3");
    assert_eq!(loaded(&db, "'odd[1].csv'").0, "4");
    assert_eq!(loaded(&db, "'**/*.dat' 'in/*/'").0, "1,2,3");
    assert_eq!(loaded(&db, "'./*/.hid*'").0, "0");
    assert_eq!(loaded(&db, &format!("'{}/*/sub/?.csv'", db.folder.path().display())).0, "3");
}

#[test]
fn a_file_that_arguments_name_twice_is_pointed_out() {
    let db = table();
    db.file("in/a.csv", one(1));
    let (ids, outcome) = loaded(&db, "in in/a.csv");
    assert_eq!(ids, "1,1");
    outcome.says("in/a.csv is named more than once");
}

#[test]
fn an_argument_that_matches_nothing_is_refused() {
    let db = table();
    db.file("good.csv", one(1));
    db.file("docs/a.pdf", "%PDF");
    db.file("empty.zip", zip(&[]));
    for (argument, message) in [
        ("nope.csv", "nope.csv: it does not exist"),
        ("'*.tsv'", "found no files in *.tsv"),
        ("docs", "--member"),
        ("empty.zip", "found no files in empty.zip"),
        ("'a[.csv'", "not a valid glob"),
        ("- -", "named more than once"),
    ] {
        refused(&db, &format!("good.csv {argument}"), message).exits(1);
    }
}

#[test]
fn links_are_followed_once_and_a_broken_one_matters_only_if_wanted() {
    let db = table();
    let folder = db.file("in/a.csv", one(1)).with_file_name("");
    symlink(db.file("elsewhere/b.csv", one(2)), folder.join("b.csv")).unwrap();
    symlink(&folder, folder.join("loop")).unwrap();
    symlink("gone", folder.join("notes.md")).unwrap();
    assert_eq!(loaded(&db, "in").0, "1,2");
    symlink("gone", folder.join("c.csv")).unwrap();
    refused(&db, "in", "in/c.csv: it does not exist");
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "its file system takes only UTF-8 names")]
fn names_need_not_be_utf8_and_cannot_act_on_a_terminal() {
    let db = table();
    let folder = db.file("in/\x1b[2J.pdf", "").with_file_name("");
    std::fs::write(folder.join(OsStr::from_bytes(b"caf\xe9.csv")), one(1)).unwrap();
    let (ids, outcome) = loaded(&db, "in");
    assert_eq!(ids, "1");
    outcome.never_says("\x1b");
    assert_eq!(loaded(&db, "'in/*.csv'").0, "1");
}

#[test]
fn thousands_of_files_need_few_descriptors_and_one_short_notice() {
    let db = table();
    for id in 1..=1500 {
        db.file(&format!("in/{id}.csv"), one(id));
        db.file(&format!("in/{id}.md5"), "");
    }
    let script =
        format!("ulimit -n 64 && exec '{}' load in -t t -d {}", env!("CARGO_BIN_EXE_pghaul"), db.url());
    let outcome = crate::support::Run::new("sh", db.folder.path()).args(["-c", &script]).run().succeeds();
    assert!(outcome.says("and 1,492 more").stderr.len() < 1000);
    assert_eq!(db.value("select count(distinct id), count(*) from t"), "1500|1500");
}

#[test]
fn urls_that_are_no_inputs_are_refused_without_their_secrets() {
    let db = table();
    for (url, message) in [
        ("postgresql://u:hunter2@127.0.0.1/db", "pass it to -d"),
        ("'host=127.0.0.1 password=hunter2'", "pass it to -d"),
        ("' ftp://u:hunter2@127.0.0.1/a.csv'", "ftp:// URL is not supported"),
        ("url=http://u:hunter2@127.0.0.1/a.csv", "is not valid"),
        ("ftp://u:hunter2@127.0.0.1/a.csv", "ftp:// URL is not supported"),
        ("s3://key:hunter2@bucket/a.csv", "no valid bucket"),
        ("http://u:hunter2/x@127.0.0.1/a.csv", "is not valid"),
    ] {
        refused(&db, url, message).exits(1).never_says("hunter2");
        assert!(!format!("{:?}", pghaul::Origin::new(url)).contains("hunter2"));
    }
}
