//! A real PgBouncer in transaction mode.

use crate::like_psql::Both;
use crate::loads::{ROWS, big_input};
use crate::sessions::{begun, connect, guarded};
use crate::support::{Bouncer, Db};

#[test]
fn a_load_gets_through_a_pool_smaller_than_its_jobs() {
    let db = Db::new();
    big_input(&db);
    for settings in ["default_pool_size = 1", "default_pool_size = 2", "max_client_conn = 2"] {
        let bouncer = Bouncer::start(&db, settings);
        db.exec("truncate t");
        let load = db.pghaul("load big.csv -t t -j 4 --json").env("PGPORT", bouncer.port.to_string());
        load.run().succeeds().counts("rows_inserted", ROWS);
        assert_eq!(db.count("t"), ROWS, "{settings}");
    }
}

#[test]
fn the_time_zone_passes_and_no_setting_stays_behind() {
    let both = Both::new(Db::new());
    let bouncer = Bouncer::start(&both.0, "default_pool_size = 1");
    both.connect(
        &format!("-p {} PGTZ=Asia/Tokyo PGDATESTYLE=ISO,DMY", bouncer.port),
        "zone=Asia/Tokyo dates=ISO, DMY",
    );
    let left = "select name from pg_settings where source = 'session' and name like '%timeout'
                union all select name from pg_prepared_statements";
    assert_eq!(both.0.psql(left).env("PGPORT", bouncer.port.to_string()).run().succeeds().stdout, "");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_busy_pooler_is_told_from_a_frozen_one() {
    let db = Db::new();
    let bouncer = Bouncer::start(&db, "default_pool_size = 1");
    let server = connect(&db, bouncer.port).await;
    assert!(server.is_pooled());
    let session = begun(&server).await;
    guarded(&server, &session, "select pg_sleep(2)").await.unwrap();
    bouncer.process.signal("STOP");
    let error = guarded(&server, &session, "select pg_sleep(0.1)").await.unwrap_err();
    assert_eq!(error.message(), "the server has not answered for 1s");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_statement_is_cancelled_through_the_pooler() {
    let db = Db::new();
    let bouncer = Bouncer::start(&db, "default_pool_size = 1");
    let session = begun(&connect(&db, bouncer.port).await).await;
    let sleeps = format!(
        "exists (select from pg_stat_activity where pid = {} and wait_event = 'PgSleep')",
        session.pid()
    );
    let answer = session.simple_query_raw("select pg_sleep(600)").await.unwrap();
    db.wait_until(&sleeps);
    drop(answer);
    session.abort().await;
    db.wait_until(&format!("not {sleeps}"));
}

#[test]
fn a_sync_gets_through_a_pool_of_one() {
    let db = Db::new();
    db.exec("create table t (id int primary key, v text); insert into t select generate_series(1, 1000), 'old-value'");
    let rows: String = (2..=1000).map(|id| format!("{id},old-value\n")).collect();
    db.file("t.csv", format!("id,v\n{rows}5,new\n1001,new\n"));
    let bouncer = Bouncer::start(&db, "default_pool_size = 1");
    let load = |flags: &str| {
        let command = format!("load t.csv -t t -j 4 -v --json {flags}");
        db.pghaul(&command).env("PGPORT", bouncer.port.to_string()).run().succeeds()
    };
    load("--mode sync").says("compared hashes").counts("rows_deleted", 1).counts("rows_updated", 1);
    load("--mode upsert --commit-every 400").counts("rows_updated", 2);
    assert_eq!(db.rows("select id from t where v = 'new' order by 1"), ["5", "1001"]);
}
