//! From a filled stage to a changed table.
//!
//! A round picks one row for each key, compares it with the table, and writes what differs. Nearly
//! always there is only one. Another follows for keys that a concurrent writer added or deleted, and
//! for those whose winning row the server refused.

use tokio_postgres::types::Type;

use super::Merge;
use super::deletes::{self, Compared, SelfReferences};
use super::sql::Action;
use super::stage::Staged;
use super::write::{Group, Writing};
use crate::load::wal_writer;
use crate::model::{Counts, Error, Result, counted};
use crate::options::Mode;

/// The fates of the staged and the matched rows. Those that the table refused count as rejected.
pub async fn apply(merge: &Merge<'_>, staged: &Staged, compared: Option<Compared>) -> Result<Counts> {
    let Merge { run, plan, sql, .. } = *merge;
    let (options, mode) = (&plan.options, plan.options.rows.mode);
    let matched = compared.map_or(0, |compared| compared.matched);
    let good_rows = staged.written.stored + matched;
    let may_delete = staged.unreadable_keys == 0;
    if !may_delete && (mode == Mode::Sync || options.rows.delete_when.is_some()) {
        let rows = counted(staged.unreadable_keys, "rejected row");
        run.reporter.notice(format!("no row is deleted, since the key of {rows} can't be read for sure"));
    }

    run.reporter.phase("finding the changes", None);
    merge.execute(&format!("ANALYZE {} ({}, \"#round\", \"#layout\")", sql.stage, sql.key())).await?;
    let mut round = Round::classify(merge, staged, 0, staged.written.stored).await?;
    let absent = match mode {
        Mode::Sync if may_delete => deletes::list_absent(merge, compared).await?,
        _ => 0,
    };
    deletes::check(merge, absent + round.rows_for(Action::Delete), good_rows, compared).await?;

    let mut counts = Counts { rows_unchanged: matched + round.unchanged, ..Counts::default() };
    if options.dry_run {
        counts.rows_inserted = round.rows_for(Action::Insert);
        counts.rows_updated = round.rows_for(Action::Update);
        counts.rows_deleted = absent + round.rows_for(Action::Delete);
    } else {
        run.reporter.phase("applying the changes", None);
        // Deleting first frees unique values for the other rows. But a table that refers to itself
        // needs new parents first, and must lose the old ones last.
        let deletes_first = !plan.table.references_itself;
        let mut references = None;
        if absent > 0 && !deletes_first {
            let references = references.insert(SelfReferences::read(merge).await?);
            counts.rows_deleted += references.delete_leaves(merge).await?;
        } else if absent > 0 {
            counts.rows_deleted += deletes::delete_absent(merge).await?;
        }
        for number in 1.. {
            round.groups.sort_by_key(|group| group.action);
            if !deletes_first {
                round.groups.reverse();
            }
            let writing = Writing::new(merge, staged, number).write(&round.groups);
            let written = wal_writer::awake_during(merge.session.server(), plan, writing).await?;
            counts += written.counts;
            if !written.refused.is_empty() {
                merge
                    .session
                    .execute_typed(&sql.runners_up(number), &[(&written.refused, Type::INT8_ARRAY)])
                    .await?;
            } else if written.overtaken == 0 {
                break;
            }
            let rows = merge
                .count(&format!("{} WHERE \"#round\" = {number} AND \"#layout\" >= 0", sql.stage))
                .await?;
            round = Round::classify(merge, staged, number, rows).await?;
            counts.rows_unchanged += round.unchanged;
        }
        if let Some(references) = references {
            counts.rows_deleted += references.delete_rest(merge).await?;
        }
    }

    if mode == Mode::InsertNew {
        // Their values weren't compared.
        counts.rows_unchanged = 0;
    }
    counts.rows_skipped = staged.written.dropped + good_rows.saturating_sub(counts.accounted());
    Ok(counts)
}

struct Round {
    groups: Vec<Group>,
    unchanged: u64,
}

impl Round {
    async fn classify(merge: &Merge<'_>, staged: &Staged, number: u32, rows: u64) -> Result<Self> {
        let (sql, options) = (merge.sql, &merge.plan.options.rows);
        let superseded =
            if staged.has_distinct_keys { 0 } else { merge.execute(&sql.supersede(number)).await? };
        if number == 0 && !sql.columns.is_key_unique && options.mode != Mode::InsertNew {
            check_unambiguous(merge, staged).await?;
        }
        let changes =
            merge.execute(&sql.classify(number, &staged.layouts, staged.unreadable_keys == 0)).await?;
        let mut round = Self { groups: Vec::new(), unchanged: rows.saturating_sub(superseded + changes) };
        if changes == 0 {
            return Ok(round);
        }
        merge
            .execute(&format!(
                "ANALYZE {} ({}, \"#action\", \"#layout\", \"#position\")",
                sql.changes,
                sql.key()
            ))
            .await?;
        if options.delete_when.is_some() && merge.run.rejects.count() > 0 {
            merge.execute(&sql.spare_rejected()).await?;
        }
        if options.delete_when.is_some() && options.scope.is_some() {
            merge.execute(&sql.spare_out_of_scope()).await?;
        }
        let query = format!(
            "SELECT \"#action\", \"#layout\", count(*) FROM {} GROUP BY 1, 2 ORDER BY 2",
            sql.changes
        );
        for row in merge.session.query_typed(&query, &[]).await? {
            let label: &str = row.try_get(0)?;
            if let Some(action) = Action::ALL.into_iter().find(|action| action.label() == label) {
                let (layout, rows) =
                    (row.try_get::<_, i64>(1)? as usize, row.try_get::<_, i64>(2)?.unsigned_abs());
                round.groups.push(Group { action, layout, rows });
            }
        }
        Ok(round)
    }

    fn rows_for(&self, action: Action) -> u64 {
        self.groups.iter().filter(|group| group.action == action).map(|group| group.rows).sum()
    }
}

/// With a `--key` that doesn't identify a row, one row of the input would overwrite many.
async fn check_unambiguous(merge: &Merge<'_>, staged: &Staged) -> Result<()> {
    let Some(row) = merge.session.query_typed_opt(&merge.sql.ambiguous_key(), &[]).await? else {
        return Ok(());
    };
    let (line, rows) = (row.try_get::<_, i64>(1)?.unsigned_abs(), row.try_get::<_, i64>(2)?.unsigned_abs());
    Err(Error::refused(format!("the table has {} with this row's key", counted(rows, "row")))
        .at(staged.input_at(row.try_get(0)?)?.name.line(line))
        .with_hint("name all the columns that identify a row with --key, or remove the table's duplicates"))
}
