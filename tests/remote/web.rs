//! What is particular to web servers.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::packing::{csv, deflated, holds, one, table, zip};
use crate::store::{Reply, Request, Store};

/// No ranges, and no sign of the version.
fn plain_answer(store: &Store, request: &Request) -> Reply {
    store.answer(&request.without("range")).without("etag").without("last-modified")
}

#[test]
fn without_ranges_a_zip_is_spooled_and_a_csv_is_not() {
    let (db, store) = (table(), Store::start());
    let text = csv(1..=2000);
    store.put("a.zip", zip(&[deflated("a.csv", &text)]));
    store.put("a.csv", &text);
    let with_version = |store: &Store, request: &Request| store.answer(&request.without("range"));
    for behaviour in [plain_answer, with_version] {
        store.behave(behaviour);
        let run = store.load(&db, &store.urls("a.zip")[2]).env("TMPDIR", db.folder.path()).run();
        run.succeeds().says("to a temporary file").says("its server sends no ranges");
        holds(&db, &text);
        store.load(&db, &store.urls("a.csv")[2]).run().succeeds().never_says("temporary");
        holds(&db, &text);
    }
    assert_eq!(db.folder.names(), [""; 0]);
}

#[test]
fn without_ranges_a_broken_download_goes_on_only_if_its_start_is_the_same() {
    let (db, store) = (table(), Store::start());
    let text = csv(1..=9000);
    for second in [text.clone(), text.replacen("\n1,", "\n0,", 1)] {
        store.put("a.csv", &text);
        let (is_same, count) = (second == text, AtomicUsize::new(0));
        store.behave(move |store, request| {
            let cut_after = Some(250_000 * (1 + count.fetch_add(1, Ordering::Relaxed)));
            let reply = Reply { cut_after, ..plain_answer(store, request) };
            store.put("a.csv", &second);
            reply
        });
        let outcome = store.load(&db, &store.urls("a.csv")[2]).run();
        if is_same {
            outcome.succeeds();
            holds(&db, &text);
        } else {
            outcome.says("it changed");
            assert_eq!(db.count("t"), 0);
        }
    }
}

#[test]
fn a_page_that_may_be_made_for_each_request_is_asked_for_once() {
    let (db, store) = (table(), Store::start());
    store.put("export", one(1));
    store.behave(plain_answer);
    store.load(&db, &store.urls("export")[2]).run().succeeds();
    assert_eq!((db.count("t"), store.take_requests().len()), (1, 1));
}

#[test]
fn secrets_in_a_url_reach_its_server_and_nobody_else() {
    let (db, first, second) = (table(), Store::start(), Store::start());
    second.put("a.csv", "id,note\nx,a\n");
    let target = second.urls("a.csv")[2].clone();
    first.behave(move |_, _| Reply::new(302, "").with("location", &target));
    let url = format!("{}/a.csv?token=hunter2", first.url.replace("//", "//me:hunter2@"));
    let outcome = first.load(&db, &url).args(["-v", "--json"]).run();
    outcome.exits(3).says(&format!("{}/a.csv line 2", first.url)).never_says("hunter2");
    let request = first.take_requests().remove(0);
    assert_eq!(
        (request.header("authorization"), &*request.query["token"]),
        ("Basic bWU6aHVudGVyMg==", "hunter2")
    );
    let passed_on = format!("{:?}", second.take_requests());
    assert!(!passed_on.contains("hunter2") && !passed_on.contains("authorization"), "{passed_on}");

    first.behave(|_, _| Reply::new(302, "").with("location", "/a.csv?token=hunter2"));
    first.load(&db, &url).run().exits(1).says("too many redirects").never_says("hunter2");
    let closed = "http://me:hunter2@127.0.0.1:1/a.csv?token=hunter2";
    first.load(&db, closed).run().exits(1).says("cannot connect").never_says("hunter2");
    first.behave(Store::answer);
    first.load(&db, "'s3://b/a.csv?secret=hunter2'").run().exits(1).never_says("hunter2");
}
