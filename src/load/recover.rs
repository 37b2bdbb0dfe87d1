//! `pghaul status` and `pghaul recover`: the role's runs, and cleaning up after those that died.

use std::time::Duration;

use serde::Serialize;

use super::Run;
use super::journaled::{self, DYING, Life, seize_if_dead};
use super::rebuild::{Restorer, forget};
use crate::journal::{Entry, Journal, State, Ticket, Way, holders, lock_table};
use crate::model::{Error, Result, counted};
use crate::pg::connect::{Server, Session, Setup};
use crate::pg::name::TableName;
use crate::pg::table::Table;
use crate::plan::default_jobs;

/// A table that `--create` is filling has no lock between its transactions, so it is looked at twice.
const SECOND_LOOK: Duration = Duration::from_secs(1);

#[derive(Serialize)]
pub struct RunStatus {
    pub id: String,
    pub table: String,
    /// running, unfinished, finished, failed or forgotten
    pub state: &'static str,
    pub mode: String,
    pub way: Way,
    pub first_input: String,
    pub inputs: usize,
    pub rows_committed: u64,
    pub indexes_off: Vec<String>,
    pub started: String,
    pub last_activity: String,
    pub error: Option<String>,
}

/// The newest first.
pub async fn status(server: &Server, table: Option<&str>) -> Result<Vec<RunStatus>> {
    let session = server.session().await?;
    let mut statuses = Vec::new();
    for mut entry in entries(&session, table).await? {
        let mut is_alive = false;
        if !entry.state.has_ended() {
            is_alive = !holders(&session, entry.id).await?.is_empty();
            if !is_alive && entry.request.is_pooled {
                is_alive = journaled::watch(&session, &entry, Duration::ZERO).await?.is_some();
            }
            // It may have ended since it was read.
            entry = entry.refresh(&session).await?.unwrap_or(entry);
        }
        statuses.push(describe(entry, is_alive));
    }
    Ok(statuses)
}

fn describe(entry: Entry, is_alive: bool) -> RunStatus {
    let time =
        |ms| jiff::Timestamp::from_millisecond(ms).map(|time| format!("{time:.0}")).unwrap_or_default();
    let created =
        entry.dropped.iter().flat_map(|dropped| &dropped.steps).filter_map(|step| step.creates.as_ref());
    let mut indexes_off: Vec<String> = created.map(|created| created.name.clone()).collect();
    indexes_off.sort();
    indexes_off.dedup();
    RunStatus {
        id: format!("{:016x}", entry.id),
        table: entry.table_name,
        state: match entry.state {
            state if state.has_ended() => state.name(),
            _ if is_alive => "running",
            State::Loaded if entry.dropped.is_none() => State::Finished.name(),
            _ => "unfinished",
        },
        mode: entry.request.mode,
        way: entry.request.way,
        first_input: entry.request.first_input,
        inputs: entry.request.input_count,
        rows_committed: entry.records,
        indexes_off,
        started: time(entry.started_ms),
        last_activity: time(entry.latest_ms),
        error: entry.error,
    }
}

async fn entries(session: &Session, table: Option<&str>) -> Result<Vec<Entry>> {
    let oid = match table {
        Some(table) => Some(Table::get(session, table).await?.oid),
        None => None,
    };
    let mut entries = Vec::new();
    for journal in Journal::all(session).await? {
        entries.extend(journal.runs(session, None).await?);
    }
    entries.retain(|entry| oid.is_none_or(|oid| oid == entry.table));
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.started_ms));
    Ok(entries)
}

pub struct Recovery<'a> {
    pub run: &'a Run,
    pub server: &'a Server,
    pub setup: Setup,
    /// Only this table's runs.
    pub table: Option<&'a str>,
    /// Gives the runs up, and prints what would have restored their indexes.
    pub forgets: bool,
}

impl Recovery<'_> {
    /// Says in `done` what it did. One table's failure doesn't stop it, and is returned at the end.
    pub async fn recover(&self, done: &mut Vec<String>) -> Result<()> {
        let entries = entries(&self.server.session().await?, self.table).await?;
        let mut failure = None;
        for entry in entries.iter().filter(|entry| !entry.state.has_ended()) {
            let outcome = self.run.interruptible(self.recover_run(entry)).await;
            let said = outcome.unwrap_or_else(|error| {
                let said = format!("could not be recovered: {error}");
                failure.get_or_insert(error);
                Some(said)
            });
            done.extend(said.map(|said| format!("{}: {said}", entry.table_name)));
        }
        if self.table.is_none() {
            self.run.interruptible(self.drop_working_tables(done)).await?;
        }
        failure.map_or(Ok(()), Err)
    }

    async fn recover_run(&self, entry: &Entry) -> Result<Option<String>> {
        let (run, server) = (self.run, self.server);
        let session = run.begin(server, &self.setup).await?;
        lock_table(&session, entry.table).await?;
        let Life::Dead(entry) = seize_if_dead(&session, entry, DYING).await? else {
            return Ok(Some("a run is alive, and was left alone".to_owned()));
        };
        let rows = counted(entry.records, "row");
        let resumable =
            format!("{rows} are committed; the same command loads the rest, and --restart forgets the run");
        let Some(dropped) = entry.dropped.as_ref().filter(|_| entry.has_table && !self.forgets) else {
            let said = if !entry.has_table || self.forgets {
                forget(&session, &entry).await?;
                let steps =
                    entry.dropped.iter().flat_map(|dropped| &dropped.steps).filter(|_| entry.has_table);
                steps.for_each(|step| {
                    run.reporter.notice(format!("not restored: BEGIN; {}; COMMIT;", step.sql))
                });
                Some(format!("forgot an unfinished run, which had committed {rows}"))
            } else if entry.commits == 0 {
                entry.end(&session, State::Failed).await?;
                Some("closed a run that died before it had committed anything".to_owned())
            } else {
                (entry.state == State::Open).then_some(resumable)
            };
            return run.conclude(session, Ok(said)).await;
        };

        let table = Table::find(&session, &entry.table_name).await?.filter(|table| table.oid == entry.table);
        let table = table.ok_or_else(|| {
            Error::refused(format!("{} was renamed while its indexes were off", entry.table_name))
                .with_hint("give it its name back, or give the run up with --forget")
        })?;
        let ticket = Ticket::take_over(&session, &entry, server.is_pooled()).await;
        let ticket = run.conclude(session, ticket).await?;
        let restorer = Restorer::new(
            run,
            server,
            (&self.setup, default_jobs(server)),
            Some(&ticket),
            dropped,
            table.name.to_string(),
        );
        let said = match restorer.restore().await {
            Ok(()) if entry.commits == 0 => "no row had been committed".to_owned(),
            Ok(()) if entry.state == State::Loaded => format!("all {rows} are loaded"),
            Ok(()) => resumable,
            Err(error) if restorer.blames_rows(&error) => {
                restorer.undo().await?;
                let keys = error.detail().map(|detail| format!(" ({detail})")).unwrap_or_default();
                format!("the table is empty again, since {error}{keys}")
            }
            Err(error) => return Err(error),
        };
        let session = run.begin(server, &self.setup).await?;
        session.batch_execute(&format!("ANALYZE {}", table.name)).await?;
        let noted = ticket.set_error(&session, "it died, and pghaul recover restored its indexes").await;
        run.conclude(session, noted).await?;
        Ok(Some(format!("restored the indexes; {said}")))
    }

    async fn drop_working_tables(&self, done: &mut Vec<String>) -> Result<()> {
        let session = self.run.begin(self.server, &self.setup).await?;
        let first = working_tables(&session).await?;
        if !first.is_empty() {
            tokio::time::sleep(SECOND_LOOK).await;
        }
        let mut dropped = Vec::new();
        for table in working_tables(&session).await?.into_iter().filter(|table| first.contains(table)) {
            session.batch_execute(&format!("DROP TABLE IF EXISTS {table}")).await?;
            dropped.push(format!(
                "{}: dropped this table, which --create was filling when it died",
                table.shown()
            ));
        }
        done.extend(self.run.conclude(session, Ok(dropped)).await?);
        Ok(())
    }
}

async fn working_tables(session: &Session) -> Result<Vec<TableName>> {
    let rows = session.query_typed(include_str!("../../sql/journal/working_tables.sql"), &[]).await?;
    let name = |row: &tokio_postgres::Row| {
        Ok(TableName::new(row.try_get::<_, &str>("schema")?, row.try_get::<_, &str>("name")?))
    };
    rows.iter().map(name).collect()
}
