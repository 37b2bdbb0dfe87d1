use std::os::unix::fs::PermissionsExt;

use crate::support::Db;
use crate::{PEOPLE, load, with_table};

fn reasons(db: &Db, file: &str) -> Vec<serde_json::Value> {
    db.folder.read(file).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn rejected_rows_keep_their_bytes_and_load_again_once_fixed() {
    let db = with_table(PEOPLE);
    let csv = b"ID;Full Name\r\n1;a\r\nx;\"Jos\xe9\r\nBo\"\r\n3;\"open\r\n4;\"d\"\r\n5;e;f";
    load(&db, csv, "--max-rejects 3 --encoding latin1")
        .exits(4)
        .counts("rows_rejected", 3)
        .says("t.rejects.csv");
    assert_eq!(db.rows("select id from t"), ["1", "4"]);
    let path = db.folder.path().join("t.rejects.csv");
    assert_eq!(std::fs::read(&path).unwrap(), b"ID;Full Name\r\nx;\"Jos\xe9\r\nBo\"\r\n3;\"open\r\n5;e;f\n");
    assert_eq!(std::fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    let reasons = reasons(&db, "t.rejects.csv.jsonl");
    assert_eq!(reasons.iter().map(|reason| reason["line"].as_u64().unwrap()).collect::<Vec<_>>(), [3, 5, 7]);
    assert_eq!((reasons[0]["input"].as_str(), reasons[0]["column"].as_str()), (Some("in.csv"), Some("id")));

    let again =
        db.pghaul("load t.rejects.csv -t t --max-rejects 2 --encoding latin1 --null x").run().exits(4);
    again.says("t.rejects-2.csv");
    assert_eq!(db.rows("select full_name from t where id is null"), ["José\r\nBo"]);
}

#[test]
fn a_byte_order_mark_that_overruled_the_encoding_stays_in_the_reject_file() {
    let db = with_table(PEOPLE);
    load(&db, "\u{feff}id,full_name\nx,José\n", "--max-rejects 1 --encoding latin1").exits(4);
    assert_eq!(db.folder.read("t.rejects.csv"), "\u{feff}id,full_name\nx,José\n");
}

#[test]
fn rows_that_only_the_server_refuses_are_set_aside_too() {
    let db = with_table(
        "create table parent (id int primary key); insert into parent values (1);
         create table t (id int, parent int references parent deferrable initially deferred, n int check (n > 0), span int4range)
           partition by range (id);
         create table part partition of t for values from (0) to (100000)",
    );
    let row = |id: u32| match id % 3_000 {
        1 => format!("{id},2,1,\n"),
        2 => format!("{id},1,0,\n"),
        3 => format!("-{id},1,1,\n"),
        1_500 => format!("{id},1,1,oops{id}\n"),
        _ => format!("{id},1,1,\n"),
    };
    let csv = (0..9_000).fold("id,parent,n,span\n".to_owned(), |csv, id| csv + &row(id));
    let outcome =
        load(&db, csv, "--max-rejects 1% -j 2 --reject-file bad.csv").exits(4).counts("rows_inserted", 8_988);
    outcome
        .says("rejected 3 rows: column span: malformed range literal")
        .says("rejected 3 rows: no partition");
    let bad = (0..9_000).filter(|id| matches!(id % 3_000, 1 | 2 | 3 | 1_500));
    assert_eq!(
        db.folder.read("bad.csv"),
        bad.fold("id,parent,n,span\n".to_owned(), |csv, id| csv + &row(id))
    );
    assert_eq!(db.count("t"), 8_988);
}

#[test]
fn of_two_rows_with_one_key_the_first_good_one_stays() {
    let db = with_table(
        "create table p (id int primary key); insert into p values (1); create table t (id int primary key, p int references p, day date)",
    );
    let csv = "id,p,day\n1,1,8 Jan 1999\n1,1,2024-01-01\n2,9,2024-01-01\n2,1,2024-01-02\n2,1,2024-01-03\n";
    load(&db, csv, "--max-rejects 3 -j 3").exits(4).says("one transaction");
    assert_eq!(db.rows("select id, day from t order by id"), ["1|1999-01-08", "2|2024-01-02"]);
}

#[test]
fn a_row_may_come_long_before_its_parent() {
    let db = with_table("create table t (id int primary key, boss int references t, n int check (n > 0))");
    let rows = (1..300).map(|id| format!("{id},{},1\n", id + 1));
    let csv = format!("id,boss,n\n{}900,,0\n901,900,1\n300,,1\n", rows.collect::<String>());
    load(&db, csv, "--max-rejects 2").exits(4).counts("rows_inserted", 300);
}

#[test]
fn going_over_the_budget_undoes_the_load() {
    let db = with_table("create table t (id int check (id > 0))");
    for budget in ["1", "49%"] {
        let failed = load(&db, "id\n1\n0\nx\n4\n", &format!("--max-rejects {budget}")).exits(3);
        failed.says("line 3").says("over --max-rejects").says("nothing was loaded");
        assert_eq!(db.count("t"), 0);
    }
    load(&db, "id\n1\n0\nx\n4\n", "--max-rejects 50% --expr id=id::int").exits(4).counts("rows_inserted", 2);
    load(&db, "id\nx\n", "--max-rejects 1 --reject-file no/such/folder.csv").exits(3).says("--reject-file");
}
