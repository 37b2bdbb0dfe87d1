//! What counts as a change, and which row wins.

use crate::support::Db;
use crate::{PATHS, Path, fates, merge, merge_by};

const ROWS: &str = "table t order by 1";

#[test]
fn unchanged_rows_are_not_touched() {
    for path in PATHS {
        let db = Db::new();
        db.exec(
            "create table t (id int primary key, v text, n serial, kept text default 'new');
             insert into t (id, v, kept) values (1, 'a', 'x'), (2, 'b', 'y'), (3, null, 'z');
             create table log (id int);
             create function note() returns trigger language plpgsql as 'begin insert into log values (new.id); return new; end';
             create trigger note before insert or update on t for each row execute function note()",
        );
        let untouched = "select xmin, xmax, ctid from t where id = 1";
        let before = db.rows(untouched);
        let outcome = merge_by(path, &db, "id,v\n1,a\n2,\n3,\"\"\n4,d\n", "--mode upsert").succeeds();
        assert_eq!(fates(&outcome), [1, 2, 1, 0, 0, 0]);
        assert_eq!(db.rows(ROWS), ["1|a|1|x", "2|NULL|2|y", "3||3|z", "4|d|4|new"]);
        assert_eq!(db.rows(untouched), before);
        assert_eq!(db.rows("table log order by 1"), ["2", "3", "4"]);
    }
}

#[test]
fn any_difference_in_the_stored_value_is_a_change() {
    let db = Db::new();
    db.superuser().exec("create extension citext");
    db.exec("create domain amount as numeric not null; create table t (id int primary key, n amount, j json, b jsonb, c citext, f float8)");
    let csv = "id,n,j,b,c,f\n1,1.5,[1],[1.0],a,0\n2,1.50,[1],[1.0],a,0\n3,1.5,[1 ],[1.0],a,0\n\
               4,1.5,[1],[1.00],a,0\n5,1.5,[1],[1.0],A,0\n6,1.5,[1],[1.0],a,-0\n7,1.5,[1],[ 1.0 ],a,0\n";
    for path in PATHS {
        db.exec("truncate t; insert into t select generate_series(1, 7), 1.5, '[1]', '[1.0]', 'a', 0");
        assert_eq!(fates(&merge_by(path, &db, csv, "--mode upsert").succeeds()), [0, 5, 2, 0, 0, 0]);
        assert_eq!(fates(&merge_by(path, &db, csv, "--mode upsert").succeeds()), [0, 0, 7, 0, 0, 0]);
    }
}

#[test]
fn keys_are_equal_as_their_type_says() {
    let db = Db::new();
    db.superuser().exec(
        "create schema aside; create extension citext schema aside; grant usage on schema aside to public",
    );
    db.exec("create table t (k aside.citext, n numeric, v int, primary key (k, n)); insert into t values ('Ann', 1.0, 1)");
    let outcome = merge(&db, "k,n,v\nANN,1.00,1\nbob,2,1\nBOB,2.0,2\n", "--mode sync -j 2 -v").succeeds();
    assert_eq!(fates(&outcome.says("equal keys may differ")), [1, 1, 0, 0, 1, 0]);
    assert_eq!(db.rows(ROWS), ["ANN|1.00|1", "BOB|2.0|2"]);
}

#[test]
fn the_last_row_wins_also_if_the_server_must_parse_one() {
    let db = Db::new();
    db.exec("create table t (id int primary key, d date)");
    for path in PATHS {
        db.exec("truncate t; insert into t select generate_series(1, 3), '2024-01-01'");
        let csv = "id,d\n1,epoch\n1,2024-01-01\n2,2024-01-01\n2,epoch\n3,2024-05-05\n3,2024-01-01\n";
        assert_eq!(fates(&merge_by(path, &db, csv, "--mode sync").succeeds()), [0, 1, 2, 0, 3, 0]);
        assert_eq!(db.rows(ROWS), ["1|2024-01-01", "2|1970-01-01", "3|2024-01-01"]);
    }
}

#[test]
fn generated_values_make_no_change() {
    let db = Db::new();
    db.exec("create table t (id int primary key, v text, u uuid, r int, f text, l int)");
    let flags = "--mode upsert --set u=@uuid --set r=@row --set f=@file --set l=@line";
    for path in PATHS {
        db.exec("truncate t; insert into t (id, v) values (1, 'a'), (2, 'b')");
        assert_eq!(
            fates(&merge_by(path, &db, "id,v\n1,a\n2,c\n3,d\n", flags).succeeds()),
            [1, 1, 1, 0, 0, 0]
        );
        let rows = db.rows("select id, u is null, r, f, l from t order by 1");
        assert_eq!(rows, ["1|t|NULL|NULL|NULL", "2|t|2|t.csv|3", "3|f|3|t.csv|4"]);
    }
}

#[test]
fn inputs_may_have_different_columns() {
    let db = Db::new();
    db.exec("create table t (id int primary key, a text, b text default 'none')");
    db.file("1.csv", crate::padded("id,a\n1,x\n2,new\n3,lost\n4,x\n"));
    db.file("2.csv", "b,id\nnew,3\nonly,5\n");
    for path in PATHS {
        db.exec("truncate t; insert into t select generate_series(1, 3), 'x', 'y'");
        let outcome = db.pghaul(&format!("load 1.csv 2.csv -t t --mode sync {}", path.flags())).run();
        assert_eq!(fates(&outcome.succeeds().says(path.says())), [2, 2, 1, 0, 1, 0]);
        assert_eq!(db.rows(ROWS), ["1|x|y", "2|new|y", "3|x|new", "4|x|none", "5|NULL|only"]);
    }
    db.file("3.csv", "a,b\nx,y\n");
    db.pghaul("load 1.csv 3.csv -t t --mode upsert --comment '#'")
        .run()
        .exits(1)
        .says("3.csv: column id is part of the key");
}

#[test]
fn a_change_feed_deletes_and_keeps_the_newest() {
    let db = Db::new();
    db.exec(
        "create domain name_ as text not null; create table t (id int primary key, v name_ not null, at int);
         insert into t select generate_series(1, 5), 'old', 10",
    );
    let csv = "op,id,v,at\nU,1,b,12\nU,1,a,11\nU,2,stale,9\nD,3,,11\nD,4,,9\nD,5,,11\nI,5,back,12\nD,6,,1\nI,7,new,\n";
    merge(&db, csv, "--mode upsert").exits(1).says("--ignore op");
    let flags = "--mode upsert --newer at --delete-when \"op = 'D'\"";
    assert_eq!(fates(&merge(&db, csv, &format!("{flags} --dry-run")).succeeds()), [1, 2, 0, 1, 6, 0]);
    assert_eq!(fates(&merge(&db, csv, flags).succeeds()), [1, 2, 0, 1, 6, 0]);
    assert_eq!(db.rows(ROWS), ["1|b|12", "2|old|10", "4|old|10", "5|back|12", "7|new|NULL"]);
}

#[test]
fn sql_shapes_the_rows_before_they_are_compared() {
    let db = Db::new();
    db.exec("create table t (email text primary key, n int); insert into t values ('a@x', 1), ('b@x', 2)");
    let flags = "--mode upsert --expr 'email=lower(trim(email))' --where 'n > 0' -j 2 -v";
    let outcome = merge(&db, "email,n\n A@X,1\nB@x,3\nb@X,-1\n", flags).succeeds();
    assert_eq!(fates(&outcome.says(Path::Staged.says())), [0, 1, 1, 0, 1, 0]);
    assert_eq!(db.rows(ROWS), ["a@x|1", "b@x|3"]);
}

#[test]
fn sequences_and_statistics_follow() {
    let db = Db::new();
    db.exec("create table t (id int generated always as identity primary key, v text, w text generated always as (upper(v)) stored)");
    let rows: String = (1..=100).map(|id| format!("{id},a\n")).collect();
    merge(&db, &format!("id,v\n{rows}"), "--mode upsert").succeeds().counts("rows_inserted", 100);
    merge(&db, "id,v\n7,b\n", "--mode upsert").succeeds().counts("rows_updated", 1);
    assert_eq!(db.value("insert into t default values returning id"), "101");
    assert_eq!(db.value("select w from t where id = 7"), "B");
    assert_eq!(db.value("select reltuples from pg_class where oid = 't'::regclass"), "100");
}

#[test]
fn a_key_that_two_files_order_and_spell_differently_stands_twice() {
    let db = Db::new();
    db.exec("create table t (a int, b numeric(5,2), v text, w text, primary key (a, b))");
    db.file("1.csv", "v,a,b\nfirst,1,2\nother,2,1\n");
    db.file("2.csv", "b,w,a\n2.001,last,01\n");
    let outcome = db.pghaul("load 1.csv 2.csv -t t --mode upsert --json").run().succeeds();
    assert_eq!(fates(&outcome), [2, 0, 0, 0, 1, 0]);
    assert_eq!(db.rows(ROWS), ["1|2.00|NULL|last", "2|1.00|other|NULL"]);
}
