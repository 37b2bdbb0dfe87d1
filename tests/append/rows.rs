use crate::support::Db;
use crate::{TABLE, big_csv};

#[test]
fn stores_what_psql_stores_with_quoted_line_breaks_across_chunks() {
    let db = Db::new();
    db.exec("create table t (id int, note text, at timestamptz, amount numeric(8,2)); create table expected (like t)");
    let mut rng = fastrand::Rng::with_seed(7);
    let mut csv = String::from("id,note,at,amount\n");
    for id in 0..12_000 {
        let note: String = (0..rng.usize(..40))
            .map(|_| ["\n", "\"\"", ",", "ab", "é", "\r\n", "\\", "\t"][rng.usize(..8)])
            .collect();
        // Every 50th time is one that only the server reads.
        let at = if id % 50 == 0 { "January 8 1999 04:05:06 PST" } else { "2024-03-14T10:00:00Z" };
        csv += &if id % 7 == 0 {
            format!("{id},,,\n")
        } else {
            format!("{id},\"{note}\",{at},{}.{id}\n", rng.u16(..))
        };
    }
    db.file("t.csv", csv);
    db.psql("\\copy expected from t.csv csv header").run().succeeds();
    for flags in ["-j 3", "-1"] {
        db.exec("truncate t");
        db.pghaul(&format!("load t.csv -t t --json {flags}"))
            .run()
            .succeeds()
            .counts("rows_inserted", 12_000);
        assert_eq!(db.rows("table t order by id"), db.rows("table expected order by id"), "{flags}");
    }
}

#[test]
fn one_file_and_many_small_ones_are_spread_over_the_workers() {
    let db = Db::new();
    db.exec("create table t (id int, note text, backend int default pg_backend_pid())");
    db.file("one.csv", big_csv(20_000, |_| None));
    (0..100).for_each(|number| drop(db.file(&format!("many/{number}.csv"), big_csv(200, |_| None))));
    for input in ["one.csv", "many"] {
        db.exec("truncate t");
        // The rate leaves the other workers time to connect.
        db.pghaul(&format!("load {input} -t t -j 3 --max-rate 15000")).run().succeeds();
        assert_eq!(db.rows("select count(*), count(distinct backend) > 1 from t"), ["20000|t"], "{input}");
    }
}

#[test]
fn one_transaction_numbers_rows_in_input_order_even_around_odd_values() {
    let db = Db::new();
    db.exec("create table t (n serial, id int, note date)");
    let date = |line: u32| if line.is_multiple_of(9_000) { "8 January 1999" } else { "2024-03-14" };
    db.file("t.csv", big_csv(40_000, |line| Some(format!("{},{}", line - 1, date(line)))));
    db.pghaul("load t.csv -t t -1 -v").run().succeeds().says("line 9000").says("needs the server's parser");
    assert_eq!(db.count("t where n = id"), 40_000);
    db.pghaul("load t.csv -t t -j 2").run().succeeds().says("column n was not numbered in input order");
}

#[test]
fn null_is_kept_apart_from_the_empty_string() {
    let db = Db::new();
    db.exec(TABLE);
    db.file("t.csv", "note,id\n,1\n\"\",2\nNA,3\n\"NA\",4\n\\.,5\nx,\"NA\"\n");
    db.pghaul("load t.csv -t t --null NA").run().succeeds();
    assert_eq!(db.rows("table t order by id"), ["1|NULL", "2|", "3|NULL", "4|NA", "5|\\.", "NULL|x"]);
}

#[test]
fn a_record_may_be_far_larger_than_a_chunk() {
    let db = Db::new();
    db.exec(TABLE);
    db.file("t.csv", format!("id,note\n1,a\n2,\"{}\"\n3,b\n", "x\n".repeat(1_500_000)));
    db.pghaul("load t.csv -t t").run().succeeds();
    assert_eq!(db.rows("select id, length(note) from t order by id"), ["1|1", "2|3000000", "3|1"]);
    let refused = db.pghaul("load t.csv -t t --max-record-size 1MB").run().exits(3);
    refused.says("t.csv line 3").says("larger than the limit of 1.0 MB").says("--max-record-size");
}
