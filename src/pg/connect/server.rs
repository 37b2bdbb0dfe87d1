use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::choose::{Facts, choose};
use super::error::{is_full, reworded};
use super::pool::Pool;
use super::traffic::{Traffic, locked};
use super::watchdog::Watchdog;
use super::{ConnectOptions, Session};
use crate::model::{Error, ErrorKind, Reporter, Result};

/// How long to wait for a free connection: one that we just closed keeps its slot for a moment.
const SLOT_WAIT: Duration = Duration::from_secs(3);
const SLOT_RETRY: Duration = Duration::from_millis(100);

/// One server, with a pool of connections to it. Clones share the pool.
#[derive(Clone)]
pub struct Server(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub pool: Pool,
    pub facts: Facts,
    pub collision: Notify,
    /// Why the latest session to be lost was lost.
    pub last_words: Mutex<Option<Error>>,
    /// Set once the server has stopped answering, so that nothing waits for it again.
    pub given_up: Mutex<Option<Error>>,
}

impl Server {
    /// Connects as psql would. Every later connection goes to the address that this one reached.
    pub async fn connect(options: &ConnectOptions, reporter: &Reporter) -> Result<Self> {
        let (pool, facts) = choose(options, reporter).await?;
        let (last_words, given_up) = Default::default();
        Ok(Self(Arc::new(Shared { pool, facts, collision: Notify::new(), last_words, given_up })))
    }

    /// A connection with no open transaction. Begin one or give it back soon, since the role may
    /// have an `idle_session_timeout`.
    pub async fn session(&self) -> Result<Session> {
        let started = Instant::now();
        loop {
            match self.check_out().await {
                Err(error) if is_full(&error) && started.elapsed() < SLOT_WAIT => {
                    tokio::time::sleep(SLOT_RETRY).await
                }
                outcome => return outcome,
            }
        }
    }

    /// Like `session`, but `None` when the server, the role or the database has no free connection.
    pub async fn spare_session(&self) -> Result<Option<Session>> {
        match self.check_out().await {
            Err(error) if is_full(&error) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    pub(super) async fn check_out(&self) -> Result<Session> {
        if let Some(error) = locked(&self.0.given_up).clone() {
            return Err(error);
        }
        let pool = &self.0.pool;
        let (client, traffic) =
            pool.check_out(&Traffic::new(), self.0.facts.max_idle).await.map_err(|error| {
                let kind = if is_full(&error) { ErrorKind::NoConnection } else { ErrorKind::ConnectionLost };
                reworded(
                    &error,
                    kind,
                    format!("cannot connect to {} again: {}", pool.dialer.address, error.message()),
                )
            })?;
        Ok(Session::new(self.clone(), client, traffic))
    }

    /// Tries the server again from now on, although it had stopped answering.
    pub fn forgive(&self) {
        *locked(&self.0.given_up) = None;
    }

    /// Whether the server is reached through a socket or a loopback address.
    pub fn is_local(&self) -> bool {
        self.0.pool.dialer.address.is_local()
    }

    /// Whether a pooler such as PgBouncer stands in between, so that a `begin` may have to queue.
    pub fn is_pooled(&self) -> bool {
        self.0.facts.is_pooled
    }

    /// `server_version_num`, such as 180001.
    pub fn version(&self) -> u32 {
        self.0.facts.version
    }

    /// Runs `work` beside a watchdog. It closes connections that the server has stopped serving, so
    /// that `work` fails instead of hanging. It also tells, in the error that `work` returns, who
    /// held a lock or why a connection was lost.
    pub async fn guard<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut watchdog = Watchdog::new(self);
        let outcome = tokio::select! {
            biased;
            outcome = work => outcome,
            never = watchdog.watch() => match never {},
        };
        outcome.map_err(|error| watchdog.explain(error))
    }

    /// Completes when `guard` sees one of our transactions wait for another of ours to end. The
    /// server can't tell that this is a deadlock.
    pub async fn siblings_collide(&self) {
        self.0.collision.notified().await;
    }
}
