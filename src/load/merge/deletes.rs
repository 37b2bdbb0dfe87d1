//! Which rows `sync` deletes, and whether that is too many.

use super::Merge;
use crate::model::{Error, Result, counted, grouped};
use crate::options::{Limit, Mode};

const DEFAULT_SHARE: Limit = Limit::Percent(20.0);
/// In a small table, a share says little.
const ALWAYS_ALLOWED: u64 = 10;

/// What a comparison of hashes has found out.
#[derive(Clone, Copy)]
pub struct Compared {
    /// Rows of the input that the table has already, and that weren't staged.
    pub matched: u64,
    pub rows_in_scope: u64,
}

/// Lists the keys that the input lacks, and counts the table's rows that have them.
pub async fn list_absent(merge: &Merge<'_>, compared: Option<Compared>) -> Result<u64> {
    merge.execute(&merge.sql.list_absent(compared.is_some())).await
}

pub async fn delete_absent(merge: &Merge<'_>) -> Result<u64> {
    let mut deleted = 0;
    for statement in merge.sql.delete_absent() {
        deleted += merge.execute(&statement).await?;
    }
    Ok(deleted)
}

/// Refuses what looks like a cut-off input. `good_rows` were neither rejected nor filtered out.
pub async fn check(
    merge: &Merge<'_>,
    deletes: u64,
    good_rows: u64,
    compared: Option<Compared>,
) -> Result<()> {
    let (options, sql) = (&merge.plan.options.rows, merge.sql);
    let limit = match options.max_delete {
        Some(limit) => limit,
        None if options.mode != Mode::Sync => return Ok(()),
        None if good_rows == 0 => {
            return Err(Error::refused(
                "the input has no rows to load, so sync would delete every row in scope",
            )
            .with_hint("if that is meant, pass --max-delete 100%"));
        }
        None if deletes <= ALWAYS_ALLOWED => return Ok(()),
        None => DEFAULT_SHARE,
    };
    if limit.allows(deletes, 0) {
        return Ok(());
    }
    let total = match compared {
        Some(compared) => compared.rows_in_scope,
        None => merge.count(&format!("{} WHERE {}", sql.table, sql.scope)).await?,
    };
    if limit.allows(deletes, total) {
        return Ok(());
    }
    let scope = if options.scope.is_some() { " in scope" } else { "" };
    let (shown, rows) = (grouped(deletes), counted(total, "row"));
    Err(Error::refused(format!(
        "the load would delete {shown} of {rows}{scope}, which is over --max-delete {limit}"
    ))
    .with_hint(format!("if the input is complete, pass --max-delete {deletes}")))
}
