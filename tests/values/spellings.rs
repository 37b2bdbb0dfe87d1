//! Everyday values take the binary path, and everyday mistakes get a message of their own.

use pghaul::internals::Declined;

use crate::comparison::{load_with_copy, load_with_pghaul, stored_differences};
use crate::differential::{encoder_of, set};
use crate::support::Db;

#[test]
fn everyday_spellings_are_encoded_by_the_client() {
    let db = Db::new();
    set(&db, "timezone = 'America/New_York'");
    let spellings = [
        ("bigint", "0|-9223372036854775808| +12 |007"),
        ("numeric", "0.00|-1.50|1e-5|10000.0001|123456789012345678901234567890.5|NaN|.5"),
        ("float8", "1.5|-0|1e-320| 2 |NaN|-Infinity"),
        ("date", "2024-02-29|20240229|2024/2/9|2024-02-29 00:00:00|infinity"),
        (
            "timestamptz",
            "2024-11-03 01:30:00|2024-03-10 02:30:00|2024-03-04T05:06:07.123456789Z|2024-03-04 5:06 PM\
             |2024-03-04 05:06:07 +0530|2024-03-04 05:06:07 UTC|20240304T050607Z|9999-12-31 23:59:59",
        ),
        ("interval", "1 year 2 mons -3 days +04:05:06.7|P1Y2M3DT4H5M6.7S|1 day, 2:03:04|90|100:00:00"),
        ("inet", "10.0.0.1|10.0.0.0/8|2001:db8::1/64"),
        ("text[]", r#"{}|{a, b ,NULL}|{{"a\"b",""},{c,d}}"#),
    ];
    for (type_sql, cells) in spellings {
        let cells: Vec<String> = cells.split('|').map(Into::into).collect();
        load_with_copy(&db, type_sql, &cells);
        let encoder = encoder_of(&db).unwrap();
        for cell in &cells {
            assert_eq!(encoder.encode(cell.as_bytes(), &mut Vec::new()), Ok(()), "{cell} as {type_sql}");
        }
        load_with_pghaul(&db, &cells);
        assert_eq!(db.count("ours"), cells.len() as u64, "{type_sql}");
        assert_eq!(stored_differences(&db), [""; 0]);
    }
}

#[test]
fn dates_in_another_order_and_decimal_commas_are_never_encoded() {
    let db = Db::new();
    for (type_sql, cell) in [("date", "03/04/2024"), ("timestamp", "14.03.1990 10:00"), ("numeric", "1,5")] {
        load_with_copy(&db, type_sql, &[]);
        let outcome: Result<(), Declined> = encoder_of(&db).unwrap().encode(cell.as_bytes(), &mut Vec::new());
        assert!(outcome.is_err(), "{cell}");
    }
}

#[test]
fn everyday_mistakes_are_named() {
    let db = Db::new();
    db.exec("create table t (n smallint, d date, c varchar(2), j jsonb, u uuid, p numeric(3,2))");
    let mistakes = [
        ("n", "NA", "is not a number"),
        ("n", "32768", "is out of range for smallint"),
        ("d", "2024-02-30", "is not a day of the calendar"),
        ("c", "abc", "is longer than the column allows"),
        ("j", "{a:1}", "is not valid JSON"),
        ("u", "123", "is not a UUID"),
        ("p", "9.995", "has more digits before the decimal point"),
    ];
    for (column, cell, why) in mistakes {
        let message = format!("line 2, column {column}: \"{cell}\" {why}");
        db.pghaul("load - -t t").stdin(format!("{column}\n{cell}\n")).run().exits(3).says(&message);
    }
}
