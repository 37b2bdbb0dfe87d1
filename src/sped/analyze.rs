//! Refreshes the planner's statistics after a load.

use std::sync::Mutex;

use futures_util::future::try_join_all;
use tokio_postgres::types::Type;

use super::Job;
use crate::model::Result;
use crate::pg::connect::Server;
use crate::pipeline::lock;

/// Analyzes the tables that changed much, on several connections.
pub async fn analyze(job: &Job, server: &Server, connections: usize) -> Result<()> {
    let (tables, rows): (Vec<String>, Vec<i64>) =
        job.tally.written().into_iter().map(|(table, rows)| (table, rows as i64)).unzip();
    if tables.is_empty() {
        return Ok(());
    }
    let query = include_str!("../../sql/sped/stale_tables.sql");
    let session = job.begin(server).await?;
    let parameters = [
        (&job.schema.name as _, Type::TEXT),
        (&tables as _, Type::TEXT_ARRAY),
        (&rows as _, Type::INT8_ARRAY),
    ];
    let stale = session.query_typed(query, &parameters).await?;
    session.commit().await?;
    drop(session);

    let connections = connections.min(stale.len());
    let stale = Mutex::new(stale.into_iter());
    let next = || lock(&stale).next();
    let work = async || -> Result<()> {
        let Some(session) = server.spare_session().await? else { return Ok(()) };
        session.begin(&job.schema.setup).await?;
        while let Some(table) = next() {
            // Whoever holds the lock is another run or autovacuum, at the same task.
            session
                .batch_execute(&format!("ANALYZE (SKIP_LOCKED) {}", job.schema.table(table.try_get(0)?)))
                .await?;
        }
        session.commit().await
    };
    try_join_all((0..connections).map(|_| work())).await.map(drop)
}
