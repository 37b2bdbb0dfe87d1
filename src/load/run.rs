//! One load under way: who is told about it, how it is stopped, and what it has committed.

mod outcome;
mod replicas;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::try_join3;
use outcome::Transaction;
use replicas::Replicas;
use tokio::sync::OnceCell;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::{Failure, Summary};
use crate::model::{Counts, Error, ErrorKind, Event, Reporter, Result, counted};
use crate::options::LoadOptions;
use crate::pg::connect::{Server, Session, Setup};
use crate::pg::name::TableName;
use crate::pipeline::{Pace, Rejects, lock};

/// The caller's side of a running load. The default hears nothing, and never cancels.
#[derive(Clone)]
pub struct Observer {
    pub(crate) reporter: Reporter,
    pub(crate) cancel: CancellationToken,
}

impl Default for Observer {
    fn default() -> Self {
        Self { reporter: Reporter::silent(), cancel: CancellationToken::new() }
    }
}

impl Observer {
    /// `listener` gets each event, on any of the load's threads. It should return quickly.
    pub fn on_event(self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { reporter: Reporter::new(listener), ..self }
    }

    /// Cancelling `token` rolls the load back, unless its final commits have begun.
    pub fn cancel_with(self, token: CancellationToken) -> Self {
        Self { cancel: token, ..self }
    }

    pub(crate) fn interruptible<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> impl Future<Output = Result<T>> {
        // Each async function on the way would hold a copy, and together they can overflow a caller's stack.
        self.cancel
            .run_until_cancelled(Box::pin(work))
            .map(|done| done.unwrap_or_else(|| Err(Error::interrupted())))
    }
}

pub struct Run {
    pub reporter: Reporter,
    pub observer: Observer,
    pub rejects: Arc<Rejects>,
    pub pace: Arc<Pace>,
    /// For a dry run, which looks at one load alone: others share the real run's transaction.
    pub is_in_atomic_job: bool,
    started: Instant,
    /// From the latest progress event, for the summary of a failure.
    rows_seen: Arc<AtomicU64>,
    max_replica_lag: Option<Duration>,
    replica_watch: OnceCell<JoinSet<()>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    summary: Summary,
    aftermath: Option<String>,
    /// The records that earlier attempts committed.
    resumed: u64,
    /// The open transactions, by their server process.
    transactions: HashMap<i32, Transaction>,
}

impl Run {
    pub fn new(options: &LoadOptions, observer: Observer) -> Self {
        let rows_seen = Arc::new(AtomicU64::new(0));
        let (seen, outer) = (rows_seen.clone(), observer.reporter.clone());
        let reporter = Reporter::new(move |event| {
            if let Event::Progress(progress) = &event {
                seen.store(progress.rows, Ordering::Relaxed);
            }
            outer.send(event);
        });
        let rejects = match options.dry_run {
            true => Rejects::listed(&options.rejects, reporter.clone()),
            false => Rejects::to_files(&options.rejects, &options.table),
        };
        let summary =
            Summary { table: options.table.clone(), dry_run: options.dry_run, ..Summary::default() };
        Self {
            reporter,
            observer,
            rejects: Arc::new(rejects),
            pace: Arc::new(Pace::new(options.speed.max_rate)),
            is_in_atomic_job: false,
            started: Instant::now(),
            rows_seen,
            max_replica_lag: options.speed.max_replica_lag.filter(|_| !options.dry_run),
            replica_watch: OnceCell::new(),
            state: Mutex::new(State { summary, ..State::default() }),
        }
    }

    /// Drops `work` at a signal. Commits stay outside it, so that a signal waits for them.
    pub fn interruptible<T>(&self, work: impl Future<Output = Result<T>>) -> impl Future<Output = Result<T>> {
        self.observer.interruptible(work)
    }

    /// A connection inside a new transaction.
    pub async fn begin(&self, server: &Server, setup: &Setup) -> Result<Session> {
        self.interruptible(async {
            let session = server.session().await?;
            self.begin_with(server, &session, setup, async { Ok(()) }).await?;
            Ok(session)
        })
        .await
    }

    /// Begins a transaction for `conclude` to end. What `first` sends goes out in the same round trip.
    pub async fn begin_with(
        &self,
        server: &Server,
        session: &Session,
        setup: &Setup,
        first: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        if let Some(limit) = self.max_replica_lag {
            self.replica_watch
                .get_or_try_init(|| Replicas::watch(server, &self.pace, &self.reporter, limit))
                .await?;
        }
        let ((), transaction, ()) =
            try_join3(session.begin(setup), Transaction::of(server, session), first).await?;
        lock(&self.state).transactions.insert(session.pid(), transaction);
        Ok(())
    }

    /// Commits the transaction if its work succeeded, and else ends it at once. If the connection
    /// breaks during COMMIT, it asks the server for the outcome.
    pub async fn conclude<T>(&self, session: Session, work: Result<T>) -> Result<T> {
        let transaction = lock(&self.state).transactions.remove(&session.pid());
        let Ok(done) = work else {
            session.abort().await;
            return work;
        };
        let error = match session.commit().await {
            Err(error) if error.kind() == ErrorKind::ConnectionLost => error,
            committed => return committed.map(|()| done),
        };
        drop(session);
        let was_committed = match transaction {
            Some(transaction) => transaction.was_committed().await,
            None => None,
        };
        match was_committed {
            Some(true) => {
                self.reporter.notice("the connection broke during COMMIT, but the server had committed");
                return Ok(done);
            }
            Some(false) => {}
            None => self.set_aftermath(
                "the connection broke during COMMIT, and the server can't tell whether all was committed, or nothing",
            ),
        }
        Err(error)
    }

    pub fn set_table(&self, table: &TableName) {
        lock(&self.state).summary.table = table.shown();
    }

    /// Adds rows whose fate is now durable; in a dry run, rows whose fate is known.
    pub fn record(&self, counts: Counts) {
        lock(&self.state).summary.counts += counts;
    }

    /// Takes back all that was recorded, since it has been undone.
    pub fn unrecord(&self) {
        lock(&self.state).summary.counts = Counts::default();
    }

    pub fn recorded(&self) -> Counts {
        lock(&self.state).summary.counts
    }

    /// What to say about the table should the load fail, where the counts don't tell it all.
    pub fn set_aftermath(&self, text: impl Into<String>) {
        lock(&self.state).aftermath = Some(text.into());
    }

    pub fn has_aftermath(&self) -> bool {
        lock(&self.state).aftermath.is_some()
    }

    pub fn clear_aftermath(&self) {
        lock(&self.state).aftermath = None;
    }

    /// The aftermath of a run that the journal holds open.
    pub fn leave_unfinished(&self) {
        self.set_aftermath(
            "the run is unfinished, and what it has committed stays; its command loads exactly the rest",
        );
    }

    pub fn set_resumed(&self, records: u64) {
        lock(&self.state).resumed = records;
    }

    /// The records that earlier attempts at this run committed.
    pub fn resumed(&self) -> u64 {
        lock(&self.state).resumed
    }

    pub fn outcome(&self, result: Result<()>) -> Result<Summary, Failure> {
        let State { mut summary, aftermath, .. } = std::mem::take(&mut *lock(&self.state));
        summary.seconds = self.started.elapsed().as_secs_f64();
        summary.rejects = self.rejects.report();
        let Err(mut error) = result else { return Ok(summary) };

        let counts = &mut summary.counts;
        let changed = if summary.dry_run {
            0
        } else {
            counts.rows_inserted + counts.rows_updated + counts.rows_deleted
        };
        counts.rows_read = counts.rows_read.max(self.rows_seen.load(Ordering::Relaxed));
        counts.rows_rejected = self.rejects.count();
        if changed > 0 {
            error = error.after_writes();
        }
        let aftermath = aftermath.unwrap_or_else(|| match changed {
            0 => "nothing was loaded".to_owned(),
            rows => format!("the changes to {} stay committed", counted(rows, "row")),
        });
        Err(Failure { error, summary: Box::new(summary), aftermath })
    }
}
