//! Tables that refer to each other, replaced in one transaction.

use std::io::{Cursor, Write};

use crate::support::Db;

fn save_feed(db: &Db, members: [(&str, &str); 3]) {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    db.file("gtfs.zip", zip.finish().unwrap().into_inner());
}

fn load(table: &str, more: &str) -> String {
    format!("[[load]]\ninput = 'gtfs.zip'\nmember = ['{table}.txt']\ntable = '{table}'\n{more}\n")
}

#[test]
fn a_feed_replaces_all_its_tables_or_none() {
    let db = Db::new();
    db.exec(
        "create table routes (id int primary key);
         create table trips (id int primary key, route int references routes);
         create table stop_times (trip int references trips);
         create table archive (trip int);
         insert into routes values (1); insert into trips values (10, 1); insert into stop_times values (10)",
    );
    let archive = "before = 'insert into archive table stop_times'";
    let loads = load("stop_times", archive) + &load("trips", "") + &load("routes", "");
    db.file("job.toml", format!("atomic = true\n[defaults]\nmode = 'replace'\n{loads}"));
    let contents =
        || db.value("select (table routes), (select id from trips), (table stop_times), (table archive)");
    let feed =
        |times| [("routes.txt", "id\n2\n"), ("trips.txt", "id,route\n20,2\n"), ("stop_times.txt", times)];

    save_feed(&db, feed("trip\n10\n"));
    db.pghaul("run job.toml").run().exits(3).says("stop_times.txt line 2").says("nothing was loaded");
    save_feed(&db, feed("trip\n"));
    db.pghaul("run job.toml").run().exits(1).says("would empty public.stop_times");
    assert_eq!(contents(), "1|10|10|NULL");

    save_feed(&db, feed("trip\n20\n"));
    db.pghaul("run job.toml --json --dry-run").run().succeeds().counts("rows_deleted", 3);
    db.pghaul("run job.toml --json").run().succeeds().counts("rows_inserted", 3).counts("rows_deleted", 3);
    assert_eq!(contents(), "2|20|20|10");

    db.file("job.toml", format!("atomic = true\n[defaults]\nmode = 'replace'\n{}", load("trips", "")));
    db.pghaul("run job.toml").run().exits(1).says("a foreign key of stop_times");
}

#[test]
fn merges_share_the_transaction_too() {
    let db = Db::new();
    db.exec("create table trips (id int primary key, route int); insert into trips values (20, 1); create table stop_times (trip int)");
    let loads = load("trips", "mode = 'upsert'")
        + &load("routes", "mode = 'sync'\ncreate = true\nkey = ['id']")
        + &load("stop_times", "");
    db.file("job.toml", format!("atomic = true\n{loads}"));
    let feed =
        |times| [("routes.txt", "id\n2\n"), ("trips.txt", "id,route\n20,2\n"), ("stop_times.txt", times)];

    save_feed(&db, feed("trip\nx\n"));
    db.pghaul("run job.toml").run().exits(3);
    assert_eq!(db.value("select route, to_regclass('routes') from trips"), "1|NULL");
    save_feed(&db, feed("trip\n20\n"));
    db.pghaul("run job.toml --json").run().succeeds().counts("rows_updated", 1).counts("rows_inserted", 2);
    assert_eq!(db.value("select route, (table routes) from trips"), "2|2");
}
