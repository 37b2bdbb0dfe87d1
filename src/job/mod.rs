//! Several loads from one file.

mod atomic;
mod file;
mod order;
mod sql;
mod variables;

use std::cell::Cell;
use std::time::Instant;

pub use file::Job;
use file::Step;
use sql::Statement;

use crate::load::{self, Failure, Observer, Run, Summary};
use crate::model::{Error, Result, counted};
use crate::options::Mode;
use crate::pg::connect::Server;
use crate::plan::{self, Plan};
use crate::unpack::Input;

#[derive(Default)]
pub struct JobOutcome {
    /// The loads that were begun, in the order in which they ran, each with its table as the file names it.
    pub loads: Vec<(String, Summary)>,
    /// Why the job stopped.
    pub error: Option<Error>,
    /// The state that this left, unless nothing was loaded.
    pub aftermath: Option<String>,
    pub seconds: f64,
}

/// A step whose options have been checked, and whose inputs exist.
struct Task<'a> {
    step: &'a Step,
    inputs: Vec<Input>,
    /// It runs while a foreign key among the loads so far still waits for its rows.
    is_in_circle: bool,
}

pub async fn run(job: &Job, observer: &Observer) -> JobOutcome {
    let (started, mut outcome) = (Instant::now(), JobOutcome::default());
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
                is_in_circle: false,
            });
        }
        let server = observer.interruptible(Server::connect(&job.connection, &observer.reporter)).await?;
        if job.is_atomic && !job.is_dry_run {
            server.guard(atomic::run(job, tasks, &server, observer, &mut outcome)).await
        } else {
            server.guard(in_turn(job, tasks, &server, observer, &mut outcome)).await
        }
    };
    outcome.error = result.await.err();
    outcome.seconds = started.elapsed().as_secs_f64();
    outcome
}

/// Each load commits for itself. The first failure stops the job.
async fn in_turn(
    job: &Job,
    tasks: Vec<Task<'_>>,
    server: &Server,
    observer: &Observer,
    JobOutcome { loads, aftermath, .. }: &mut JobOutcome,
) -> Result<()> {
    let has_run_sql = Cell::new(false);
    let run_sql = async |statements: &[Statement]| {
        for sql in statements {
            if job.is_dry_run {
                observer.reporter.notice(format!("would run: {}", sql.written));
                continue;
            }
            let session = observer.interruptible(server.session()).await?;
            let done = observer.interruptible(sql.run_alone(&session)).await;
            session.abort().await;
            done?;
            has_run_sql.set(true);
        }
        Ok::<(), Error>(())
    };
    let (total, mut finished) = (counted(tasks.len() as u64, "load"), 0);
    let mut would_repeat = false;
    let steps = async {
        run_sql(&job.before).await?;
        let ordered = observer.interruptible(async {
            let session = server.session().await?;
            order::parents_first(&session, tasks).await
        });
        for Task { step, inputs, .. } in ordered.await? {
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
                Ok(summary) => loads.push((step.options.table.clone(), summary)),
                Err(Failure { error, summary, aftermath: own }) => {
                    *aftermath = Some(format!("{}: {own}", summary.table));
                    loads.push((step.options.table.clone(), *summary));
                    return Err(error);
                }
            }
            finished += u64::from(!job.is_dry_run);
            would_repeat |=
                step.options.rows.mode == Mode::Append && !step.options.commits.once && !job.is_dry_run;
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
    let warning =
        would_repeat.then(|| "running the whole job again would append those rows twice".to_owned());
    *aftermath =
        Some([committed].into_iter().chain(warning).chain(aftermath.take()).collect::<Vec<_>>().join("; "));
    Err(error.after_writes())
}
