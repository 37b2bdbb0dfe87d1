//! Adds rows to a table, and sends every other mode that isn't a merge on its way.

mod parallel;

use super::journaled::{self, Admitted, Apply, Feed, Need};
use super::{Flow, Run, advance_sequences, analyze_if_changed, rebuild, replace, wal_writer};
use crate::copy::Writer;
use crate::model::{Counts, Result};
use crate::options::Mode;
use crate::pg::connect::{Server, Session};
use crate::pipeline::EncodingSettings;
use crate::plan::Plan;

pub async fn load(run: &Run, server: &Server, plan: &Plan) -> Result<()> {
    if plan.options.rows.mode == Mode::Replace {
        return replace::load(run, server, plan).await;
    }
    if plan.options.commits.commit_every.is_some() {
        return journaled::load(run, server, plan, &Append).await;
    }
    let need = match Need::of(&plan.options) {
        Need::Look if plan.one_transaction.is_none() => Need::Parallel,
        need => need,
    };
    let Some(admitted) = journaled::admit(run, server, plan, need).await? else { return Ok(()) };
    let plan = &admitted.plan;
    let Some(ticket) = &admitted.ticket else {
        rebuild::suggest(run, server, plan).await;
        without_journal(run, server, plan).await?;
        analyze_if_changed(run, server, plan, run.recorded().rows_inserted).await;
        return Ok(());
    };
    let loaded = if plan.options.speed.rebuild_indexes {
        rebuild::load(run, server, &admitted, ticket).await
    } else if plan.one_transaction.is_some() && admitted.committed.is_empty() {
        announce_one_transaction(run, plan);
        let session = run.interruptible(journaled::begin(run, server, &plan.setup, Some(ticket))).await?;
        let written = run.interruptible(within(run, plan, &session)).await;
        return journaled::commit_whole(run, server, plan, Some(ticket), session, written).await;
    } else {
        rebuild::suggest(run, server, plan).await;
        commit_rows(run, server, plan, Some(&admitted)).await
    };
    journaled::close(run, server, plan, ticket, loaded).await
}

/// Commits the rows and records them in `run`, with no journal and no ANALYZE.
pub async fn without_journal(run: &Run, server: &Server, plan: &Plan) -> Result<()> {
    commit_rows(run, server, plan, None).await
}

/// Commits the rows that no earlier attempt has, and records them in `run`.
pub(super) async fn commit_rows(
    run: &Run,
    server: &Server,
    plan: &Plan,
    admitted: Option<&Admitted>,
) -> Result<()> {
    announce_one_transaction(run, plan);
    if plan.one_transaction.is_none() {
        match parallel::load(run, server, plan, admitted, plan.jobs).await? {
            parallel::Ending::Committed => return Ok(()),
            parallel::Ending::Collided => {
                run.reporter
                    .notice("the workers had to wait for a lock, so the load starts over in one transaction");
                run.rejects.start_over();
            }
        }
    }
    if admitted.is_some() {
        return parallel::load(run, server, plan, admitted, 1).await.map(drop);
    }
    let session = run.begin(server, &plan.setup).await?;
    let written = run.interruptible(within(run, plan, &session)).await;
    run.record(run.conclude(session, written).await?);
    Ok(())
}

fn announce_one_transaction(run: &Run, plan: &Plan) {
    match plan.one_transaction {
        Some(reason) if reason.is_worth_a_notice() => {
            run.reporter.notice(format!("loading in one transaction, since {reason}"))
        }
        Some(reason) => run.reporter.detail(format!("loading in one transaction, since {reason}")),
        None => {}
    }
}

/// Appends every row in input order, inside the caller's transaction.
pub async fn within(run: &Run, plan: &Plan, session: &Session) -> Result<Counts> {
    with_settings(run, plan, session, plan.encoding_settings(true)).await
}

pub(super) async fn with_settings(
    run: &Run,
    plan: &Plan,
    session: &Session,
    settings: EncodingSettings,
) -> Result<Counts> {
    let flow = Flow::start(run, plan, settings)?;
    let writing = flow.batches.drain_into(Writer::new(session, flow.policy.clone()));
    let written = wal_writer::awake_during(session.server(), plan, writing).await?;
    let counts = flow.settle(run, written)?;
    advance_sequences(run, plan, &flow.encoding, &[session]).await?;
    Ok(counts)
}

struct Append;

impl Apply for Append {
    async fn whole(&self, run: &Run, plan: &Plan, session: &Session) -> Result<Counts> {
        within(run, plan, session).await
    }

    fn batch_settings(&self, plan: &Plan) -> EncodingSettings {
        plan.encoding_settings(true)
    }

    async fn batch(&self, run: &Run, plan: &Plan, session: &Session, feed: &Feed<'_>) -> Result<Counts> {
        let writing = feed.drain_into(Writer::new(session, feed.flow.policy.clone()));
        let written = wal_writer::awake_during(session.server(), plan, writing).await?;
        advance_sequences(run, plan, &feed.flow.encoding, &[session]).await?;
        Ok(Counts { rows_inserted: written.stored, rows_skipped: written.dropped, ..Counts::default() })
    }
}
