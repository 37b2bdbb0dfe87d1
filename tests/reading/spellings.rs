use crate::{load, with_table};

/// One field on each line, in a file with semicolons.
fn column(values: &[&str]) -> String {
    values.iter().enumerate().fold("n;v\n".to_owned(), |csv, (n, value)| format!("{csv}{n};{value}\n"))
}

#[test]
fn the_data_or_a_flag_settles_the_reading() {
    let db = with_table("create table t (n int, v date); alter role current_user set datestyle = 'iso, ymd'");
    for (kind, values, flags, stored) in [
        (
            "date",
            &["03/04/1990", "14/03/1990", "1990-01-02"][..],
            "",
            &["1990-04-03", "1990-03-14", "1990-01-02"][..],
        ),
        ("date", &["3/4/1990", "3/14/1990"], "", &["1990-03-04", "1990-03-14"]),
        ("date", &["05.05.1990", "4 Mar 1990", "1990/3/4"], "", &["1990-05-05", "1990-03-04", "1990-03-04"]),
        ("date", &["03/04/90"], "--date-format %d/%m/%y", &["1990-04-03"]),
        (
            "timestamp",
            &["13.04.1990 10:30", "01.04.1990"],
            "",
            &["1990-04-13 10:30:00", "1990-04-01 00:00:00"],
        ),
        ("date[]", &["{03/04/1990,NULL}"], "--date-format %d/%m/%Y", &["{1990-04-03,NULL}"]),
        ("daterange", &["[03/04/1990,)"], "--date-format %m/%d/%Y", &["[1990-03-04,)"]),
        (
            "numeric",
            &["1.234", "1,5", "2.000,25", "1\u{a0}000", "NaN"],
            "",
            &["1234", "1.5", "2000.25", "1000", "NaN"],
        ),
        ("numeric", &["1,234", "1,234.5", "1.234"], "", &["1234", "1234.5", "1.234"]),
        ("numeric", &["1.234", "0.125"], "", &["1.234", "0.125"]),
        ("bool", &[" "], "", &["NULL"]),
        ("timestamptz", &["2024-01-01 12:00"], "--timezone +02:00", &["2024-01-01 10:00:00+00"]),
        ("timestamptz", &["2024-01-01 12:00"], "--timezone UTC-0530", &["2024-01-01 17:30:00+00"]),
        ("float8", &["1,234", "1.234"], "--decimal comma", &["1.234", "1234"]),
        ("int", &["1,234", "1,234,567", "12.0", " ", "\"\""], "", &["1234", "1234567", "12", "NULL", "NULL"]),
        ("tsvector", &["\"\""], "", &[""]),
        ("point", &["\"\""], "", &["NULL"]),
    ] {
        db.exec(&format!("alter table t alter v type {kind} using null"));
        load(&db, column(values), flags).succeeds();
        assert_eq!(db.rows("select v from t order by n"), stored, "{values:?}");
    }
}

#[test]
fn an_ambiguous_value_stops_the_load_even_with_a_budget_for_bad_rows() {
    let db = with_table("create table t (n int, v date)");
    for (kind, values, flag) in [
        ("date", &["03/04/1990", "05/06/1985"][..], "--date-format"),
        ("date", &["14/03/1990", "04/25/1985"], "no single reading"),
        ("date", &["14/03/90"], "--date-format"),
        ("timestamptz", &["01-Feb-03 10:00"], "--date-format"),
        ("date[]", &["{03/04/1990}"], "--date-format"),
        ("tsrange", &["(03/04/1990,)"], "--date-format"),
        ("numeric", &["1,234"], "--decimal"),
        ("numeric", &["1.234"], "--decimal"),
        ("int", &["1.000"], "--decimal"),
        ("int", &["1,000", "1,2"], "--decimal"),
        ("money", &["12,50"], "decimal comma"),
        ("interval", &["1,5 hours"], "decimal comma"),
        ("date", &["04-Mar-24"], "%d-%b-%y"),
    ] {
        db.exec(&format!("alter table t alter v type {kind} using null"));
        load(&db, column(values), "--max-rejects 5").exits(3).says(flag);
    }
    db.exec("alter table t alter v type numeric using null");
    load(&db, column(&["1,5", "2.5"]), "").exits(3).says("--decimal");
    db.exec("alter table t add w numeric");
    load(&db, "v;w\n1,5;1.234\n", "").exits(3).says("column w").says("--decimal");
}

#[test]
fn among_commas_a_point_is_the_decimal_mark_unless_more_than_a_stray_list_says_otherwise() {
    let db = with_table("create table t (n int, v numeric, day date)");
    load(&db, "n,v,day\n1,1.234,\n2,,99/99/99\n3,,see note 1 2 3\n", "--max-rejects 2").exits(4);
    assert_eq!(db.rows("select v from t"), ["1.234"]);
    load(&db, "n,v\n1,1.234\n2,\"1,2\"\n", "").exits(3).says("--decimal");
    load(&db, "n,v\n1,1.234\n2,\"1.000,2\"\n", "").succeeds();
    assert_eq!(db.rows("select v from t"), ["1234", "1000.2"]);
    load(&db, "n,day\n1,2024/03/04\n2,2024/03/14\n", "--date-format %Y/%d/%m").exits(3).says("line 3");
}

#[test]
fn proof_far_down_the_file_counts_for_every_worker() {
    let db = with_table("create table t (n int, v date, w numeric)");
    let csv = |amount: &str, last: &str| {
        format!("v;w\n{}{last}\n", format!("03/04/1990;{amount}\n").repeat(30_000))
    };
    load(&db, csv("1,234", "13/04/1990;1,5"), "-j 3").succeeds();
    assert_eq!(db.count("t where v = '1990-04-03' and w = 1.234"), 30_000);
    load(&db, csv("1.234", "13/04/1990;1,5"), "-j 3").succeeds();
    assert_eq!(db.count("t where w = 1234"), 30_000);
    // Among tabs, those amounts have been read with a decimal point by the time that the comma shows.
    load(&db, csv("1.234", "13/04/1990;1,5").replace(';', "\t"), "-j 3")
        .exits(3)
        .says("line 30002")
        .says("--decimal");
    db.pghaul("load - -t t").stdin(csv("1", "13/04/1990;1")).run().exits(3).says("--date-format");
}
