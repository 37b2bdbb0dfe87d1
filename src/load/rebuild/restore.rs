//! Puts back what was dropped. Each step is a transaction that can be tried again.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use crate::journal::{Dropped, Entry, State, Step, Ticket, fail_point};
use crate::load::{Run, journaled};
use crate::model::{Error, ErrorKind, Result, counted};
use crate::pg::connect::{Server, Session, Setup};
use crate::pipeline::lock;
use crate::plan::cores;

/// A short lock timeout lets the queries that queue behind ours through, and then we ask again.
const LOCK_PATIENCE: Duration = Duration::from_secs(600);
const LOCK_PATIENCE_AFTER_SIGNAL: Duration = Duration::from_secs(20);
const LOCK_PAUSE: Duration = Duration::from_millis(250);
const PROGRESS_PERIOD: Duration = Duration::from_millis(500);
const KEYS_SHOWN: usize = 10;

pub struct Restorer<'a> {
    run: &'a Run,
    server: &'a Server,
    setup: &'a Setup,
    jobs: usize,
    ticket: Option<&'a Ticket>,
    dropped: &'a Dropped,
    /// As SQL names it.
    table: String,
    /// The server processes that are at work on a step.
    busy: Mutex<HashSet<i32>>,
}

impl<'a> Restorer<'a> {
    pub fn new(
        run: &'a Run,
        server: &'a Server,
        (setup, jobs): (&'a Setup, usize),
        ticket: Option<&'a Ticket>,
        dropped: &'a Dropped,
        table: String,
    ) -> Self {
        Self { run, server, setup, jobs, ticket, dropped, table, busy: Mutex::default() }
    }

    /// Restores everything over the new rows. If they don't allow it, or at a signal, it undoes the
    /// load. Where that can't be done, no step can fail on the rows, and a signal waits.
    pub async fn complete(&self) -> Result<()> {
        let can_undo = self.dropped.guard.is_some();
        let built =
            if can_undo { self.run.interruptible(self.run_steps()).await } else { self.run_steps().await };
        let error = match built {
            Ok(()) => return self.release().await.inspect_err(|_| self.leave_unfinished()),
            Err(error) => error,
        };
        if !self.blames_rows(&error) && error.kind() != ErrorKind::Interrupted {
            self.leave_unfinished();
        } else if let Err(cause) = self.undo().await {
            self.run.reporter.notice(format!("cannot undo the load: {cause}"));
        }
        Err(error)
    }

    /// Whether taking the rows back is possible, and would help. Locks, rights, resources and the
    /// server's own state are no fault of theirs.
    pub fn blames_rows(&self, error: &Error) -> bool {
        let is_elsewhere =
            |code: &str| ["40", "42", "53", "55", "57", "58"].iter().any(|class| code.starts_with(class));
        self.dropped.guard.is_some()
            && error.kind() != ErrorKind::ConnectionLost
            && error.sqlstate().is_some_and(|code| !is_elsewhere(code))
    }

    /// Restores the schema, and first empties the table if it is guarded.
    pub async fn undo(&self) -> Result<()> {
        let undone = async {
            if let (Some(_), Some(ticket)) = (&self.dropped.guard, self.ticket) {
                self.run.reporter.phase("emptying the table", None);
                self.transact(&Action::Empty(ticket)).await?;
                self.run.unrecord();
                self.run.set_resumed(0);
                self.run.clear_aftermath();
                fail_point("emptied").await;
            }
            self.restore().await
        };
        undone.await.inspect_err(|_| self.leave_unfinished())?;
        if !self.run.has_aftermath() {
            self.run.set_aftermath("nothing was loaded, and the indexes are as before");
        }
        Ok(())
    }

    pub async fn restore(&self) -> Result<()> {
        self.run_steps().await?;
        self.release().await
    }

    pub fn leave_unfinished(&self) {
        self.run.set_aftermath(
            "the run is unfinished, and the table lacks indexes; the same command finishes it, and pghaul recover restores them",
        );
    }

    async fn release(&self) -> Result<()> {
        fail_point("before-release").await;
        if let Some(ticket) = self.ticket {
            self.transact(&Action::Release(ticket)).await?;
        }
        fail_point("restored").await;
        Ok(())
    }

    async fn run_steps(&self) -> Result<()> {
        let (builds, others): (Vec<&Step>, Vec<&Step>) =
            self.dropped.steps.iter().partition(|step| step.is_build);
        let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let builders = self.count_builders(builds.len()).await?;
        let build = async || {
            while let Some(step) = builds.get(next.fetch_add(1, Ordering::Relaxed)) {
                self.step(step, builders).await?;
                done.fetch_add(1, Ordering::Relaxed);
                fail_point("built").await;
            }
            Ok::<(), Error>(())
        };
        tokio::select! {
            built = try_join_all((0..builders).map(|_| build())) => built?,
            never = self.show_progress(&done, builds.len()) => match never {},
        };
        for step in others {
            self.run.reporter.phase(format!("restoring {}", step.label), None);
            self.step(step, 1).await?;
            fail_point("attached").await;
        }
        Ok(())
    }

    /// As many as there are jobs, indexes and free connections.
    async fn count_builders(&self, builds: usize) -> Result<usize> {
        let mut sessions = vec![self.server.session().await?];
        while sessions.len() < self.jobs.min(builds)
            && let Some(session) = self.server.spare_session().await?
        {
            sessions.push(session);
        }
        Ok(sessions.len())
    }

    async fn show_progress(&self, done: &AtomicUsize, total: usize) -> std::convert::Infallible {
        let name =
            if total == 1 { "building 1 index".to_owned() } else { format!("building {total} indexes") };
        let mut shown = 0.0;
        loop {
            self.run.reporter.phase(&name, Some(shown));
            tokio::time::sleep(PROGRESS_PERIOD).await;
            let under_way = async {
                let session = self.server.spare_session().await.ok()??;
                let pids: Vec<i32> = lock(&self.busy).iter().copied().collect();
                let query = include_str!("../../../sql/rebuild/progress.sql");
                session
                    .query_typed_one(query, &[(&pids, Type::INT4_ARRAY)])
                    .await
                    .ok()?
                    .try_get::<_, f64>(0)
                    .ok()
            };
            let sum = done.load(Ordering::Relaxed) as f64 + under_way.await.unwrap_or(0.0);
            shown = (sum / total.max(1) as f64).clamp(shown, 1.0);
        }
    }

    async fn step(&self, step: &Step, builders: usize) -> Result<()> {
        self.run.observer.cancel.run_until_cancelled(self.run.pace.unpaused()).await;
        let started = Instant::now();
        let error = match self.transact(&Action::Step(step, builders)).await {
            Ok(()) => {
                self.run.reporter.detail(format!(
                    "restored {} in {:.2} s",
                    step.label,
                    started.elapsed().as_secs_f64()
                ));
                return Ok(());
            }
            Err(error) => error,
        };
        let keys = match &step.duplicates_sql {
            Some(query) if error.sqlstate() == Some("23505") => {
                self.duplicates(query).await.unwrap_or_default()
            }
            _ => Vec::new(),
        };
        Err(match keys.len() {
            0 | 1 => error,
            count if count > KEYS_SHOWN => error.with_detail(format!(
                "these keys are duplicated, among others: {}",
                keys[..KEYS_SHOWN].join(", ")
            )),
            count => error.with_detail(format!(
                "{} are duplicated: {}",
                counted(count as u64, "key"),
                keys.join(", ")
            )),
        })
    }

    /// The server's error names only one key.
    async fn duplicates(&self, query: &str) -> Result<Vec<String>> {
        self.run.reporter.phase("looking for the duplicated keys", None);
        let session = journaled::begin(self.run, self.server, self.setup, self.ticket).await?;
        session.batch_execute("SET LOCAL statement_timeout = '1min'").await?;
        let rows = session.query_typed(query, &[]).await?;
        rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    async fn transact(&self, action: &Action<'_>) -> Result<()> {
        let started = Instant::now();
        let mut has_waited = false;
        loop {
            let session = journaled::begin(self.run, self.server, self.setup, self.ticket).await?;
            let pid = session.pid();
            lock(&self.busy).insert(pid);
            let done = self.perform(action, &session).await;
            lock(&self.busy).remove(&pid);
            let patience = if self.run.observer.cancel.is_cancelled() {
                LOCK_PATIENCE_AFTER_SIGNAL
            } else {
                LOCK_PATIENCE
            };
            match self.run.conclude(session, done).await {
                Err(error)
                    if matches!(error.sqlstate(), Some("55P03" | "40P01"))
                        && started.elapsed() < patience =>
                {
                    if !std::mem::replace(&mut has_waited, true) {
                        self.run.reporter.notice("waiting for a lock, to restore the table's indexes");
                    }
                    tokio::time::sleep(LOCK_PAUSE).await;
                }
                done => return done,
            }
        }
    }

    async fn perform(&self, action: &Action<'_>, session: &Session) -> Result<()> {
        match *action {
            Action::Step(step, builders) => {
                if let Some(created) = &step.creates {
                    let parameters = [
                        (&created.table as _, Type::TEXT),
                        (&created.name as _, Type::TEXT),
                        (&created.is_constraint as _, Type::BOOL),
                    ];
                    let query = include_str!("../../../sql/rebuild/exists.sql");
                    if session.query_typed_one(query, &parameters).await?.try_get(0)? {
                        return Ok(());
                    }
                }
                // On this machine, more processes than cores only get in each other's way.
                let workers =
                    i32::try_from(cores().div_ceil(builders) - 1).ok().filter(|_| self.server.is_local());
                let table = step.creates.as_ref().map(|created| &created.table);
                let is_btree = step.is_build && step.sql.contains(" USING btree (");
                let settings =
                    [(&table as _, Type::TEXT), (&workers as _, Type::INT4), (&is_btree as _, Type::BOOL)];
                session.execute_typed(include_str!("../../../sql/rebuild/settings.sql"), &settings).await?;
                Ok(session.batch_execute(&step.sql).await?)
            }
            Action::Empty(ticket) => {
                empty_guarded(session, ticket.run, &self.table).await?;
                ticket.forget_commits(session).await
            }
            Action::Release(ticket) => {
                lift_guard(session, self.dropped).await?;
                ticket.set_dropped(session, None).await
            }
        }
    }
}

enum Action<'a> {
    /// With the number of builds that run at once.
    Step(&'a Step, usize),
    Empty(&'a Ticket),
    Release(&'a Ticket),
}

/// Takes a run's rows back, unless the table has gained a partition that may hold others.
pub async fn empty_guarded(client: &Client, run: i64, table: &str) -> Result<()> {
    client
        .batch_execute(&format!(
            "SET LOCAL pghaul.run = '{run}'; LOCK TABLE {table} IN ACCESS EXCLUSIVE MODE"
        ))
        .await?;
    let query = include_str!("../../../sql/rebuild/unguarded.sql");
    for row in client.query_typed(query, &[(&table, Type::TEXT)]).await? {
        let partition: &str = row.try_get(0)?;
        if client
            .query_typed_one(&format!("SELECT EXISTS (SELECT FROM {partition})"), &[])
            .await?
            .try_get(0)?
        {
            let message = format!(
                "the run's rows can't be taken back, since partition {partition} came later and has rows"
            );
            return Err(Error::new(ErrorKind::Server, message)
                .with_hint("detach that partition, and run pghaul recover"));
        }
    }
    Ok(client.batch_execute(&format!("TRUNCATE {table}")).await?)
}

/// Only the guard's own triggers depend on its function.
async fn lift_guard(client: &Client, dropped: &Dropped) -> Result<()> {
    let Some(function) = &dropped.guard else { return Ok(()) };
    Ok(client.batch_execute(&format!("DROP FUNCTION IF EXISTS {function}() CASCADE")).await?)
}

/// Gives up a run that has been seized, with whatever it has dropped.
pub async fn forget(client: &Client, entry: &Entry) -> Result<()> {
    if let Some(dropped) = &entry.dropped {
        lift_guard(client, dropped).await?;
    }
    entry.end(client, State::Forgotten).await
}
