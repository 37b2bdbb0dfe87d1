//! What `sync` deletes, and what stops it.

use crate::support::Db;
use crate::{PATHS, fates, merge, merge_by};

fn ids(range: std::ops::RangeInclusive<u32>) -> String {
    range.fold("id,tenant\n".to_owned(), |csv, id| format!("{csv}{id},1\n"))
}

#[test]
fn too_many_deletes_are_refused() {
    let db = Db::new();
    db.exec("create table t (id int primary key, tenant int)");
    for path in PATHS {
        db.exec("truncate t; insert into t select id, 1 + id / 101 from generate_series(1, 400) id");
        let sync = |csv: &str, flags: &str| {
            merge_by(path, &db, csv, &format!("--mode sync --scope 't.tenant = 1' {flags}"))
        };
        sync(&ids(1..=79), "").exits(1).says("21 of 100 rows in scope").says("--max-delete 21");
        sync(&ids(1..=79), "--dry-run").exits(1);
        sync(&ids(1..=95), "--max-delete 4").exits(1);
        sync("id,tenant\n", "").exits(1).says("no rows");
        assert_eq!(db.count("t"), 400);
        assert_eq!(fates(&sync(&ids(1..=80), "").succeeds()), [0, 0, 80, 20, 0, 0]);
        sync(&ids(1..=12), "--max-delete 85%").succeeds().counts("rows_deleted", 68);
        sync(&ids(1..=2), "").succeeds().counts("rows_deleted", 10);
        sync("id,tenant\n", "").exits(1);
        sync("id,tenant\n", "--max-delete 100%").succeeds().counts("rows_deleted", 2);
        assert_eq!(db.rows("select tenant, count(*) from t group by 1 order by 1")[0], "2|101");
    }
    merge(&db, "", "--mode sync").exits(1).says("no rows");
    merge(&db, &ids(1..=2), "--mode sync --scope 'nope = 1'").exits(1).says("--scope names");
}

#[test]
fn a_row_outside_the_scope_is_updated_but_never_deleted() {
    let db = Db::new();
    db.exec("create table t (id int primary key, tenant int)");
    for path in PATHS {
        db.exec("truncate t; insert into t values (1, 1), (2, 2), (3, 2), (4, 1)");
        let outcome = merge_by(path, &db, &ids(1..=2), "--mode sync --scope 'tenant = 1 -- ours'").succeeds();
        assert_eq!(fates(&outcome), [0, 1, 1, 1, 0, 0]);
    }
    let flags = "--mode sync --scope 'tenant = 1' --delete-when 'id > 1'";
    assert_eq!(fates(&merge(&db, &ids(1..=3), flags).succeeds()), [0, 0, 1, 1, 2, 0]);
    assert_eq!(db.rows("table t order by 1"), ["1|1", "3|2"]);
}

#[test]
fn a_row_without_a_key_is_absent() {
    let db = Db::new();
    db.exec("create table t (id int unique, tenant int)");
    for path in PATHS {
        db.exec("truncate t; insert into t values (1, 1), (null, 1), (null, 2)");
        for flags in ["--dry-run", ""] {
            let outcome =
                merge_by(path, &db, &ids(1..=1), &format!("--mode sync --key id {flags}")).succeeds();
            assert_eq!(fates(&outcome), [0, 0, 1, 2, 0, 0]);
        }
        assert_eq!(db.rows("table t"), ["1|1"]);
    }
}

#[test]
fn a_delete_that_the_table_refuses_undoes_everything() {
    let db = Db::new();
    db.exec(
        "create table t (id int primary key, tenant int); insert into t values (1, 5), (2, 5);
         create table child (id int references t); insert into child values (2)",
    );
    merge(&db, &ids(1..=1), "--mode sync").exits(3).says("child").says("nothing was loaded");
    assert_eq!(db.count("t where tenant = 5"), 2);
}

#[test]
fn an_action_of_a_self_reference_never_touches_a_row_that_stays() {
    let db = Db::new();
    for action in ["cascade", "set null"] {
        db.exec(&format!(
            "drop table if exists t; create table t (id int primary key, parent int references t on delete {action}, u text unique);
             insert into t values (1, null, 'a'), (2, 1, 'b'), (3, null, 'c')"
        ));
        merge(&db, "id,parent,u\n2,1,b\n3,,c\n", "--mode sync").exits(3).says("key (2) refers to");
        // The new row takes the unique value of a deleted one, and the place of another.
        assert_eq!(
            fates(&merge(&db, "id,parent,u\n2,4,b\n4,,c\n", "--mode sync").succeeds()),
            [1, 1, 0, 2, 0, 0]
        );
        assert_eq!(db.rows("table t order by 1"), ["2|4|b", "4|NULL|c"]);
    }
}
