//! The pool and the watchdog, through the library.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::SinkExt;
use pghaul::ConnectOptions;
use pghaul::ErrorKind;
use pghaul::internals::{Reporter, Result};
use pghaul::internals::{Server, Session, Setup};
use tokio::time::{sleep, timeout};

use crate::support::{Db, TIME_LIMIT};

pub const SETUP: Setup = Setup { lock_timeout: Duration::from_secs(60), time_zone: None };

/// Connects as the owner, and gives up on a silent server after a second.
pub async fn connect(db: &Db, port: u16) -> Server {
    let name = &db.name;
    let conninfo =
        format!("host=127.0.0.1 port={port} user={name} dbname={name} sslmode=disable tcp_user_timeout=1000");
    let options = ConnectOptions { dbname: Some(conninfo), ..Default::default() };
    Server::connect(&options, &Reporter::silent()).await.unwrap()
}

pub async fn begun(server: &Server) -> Session {
    let session = server.session().await.unwrap();
    session.begin(&SETUP).await.unwrap();
    session
}

pub async fn guarded(server: &Server, session: &Session, sql: &str) -> Result<()> {
    let work = server.guard(async { Ok(session.batch_execute(sql).await?) });
    timeout(TIME_LIMIT, work).await.expect("it hangs")
}

fn wait_until_gone(db: &Db, pid: i32) {
    db.wait_until(&format!("not exists (select from pg_stat_activity where pid = {pid})"));
}

#[tokio::test(flavor = "multi_thread")]
async fn one_connection_serves_transactions_in_turn() {
    let db = Db::new();
    db.exec("create table t (id int)");
    let proxy = db.proxy();
    let server = connect(&db, proxy.port()).await;
    assert!(server.is_local() && !server.is_pooled());
    assert_eq!(server.version() / 10_000, db.server.version());
    for keeps in [true, false, true] {
        let session = begun(&server).await;
        let mut sink = pin!(session.copy_in("copy t from stdin").await.unwrap());
        sink.send(Bytes::from("1\n")).await.unwrap();
        sink.finish().await.unwrap();
        if keeps { session.commit().await.unwrap() } else { session.rollback().await.unwrap() }
    }
    assert_eq!((db.count("t"), proxy.connections()), (2, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_unfinished_session_is_rolled_back_and_never_reused() {
    let db = Db::new();
    db.exec("create table t (id int)");
    let server = connect(&db, db.server.port).await;
    for state in ["idle", "copying", "running", "aborted", "begun by hand"] {
        let session = begun(&server).await;
        let pid = session.pid();
        session.batch_execute("insert into t values (1)").await.unwrap();
        let mut sink = None;
        match state {
            "copying" => sink = Some(session.copy_in::<_, Bytes>("copy t from stdin").await.unwrap()),
            "running" | "aborted" => {
                timeout(Duration::from_millis(50), session.batch_execute("select pg_sleep(600)"))
                    .await
                    .unwrap_err();
                db.wait_until(&format!("wait_event = 'PgSleep' from pg_stat_activity where pid = {pid}"));
            }
            "begun by hand" => {
                session.rollback().await.unwrap();
                session.batch_execute("begin; insert into t values (2)").await.unwrap();
            }
            _ => {}
        }
        if state == "aborted" {
            session.abort().await
        } else {
            drop(session)
        }
        wait_until_gone(&db, pid);
        drop(sink);
        assert_eq!(db.count("t"), 0, "{state}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_commit_that_rolls_back_is_an_error() {
    let db = Db::new();
    let server = connect(&db, db.server.port).await;
    let session = begun(&server).await;
    let error = guarded(&server, &session, "select 1 / 0").await.unwrap_err();
    assert_eq!((error.kind(), error.sqlstate()), (ErrorKind::BadData, Some("22012")));
    assert!(session.commit().await.unwrap_err().message().contains("rolled the transaction back"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_snapshot_can_be_shared_and_a_zone_lasts_one_transaction() {
    let db = Db::new();
    let server = connect(&db, db.server.port).await;
    let (first, second) = (server.session().await.unwrap(), server.session().await.unwrap());
    let text =
        async |session: &Session, sql| session.query_typed_one(sql, &[]).await.unwrap().get::<_, String>(0);
    first.begin_snapshot(&Setup { time_zone: Some("Asia/Tokyo".into()), ..SETUP }).await.unwrap();
    let snapshot = text(&first, "select pg_export_snapshot()").await;
    second.begin_snapshot(&SETUP).await.unwrap();
    second.batch_execute(&format!("set transaction snapshot '{snapshot}'")).await.unwrap();
    assert_eq!(text(&first, "show timezone").await, "Asia/Tokyo");
    first.commit().await.unwrap();
    assert_eq!(text(&first, "show timezone").await, "UTC");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_roles_timeouts_end_neither_a_transaction_nor_the_pool() {
    let db = Db::new();
    let timeouts =
        [(0, "statement"), (0, "idle_in_transaction_session"), (14, "idle_session"), (17, "transaction")];
    for (_, name) in timeouts.iter().filter(|(since, _)| db.server.version() >= *since) {
        db.exec(&format!("alter role {} set {name}_timeout = 400", db.name));
    }
    let server = connect(&db, db.server.port).await;
    let session = begun(&server).await;
    drop(server.session().await.unwrap());
    sleep(Duration::from_millis(500)).await;
    session.batch_execute("select pg_sleep(0.5)").await.unwrap();
    begun(&server).await.commit().await.unwrap();
    session.commit().await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_full_server_has_no_spare_session_and_is_not_taken_for_dead() {
    let db = Db::new();
    let server = connect(&db, db.server.port).await;
    db.superuser().exec(&format!("alter role {} connection limit 2", db.name));
    let session = begun(&server).await;
    assert!(server.spare_session().await.unwrap().is_none());
    guarded(&server, &session, "select pg_sleep(2)").await.unwrap();
    session.abort().await;
    begun(&server).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn siblings_that_wait_for_each_other_are_noticed() {
    let db = Db::new();
    db.exec("create table t (id int primary key)");
    let server = connect(&db, db.server.port).await;
    let (first, second) = (begun(&server).await, begun(&server).await);
    first.batch_execute("insert into t values (1)").await.unwrap();
    tokio::select! {
        outcome = guarded(&server, &second, "insert into t values (1)") => panic!("{outcome:?}"),
        () = server.siblings_collide() => {}
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wait_for_a_stranger_names_it_and_is_no_collision() {
    let db = Db::new();
    db.exec("create table t (id int primary key)");
    let holder = db.session();
    let pid = holder.value("select pg_backend_pid()");
    holder.exec("set application_name = nightly; begin; insert into t values (1) /* hunter2 */");
    let server = connect(&db, db.server.port).await;
    let session = server.session().await.unwrap();
    session.begin(&Setup { lock_timeout: Duration::from_secs(1), ..SETUP }).await.unwrap();
    let error = tokio::select! {
        outcome = guarded(&server, &session, "insert into t values (1)") => outcome.unwrap_err(),
        () = server.siblings_collide() => panic!("a collision"),
    };
    let expected = format!(
        "blocked by process {pid} (role {}, application \"nightly\", in a transaction since 2",
        db.name
    );
    assert!(error.detail().unwrap().starts_with(&expected), "{error:?}");
    assert!(error.hint().unwrap().contains("--lock-timeout") && !format!("{error:?}").contains("hunter2"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_silent_network_is_an_error_and_a_long_statement_is_not() {
    let db = Db::new();
    let proxy = db.proxy();
    let server = connect(&db, proxy.port()).await;
    let session = begun(&server).await;
    guarded(&server, &session, "select pg_sleep(2)").await.unwrap();
    proxy.black_hole();
    let error = guarded(&server, &session, "select 1").await.unwrap_err();
    assert_eq!(
        (error.kind(), error.message()),
        (ErrorKind::ConnectionLost, "the server has not answered for 1s")
    );
    assert!(server.session().await.is_err());
}

#[tokio::test(flavor = "multi_thread")]
async fn one_frozen_connection_to_a_healthy_server_is_an_error() {
    let db = Db::new();
    let server = connect(&db, db.server.port).await;
    let session = begun(&server).await;
    let pid = session.pid().to_string();
    db.wait_until(&format!("wait_event = 'ClientRead' from pg_stat_activity where pid = {pid}"));
    let signal =
        |name| std::process::Command::new("sh").args(["-c", &format!("kill -s {name} {pid}")]).status();
    assert!(signal("STOP").unwrap().success());
    let outcome = guarded(&server, &session, "select 1").await;
    signal("CONT").unwrap();
    assert_eq!(outcome.unwrap_err().message(), "a connection to the server has not answered for 1s");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_servers_last_words_explain_a_lost_connection() {
    let db = Db::new();
    db.exec("create table t (id int)");
    let server = connect(&db, db.server.port).await;
    let work = async {
        let session = begun(&server).await;
        let mut sink = pin!(session.copy_in("copy t from stdin").await?);
        db.exec(&format!("select pg_terminate_backend({})", session.pid()));
        wait_until_gone(&db, session.pid());
        while sink.send(Bytes::from("1\n".repeat(5000))).await.is_ok() {}
        Ok(sink.send(Bytes::from("1\n".repeat(5000))).await?)
    };
    let error = server.guard(work).await.unwrap_err();
    assert_eq!((error.kind(), error.sqlstate()), (ErrorKind::ConnectionLost, Some("57P01")), "{error}");
}
