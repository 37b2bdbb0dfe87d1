//! Adds rows to a table.

mod parallel;

use super::{Flow, Run, advance_sequences, analyze_if_changed};
use crate::copy::Writer;
use crate::model::{Counts, Error, Result};
use crate::options::Mode;
use crate::pg::connect::{Server, Session};
use crate::plan::Plan;

pub async fn load(run: &Run, server: &Server, plan: &Plan) -> Result<()> {
    let (commits, speed) = (&plan.options.commits, &plan.options.speed);
    if plan.options.rows.mode == Mode::Replace
        || commits.commit_every.is_some()
        || commits.once
        || speed.rebuild_indexes
        || speed.max_replica_lag.is_some()
    {
        return Err(Error::refused("this way of loading is not available yet"));
    }
    without_journal(run, server, plan).await?;
    analyze_if_changed(run, server, plan, run.recorded().rows_inserted).await;
    Ok(())
}

/// Commits the rows and records them in `run`, with no journal and no ANALYZE.
pub async fn without_journal(run: &Run, server: &Server, plan: &Plan) -> Result<()> {
    match plan.one_transaction {
        Some(reason) if reason.is_worth_a_notice() => {
            run.reporter.notice(format!("loading in one transaction, since {reason}"))
        }
        Some(reason) => run.reporter.detail(format!("loading in one transaction, since {reason}")),
        None => match parallel::load(run, server, plan).await? {
            parallel::Ending::Committed => return Ok(()),
            parallel::Ending::Collided => {
                run.reporter
                    .notice("the workers had to wait for a lock, so the load starts over in one transaction");
                run.rejects.start_over();
            }
        },
    }
    let session = run.begin(server, &plan.setup).await?;
    let written = run.interruptible(within(run, plan, &session)).await;
    run.record(run.conclude(session, written).await?);
    Ok(())
}

/// Appends every row in input order, inside the caller's transaction.
pub async fn within(run: &Run, plan: &Plan, session: &Session) -> Result<Counts> {
    let flow = Flow::start(run, plan, plan.encoding_settings(true))?;
    let written = flow.batches.drain_into(Writer::new(session, flow.policy.clone())).await?;
    let counts = flow.settle(run, written)?;
    advance_sequences(run, plan, &flow.encoding, &[session]).await?;
    Ok(counts)
}
