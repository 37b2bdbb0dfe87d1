//! Objects, prefixes, globs and zips.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::packing::{csv, deflated, gzip, holds, one, stored, table, zip};
use crate::store::{Reply, Store};
use crate::support::wait_for;

#[test]
fn a_zip_is_read_by_ranges_and_only_where_it_is_wanted() {
    let (db, store) = (table(), Store::start());
    let text = csv(1..=70_000);
    let archive = zip(&[stored("video.mp4", vec![0; 20 << 20]), stored("a.csv", &text)]);
    store.put("a.zip", &archive);
    for url in store.urls("a.zip") {
        store.load(&db, &url).run().succeeds().says("left out").never_says("temporary");
        holds(&db, &text);
        let ranges = store.take_requests().into_iter().map(|request| request.range().unwrap());
        assert!(ranges.map(|(start, end)| end - start).sum::<usize>() < text.len() + (2 << 20));
    }
}

#[test]
fn small_members_share_requests() {
    let (db, store) = (table(), Store::start());
    let mut members: Vec<_> = (1..=600).map(|id| deflated(&format!("{id:03}.csv"), one(id))).collect();
    members.push(stored("video.mp4", vec![0; 20 << 20]));
    store.put("a.zip", zip(&members));
    store.load(&db, "s3://b/a.zip").run().succeeds();
    holds(&db, &csv(1..=600));
    assert!(store.take_requests().len() < 10);
}

#[test]
fn small_objects_are_fetched_once_and_ahead_even_when_they_load_in_order() {
    let (db, store) = (table(), Store::start());
    (1..=60).for_each(|id| store.put(&format!("in/{id:02}.csv"), one(id)));
    let later_one_asked = AtomicBool::new(false);
    store.behave(move |store, request| {
        later_one_asked.fetch_or(request.path.ends_with("40.csv"), Ordering::Relaxed);
        if request.path.ends_with("30.csv") {
            wait_for("a later request", || later_one_asked.load(Ordering::Relaxed));
        }
        store.answer(request)
    });
    store.load(&db, "s3://b/in/ -1").run().succeeds();
    holds(&db, &csv(1..=60));
    assert_eq!(store.take_requests().len(), 1 + 60);
}

#[test]
fn a_prefix_is_listed_past_its_first_page() {
    let (db, store) = (table(), Store::start());
    (0..1200).for_each(|n| store.put(&format!("in/{n}.md5"), "x"));
    store.put("in/", "");
    store.put("in/0.csv", one(1));
    store.put("in/z.csv/", "");
    store.put("in/z.csv/part.csv.gz", gzip(one(2)));
    store.put("input.csv", one(0));
    for url in ["s3://b/in", "gs://b/in/"] {
        store.load(&db, url).run().succeeds().says("left out 1,200 files");
        holds(&db, &csv(1..=2));
    }
}

#[test]
fn globs_match_as_they_do_on_disk() {
    let (db, store) = (table(), Store::start());
    for (key, id) in
        [("day=1/a.dat", 1), ("day=2/a.dat", 2), ("day=2/b.csv", 3), ("day=2/x/c.csv", 4), ("a[1]%20.csv", 5)]
    {
        store.put(key, one(id));
    }
    for (glob, ids) in [
        ("day=?/a.*", 1..=2),
        ("*/*.csv", 3..=3),
        ("day*/**/*.csv", 3..=4),
        ("day=[2]", 3..=4),
        ("a[1]%20.csv", 5..=5),
    ] {
        store.load(&db, &format!("'s3://b/{glob}'")).run().succeeds();
        holds(&db, &csv(ids));
    }
    store.load(&db, "'gs://b/*.tsv'").run().exits(1).says("found no files in gs://b/*.tsv");
}

#[test]
fn an_empty_object_is_an_empty_file() {
    let (db, store) = (table(), Store::start());
    store.put("empty.csv", "");
    db.file("empty.csv", "");
    let on_disk = db.pghaul("load empty.csv -t t").run();
    for url in store.urls("empty.csv") {
        store.load(&db, &url).run().exits(on_disk.code).never_says("HTTP");
    }
}

#[test]
fn gcs_is_kept_from_unpacking_an_object_that_has_gzip_encoding() {
    let (db, store) = (table(), Store::start());
    store.put("a.csv", gzip(csv(1..=100)));
    store.behave(|store, request| match request.header("accept-encoding") {
        "gzip" => store.answer(request).with("content-encoding", "gzip"),
        _ => {
            Reply { status: 200, body: csv(1..=100).into(), ..store.answer(request) }.without("content-range")
        }
    });
    store.load(&db, "gs://b/a.csv").run().succeeds();
    holds(&db, &csv(1..=100));
}
