//! `pghaul run`

#![cfg(test)]

mod replace;
mod sql;
#[path = "../support/mod.rs"]
mod support;

use support::Db;

/// Stops refer to routes, and the job lists them first.
fn transit(top: &str, defaults: &str) -> Db {
    let db = Db::new();
    db.exec("create table routes (id int primary key, name text); create table stops (id int primary key, route int references routes); create table log (note text)");
    db.file("job/routes.csv", "id,Title\n1,NA\n");
    db.file("job/2024/stops.csv", "id,route\n10,1\n");
    let loads = "[[load]]\ninput = '${YEAR}/stops.csv'\ntable = 'stops'\n\n[[load]]\ninput = ['routes.csv']\ntable = 'routes'\nmap = { name = 'Title' }\n";
    db.file("job/nightly.toml", format!("{top}\n[defaults]\nnull = ['NA']\n{defaults}\n{loads}"));
    db
}

fn run(db: &Db, flags: &str) -> support::Outcome {
    db.pghaul(&format!("run job/nightly.toml --json {flags}")).env("YEAR", "2024").env("WHO", "it's me").run()
}

#[test]
fn loads_run_parents_first_between_the_job_s_sql() {
    let db = transit(
        "before = \"insert into log values ('${WHO}')\"\nafter = ['vacuum stops', 'insert into log select count(*) from stops']",
        "lock_timeout = '5s'",
    );
    run(&db, "--dry-run").succeeds().says("would run: vacuum stops").counts("rows_read", 2);
    assert_eq!(db.count("log") + db.count("routes"), 0);

    let json = run(&db, "--metrics-file m.prom").succeeds().counts("rows_inserted", 2).json();
    assert_eq!(json["loads"][0]["table"], "public.routes");
    assert_eq!(
        (db.rows("table routes"), db.rows("table log")),
        (vec!["1|NULL".to_owned()], vec!["it's me".to_owned(), "1".to_owned()])
    );
    assert!(db.folder.read("m.prom").contains("pghaul_rows_inserted{table=\"stops\"} 1"));
}

#[test]
fn a_failure_stops_the_job_and_undoes_it_only_if_it_is_atomic() {
    for (is_atomic, kept, aftermath) in [
        (
            false,
            1,
            "1 of 2 loads stay committed, and so does the SQL that has run; running the whole job again would",
        ),
        (true, 0, "nothing was loaded"),
    ] {
        let db = transit(&format!("atomic = {is_atomic}\nbefore = 'insert into log values (1)'"), "");
        db.file("job/2024/stops.csv", "id,route\n10,1\n11,2\n");
        run(&db, "").exits(3).says("stops.csv line 3").says(aftermath).counts("rows_inserted", kept);
        assert_eq!((db.count("log"), db.count("routes"), db.count("stops")), (kept, kept, 0));
    }
}

#[test]
fn sql_that_has_run_is_owned_up_to_without_its_variables() {
    let db = transit("before = [\"insert into log values ('${WHO}')\"]", "");
    run(&db, "--dry-run").succeeds().says("('${WHO}')").never_says("s me");
    db.file("job/routes.csv", "nothing,known\n");
    run(&db, "").exits(3).says("the SQL that has run stays committed");
    let db = transit("before = \"select 1 / 0, '${WHO}'\"", "");
    run(&db, "").exits(3).says("division by zero").never_says("s me");
}

#[test]
fn an_atomic_job_loads_tables_that_refer_to_each_other_in_a_circle() {
    let db = transit("atomic = true", "");
    db.exec("alter table routes add first_stop int default 10 references stops deferrable; alter table stops alter constraint stops_route_fkey deferrable");
    run(&db, "").succeeds().counts("rows_inserted", 2);
    assert_eq!(db.rows("table routes"), ["1|NULL|10"]);
}

#[test]
fn a_circle_is_entered_at_its_deferrable_key_and_its_children_come_after_it() {
    let db = transit("atomic = true", "");
    db.exec("alter table routes add first_stop int default 10 references stops deferrable; create table calls (stop int references routes)");
    db.file("job/calls.csv", "stop\n1\n");
    let job = db.folder.read("job/nightly.toml").replacen(
        "[[load]]",
        "[[load]]\ninput = 'calls.csv'\ntable = 'calls'\nmax-rejects = 1\n[[load]]",
        1,
    );
    db.file("job/nightly.toml", format!("{job}max-rejects = 1\n"));
    run(&db, "").exits(1).says("max-rejects can't go with tables that refer to each other");
    db.file("job/nightly.toml", job);
    let json = run(&db, "").succeeds().counts("rows_inserted", 3).json();
    assert_eq!(
        [0, 1, 2].map(|load| json["loads"][load]["table"].clone()),
        ["public.routes", "public.stops", "public.calls"]
    );
}

#[test]
fn the_command_line_wins_over_the_job_s_url() {
    let db = transit("", "");
    let job = db.folder.read("job/nightly.toml");
    let (name, role) = (db.value("select current_database()"), db.value("select current_user"));
    db.file(
        "job/nightly.toml",
        format!("[connection]\ndbname = 'postgresql://nobody@%2Fnowhere/{name}'\n{job}"),
    );
    run(&db, &format!("-h 127.0.0.1 -U {role}")).succeeds().counts("rows_inserted", 2);
    db.pghaul("run postgresql://u:hunter2@127.0.0.1/db").run().exits(1).never_says("hunter2");
}

#[test]
fn every_table_keeps_its_series_whatever_fails() {
    let db = transit("", "");
    for (flags, code) in [("--dry-run", 0), ("-h /nowhere", 2)] {
        run(&db, &format!("--metrics-file m.prom {flags}")).exits(code);
        let metrics = db.folder.read("m.prom");
        for table in ["stops", "routes"] {
            assert!(
                metrics.contains(&format!("pghaul_exit_code{{table=\"{table}\"}} {code}\n")),
                "{metrics}"
            );
            assert!(metrics.contains(&format!("pghaul_rows_inserted{{table=\"{table}\"}} 0\n")), "{metrics}");
        }
    }
    std::os::unix::fs::symlink("m.prom", db.folder.path().join("link.prom")).unwrap();
    db.pghaul("load a.csv -t stops --no-such-flag --metrics-file link.prom").run().exits(1);
    assert!(db.folder.read("m.prom").contains("pghaul_success{table=\"stops\"} 0\n"));
    db.pghaul("run --metrics-file job/nightly.toml").run().exits(1);
    assert!(db.folder.read("job/nightly.toml").contains("[[load]]"));
}

#[test]
fn a_mistake_in_the_file_is_refused_with_its_line() {
    for (top, defaults, message) in [
        ("atomc = true", "", "line 1: unknown field `atomc`"),
        ("", "max-reject = 1", "line 4: unknown key max-reject"),
        ("", "mode = 'merge'", "line 4: invalid value 'merge'"),
        ("", "mode = 'merge'", "possible values: append"),
        ("", "jobs = 0", "a whole number, from 1"),
        ("[connection]\npassword = 'hunter2'", "", "PGPASSWORD"),
        ("", "strict = 'yes'", "line 4: strict is true or false"),
        ("", "comment = '${UNSET}'", "line 4: the variable UNSET is not set"),
        ("", "where = 'name = ${WHO}'", "line 4: the value of WHO is not one word"),
        ("connection = 'postgres://u:hunter2@x/db'", "", "line 1: invalid type"),
        ("", "set = { name = 1.10 }", "line 4: write the decimal numbers of set in quotes"),
        ("atomic = true", "once = true", "line 5: once needs transactions of its own"),
        ("[connection]\ndbname = 'postgres://u:hunter2@x/db", "", "line 2"),
    ] {
        let db = transit(top, defaults);
        run(&db, "").exits(1).says(message).never_says("hunter2");
        assert_eq!(db.count("routes"), 0);
    }
}
