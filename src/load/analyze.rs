//! Refreshes the planner's statistics after a load.

use futures_util::future::{join_all, try_join, try_join_all};
use tokio_postgres::types::Type;

use super::Run;
use crate::model::Result;
use crate::pg::connect::{Server, Session};
use crate::pg::name::TableName;
use crate::pg::table::TableKind;
use crate::plan::Plan;

/// Autovacuum's own defaults for when statistics are stale: 50 rows, plus a tenth of the table.
const MIN_ROWS: u64 = 50;
const TABLE_SHARE: u64 = 10;

/// Call it after the commit. The rows are in, so a failure here is only a notice.
pub async fn analyze_if_changed(run: &Run, server: &Server, plan: &Plan, changed_rows: u64) {
    let table = &plan.table;
    if matches!(table.kind, TableKind::View | TableKind::Foreign)
        || changed_rows <= MIN_ROWS + table.estimated_rows / TABLE_SHARE
    {
        return;
    }
    let shown = table.name.shown();
    if !table.is_owner {
        let role = &table.role;
        return run.reporter.notice(format!(
            "role {role} may not refresh the statistics; have the owner run: ANALYZE {shown};"
        ));
    }
    run.reporter.phase("analyzing", None);
    let analyzed = async {
        let session = server.session().await?;
        let done = run.interruptible(async {
            if table.kind == TableKind::Partitioned
                && plan.jobs > 1
                && !server.is_pooled()
                && !plan.has_small_input()
            {
                session.begin(&plan.setup).await?;
                return in_parallel(plan, &session).await;
            }
            let sql = format!("ANALYZE {}", table.name);
            try_join(session.begin(&plan.setup), execute(&session, &sql)).await?;
            session.commit().await
        });
        let done = done.await;
        if done.is_err() {
            session.abort().await;
        }
        done
    };
    if let Err(error) = analyzed.await {
        run.reporter
            .notice(format!("the rows are loaded, but ANALYZE failed ({error}); run: ANALYZE {shown};"));
    }
}

/// ANALYZE of a parent goes on to every partition, and only PostgreSQL 18 can be told not to. It can
/// skip those that other connections hold, so these take a share each.
async fn in_parallel(plan: &Plan, first: &Session) -> Result<()> {
    let query = include_str!("../../sql/load/partitions_to_analyze.sql");
    let (mut parents, mut leaves) = (Vec::new(), Vec::new());
    for row in first.query_typed(query, &[(&plan.table.oid, Type::OID)]).await? {
        let name = TableName::new(row.try_get::<_, &str>("schema")?, row.try_get::<_, &str>("name")?);
        if row.try_get("is_leaf")? { &mut leaves } else { &mut parents }.push(name.to_string());
    }
    let spares = join_all((1..plan.jobs.min(leaves.len())).map(|_| first.server().spare_session())).await;
    let others: Vec<Session> = spares.into_iter().flatten().flatten().collect();
    if others.is_empty() {
        execute(first, &format!("ANALYZE {}", plan.table.name)).await?;
        return first.commit().await;
    }
    let share = |worker: usize| leaves.iter().skip(worker).step_by(others.len() + 1).map(String::as_str);
    let lock =
        |names: Vec<&str>| format!("LOCK ONLY {} IN SHARE UPDATE EXCLUSIVE MODE", names.join(", ONLY "));
    execute(first, &lock(parents.iter().map(String::as_str).chain(share(others.len())).collect())).await?;
    try_join_all(others.iter().enumerate().map(async |(worker, session)| {
        session.begin(&plan.setup).await?;
        execute(session, &lock(share(worker).collect())).await
    }))
    .await?;
    let statements = (0..others.len()).map(|worker| share(worker).collect::<Vec<_>>().join(", "));
    let statements: Vec<String> = statements
        .chain([format!("(SKIP_LOCKED) {}", plan.table.name)])
        .map(|what| format!("ANALYZE {what}"))
        .collect();
    let sessions = || others.iter().chain([first]);
    try_join_all(sessions().zip(&statements).map(|(session, sql)| execute(session, sql))).await?;
    try_join_all(sessions().map(Session::commit)).await.map(drop)
}

async fn execute(session: &Session, sql: &str) -> Result<()> {
    Ok(session.batch_execute(sql).await?)
}
