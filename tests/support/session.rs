//! One open connection, with results as text.

use std::future::Future;
use std::pin::pin;
use std::sync::{Arc, LazyLock, mpsc};

use bytes::Bytes;
use futures_util::SinkExt;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

use super::{TIME_LIMIT, wait_for};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(1).enable_all().build().unwrap()
});

/// Waits on a channel, since `block_on` is forbidden inside an async test.
fn finish<T: Send + 'static>(
    work: impl Future<Output = Result<T, tokio_postgres::Error>> + Send + 'static,
) -> Result<T, String> {
    let (sender, receiver) = mpsc::channel();
    RUNTIME.spawn(async move { sender.send(work.await).ok() });
    let result = receiver.recv_timeout(TIME_LIMIT);
    let result = result.expect("the server did not answer");
    result.map_err(|error| match error.as_db_error() {
        Some(refusal) => refusal.to_string(),
        None => format!("{error:?}"),
    })
}

/// A connection that stays open until dropped, so `exec("begin; lock t")` holds its lock.
pub struct Session {
    client: Arc<Client>,
}

impl Session {
    pub fn open(conninfo: &str) -> Self {
        Self::try_open(conninfo).unwrap_or_else(|error| panic!("{conninfo}: {error}"))
    }

    pub fn try_open(conninfo: &str) -> Result<Self, String> {
        let conninfo = conninfo.to_owned();
        finish(async move {
            let (client, connection) = tokio_postgres::connect(&conninfo, NoTls).await?;
            tokio::spawn(connection);
            let client = Arc::new(client);
            Ok(Self { client })
        })
    }

    /// Runs one or more statements, and gives their rows or the server's message.
    pub fn try_cells(&self, sql: &str) -> Result<Vec<Vec<Option<String>>>, String> {
        let (client, sql) = (self.client.clone(), sql.to_owned());
        let messages = finish(async move { client.simple_query(&sql).await })?;
        let rows = messages.iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => Some(row),
            _ => None,
        });
        Ok(rows.map(|row| (0..row.len()).map(|i| row.get(i).map(Into::into)).collect()).collect())
    }

    /// The rows, with `None` for NULL.
    #[track_caller]
    pub fn cells(&self, sql: &str) -> Vec<Vec<Option<String>>> {
        match self.try_cells(sql) {
            Ok(rows) => rows,
            Err(error) => panic!("{error}\nin: {sql}"),
        }
    }

    /// Runs one or more statements. Several form one transaction.
    #[track_caller]
    pub fn exec(&self, sql: &str) {
        self.cells(sql);
    }

    /// The rows, each written like `1|text|NULL`.
    #[track_caller]
    pub fn rows(&self, sql: &str) -> Vec<String> {
        let join = |row: Vec<Option<String>>| {
            let cells: Vec<_> = row.iter().map(|c| c.as_deref().unwrap_or("NULL")).collect();
            cells.join("|")
        };
        self.cells(sql).into_iter().map(join).collect()
    }

    /// The only row.
    #[track_caller]
    pub fn value(&self, sql: &str) -> String {
        let mut rows = self.rows(sql);
        assert_eq!(rows.len(), 1, "expected one row from: {sql}");
        rows.remove(0)
    }

    /// Counts the rows of `from`, such as `t` or `t where id < 3`.
    #[track_caller]
    pub fn count(&self, from: &str) -> u64 {
        let count = self.value(&format!("select count(*) from {from}"));
        count.parse().unwrap()
    }

    /// Blocks until a boolean SQL expression is true.
    #[track_caller]
    pub fn wait_until(&self, condition: &str) {
        let sql = format!("select {condition}");
        wait_for(condition, || self.rows(&sql) == ["t"]);
    }

    /// Feeds a `COPY ... FROM STDIN` statement, and gives its row count or the server's message.
    pub fn copy_in(&self, statement: &str, data: impl AsRef<[u8]>) -> Result<u64, String> {
        let (client, statement) = (self.client.clone(), statement.to_owned());
        let data = Bytes::copy_from_slice(data.as_ref());
        finish(async move {
            let mut sink = pin!(client.copy_in(&statement).await?);
            sink.send(data).await?;
            sink.finish().await
        })
    }
}
