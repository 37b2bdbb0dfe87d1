//! A job whose SQL and loads all share one transaction.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Job, JobOutcome, Statement, Step, Task, order};
use crate::load::{Observer, Run, analyze_if_changed, append, create, merge, replace};
use crate::model::{Counts, Error, Result};
use crate::options::{LoadOptions, Mode};
use crate::pg::connect::{Server, Session, milliseconds};
use crate::pg::name::Literal;
use crate::pg::table::Table;
use crate::plan::{Plan, refused_if_unknown_zone, setup_for};

pub fn check(options: &LoadOptions) -> Result<()> {
    let (commits, speed) = (&options.commits, &options.speed);
    let several = [
        (commits.commit_every.is_some(), "commit-every"),
        (commits.once, "once"),
        (speed.rebuild_indexes, "rebuild-indexes"),
    ];
    match several.into_iter().find(|(is_set, _)| *is_set) {
        Some((_, key)) => Err(Error::refused(format!(
            "{key} needs transactions of its own, so it can't go with atomic = true"
        ))),
        None => Ok(()),
    }
}

struct Begun {
    table: String,
    run: Run,
    plan: Option<Plan>,
    counts: Counts,
}

pub async fn run(
    job: &Job,
    tasks: Vec<Task<'_>>,
    server: &Server,
    observer: &Observer,
    JobOutcome { loads, aftermath, .. }: &mut JobOutcome,
) -> Result<()> {
    let defaults = LoadOptions::default();
    let whole = Run::new(&defaults, observer.clone());
    let session = whole.begin(server, &setup_for(&defaults)).await?;
    let mut begun = Vec::new();
    let work = whole.interruptible(write(job, tasks, &session, observer, &mut begun, aftermath)).await;
    let result = whole.conclude(session, work).await;

    for Begun { table, run, plan, counts } in begun {
        if let (Ok(()), Some(plan)) = (&result, plan) {
            run.record(counts);
            analyze_if_changed(
                &run,
                server,
                &plan,
                counts.rows_inserted + counts.rows_updated + counts.rows_deleted,
            )
            .await;
        }
        loads.push((table, run.outcome(result.clone()).unwrap_or_else(|failure| *failure.summary)));
    }
    whole.outcome(result).map(drop).map_err(|failure| {
        aftermath.get_or_insert(failure.aftermath);
        failure.error
    })
}

async fn write(
    job: &Job,
    tasks: Vec<Task<'_>>,
    session: &Session,
    observer: &Observer,
    begun: &mut Vec<Begun>,
    aftermath: &mut Option<String>,
) -> Result<()> {
    let mut run_sql = async |statements: &[Statement]| {
        for sql in statements {
            sql.run_within(session, aftermath).await?;
        }
        Ok::<(), Error>(())
    };
    run_sql(&job.before).await?;
    let tasks = order::parents_first(session, tasks).await?;
    if let Some(task) = tasks.iter().find(|task| task.is_in_circle && task.step.options.rejects.are_allowed())
    {
        let error = Error::refused("max-rejects can't go with tables that refer to each other in a circle")
            .with_detail("a row's foreign key can be checked only once all of them are loaded");
        return Err(task.step.blame(error));
    }
    let steps: Vec<&Step> = tasks.iter().map(|task| task.step).collect();
    // The rows that a table had, by the position of its load, if an earlier load has emptied it.
    let mut emptied = HashMap::new();
    for (position, Task { step, inputs, is_in_circle }) in tasks.into_iter().enumerate() {
        begun.push(Begun {
            table: step.options.table.clone(),
            run: Run::new(&step.options, observer.clone()),
            plan: None,
            counts: Counts::default(),
        });
        let Some(Begun { run, plan, counts, .. }) = begun.last_mut() else { continue };
        apply_settings(session, &step.options).await?;
        if is_in_circle {
            session.batch_execute("SET CONSTRAINTS ALL DEFERRED").await?;
        }
        if !emptied.contains_key(&position) {
            run_sql(&step.before).await?;
        }
        let plan =
            plan.insert(Plan::within(session.server(), session, inputs, &step.options, &run.reporter).await?);
        plan.keeps_checks_deferred = is_in_circle;
        run.set_table(&plan.table.name);
        *counts = match (&plan.new_table, plan.options.rows.mode) {
            (Some(new_table), Mode::Append | Mode::Replace) => {
                create::within(run, plan, new_table, session).await?
            }
            (_, Mode::Append) => append::within(run, plan, session).await?,
            (_, Mode::Replace) => {
                if !emptied.contains_key(&position) {
                    let group = emptied_together(session, &steps, position, &plan.table).await?;
                    // Their SQL may want the old rows.
                    for (later, _) in group.iter().skip(1).filter(|(later, _)| !emptied.contains_key(later)) {
                        run_sql(&steps[*later].before).await?;
                    }
                    let tables: Vec<&Table> = group.iter().map(|(_, table)| table).collect();
                    for ((own, _), rows) in group.iter().zip(replace::empty(session, &tables).await?) {
                        emptied.entry(*own).or_insert(rows);
                    }
                }
                replace::fill(run, plan, session, emptied.get(&position).copied().unwrap_or(0)).await?
            }
            (Some(new_table), _) => {
                let name = &plan.table.name;
                let statements = [new_table.create_sql(name)].into_iter().chain(new_table.key_sql(name));
                session.batch_execute(&statements.collect::<Vec<_>>().join("; ")).await?;
                plan.table = Arc::new(Table::get(session, &name.to_string()).await?);
                plan.new_table = None;
                merge::within(run, plan, session).await?
            }
            (None, _) => merge::within(run, plan, session).await?,
        };
        run_sql(&step.after).await?;
    }
    run_sql(&job.after).await
}

/// The table of the load at `first`, and those that later loads replace and that refer to it, also
/// through each other. Each comes with its load's position.
async fn emptied_together(
    session: &Session,
    steps: &[&Step],
    first: usize,
    table: &Table,
) -> Result<Vec<(usize, Table)>> {
    let mut later = Vec::new();
    for (position, step) in steps.iter().enumerate().skip(first + 1) {
        if step.options.rows.mode == Mode::Replace {
            later.extend(Table::find(session, &step.options.table).await?.map(|table| (position, table)));
        }
    }
    let (mut group, mut next) = (vec![(first, table.clone())], 0);
    while let Some((_, parent)) = group.get(next).cloned() {
        for (position, child) in std::mem::take(&mut later) {
            let is_new = group.iter().all(|(_, known)| known.oid != child.oid);
            let joins = is_new && replace::refers_to(session, &child, &parent).await?;
            if joins { &mut group } else { &mut later }.push((position, child));
        }
        next += 1;
    }
    Ok(group)
}

async fn apply_settings(session: &Session, options: &LoadOptions) -> Result<()> {
    let setup = setup_for(options);
    let zone = setup.time_zone.as_deref().map_or("DEFAULT".to_owned(), |zone| Literal(zone).to_string());
    let milliseconds = milliseconds(setup.lock_timeout);
    let sql = format!("SET LOCAL lock_timeout = {milliseconds}; SET LOCAL TimeZone TO {zone}");
    session.batch_execute(&sql).await.map_err(|cause| refused_if_unknown_zone(cause.into()))
}
