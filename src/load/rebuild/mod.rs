//! `--rebuild-indexes`: takes indexes and foreign keys off a table for a load, and puts them back.
//!
//! The journal gets their definitions in the transaction that drops them. An empty table also gets a
//! guard against other writers, so that emptying it undoes the load. On any other table, only what
//! is sure to build again is dropped, and nothing ever needs undoing.

mod restore;
mod strip;
mod survey;

use std::sync::Arc;

pub use restore::{Restorer, empty_guarded, forget};
use strip::Undo;
pub use strip::foresee;

use super::journaled::{self, Admitted};
use super::{Run, append};
use crate::journal::{Dropped, Step, Ticket, fail_point};
use crate::model::{ErrorKind, Result};
use crate::pg::connect::{Server, Session};
use crate::pg::table::Table;
use crate::plan::{OneTransaction, Plan};

/// From this size on, a rebuild saves seconds at least.
const BIG_INPUT_BYTES: u64 = 10_000_000;

/// Commits the rows and the indexes, and leaves it to the caller to close the run.
pub async fn load(run: &Run, server: &Server, admitted: &Admitted, ticket: &Ticket) -> Result<()> {
    let plan = &admitted.plan;
    let (dropped, plan) = match &admitted.dropped {
        Some(dropped) => (dropped.clone(), plan.clone()),
        None => take_off(run, server, plan, Undo::Guarded(ticket)).await?,
    };
    if dropped.steps.is_empty() {
        return append::commit_rows(run, server, &plan, Some(admitted)).await;
    }
    fail_point("dropped").await;

    let restorer = Restorer::new(
        run,
        server,
        (&plan.setup, plan.index_builders()),
        Some(ticket),
        &dropped,
        plan.table.name.to_string(),
    );
    let loaded = async {
        append::commit_rows(run, server, &plan, Some(admitted)).await?;
        let session = journaled::begin(run, server, &plan.setup, Some(ticket)).await?;
        let noted = ticket.set_loaded(&session).await;
        run.conclude(session, noted).await
    };
    let Err(error) = loaded.await else {
        fail_point("loaded").await;
        return restorer.complete().await;
    };

    let has_rows = run.recorded().rows_inserted + run.resumed() > 0 || run.has_aftermath();
    let can_go_on = !matches!(error.kind(), ErrorKind::BadData | ErrorKind::Interrupted);
    if has_rows && can_go_on {
        restorer.leave_unfinished();
    } else if let Err(cause) = restorer.undo().await {
        run.reporter.notice(format!("cannot restore the indexes: {cause}"));
    }
    Err(error)
}

/// For a table that nobody else uses, and that its caller drops after a failure. There is no ANALYZE.
pub async fn without_journal(run: &Run, server: &Server, plan: &Plan) -> Result<()> {
    let (dropped, plan) = take_off(run, server, plan, Undo::ByCaller).await?;
    append::without_journal(run, server, &plan).await?;
    Restorer::new(
        run,
        server,
        (&plan.setup, plan.index_builders()),
        None,
        &dropped,
        plan.table.name.to_string(),
    )
    .restore()
    .await
}

/// Drops what it can from a table that this transaction has just emptied. `put_back` must follow.
pub async fn take_off_within(run: &Run, plan: &Plan, session: &Session) -> Result<(Vec<Step>, Plan)> {
    let (dropped, table) = strip::strip(run, plan, session, Undo::ByCaller).await?;
    Ok((dropped.steps, stripped(plan, table)))
}

pub async fn put_back(run: &Run, session: &Session, steps: &[Step]) -> Result<()> {
    if !steps.is_empty() {
        // A table with checks still to run can't be indexed.
        session.batch_execute("SET CONSTRAINTS ALL IMMEDIATE").await?;
    }
    for step in steps {
        run.reporter.phase(format!("restoring {}", step.label), None);
        session.batch_execute(&step.sql).await?;
    }
    Ok(())
}

async fn take_off(run: &Run, server: &Server, plan: &Plan, undo: Undo<'_>) -> Result<(Dropped, Plan)> {
    let ticket = undo.ticket();
    let session = run.interruptible(journaled::begin(run, server, &plan.setup, ticket)).await?;
    let work = run.interruptible(strip::strip(run, plan, &session, undo)).await;
    fail_point("before-drop").await;
    let (dropped, table) = run.conclude(session, work).await.inspect_err(|_| {
        if run.has_aftermath() {
            run.set_aftermath("nothing was loaded, but the indexes may be off; the same command or pghaul recover sees to them");
        }
    })?;
    Ok((dropped, stripped(plan, table)))
}

/// The plan for the table as it is without what was dropped.
fn stripped(plan: &Plan, now: Option<Table>) -> Plan {
    let mut plan = plan.clone();
    if let Some(now) = now {
        plan.table = Arc::new(Table { columns: plan.table.columns.clone(), ..now });
        plan.one_transaction = OneTransaction::reason(&plan.options, &plan.table, &plan.readers, plan.jobs);
    }
    plan
}

/// Points to the flag where a big input goes into an empty table with indexes.
pub async fn suggest(run: &Run, server: &Server, plan: &Plan) {
    let table = &plan.table;
    let is_big = plan.readers.size_hint().is_some_and(|size| size >= BIG_INPUT_BYTES);
    let is_empty = async { strip::is_empty(&server.session().await?, table).await };
    // Without a lock timeout here, a locked table must not hold the load up before it has begun.
    if is_big
        && table.has_indexes
        && table.is_owner
        && matches!(tokio::time::timeout(std::time::Duration::from_secs(1), is_empty).await, Ok(Ok(true)))
    {
        run.reporter.notice(
            "hint: the table is empty and has indexes; --rebuild-indexes loads such a table much faster",
        );
    }
}
