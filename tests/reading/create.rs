use crate::support::Db;

fn columns(db: &Db) -> Vec<String> {
    db.rows("select attname || ' ' || format_type(atttypid, null) from pg_attribute where attrelid = 't'::regclass and attnum > 0 order by attnum")
}

fn tables(db: &Db) -> Vec<String> {
    db.rows("select tablename from pg_tables where schemaname = 'public'")
}

/// Rows that fill several chunks, and then `last`.
fn long_csv(last: &str) -> String {
    (1..=20_000).fold("id,code,amount\n".to_owned(), |csv, id| csv + &format!("{id},{id}00000,{id}00000\n"))
        + last
}

#[test]
fn types_are_inferred_without_loss() {
    let db = Db::new();
    db.file("t.csv", "Report\n\nOrder ID;ZIP;Price;Paid;Due;Seen At;Note;Note;\n1;01234;1.234,50;true;14.03.2024;2024-03-14T10:00:00Z;NA;x;\n2;99999;7;FALSE;01.04.2024;NA;;y;\n");
    let flags = "--create --key order_id --null NA --map remark=note_2 --set n=@row --expr 'twice=price * 2'";
    db.pghaul(&format!("load t.csv -t t {flags}")).run().succeeds().says("CREATE TABLE");
    let expected = "order_id bigint,zip text,price numeric,paid boolean,due date,seen_at timestamp with time zone,note text,remark text,n bigint,twice numeric";
    assert_eq!(columns(&db).join(","), expected);
    assert_eq!(
        db.rows("select zip, price, due, remark, n, twice from t"),
        ["01234|1234.50|2024-03-14|x|1|2469.00", "99999|7|2024-04-01|y|2|14"]
    );
    db.pghaul(&format!("load t.csv -t t {flags}")).run().exits(3).says("t_pkey");
}

#[test]
fn the_header_is_never_skipped_as_a_title() {
    let db = Db::new();
    db.pghaul("load - -t t --create")
        .stdin("name\nSmith, John\nDoe, Jane\n")
        .run()
        .exits(3)
        .says("--skip-lines");
    db.pghaul("load - -t t --create --ignore cty")
        .stdin("city\nRome\n")
        .run()
        .exits(1)
        .says("did you mean \"city\"?");
    db.pghaul("load - -t t --create").stdin(",xmin\nAnn,Rome\nBob,Oslo\n").run().succeeds();
    assert_eq!(db.rows("select column1, xmin_2 from t"), ["Ann|Rome", "Bob|Oslo"]);
}

#[test]
fn years_in_a_row_are_a_header() {
    let db = Db::new();
    db.pghaul("load - -t t --create").stdin("Country,2019,2020,2021\nChile,1,2,3\n").run().succeeds();
    assert_eq!(db.rows("select country, \"2020\" from t"), ["Chile|2"]);
}

#[test]
fn the_last_row_decides_a_type_as_much_as_the_first() {
    let db = Db::new();
    db.file("t.csv", long_csv("20001,007,2.5\n"));
    db.pghaul("load t.csv -t t --create --key id -j 2 --json")
        .run()
        .succeeds()
        .counts("rows_inserted", 20_001);
    assert_eq!(columns(&db), ["id bigint", "code text", "amount numeric"]);
    assert_eq!(db.rows("select indexname from pg_indexes where tablename = 't'"), ["t_pkey"]);
    assert_eq!(
        (tables(&db), db.value("select obj_description('t'::regclass) is null")),
        (vec!["t".to_owned()], "t".to_owned())
    );
}

#[test]
fn a_failed_load_leaves_no_table() {
    let db = Db::new();
    for (last, message) in [("1,1,1\n", "(id)=(1)"), ("1,1\n", "line 20002")] {
        db.file("t.csv", long_csv(last));
        for flags in ["-1", "-j 2"] {
            let failed =
                db.pghaul(&format!("load t.csv -t t --create --key id --json {flags}")).run().exits(3);
            failed.says(message).says("nothing was loaded").counts("rows_inserted", 0);
            assert!(tables(&db).is_empty());
        }
    }
    db.pghaul("load - -t t --create").stdin("1,a\n2,b\n").run().exits(3).says("--no-header");
    db.pghaul("load - -t t --create --no-header").stdin("1,a\n2,b\n").run().succeeds();
    assert_eq!((columns(&db).join(","), db.count("t")), ("column1 bigint,column2 text".to_owned(), 2));
}

#[test]
fn a_killed_load_is_finished_by_the_same_command() {
    let db = Db::new();
    db.file("t.csv", long_csv(""));
    let running = db.pghaul("load t.csv -t t --create --key id -j 2 --max-rate 100").spawn();
    let is_copying =
        "exists (select from pg_stat_activity where datname = current_database() and query like 'COPY%')";
    db.wait_until(is_copying);
    running.signal("KILL");
    running.wait();
    db.wait_until("not exists (select from pg_stat_activity where datname = current_database() and application_name like 'pghaul%')");
    db.pghaul("load t.csv -t t --create --key id -j 2").run().succeeds();
    assert_eq!((tables(&db), db.count("t")), (vec!["t".to_owned()], 20_000));
}

#[test]
fn a_marker_that_makes_a_column_text_is_named() {
    let db = Db::new();
    let outcome = db.pghaul("load - -t t --create").stdin("year,country\n2013,NA\nNA,DE\n").run().succeeds();
    outcome
        .says("year is text only because of NA; with --null NA, it would be bigint")
        .never_says("country is");
    assert_eq!(db.rows("table t"), ["2013|NA", "NA|DE"]);
}
