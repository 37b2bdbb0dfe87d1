//! Databases that aren't UTF-8.

use crate::load;
use crate::support::Db;

fn database_in(encoding: &str, sql: &str) -> Db {
    let db = Db::with_encoding(encoding);
    db.exec(sql);
    db
}

#[test]
fn text_is_converted_in_every_type_that_holds_it() {
    let db = database_in(
        "LATIN1",
        "create type size as enum ('groß');
         create table t (größe size, note text, code char(2), tags varchar(1)[], a json, b jsonb, c name)",
    );
    let csv = "größe,note,code,tags,a,b,c\ngroß,café,äö,\"{é,ü}\",\"\"\"é\"\"\",\"\"\"ñ\"\"\",å\n";
    load(&db, csv, "").succeeds();
    assert_eq!(db.rows("table t"), ["groß|café|äö|{é,ü}|\"é\"|\"ñ\"|å"]);
    assert_eq!(db.value("select octet_length(note) from t"), "4");
}

#[test]
fn records_that_the_server_parses_are_converted_too() {
    let db = database_in("EUC_JP", "create table t (note text, words tsvector)");
    load(&db, "note,words\n東京,大阪\n", "").succeeds();
    assert_eq!(db.rows("select note, octet_length(note), words from t"), ["東京|4|'大阪'"]);
}

#[test]
fn a_character_that_the_database_lacks_names_its_line() {
    for span in ["", ", span int4range"] {
        let db = database_in("LATIN1", &format!("create table t (note text{span})"));
        let csv = if span.is_empty() {
            "note\na\n5 €\nb\n"
        } else {
            "note,span\na,empty\n5 €,empty\nb,empty\n"
        };
        load(&db, csv, "").exits(3).says("line 3").says("LATIN1");
        assert_eq!(db.count("t"), 0);
    }
}

/// Such a database counts bytes as characters, so `é` fills a `char(2)`.
#[test]
fn sql_ascii_stores_what_copy_stores() {
    let db =
        database_in("SQL_ASCII", "create table t (code char(2), note varchar(2)); create table u (like t)");
    load(&db, "code,note\né,é \n", "").succeeds();
    db.copy_in("copy u from stdin csv", "é,é \n").unwrap();
    assert_eq!(db.rows("table t"), db.rows("table u"));
    load(&db, "code,note\na,éé\n", "").exits(3).says("line 2");
}
