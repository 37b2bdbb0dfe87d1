//! Reads the journal.

use std::collections::HashSet;

use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::stored::from_json;
use super::{Committed, Dropped, Journal, Request};
use crate::model::Result;
use crate::pg::table::Table;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// It is running, or has stopped and can be continued. Its locks tell which.
    Open,
    /// As `Open`, but all its rows are committed.
    Loaded,
    Finished,
    /// It stopped, and left nothing behind.
    Failed,
    /// It was given up unfinished.
    Forgotten,
}

impl State {
    const ALL: [Self; 5] = [Self::Open, Self::Loaded, Self::Finished, Self::Failed, Self::Forgotten];

    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Loaded => "loaded",
            Self::Finished => "finished",
            Self::Failed => "failed",
            Self::Forgotten => "forgotten",
        }
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Open | Self::Loaded)
    }
}

/// A run, as the journal has it.
#[derive(Clone, Debug)]
pub struct Entry {
    pub journal: Journal,
    pub id: i64,
    pub table: u32,
    pub table_name: String,
    /// False once the table has been dropped.
    pub has_table: bool,
    pub state: State,
    pub request: Request,
    /// The hashes of its inputs, under `--once`.
    pub contents: Vec<Vec<u8>>,
    pub files: Vec<u32>,
    pub dropped: Option<Dropped>,
    pub commits: u64,
    pub records: u64,
    pub rows_inserted: u64,
    /// Milliseconds since 1970.
    pub started_ms: i64,
    pub latest_ms: i64,
    pub error: Option<String>,
}

impl Journal {
    /// The unfinished runs on a table or, without one, all runs. The newest come first.
    pub async fn runs(&self, client: &Client, table: Option<&Table>) -> Result<Vec<Entry>> {
        self.select(client, table, None).await
    }

    async fn select(&self, client: &Client, table: Option<&Table>, run: Option<i64>) -> Result<Vec<Entry>> {
        let (oid, name) = table.map(|table| (table.oid, table.name.shown())).unzip();
        let query = self.sql(include_str!("../../sql/journal/runs.sql"));
        let rows =
            client.query_typed(&query, &[(&oid, Type::OID), (&name, Type::TEXT), (&run, Type::INT8)]).await?;
        rows.iter().map(|row| self.entry(row)).collect()
    }

    fn entry(&self, row: &Row) -> Result<Entry> {
        let count = |column| row.try_get::<_, i64>(column).map(i64::unsigned_abs);
        let state: &str = row.try_get("state")?;
        Ok(Entry {
            journal: self.clone(),
            id: row.try_get("id")?,
            table: row.try_get("relation")?,
            table_name: row.try_get("table_name")?,
            has_table: row.try_get("has_table")?,
            state: State::ALL.into_iter().find(|known| known.name() == state).unwrap_or(State::Open),
            request: from_json(row.try_get("request")?)?,
            contents: row.try_get("contents")?,
            files: row.try_get("storage")?,
            dropped: row.try_get::<_, Option<&str>>("dropped")?.map(from_json).transpose()?,
            commits: count("commits")?,
            records: count("records")?,
            rows_inserted: count("rows_inserted")?,
            started_ms: row.try_get("started_ms")?,
            latest_ms: row.try_get("latest_ms")?,
            error: row.try_get::<_, Option<&str>>("error")?.map(from_json).transpose()?,
        })
    }

    /// All that a run has committed, with each input's spans in order, and the numbers of its entries.
    pub async fn committed(&self, client: &Client, run: i64) -> Result<(Committed, HashSet<i64>)> {
        let query = self.sql(include_str!("../../sql/journal/commits.sql"));
        let (mut all, mut ids) = (Committed::default(), HashSet::new());
        for row in client.query_typed(&query, &[(&run, Type::INT8)]).await? {
            ids.insert(row.try_get("id")?);
            for (input, part) in from_json::<Committed>(row.try_get("parts")?)?.0 {
                all.add(input, &part.spans, part.hash);
            }
        }
        all.0.values_mut().for_each(|part| part.spans.sort_unstable());
        Ok((all, ids))
    }

    /// What `--once` runs have loaded into the table, as far as it starts with one of `hashes`.
    pub async fn loaded(&self, client: &Client, table: u32, hashes: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        let query = self.sql(include_str!("../../sql/journal/loaded_inputs.sql"));
        let rows = client.query_typed(&query, &[(&table, Type::OID), (&hashes, Type::BYTEA_ARRAY)]).await?;
        rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }
}

impl Entry {
    /// Reads the run again. `None` if it has been pruned.
    pub async fn refresh(&self, client: &Client) -> Result<Option<Self>> {
        Ok(self.journal.select(client, None, Some(self.id)).await?.pop())
    }

    /// Ends a run that has been seized.
    pub async fn end(&self, client: &Client, state: State) -> Result<()> {
        self.journal.end(client, self.id, None, state, 0).await.map(drop)
    }
}

/// Where a table's rows are kept.
pub struct Storage {
    pub files: Vec<u32>,
    /// It is unlogged and has no page, as after a crash.
    is_reset: bool,
}

impl Storage {
    pub async fn of(client: &Client, table: u32) -> Result<Self> {
        let query = include_str!("../../sql/journal/storage.sql");
        let row = client.query_typed_one(query, &[(&table, Type::OID)]).await?;
        Ok(Self { files: row.try_get("files")?, is_reset: row.try_get("is_reset")? })
    }

    /// Whether it can still hold what the run committed. New partitions make no difference.
    pub fn holds(&self, run: &Entry) -> bool {
        let files: HashSet<&u32> = self.files.iter().collect();
        run.files.iter().all(|file| files.contains(file)) && !(self.is_reset && run.rows_inserted > 0)
    }
}
