//! Writes the journal.

use futures_util::future::{try_join, try_join3};
use tokio_postgres::Client;
use tokio_postgres::types::{ToSql, Type};

use super::stored::to_json;
use super::{Committed, Dropped, Entry, Journal, Request, State, locks, random_id};
use crate::model::{Error, ErrorKind, Result};
use crate::pg::table::Table;

/// The right to write for a run. It lapses when another attempt takes the run over.
#[derive(Clone, Debug)]
pub struct Ticket {
    pub journal: Journal,
    pub run: i64,
    attempt: i64,
    is_pooled: bool,
}

type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

impl Ticket {
    /// Records a new run, or a new attempt at a run that has been seized.
    pub async fn open(
        client: &Client,
        (journal, run): (Journal, Option<i64>),
        (table, files): (&Table, &[u32]),
        request: &Request,
        contents: &[Vec<u8>],
    ) -> Result<Self> {
        let run = run.map_or_else(random_id, Ok)?;
        let ticket = Self { journal, run, attempt: random_id()?, is_pooled: request.is_pooled };
        let (name, request) = (table.name.shown(), to_json(request)?);
        let parameters: [Parameter; 6] = [
            (&ticket.attempt, Type::INT8),
            (&table.oid, Type::OID),
            (&name, Type::TEXT),
            (&request, Type::TEXT),
            (&contents, Type::BYTEA_ARRAY),
            (&files, Type::OID_ARRAY),
        ];
        let prune = ticket.journal.sql(include_str!("../../sql/journal/prune.sql"));
        try_join3(
            ticket.execute(client, include_str!("../../sql/journal/open.sql"), &parameters),
            locks::share(client, run, !ticket.is_pooled),
            async { Ok(client.batch_execute(&prune).await?) },
        )
        .await?;
        Ok(ticket)
    }

    /// For cleaning up after a run that has been seized.
    pub async fn take_over(client: &Client, entry: &Entry, is_pooled: bool) -> Result<Self> {
        let ticket = Self { journal: entry.journal.clone(), run: entry.id, attempt: random_id()?, is_pooled };
        let sql = include_str!("../../sql/journal/take_over.sql");
        ticket.execute(client, sql, &[(&ticket.attempt, Type::INT8)]).await?;
        locks::share(client, ticket.run, !is_pooled).await?;
        Ok(ticket)
    }

    /// Call it first in each transaction of the run.
    pub async fn enter(&self, client: &Client) -> Result<()> {
        let query = self.journal.sql(include_str!("../../sql/journal/fence.sql"));
        let parameters: [Parameter; 2] = [(&self.run, Type::INT8), (&self.attempt, Type::INT8)];
        let fence = async { Ok(client.query_typed_one(&query, &parameters).await?) };
        let ((), row) = try_join(locks::share(client, self.run, !self.is_pooled), fence).await?;
        if row.try_get(0)? { Ok(()) } else { Err(taken_over()) }
    }

    /// Shows others that this transaction may commit rows.
    pub async fn announce_commit(&self, client: &Client) -> Result<()> {
        locks::share(client, self.run.wrapping_neg(), false).await
    }

    /// Waits out the announced transactions whose connections were lost.
    pub async fn end_strays(&self, client: &Client) -> Result<()> {
        locks::end_strays(client, self.run).await
    }

    /// Records what this transaction has loaded, and gives the entry's number.
    pub async fn record(&self, client: &Client, parts: &Committed, rows_inserted: u64) -> Result<i64> {
        let (id, json) = (random_id()?, to_json(parts)?);
        let (records, rows) = (parts.records().cast_signed(), rows_inserted.cast_signed());
        let parameters: [Parameter; 4] =
            [(&id, Type::INT8), (&records, Type::INT8), (&rows, Type::INT8), (&json, Type::TEXT)];
        let record = self.execute(client, include_str!("../../sql/journal/record.sql"), &parameters);
        try_join(self.announce_commit(client), record).await?;
        Ok(id)
    }

    pub async fn forget_commits(&self, client: &Client) -> Result<()> {
        self.execute(client, include_str!("../../sql/journal/forget_commits.sql"), &[]).await
    }

    pub async fn set_dropped(&self, client: &Client, dropped: Option<&Dropped>) -> Result<()> {
        let json = dropped.map(to_json).transpose()?;
        self.execute(client, include_str!("../../sql/journal/set_dropped.sql"), &[(&json, Type::TEXT)]).await
    }

    pub async fn set_loaded(&self, client: &Client) -> Result<()> {
        let sql = include_str!("../../sql/journal/set_loaded.sql");
        self.execute(client, sql, &[(&self.attempt, Type::INT8)]).await
    }

    /// Notes why the run stopped, inside a transaction. If it has left nothing behind, that ends it.
    pub async fn set_error(&self, client: &Client, message: &str) -> Result<()> {
        self.end_strays(client).await?;
        let (sql, json) = (include_str!("../../sql/journal/set_error.sql"), to_json(&message)?);
        self.execute(client, sql, &[(&self.attempt, Type::INT8), (&json, Type::TEXT)]).await
    }

    /// One statement, which needs no transaction. `records` are those that `record` wasn't told of.
    pub async fn finish(&self, client: &Client, records: u64) -> Result<()> {
        let has_ended =
            self.journal.end(client, self.run, Some(self.attempt), State::Finished, records).await?;
        if has_ended { Ok(()) } else { Err(taken_over()) }
    }

    /// The run is the statement's first parameter.
    async fn execute(&self, client: &Client, template: &str, others: &[Parameter<'_>]) -> Result<()> {
        let parameters = [&[(&self.run as _, Type::INT8)], others].concat();
        client.execute_typed(&self.journal.sql(template), &parameters).await?;
        Ok(())
    }
}

impl Journal {
    pub(super) async fn end(
        &self,
        client: &Client,
        run: i64,
        attempt: Option<i64>,
        state: State,
        records: u64,
    ) -> Result<bool> {
        let parameters: [Parameter; 4] = [
            (&run, Type::INT8),
            (&attempt, Type::INT8),
            (&state.name(), Type::TEXT),
            (&records.cast_signed(), Type::INT8),
        ];
        Ok(client.execute_typed(&self.sql(include_str!("../../sql/journal/end.sql")), &parameters).await? > 0)
    }
}

fn taken_over() -> Error {
    Error::new(ErrorKind::Server, "another pghaul has taken this run over, or a crash has lost its entry")
        .with_hint("see pghaul status")
}
