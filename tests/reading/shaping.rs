use crate::{PEOPLE, load, with_table};

#[test]
fn options_fill_columns() {
    let db = with_table(
        "create table t (id int, name text, n bigint, at_line int, file text, key uuid, tag text, x int)",
    );
    let flags = "--map 'name=Who is it' --ignore junk --set n=@row --set at_line=@line --set file=@file --set key=@uuid \
                 --set tag=@@home --null-in x=-1";
    load(&db, "id,Who is it,junk,x\n-1,\"a\nb\",?,-1\n\n2,c,?,5\n", flags).succeeds();
    let rows = db.rows("select id, name, n, at_line, file, substr(key::text, 15, 1), tag, x from t");
    assert_eq!(rows, ["-1|a\nb|1|2|in.csv|7|@home|NULL", "2|c|2|5|in.csv|7|@home|5"]);
}

#[test]
fn row_numbers_follow_the_input_whatever_the_workers_do() {
    let db = with_table("create table t (id int, pad text, n int)");
    for (file, ids) in [("in/a.csv", 1..9_001), ("in/b.csv", 9_001..20_001)] {
        db.file(file, ids.fold("id,pad\n".to_owned(), |csv, id| csv + &format!("{id},{id:>70}\n,\n")));
    }
    db.pghaul("load in -t t -j 3 --set n=@row").run().succeeds();
    assert_eq!(db.count("t where n = id"), 20_000);
}

#[test]
fn sql_sees_the_fields_in_snake_case_with_the_table_s_types() {
    let db = with_table("create table t (id int not null, email text, tenth numeric)");
    let flags = "--expr 'email=lower(trim(e_mail)) -- tidy' --expr 'tenth=id / 10.0' --where \"status <> 'gone' and id < 10\"";
    let csv = "ID,E-Mail,Status\n9, A@Example.COM ,ok\n10,b@example.com,ok\n,c@example.com,gone\n";
    for jobs in ["-1", "-j 2"] {
        load(&db, csv, &format!("{flags} {jobs}")).succeeds().counts("rows_skipped", 2).never_says("Status");
        assert_eq!(db.rows("select id, email, tenth::float from t"), ["9|a@example.com|0.9"]);
    }
    load(&db, "id,email\n1,a\n0,b\n2,c\n", "--expr 'tenth=1 / id'").exits(3).says("line 3: division by zero");
    load(&db, "id,day\n1,03/04/2024\n", "--expr email=day::date").exits(3).says("line 2");
    load(&db, "id,user\n1,a\n", "--expr email=user").exits(1).says("double quotes");
    load(&db, "id,user,User\n1,a,b\n", "--expr 'email=\"user\"' --ignore User").succeeds();
    assert_eq!(db.rows("select email from t"), ["a"]);
    load(&db, "id,email\n1,a\n", "--where 'nope = 1'").exits(1).says("nope");
}

#[test]
fn mistakes_in_the_options_are_refused_before_any_write() {
    let db = with_table(PEOPLE);
    for (flags, message) in [
        ("--map ful_name=id", "did you mean full_name?"),
        ("--map full_name=idd", "did you mean \"id\"?"),
        ("--set amount=much", "is not a number"),
        ("--set amount=@rows", "use @row"),
        ("--set amount=1 --expr amount=2", "filled by two options"),
        ("--null-in nope=NA", "doesn't have"),
        ("--date-format %H", "a year, a month and a day"),
        ("--encoding klingon", "not a known encoding"),
        ("--timezone Mars/Olympus", "--timezone"),
    ] {
        load(&db, "id\n1\n", flags).exits(1).says(message);
    }
}

#[test]
fn extra_and_missing_columns_are_announced_unless_both_occur() {
    let db = with_table("create table t (id int, note text, added date default '2024-01-01')");
    load(&db, "id,note,extra\n1,a,b\n", "").succeeds().says("no such column: \"extra\"");
    load(&db, "id\n1\n", "").succeeds().says("NULL in new rows: note");
    assert_eq!(db.rows("table t"), ["1|NULL|2024-01-01"]);
    load(&db, "id,remark\n1,a\n", "").exits(1).says("--map note=remark").says("--ignore remark");
    load(&db, "id,remark\n1,a\n", "--ignore remark").succeeds();
}

#[test]
fn a_dry_run_shows_the_plan_and_every_bad_row_and_writes_nothing() {
    let db = with_table(PEOPLE);
    let csv = "ID;Full Name\n1;a\nx;b\n3;c\n4;d;e\n";
    let outcome = load(&db, csv, "--dry-run")
        .exits(3)
        .says("semicolons")
        .says("full_name (text) from field 2 \"Full Name\"");
    outcome.says("ROW EXCLUSIVE").says("bad row: in.csv line 3").says("bad row: in.csv line 5");
    load(&db, csv, "--dry-run --max-rejects 2")
        .exits(4)
        .counts("rows_inserted", 2)
        .counts("rows_rejected", 2);
    load(&db, "id\n1\n", "--dry-run --where nope").exits(1);
    db.pghaul("load in.csv -t new --create --key id --dry-run")
        .run()
        .succeeds()
        .says("CREATE TABLE")
        .says("PRIMARY KEY");
    assert_eq!((db.count("t"), db.value("select to_regclass('new') is null")), (0, "t".to_owned()));
    assert!(!db.folder.names().iter().any(|name| name.contains("rejects")));
}
