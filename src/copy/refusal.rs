//! What a server error says about the rows of the statement that it ended.

use tokio_postgres::error::DbError;

use super::Destination;
use crate::model::{Error, ErrorKind};

pub struct Refusal {
    pub error: Error,
    pub blame: Blame,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// This row of the statement, from 0.
    Row(usize),
    /// A row that the server doesn't name, as with a foreign key.
    SomeRow,
    /// Not the rows: a lock, the disk, the connection.
    Circumstances,
}

impl Refusal {
    pub fn new(cause: tokio_postgres::Error, destination: &Destination) -> Self {
        let Some(db) = cause.as_db_error() else { return Error::from(cause).into() };
        let context = db.where_().and_then(|context| CopyContext::find(context, destination));
        // Input functions raise all sorts of codes, such as a syntax error for a tsvector.
        let names_column = context.as_ref().is_some_and(|context| context.column.is_some());
        let is_about_a_row = is_about_a_row(db).unwrap_or(names_column);
        let mut error = Error::from(cause);
        if !is_about_a_row {
            return error.into();
        }
        error = error.with_kind(ErrorKind::BadData);
        if let Some(column) = context.as_ref().and_then(|context| context.column) {
            error = error.in_column(column);
        }
        Self { error, blame: context.map_or(Blame::SomeRow, |context| Blame::Row(context.row)) }
    }
}

/// Whether the statement would have worked without some row. `None` if the code doesn't tell.
pub fn is_about_a_row(error: &DbError) -> Option<bool> {
    match error.code().code().get(..2).unwrap_or_default() {
        // Bad values, constraints, check options, triggers that raise, and values too large to index.
        "22" | "23" | "44" | "P0" | "54" => Some(true),
        "42" if error.routine() == Some("ExecWithCheckOptions") => Some(true),
        "08" | "25" | "40" | "53" | "55" | "57" | "58" => Some(false),
        _ => None,
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error, blame: Blame::Circumstances }
    }
}

/// `COPY flights, line 7, column year: "x"`, in whatever language the server speaks.
struct CopyContext<'a> {
    row: usize,
    column: Option<&'a str>,
}

impl<'a> CopyContext<'a> {
    fn find(context: &str, destination: &'a Destination) -> Option<Self> {
        let relation = destination.relation.as_str();
        let is_copy =
            |line: &&str| line.starts_with("COPY ") || line.starts_with(relation) && line.contains("COPY");
        let line = context.lines().filter(is_copy).find(|line| line.contains(relation))?;
        let (_, after_name) = line.strip_prefix("COPY ").unwrap_or(line).split_once(relation)?;
        let numbered = after_name.trim_start_matches(|c: char| !c.is_ascii_digit());
        let rest = numbered.trim_start_matches(|c: char| c.is_ascii_digit());
        let number: usize = numbered[..numbered.len() - rest.len()].parse().ok()?;
        // A colon straight after the number is followed by the whole row, and by no column.
        let labelled = rest.split(": \"").next().unwrap_or_default();
        let named =
            destination.columns.iter().filter(|column| labelled.ends_with(&format!(" {}", column.name)));
        let column = named.max_by_key(|column| column.name.len()).map(|column| column.shown.as_str());
        Some(Self { row: number.checked_sub(1)?, column })
    }
}
