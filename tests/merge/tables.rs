//! Kinds of table, of key and of role.

use crate::support::Db;
use crate::{PATHS, fates, merge, merge_by};

#[test]
fn rows_move_between_partitions() {
    let db = Db::new();
    db.exec(
        "create table t (id int, part int) partition by list (part);
         create table t1 partition of t for values in (1); create table t2 partition of t for values in (2)",
    );
    for path in PATHS {
        db.exec("truncate t; insert into t values (1, 1), (2, 1), (3, 2), (4, 2)");
        let outcome =
            merge_by(path, &db, "id,part\n1,1\n2,2\n3,2\n5,1\n6,7\n", "--mode sync --key id --max-rejects 1");
        assert_eq!(fates(&outcome.exits(4).says("other writers wait")), [1, 1, 2, 1, 0, 1]);
        assert_eq!(db.rows("select id from t2 order by 1"), ["2", "3"]);
    }
}

#[test]
fn a_key_must_identify_a_row() {
    let db = Db::new();
    db.exec("create table t (id int, v text); insert into t values (1, 'a'), (1, 'b')");
    merge(&db, "id,v\n1,a\n", "--mode upsert").exits(1).says("no primary key");
    merge(&db, "id,v\n1,a\n", "--mode upsert --key idd").exits(1).says("did you mean id?");
    merge(&db, "v\na\n", "--mode upsert --key id").exits(1).says("column id is part of the key");
    for path in PATHS {
        merge_by(path, &db, "id,v\n2,a\n1,a\n", "--mode upsert --key id")
            .exits(1)
            .says("line 3: the table has 2 rows");
        let outcome = merge_by(path, &db, "id,v\n2,a\n1,c\n", "--mode insert-new --key id --dry-run");
        assert_eq!(fates(&outcome.succeeds()), [1, 0, 0, 0, 1, 0]);
    }
    assert_eq!(db.count("t"), 2);
}

#[test]
fn a_role_needs_only_rights_on_the_table_and_sees_only_its_rows() {
    let db = Db::new();
    let role = db.role();
    db.exec(&format!(
        "create table t (id int primary key, tenant int, v text); grant select, insert, update, delete on t to {role};
         alter table t enable row level security; create policy own on t using (tenant = 1)"
    ));
    db.file("t.csv", crate::padded("id,tenant,v\n1,1,a\n2,1,new\n5,1,a\n6,2,a\n"));
    for path in PATHS {
        db.exec("truncate t; insert into t values (1, 1, 'a'), (2, 1, 'a'), (3, 1, 'a'), (4, 2, 'a')");
        let run = db.pghaul(&format!("load t.csv -t t --mode sync --max-rejects 1 {}", path.flags()));
        assert_eq!(fates(&run.as_role(&role).run().exits(4).says(path.says())), [1, 1, 1, 1, 0, 1]);
        assert_eq!(db.rows("select id from t order by 1"), ["1", "2", "4", "5"]);
    }
    assert_eq!(db.count("pg_class where relname like 'pghaul%' and relpersistence <> 't'"), 0);
    db.exec(&format!("revoke update on t from {role}"));
    db.file("t.csv", "id,tenant,v\n1,1,b\n");
    db.pghaul("load t.csv -t t --mode upsert").as_role(&role).run().exits(1).says("permission denied");
    db.exec(&format!("revoke temporary on database {} from public", db.name));
    db.pghaul("load t.csv -t t --mode upsert").as_role(&role).run().exits(1).says("GRANT TEMPORARY");
}

#[test]
fn a_view_and_odd_names_work() {
    let db = Db::new();
    db.exec(
        r#"create table "a""b" ("the {key}" int primary key, "select" text, rank int); insert into "a""b" values (1, 'x'), (2, 'x');
           create view t as table "a""b""#,
    );
    let csv = "the {key},select,rank\n1,y,1\n3,z,2\n";
    assert_eq!(fates(&merge(&db, csv, "--mode sync --key 'the {key}'").succeeds()), [1, 1, 0, 1, 0, 0]);
    let outcome = db.pghaul(r#"load t.csv -t '"a""b"' --mode sync --json -j 2"#).run().succeeds();
    assert_eq!(fates(&outcome), [0, 0, 2, 0, 0, 0]);
}

#[test]
fn a_missing_table_is_created() {
    let db = Db::new();
    let outcome = merge(&db, "id,v\n1,a\n1,b\n2,c\n", "--mode upsert --create --key id").succeeds();
    assert_eq!(fates(&outcome), [2, 0, 0, 0, 1, 0]);
    assert_eq!(db.rows("table t order by 1"), ["1|b", "2|c"]);
}

/// Large enough for many chunks and page ranges, and for the hashes to spill.
#[test]
fn a_snapshot_is_compared_in_little_memory_over_any_number_of_connections() {
    let db = Db::new();
    db.exec("create table t (id int primary key, v text)");
    let row = |id: u32| format!("{id},{}-value\n", if id.is_multiple_of(8) { "new" } else { "old" });
    db.file("t.csv", "id,v\n".to_owned() + &(11..=50_020).rev().map(row).collect::<String>());
    for limit in [-1, 2] {
        db.exec("truncate t; insert into t select generate_series(1, 50000), 'old-value'");
        // One of the two is the test's own.
        db.superuser().exec(&format!("alter role {} connection limit {limit}", db.name));
        let outcome = db.pghaul("load t.csv -t t --mode sync -j 3 --memory 16MB -v --json").run().succeeds();
        assert_eq!(fates(&outcome.says("compared hashes")), [20, 6249, 43_741, 10, 0, 0]);
        assert_eq!(db.count("t where id > 10 and (v = 'new-value') = (id % 8 = 0)"), 50_010);
    }
    assert_eq!(db.folder.names(), ["t.csv"]);
}
