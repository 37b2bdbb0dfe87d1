use crate::support::Db;
use crate::{TABLE, big_csv};

#[test]
fn bad_input_names_its_earliest_place_and_loads_nothing() {
    let db = Db::new();
    db.exec("create table t (id int not null check (id <> 0), note varchar(70))");
    for (row, message) in [
        ("NA,a", "t.csv line 9000, column id: \"NA\" is not a"),
        ("3000000000,a", "t.csv line 9000, column id: \"3000000000\" is out of range"),
        (",a", "t.csv line 9000, column id: the value is missing"),
        ("1,a,b", "t.csv line 9000: the record has 3 fields, but 2 are expected"),
        ("1", "t.csv line 9000: the record has 1 field, but 2 are expected"),
        ("1,\"a", "t.csv line 9000: a quote is not closed"),
        ("1,a\0", "t.csv line 9000: a NUL character"),
        ("0,a", "t.csv line 9000: new row for relation \"t\" violates check constraint"),
    ] {
        db.file(
            "t.csv",
            big_csv(20_000, |line| {
                [(9_000, row), (9_500, "x,y")].iter().find(|bad| bad.0 == line).map(|bad| bad.1.to_owned())
            }),
        );
        for flags in ["-j 3", "-1"] {
            let failed = db.pghaul(&format!("load t.csv -t t --json {flags}")).run().exits(3);
            let failed = failed.says(message).says("nothing was loaded").counts("rows_inserted", 0);
            assert_eq!(failed.json()["error"]["line"], 9_000);
            assert_eq!(db.count("t"), 0);
        }
    }
}

#[test]
fn the_server_s_errors_are_traced_past_multi_line_records_and_across_files() {
    let db = Db::new();
    db.exec("create table parent (id int primary key); insert into parent values (1)");
    db.exec("create table t (id int references parent, note text, span int4range)");
    db.file("a.csv", "id,note,span\n1,a,\n");
    db.file("b.csv", "id,note,span\n1,\"x\ny\nz\",\n\n1,a,oops\n");
    db.pghaul("load a.csv b.csv -t t").run().exits(3).says("b.csv line 6, column span: malformed range");
    db.file("b.csv", "id,note,span\n1,\"x\ny\nz\",\n2,a,\n1,a,\n");
    db.pghaul("load a.csv b.csv -t t").run().exits(3).says("b.csv line 5: insert or update").says("(id)=(2)");
    assert_eq!(db.count("t"), 0);
}

#[test]
fn a_key_in_two_workers_is_an_error_and_no_hang() {
    let db = Db::new();
    db.exec("create table t (id int primary key, note text)");
    db.file(
        "t.csv",
        big_csv(12_000, |line| (line > 11_990).then(|| format!("{},again", (line - 11_990) * 1_000))),
    );
    let failed = db.pghaul("load t.csv -t t -j 3 --max-rate 20000 --lock-timeout 0").run().exits(3);
    failed.says("t.csv line 119").says("duplicate key").says("nothing was loaded");
    assert_eq!(db.count("t"), 0);
}

#[test]
fn a_signal_rolls_everything_back() {
    let db = Db::new();
    db.exec(TABLE);
    db.file("t.csv", big_csv(20_000, |_| None));
    for (signal, flags) in [("INT", "-j 3"), ("TERM", "-1")] {
        let running = db.pghaul(&format!("load t.csv -t t --json --max-rate 200 {flags}")).spawn();
        db.wait_until(
            "exists (select from pg_stat_activity where datname = current_database() and query like 'COPY%')",
        );
        running.signal(signal);
        running.wait().exits(130).says("nothing was loaded").counts("rows_inserted", 0);
        db.wait_until("not exists (select from pg_stat_activity where datname = current_database() and query like 'COPY%')");
        assert_eq!(db.count("t"), 0);
    }
}

#[test]
fn a_signal_ends_the_wait_for_a_silent_pipe() {
    let db = Db::new();
    db.exec(TABLE);
    let mut running = db.pghaul("load - -t t -v").spawn();
    running.write(big_csv(100, |_| None));
    running.wait_until_it_says("connected");
    let _open = running.take_stdin();
    running.signal("INT");
    running.wait().exits(130);
    assert_eq!(db.count("t"), 0);
}
