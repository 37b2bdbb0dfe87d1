//! Writes a round's changes: each kind in one statement, or, if the server refuses that, in ever
//! smaller parts until the rows to blame are found.

use tokio_postgres::types::Type;

use super::sql::Action;
use super::stage::Staged;
use super::{Merge, rows_affected};
use crate::copy::{is_about_a_row, refused_if_misspelt};
use crate::model::{Counts, Error, ErrorKind, Reject, Result, counted};

/// How many positions the client holds at a time.
const PAGE_ROWS: usize = 100_000;
/// How many rows may wait for a parent that comes later, in a table that refers to itself.
const MAX_POSTPONED: usize = 20_000;

const UNIQUE_VIOLATION: &str = "23505";
const FOREIGN_KEY_VIOLATION: &str = "23503";

/// Changes that one statement can make.
#[derive(Clone, Copy)]
pub struct Group {
    pub action: Action,
    pub layout: usize,
    pub rows: u64,
}

#[derive(Default)]
pub struct Outcome {
    pub counts: Counts,
    /// The positions of the rows that were set aside.
    pub refused: Vec<i64>,
    /// Rows that went to the next round, because of another writer.
    pub overtaken: u64,
}

pub struct Writing<'a> {
    merge: &'a Merge<'a>,
    staged: &'a Staged,
    next_round: u32,
    postponed: Vec<(Group, i64, Error)>,
    /// Rows that the server passed over without an error.
    passed_over: u64,
    outcome: Outcome,
}

impl<'a> Writing<'a> {
    pub fn new(merge: &'a Merge<'a>, staged: &'a Staged, next_round: u32) -> Self {
        Self { merge, staged, next_round, postponed: Vec::new(), passed_over: 0, outcome: Outcome::default() }
    }

    pub async fn write(mut self, groups: &[Group]) -> Result<Outcome> {
        for group in groups {
            if self.attempt(*group, None).await?.is_err() {
                self.sift_all(*group).await?;
            }
        }
        self.retry_postponed().await?;
        if self.passed_over > 0 {
            let changes = counted(self.passed_over, "change");
            self.merge
                .run
                .reporter
                .notice(format!("skipped {changes}, because of a trigger, a policy or another writer"));
        }
        Ok(self.outcome)
    }

    /// Writes the group's rows at `positions`, or all. The inner error is one that some row is to blame for.
    async fn attempt(&mut self, group: Group, positions: Option<&[i64]>) -> Result<Result<(), Error>> {
        let Group { action, layout, rows } = group;
        let (merge, mut rows) = (self.merge, positions.map_or(rows, |positions| positions.len() as u64));
        let mut chosen = chosen(group);
        if let Some((first, last)) = positions.and_then(|positions| positions.first().zip(positions.last())) {
            chosen += &format!(" AND \"#position\" BETWEEN {first} AND {last}");
        }
        let layout = self.staged.layouts.get(layout).cloned().unwrap_or_default();
        let statement = merge.sql.write(action, &layout, &chosen);
        let written = loop {
            let guarded = format!("SAVEPOINT pghaul_changes; {statement}; RELEASE pghaul_changes");
            let cause = match merge.session.simple_query(&guarded).await {
                Ok(answer) => break rows_affected(&answer),
                Err(cause) if cause.as_db_error().and_then(is_about_a_row) == Some(true) => cause,
                Err(cause) => return Err(refused_if_misspelt(cause.into())),
            };
            merge.execute("ROLLBACK TO pghaul_changes; RELEASE pghaul_changes").await?;
            let error = Error::from(cause).with_kind(ErrorKind::BadData);
            let may_have_raced = action == Action::Insert && error.sqlstate() == Some(UNIQUE_VIOLATION);
            match if may_have_raced { self.move_overtaken(action, &chosen).await? } else { 0 } {
                0 => return Ok(Err(error)),
                moved => rows = rows.saturating_sub(moved),
            }
        };
        if written < rows && action == Action::Update {
            rows = rows.saturating_sub(self.move_overtaken(action, &chosen).await?);
        }
        self.passed_over += rows.saturating_sub(written);
        let counts = &mut self.outcome.counts;
        *match action {
            Action::Delete => &mut counts.rows_deleted,
            Action::Update => &mut counts.rows_updated,
            Action::Insert => &mut counts.rows_inserted,
        } += written;
        Ok(Ok(()))
    }

    async fn move_overtaken(&mut self, action: Action, chosen: &str) -> Result<u64> {
        let moved = self.merge.execute(&self.merge.sql.overtaken(action, chosen, self.next_round)).await?;
        self.outcome.overtaken += moved;
        Ok(moved)
    }

    async fn sift_all(&mut self, group: Group) -> Result<()> {
        let (merge, changes) = (self.merge, &self.merge.sql.changes);
        merge
            .execute(&format!(
                "CREATE INDEX IF NOT EXISTS {}_position ON {changes} (\"#position\")",
                changes.name
            ))
            .await?;
        let query = format!(
            "SELECT \"#position\" FROM {changes} WHERE {} AND \"#position\" > $1 ORDER BY 1 LIMIT {PAGE_ROWS}",
            chosen(group)
        );
        let mut after = -1i64;
        loop {
            let page = merge
                .session
                .query_typed_one(&format!("SELECT ARRAY({query})"), &[(&after, Type::INT8)])
                .await?;
            let positions: Vec<i64> = page.try_get(0)?;
            let Some(last) = positions.last() else { return Ok(()) };
            after = *last;
            self.sift(group, &positions).await?;
        }
    }

    async fn sift(&mut self, group: Group, mut positions: &[i64]) -> Result<()> {
        // One of the next `suspects` rows is bad.
        let (mut stride, mut suspects) = (positions.len(), 0usize);
        let mut since_refusal = 0;
        while let Some(&first) = positions.first() {
            let count = if suspects > 0 { suspects.div_ceil(2) } else { stride.min(positions.len()) };
            let (part, rest) = positions.split_at(count);
            match self.attempt(group, Some(part)).await? {
                Ok(()) => {
                    (positions, since_refusal) = (rest, since_refusal + count);
                    (stride, suspects) = (stride.saturating_mul(2), suspects.saturating_sub(count));
                }
                Err(_) if count > 1 => suspects = count,
                Err(error) => {
                    self.postpone_or_refuse(group, first, error).await?;
                    // The next bad row is likely about as far away as this one was.
                    (positions, stride, suspects, since_refusal) = (rest, since_refusal / 2 + 1, 0, 0);
                }
            }
        }
        Ok(())
    }

    async fn postpone_or_refuse(&mut self, group: Group, position: i64, error: Error) -> Result<()> {
        if !self.merge.plan.table.references_itself || error.sqlstate() != Some(FOREIGN_KEY_VIOLATION) {
            return self.refuse(position, error).await;
        }
        if self.postponed.len() >= MAX_POSTPONED {
            return Err(
                error.with_hint("too many rows come before the rows that they refer to; sort the input")
            );
        }
        self.postponed.push((group, position, error));
        Ok(())
    }

    /// Tries again for as long as some row gets through. From the last, chains resolve in few rounds.
    async fn retry_postponed(&mut self) -> Result<()> {
        loop {
            let waiting = std::mem::take(&mut self.postponed);
            let count = waiting.len();
            for (group, position, _) in waiting.into_iter().rev() {
                if let Err(error) = self.attempt(group, Some(&[position])).await? {
                    self.postponed.push((group, position, error));
                }
            }
            if self.postponed.len() == count {
                break;
            }
        }
        self.postponed.sort_by_key(|(_, position, _)| *position);
        for (_, position, error) in std::mem::take(&mut self.postponed) {
            self.refuse(position, error).await?;
        }
        Ok(())
    }

    /// Fails unless the user allows one more reject.
    async fn refuse(&mut self, position: i64, error: Error) -> Result<()> {
        let Merge { run, session, sql, .. } = *self.merge;
        let query = format!("SELECT \"#line\", \"#original\" FROM {} WHERE \"#position\" = $1", sql.changes);
        let row = session.query_typed_one(&query, &[(&position, Type::INT8)]).await?;
        let from = self.staged.input_at(position)?.clone();
        let error = error.at(from.name.line(row.try_get::<_, i64>(0)?.unsigned_abs()));
        run.rejects.set_aside(Reject { error, original: row.try_get(1)?, from })?;
        self.outcome.refused.push(position);
        self.outcome.counts.rows_rejected += 1;
        Ok(())
    }
}

fn chosen(group: Group) -> String {
    format!("\"#action\" = '{}' AND \"#layout\" = {}", group.action.label(), group.layout)
}
