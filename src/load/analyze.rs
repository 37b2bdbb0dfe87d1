//! Refreshes the planner's statistics after a load.

use super::Run;
use crate::pg::connect::Server;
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
        let session = run.begin(server, &plan.setup).await?;
        let done = run
            .interruptible(async { Ok(session.batch_execute(&format!("ANALYZE {}", table.name)).await?) })
            .await;
        run.conclude(session, done).await
    };
    if let Err(error) = analyzed.await {
        run.reporter
            .notice(format!("the rows are loaded, but ANALYZE failed ({error}); run: ANALYZE {shown};"));
    }
}
