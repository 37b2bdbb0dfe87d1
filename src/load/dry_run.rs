//! `--dry-run`: says what a load would do, and reads the whole input, but changes nothing.

use super::{Flow, Run, journaled, merge, rebuild, replace};
use crate::copy::{Writer, Written};
use crate::format::Header;
use crate::map::{Mapping, Source};
use crate::model::{Result, counted, quote_value};
use crate::options::Mode;
use crate::pg::connect::Server;
use crate::plan::Plan;

pub async fn check(run: &Run, server: &Server, plan: &Plan) -> Result<()> {
    journaled::mention_unfinished(run, server, plan).await;
    let plan = &match plan.options.commits.once {
        true => match run.interruptible(journaled::unloaded(run, server, plan)).await? {
            Some(plan) => plan,
            None => return Ok(()),
        },
        false => plan.clone(),
    };
    let (header, (mapping, destination)) =
        run.interruptible(plan.peek_mapping(0, plan.encoding_settings(true))).await?;
    describe(plan, &header, &mapping).into_iter().for_each(|line| run.reporter.notice(line));

    if plan.options.rows.mode.is_merge() && plan.new_table.is_none() {
        return merge::load(run, server, plan).await;
    }
    if mapping.has_sql() && plan.new_table.is_none() {
        let session = run.begin(server, &plan.setup).await?;
        run.interruptible(Writer::check(&session, &destination)).await?;
        session.rollback().await?;
    }
    let flow = Flow::start(run, plan, plan.encoding_settings(false))?;
    let mut stored = 0;
    while let Some(batch) = run.interruptible(flow.batches.next()).await? {
        stored += batch.rows.iter().map(|rows| rows.ends.len() as u64).sum::<u64>();
    }
    let unchecked = match flow.batches.text_rows() {
        0 => "constraints, triggers and SQL".to_owned(),
        rows => {
            format!("constraints, triggers, SQL, and {} for the server's own parser", counted(rows, "row"))
        }
    };
    run.reporter.notice(format!("not checked without writing: {unchecked}"));
    let mut counts = flow.settle(run, Written { stored, dropped: 0 })?;
    let (replaces, rebuilds) = (plan.options.rows.mode == Mode::Replace, plan.options.speed.rebuild_indexes);
    if plan.new_table.is_none() && (replaces || rebuilds) {
        let session = run.begin(server, &plan.setup).await?;
        if rebuilds {
            run.interruptible(rebuild::foresee(run, plan, &session)).await?;
        }
        if replaces {
            counts.rows_deleted = run.interruptible(replace::foresee(run, plan, &session, stored)).await?;
        }
        session.rollback().await?;
    }
    run.record(counts);
    Ok(())
}

fn describe(plan: &Plan, header: &Header, mapping: &Mapping) -> Vec<String> {
    let (options, name) = (&plan.options, &plan.table.name);
    let mut lines = Vec::new();
    if let Some(first) = plan.readers.inputs.first() {
        lines.push(format!("input: {}", counted(plan.readers.inputs.len() as u64, "file")));
        lines.push(format!("dialect of {}: {}, {}", first.name(), header.dialect, header.encoding.name()));
    }
    if let Some(new_table) = &plan.new_table {
        let statements = [new_table.create_sql(name)].into_iter().chain(new_table.key_sql(name));
        lines.extend(statements.map(|sql| format!("DDL: {sql};")));
    }
    for slot in mapping.slots.iter().filter(|slot| slot.is_stored) {
        let source = match &slot.source {
            Source::Field(field) => format!(
                "field {} {}",
                field + 1,
                quote_value(header.names.get(*field).map_or("", String::as_str))
            ),
            Source::Constant(text) => format!("the constant {}", quote_value(text)),
            generated => format!("@{generated:?}").to_lowercase(),
        };
        lines.push(format!("mapping: {} ({}) from {source}", slot.column.name, slot.column.type_sql));
    }
    lines.extend(mapping.expressions.iter().map(|(column, sql)| format!("mapping: {column} from {sql}")));
    lines.extend(mapping.filter.iter().map(|sql| format!("filter: {sql}")));

    let lock = match options.rows.mode {
        _ if plan.new_table.is_some() => "none that others notice, since the table is new",
        Mode::Replace => "ACCESS EXCLUSIVE until the commit, so readers and writers wait",
        _ if options.speed.rebuild_indexes => {
            "ACCESS EXCLUSIVE to drop indexes and to attach constraints, and SHARE to build them"
        }
        mode if mode.is_merge() => {
            "ROW EXCLUSIVE and the changed rows; without a unique index on the key, other writers wait"
        }
        _ => "ROW EXCLUSIVE, which blocks no reader or writer",
    };
    lines.push(format!("lock on {}: {lock}", name.shown()));
    if options.rows.mode == Mode::Append {
        lines.push(match (options.commits.commit_every, plan.one_transaction) {
            (Some(rows), _) => format!("commits: every {}, in input order", counted(rows.get(), "row")),
            (None, Some(reason)) => format!("commits: one transaction, since {reason}"),
            (None, None) => format!(
                "commits: {} workers, which commit together, and number no serial column in input order",
                plan.jobs
            ),
        });
    }
    lines
}
