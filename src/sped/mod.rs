//! Brazilian SPED EFD files and NF-e invoices, into related tables.
//!
//! `survey` reads the inputs on the pipeline's threads, `queue` gathers the sound ones into batches,
//! and each `worker` loads a batch in one transaction, through `efd` or `nfe`. A worker holds about
//! 4 MB of rows, whatever the size of its files.

mod analyze;
mod efd;
#[cfg(feature = "internals")]
pub mod internals;
mod nfe;
mod options;
mod precedence;
mod queue;
mod schema;
mod summary;
mod survey;
mod table;
mod tally;
mod worker;

use std::sync::Arc;
use std::time::Instant;

pub use efd::Oddity;
use futures_util::future::join_all;
pub use options::SpedOptions;
pub use summary::{LayoutDifference, SpedFailure, SpedSummary};

use self::efd::Layout;
use self::queue::Queue;
use self::schema::Schema;
use self::survey::Survey;
use self::table::Encoders;
use self::tally::Tally;
use self::worker::Worker;
use crate::load::Observer;
use crate::model::{Error, ErrorKind, Result, counted};
use crate::options::SpeedOptions;
use crate::pg::connect::{ConnectOptions, Server, Session, Setup};
use crate::pipeline::{Spread, blocking, spread};
use crate::plan::{cores, default_jobs};
use crate::source::Origin;
use crate::unpack::{self, Input, Selection};

/// The size of the files that are surveyed ahead of the workers.
const SURVEYED_BYTES: usize = 8 << 20;

/// What the threads and the workers of one run share.
struct Job {
    options: SpedOptions,
    layout: Layout,
    encoders: Encoders,
    schema: Schema,
    tally: Tally,
}

impl Job {
    /// A connection inside a new transaction.
    async fn begin(&self, server: &Server) -> Result<Session> {
        let session = server.session().await?;
        session.begin(&self.schema.setup).await?;
        Ok(session)
    }
}

/// Loads EFD files and NF-e XML, as `pghaul sped load` does. It succeeds if any file is loaded, now
/// or before, so look at [`SpedSummary::refused`].
pub async fn load(
    origins: &[Origin],
    connection: &ConnectOptions,
    options: &SpedOptions,
    observer: Observer,
) -> Result<SpedSummary, SpedFailure> {
    let started = Instant::now();
    let (job, result) = match observer.interruptible(start(origins, connection, options, &observer)).await {
        Ok((job, server, inputs)) => {
            let result = server.guard(load_all(&job, &server, inputs, &observer)).await;
            (Some(job), result)
        }
        Err(error) => (None, Err(error)),
    };
    let mut summary = job.as_ref().map(|job| job.tally.summary()).unwrap_or_default();
    summary.schema = job.as_ref().map_or(options.schema_name(), |job| &job.schema.name).to_owned();
    summary.seconds = started.elapsed().as_secs_f64();
    let Err(error) = result else { return Ok(summary) };
    let error = if summary.files_loaded > 0 { error.after_writes() } else { error };
    Err(SpedFailure {
        error,
        summary: Box::new(summary),
        is_in_doubt: job.is_some_and(|job| job.tally.is_in_doubt()),
    })
}

async fn start(
    origins: &[Origin],
    connection: &ConnectOptions,
    options: &SpedOptions,
    observer: &Observer,
) -> Result<(Arc<Job>, Server, Vec<Input>)> {
    let layout = Layout::new(options.layout.as_deref())?;
    // The content tells what a file is, so every file is looked at.
    let members =
        if options.member.is_empty() { Vec::from_iter("*".parse()) } else { options.member.clone() };
    let selection = Selection { members, anonymous: options.anonymous, ..Selection::default() };
    let (origins, reporter) = (origins.to_vec(), observer.reporter.clone());
    let (inputs, unreadable) =
        blocking(move || unpack::readable_inputs(&origins, &selection, &reporter)).await?;
    let tally = Tally::new(observer.reporter.clone(), inputs.iter().map(Input::stored_size).sum());
    unreadable.into_iter().for_each(|error| survey::pass_over(error, &tally));

    let server = Server::connect(connection, &observer.reporter).await?;
    let lock_timeout =
        SpeedOptions { lock_timeout: options.lock_timeout, ..SpeedOptions::default() }.lock_wait();
    let setup = Setup { lock_timeout, time_zone: None };
    let prepared =
        async { Schema::prepare(&server.session().await?, options.schema_name(), setup, &layout).await };
    let schema = server.guard(prepared).await?;
    Ok((
        Arc::new(Job { options: options.clone(), layout, encoders: Encoders::new(), schema, tally }),
        server,
        inputs,
    ))
}

async fn load_all(job: &Arc<Job>, server: &Server, inputs: Vec<Input>, observer: &Observer) -> Result<()> {
    let jobs = job.options.jobs.map_or_else(|| default_jobs(server), |jobs| jobs.get().into());
    let workers = jobs.min(inputs.len()).max(1);
    observer.reporter.detail(format!(
        "loading {} into schema {} with {}",
        counted(inputs.len() as u64, "file"),
        job.schema.name,
        counted(workers as u64, "worker")
    ));
    let threads = if inputs.iter().any(Input::is_remote) { workers } else { workers.min(cores()) };
    let total_bytes = inputs.iter().filter_map(Input::size_hint).fold(0, u64::saturating_add);
    let settings = Spread { threads, open_inputs: 1, queue_bytes: SURVEYED_BYTES };
    let queue =
        Queue::new(spread(Arc::new(Survey { job: job.clone(), inputs }), settings)?, total_bytes, workers);

    let crew = observer.clone().cancel_with(observer.cancel.child_token());
    let work = async |number| {
        let worker = Worker { number, job, server, queue: &queue, observer: &crew };
        worker.run().await.inspect_err(|_| crew.cancel.cancel())
    };
    let errors = join_all((0..workers).map(work)).await.into_iter().filter_map(Result::err);
    let cause: Option<Error> = errors.min_by_key(|error| error.kind() == ErrorKind::Interrupted);
    if let Some(error) = cause.or_else(|| job.tally.emptiness()) {
        return Err(error);
    }

    observer.reporter.phase("analyzing", None);
    if let Err(error) = observer.interruptible(analyze::analyze(job, server, jobs.min(cores().max(2)))).await
    {
        observer
            .reporter
            .notice(format!("the files are loaded, but ANALYZE failed ({error}); run it yourself"));
    }
    Ok(())
}
