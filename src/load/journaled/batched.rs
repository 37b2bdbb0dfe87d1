//! `--commit-every`: one transaction after another, in input order.

use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join;

use super::{Admitted, Apply, Feed, Tracker, begin, tracker};
use crate::journal::{Committed, Storage, Ticket, fail_point};
use crate::load::{Flow, Run, advance_sequences};
use crate::model::{Counts, Error, ErrorKind, Result, counted, grouped};
use crate::pg::connect::Server;
use crate::plan::Plan;

/// The pause doubles with each try that commits nothing. Together they last about a minute, which
/// covers a restart or a failover.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const TRIES: u32 = 8;

pub async fn load(
    run: &Run,
    server: &Server,
    admitted: &Admitted,
    ticket: &Ticket,
    rows: NonZeroU64,
    apply: &impl Apply,
) -> Result<()> {
    let plan = &admitted.plan;
    let mut batched = Batched { run, server, plan, ticket, rows, records: 0, in_doubt: None };
    let mut result = batched.attempt(admitted.committed.clone(), apply).await;
    let (mut tries, mut records) = (0, 0);
    while let Err(error) = &result {
        if batched.records > records {
            (tries, records) = (0, batched.records);
        }
        let is_lost = matches!(error.kind(), ErrorKind::ConnectionLost | ErrorKind::NoConnection);
        if !is_lost || tries == TRIES || !plan.readers.can_reread() {
            break;
        }
        let pause = FIRST_PAUSE * 2u32.pow(tries);
        tries += 1;
        run.reporter.notice(format!("{error}; trying again in {}", humantime::format_duration(pause)));
        result = match run.interruptible(batched.reconnect(pause)).await {
            Ok(committed) => batched.attempt(Arc::new(committed), apply).await,
            Err(error) => Err(error),
        };
    }

    let resumed = run.resumed();
    match &result {
        Ok(()) => run.record(Counts { rows_read: resumed, rows_skipped: resumed, ..Counts::default() }),
        Err(error) if error.kind() == ErrorKind::Refused && batched.records == 0 => {}
        Err(_) if batched.records + resumed == 0 && batched.in_doubt.is_none() => {}
        Err(_) => run.set_aftermath(format!(
            "the first {} stay committed{}; the same command continues after them",
            counted(batched.records + resumed, "row"),
            if batched.in_doubt.is_some() { ", and perhaps one more batch" } else { "" },
        )),
    }
    result
}

struct Batched<'a> {
    run: &'a Run,
    server: &'a Server,
    plan: &'a Plan,
    ticket: &'a Ticket,
    rows: NonZeroU64,
    /// Those that this process has committed.
    records: u64,
    /// The entry, the records and the counts of a batch whose COMMIT failed with its connection.
    in_doubt: Option<(i64, u64, Counts)>,
}

impl Batched<'_> {
    /// Reads the input from its start, and loads what isn't `committed`.
    async fn attempt(&mut self, committed: Arc<Committed>, apply: &impl Apply) -> Result<()> {
        let (run, server, plan, ticket) = (self.run, self.server, self.plan, self.ticket);
        let (flow, tracker) = Tracker::start(run, plan, apply.batch_settings(plan), committed)?;
        // What the role may not advance is worth one notice, at the end.
        let (own, foreign) = (with_sequences(plan, true), with_sequences(plan, false));
        let mut before = flow.batches.counts();
        while let Some(feed) = run.interruptible(Feed::open(&flow, &tracker, self.rows.get())).await? {
            let session = run.interruptible(begin(run, server, &plan.setup, Some(ticket))).await?;
            let work = async {
                let ((), fates) =
                    try_join(ticket.announce_commit(&session), apply.batch(run, &own, &session, &feed))
                        .await?;
                let (counts, parts) = (self.settle(&flow, &mut before, fates)?, feed.into_parts());
                let entry = ticket.record(&session, &parts, counts.rows_inserted).await?;
                Ok((entry, parts.records(), counts))
            };
            let work = run.interruptible(work).await;
            fail_point("before-commit").await;
            let pending = work.as_ref().ok().copied();
            let (_, records, counts) = run.conclude(session, work).await.inspect_err(|error| {
                self.in_doubt = pending.filter(|_| error.kind() == ErrorKind::ConnectionLost);
            })?;
            self.keep(records, counts);
            fail_point("after-commit").await;
        }
        flow.batches.announce();
        run.record(self.settle(&flow, &mut before, Counts::default())?);
        if !foreign.table.sequences.is_empty() {
            advance_sequences(run, &foreign, &flow.encoding, &[&server.session().await?]).await?;
        }
        Ok(())
    }

    /// The counts of what was read since `before`. Fails unless the rejects so far are within their
    /// budget and every row is accounted for.
    fn settle(&self, flow: &Flow, before: &mut Counts, fates: Counts) -> Result<Counts> {
        let now = flow.batches.counts();
        let counts = Counts {
            rows_read: now.rows_read - before.rows_read,
            rows_skipped: now.rows_skipped - before.rows_skipped + fates.rows_skipped,
            rows_rejected: now.rows_rejected - before.rows_rejected,
            ..fates
        };
        *before = now;
        self.run.rejects.settle(self.run.recorded().rows_read + counts.rows_read)?;
        if counts.accounted() != counts.rows_read {
            let (read, accounted) = (grouped(counts.rows_read), grouped(counts.accounted()));
            return Err(Error::new(
                ErrorKind::Server,
                format!("a batch has {read} rows, but {accounted} are accounted for"),
            ));
        }
        Ok(counts)
    }

    fn keep(&mut self, records: u64, counts: Counts) {
        self.records += records;
        self.run.record(counts);
        self.run.rejects.keep();
    }

    /// Learns from the journal how far the run has come.
    async fn reconnect(&mut self, pause: Duration) -> Result<Committed> {
        let (table, ticket) = (&self.plan.table, self.ticket);
        tokio::time::sleep(pause).await;
        self.server.forgive();
        let session = begin(self.run, self.server, &self.plan.setup, Some(ticket)).await?;
        ticket.end_strays(&session).await?;
        let (committed, entries) = ticket.journal.committed(&session, ticket.run).await?;
        let storage = Storage::of(&session, table.oid).await?;
        let runs = ticket.journal.runs(&session, Some(table)).await?;
        session.rollback().await?;

        if let Some((_, records, counts)) = self.in_doubt.take().filter(|(entry, ..)| entries.contains(entry))
        {
            self.keep(records, counts);
        }
        self.run.clear_aftermath();
        self.run.rejects.start_over();
        if runs.iter().any(|entry| entry.id == ticket.run && !storage.holds(entry)) {
            return Err(tracker::changed(format!(
                "{} was truncated or reset while the connection was lost",
                table.name.shown()
            )));
        }
        if committed.records() != self.records + self.run.resumed() {
            // As after a crash with synchronous_commit off, or a failover to a standby that was behind.
            self.run.unrecord();
            self.run.set_resumed(committed.records());
            self.records = 0;
            self.run.reporter.notice("the server has lost batches that it had committed; loading them again");
        }
        Ok(committed)
    }
}

fn with_sequences(plan: &Plan, may_set: bool) -> Plan {
    let mut plan = plan.clone();
    Arc::make_mut(&mut plan.table).sequences.retain(|sequence| sequence.may_set == may_set);
    plan
}
