//! Puts a batch of files into the tables, inside the caller's transaction.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;
use tokio_postgres::types::Type;

use super::header::Period;
use super::records::{EXTRAS, Encoding};
use super::{Book, Code};
use crate::copy::{Policy, Writer};
use crate::model::{Error, ErrorKind, Result};
use crate::pg::connect::Session;
use crate::pipeline::{Spread, spread};
use crate::sped::precedence::{CONFLICT_HINT, Standing, Verdict};
use crate::sped::schema::Sharing;
use crate::sped::tally::{Fate, Stored};
use crate::sped::{Job, SpedOptions};

const ENCODER: Spread = Spread { threads: 1, open_inputs: 1, queue_bytes: 1 << 20 };

/// A file of one of the batch's periods: one that `files` has, one of the batch, or both.
struct File<'a> {
    /// An index into the batch's periods.
    period: usize,
    id: Option<i32>,
    name: String,
    hash: String,
    is_replacement: bool,
    is_current: bool,
    /// The record types that it has rows of, before this transaction.
    loaded_types: Vec<String>,
    /// The file that took its place in this transaction, as an index into the same list.
    successor: Option<usize>,
    /// The file's position in the batch, if it is to be recorded.
    arrival: Option<(usize, &'a Arc<Book>)>,
}

impl File<'_> {
    fn standing(&self) -> Standing<'_> {
        Standing { hash: &self.hash, rank: self.is_replacement.into() }
    }
}

#[derive(Serialize)]
struct FileRow<'a> {
    id: Option<i32>,
    name: &'a str,
    hash: &'a str,
    #[serde(flatten)]
    period: &'a Period,
    filer_name: Option<&'a str>,
    version: String,
    is_replacement: bool,
    encoding: &'static str,
    records: u64,
    record_types: Vec<String>,
    superseded_by: Option<i32>,
}

pub async fn store(job: &Arc<Job>, session: &Session, books: &[&Arc<Book>]) -> Result<Stored> {
    let subjects: Vec<String> = books.iter().map(|book| book.subject()).collect();
    job.schema.lock(session, subjects.iter().map(String::as_str), Sharing::Alone).await?;
    // A period goes by the position of its first file.
    let periods: Vec<usize> =
        subjects.iter().filter_map(|own| subjects.iter().position(|subject| subject == own)).collect();
    let mut files = known_files(job, session, books).await?;
    files.retain(|file| periods.get(file.period) == Some(&file.period));

    let mut stored = Stored::default();
    for (position, (book, period)) in books.iter().zip(periods).enumerate() {
        stored.fates.push(admit(&mut files, period, (position, book), &job.options));
    }
    for file in files.iter().filter(|file| !file.is_current) {
        match file.arrival {
            Some((position, _)) => stored.fates[position] = Fate::Superseded,
            None => stored.replaced += u64::from(file.successor.is_some()),
        }
    }
    if files.iter().any(|file| file.arrival.is_some()) {
        record(job, session, &mut files).await?;
        stored.deleted = delete_rows(job, session, &files).await?;
        write_rows(job, session, &files, &mut stored).await?;
    }
    for file in &files {
        let successor = file.successor.and_then(|successor| files.get(successor));
        stored
            .notices
            .extend(successor.map(|successor| format!("{} supersedes {}", successor.name, file.name)));
    }
    Ok(stored)
}

async fn known_files<'a>(job: &Job, session: &Session, books: &[&Arc<Book>]) -> Result<Vec<File<'a>>> {
    let periods = json(books.iter().map(|book| &book.header.period).collect())?;
    let query = job.schema.sql(include_str!("../../../sql/sped/known_files.sql"));
    let rows = session.query_typed(&query, &[(&periods, Type::TEXT), (&job.schema.name, Type::TEXT)]).await?;
    let file = |row: &tokio_postgres::Row| {
        let is_current = row.try_get(5)?;
        Ok(File {
            period: row.try_get::<_, i32>(0)? as usize - 1,
            id: row.try_get(1)?,
            name: row.try_get(2)?,
            hash: row.try_get(3)?,
            is_replacement: row.try_get(4)?,
            is_current,
            loaded_types: if is_current { row.try_get(6)? } else { Vec::new() },
            successor: None,
            arrival: None,
        })
    };
    rows.iter().map(file).collect()
}

/// Decides about one file, and notes in `files` what follows from that.
fn admit<'a>(
    files: &mut Vec<File<'a>>,
    period: usize,
    arrival: (usize, &'a Arc<Book>),
    options: &SpedOptions,
) -> Fate {
    let book = arrival.1;
    let mut file = File {
        period,
        id: None,
        name: book.input.name().to_string(),
        hash: book.hash.clone(),
        is_replacement: book.header.is_replacement,
        is_current: true,
        loaded_types: Vec::new(),
        successor: None,
        arrival: Some(arrival),
    };
    let current = files.iter().position(|other| other.period == period && other.is_current);
    let same = files.iter().position(|other| other.hash == file.hash);
    let verdict = file.standing().against(current.map(|current| files[current].standing()), options);
    match (verdict, same, current) {
        (Verdict::Load, Some(same), _) if options.reload && files[same].arrival.is_none() => {
            (file.id, file.loaded_types) = (files[same].id, std::mem::take(&mut files[same].loaded_types));
        }
        (_, Some(_), _) => return Fate::Unchanged,
        (Verdict::Conflict, _, Some(current)) => {
            let kind = if file.is_replacement { "replacement" } else { "original" };
            let message = format!("{} is another {kind} for the same filer and period", files[current].name);
            return Fate::Refused(
                Error::bad_data(message).at(book.input.name().line(1)).with_hint(CONFLICT_HINT),
            );
        }
        (Verdict::Outranked, ..) => (file.is_current, file.successor) = (false, current),
        _ => {}
    }
    let index = same.unwrap_or(files.len());
    if let Some(current) = current.filter(|current| file.is_current && *current != index) {
        (files[current].is_current, files[current].successor) = (false, Some(index));
    }
    match files.get_mut(index) {
        Some(known) => *known = file,
        None => files.push(file),
    }
    Fate::Loaded
}

/// Gives the new files their ids, and brings the `files` table up to date.
async fn record(job: &Job, session: &Session, files: &mut [File<'_>]) -> Result<()> {
    let table = job.schema.table("files").to_string();
    let count = files.iter().filter(|file| file.id.is_none()).count() as i32;
    let query = include_str!("../../../sql/sped/new_file_ids.sql");
    let ids = session.query_typed(query, &[(&table, Type::TEXT), (&count, Type::INT4)]).await?;
    for (file, id) in files.iter_mut().filter(|file| file.id.is_none()).zip(ids) {
        file.id = id.try_get(0)?;
    }
    let successor_id = |file: &File| files.get(file.successor?)?.id;
    let (ids, successors): (Vec<i32>, Vec<i32>) =
        files.iter().filter_map(|file| file.id.zip(successor_id(file))).unzip();
    if !ids.is_empty() {
        let update = job.schema.sql(include_str!("../../../sql/sped/supersede_files.sql"));
        session.execute_typed(&update, &[(&ids, Type::INT4_ARRAY), (&successors, Type::INT4_ARRAY)]).await?;
    }
    let rows = files.iter().filter_map(|file| {
        let (_, book) = file.arrival?;
        Some(FileRow {
            id: file.id,
            name: &file.name,
            hash: &file.hash,
            period: &book.header.period,
            filer_name: book.header.filer_name.as_deref(),
            version: format!("{:03}", book.header.version),
            is_replacement: file.is_replacement,
            encoding: book.encoding.name(),
            records: book.records,
            record_types: book.codes.iter().map(Code::to_string).collect(),
            superseded_by: successor_id(file),
        })
    });
    let insert = job.schema.sql(include_str!("../../../sql/sped/record_files.sql"));
    session.execute_typed(&insert, &[(&json(rows.collect())?, Type::TEXT)]).await?;
    Ok(())
}

/// Removes the rows of the files that are superseded or loaded again.
async fn delete_rows(job: &Job, session: &Session, files: &[File<'_>]) -> Result<u64> {
    let mut ids_by_table: BTreeMap<String, BTreeSet<i32>> = BTreeMap::new();
    let is_leaving =
        |file: &&File| !file.loaded_types.is_empty() && (!file.is_current || file.arrival.is_some());
    for file in files.iter().filter(is_leaving) {
        let tables = file.loaded_types.iter().filter_map(|code| Code::new(code.as_bytes())).map(Code::table);
        for table in tables.chain([EXTRAS.to_owned()]) {
            ids_by_table.entry(table).or_default().extend(file.id);
        }
    }
    let mut deleted = 0;
    for (table, ids) in ids_by_table {
        let delete = job.schema.sql_on(&table, include_str!("../../../sql/sped/delete_file_rows.sql"));
        deleted += session.execute_typed(&delete, &[(&Vec::from_iter(ids), Type::INT4_ARRAY)]).await?;
    }
    Ok(deleted)
}

async fn write_rows(
    job: &Arc<Job>,
    session: &Session,
    files: &[File<'_>],
    stored: &mut Stored,
) -> Result<()> {
    let current = files.iter().filter(|file| file.is_current);
    let books: Vec<_> = current.filter_map(|file| Some((file.arrival?.1.clone(), file.id?))).collect();
    let mut progress = job.tally.expect(books.iter().map(|(book, _)| (&book.input, book.records)));
    let mut pieces = spread(Arc::new(Encoding { job: job.clone(), books }), ENCODER)?;
    let mut writer = Writer::new(session, Policy::PLAIN);
    while let Some(piece) = pieces.next().await? {
        let rows = piece.rows.ends.len() as u64;
        writer.write(piece.rows).await?;
        progress.advance(rows);
        *stored.written.entry(piece.table).or_default() += rows;
        stored.oddities.extend(piece.oddities);
    }
    writer.finish().await.map(drop)
}

fn json(rows: Vec<impl Serialize>) -> Result<String> {
    serde_json::to_string(&rows).map_err(|cause| Error::new(ErrorKind::Io, cause.to_string()))
}
