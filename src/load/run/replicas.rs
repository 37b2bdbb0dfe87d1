//! `--max-replica-lag`: watches the standbys, and holds the rows back while one is behind.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::model::{Error, Reporter, Result};
use crate::pg::connect::Server;
use crate::pg::name::Ident;
use crate::pipeline::Pace;

const PERIOD: Duration = Duration::from_millis(100);
/// Behind a pooler, a look may have to wait for the very transaction that it holds back.
const LOOK_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Replicas {
    server: Server,
    pace: Arc<Pace>,
    reporter: Reporter,
    limit: Duration,
    /// Since when each position has been written, for those that a standby has yet to replay. The
    /// server's own figure moves only when a standby reports, which a stuck one rarely does.
    unreplayed: VecDeque<(i64, Instant)>,
    has_paused: bool,
}

impl Replicas {
    /// Takes the first look, and goes on looking until the result is dropped.
    pub async fn watch(
        server: &Server,
        pace: &Arc<Pace>,
        reporter: &Reporter,
        limit: Duration,
    ) -> Result<JoinSet<()>> {
        let (server, pace, reporter) = (server.clone(), pace.clone(), reporter.clone());
        let mut replicas =
            Self { server, pace, reporter, limit, unreplayed: VecDeque::new(), has_paused: false };
        if !replicas.look().await? {
            replicas
                .reporter
                .notice("no standby is connected, so --max-replica-lag has none to wait for yet");
        }
        let mut task = JoinSet::new();
        task.spawn(async move {
            let mut is_blind = false;
            loop {
                sleep(PERIOD).await;
                if !matches!(timeout(LOOK_TIMEOUT, replicas.look()).await, Ok(Ok(_))) {
                    replicas.pace.set_paused(false);
                    if !std::mem::replace(&mut is_blind, true) {
                        replicas
                            .reporter
                            .notice("cannot ask the server about its standbys; going on, and asking again");
                    }
                }
            }
        });
        Ok(task)
    }

    /// False if there is no standby.
    async fn look(&mut self) -> Result<bool> {
        let query = include_str!("../../../sql/journal/replicas.sql");
        let row = self.server.session().await?.query_typed_one(query, &[]).await?;
        if row.try_get("is_hidden")? {
            let role = row.try_get("role")?;
            return Err(Error::refused(format!(
                "--max-replica-lag: role {role} may not see how far standbys are behind"
            ))
            .with_hint(format!("GRANT pg_read_all_stats TO {};", Ident(role))));
        }
        let (written, replayed): (i64, Option<i64>) = (row.try_get("written")?, row.try_get("replayed")?);
        let reported = Duration::try_from_secs_f64(row.try_get("lag")?).unwrap_or_default();
        if self.unreplayed.back().is_none_or(|(last, _)| *last < written) {
            self.unreplayed.push_back((written, Instant::now()));
        }
        self.unreplayed.retain(|(position, _)| *position > replayed.unwrap_or(written));
        let lag = self.unreplayed.front().map_or(Duration::ZERO, |(_, since)| since.elapsed().max(reported));

        let is_behind = lag > self.limit;
        self.pace.set_paused(is_behind);
        if is_behind {
            self.reporter.phase("waiting for a standby", None);
            if !std::mem::replace(&mut self.has_paused, true) {
                let limit = humantime::format_duration(self.limit);
                self.reporter.notice(format!("pausing while a standby is more than {limit} behind"));
            }
        }
        Ok(replayed.is_some())
    }
}
