//! Which rows `sync` deletes, and whether that is too many.

use tokio_postgres::types::Type;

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

/// The foreign keys of a table to itself. Absent rows that others refer to can go only after the updates.
pub struct SelfReferences(Vec<(String, bool)>);

impl SelfReferences {
    pub async fn read(merge: &Merge<'_>) -> Result<Self> {
        let query = include_str!("../../../sql/merge/self_references.sql");
        let rows = merge.session.query_typed(query, &[(&merge.plan.table.oid, Type::OID)]).await?;
        let keys = rows.iter().map(|row| Ok((row.try_get("refers")?, row.try_get("has_action")?)));
        keys.collect::<Result<_>>().map(Self)
    }

    pub async fn delete_leaves(&self, merge: &Merge<'_>) -> Result<u64> {
        merge.execute(&merge.sql.delete_absent_leaves(self.0.iter().map(|(refers, _)| refers.as_str()))).await
    }

    /// Fails where an ON DELETE action would delete or change a row that is to stay.
    pub async fn delete_rest(&self, merge: &Merge<'_>) -> Result<u64> {
        for (refers, _) in self.0.iter().filter(|(_, has_action)| *has_action) {
            if let Some(row) = merge.session.query_typed_opt(&merge.sql.dependent(refers), &[]).await? {
                let key: &str = row.try_get(0)?;
                return Err(Error::bad_data(format!(
                    "the row with key {key} refers to a row that sync would delete"
                ))
                .with_detail("the foreign key's ON DELETE action would delete or change it too")
                .with_hint("add the missing row to the input, or change the rows that refer to it"));
            }
        }
        delete_absent(merge).await
    }
}

/// Refuses what looks like a cut-off input. `good_rows` were neither rejected nor filtered out.
pub async fn check(
    merge: &Merge<'_>,
    deletes: u64,
    good_rows: u64,
    compared: Option<Compared>,
) -> Result<()> {
    let (options, sql) = (&merge.plan.options.rows, merge.sql);
    // The limit is for all batches together.
    let earlier = merge.run.recorded().rows_deleted;
    let deletes = deletes + earlier;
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
        None => merge.count(&format!("{} WHERE {}", sql.table, sql.scope)).await? + earlier,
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
