//! `pghaul bench`: how fast each way of inserting is, for this data on this server.
//!
//! The start of the input becomes a `Sample`, and the table a `Scratch` copy. Every strategy then
//! loads that sample into that copy, in interleaved rounds. The user's table is only looked at.

mod advice;
mod blueprint;
mod builtin;
mod insert;
mod lineup;
mod options;
mod parameter;
mod results;
mod sample;
mod scratch;
mod strategy;
mod trial;

use std::sync::Arc;
use std::time::Duration;

use advice::Circumstances;
use blueprint::Blueprint;
pub use options::BenchOptions;
pub use results::{Comparison, Standing};
use sample::Sample;
pub use scratch::Persistence;
use scratch::Scratch;
pub use strategy::Strategy;
use trial::Trials;

use crate::load::{Observer, Run};
use crate::model::{Error, Event, Result, counted};
use crate::options::LoadOptions;
use crate::pg::connect::{ConnectOptions, Server, Session, Setup};
use crate::pg::table::{Table, TableKind};
use crate::plan::{self, Plan};
use crate::source::Origin;
use crate::unpack::Input;

/// Compares the strategies on the start of the inputs, or on built-in data if there are none.
pub async fn compare(
    origins: &[Origin],
    connection: &ConnectOptions,
    options: &BenchOptions,
    observer: Observer,
) -> Result<Comparison> {
    let reporter = observer.reporter.clone();
    let (origins, load) = match (origins, &options.table) {
        ([], None) => (vec![builtin::origin()], LoadOptions::new(builtin::NAME)),
        ([], Some(_)) => {
            return Err(Error::refused("-t needs an input; with neither, built-in data is used"));
        }
        (_, table) => (origins.to_vec(), options.of_load(table.clone().unwrap_or_default())),
    };
    plan::check_options(&load)?;
    refuse_sequences(&load)?;
    let inputs = observer.interruptible(plan::find_inputs(&origins, &load.reading, &reporter)).await?;
    let server = observer.interruptible(Server::connect(connection, &reporter)).await?;
    let setup = Setup { lock_timeout: load.speed.lock_wait(), time_zone: load.reading.timezone.clone() };

    let swept =
        observer.interruptible(async { Ok(scratch::drop_abandoned(&server, &setup, &reporter).await) });
    if let dropped @ 1.. = swept.await? {
        reporter.notice(format!("dropped {} of an earlier run", counted(dropped as u64, "scratch table")));
    }
    let bench = Bench { server: &server, options, setup: &setup, observer };
    let mut keeper = None;
    let outcome = server.guard(bench.run(inputs, load, &mut keeper)).await;
    if let Some(keeper) = keeper {
        // Should this fail, the connection is gone, and its lock with it.
        let _ = server.guard(keeper.rollback()).await;
        drop(keeper);
        scratch::drop_abandoned(&server, &setup, &reporter).await;
    }
    outcome
}

/// SQL that names a sequence would use the real one.
fn refuse_sequences(load: &LoadOptions) -> Result<()> {
    let mut all_sql = load.shaping.expr.iter().map(|expr| &expr.value).chain(&load.shaping.filter);
    if all_sql.any(|sql| ["nextval", "setval"].iter().any(|call| sql.to_lowercase().contains(call))) {
        return Err(Error::refused("--expr or --where would advance a sequence, which bench never does")
            .with_hint("for the comparison, number the rows with --set COLUMN=@row"));
    }
    Ok(())
}

struct Bench<'a> {
    server: &'a Server,
    options: &'a BenchOptions,
    setup: &'a Setup,
    observer: Observer,
}

/// The user's table and input, as a load would see them.
struct Subject {
    plan: Plan,
    filled: Vec<String>,
}

impl Bench<'_> {
    /// Commits stay outside `interruptible`, so that no table appears after the clean-up has looked.
    async fn run(
        &self,
        inputs: Vec<Input>,
        load: LoadOptions,
        keeper: &mut Option<Session>,
    ) -> Result<Comparison> {
        let (observer, options, reporter) = (&self.observer, self.options, &self.observer.reporter);
        let subject = match options.table {
            Some(_) => Some(observer.interruptible(self.look_at(inputs.clone(), &load)).await?),
            None => None,
        };
        let near = subject.as_ref().map(|subject| subject.plan.table.name.schema.as_str());
        let keeper = keeper.insert(observer.interruptible(self.begin()).await?);
        let reserved = Scratch::reserve(self.server, keeper, near, options.scratch_schema.as_deref());
        let scratch = observer.interruptible(reserved).await?;

        let session = observer.interruptible(self.begin_second()).await?;
        let prepared = self.prepare(&session, &scratch, subject.as_ref(), inputs);
        let (blueprint, sample, target) = observer.interruptible(prepared).await?;
        session.commit().await?;

        let mut notes = blueprint.differences;
        notes.extend(persistence_note(scratch.persistence));
        let played = observer.interruptible(async {
            let trials = Trials::new(self.server.clone(), session, sample, target, observer.clone()).await?;
            let strategies = lineup::choose(&trials, options, scratch.persistence, &mut notes).await?;
            let all_runs = lineup::play(&trials, strategies, options, reporter).await?;
            // A temporary table goes with its connection.
            trials.session.abort().await;
            Ok((trials.sample, all_runs))
        });
        let (sample, all_runs) = played.await?;

        let strategies = results::standings(all_runs, sample.rows(), sample.input_rows);
        notes.extend(advice::too_brief(&strategies));
        let circumstances =
            subject.as_ref().map(|subject| circumstances(&subject.plan, &sample, blueprint.table_bytes));
        Ok(Comparison {
            table: subject.map(|subject| subject.plan.table.name.shown()),
            server_version: self.server.version(),
            scratch_table: scratch.persistence,
            sample_rows: sample.rows(),
            sample_bytes: sample.csv.size(),
            input_rows: sample.input_rows,
            rounds: options.rounds.get().into(),
            recommended: advice::recommend(&strategies, &circumstances.unwrap_or_default(), &mut notes),
            strategies,
            notes,
        })
    }

    async fn begin(&self) -> Result<Session> {
        let session = self.server.session().await?;
        session.begin(self.setup).await?;
        Ok(session)
    }

    /// A pooler with one connection would keep it waiting for the keeper's.
    async fn begin_second(&self) -> Result<Session> {
        let patience = if self.server.is_pooled() { self.setup.lock_timeout } else { Duration::MAX };
        tokio::time::timeout(patience, self.begin()).await.unwrap_or_else(|_| {
            Err(Error::refused("the pooler gave no second connection, and bench needs two")
                .with_hint("use a larger pool, or connect to the server itself"))
        })
    }

    async fn look_at(&self, inputs: Vec<Input>, load: &LoadOptions) -> Result<Subject> {
        let plan = Plan::make(self.server, inputs, load, &self.observer.reporter).await?;
        if matches!(plan.table.kind, TableKind::View | TableKind::Foreign) {
            return Err(Error::refused(format!(
                "{} is a view or a foreign table, which bench can't copy",
                plan.table.name.shown()
            ))
            .with_hint("name the table behind it"));
        }
        Ok(Subject { filled: filled_columns(&plan).await?, plan })
    }

    /// Makes the scratch table and takes the sample, inside the session's transaction.
    async fn prepare(
        &self,
        session: &Session,
        scratch: &Scratch,
        subject: Option<&Subject>,
        inputs: Vec<Input>,
    ) -> Result<(Blueprint, Sample, (Plan, Table))> {
        self.observer.reporter.phase("taking the sample", None);
        spell_values_exactly(session).await?;
        let blueprint = match subject {
            Some(Subject { plan, filled }) => Blueprint::read(session, plan, filled, scratch).await?,
            None => Blueprint::built_in(scratch),
        };
        blueprint.create(session, scratch).await?;
        let (name, reporter) = (scratch.name.to_string(), self.observer.reporter.clone());
        let (plan, filled) = match subject {
            Some(Subject { plan, filled }) => {
                let table = Arc::new(Table::get(session, &name).await?);
                (Plan { table, new_table: None, ..plan.clone() }, filled.clone())
            }
            None => {
                let plan =
                    Plan::within(self.server, session, inputs, &LoadOptions::new(&name), &reporter).await?;
                let filled = filled_columns(&plan).await?;
                (plan, filled)
            }
        };
        // What was detected in the input is worth hearing, but this is no load whose progress counts.
        let remarks = self.observer.clone().on_event(move |event| {
            if !matches!(event, Event::Progress(_)) {
                reporter.send(event);
            }
        });
        // A dry run lists its bad rows, and writes no file of them.
        let listing = LoadOptions { dry_run: plan.options.rejects.are_allowed(), ..plan.options.clone() };
        let sample = Sample::take(&Run::new(&listing, remarks), &plan, session, filled, self.options).await?;
        blueprint.complete(session, scratch).await?;
        Ok((blueprint, sample, (plan, Table::get(session, &name).await?)))
    }
}

/// The columns that the first input with a header fills, in the table's order.
async fn filled_columns(plan: &Plan) -> Result<Vec<String>> {
    for input in 0..plan.readers.inputs.len() {
        let (_, (mapping, _)) = plan.peek_mapping(input, plan.encoding_settings(true)).await?;
        let names = plan.table.columns.iter().map(|column| column.name.clone());
        let filled: Vec<String> =
            names.filter(|name| mapping.filled_columns().any(|own| own == name)).collect();
        if !filled.is_empty() {
            return Ok(filled);
        }
    }
    Err(sample::no_rows())
}

/// For the rest of the transaction, the server writes values so that they read back the same.
async fn spell_values_exactly(session: &Session) -> Result<()> {
    Ok(session.batch_execute("SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3").await?)
}

/// A load that can be cancelled, and tells nobody about itself.
fn fresh_run(plan: &Plan, observer: &Observer) -> Run {
    Run::new(&plan.options, observer.clone().on_event(drop))
}

fn persistence_note(persistence: Persistence) -> Option<String> {
    let note = match persistence {
        Persistence::Logged => return None,
        Persistence::Unlogged => {
            "a publication would pick up a new table, so the scratch table is unlogged: the figures leave out \
             the cost of WAL and of commits"
        }
        Persistence::Temporary => {
            "this role may only create a temporary table, which writes no WAL and takes no parallel workers; \
             for all the figures, grant it CREATE on a schema"
        }
    };
    Some(note.to_owned())
}

fn circumstances(plan: &Plan, sample: &Sample, table_bytes: u64) -> Circumstances {
    let input_bytes = sample.csv.size() as f64 / sample.rows() as f64 * sample.input_rows.unwrap_or(0) as f64;
    let against_rebuild = match () {
        () if !plan.table.is_owner => Some("this role doesn't own the table"),
        () if table_bytes as f64 > input_bytes => {
            Some("it would also index the rows that the table holds already")
        }
        () => None,
    };
    Circumstances { one_transaction: plan.one_transaction, against_rebuild }
}
