//! Several files for one filer and period.

use crate::company::{Efd, booking};
use crate::support::Db;

fn filed(total: &str) -> Efd {
    Efd::new(0, &[&booking(1, "00", total)])
}

fn totals(db: &Db, schema: &str) -> Vec<String> {
    db.rows(&format!("select vl_doc from {schema}.reg_c100 order by 1"))
}

#[test]
fn a_replacement_wins_whichever_arrives_first() {
    let db = Db::new();
    let mut original = filed("1");
    original.records.extend(["0190|UN|UNIDADE".to_owned(), "0199|X".to_owned()]);
    db.file("original.txt", original.bytes());
    db.file("replacement.txt", filed("2").replacement().bytes());
    db.file("other.txt", Efd { filer: "1".to_owned(), ..filed("3") }.bytes());
    let orders: [&[&str]; 4] = [
        &["original.txt other.txt", "replacement.txt"],
        &["replacement.txt", "original.txt other.txt"],
        &["original.txt replacement.txt other.txt"],
        &["replacement.txt other.txt original.txt"],
    ];
    for (index, runs) in orders.iter().enumerate() {
        let schema = format!("s{index}");
        let load =
            |inputs| db.pghaul(&format!("sped load {inputs} --schema {schema} --json")).run().succeeds();
        let last = runs.iter().map(|inputs| load(*inputs)).collect::<Vec<_>>().pop().unwrap();
        last.says("replacement.txt supersedes original.txt");
        load("original.txt replacement.txt").counts("files_unchanged", 2).counts("rows_deleted", 0);
        assert_eq!(totals(&db, &schema), ["2", "3"]);
        assert_eq!(db.count(&format!("{schema}.reg_0190")) + db.count(&format!("{schema}.extras")), 0);
        assert_eq!(
            db.value(&format!(
                "select a.name, b.name from {schema}.files a join {schema}.files b on b.id = a.superseded_by"
            )),
            "original.txt|replacement.txt"
        );
    }
}

#[test]
fn a_bad_replacement_leaves_the_original() {
    let db = Db::new();
    db.file("a.txt", filed("1").bytes());
    db.file("b.txt", filed("x").replacement().bytes());
    db.pghaul("sped load a.txt b.txt").run().exits(4);
    db.pghaul("sped load b.txt").run().exits(3);
    assert_eq!(totals(&db, "sped"), ["1"]);
    assert_eq!(db.value("select name, superseded_by from sped.files"), "a.txt|NULL");
}

#[test]
fn of_two_replacements_the_user_says_which_counts() {
    let db = Db::new();
    db.file("a.txt", filed("1").replacement().bytes());
    db.file("b.txt", filed("2").replacement().bytes());
    db.file("original.txt", filed("3").bytes());
    db.pghaul("sped load a.txt b.txt")
        .run()
        .exits(4)
        .says("a.txt is another replacement")
        .says("--supersede");
    assert_eq!(totals(&db, "sped"), ["1"]);
    db.pghaul("sped load b.txt original.txt --supersede").run().succeeds();
    db.pghaul("sped load a.txt b.txt --reload").run().succeeds();
    assert_eq!(totals(&db, "sped"), ["2"]);
    db.pghaul("sped load a.txt --supersede --reload").run().succeeds();
    assert_eq!(totals(&db, "sped"), ["1"]);
    assert_eq!(db.value("select name from sped.files where superseded_by is null"), "a.txt");
}

#[test]
fn input_order_decides_across_workers() {
    let db = Db::new();
    // More files than fit one batch.
    for n in 0..450 {
        db.file(&format!("in/{n:03}.txt"), filed(&n.to_string()).replacement().bytes());
    }
    db.pghaul("sped load in --supersede -j 3 -q").run().succeeds();
    assert_eq!(totals(&db, "sped"), ["449"]);
}
