//! Several workers, each in a transaction of its own. None commits until all have succeeded, and
//! each commits a journal entry with its rows, so that a run that dies in between can be completed.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::join_all;

use crate::copy::{Writer, Written};
use crate::journal::{Ticket, fail_point};
use crate::load::journaled::{self, Admitted, Feed, Tracker};
use crate::load::{Flow, Run, advance_sequences, wal_writer};
use crate::model::{Counts, Error, Result, counted};
use crate::pg::connect::{Server, Session};
use crate::plan::Plan;

const LOCK_TIMEOUT: &str = "55P03";
const DEADLOCK: &str = "40P01";
/// A worker writes an entry after this many records, so that the positions that it holds stay few.
const ENTRY_RECORDS: u64 = 10_000_000;

pub enum Ending {
    Committed,
    /// The workers waited for each other, and have been rolled back.
    Collided,
}

struct Crew<'a> {
    run: &'a Run,
    server: &'a Server,
    plan: &'a Plan,
    admitted: Option<&'a Admitted>,
    ticket: Option<&'a Ticket>,
}

/// One worker keeps the input's order, and never collides.
pub async fn load(
    run: &Run,
    server: &Server,
    plan: &Plan,
    admitted: Option<&Admitted>,
    workers: usize,
) -> Result<Ending> {
    let crew =
        Crew { run, server, plan, admitted, ticket: admitted.and_then(|admitted| admitted.ticket.as_ref()) };
    let mut sessions: Vec<Option<Session>> = (0..workers).map(|_| None).collect();
    let work = run.interruptible(crew.write(&mut sessions)).await;
    let sessions: Vec<Session> = sessions.into_iter().flatten().collect();
    let Ok(Some((counts, written))) = work else {
        join_all(sessions.into_iter().map(Session::abort)).await;
        if run.resumed() > 0 && work.is_err() {
            run.leave_unfinished();
        }
        return work.map(|_| Ending::Collided);
    };

    // One goes ahead: if the server can't commit at all, nothing is loaded.
    fail_point("before-commit").await;
    let mut shares = sessions.into_iter().zip(written);
    let mut commits =
        join_all(shares.next().map(|(session, written)| run.conclude(session, Ok(written)))).await;
    if commits.iter().all(Result::is_ok) {
        fail_point("between-commits").await;
        commits.extend(join_all(shares.map(|(session, written)| run.conclude(session, Ok(written)))).await);
    }
    let rows_inserted = commits.iter().flatten().map(|written| written.stored).sum();
    run.record(Counts { rows_inserted, ..counts });
    if let Some(error) = commits.into_iter().find_map(Result::err) {
        if crew.ticket.is_some() && (rows_inserted + run.resumed() > 0 || run.has_aftermath()) {
            run.leave_unfinished();
        }
        return Err(error);
    }
    fail_point("after-commit").await;
    Ok(Ending::Committed)
}

impl Crew<'_> {
    /// The counts, and what each session that took part wrote. `None` after a collision.
    async fn write(&self, sessions: &mut [Option<Session>]) -> Result<Option<(Counts, Vec<Written>)>> {
        let Self { run, server, plan, .. } = *self;
        let is_alone = sessions.len() == 1;
        if let Some(first) = sessions.first_mut() {
            let first = first.insert(journaled::begin(run, server, &plan.setup, self.ticket).await?);
            // Parsing an INSERT takes the table's lock, and needs no right. If someone else is in the
            // way, that shows here, and isn't taken for a collision.
            first.prepare(&format!("INSERT INTO {} DEFAULT VALUES", plan.table.name)).await?;
        }
        let settings = plan.encoding_settings(is_alone);
        let (flow, tracker) = match self.admitted {
            Some(admitted) => Tracker::start(run, plan, settings, admitted.committed.clone())
                .map(|(flow, tracker)| (flow, Some(tracker)))?,
            None => (Flow::start(run, plan, settings)?, None),
        };
        let workers = join_all(sessions.iter_mut().map(|slot| self.work(&flow, tracker.as_ref(), slot)));
        let results = tokio::select! {
            results = wal_writer::awake_during(server, plan, workers.map(Ok)) => results?,
            () = server.siblings_collide(), if !is_alone => return Ok(None),
        };
        let written = match results.into_iter().flatten().collect::<Result<Vec<Written>>>() {
            Ok(written) => written,
            Err(error) => {
                let error = flow.batches.fail(error);
                let is_collision = !is_alone && matches!(error.sqlstate(), Some(LOCK_TIMEOUT | DEADLOCK));
                return if is_collision { Ok(None) } else { Err(error) };
            }
        };

        let mut counts = flow.settle(run, total(&written))?;
        counts += tracker.map(|tracker| tracker.passed()).unwrap_or_default();
        let sessions: Vec<&Session> = sessions.iter().flatten().collect();
        advance_sequences(run, plan, &flow.encoding, &sessions).await?;
        if !is_alone {
            run.reporter.detail(format!("{} wrote in parallel", counted(written.len() as u64, "worker")));
            let columns = plan.table.sequences.iter().map(|sequence| &sequence.column);
            for column in columns.filter(|column| flow.encoding.extremes(column).is_none()) {
                run.reporter.notice(format!("column {column} was not numbered in input order; -1 does that"));
            }
        }
        Ok(Some((counts, written)))
    }

    /// `None` if the worker got no connection before the input ran out.
    async fn work(
        &self,
        flow: &Flow,
        tracker: Option<&Arc<Tracker>>,
        slot: &mut Option<Session>,
    ) -> Option<Result<Written>> {
        if slot.is_none() {
            // Behind a pooler, BEGIN may queue until the other workers have committed.
            let joined = tokio::select! {
                joined = self.join() => joined,
                () = flow.batches.ended() => return None,
            };
            *slot = joined
                .inspect_err(|error| {
                    self.run.reporter.notice(format!("going on with one worker fewer: {error}"))
                })
                .ok();
        }
        let session = slot.as_ref()?;
        Some(match self.ticket.zip(tracker) {
            Some((ticket, tracker)) => {
                self.drain(flow, tracker, ticket, session).await.map_err(|error| flow.batches.fail(error))
            }
            None => flow.batches.drain_into(Writer::new(session, flow.policy.clone())).await,
        })
    }

    async fn drain(
        &self,
        flow: &Flow,
        tracker: &Tracker,
        ticket: &Ticket,
        session: &Session,
    ) -> Result<Written> {
        let table = &self.plan.table;
        let limit =
            if table.has_statement_triggers || table.references_itself { u64::MAX } else { ENTRY_RECORDS };
        let mut entries = Vec::new();
        while let Some(feed) = Feed::open(flow, tracker, limit).await? {
            let written = feed.drain_into(Writer::new(session, flow.policy.clone())).await?;
            ticket.record(session, &feed.into_parts(), written.stored).await?;
            entries.push(written);
        }
        Ok(total(&entries))
    }

    async fn join(&self) -> Result<Session> {
        let session = self.server.spare_session().await?;
        let session = session.ok_or_else(|| Error::refused("the server has no free connection"))?;
        journaled::begin_on(self.run, self.server, &self.plan.setup, self.ticket, &session).await?;
        Ok(session)
    }
}

fn total(shares: &[Written]) -> Written {
    Written {
        stored: shares.iter().map(|written| written.stored).sum(),
        dropped: shares.iter().map(|written| written.dropped).sum(),
    }
}
