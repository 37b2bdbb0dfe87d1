//! Servers that throttle, break off, refuse and change their objects.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::packing::{csv, holds, one, table};
use crate::store::{Reply, Store};

#[test]
fn a_transfer_continues_from_its_byte_however_often_it_breaks() {
    const SENT: usize = 20_001;
    let (db, store) = (table(), Store::start());
    let text = csv(1..=4000);
    store.put("a.csv", &text);
    store.behave(|store, request| Reply { cut_after: Some(SENT), ..store.answer(request) });
    for url in store.urls("a.csv") {
        store.load(&db, &url).run().succeeds();
        holds(&db, &text);
        let starts: Vec<_> =
            store.take_requests().iter().skip(1).map(|request| request.range().unwrap().0).collect();
        assert_eq!(starts, (0..text.len()).step_by(SENT).collect::<Vec<_>>());
    }
}

#[test]
fn throttling_and_server_errors_are_retried() {
    let (db, store) = (table(), Store::start());
    store.put("in/a.csv", one(1));
    let count = AtomicUsize::new(0);
    store.behave(move |store, request| match count.fetch_add(1, Ordering::Relaxed) % 5 {
        0 => Reply::error(503, "SlowDown"),
        2 => Reply::error(429, "TooManyRequests").with("retry-after", 0),
        3 => Reply::error(500, "InternalError"),
        _ => store.answer(request),
    });
    for url in store.urls("in/a.csv").iter().chain([&"s3://b/in/".to_owned()]) {
        store.load(&db, url).run().succeeds();
        holds(&db, &csv(1..=1));
    }
}

#[test]
fn an_object_that_changes_midway_is_an_error_even_if_the_server_ignores_if_match() {
    let (db, store) = (table(), Store::start());
    let text = csv(1..=9000);
    for heeds_if_match in [true, false] {
        let same_size = text.replace("9000,", "9001,");
        store.behave(move |store, request| {
            if request.range().is_some_and(|(start, _)| start > 0) {
                store.put("a.csv", &same_size);
            }
            let request = if heeds_if_match { request.clone() } else { request.without("if-match") };
            Reply { cut_after: Some(500_000), ..store.answer(&request) }
        });
        for url in store.urls("a.csv") {
            store.put("a.csv", &text);
            store.load(&db, &url).run().exits(3).says("it changed while it was being loaded");
            assert_eq!(db.count("t"), 0);
        }
    }
}

#[test]
fn what_is_missing_denied_or_unreachable_has_its_own_message() {
    let (db, store) = (table(), Store::start());
    for url in store.urls("nope.csv") {
        store.load(&db, &url).run().exits(1).says(&format!("{url}: it does not exist"));
    }
    store.load(&db, "s3://other/a.csv").run().exits(1).says("the bucket does not exist");
    store.behave(|_, _| Reply::error(403, "AccessDenied"));
    for url in store.urls("a.csv") {
        store.load(&db, &url).run().exits(1).says(&format!("{url}: access is denied"));
    }
    store.behave(|_, _| Reply::error(403, "InvalidObjectState"));
    store.load(&db, "s3://b/a.csv").run().exits(1).says("must be restored");
    db.pghaul("load s3://b/a.csv -t t --anonymous").run().exits(1).says("cannot connect to its server");
}

#[test]
fn ctrl_c_does_not_wait_for_the_retries() {
    let (db, store) = (table(), Store::start());
    store.put("a.csv", csv(1..=9000));
    store.behave(|store, request| match request.range() {
        Some((0, _)) => Reply { cut_after: Some(500_000), ..store.answer(request) },
        _ => Reply::error(503, "SlowDown"),
    });
    let running = store.load(&db, &store.urls("a.csv")[2]).spawn();
    let is_retry = |request: &crate::store::Request| request.range().is_some_and(|(start, _)| start > 0);
    crate::support::wait_for("a retry", || store.take_requests().iter().any(is_retry));
    running.signal("INT");
    running.wait().exits(130);
    assert!(store.take_requests().len() < 10);
}
