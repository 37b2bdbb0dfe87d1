//! A rebuild that meets bad rows, a signal, a lock or its death.

use crate::support::{Db, numbered_csv};
use crate::{REBUILD, ROWS, prepared};

const TABLE: &str = "create table parent (id int primary key); insert into parent values (1);
    create table t (id int primary key, note text, parent int default 1 references parent);
    create index on t (note); comment on index t_pkey is 'the key'";

fn with_schema() -> (Db, String) {
    let db = prepared(TABLE);
    let schema = db.schema_dump();
    (db, schema)
}

#[test]
fn rows_that_break_a_constraint_are_named_and_taken_back() {
    let (db, schema) = with_schema();
    let incompressible: String = (0..6000).map(|_| fastrand::alphanumeric()).collect();
    let cases = [
        ("id\n1\n7\n2\n7\n".to_owned(), "Key (id)=(7) is duplicated"),
        ("id\n1\n7\n1\n7\n3\n".to_owned(), "2 keys are duplicated: (id)=(1), (id)=(7)"),
        ("id,parent\n1,1\n2,9\n".to_owned(), "Key (parent)=(9) is not present"),
        (format!("id,note\n1,{incompressible}\n"), "index row size"),
        ("id\n1\nx\n".to_owned(), "line 3"),
    ];
    for (csv, message) in cases {
        db.file("t.csv", csv);
        db.pghaul(REBUILD).run().exits(3).says(message).says("nothing was loaded").counts("rows_inserted", 0);
        assert_eq!((db.count("t"), db.schema_dump()), (0, schema.clone()), "{message}");
    }
    assert_eq!(db.run_states(), ["failed"; 5]);
}

const POINTS: [&str; 10] = [
    "before-drop",
    "dropped",
    "before-commit",
    "between-commits",
    "after-commit",
    "loaded",
    "built",
    "attached",
    "before-release",
    "restored",
];

#[test]
fn the_same_command_finishes_after_a_death_at_each_step() {
    let (db, schema) = with_schema();
    for point in POINTS {
        db.exec("truncate t");
        db.die_at(point, REBUILD);
        db.pghaul(REBUILD).run().succeeds().never_says("one transaction");
        db.assert_numbered(ROWS);
        assert_eq!(db.schema_dump(), schema, "{point}");
    }
}

#[test]
fn recover_restores_the_indexes_and_the_command_still_doubles_nothing() {
    let (db, schema) = with_schema();
    for point in ["dropped", "between-commits", "loaded", "attached"] {
        db.exec("truncate t");
        db.die_at(point, &format!("{REBUILD} --max-rate 8000"));
        db.pghaul("load t.csv -t t -j 2").run().exits(1).says("without its indexes").says("pghaul recover");
        assert!(db.pghaul("status").run().succeeds().stdout.contains("t_note_idx, t_parent_fkey, t_pkey"));
        assert!(db.pghaul("recover").run().succeeds().stdout.contains("restored the indexes"));
        assert_eq!(db.schema_dump(), schema, "{point}");
        db.pghaul(REBUILD).run().succeeds();
        db.assert_numbered(ROWS);
    }
}

#[test]
fn after_a_recovered_load_other_files_are_welcome() {
    let (db, _) = with_schema();
    db.die_at("loaded", &format!("{REBUILD} --once"));
    db.pghaul("recover -t t").run().succeeds();
    assert_eq!(db.run_states(), ["finished"]);
    db.file("u.csv", numbered_csv(ROWS + 1..=ROWS + 5));
    db.pghaul("load t.csv u.csv -t t --once").run().succeeds().says("skipped t.csv");
    db.assert_numbered(ROWS + 5);
}

#[test]
fn a_death_over_duplicates_ends_in_an_empty_table() {
    let (db, schema) = with_schema();
    db.file("t.csv", "id\n1\n1\n");
    db.die_at("loaded", REBUILD);
    assert!(db.pghaul("recover").run().succeeds().stdout.contains("(id)=(1)"));
    assert_eq!((db.count("t"), db.schema_dump()), (0, schema.clone()));

    for (point, flag) in [("emptied", ""), ("loaded", "--restart")] {
        db.exec("truncate t");
        db.file("t.csv", "id\n1\n1\n");
        db.die_at(point, REBUILD);
        db.file("t.csv", numbered_csv(1..=5));
        db.pghaul(&format!("{REBUILD} {flag}")).run().succeeds();
        db.assert_numbered(5);
        assert_eq!(db.schema_dump(), schema);
    }
}

#[test]
fn other_writers_are_kept_out_of_every_partition() {
    let db = prepared(
        "create table t (id int primary key, note text) partition by list (id); create table part partition of t default",
    );
    let running = db.pause_at("loaded", db.pghaul(REBUILD));
    for write in
        ["insert into t values (1)", "insert into part values (1)", "update t set id = 1", "delete from part"]
    {
        assert!(db.try_cells(write).unwrap_err().contains("pghaul is loading table"), "{write}");
    }
    db.assert_numbered(ROWS);
    db.go_on();
    running.wait().succeeds();
    db.exec("insert into part values (0)");
}

#[test]
fn a_signal_leaves_rows_and_indexes_as_before() {
    let (db, schema) = with_schema();
    let running = db.pause_at("built", db.pghaul(REBUILD));
    running.signal("INT");
    running.wait().exits(130).says("nothing was loaded");
    assert_eq!((db.count("t"), db.schema_dump()), (0, schema.clone()));

    db.exec("insert into t values (0); create index on t (parent)");
    let schema = db.schema_dump();
    let running = db.pghaul(&format!("{REBUILD} --max-rate 50")).spawn();
    db.wait_until("to_regclass('t_parent_idx') is null");
    running.signal("INT");
    running.wait().exits(130).says("nothing was loaded");
    assert_eq!((db.count("t"), db.schema_dump()), (1, schema));
}

#[test]
fn restoring_outwaits_a_lock_but_dropping_does_not() {
    let (db, schema) = with_schema();
    let (reader, load) = (db.session(), format!("{REBUILD} --lock-timeout 200ms"));
    reader.exec("begin; table t");
    db.pghaul(&load).run().exits(3).says("lock timeout").says("nothing was loaded");
    reader.exec("commit");
    let running = db.pause_at("loaded", db.pghaul(&load));
    reader.exec("begin; table t limit 1");
    db.go_on();
    running.wait_until_it_says("waiting for a lock");
    reader.exec("commit");
    running.wait().succeeds();
    assert_eq!(db.schema_dump(), schema);
}

#[test]
fn a_dropped_table_leaves_nothing_after_recover() {
    let (db, _) = with_schema();
    db.die_at("loaded", REBUILD);
    db.exec("alter table t rename to u; create table t (like u)");
    db.pghaul("recover").run().exits(1).says("renamed");
    db.exec("drop table u");
    db.pghaul("recover").run().succeeds();
    assert_eq!(db.count("pg_proc where proname like 'pghaul_guard%'"), 0);
    assert_eq!(db.count("pg_indexes where tablename = 't'"), 0);
}

#[test]
fn rows_of_a_partition_that_came_later_are_never_taken_back() {
    let db = prepared(
        "create table t (id int primary key, note text) partition by list (id);
         create table part partition of t for values in (1); create table old (like t); insert into old values (2)",
    );
    db.file("t.csv", "id\n1\n1\n");
    db.die_at("loaded", REBUILD);
    db.pghaul("load t.csv -t t --mode upsert").run().exits(1).says("pghaul recover");
    assert!(db.try_cells("truncate t").unwrap_err().contains("pghaul is loading table"));
    db.exec("alter table t attach partition old for values in (2)");
    db.pghaul("recover").run().exits(3).says("partition old came later");
    db.pghaul(&format!("{REBUILD} --restart")).run().exits(3).says("partition old came later");
    db.exec("alter table t detach partition old");
    db.pghaul("recover").run().succeeds();
    assert_eq!((db.count("t"), db.count("old")), (0, 1));
}

#[test]
fn a_recovered_load_does_not_block_new_content_under_its_name() {
    let (db, _) = with_schema();
    db.die_at("loaded", REBUILD);
    db.pghaul("recover").run().succeeds();
    db.file("t.csv", numbered_csv(ROWS + 1..=ROWS + 5));
    db.pghaul(REBUILD).run().succeeds();
    db.assert_numbered(ROWS + 5);
}
