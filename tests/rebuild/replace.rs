//! `--mode replace`

use crate::support::{Db, numbered_csv};
use crate::{ROWS, prepared};

const REPLACE: &str = "load t.csv -t t --mode replace --json";

fn with_old_rows(more: &str) -> Db {
    prepared(&format!(
        "create table t (id int primary key, note text); insert into t select generate_series(1, 100), 'old'; {more}"
    ))
}

#[test]
fn it_swaps_the_rows_and_freezes_them() {
    let db = with_old_rows("create view v as table t; grant select on t to public");
    let (schema, reader) = (db.schema_dump(), db.session());
    reader.exec("begin isolation level repeatable read; select 1");
    // One row goes through a text COPY.
    db.file("t.csv", numbered_csv(1..=ROWS).replace("\n7,", "\n\" 7\","));
    db.pghaul(REPLACE).run().succeeds().counts("rows_inserted", ROWS).counts("rows_deleted", 100);
    assert_eq!(reader.count("v where note <> 'old'"), ROWS, "only frozen rows show to an older snapshot");
    reader.exec("commit");
    assert_eq!(db.schema_dump(), schema);
    assert_eq!(db.count("pg_stats where tablename = 't'"), 2);
}

#[test]
fn a_failure_or_a_death_leaves_the_old_rows() {
    let db = with_old_rows("");
    db.die_at("before-commit", REPLACE);
    db.file("t.csv", numbered_csv(1..=ROWS) + "5,again\n");
    db.pghaul(REPLACE).run().exits(3).says("line 2002").says("nothing was loaded").counts("rows_deleted", 0);
    db.pghaul(&format!("{REPLACE} --rebuild-indexes")).run().exits(3).says("(id)=(5)");
    assert_eq!(db.count("t where note = 'old'"), 100);
    db.pghaul(&format!("{REPLACE} --max-rejects 1")).run().exits(4);
    db.assert_numbered(ROWS);
}

#[test]
fn it_refuses_to_lose_many_rows_unless_allowed() {
    let db = with_old_rows("");
    let replace = |rows: u64, flags: &str| {
        db.file("t.csv", numbered_csv(1..=rows));
        db.pghaul(&format!("{REPLACE} {flags}")).run()
    };
    replace(79, "").exits(1).says("from 100 rows to 79").says("--max-delete 21");
    replace(79, "--dry-run").exits(1).says("from 100 rows to 79");
    replace(80, "--dry-run").succeeds().counts("rows_deleted", 100);
    replace(80, "").succeeds();
    replace(79, "--max-delete 0").exits(1);
    replace(11, "--max-delete 90%").succeeds();
    replace(1, "").succeeds();
    replace(0, "").exits(1).says("would empty");
    db.assert_numbered(1);
    replace(0, "--max-delete 1").succeeds();
    replace(0, "").succeeds();
    assert_eq!(db.count("t"), 0);
}

#[test]
fn it_points_to_sync_where_truncate_would_be_wrong() {
    let db = with_old_rows("create table child (id int references t)");
    db.pghaul(REPLACE).run().exits(1).says("a foreign key of child").says("--mode sync");
    db.exec("drop table child; alter table t enable row level security, force row level security; create policy p on t using (true)");
    db.pghaul(REPLACE).run().exits(1).says("row-level security").says("--mode sync");
    db.exec("alter table t disable row level security");
    let role = db.role();
    db.exec(&format!("grant insert, select on t to {role}"));
    db.pghaul(REPLACE).as_role(&role).run().exits(1).says("GRANT TRUNCATE");
    assert_eq!(db.count("t"), 100);
}

#[test]
fn partitions_and_references_work_without_freezing() {
    let db = prepared(
        "create table t (id int primary key, note text, parent int default 1 references t) partition by list (id);
         create table part partition of t default; insert into t values (1, 'old')",
    );
    db.pghaul(&format!("{REPLACE} --expr 'note=upper(note)'")).run().succeeds();
    assert_eq!(db.count("t where note like 'THE%'"), ROWS);
}

#[test]
fn it_empties_no_rows_that_it_cannot_count_or_that_heirs_hold() {
    let db = with_old_rows("");
    let role = db.role();
    db.exec(&format!("grant insert, truncate on t to {role}"));
    db.pghaul(REPLACE).as_role(&role).run().exits(1).says("GRANT TRUNCATE, SELECT");
    db.exec("create table heir () inherits (t); insert into heir values (0)");
    db.pghaul(REPLACE).run().exits(1).says("inherit");
    assert_eq!(db.count("t"), 101);
}
