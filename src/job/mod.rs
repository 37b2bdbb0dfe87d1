//! Several loads from one file.

mod atomic;
mod file;
mod order;
mod variables;

use std::cell::Cell;
use std::time::Instant;

pub use file::Job;
use file::{Statement, Step};

use crate::load::{self, Failure, Observer, Run, Summary};
use crate::model::{Error, Result, counted, quote_value};
use crate::pg::connect::{Server, Session};
use crate::plan::{self, Plan};
use crate::unpack::Input;

#[derive(Default)]
pub struct JobOutcome {
    /// The loads that were begun, in the order in which they ran.
    pub loads: Vec<Summary>,
    /// Why the job stopped, and the state that this left.
    pub failure: Option<(Error, String)>,
    pub seconds: f64,
}

/// A step whose options have been checked, and whose inputs exist.
struct Task<'a> {
    step: &'a Step,
    inputs: Vec<Input>,
}

pub async fn run(job: &Job, observer: &Observer) -> JobOutcome {
    let (started, mut outcome) = (Instant::now(), JobOutcome::default());
    let mut aftermath = None;
    let result = async {
        let mut tasks = Vec::new();
        for step in &job.steps {
            let checked = async {
                plan::check_options(&step.options)?;
                if job.is_atomic {
                    atomic::check(&step.options)?;
                }
                plan::find_inputs(&step.inputs, &step.options.reading, &observer.reporter).await
            };
            tasks.push(Task {
                step,
                inputs: observer.interruptible(checked).await.map_err(|error| step.blame(error))?,
            });
        }
        let server = observer.interruptible(Server::connect(&job.connection, &observer.reporter)).await?;
        if job.is_atomic && !job.is_dry_run {
            server.guard(atomic::run(job, tasks, &server, observer, &mut outcome.loads, &mut aftermath)).await
        } else {
            server.guard(in_turn(job, tasks, &server, observer, &mut outcome.loads, &mut aftermath)).await
        }
    };
    let result = result.await;
    outcome.failure =
        result.err().map(|error| (error, aftermath.unwrap_or_else(|| "nothing was loaded".to_owned())));
    outcome.seconds = started.elapsed().as_secs_f64();
    outcome
}

/// Each load commits for itself. The first failure stops the job.
async fn in_turn(
    job: &Job,
    tasks: Vec<Task<'_>>,
    server: &Server,
    observer: &Observer,
    loads: &mut Vec<Summary>,
    aftermath: &mut Option<String>,
) -> Result<()> {
    let has_run_sql = Cell::new(false);
    let run_sql = async |statements: &[Statement]| {
        for sql in statements {
            if job.is_dry_run {
                observer.reporter.notice(format!("would run: {}", sql.written));
                continue;
            }
            // Outside a transaction, so that VACUUM works. It may change settings, so the connection isn't reused.
            let session = observer.interruptible(server.session()).await?;
            let done = observer.interruptible(execute_sql(&session, sql)).await;
            session.abort().await;
            done?;
            has_run_sql.set(true);
        }
        Ok::<(), Error>(())
    };
    let (total, mut finished) = (counted(tasks.len() as u64, "load"), 0);
    let steps = async {
        run_sql(&job.before).await?;
        let ordered = observer.interruptible(async {
            let session = server.session().await?;
            order::parents_first(&session, tasks).await
        });
        for Task { step, inputs } in ordered.await?.0 {
            let mut run = Run::new(&step.options, observer.clone());
            run.is_in_atomic_job = job.is_atomic;
            let loaded = async {
                run_sql(&step.before).await?;
                let plan =
                    run.interruptible(Plan::make(server, inputs, &step.options, &run.reporter)).await?;
                load::execute(&run, server, &plan).await?;
                run_sql(&step.after).await
            };
            match run.outcome(loaded.await) {
                Ok(summary) => loads.push(summary),
                Err(Failure { error, summary, aftermath: own }) => {
                    *aftermath = Some(format!("{}: {own}", summary.table));
                    loads.push(*summary);
                    return Err(error);
                }
            }
            finished += u64::from(!job.is_dry_run);
        }
        run_sql(&job.after).await
    };
    let Err(error) = steps.await else { return Ok(()) };
    let committed = match (finished, has_run_sql.get()) {
        (0, false) => return Err(error),
        (0, true) => "the SQL that has run stays committed".to_owned(),
        (_, false) => format!("{finished} of {total} stay committed"),
        (_, true) => format!("{finished} of {total} stay committed, and so does the SQL that has run"),
    };
    *aftermath = Some([committed].into_iter().chain(aftermath.take()).collect::<Vec<_>>().join("; "));
    Err(error.after_writes())
}

async fn execute_sql(session: &Session, statement: &Statement) -> Result<()> {
    session.batch_execute(&statement.sql).await.map_err(|cause| {
        let error = Error::from(cause);
        let hint = format!("that is from the job's SQL {}", quote_value(&statement.written));
        if error.hint().is_none() { error.with_hint(hint) } else { error }
    })
}
