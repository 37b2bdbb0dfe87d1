//! Text that isn't UTF-8.

use crate::packing::{gzip, holds};
use crate::{refused, table};

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

#[test]
fn a_mark_wins_over_the_flag_and_characters_survive_every_boundary() {
    let db = table();
    let text = (1..=9000).fold("id,note\n".to_owned(), |text, id| text + &format!("{id},é😀日本😀\n"));
    let marked = format!("\u{feff}{text}");
    for content in [utf16(&marked, u16::to_le_bytes), gzip(utf16(&marked, u16::to_be_bytes)), marked.into()] {
        db.file("a.csv", content);
        db.pghaul("load a.csv -t t --encoding windows-1252").run().succeeds();
        holds(&db, &text);
    }
    db.file("a.csv", b"id,note\n1,\x80 caf\xe9\n");
    db.pghaul("load a.csv -t t --encoding windows-1252").run().succeeds();
    holds(&db, "id,note\n1,€ café\n");
}

#[test]
fn a_malformed_sequence_is_an_error_on_its_line() {
    let db = table();
    db.file("a.csv", b"id,note\n1,\x93\xfa\n2,\x81\n3,c\n");
    refused(&db, "a.csv --encoding shift_jis", "a.csv line 3").exits(3);
    db.file("cut.csv", [utf16("\u{feff}id,note\n1,a", u16::to_le_bytes), vec![b'b']].concat());
    refused(&db, "cut.csv", "cut.csv line 2").exits(3);
    db.file("wide.csv", b"\xff\xfe\0\0i\0\0\0d\0\0\0");
    refused(&db, "wide.csv", "UTF-32 is not supported");
}
