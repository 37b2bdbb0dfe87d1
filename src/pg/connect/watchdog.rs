//! Looks, from a second connection, at statements that take a while.
//!
//! Silence on a connection may be a long statement, a wait for a lock, or a dead server, and only
//! the server can tell which. The watchdog borrows a connection for each look and gives it back, so
//! it keeps none from the workers, and a short run never makes it look at all.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use super::Server;
use super::error::{explained, has_code, lost};
use super::traffic::{Traffic, locked};
use crate::model::{Error, Result};

const TICK: Duration = Duration::from_millis(100);
/// A statement is looked at after this long, which leaves time to log in before a lock timeout of 1 s.
const SLOW: Duration = Duration::from_millis(400);
/// The longest time between two looks at a slow statement.
const MAX_PAUSE: Duration = Duration::from_secs(1);
/// The server is given up after this many looks without an answer, which together take the patience.
const TRIES: u32 = 4;
/// Blockers seen longer ago than this belong to an earlier wait.
const BLOCKERS_FRESH: Duration = Duration::from_secs(10);
const BLOCKERS_SHOWN: usize = 5;

pub(super) struct Watchdog<'a> {
    server: &'a Server,
    patience: Duration,
    misses: u32,
    /// Since when each process has been waiting for us while we wait for it.
    stalled: HashMap<i32, Instant>,
    blockers: Option<(Instant, Vec<String>)>,
}

/// A connection with a slow statement.
struct Watched {
    traffic: Arc<Traffic>,
    /// 0 where a pooler hides it.
    pid: i32,
    lock_timeout: Duration,
}

impl<'a> Watchdog<'a> {
    pub fn new(server: &'a Server) -> Self {
        let patience = server.0.pool.dialer.settings.patience;
        Self { server, patience, misses: 0, stalled: HashMap::new(), blockers: None }
    }

    pub async fn watch(&mut self) -> Infallible {
        loop {
            sleep(TICK).await;
            let watched = self.slow_connections();
            if watched.is_empty() {
                self.misses = 0;
                self.stalled.clear();
                continue;
            }
            let allowance = self.patience / TRIES;
            let started = Instant::now();
            if self.is_alive(&watched, allowance).await {
                self.misses = 0;
                let timeouts =
                    watched.iter().map(|watched| watched.lock_timeout).filter(|limit| !limit.is_zero());
                sleep(timeouts.fold(MAX_PAUSE, |pause, limit| pause.min(limit / 8))).await;
            } else {
                sleep(allowance.saturating_sub(started.elapsed())).await;
                self.count_miss(started);
            }
        }
    }

    fn slow_connections(&self) -> Vec<Watched> {
        let slow = |traffic: Arc<Traffic>| {
            let state = traffic.state();
            let outside = (if self.server.is_pooled() { 0 } else { state.key.0 }, Duration::ZERO);
            let (pid, lock_timeout) = state.transaction.unwrap_or(outside);
            (state.is_busy() && state.busy_since.elapsed() >= SLOW).then(|| Watched {
                traffic: traffic.clone(),
                pid,
                lock_timeout,
            })
        };
        self.server.0.pool.connections().into_iter().filter_map(slow).collect()
    }

    /// Any answer counts, a refusal too. A pooler with no free connection queues the query, so then
    /// it is enough that the pooler itself answers.
    async fn is_alive(&mut self, watched: &[Watched], allowance: Duration) -> bool {
        let server = self.server;
        let allowance = if server.is_pooled() { allowance / 2 } else { allowance };
        match timeout(allowance, self.look(watched)).await {
            Ok(Ok(())) => true,
            Ok(Err(error)) if error.sqlstate().is_some() => true,
            _ => server.is_pooled() && timeout(allowance, server.0.pool.dialer.knock()).await == Ok(true),
        }
    }

    async fn look(&mut self, watched: &[Watched]) -> Result<()> {
        let session = self.server.check_out().await?;
        let pids: Vec<_> = watched.iter().map(|watched| watched.pid).filter(|&pid| pid != 0).collect();
        let sql = include_str!("../../../sql/connect/waits.sql");
        let rows = session.query_typed(sql, &[(&pids, Type::INT4_ARRAY)]).await?;
        let connections = self.server.0.pool.connections();
        let ours: Vec<_> =
            connections.iter().filter_map(|traffic| Some(traffic.state().transaction?.0)).collect();

        let (mut blockers, mut idle) = (Vec::new(), Vec::new());
        for row in rows {
            if row.try_get("is_idle")? {
                idle.push(row.try_get("pid")?);
            }
            let Some(blocker) = row.try_get::<_, Option<i32>>("blocker")? else { continue };
            let is_ours = blocker != 0 && ours.contains(&blocker);
            if is_ours && row.try_get("awaits_transaction")? {
                self.server.0.collision.notify_waiters();
            }
            let traits = [
                is_ours.then(|| "part of this run".to_owned()),
                row.try_get::<_, Option<&str>>("role")?.map(|role| format!("role {role}")),
                row.try_get::<_, Option<&str>>("application")?.map(|name| format!("application \"{name}\"")),
                row.try_get::<_, Option<&str>>("since")?.map(|time| format!("in a transaction since {time}")),
            ];
            let traits = traits.into_iter().flatten().collect::<Vec<_>>().join(", ");
            blockers.push(match blocker {
                0 => (false, "a prepared transaction (see pg_prepared_xacts)".to_owned()),
                _ if traits.is_empty() => (is_ours, format!("process {blocker}")),
                _ => (is_ours, format!("process {blocker} ({traits})")),
            });
        }
        if !blockers.is_empty() {
            blockers.sort();
            blockers.dedup();
            self.blockers = Some((Instant::now(), blockers.into_iter().map(|(_, text)| text).collect()));
        }
        self.close_stalled(watched, &idle);
        Ok(())
    }

    /// When each end waits for the other, something in between has dropped the connection.
    fn close_stalled(&mut self, watched: &[Watched], idle: &[i32]) {
        let earlier = std::mem::take(&mut self.stalled);
        for Watched { traffic, pid, .. } in watched.iter().filter(|watched| idle.contains(&watched.pid)) {
            let mut state = traffic.state();
            if !state.is_waiting() {
                continue;
            }
            let since =
                earlier.get(pid).copied().filter(|&since| since > state.moved).unwrap_or_else(Instant::now);
            self.stalled.insert(*pid, since);
            if since.elapsed() >= self.patience {
                state.sever(self.silence("a connection to the server"));
            }
        }
    }

    fn count_miss(&mut self, since: Instant) {
        let connections = self.server.0.pool.connections();
        let is_heard = connections.iter().any(|traffic| traffic.state().heard > since);
        self.misses = if is_heard { 0 } else { self.misses.saturating_add(1) };
        if self.misses >= TRIES && connections.iter().any(|traffic| traffic.state().is_waiting()) {
            let error = self.silence("the server");
            *locked(&self.server.0.given_up) = Some(error.clone());
            for traffic in connections {
                traffic.state().sever(error.clone());
            }
        }
    }

    fn silence(&self, subject: &str) -> Error {
        lost(format!("{subject} has not answered for {}", humantime::format_duration(self.patience)))
    }

    /// Adds what the watchdog knows to the error that ended the work.
    pub fn explain(&self, error: Error) -> Error {
        if !has_code(&error, &SqlState::LOCK_NOT_AVAILABLE) {
            let open = self.server.0.pool.connections();
            let last_words = locked(&self.server.0.last_words).clone();
            return explained(
                error,
                last_words.or_else(|| open.iter().find_map(|t| t.state().last_words.clone())),
            );
        }
        let error = match error.hint() {
            Some(_) => error,
            None => error
                .with_hint("try again when that transaction has ended, or wait longer with --lock-timeout"),
        };
        let Some((_, blockers)) = self.blockers.as_ref().filter(|(seen, _)| seen.elapsed() < BLOCKERS_FRESH)
        else {
            return error;
        };
        let mut detail =
            format!("blocked by {}", blockers[..blockers.len().min(BLOCKERS_SHOWN)].join(" and "));
        if blockers.len() > BLOCKERS_SHOWN {
            detail += &format!(" and {} more", blockers.len() - BLOCKERS_SHOWN);
        }
        if let Some(earlier) = error.detail() {
            detail = format!("{earlier}; {detail}");
        }
        error.with_detail(detail)
    }
}
