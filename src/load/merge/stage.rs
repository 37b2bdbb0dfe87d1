//! Fills the temporary table from which the changes are worked out.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Merge;
use super::columns::Usage;
use super::distinct::DistinctKeys;
use super::sql::{Layout, Sql};
use crate::copy::{Policy, Rows, Statements, Target, Writer, Written};
use crate::map::{Fill, Source};
use crate::model::{Column, ColumnType, Error, Provenance, Reject, Result};
use crate::options::Mode;
use crate::pipeline::{Batch, Batches, EncodingSettings};
use crate::plan::Plan;

/// A position holds the record's number in this many bits, and the input's index above them.
const RECORD_BITS: u32 = 40;
/// The layout of the excerpt of a rejected row.
const REJECTED: i64 = -1;
/// How many excerpts wait before they are sent.
const WAITING_EXCERPTS: usize = 4096;

/// Orders the records of all inputs.
pub fn position(input: usize, record: u64) -> u64 {
    (input as u64) << RECORD_BITS | record
}

/// What the stage holds.
#[derive(Default)]
pub struct Staged {
    pub written: Written,
    pub layouts: Vec<Layout>,
    /// Rejected rows whose key is unknown.
    pub unreadable_keys: u64,
    /// It is certain that no key stands twice.
    pub has_distinct_keys: bool,
    inputs: HashMap<usize, Arc<Provenance>>,
}

impl Staged {
    pub fn input_at(&self, position: i64) -> Result<&Arc<Provenance>> {
        let input = self.inputs.get(&((position >> RECORD_BITS) as usize));
        input.ok_or_else(|| Error::bad_data("the stage holds a row of no input"))
    }
}

/// Counts the rows that the client or the stage has rejected.
#[derive(Default)]
struct Rejected {
    rows: AtomicU64,
    /// A stray quote may have made one such record of several rows, whose keys are then unknown.
    multiline: AtomicU64,
}

impl Rejected {
    fn note(&self, reject: &Reject) {
        let is_multiline = memchr::memchr2(b'\n', b'\r', reject.original.trim_ascii_end()).is_some();
        self.rows.fetch_add(1, Ordering::Relaxed);
        self.multiline.fetch_add(u64::from(is_multiline), Ordering::Relaxed);
    }
}

pub struct Stage<'a> {
    merge: &'a Merge<'a>,
    policy: Policy,
    writer: Option<Writer<'a>>,
    excerpts: Vec<Rows>,
    excerpts_sent: u64,
    rejected: Arc<Rejected>,
    keys: DistinctKeys,
    staged: Staged,
}

/// Points the pipeline at the stage.
pub fn settings(plan: &Plan, sql: &Sql) -> EncodingSettings {
    let (options, columns) = (&plan.options, &sql.columns);
    let mut settings = plan.encoding_settings(false);
    for (column, _) in &mut settings.shape.columns {
        let Some(own) = columns.all.iter().find(|own| own.name == column.name) else { continue };
        column.type_sql.clone_from(&own.base_type);
        column.not_null |= columns.is_key(&column.name);
    }
    let may_delete = options.rows.mode == Mode::Sync || options.rows.delete_when.is_some();
    let numbers = ["#position", "#line", "#layout"].map(|name| Column::new(name, ColumnType::Int8, "bigint"));
    settings.target = Target {
        added: numbers.into_iter().chain([Column::new("#original", ColumnType::Bytea, "bytea")]).collect(),
        excerpted: columns
            .key_names()
            .filter(|_| may_delete && settings.goes_past_bad_rows)
            .cloned()
            .collect(),
        ..Target::new(sql.stage.clone())
    };
    settings.is_text_only = false;
    settings
}

impl<'a> Stage<'a> {
    pub async fn create(merge: &'a Merge<'a>) -> Result<Self> {
        let Merge { run, plan, .. } = *merge;
        merge.execute(&merge.sql.create_stage()).await?;
        let rejected = Arc::new(Rejected::default());
        let statements = if plan.options.rejects.are_allowed() || plan.options.dry_run {
            let (rejects, rejected) = (run.rejects.clone(), rejected.clone());
            Statements::Sifted(Arc::new(move |reject| {
                rejected.note(&reject);
                rejects.set_aside(reject)
            }))
        } else if plan.shape.has_sql() {
            Statements::Replayable
        } else {
            Statements::Streamed
        };
        Ok(Self {
            merge,
            policy: Policy { statements, ..Policy::PLAIN },
            writer: None,
            excerpts: Vec::new(),
            excerpts_sent: 0,
            rejected,
            keys: DistinctKeys::new(plan, &merge.sql.columns),
            staged: Staged::default(),
        })
    }

    /// Stages what `next` gives, which it takes from `batches`.
    pub async fn fill<F>(&mut self, batches: &Batches, next: impl Fn() -> F) -> Result<()>
    where
        F: Future<Output = Result<Option<Batch>>>,
    {
        let end = loop {
            match next().await {
                Ok(Some(batch)) => {
                    batch.rejects.iter().for_each(|reject| self.rejected.note(reject));
                    self.write(batch.rows).await.map_err(|error| batches.fail(error))?;
                }
                end => break end,
            }
        };
        // Also after an error: the rows under way may hold an earlier one.
        self.flush().await.map_err(|error| batches.fail(error))?;
        end.map(drop)
    }

    pub async fn write(&mut self, parts: Vec<Rows>) -> Result<()> {
        for rows in parts {
            if rows.destination.is_excerpt {
                self.excerpts.push(rows);
                continue;
            }
            let layout = self.layout_of(&rows)?;
            self.staged.inputs.entry(rows.from.name.index()).or_insert_with(|| rows.from.clone());
            self.keys.note(&rows, &self.merge.sql.columns);
            let writer =
                self.writer.get_or_insert_with(|| Writer::new(self.merge.session, self.policy.clone()));
            writer.write(extended(&rows, layout)).await?;
            self.excerpts.extend(writer.take_excerpts());
        }
        let waiting: usize = self.excerpts.iter().map(|rows| rows.ends.len()).sum();
        if waiting >= WAITING_EXCERPTS { self.flush().await } else { Ok(()) }
    }

    /// Frees the connection for other statements.
    pub async fn flush(&mut self) -> Result<()> {
        if let Some(mut writer) = self.writer.take() {
            writer.flush().await?;
            self.excerpts.extend(writer.take_excerpts());
            let written = writer.finish().await?;
            self.staged.written.stored += written.stored;
            self.staged.written.dropped += written.dropped;
        }
        if self.excerpts.is_empty() {
            return Ok(());
        }
        // An excerpt that is refused belongs to a row that has been set aside already.
        let statements = Statements::Sifted(Arc::new(|_| Ok(())));
        let mut writer = Writer::new(self.merge.session, Policy { statements, ..Policy::PLAIN });
        for rows in self.excerpts.drain(..) {
            writer.write(extended(&rows, REJECTED)).await?;
        }
        let written = writer.finish().await?;
        self.excerpts_sent += written.stored + written.dropped;
        Ok(())
    }

    /// Call `flush` first.
    pub fn has_rows(&self) -> bool {
        self.staged.written.stored > 0
    }

    /// Call `flush` first.
    pub fn into_staged(self) -> Staged {
        let lack_excerpt = self.rejected.rows.load(Ordering::Relaxed).saturating_sub(self.excerpts_sent);
        let unreadable_keys = lack_excerpt.max(self.rejected.multiline.load(Ordering::Relaxed));
        Staged { unreadable_keys, has_distinct_keys: self.keys.is_proved(), ..self.staged }
    }

    fn layout_of(&mut self, rows: &Rows) -> Result<i64> {
        let (layouts, filled) = (&mut self.staged.layouts, &rows.destination.filled);
        if let Some(known) = layouts.iter().position(|layout| layout == filled) {
            return Ok(known as i64);
        }
        let Merge { plan, sql, .. } = *self.merge;
        sql.columns.check_filled(filled).map_err(|error| error.at(rows.from.name.whole()))?;
        let is_uuid = |name: &str| {
            let mut fills = plan.shape.columns.iter();
            fills.any(|(column, fill)| column.name == name && *fill == Some(Fill::Value(Source::Uuid)))
        };
        for column in sql.columns.named(filled).filter(|_| plan.options.rows.mode != Mode::InsertNew) {
            let name = &column.name;
            if column.usage == Usage::InsertOnly && !sql.columns.is_key(name) && !is_uuid(name) {
                self.merge.notice_once(format!(
                    "column {name} is GENERATED ALWAYS, so only new rows get its field"
                ));
            }
        }
        layouts.push(filled.clone());
        Ok(layouts.len() as i64 - 1)
    }
}

fn extended(rows: &Rows, layout: i64) -> Rows {
    let input = rows.from.name.index();
    rows.extended(|end| [position(input, end.record) as i64, end.line as i64, layout])
}
