//! Several workers, each in a transaction of its own. None commits until all have succeeded.

use futures_util::future::join_all;

use crate::copy::{Writer, Written};
use crate::load::{Flow, Run, advance_sequences};
use crate::model::{Counts, Error, Result, counted};
use crate::pg::connect::{Server, Session};
use crate::plan::Plan;

const LOCK_TIMEOUT: &str = "55P03";
const DEADLOCK: &str = "40P01";

pub enum Ending {
    Committed,
    /// The workers waited for each other, and have been rolled back.
    Collided,
}

pub async fn load(run: &Run, server: &Server, plan: &Plan) -> Result<Ending> {
    let mut sessions: Vec<Option<Session>> = (0..plan.jobs).map(|_| None).collect();
    let work = run.interruptible(write(run, server, plan, &mut sessions)).await;
    let sessions: Vec<Session> = sessions.into_iter().flatten().collect();
    let Ok(Some((counts, written))) = work else {
        join_all(sessions.into_iter().map(Session::abort)).await;
        return work.map(|_| Ending::Collided);
    };

    let commits = join_all(sessions.iter().map(Session::commit)).await;
    let committed = written.iter().zip(&commits).filter(|(_, commit)| commit.is_ok());
    run.record(Counts { rows_inserted: committed.map(|(written, _)| written.stored).sum(), ..counts });
    if let Some(error) = commits.into_iter().find_map(Result::err) {
        let rows = counted(run.recorded().rows_inserted, "row");
        run.set_aftermath(format!("{rows} were committed, and a worker's commit failed or got no answer"));
        return Err(error);
    }
    Ok(Ending::Committed)
}

/// The counts, and what each session that took part wrote. `None` after a collision.
async fn write(
    run: &Run,
    server: &Server,
    plan: &Plan,
    sessions: &mut [Option<Session>],
) -> Result<Option<(Counts, Vec<Written>)>> {
    if let Some(first) = sessions.first_mut() {
        let first = first.insert(run.begin(server, &plan.setup).await?);
        // Parsing an INSERT takes the table's lock, and needs no right. If someone else is in the
        // way, that shows here, and isn't taken for a collision.
        first.prepare(&format!("INSERT INTO {} DEFAULT VALUES", plan.table.name)).await?;
    }
    let flow = Flow::start(run, plan, plan.encoding_settings(false))?;
    let workers = join_all(sessions.iter_mut().map(|slot| work(run, server, plan, &flow, slot)));
    let results = tokio::select! {
        results = workers => results,
        () = server.siblings_collide() => return Ok(None),
    };
    let written = match results.into_iter().flatten().collect::<Result<Vec<Written>>>() {
        Ok(written) => written,
        Err(error) => {
            let error = flow.batches.fail(error);
            return if matches!(error.sqlstate(), Some(LOCK_TIMEOUT | DEADLOCK)) {
                Ok(None)
            } else {
                Err(error)
            };
        }
    };

    run.reporter.detail(format!("{} wrote in parallel", counted(written.len() as u64, "worker")));
    let total = Written {
        stored: written.iter().map(|written| written.stored).sum(),
        dropped: written.iter().map(|written| written.dropped).sum(),
    };
    let counts = flow.settle(run, total)?;
    let sessions: Vec<&Session> = sessions.iter().flatten().collect();
    advance_sequences(run, plan, &flow.encoding, &sessions).await?;
    for sequence in
        plan.table.sequences.iter().filter(|sequence| flow.encoding.extremes(&sequence.column).is_none())
    {
        run.reporter
            .notice(format!("column {} was not numbered in input order; -1 does that", sequence.column));
    }
    Ok(Some((counts, written)))
}

/// `None` if the worker got no connection before the input ran out.
async fn work(
    run: &Run,
    server: &Server,
    plan: &Plan,
    flow: &Flow,
    slot: &mut Option<Session>,
) -> Option<Result<Written>> {
    if slot.is_none() {
        // Behind a pooler, BEGIN may queue until the other workers have committed.
        let joined = tokio::select! {
            joined = join(server, plan) => joined,
            () = flow.batches.ended() => return None,
        };
        *slot = joined
            .inspect_err(|error| run.reporter.notice(format!("going on with one worker fewer: {error}")))
            .ok();
    }
    Some(flow.batches.drain_into(Writer::new(slot.as_ref()?, flow.policy.clone())).await)
}

async fn join(server: &Server, plan: &Plan) -> Result<Session> {
    let session =
        server.spare_session().await?.ok_or_else(|| Error::refused("the server has no free connection"))?;
    session.begin(&plan.setup).await?;
    Ok(session)
}
