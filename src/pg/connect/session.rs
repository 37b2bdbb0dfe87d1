use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::Object;
use postgres_protocol::escape::escape_literal;
use tokio_postgres::{Client, SimpleQueryMessage};

use super::Server;
use super::error::explained;
use super::traffic::{Traffic, locked};
use crate::model::{Error, ErrorKind, Result};

/// The settings of one transaction.
#[derive(Clone, Debug)]
pub struct Setup {
    /// Zero waits for ever.
    pub lock_timeout: Duration,
    pub time_zone: Option<String>,
}

/// As the server's settings take a time.
pub fn milliseconds(wait: Duration) -> u128 {
    wait.as_nanos().div_ceil(1_000_000).min(i32::MAX as u128)
}

/// A connection on loan from the pool. Unfinished means rolled back: dropped inside a transaction or
/// a statement, it is closed instead of returned.
pub struct Session {
    // Dropped in this order, so that `loan` can close the connection once `client` has let go.
    client: Arc<Object>,
    loan: Loan,
}

struct Loan {
    client: Option<Arc<Object>>,
    server: Server,
    traffic: Arc<Traffic>,
}

impl Session {
    pub(super) fn new(server: Server, client: Object, traffic: Arc<Traffic>) -> Self {
        let client = Arc::new(client);
        Self { client: client.clone(), loan: Loan { client: Some(client), server, traffic } }
    }

    /// Begins a transaction that the role's timeouts and default isolation level don't affect.
    pub async fn begin(&self, setup: &Setup) -> Result<()> {
        let answer = self.open("READ COMMITTED", setup, "SELECT pg_catalog.pg_backend_pid()").await?;
        let pid = answer.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.try_get(0).ok()??.parse().ok(),
            _ => None,
        });
        self.loan.traffic.state().transaction = Some((pid.unwrap_or(0), setup.lock_timeout));
        Ok(())
    }

    /// Begins a read-only transaction with one view of the data. It runs no query, so that
    /// `SET TRANSACTION SNAPSHOT` may follow.
    pub async fn begin_snapshot(&self, setup: &Setup) -> Result<()> {
        self.open("REPEATABLE READ READ ONLY", setup, "").await.map(drop)
    }

    async fn open(&self, isolation: &str, setup: &Setup, query: &str) -> Result<Vec<SimpleQueryMessage>> {
        let milliseconds = milliseconds(setup.lock_timeout);
        let mut sql = format!(
            "BEGIN ISOLATION LEVEL {isolation}; SET LOCAL statement_timeout = 0; \
             SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL lock_timeout = {milliseconds}; "
        );
        if self.loan.server.version() >= 170_000 {
            sql += "SET LOCAL transaction_timeout = 0; ";
        }
        if let Some(zone) = &setup.time_zone {
            sql += &format!("SET LOCAL TimeZone = {}; ", escape_literal(zone));
        }
        {
            // Marked before it is sent, in case this future is dropped half way.
            let mut state = self.loan.traffic.state();
            let pid = if self.loan.server.is_pooled() { 0 } else { state.key.0 };
            state.transaction = Some((pid, setup.lock_timeout));
        }
        self.simple_query(&(sql + query)).await.map_err(|error| self.explain(error))
    }

    pub fn server(&self) -> &Server {
        &self.loan.server
    }

    /// By the server's latest answer, whoever began it.
    pub fn is_in_transaction(&self) -> bool {
        self.loan.traffic.state().in_transaction
    }

    /// The server process of the open transaction. It is 0 outside one, and after `begin_snapshot`
    /// behind a pooler.
    pub fn pid(&self) -> i32 {
        self.loan.traffic.state().transaction.map_or(0, |(pid, _)| pid)
    }

    pub async fn commit(&self) -> Result<()> {
        self.loan.traffic.state().committed = false;
        self.end("COMMIT").await?;
        if !self.loan.traffic.state().committed {
            let message = "the server rolled the transaction back, because a statement in it had failed";
            return Err(Error::new(ErrorKind::Server, message));
        }
        Ok(())
    }

    pub async fn rollback(&self) -> Result<()> {
        self.end("ROLLBACK").await
    }

    async fn end(&self, statement: &str) -> Result<()> {
        let outcome = self.batch_execute(statement).await;
        self.loan.traffic.state().transaction = None;
        outcome.map_err(|error| self.explain(error))
    }

    /// Cancels whatever runs and closes the connection, within a few seconds.
    pub async fn abort(mut self) {
        let running = self.loan.running();
        if let Some(key) = running {
            self.loan.server.0.pool.cancel(key).await;
        }
        let client = self.loan.client.take();
        drop(self.client);
        self.loan.close(client);
    }

    fn explain(&self, error: tokio_postgres::Error) -> Error {
        explained(error.into(), self.loan.traffic.state().last_words.clone())
    }
}

impl Deref for Session {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Loan {
    /// The key that cancels the statement under way, if there is one.
    fn running(&self) -> Option<(i32, i32)> {
        let state = self.traffic.state();
        state.is_busy().then_some(state.key)
    }

    fn close(&self, client: Option<Arc<Object>>) {
        if let Some(client) = client.and_then(Arc::into_inner) {
            self.server.0.pool.close(client);
        }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let (is_reusable, last_words) = {
            let state = self.traffic.state();
            (state.is_reusable(), state.last_words.clone())
        };
        if last_words.is_some() {
            *locked(&self.server.0.last_words) = last_words;
        }
        if is_reusable || self.client.is_none() {
            return;
        }
        // A busy server notices a closed socket only when its statement ends, and holds its locks until then.
        if let (Some(key), Ok(runtime)) = (self.running(), tokio::runtime::Handle::try_current()) {
            let server = self.server.clone();
            runtime.spawn(async move { server.0.pool.cancel(key).await });
        }
        let client = self.client.take();
        self.close(client);
    }
}
