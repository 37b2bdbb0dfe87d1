use crate::{PEOPLE, load, with_table};

const CLEAN: &str = "id,full_name,born,amount\n1,Noor,1990-03-14,10.5\n2,\"Li, Bo\",,\n";
const ROWS: [&str; 2] = ["1|Noor|1990-03-14|10.5", "2|Li, Bo|NULL|NULL"];

fn separated_by(delimiter: &str) -> String {
    CLEAN.replace(',', delimiter).replace(&format!("Li{delimiter} Bo"), "Li, Bo")
}

#[test]
fn each_way_of_saving_gives_the_same_rows() {
    let db = with_table(PEOPLE);
    let (header, body) = CLEAN.split_once('\n').unwrap();
    for (content, skipped, notice) in [
        (separated_by(";"), 0, "semicolons between fields"),
        (separated_by("\t"), 0, "tabs between fields"),
        (separated_by("|"), 0, "pipes between fields"),
        (separated_by(", "), 0, "a space after each delimiter"),
        (separated_by(", ").replace(" \"", "\""), 0, "a space after each delimiter"),
        (format!("sep=~\n{}", separated_by("~")), 0, "'~' between fields"),
        (format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")), 0, ""),
        (CLEAN.replace('\n', "\r"), 0, ""),
        (CLEAN.replacen('\n', "\r\n", 2).trim_end().to_owned(), 0, ""),
        (CLEAN.replace('\n', "\n\n") + "  \n,,,\n\"\",\"\",\"\",\"\"\n", 6, "--strict loads empty rows"),
        (CLEAN.replace('\n', ",\n"), 0, "a delimiter at the end of each row"),
        (format!("{header}\n{}", body.replace('\n', ",\n")), 0, "a delimiter at the end of each row"),
        (format!("{header},\n{body}"), 0, ""),
        (format!("People, 2024\n\nExported by,someone,,\n{CLEAN}"), 0, "3 lines above the header"),
        (format!("who,who,when,what\n{CLEAN}"), 0, "1 line above the header"),
        (format!("ID,Full Name, Born ,AMOUNT\n{body}"), 0, ""),
        (format!("id,fullName,born,amount\n{body}"), 0, ""),
        (CLEAN.replace("\n2", &format!("\n\u{feff}{header}\n2")), 1, "repeating the header"),
        ("amount,born,full_name,id\n10.5,1990-03-14,Noor,1.0\n\"\",\"\",\"Li, Bo\",2.00\n".to_owned(), 0, ""),
        (
            ",id,full_name,born,amount\n0,1,Noor,1990-03-14 00:00:00,10.5\n1,2,\"Li, Bo\",,\n".to_owned(),
            0,
            "unnamed column 1",
        ),
    ] {
        load(&db, &content, "")
            .succeeds()
            .says(notice)
            .counts("rows_skipped", skipped)
            .counts("rows_read", 2 + skipped);
        assert_eq!(db.rows("table t"), ROWS, "{content:?}");
    }
}

#[test]
fn flags_cover_dumps_that_are_not_csv() {
    let db = with_table(PEOPLE);
    let utf16: Vec<u8> =
        format!("\u{feff}{}", separated_by("\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    load(&db, utf16, "").succeeds();
    assert_eq!(db.rows("table t"), ROWS);
    for (content, flags, name) in [
        (&b"1\ta\\tb\\\\\\x41\\101\t\\N\t\\N\n\\.\n\n"[..], "--format text", "a\tb\\AA"),
        (b"1\t\t\\N\t\\N\n", "--format text", ""),
        (
            b"# a \" comment\n1\t\"Bo\t\\N\t\n#end\n",
            "--no-header --quote none --comment '#' --null '\\N'",
            "\"Bo",
        ),
        (b"1,\"say \\\"hi\\\", C:\\data\",\\N,\\N\n", "--no-header --escape '\\'", "say \"hi\", C:\\data"),
        (
            b"1\ta\\\tb\\\nc\rd\t\\N\t\\N\n",
            "--no-header --quote none --escape '\\' --delimiter tab",
            "a\tb\nc\rd",
        ),
        (
            b"a \"title\nid,full_name\n1,Jos\xe9\ntotal: 1\n\n",
            "--skip-lines 1 --skip-footer 1 --encoding WIN1252",
            "José",
        ),
        (b"Name,Number\n5\" pipe,1\n", "--columns full_name,id", "5\" pipe"),
        (b" x ,1\n", "--columns full_name,id", " x "),
    ] {
        load(&db, content, flags).succeeds();
        assert_eq!(db.rows("table t"), [format!("1|{name}|NULL|NULL")], "{flags}");
    }
}

#[test]
fn what_is_unclear_is_an_error_that_names_the_way_out() {
    let db = with_table(PEOPLE);
    for (content, flags, code, place, way_out) in [
        (&b"id,full_name\n1,a\n2,Jos\xe9\n"[..], "", 3, "line 3", "--encoding windows-1252"),
        (b"id,full_name\n1,\"a\nb\x81\"\n", "--encoding shift_jis", 3, "line 3", "not valid Shift_JIS"),
        (b"i\0d\0\n\x001\0\n\0", "", 3, "line 1", "--encoding utf-16le"),
        (b"id,full_name\n1,\"say \\\"hi\\\", Bo\"\n", "", 3, "line 2", "--escape"),
        (b"id,full_name\n1,\"Bo\n2,\"Li\"\n", "", 3, "line 2", "not closed"),
        (b"id,full_name\n1,a\n2,Li, Bo\n3,b\n", "", 3, "line 3", "in quotes"),
        (b"id,full_name,\n1,a,\n2,b,\n```\n", "", 3, "line 4", "--skip-footer"),
        (b"1,Noor,1990-03-14,1\n2,Bo,1985-04-02,2\n", "", 1, "line 1", "--no-header"),
        (b"id,ful_name,born,amount\n1,a,,\n", "", 1, "line 1", "--map full_name=ful_name"),
        (b"id,amount\n1,2\nTotal,2\n", "", 3, "line 3", "--skip-footer 1"),
        (b"id,born\n1,45365\n", "", 3, "line 2", "spreadsheet's day number"),
        (b"id,ID,id\n1,2,3\n", "", 1, "line 1", "--columns"),
        (b"a,b\n", "--columns full_name,note", 3, "line 1", "--no-header if it is data"),
        (b"NA,x\n2,y\n", "--columns id,full_name --null NA", 3, "line 1", "--no-header if it is data"),
        (b"Mar 4 2024,x\n", "--columns born,full_name", 3, "line 1", "--no-header if it is data"),
        (b"ID,full_name\n1,a\n", "--strict", 1, "line 1", "--map id=ID"),
        (b"id,full_name\n1.0,a\n", "--strict", 3, "line 2", "1.0"),
        (b"id,full_name\n1,a\n\n", "--strict", 3, "line 3", "1 field"),
        (b"1\ta\t\\N\t1\n\\.\n2\tb\t\\N\t1\n", "--format text", 3, "line 2", "1 field"),
    ] {
        load(&db, content, flags).exits(code).says(place).says(way_out);
        assert_eq!(db.count("t"), 0);
    }
}

#[test]
fn no_row_of_data_is_taken_for_a_title_or_a_header() {
    let db = with_table("create table t (word text, kind text)");
    load(&db, "cat,noun\nrun,verb\nword,kind\nblue,adjective\n", "")
        .exits(3)
        .says("--skip-lines 2")
        .says("--no-header");
    load(&db, "word,kind\ncat,noun\nword,kind\n", "").succeeds().counts("rows_inserted", 1);
    load(&db, "word,kind\ncat,noun\nword,kind\n,\n", "--strict").succeeds();
    assert_eq!(db.rows("table t"), ["cat|noun", "word|kind", "NULL|NULL"]);
    load(&db, "word,kind\ncat, noun\n", "").succeeds();
    assert_eq!(db.rows("table t"), ["cat| noun"]);
}

#[test]
fn a_blank_line_between_the_rows_of_one_column_is_null() {
    let db = with_table("create table t (word text)");
    load(&db, "word\na;b\n\n \nc|d\n\n\n", "").succeeds().counts("rows_skipped", 2).says("--strict");
    assert_eq!(db.rows("table t"), ["a;b", "NULL", " ", "c|d"]);
    load(&db, "word\na\n\n", "--strict").succeeds();
    assert_eq!(db.rows("table t"), ["a", "NULL"]);
    load(&db, "word\na\nword\n", "").exits(3).says("line 3").says("--strict");
    // Blank lines at the end of a chunk aren't at the end of the input.
    load(&db, format!("word\na{}b\n", "\n".repeat(300_000)), "").succeeds().counts("rows_inserted", 300_001);
}

#[test]
fn each_file_of_a_folder_has_its_own_dialect() {
    let db = with_table(PEOPLE);
    db.file("in/a.csv", "id;amount\n1;2,5\n");
    db.file("in/b.csv", "full_name,id,amount\nBo,2,2.5\n");
    db.file("in/c.csv", "");
    db.file("in/d.tsv", "Born\tID\n14.03.1990\t3\n");
    db.pghaul("load in -t t -j 2").run().succeeds().says("c.csv: the input is empty");
    assert_eq!(
        db.rows("table t order by id"),
        ["1|NULL|NULL|2.5", "2|Bo|NULL|2.5", "3|NULL|1990-03-14|NULL"]
    );
}

#[test]
fn a_header_with_too_many_fields_is_refused() {
    let db = with_table(PEOPLE);
    load(&db, "id,".repeat(30_000) + "\n1\n", "").exits(3).says("more than 20,000 fields");
}
