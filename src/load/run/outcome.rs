//! Finds out what became of a COMMIT that got no answer.

use std::time::{Duration, Instant};

use tokio_postgres::types::Type;

use crate::model::{Error, Result};
use crate::pg::connect::{Server, Session};

/// Long enough for a server to recover from a crash that left little to replay.
const PATIENCE: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(100);
/// What the server says of an id that it hasn't given out, as after a crash.
const IN_THE_FUTURE: &str = "22023";

pub struct Transaction {
    server: Server,
    id: String,
    /// Seconds since 1970, by the server's clock.
    began: f64,
}

impl Transaction {
    pub async fn of(server: &Server, session: &Session) -> Result<Self> {
        let row = session.query_typed_one(include_str!("../../../sql/journal/transaction.sql"), &[]).await?;
        Ok(Self { server: server.clone(), id: row.try_get(0)?, began: row.try_get(1)? })
    }

    /// `None` if the server stays away, or can't be sure.
    pub async fn was_committed(&self) -> Option<bool> {
        let started = Instant::now();
        while let Some(left) = PATIENCE.checked_sub(started.elapsed()) {
            let answer = tokio::time::timeout(left, self.ask()).await.ok()?;
            match answer.as_ref().map(|(status, has_restarted)| (status.as_str(), has_restarted)) {
                Ok(("committed", has_restarted)) => return (!has_restarted).then_some(true),
                Ok(("aborted", _)) => return Some(false),
                Err(error) if Error::sqlstate(error) == Some(IN_THE_FUTURE) => return Some(false),
                _ => tokio::time::sleep(PAUSE).await,
            }
        }
        None
    }

    async fn ask(&self) -> Result<(String, bool)> {
        let parameters = [(&self.id as _, Type::TEXT), (&self.began as _, Type::FLOAT8)];
        let query = include_str!("../../../sql/journal/outcome.sql");
        let row = self.server.session().await?.query_typed_one(query, &parameters).await?;
        Ok((row.try_get("status")?, row.try_get("has_restarted")?))
    }
}
