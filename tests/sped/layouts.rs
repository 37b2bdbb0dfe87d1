//! Layout versions, what the layout doesn't know, and `--layout`.

use crate::company::Efd;
use crate::support::Db;

/// One line of each record type, in the layout's order, with a value in each field of version 020.
fn every_record() -> Vec<String> {
    let layout = include_str!("../../src/sped/efd/layout.txt").replace("\n ", " ");
    let mut records: Vec<String> = Vec::new();
    for line in layout.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let earlier = words[0].contains('@').then(|| records.pop().unwrap());
        let start = earlier.filter(|_| words[1] == "+").unwrap_or(words[0][..4].to_owned());
        let value = |field: &&str| match field.split_once(':') {
            Some((_, "date")) => "|29022024",
            Some((_, "num")) => "|1,50",
            _ => "|07",
        };
        records.push(start + &words[2..].iter().map(value).collect::<String>());
    }
    assert_eq!(records.len(), 270);
    let is_frame =
        |code: &str| code == "0000" || code.starts_with('9') || matches!(&code[1..], "001" | "990");
    records.retain(|record| !is_frame(&record[..4]));
    records
}

#[test]
fn every_record_type_gets_its_table() {
    let db = Db::new();
    db.file("a.txt", Efd { version: 20, records: every_record(), ..Efd::new(0, &[]) }.bytes());
    let outcome = db.pghaul("sped load a.txt --json").run().succeeds();
    assert_eq!(outcome.json()["layout_differences"], serde_json::json!([]));
    assert_eq!(db.count("pg_tables where schemaname = 'sped' and tablename like 'reg%'"), 270);
    assert_eq!(db.value("select vl_abat_nt, cfop from sped.reg_c170"), "1.50|07");
    assert_eq!(db.count("sped.reg_c480 c join sped.reg_c470 p on c.parent_line = p.line"), 1);
}

#[test]
fn fields_mean_what_the_files_version_says() {
    let db = Db::new();
    let numbered = |last| (3..=last).map(|n| format!("|{n}")).collect::<String>();
    for (month, version, last) in [(0, 10, 14), (1, 11, 22)] {
        let records = ["E300|CE|01012025|31012025", &format!("E310|1{}", numbered(last))];
        db.file(&format!("in/{month}.txt"), Efd { version, ..Efd::new(month, &records) }.bytes());
    }
    db.pghaul("sped load in").run().succeeds().never_says("than the layout");
    assert_eq!(
        db.rows("select vl_tot_deb_fcp, vl_tot_creditos_difal, vl_recol, vl_recol_fcp from sped.reg_e310 order by 1"),
        ["6|7|12|NULL", "14|6|NULL|20"]
    );
}

#[test]
fn what_the_layout_lacks_is_kept_until_a_layout_gives_it_columns() {
    let db = Db::new();
    let records = ["0190|UN|UNIDADE|1,5||\"a\\,b}", "0199|NULL|31122026", "0400|1"];
    db.file("a.txt", Efd { version: 21, ..Efd::new(0, &records) }.bytes());
    db.pghaul("sped load a.txt")
        .run()
        .succeeds()
        .says("record 0190 has more fields than the layout, which are kept in table extras: 1 line, first a.txt line 3")
        .says("record 0199 is not in the layout")
        .says("record 0400 has fewer fields");
    assert_eq!(
        db.rows(
            "select line, reg, first_field, array_to_string(fields, ' ', '-') from sped.extras order by 1"
        ),
        ["3|0190|4|1,5 - \"a\\,b}", "4|0199|2|NULL 31122026"]
    );

    db.file("new.txt", "\u{feff}# 2027\r\n0190@021 + FATOR:num a\r\n  b\r\n0199@021 0190 cod dt:date\r\n");
    db.pghaul("sped load a.txt --layout new.txt --reload").run().succeeds().never_says("extras");
    assert_eq!(db.value("select file_id, unid, fator, a, b from sped.reg_0190"), "1|UN|1.5|NULL|\"a\\,b}");
    assert_eq!(db.value("select parent_line, cod, dt from sped.reg_0199"), "3|NULL|2026-12-31");
    assert_eq!(db.count("sped.extras"), 0);

    // A replacement removes the rows of tables that its own layout doesn't know.
    db.file("b.txt", Efd::new(0, &["0190|KG|QUILO"]).replacement().bytes());
    db.pghaul("sped load b.txt").run().succeeds();
    assert_eq!(db.count("sped.reg_0199"), 0);

    db.file("other.txt", "0190@021 + fator:date");
    db.pghaul("sped load a.txt --layout other.txt")
        .run()
        .exits(1)
        .says("is numeric, but the layout has it as date");
}

#[test]
fn a_wrong_layout_is_refused_with_its_line() {
    let db = Db::new();
    for (text, reason) in [
        ("\nC170@021 + a:money", "line 2: \"money\" is not a type"),
        ("C170@021 + cfop", "has the field cfop already"),
        ("C170@021 + a\"b", "can't be a field's name"),
        ("C170@021 + line", "can't be a field's name"),
        ("X170 + a", "there is no record X170"),
        ("X170 X100 a", "X100 is not a record"),
        ("C170@new + a", "is not a layout version"),
    ] {
        db.file("layout", text);
        db.pghaul("sped load layout --layout layout").run().exits(1).says(reason);
    }
    assert_eq!(db.value("select to_regnamespace('sped')"), "NULL");
}
