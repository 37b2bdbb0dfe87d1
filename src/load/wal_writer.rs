//! Has the server write a large load's WAL on another core.
//!
//! The server's WAL writer sleeps 200 ms at a time, and a load fills the WAL buffers several times
//! over in that. The loading processes then have to write and sync them themselves, and wait for each
//! other meanwhile. Any commit that isn't waited for wakes the WAL writer.

use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::model::Result;
use crate::pg::connect::Server;
use crate::plan::Plan;

/// The first pause lets the workers have the free connections. Pauses grow while nothing is written.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// How long the statement runs if there is writing all the while.
const WHOLE_WATCH: Duration = Duration::from_millis(200);
/// The statement ends by itself within this time, which spares the server's log a broken connection.
const GRACE: Duration = Duration::from_millis(15);

/// Runs `work`, which must hold the connections that it needs from its start.
pub fn awake_during<T>(
    server: &Server,
    plan: &Plan,
    work: impl Future<Output = Result<T>>,
) -> impl Future<Output = Result<T>> {
    // An async function would hold its argument twice over.
    beside(server, plan, Box::pin(work))
}

async fn beside<T>(server: &Server, plan: &Plan, work: impl Future<Output = Result<T>>) -> Result<T> {
    let options = &plan.options;
    // Behind a pooler, a further connection might be one that a worker waits for. With no limit on
    // waiting, it might be the last one from which the watchdog could see two workers collide.
    if plan.jobs == 1
        || server.is_pooled()
        || options.speed.lock_wait().is_zero()
        || options.dry_run
        || options.speed.max_rate.is_some()
        || plan.has_small_input()
    {
        return work.await;
    }
    let stop = CancellationToken::new();
    let waking = tokio::spawn(keep_waking(server.clone(), stop.clone()));
    let stop = stop.drop_guard();
    let done = work.await?;
    drop(stop);
    let _ = timeout(GRACE, waking).await;
    Ok(done)
}

/// It gives up quietly, since it only saves time.
async fn keep_waking(server: Server, stop: CancellationToken) -> Option<()> {
    let mut pause = SHORTEST_PAUSE;
    loop {
        let borrow = async {
            if !pause.is_zero() {
                sleep(pause).await;
            }
            server.spare_session().await
        };
        let session = stop.run_until_cancelled(borrow).await?.ok()??;
        let started = Instant::now();
        session.batch_execute(include_str!("../../sql/load/wake_wal_writer.sql")).await.ok()?;
        pause = match started.elapsed() < WHOLE_WATCH {
            true => (2 * pause).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
            false => Duration::ZERO,
        };
    }
}
