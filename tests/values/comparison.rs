//! Sends the same cells through pghaul and through the server's CSV COPY.

use std::fmt::Write;
use std::time::Duration;

use crate::support::Db;

/// A composite's fields are read by their input functions with their modifiers, as COPY reads them,
/// so this sorts out the cells that would abort the real COPY.
const ACCEPTS: &str = r#"
    create or replace function accepts(spelled text) returns bool language plpgsql as $$
    begin
        perform ('(0,"' || replace(replace(spelled, '\', '\\'), '"', '""') || '")')::cell;
        return true;
    exception when others then
        return false;
    end $$"#;

/// Any difference in the stored bytes counts, such as 1.5 against 1.50.
const DIFFERENCES: &str = "
    select format('%L: pghaul stores %L, and COPY stores %L', spelled, o.v, t.v)
    from spellings join (ours o full join theirs t using (id)) using (id)
    where not record_image_eq(row(o.id, o.v)::cell, row(t.id, t.v)::cell)
    order by length(spelled) limit 12";

fn csv<'a>(cells: impl IntoIterator<Item = (usize, &'a String)>) -> String {
    cells.into_iter().fold("id,v\n".to_owned(), |mut csv, (id, cell)| {
        writeln!(csv, "{id},\"{}\"", cell.replace('"', "\"\"")).unwrap();
        csv
    })
}

/// Leaves what COPY accepts in the table `theirs`, with each cell's index as its id.
pub fn load_with_copy(db: &Db, type_sql: &str, cells: &[String]) {
    db.exec(&format!(
        "drop type if exists cell cascade; drop table if exists spellings;
         create type cell as (id int, v {type_sql});
         create table ours of cell; create table theirs of cell;
         create table spellings (id int, spelled text); {ACCEPTS}"
    ));
    db.copy_in("copy spellings from stdin (format csv, header)", csv(cells.iter().enumerate())).unwrap();
    let ids = db.rows("select id from spellings where accepts(spelled)");
    let accepted = ids.iter().map(|id| id.parse().unwrap()).map(|id: usize| (id, &cells[id]));
    db.copy_in("copy theirs from stdin (format csv, header)", csv(accepted)).unwrap();
}

/// Fills the table `ours`. An ambiguous cell stops the load, and is then left out on both sides.
pub fn load_with_pghaul(db: &Db, cells: &[String]) {
    let mut kept: Vec<_> = cells.iter().enumerate().collect();
    loop {
        let content = csv(kept.iter().copied());
        db.file("cells.csv", &content);
        let load =
            db.pghaul("load cells.csv -t ours --strict --max-rejects 100% --reject-file rejects.csv --json");
        let outcome = load.time_limit(Duration::from_secs(900)).run();
        for name in ["rejects.csv", "rejects.csv.jsonl"] {
            let _ = std::fs::remove_file(db.folder.path().join(name));
        }
        if matches!(outcome.code, 0 | 4) {
            outcome.counts("rows_read", kept.len() as u64);
            return;
        }
        let outcome = outcome.says("--date-format");
        let after = outcome.stderr.split("error: cells.csv line ").nth(1).unwrap();
        let line: usize = after.split(',').next().unwrap().parse().unwrap();
        let id: usize = content.lines().nth(line - 1).unwrap().split(',').next().unwrap().parse().unwrap();
        kept.retain(|(own, _)| *own != id);
        db.exec(&format!("delete from theirs where id = {id}"));
        assert!(cells.len() - kept.len() < 5 + cells.len() / 100, "too many ambiguous cells\n{outcome}");
    }
}

pub fn stored_differences(db: &Db) -> Vec<String> {
    db.rows(DIFFERENCES)
}
