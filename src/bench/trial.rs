//! One timed run of one strategy: from the sample's file to committed rows in an empty table.

use std::num::NonZeroU16;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::SinkExt;

use super::insert::Inserter;
use super::results::Timing;
use super::sample::Sample;
use super::{Strategy, fresh_run};
use crate::format::CHUNK_BYTES;
use crate::load::{Flow, Observer, Run, append, rebuild};
use crate::map::Shape;
use crate::model::{Column, Reporter, Result};
use crate::options::{Format, LoadOptions, ReadingOptions};
use crate::pg::connect::{Server, Session};
use crate::pg::name::ident_list;
use crate::pg::table::Table;
use crate::pipeline::Readers;
use crate::plan::{self, Plan};
use crate::source::Origin;

pub struct Trials {
    pub server: Server,
    /// For the strategies that use one connection. It alone can see a temporary table.
    pub session: Session,
    pub sample: Sample,
    /// Loads the sample into the scratch table.
    pub plan: Plan,
    /// Some of the sample's values need the server's parser.
    pub needs_text: bool,
    observer: Observer,
}

impl Trials {
    /// `of_input` is the plan that the sample was taken with, and `table` the finished scratch table.
    pub async fn new(
        server: Server,
        session: Session,
        sample: Sample,
        (of_input, table): (Plan, Table),
        observer: Observer,
    ) -> Result<Self> {
        let reading = ReadingOptions {
            format: Some(Format::Csv),
            strict: true,
            skip_lines: Some(1),
            no_header: true,
            columns: sample.columns.clone(),
            max_record_size: Some(u64::MAX),
            ..ReadingOptions::default()
        };
        let inputs =
            plan::find_inputs(&[Origin::object(sample.object())], &reading, &Reporter::silent()).await?;
        let options = LoadOptions { reading, ..LoadOptions::new(table.name.to_string()) };
        let shape = Shape::new(&table.columns, &options)?;
        let readers = Arc::new(Readers::new(inputs, options.reading.clone(), shape.evidence()));
        let plan =
            Plan { options, table: Arc::new(table), readers, shape, one_transaction: None, ..of_input };

        let flow = Flow::start(&fresh_run(&plan, &observer), &plan, plan.encoding_settings(false))?;
        while flow.batches.text_rows() == 0 && flow.batches.next().await?.is_some() {}
        Ok(Self { server, session, sample, needs_text: flow.batches.text_rows() > 0, plan, observer })
    }

    /// The columns of the sample.
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.plan.table.columns.iter().filter(|column| self.sample.columns.contains(&column.name))
    }

    pub async fn run(&self, strategy: Strategy, budget: Duration) -> Result<Timing> {
        let (session, plan, table) = (&self.session, &self.plan, &self.plan.table.name);
        let run = fresh_run(plan, &self.observer);
        let inserter = match strategy.is_pghaul() || strategy == Strategy::CsvCopy {
            true => None,
            false => Some(Inserter::prepare(self, strategy).await?),
        };

        let wal_before = self.wal_position().await;
        let started = Instant::now();
        let rows = match inserter {
            Some(inserter) => inserter.run(&run, started.checked_add(budget)).await?,
            None => self.copy(&run, strategy).await?,
        };
        let seconds = started.elapsed().as_secs_f64();
        let wal_bytes =
            self.wal_position().await.zip(wal_before).map(|(after, before)| after.saturating_sub(before));

        session.begin(&plan.setup).await?;
        super::spell_values_exactly(session).await?;
        self.sample.verify(session, table, rows).await?;
        session.batch_execute(&format!("TRUNCATE {table} RESTART IDENTITY")).await?;
        session.commit().await?;
        Ok(Timing { rows, seconds, wal_bytes })
    }

    /// Gives the number of rows that must have arrived: all.
    async fn copy(&self, run: &Run, strategy: Strategy) -> Result<u64> {
        let (session, plan) = (&self.session, &self.plan);
        match strategy {
            Strategy::ParallelCopy { jobs } => {
                append::without_journal(run, &self.server, &self.with_jobs(jobs)).await?
            }
            Strategy::RebuildIndexes { jobs } => {
                rebuild::without_journal(run, &self.server, &self.with_jobs(jobs)).await?
            }
            _ => {
                session.begin(&plan.setup).await?;
                match strategy {
                    Strategy::CsvCopy => self.copy_csv().await?,
                    _ => drop(append::within(run, &self.with_jobs(1), session).await?),
                }
                session.commit().await?;
            }
        }
        Ok(self.sample.rows())
    }

    fn with_jobs(&self, jobs: usize) -> Plan {
        let mut plan = Plan { jobs, ..self.plan.clone() };
        plan.options.speed.jobs = u16::try_from(jobs).ok().and_then(NonZeroU16::new);
        plan
    }

    async fn copy_csv(&self) -> Result<()> {
        let (table, columns, csv) =
            (&self.plan.table.name, ident_list(&self.sample.columns), &self.sample.csv);
        let statement = format!("COPY {table} ({columns}) FROM STDIN (FORMAT csv, HEADER)");
        let mut sink = pin!(self.session.copy_in(&statement).await?);
        for offset in (0..csv.size()).step_by(CHUNK_BYTES) {
            let mut chunk = vec![0; (csv.size() - offset).min(CHUNK_BYTES as u64) as usize];
            csv.read_exact_at(&mut chunk, offset)?;
            sink.feed(Bytes::from(chunk)).await?;
        }
        sink.finish().await?;
        Ok(())
    }

    /// `None` where the server has no such function, as on Aurora.
    async fn wal_position(&self) -> Option<u64> {
        let row =
            self.session.query_typed_one(include_str!("../../sql/bench/wal_position.sql"), &[]).await.ok()?;
        row.try_get::<_, i64>(0).ok().map(i64::unsigned_abs)
    }
}
