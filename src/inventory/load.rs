//! `inventory load`: whether a report is due, and how it gets into the table.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::field::{BUCKET, KEY, REPORT_DATE};
use super::partition;
use super::report::Report;
use super::table::{HeldReport, InventoryTable, rows_of, take_turn};
use crate::load::{Failure, Observer, Run, Summary, analyze_if_changed, append};
use crate::model::{Counts, Error, Result};
use crate::options::{Assignment, Format, LoadOptions, parse_count, parse_duration};
use crate::pg::connect::{ConnectOptions, Server, Session, Setup};
use crate::pg::name::{Literal, TableName};
use crate::pipeline::blocking;
use crate::plan::{self, Plan};

#[derive(clap::Args, Clone, Debug)]
pub struct InventoryOptions {
    /// An inventory configuration's folder, for its newest complete report, or one manifest.json; a path or an s3:// URL
    pub location: PathBuf,

    /// The table, which is created if it is missing
    #[arg(short, long)]
    pub table: String,

    /// Keep the bucket's other reports, each under its report_date
    #[arg(long)]
    pub keep_history: bool,

    /// Read a public bucket without credentials
    #[arg(long)]
    pub anonymous: bool,

    /// How many connections write [default: as for load]
    #[arg(short, long, value_name = "N", value_parser = parse_count::<NonZeroU16>)]
    pub jobs: Option<NonZeroU16>,

    /// Give up after waiting this long for a lock [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub lock_timeout: Option<Duration>,
}

/// The report that a load found.
#[derive(Serialize)]
pub struct Loaded {
    pub manifest: String,
    pub bucket: String,
    pub report_date: String,
    pub already_loaded: bool,
}

pub async fn load(
    connection: &ConnectOptions,
    options: &InventoryOptions,
    observer: Observer,
) -> (Result<Summary, Failure>, Option<Loaded>) {
    let mut base = LoadOptions::new(&options.table);
    (base.speed.jobs, base.speed.lock_timeout) = (options.jobs, options.lock_timeout);
    let run = Run::new(&base, observer);
    let mut loaded = None;
    let result = async {
        let (location, anonymous, reporter) =
            (options.location.clone(), options.anonymous, run.reporter.clone());
        let report =
            run.interruptible(blocking(move || Report::find(&location, anonymous, &reporter))).await?;
        let loaded = loaded.insert(Loaded {
            manifest: report.name.clone(),
            bucket: report.manifest.bucket.clone(),
            report_date: report.date.to_string(),
            already_loaded: false,
        });
        let server = run.interruptible(Server::connect(connection, &run.reporter)).await?;
        let setup = Setup { lock_timeout: base.speed.lock_wait(), time_zone: None };
        let load =
            Load { run: &run, server: &server, setup, base, report, keep_history: options.keep_history };
        loaded.already_loaded = server.guard(load.execute()).await? == Outcome::AlreadyLoaded;
        Ok(())
    };
    (run.outcome(result.await), loaded)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Loaded,
    AlreadyLoaded,
}

/// One report on its way into one table.
pub(super) struct Load<'a> {
    pub run: &'a Run,
    pub server: &'a Server,
    pub setup: Setup,
    pub base: LoadOptions,
    pub report: Report,
    keep_history: bool,
}

impl Load<'_> {
    async fn execute(&self) -> Result<Outcome> {
        let (run, session) = (self.run, self.run.begin(self.server, &self.setup).await?);
        let table = run.interruptible(InventoryTable::find(&session, &self.base.table)).await?;
        if let Some(table) = &table {
            run.set_table(&table.name);
            if run.interruptible(self.superseded(&session, table)).await?.is_none() {
                return session.rollback().await.map(|()| Outcome::AlreadyLoaded);
            }
        }
        let Report { manifest, date, .. } = &self.report;
        run.reporter.notice(format!("loading the report of {date} for bucket {}", manifest.bucket));
        match table {
            Some(table) if !table.has_report_partitions => {
                session.rollback().await?;
                drop(session);
                self.fill_ordinary(&table).await
            }
            table => partition::load(self, session, table.as_ref()).await,
        }
    }

    /// The held reports that this one replaces. `None` if the table already has it.
    pub async fn superseded(
        &self,
        session: &Session,
        table: &InventoryTable,
    ) -> Result<Option<Vec<HeldReport>>> {
        let Report { manifest, date, .. } = &self.report;
        let mut held = table.reports(session, Some(&manifest.bucket)).await?;
        if let Some(same) = held.iter().find(|held| held.date == *date) {
            let comment = same.partition.as_ref().and_then(|(_, comment)| comment.as_deref());
            // Someone may have emptied the table since.
            let query = format!("SELECT FROM {} WHERE {} LIMIT 1", table.name, rows_of(&same.bucket, *date));
            let has_rows = session.query_typed_opt(&query, &[]).await?.is_some();
            if (has_rows || manifest.files.is_empty()) && !partition::is_of_other_files(comment, manifest) {
                return Ok(None);
            }
        }
        if self.keep_history {
            held.retain(|held| held.date == *date);
        } else if let Some(newer) = held.last().filter(|newest| newest.date > *date) {
            let (table, bucket, newer) = (table.name.shown(), &manifest.bucket, newer.date);
            return Err(Error::refused(format!(
                "{table} holds a newer report for bucket {bucket}, of {newer}"
            ))
            .with_hint(format!("pass --keep-history to add the one of {date} beside it")));
        }
        Ok(Some(held))
    }

    /// Reads the report's files into `table`. `None` if there are none, as for an empty bucket.
    pub async fn plan(&self, table: &TableName, mut options: LoadOptions) -> Result<Option<Plan>> {
        let Report { manifest, origins, .. } = &self.report;
        if origins.is_empty() {
            return Ok(None);
        }
        options.table = table.to_string();
        let reading = &mut options.reading;
        (reading.format, reading.timezone) = (Some(manifest.format), Some("UTC".to_owned()));
        if manifest.format == Format::Csv {
            (reading.no_header, reading.delimiter) = (true, Some(b','));
            reading.columns = manifest.columns.clone();
            reading.inventory_key = manifest.columns.iter().position(|column| column == KEY);
        }
        let inputs = plan::find_inputs(origins, &options.reading, &self.run.reporter).await?;
        Plan::make(self.server, inputs, &options, &self.run.reporter).await.map(Some)
    }

    /// Deletes the bucket's rows that this report replaces, and counts them.
    pub async fn delete_superseded(&self, session: &Session, table: &TableName) -> Result<u64> {
        let Report { manifest, date, .. } = &self.report;
        let rows = match self.keep_history {
            true => rows_of(&manifest.bucket, *date),
            false => format!("{BUCKET} = {}", Literal(&manifest.bucket)),
        };
        Ok(session.execute_typed(&format!("DELETE FROM {table} WHERE {rows}"), &[]).await?)
    }

    /// A table that the user made takes the report in one transaction.
    async fn fill_ordinary(&self, table: &InventoryTable) -> Result<Outcome> {
        let (run, mut options) = (self.run, self.base.clone());
        options
            .shaping
            .set
            .push(Assignment { column: REPORT_DATE.into(), value: self.report.date.to_string() });
        options.shaping.ignore =
            self.report.manifest.columns.iter().filter(|column| !table.has(column)).cloned().collect();
        if !options.shaping.ignore.is_empty() {
            let skipped = options.shaping.ignore.join(", ");
            run.reporter.notice(format!("skipped, since the table has no such column: {skipped}"));
        }
        let plan = run.interruptible(self.plan(&table.name, options)).await?;
        let session = run.begin(self.server, &self.setup).await?;
        let replaced = run.interruptible(async {
            take_turn(&session, &table.name).await?;
            if self.superseded(&session, table).await?.is_none() {
                return Ok(None);
            }
            let rows_deleted = self.delete_superseded(&session, &table.name).await?;
            let Some(plan) = &plan else { return Ok(Some(Counts { rows_deleted, ..Counts::default() })) };
            let counts = append::within(run, plan, &session).await?;
            self.check_bucket(&session, &table.name, counts.rows_inserted).await?;
            Ok(Some(Counts { rows_deleted, ..counts }))
        });
        let replaced = replaced.await;
        let Some(counts) = run.conclude(session, replaced).await? else { return Ok(Outcome::AlreadyLoaded) };
        run.record(counts);
        if let Some(plan) = &plan {
            analyze_if_changed(run, self.server, plan, counts.rows_inserted).await;
        }
        Ok(Outcome::Loaded)
    }

    /// Rows of another bucket would never be replaced.
    async fn check_bucket(&self, session: &Session, table: &TableName, inserted: u64) -> Result<()> {
        let rows = rows_of(&self.report.manifest.bucket, self.report.date);
        let count =
            session.query_typed_one(&format!("SELECT count(*) FROM {table} WHERE {rows}"), &[]).await?;
        if count.try_get::<_, i64>(0)?.unsigned_abs() < inserted { Err(self.other_bucket()) } else { Ok(()) }
    }

    pub fn other_bucket(&self) -> Error {
        let bucket = &self.report.manifest.bucket;
        Error::bad_data(format!("the report lists objects of another bucket than its sourceBucket, {bucket}"))
    }
}
