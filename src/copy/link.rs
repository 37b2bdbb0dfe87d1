//! One COPY statement at a time on one connection.

use std::collections::{HashMap, HashSet};
use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::SinkExt;
use futures_util::future::try_join;
use tokio_postgres::{Client, CopyInSink, Statement};

use super::refusal::Refusal;
use super::{CopyFormat, Destination, Rows, binary};
use crate::model::{Error, ErrorKind, Result};

/// The driver and the server each hold a whole message, so a huge record goes in pieces.
const MESSAGE_BYTES: usize = 1 << 20;

pub struct Link<'a> {
    client: &'a Client,
    /// They must be dropped inside the transaction: behind a pooler, the next one has another backend.
    prepared: HashMap<String, Statement>,
    stages: HashSet<String>,
    /// SQL that goes out with the next statement, which saves its round trip.
    owed: String,
}

pub struct OpenCopy {
    sink: Pin<Box<CopyInSink<Bytes>>>,
    pub destination: Arc<Destination>,
    pub format: CopyFormat,
}

impl<'a> Link<'a> {
    pub fn new(client: &'a Client) -> Self {
        Self { client, prepared: HashMap::new(), stages: HashSet::new(), owed: String::new() }
    }

    pub fn owe(&mut self, sql: &str) {
        self.owed.extend([sql, ";"]);
    }

    pub async fn pay(&mut self) -> Result<()> {
        Ok(pay(self.client, std::mem::take(&mut self.owed)).await?)
    }

    /// After a rollback that took the stages with it.
    pub fn forget_stages(&mut self) {
        self.stages.clear();
        self.owed.clear();
    }

    /// Creates the destination's stage, if it needs one, and has the server check the user's SQL.
    pub async fn set_up(&mut self, destination: &Destination) -> Result<()> {
        let Some(stage) = &destination.stage else { return Ok(()) };
        if self.stages.insert(destination.relation.clone()) {
            self.owe(&stage.create);
            self.pay().await.map_err(refused_if_misspelt)?;
            self.client.prepare(&stage.forward).await.map_err(|cause| refused_if_misspelt(cause.into()))?;
        }
        Ok(())
    }

    /// Starts the COPY that takes `rows`. Call `set_up` first.
    pub async fn start(&mut self, rows: &Rows) -> Result<OpenCopy> {
        let sql = rows.destination.statement(rows.format);
        let statement = match self.prepared.get(sql) {
            Some(statement) => statement.clone(),
            None => {
                self.pay().await?;
                let statement = self.client.prepare(sql).await?;
                self.prepared.entry(sql.to_owned()).or_insert(statement).clone()
            }
        };
        let owed = pay(self.client, std::mem::take(&mut self.owed));
        let ((), sink) = try_join(owed, self.client.copy_in(&statement)).await?;
        let mut copy =
            OpenCopy { sink: Box::pin(sink), destination: rows.destination.clone(), format: rows.format };
        if copy.format == CopyFormat::Binary {
            copy.send(Bytes::from_static(binary::HEADER)).await?;
        }
        Ok(copy)
    }

    /// Ends a COPY, and gives the number of rows that the table got. `after` runs next if it worked.
    pub async fn finish(&mut self, mut copy: OpenCopy, after: Option<&str>) -> Result<u64, Refusal> {
        if copy.format == CopyFormat::Binary {
            copy.send(Bytes::from_static(binary::TRAILER)).await?;
        }
        let refusal = |cause| Refusal::new(cause, &copy.destination);
        let mut stored = copy.sink.as_mut().finish().await.map_err(refusal)?;
        if let Some(stage) = &copy.destination.stage {
            stored = self.client.execute_typed(&stage.forward, &[]).await.map_err(refusal)?;
        }
        // Outside a savepoint, TRUNCATE reuses the stage's file.
        for sql in after.into_iter().chain(copy.destination.stage.as_ref().map(|stage| stage.clear.as_str()))
        {
            self.owe(sql);
        }
        Ok(stored)
    }
}

impl OpenCopy {
    pub async fn send(&mut self, mut bytes: Bytes) -> Result<()> {
        while !bytes.is_empty() {
            self.sink.feed(bytes.split_to(bytes.len().min(MESSAGE_BYTES))).await?;
        }
        Ok(())
    }
}

async fn pay(client: &Client, owed: String) -> Result<(), tokio_postgres::Error> {
    if owed.is_empty() { Ok(()) } else { client.batch_execute(&owed).await }
}

/// Class 42 is a mistake in the user's SQL or a missing right, and no row has been written for it.
pub fn refused_if_misspelt(error: Error) -> Error {
    match error.sqlstate() {
        Some("42703") => {
            error.with_kind(ErrorKind::Refused).with_hint("SQL names the input's fields in snake_case")
        }
        Some("42501") if error.message().contains("temporary") => error
            .with_kind(ErrorKind::Refused)
            .with_detail("merges, SQL options, views and row-level security need a temporary table")
            .with_hint("GRANT TEMPORARY ON DATABASE name TO role;"),
        Some(code) if code.starts_with("42") || code == "0A000" => error.with_kind(ErrorKind::Refused),
        _ => error,
    }
}
