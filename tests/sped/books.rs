//! EFD files: their values, their forms, and the ones that are refused.

use crate::company::{Efd, FILER, booking, latin1, zip};
use crate::support::Db;

const SIGNATURE: &[u8] = b"SBRCAAEPDR0\x82\x00\n|C100|\xff\xfe|\r\n\x00";

#[test]
fn records_become_typed_rows_that_join_to_their_parents() {
    let db = Db::new();
    let records = [
        "0200|007|AÇÚCAR \\N \"1\"|||UN|00|||||18,5|",
        "0220|CX|0,123456789|",
        &booking(1, "00", "-1000,50"),
        "C190|000|5102|18,00|1|2|3|4|5|6|7|",
        &booking(2, "02", ""),
        "C190|020|5102|,5| 1 ||3|4|5|6|7|",
        "C190|040|5102|0|1|2|3|4|5|6|7|",
    ];
    db.file("a.txt", Efd::new(0, &records).bytes());
    let outcome = db.pghaul("sped load a.txt --json").run().succeeds().counts("efd_files", 1);
    let records = db.value("select records from sped.files").parse().unwrap();
    outcome.counts("rows_read", records).counts("rows_inserted", records).never_says("layout,");

    assert_eq!(
        db.value("select id, name, filer, filer_name, period_start, period_end, version, length(hash) from sped.files"),
        format!("1|a.txt|{FILER}|COMÉRCIO FICTÍCIO LTDA|2025-01-01|2025-01-28|019|64")
    );
    assert_eq!(
        db.value(
            "select p.cod_item, descr_item, p.cod_barra, aliq_icms, fat_conv from sped.reg_0200 p
             join sped.reg_0220 c on (c.file_id, c.parent_line) = (p.file_id, p.line)"
        ),
        "007|AÇÚCAR \\N \"1\"|NULL|18.5|0.123456789"
    );
    assert_eq!(
        db.rows(
            "select d.line, num_doc, dt_doc + 1, vl_doc, cst_icms, aliq_icms, vl_opr, t.vl_bc_icms from sped.reg_c100 d
             join sped.reg_c190 t on (t.file_id, t.parent_line) = (d.file_id, d.line) order by t.line"
        ),
        [
            "9|1|2025-01-16|-1000.50|000|18.00|1|2",
            "11|2|2025-01-16|NULL|020|0.5|1|NULL",
            "11|2|2025-01-16|NULL|040|0|1|2"
        ]
    );
    assert_eq!(db.value("select to_regclass('sped.reg_c170')"), "NULL");
    assert_eq!(db.count("pg_indexes where tablename = 'reg_c190'"), 2);
}

#[test]
fn a_file_is_the_same_however_it_was_saved() {
    let db = Db::new();
    let efd = Efd::of_shop(0, 150);
    let (text, bytes) = (efd.text(), efd.bytes());
    db.file("utf8.txt", &text);
    db.pghaul("sped load utf8.txt").run().succeeds();
    assert_eq!(db.value("select descr_nat from sped.reg_0400"), "COMPRA PARA COMERCIALIZAÇÃO");

    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms = [
        bytes.clone(),
        [&bytes, SIGNATURE].concat(),
        [text.as_bytes(), SIGNATURE].concat(),
        [text.trim_end().as_bytes(), SIGNATURE].concat(),
        format!("\u{feff}{text}\r\n\r\n\x1a").into(),
        text.trim_end().into(),
        text.replace("\r\n", "\n").into(),
        text.replace("\r\n", "\r").into(),
        text.replace("\r\n", " \r\r\n").into(),
        utf16,
    ];
    let count = forms.len() as u64;
    for (index, form) in forms.into_iter().enumerate() {
        db.file(&format!("forms/{index}.dat"), form);
    }
    db.pghaul("sped load forms --json")
        .run()
        .succeeds()
        .counts("files_unchanged", count)
        .counts("rows_inserted", 0);
    let rows = "select count(*), sum(hashtext(t::text)) from sped.reg_0200 t";
    let before = db.value(rows);
    for index in 0..count {
        db.pghaul(&format!("sped load forms/{index}.dat --reload --json"))
            .run()
            .succeeds()
            .counts("efd_files", 1);
        assert_eq!(db.value(rows), before, "form {index}");
    }
}

#[test]
fn a_latin1_line_that_passes_for_utf8_is_read_with_its_file() {
    let db = Db::new();
    let mut efd = Efd::of_shop(0, 1);
    efd.records.extend((0..5000).map(|n| format!("0460|{n}|PLAIN TEXT")));
    efd.records.push("0460|X|CAFÉ®".to_owned());
    db.pghaul("sped load -").stdin(efd.bytes()).run().succeeds();
    assert_eq!(db.value("select txt from sped.reg_0460 where cod_obs = 'X'"), "CAFÉ®");
}

#[test]
fn each_bad_file_is_named_and_leaves_nothing_while_the_others_load() {
    let db = Db::new();
    let sound = |month| Efd::new(month, &[&booking(1, "00", "10,00")]).text();
    let of = |month, records: &[&str]| Efd::new(month, records).text();
    let item = format!("C170{}", "|".repeat(37));
    let faults = [
        (sound(1)[..150].to_owned(), "line 6: the file is cut off"),
        (
            sound(2).replace("\n|B001|1|\r", ""),
            "line 4: record B990 counts 2 lines in block B, but the file has 1",
        ),
        (
            sound(3).replace("|9900|C100|1|", "|9900|C100|2|"),
            "counts 2 lines of record C100, but the file has 1",
        ),
        (sound(4).replace("|9999|47|", "|9999|49|"), "line 47: record 9999 counts 49 lines in all"),
        (sound(5).replace("10,00", "1.000"), "line 7, column vl_doc: \"1.000\" is not a number like 1234,56"),
        (sound(6).replace("10,00", "NaN"), "line 7, column vl_doc: \"NaN\" is not a number"),
        (sound(7).replace("15012025", "30022025"), "line 7, column dt_doc: \"30022025\" is not a date"),
        (sound(8).replace("P0", "P\r\n0"), "line 7: record C100 doesn't end with |"),
        (sound(9).replace("P0", "P\0"), "line 7: the line has a NUL byte"),
        (sound(10) + "SBRCAAEPDR.." + &sound(11), "line 47: more records follow record 9999"),
        (of(12, &[&item]), "line 7: record C170 has no record C100 above it"),
        (
            of(13, &[&booking(1, "00", ""), &item, &booking(2, "00", ""), "C171|1|1"]),
            "line 10: record C171 has no",
        ),
        (sound(14).replace("P0", &"x".repeat(400_000)), "line 7: the line is longer than the limit"),
        (
            "|0000|006|0|||01012025|31012025|X|1|CE|1||00|2|\r\n".to_owned(),
            "this is an EFD Contribuições file",
        ),
        ("|0000|LECD|01012025|31122025|X|1|\r\n".to_owned(), "line 1: this is an ECD"),
        ("|0000|LECF|0010|1|X|0|0|||01012025|31122025|\r\n".to_owned(), "line 1: this is an ECF"),
        ("id,name\n".to_owned(), "line 1: this is neither an EFD file"),
        (String::new(), "the file is empty"),
    ];
    for (index, (text, _)) in faults.iter().enumerate() {
        db.file(&format!("in/bad{index:02}.txt"), latin1(text));
    }
    db.pghaul("sped load in").run().exits(3).says("18 files were refused").says("nothing was loaded");
    db.pghaul("sped load in/bad00.txt")
        .run()
        .exits(3)
        .says("error: in/bad00.txt line 6: the file is cut off");

    db.file("in/bad05a.txt", sound(20));
    db.file("in/good.txt", sound(21));
    let outcome = db.pghaul("sped load in -q --json").run().exits(4).counts("files_loaded", 2);
    let refusals: Vec<&str> = outcome.stderr.lines().filter(|line| line.starts_with("refused")).collect();
    assert_eq!(refusals.len(), faults.len(), "{outcome}");
    for (index, (line, (_, reason))) in refusals.iter().zip(&faults).enumerate() {
        assert!(
            line.contains(&format!("bad{index:02}.txt")) && line.contains(reason),
            "{line}\nlacks {reason}"
        );
    }
    assert_eq!(outcome.json()["refused"][4]["line"], 7);
    assert_eq!([db.count("sped.files"), db.count("sped.reg_0000"), db.count("sped.reg_c100")], [2, 2, 2]);
}

#[test]
fn a_row_that_the_server_refuses_costs_only_its_file() {
    let db = Db::with_encoding("LATIN1");
    let files = ["PÃO", "漢", "MAÇÃ"].into_iter().zip(0..);
    let files = files.map(|(text, month)| {
        (format!("{month}.txt"), Efd::new(month, &[&format!("0460|1|{text}")]).text().into())
    });
    db.file("a.zip", zip(files));
    db.pghaul("sped load a.zip").run().exits(4).says("refused a.zip:1.txt line 3");
    assert_eq!(db.rows("select txt from sped.reg_0460 order by 1"), ["MAÇÃ", "PÃO"]);
}

#[test]
fn a_damaged_archive_does_not_stop_the_other_files() {
    let db = Db::new();
    let archive = zip([("a.txt".to_owned(), Efd::new(0, &[]).bytes())]);
    db.file("in/cut.zip", &archive[..archive.len() - 30]);
    db.file("in/sound.zip", archive);
    db.file(
        "in/sheet.xlsx",
        zip(["[Content_Types].xml", "xl/workbook.xml"].map(|name| (name.to_owned(), vec![]))),
    );
    let outcome =
        db.pghaul("sped load in --json").run().exits(4).says("refused in/cut.zip: the zip is cut off");
    outcome.counts("files_loaded", 1).counts("files_skipped", 1).counts("files_refused", 1);
}
