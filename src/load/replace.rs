//! `--mode replace`: empties a table and fills it again, in one transaction.

use std::sync::Arc;

use tokio_postgres::types::Type;

use super::journaled::{self, Need};
use super::{Run, append, rebuild};
use crate::model::{Counts, Error, Result, counted, grouped};
use crate::options::Limit;
use crate::pg::connect::{Server, Session};
use crate::pg::name::Ident;
use crate::pg::table::{Table, TableKind};
use crate::plan::Plan;

/// Without `--max-delete`, a table may shrink by either of these.
const USUAL_LOSS: [Limit; 2] = [Limit::Percent(20.0), Limit::Rows(10)];
const USE_SYNC: &str = "--mode sync gets the same rows without TRUNCATE";

pub async fn load(run: &Run, server: &Server, plan: &Plan) -> Result<()> {
    let Some(admitted) = journaled::admit(run, server, plan, Need::of(&plan.options)).await? else {
        return Ok(());
    };
    let (mut plan, ticket) = (admitted.plan, admitted.ticket.as_ref());
    let session = run.interruptible(journaled::begin(run, server, &plan.setup, ticket)).await?;
    let replaced = run.interruptible(within(run, &plan, &session)).await;
    // The statistics describe none of the new rows.
    Arc::make_mut(&mut plan.table).estimated_rows = 0;
    journaled::commit_whole(run, server, &plan, ticket, session, replaced).await
}

/// Replaces the rows inside the caller's transaction.
async fn within(run: &Run, plan: &Plan, session: &Session) -> Result<Counts> {
    let rows_before = empty(session, &[&plan.table]).await?.into_iter().sum();
    fill(run, plan, session, rows_before).await
}

/// Empties tables, which may refer to each other, with one TRUNCATE. Gives the rows that each had.
pub async fn empty(session: &Session, tables: &[&Table]) -> Result<Vec<u64>> {
    check(session, tables, false).await?;
    let names = tables.iter().map(|table| table.name.to_string()).collect::<Vec<_>>().join(", ");
    session.batch_execute(&format!("LOCK TABLE {names} IN ACCESS EXCLUSIVE MODE")).await?;
    let mut rows = Vec::new();
    for table in tables {
        rows.push(count(session, table).await?);
    }
    session.batch_execute(&format!("TRUNCATE {names}")).await?;
    Ok(rows)
}

/// Fills a table that `empty` has emptied, with no savepoint begun since.
pub async fn fill(run: &Run, plan: &Plan, session: &Session, rows_before: u64) -> Result<Counts> {
    let (steps, plan) = match plan.options.speed.rebuild_indexes {
        true => rebuild::take_off_within(run, plan, session).await?,
        false => (Vec::new(), plan.clone()),
    };
    let (table, mut settings) = (&plan.table, plan.encoding_settings(true));
    // A writer that may have to send rows again works under a savepoint, where FREEZE is refused.
    let needs_savepoint = table.has_late_checks || table.has_triggers || plan.options.rejects.are_allowed();
    settings.target.freeze = table.kind == TableKind::Plain && !needs_savepoint;
    let counts = append::with_settings(run, &plan, session, settings).await?;
    check_loss(&plan, rows_before, counts.rows_inserted)?;
    rebuild::put_back(run, session, &steps).await?;
    Ok(Counts { rows_deleted: rows_before, ..counts })
}

/// Refuses what a real run would, given the rows that it would load. Gives the rows that it would delete.
pub async fn foresee(run: &Run, plan: &Plan, session: &Session, rows_after: u64) -> Result<u64> {
    let table = &*plan.table;
    check(session, &[table], run.is_in_atomic_job).await?;
    let rows_before = count(session, table).await?;
    check_loss(plan, rows_before, rows_after).map(|()| rows_before)
}

/// Whether one table has a foreign key to another, so that only one TRUNCATE can empty both.
pub async fn refers_to(session: &Session, child: &Table, parent: &Table) -> Result<bool> {
    let parameters = [(&child.oid as _, Type::OID), (&parent.oid as _, Type::OID)];
    Ok(session
        .query_typed_one(include_str!("../../sql/replace/refers_to.sql"), &parameters)
        .await?
        .try_get(0)?)
}

async fn check(session: &Session, tables: &[&Table], allows_referrers: bool) -> Result<()> {
    let oids: Vec<u32> = tables.iter().map(|table| table.oid).collect();
    for table in tables {
        let (name, query) = (table.name.shown(), include_str!("../../sql/replace/table.sql"));
        let row =
            session.query_typed_one(query, &[(&table.oid, Type::OID), (&oids, Type::OID_ARRAY)]).await?;
        let refusal = |why: &str| Error::refused(format!("--mode replace can't empty {name}: {why}"));
        if table.kind == TableKind::View || table.has_foreign_parts {
            return Err(refusal("it is a view, or its rows are on another server").with_hint(USE_SYNC));
        } else if table.row_security {
            return Err(refusal("TRUNCATE would ignore its row-level security").with_hint(USE_SYNC));
        } else if let Some(referrer) =
            row.try_get::<_, Option<&str>>("referrer")?.filter(|_| !allows_referrers)
        {
            return Err(refusal(&format!("a foreign key of {referrer} refers to it")).with_hint(format!(
                "{USE_SYNC}; a job with atomic = true can replace both tables together"
            )));
        } else if row.try_get("has_heirs")? {
            return Err(refusal("other tables inherit from it, and would be emptied too"));
        } else if !row.try_get::<_, bool>("may_replace")? {
            let grant = format!("GRANT TRUNCATE, SELECT ON {name} TO {};", Ident(&table.role));
            return Err(refusal(&format!("permission denied for role {}", table.role)).with_hint(grant));
        }
    }
    Ok(())
}

async fn count(session: &Session, table: &Table) -> Result<u64> {
    let row = session.query_typed_one(&format!("SELECT count(*) FROM {}", table.name), &[]).await?;
    Ok(row.try_get::<_, i64>(0)?.unsigned_abs())
}

fn check_loss(plan: &Plan, before: u64, after: u64) -> Result<()> {
    let loss = before.saturating_sub(after);
    let is_allowed = match plan.options.rows.max_delete {
        Some(limit) => limit.allows(loss, before),
        None => loss == 0 || after > 0 && USUAL_LOSS.iter().any(|limit| limit.allows(loss, before)),
    };
    if is_allowed {
        return Ok(());
    }
    let (name, had) = (plan.table.name.shown(), counted(before, "row"));
    let what = match after {
        0 => format!("empty {name}, which has {had}"),
        _ => format!("shrink {name} from {had} to {}", grouped(after)),
    };
    Err(Error::refused(format!("--mode replace would {what}")).with_hint(format!(
        "if the input is complete, allow it with --max-delete {loss}, or --max-delete 100%"
    )))
}
