//! Applies only the differences between an input and a table, in one transaction.
//!
//! Rows go to a temporary table, the stage. The server then works out which of them change the
//! table, and writes those. Of a large snapshot, `compare` lets only the rows that may differ get that far.

mod apply;
mod columns;
mod compare;
mod deletes;
mod distinct;
mod sql;
mod stage;
mod write;

use tokio_postgres::SimpleQueryMessage;
use tokio_postgres::types::Type;

use self::columns::Columns;
use self::sql::{Layout, Sql};
use self::stage::Stage;
use super::journaled::{self, Apply, Feed};
use super::{Flow, Run, advance_sequences, analyze_if_changed};
use crate::copy::{Written, refused_if_misspelt};
use crate::model::{Counts, Error, Result};
use crate::pg::connect::{Server, Session};
use crate::pg::table::TableKind;
use crate::pipeline::EncodingSettings;
use crate::plan::Plan;

const SETTINGS: [(&str, &str); 4] = [
    // Compiling takes longer than most of these statements run.
    ("jit", "off"),
    // At the stock price, a few changes make the planner read a whole table rather than its index.
    ("random_page_cost", "0.5"),
    ("work_mem", "32MB"),
    // For the temporary tables, a rough picture will do.
    ("default_statistics_target", "2"),
];

/// Also serves `--dry-run`.
pub async fn load(run: &Run, server: &Server, plan: &Plan) -> Result<()> {
    let (commits, rows) = (&plan.options.commits, &plan.options.rows);
    if commits.commit_every.is_some() && rows.newer.is_some() && rows.delete_when.is_some() {
        return Err(Error::refused("--commit-every can't go with both --newer and --delete-when")
            .with_detail("an older row in a later batch would bring a deleted key back"));
    }
    let session = run.begin(server, &plan.setup).await?;
    if (commits.commit_every.is_some() || commits.once || commits.restart) && !plan.options.dry_run {
        let sql = run.interruptible(prepare(plan, &session)).await?.0;
        session.rollback().await?;
        drop(session);
        return journaled::load(run, server, plan, &Journaled { server, sql }).await;
    }
    let merged = run.interruptible(whole(run, plan, &session, Some(server))).await;
    if plan.options.dry_run {
        session.abort().await;
        run.reporter.notice("not checked without writing: the table's constraints and triggers");
        return merged.map(|counts| run.record(counts));
    }
    let counts = run.conclude(session, merged).await?;
    run.record(counts);
    analyze_if_changed(run, server, plan, counts.rows_inserted + counts.rows_updated + counts.rows_deleted)
        .await;
    Ok(())
}

/// Merges inside the caller's transaction, over that connection alone. In a dry run it only counts.
pub async fn within(run: &Run, plan: &Plan, session: &Session) -> Result<Counts> {
    whole(run, plan, session, None).await
}

/// With `server`, it may use further connections.
async fn whole(run: &Run, plan: &Plan, session: &Session, server: Option<&Server>) -> Result<Counts> {
    let (sql, layout) = prepare(plan, session).await?;
    let merge = Merge::new(run, plan, session, &sql, server);
    let settings = stage::settings(plan, &sql);
    let mut stage = merge.open().await?;
    let (flow, compared) = if let Some(obstacle) = compare::obstacle(&merge, &layout) {
        run.reporter.detail(format!("staging every row, since {obstacle}"));
        let flow = Flow::start(run, plan, settings)?;
        Box::pin(stage.fill(&flow.batches, || flow.batches.next())).await?;
        merge.keep_writers_out().await?;
        (flow, None)
    } else {
        merge.keep_writers_out().await?;
        let (flow, compared) =
            Box::pin(compare::stage_differences(&merge, &mut stage, settings, layout)).await?;
        (flow, Some(compared))
    };

    // A load that is over its budget of rejects shouldn't write first.
    run.rejects.settle(flow.batches.counts().rows_read)?;
    let fates = merge.finish(&flow, stage, compared).await?;
    let written = Written { stored: fates.accounted() - fates.rows_skipped, dropped: fates.rows_skipped };
    let Counts { rows_read, rows_skipped, rows_rejected, .. } = flow.settle(run, written)?;
    Ok(Counts { rows_read, rows_skipped, rows_rejected, ..fates })
}

/// Checks the key, also against the first input, whose layout it gives.
async fn prepare(plan: &Plan, session: &Session) -> Result<(Sql, Layout)> {
    let sql = Sql::new(plan, Columns::read(session, plan).await?);
    let (_, (_, destination)) = plan.peek_mapping(0, stage::settings(plan, &sql)).await?;
    let layout = destination.filled.clone();
    if !layout.is_empty() {
        sql.columns.check_filled(&layout)?;
    }
    Ok((sql, layout))
}

/// A merge under `--once` or `--commit-every`.
struct Journaled<'a> {
    server: &'a Server,
    sql: Sql,
}

impl Apply for Journaled<'_> {
    async fn whole(&self, run: &Run, plan: &Plan, session: &Session) -> Result<Counts> {
        whole(run, plan, session, Some(self.server)).await
    }

    fn batch_settings(&self, plan: &Plan) -> EncodingSettings {
        stage::settings(plan, &self.sql)
    }

    async fn batch(&self, run: &Run, plan: &Plan, session: &Session, feed: &Feed<'_>) -> Result<Counts> {
        let merge = Merge::new(run, plan, session, &self.sql, Some(self.server));
        let mut stage = merge.open().await?;
        Box::pin(stage.fill(&feed.flow.batches, || feed.next())).await?;
        merge.keep_writers_out().await?;
        merge.finish(feed.flow, stage, None).await
    }
}

/// One transaction's merge.
struct Merge<'a> {
    run: &'a Run,
    plan: &'a Plan,
    session: &'a Session,
    sql: &'a Sql,
    /// Where to get further connections, if there may be any.
    spare: Option<&'a Server>,
}

impl<'a> Merge<'a> {
    fn new(
        run: &'a Run,
        plan: &'a Plan,
        session: &'a Session,
        sql: &'a Sql,
        server: Option<&'a Server>,
    ) -> Self {
        // Behind a pooler, a second connection might not come until the first is given back.
        let spare = server.filter(|server| plan.jobs > 1 && !server.is_pooled());
        Self { run, plan, session, sql, spare }
    }

    async fn open(&self) -> Result<Stage<'_>> {
        // Checks the scope and the right to read, and keeps DDL away from here on.
        let probe = format!("SELECT {} FROM {} WHERE {}", self.sql.key(), self.sql.table, self.sql.scope);
        self.session.prepare(&probe).await.map_err(|cause| {
            let error = Error::from(cause);
            match error.sqlstate() {
                Some("42703") => refused_if_misspelt(error).with_hint("--scope names the table's columns"),
                _ => refused_if_misspelt(error),
            }
        })?;
        Stage::create(self).await
    }

    /// Without a unique index, nothing else would stop another writer from adding one of our new keys.
    async fn keep_writers_out(&self) -> Result<()> {
        let table = &self.plan.table;
        if self.sql.columns.is_key_unique || self.plan.options.dry_run || table.kind == TableKind::Foreign {
            return Ok(());
        }
        self.notice_once("no unique index covers the key, so other writers wait for this load".to_owned());
        self.execute(&format!("LOCK TABLE {} IN SHARE ROW EXCLUSIVE MODE", table.name)).await.map(drop)
    }

    /// Applies the stage, and gives the fates of the rows that weren't rejected.
    async fn finish(
        &self,
        flow: &Flow,
        stage: Stage<'_>,
        compared: Option<deletes::Compared>,
    ) -> Result<Counts> {
        let before = self.tune(SETTINGS.map(|(_, value)| value.to_owned()).to_vec()).await?;
        if flow.policy.checks_at_once {
            self.execute("SET CONSTRAINTS ALL IMMEDIATE").await?;
        }
        let staged = stage.into_staged();
        // Boxed, or the depth of the future would pass the compiler's limit in our callers.
        let fates = Box::pin(apply::apply(self, &staged, compared)).await?;
        self.tune(before).await?;
        if fates.rows_inserted + fates.rows_updated > 0 && !self.plan.options.dry_run {
            advance_sequences(self.run, self.plan, &flow.encoding, &[self.session]).await?;
        }
        Ok(Counts { rows_rejected: 0, ..fates })
    }

    /// Only the first batch says it.
    fn notice_once(&self, text: String) {
        if self.run.recorded().rows_read == 0 {
            self.run.reporter.notice(text);
        }
    }

    /// Gives `SETTINGS` these values, and returns the ones that they had.
    async fn tune(&self, values: Vec<String>) -> Result<Vec<String>> {
        let names = SETTINGS.map(|(name, _)| name).to_vec();
        let parameters = [(&names as _, Type::TEXT_ARRAY), (&values as _, Type::TEXT_ARRAY)];
        let rows = self.session.query_typed(include_str!("../../../sql/merge/tune.sql"), &parameters).await?;
        rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    /// Gives the number of rows that the statements wrote.
    async fn execute(&self, statements: &str) -> Result<u64> {
        let answer = self.session.simple_query(statements).await;
        Ok(rows_affected(&answer.map_err(|cause| refused_if_misspelt(cause.into()))?))
    }

    async fn count(&self, from: &str) -> Result<u64> {
        let row = self.session.query_typed_one(&format!("SELECT count(*) FROM {from}"), &[]).await?;
        Ok(row.try_get::<_, i64>(0)?.unsigned_abs())
    }
}

fn rows_affected(answer: &[SimpleQueryMessage]) -> u64 {
    let rows = |message: &SimpleQueryMessage| match message {
        SimpleQueryMessage::CommandComplete(rows) => *rows,
        _ => 0,
    };
    answer.iter().map(rows).sum()
}
