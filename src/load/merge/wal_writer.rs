//! Has the server write a large merge's WAL on another core.
//!
//! The server's WAL writer sleeps 200 ms at a time, and a merge fills the WAL buffers several times
//! over in that. The merging process then has to write and sync them itself. Any commit that isn't
//! waited for wakes the WAL writer, and the cheapest is that of a transaction with nothing but an ID.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::sleep;

use crate::model::Result;
use crate::pg::connect::Server;

/// The default 16 MB of buffers last about this long, twice over.
const INTERVAL: Duration = Duration::from_millis(15);

/// Run it beside the statements that write. It gives up quietly, since it only saves time.
pub async fn keep_awake(server: Option<&Server>) -> Infallible {
    if let Some(server) = server {
        let _ = nudge(server).await;
    }
    std::future::pending().await
}

async fn nudge(server: &Server) -> Result<()> {
    let Some(session) = server.spare_session().await? else { return Ok(()) };
    loop {
        session.batch_execute(include_str!("../../../sql/merge/wake_wal_writer.sql")).await?;
        sleep(INTERVAL).await;
    }
}
