//! Partitioned, inherited and foreign tables.

use crate::support::{Cluster, Db, Server};
use crate::{BIG_ROWS, big_csv, database, load, writers};

/// `high` has another column order and a dropped column, and `low` is partitioned again.
const PARTITIONED: &str = "
    create table t (id int, day date, filler text) partition by range (id);
    create table low partition of t for values from (1) to (5001) partition by hash (id);
    create table low_0 partition of low for values with (modulus 2, remainder 0);
    create table low_1 partition of low for values with (modulus 2, remainder 1);
    create table high (filler text, gone int, day date, id int);
    alter table high drop gone;
    alter table t attach partition high for values from (5001) to (10001)";

fn dated(n: u64) -> String {
    format!("{n},2024-03-{:02}", n % 28 + 1)
}

#[test]
fn rows_reach_their_partitions_whatever_the_column_order() {
    let db = database(PARTITIONED);
    load(&db, &big_csv("id,day", dated), "-j 3").succeeds().counts("rows_inserted", BIG_ROWS);
    assert_eq!([db.count("low"), db.count("high")], [5000, 5000]);
    assert_eq!(db.count("t where day = date '2024-03-01' + id % 28 and length(filler) = 1000"), BIG_ROWS);
    assert!(writers(&db, "t") > 1);
}

#[test]
fn a_row_with_no_partition_names_its_line_and_loads_nothing() {
    let db = database(PARTITIONED);
    let csv = big_csv("id,day", |n| dated(if n == 7000 { 20_000 } else { n }));
    load(&db, &csv, "-j 3").exits(3).says("line 7001").says("partition");
    assert_eq!(db.count("t"), 0);
}

#[test]
fn a_partition_takes_only_its_own_rows() {
    let db = database(PARTITIONED);
    let load_high = |csv| db.pghaul("load - -t high").stdin(csv).run();
    load_high("id,day,filler\n6000,2024-03-01,x\n").succeeds();
    load_high("id,day,filler\n6001,2024-03-01,x\n1,2024-03-01,x\n").exits(3).says("line 3");
    assert_eq!(db.rows("table t"), ["6000|2024-03-01|x"]);
}

#[test]
fn an_inheritance_parent_keeps_the_rows_itself() {
    let db = database("create table t (id int); create table child () inherits (t)");
    load(&db, "id\n1\n", "").succeeds();
    assert_eq!([db.count("only t"), db.count("child")], [1, 0]);
}

/// A table whose even ids live in `remote`, under a primary key.
fn sharded_to(remote: &Db) -> Db {
    remote.exec("create table shard (id int primary key, parity int, filler text)");
    let db = Db::new();
    let (host, port, owner, remote) = (Server::HOST, remote.server.port, &db.name, &remote.name);
    db.superuser().exec(&format!(
        "create extension postgres_fdw;
         create server far foreign data wrapper postgres_fdw options (host '{host}', port '{port}', dbname '{remote}');
         create user mapping for {owner} server far options (user '{remote}', password_required 'false');
         grant usage on foreign server far to {owner}"
    ));
    db.exec(
        "create table t (id int, parity int, filler text) partition by list (parity);
         create table odd partition of t for values in (1);
         create foreign table even partition of t for values in (0) server far options (table_name 'shard')",
    );
    db
}

#[test]
fn foreign_partitions_on_a_second_server_load_whole_or_not_at_all() {
    let second_server = Cluster::start(&[]);
    let remote = second_server.database();
    let db = sharded_to(&remote);
    let row = |n: u64| format!("{n},{}", u8::from(!n.is_multiple_of(10)));

    // On separate connections, the two rows with this key would wait for each other unnoticed.
    let duplicate = big_csv("id,parity", |n| row(if n == BIG_ROWS { 10 } else { n }));
    load(&db, &duplicate, "-j 3").exits(3).says("shard_pkey");
    assert_eq!(db.count("t"), 0);

    load(&db, &big_csv("id,parity", row), "-j 3").succeeds().counts("rows_inserted", BIG_ROWS);
    assert_eq!([db.count("odd"), remote.count("shard")], [9000, 1000]);
    assert_eq!(writers(&remote, "shard"), 1);
}

#[test]
fn a_foreign_table_is_a_target_too() {
    let remote = Db::new();
    let db = sharded_to(&remote);
    db.pghaul("load - -t even").stdin("id,parity,filler\n2,0,x\n").run().succeeds();
    assert_eq!(remote.rows("table shard"), ["2|0|x"]);
}
