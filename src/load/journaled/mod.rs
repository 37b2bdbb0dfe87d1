//! Loads that the journal knows of: their admission, `--once`, `--commit-every`, and resuming.

mod admission;
mod batched;
mod content;
mod feed;
mod liveness;
mod once;
mod request;
mod tracker;

pub use admission::{Admitted, Need, admit, mention_unfinished};
pub use feed::Feed;
pub use liveness::{DYING, Life, seize_if_dead, watch};
pub use once::unloaded;
pub use tracker::Tracker;

use super::{Run, analyze_if_changed};
use crate::journal::{Ticket, fail_point};
use crate::model::{Counts, ErrorKind, Result};
use crate::pg::connect::{Server, Session, Setup};
use crate::pipeline::EncodingSettings;
use crate::plan::Plan;

/// What a transaction does with its rows.
pub trait Apply: Sync {
    /// Takes the whole input, and gives its settled counts.
    fn whole(&self, run: &Run, plan: &Plan, session: &Session)
    -> impl Future<Output = Result<Counts>> + Send;

    /// For the one flow that all batches share.
    fn batch_settings(&self, plan: &Plan) -> EncodingSettings;

    /// Takes all rows of one batch of `--commit-every`, and gives the fates of those rows alone.
    fn batch(
        &self,
        run: &Run,
        plan: &Plan,
        session: &Session,
        feed: &Feed<'_>,
    ) -> impl Future<Output = Result<Counts>> + Send;
}

/// Loads over one connection, in one transaction or in batches, and analyzes the table.
pub async fn load(run: &Run, server: &Server, plan: &Plan, apply: &impl Apply) -> Result<()> {
    let Some(admitted) = admit(run, server, plan, Need::of(&plan.options)).await? else { return Ok(()) };
    match (&admitted.ticket, plan.options.commits.commit_every) {
        (Some(ticket), Some(rows)) => {
            let loaded = batched::load(run, server, &admitted, ticket, rows, apply).await;
            close(run, server, &admitted.plan, ticket, loaded).await
        }
        (ticket, _) => {
            let (plan, ticket) = (&admitted.plan, ticket.as_ref());
            let session = run.interruptible(begin(run, server, &plan.setup, ticket)).await?;
            let applied = run.interruptible(apply.whole(run, plan, &session)).await;
            commit_whole(run, server, plan, ticket, session, applied).await
        }
    }
}

/// Ends the transaction that took the whole input, and the run with it.
pub async fn commit_whole(
    run: &Run,
    server: &Server,
    plan: &Plan,
    ticket: Option<&Ticket>,
    session: Session,
    mut applied: Result<Counts>,
) -> Result<()> {
    if let (Some(ticket), Ok(counts)) = (ticket, applied.clone()) {
        applied = ticket.finish(&session, counts.rows_read).await.map(|()| counts);
    }
    fail_point("before-commit").await;
    match (run.conclude(session, applied).await, ticket) {
        (Ok(counts), _) => run.record(counts),
        (Err(error), Some(ticket)) => return close(run, server, plan, ticket, Err(error)).await,
        (Err(error), None) => return Err(error),
    }
    fail_point("after-commit").await;
    analyze(run, server, plan).await;
    Ok(())
}

/// A connection inside a new transaction of the run. A signal doesn't stop it.
pub async fn begin(run: &Run, server: &Server, setup: &Setup, ticket: Option<&Ticket>) -> Result<Session> {
    let session = server.session().await?;
    begin_on(run, server, setup, ticket, &session).await?;
    Ok(session)
}

pub async fn begin_on(
    run: &Run,
    server: &Server,
    setup: &Setup,
    ticket: Option<&Ticket>,
    session: &Session,
) -> Result<()> {
    let entered = async {
        match ticket {
            Some(ticket) => ticket.enter(session).await,
            None => Ok(()),
        }
    };
    run.begin_with(server, session, setup, entered).await
}

/// Tells the journal how the run has ended. Until it has, the same command loads no row twice, so
/// ANALYZE comes first.
pub async fn close(
    run: &Run,
    server: &Server,
    plan: &Plan,
    ticket: &Ticket,
    loaded: Result<()>,
) -> Result<()> {
    if let Err(error) = &loaded {
        // If this fails, the next run sees from the locks that this one has died.
        let noted = async {
            let session = begin(run, server, &plan.setup, None).await?;
            ticket.set_error(&session, &error.to_string()).await?;
            session.commit().await
        };
        let _ = tokio::time::timeout(liveness::DYING, noted).await;
        return loaded;
    }
    analyze(run, server, plan).await;
    fail_point("before-finish").await;
    let finish = async || {
        let session = begin(run, server, &plan.setup, None).await?;
        let finished = ticket.finish(&session, 0).await;
        run.conclude(session, finished).await
    };
    let finished = match finish().await {
        Err(error) if error.kind() == ErrorKind::ConnectionLost => finish().await,
        finished => finished,
    };
    finished.inspect_err(|_| {
        run.set_aftermath(
            "all rows are committed; the same command closes the run, and loads none of them again",
        );
    })
}

async fn analyze(run: &Run, server: &Server, plan: &Plan) {
    let counts = run.recorded();
    let changed = counts.rows_inserted + counts.rows_updated + counts.rows_deleted;
    analyze_if_changed(run, server, plan, changed + run.resumed()).await;
}
