//! The strategies that send INSERT statements.
//!
//! Each gets what an expert would give it: the pipeline's parser on other threads, binary
//! parameters, a statement that is prepared once, and no wait for one answer before the next statement.

use std::ops::Range;
use std::pin::pin;
use std::time::Instant;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio_postgres::Statement;
use tokio_postgres::types::Type;

use super::Strategy;
use super::parameter::{self, Parameter};
use super::strategy::TRANSACTION_ROWS;
use super::trial::Trials;
use crate::copy::Rows;
use crate::load::{Flow, Run};
use crate::model::{ColumnType, Result};
use crate::pg::name::{Ident, ident_list};
use crate::pipeline::EncodingSettings;

/// The protocol's limit for one statement.
const MAX_PARAMETERS: usize = 65_535;
/// What the statements that await their answers may hold together.
const IN_FLIGHT_BYTES: usize = 8 << 20;
/// What a value costs in memory besides its bytes.
const PARAMETER_BYTES: usize = size_of::<Parameter>() + 4;

/// The rows that may await an answer, and that one statement may have.
pub fn max_rows(trials: &Trials, is_values: bool) -> usize {
    let (sample, columns) = (&trials.sample, trials.sample.columns.len().max(1));
    let row_bytes = (sample.csv.size() / sample.rows().max(1)) as usize + columns * PARAMETER_BYTES;
    (IN_FLIGHT_BYTES / row_bytes).min(if is_values { MAX_PARAMETERS / columns } else { usize::MAX }).max(1)
}

pub struct Inserter<'a> {
    trials: &'a Trials,
    strategy: Strategy,
    batch: usize,
    /// For each column: its type, or `text` where the values go as text inside an array.
    types: Vec<Type>,
    is_text_only: bool,
    /// For a whole batch. Behind a pooler there is none, since the next transaction has another backend.
    prepared: Option<Statement>,
}

impl<'a> Inserter<'a> {
    pub async fn prepare(trials: &'a Trials, strategy: Strategy) -> Result<Self> {
        let (session, is_unnest) = (&trials.session, matches!(strategy, Strategy::Unnest { .. }));
        let batch = match strategy {
            Strategy::Values { batch } | Strategy::Unnest { batch } => batch,
            _ => 1,
        };
        // One array can hold neither arrays nor a mix of text and binary values.
        let has_arrays = trials.columns().any(|column| matches!(column.kind, ColumnType::Array { .. }));
        let is_text_only = is_unnest && (has_arrays || trials.needs_text);
        let mut inserter = Self { trials, strategy, batch, types: Vec::new(), is_text_only, prepared: None };

        session.begin(&trials.plan.setup).await?;
        inserter.types = match is_text_only {
            true => vec![Type::TEXT; trials.sample.columns.len()],
            false => session.prepare(&inserter.values_sql(1)).await?.params().to_vec(),
        };
        if !trials.server.is_pooled() {
            inserter.prepared = Some(session.prepare(&inserter.sql(batch)).await?);
        }
        session.commit().await?;
        Ok(inserter)
    }

    /// Inserts the sample's rows in order until the deadline, and gives their number.
    pub async fn run(&self, run: &Run, deadline: Option<Instant>) -> Result<u64> {
        let (plan, session) = (&self.trials.plan, &self.trials.session);
        let (in_flight, per_transaction) = match self.strategy {
            Strategy::Autocommit => (1, None),
            Strategy::Prepared => {
                (TRANSACTION_ROWS.min(max_rows(self.trials, false)), Some(TRANSACTION_ROWS))
            }
            _ => ((TRANSACTION_ROWS.min(max_rows(self.trials, false)) / self.batch).max(2), Some(usize::MAX)),
        };
        let settings = EncodingSettings { is_text_only: self.is_text_only, ..plan.encoding_settings(true) };
        let feed =
            Feed { flow: Flow::start(run, plan, settings)?, pending: Vec::new(), deadline, has_begun: false };
        let batches = stream::try_unfold(feed, |mut feed| async {
            Ok(feed.next_batch(self.batch).await?.map(|batch| (batch, feed)))
        });
        let (mut batches, mut inserted) = (pin!(batches.peekable()), 0);
        while batches.as_mut().peek().await.is_some() {
            if per_transaction.is_some() {
                session.begin(&plan.setup).await?;
            }
            let statements = batches.as_mut().take(per_transaction.unwrap_or(usize::MAX));
            let mut answers = statements.map_ok(|batch| self.execute(batch)).try_buffered(in_flight);
            while let Some(rows) = answers.try_next().await? {
                inserted += rows;
            }
            if per_transaction.is_some() {
                session.commit().await?;
            }
        }
        Ok(inserted)
    }

    async fn execute(&self, mut values: Vec<Parameter>) -> Result<u64> {
        let (session, columns) = (&self.trials.session, self.types.len().max(1));
        let (rows, is_unnest) = (values.len() / columns, matches!(self.strategy, Strategy::Unnest { .. }));
        if is_unnest {
            let array =
                |(column, element)| parameter::array(element, values.iter().skip(column).step_by(columns));
            values = self.types.iter().enumerate().map(array).collect();
        }
        Ok(match self.prepared.as_ref().filter(|_| is_unnest || rows == self.batch) {
            Some(statement) => session.execute_raw(statement, values).await?,
            None => {
                // The server infers these types as it does for a prepared statement.
                let untyped: Vec<_> = values.iter().map(|value| (value as _, Type::UNKNOWN)).collect();
                session.execute_typed(&self.sql(rows), &untyped).await?
            }
        })
    }

    fn sql(&self, rows: usize) -> String {
        if !matches!(self.strategy, Strategy::Unnest { .. }) {
            return self.values_sql(rows);
        }
        let (mut arrays, mut names, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for ((number, element), column) in (1..).zip(&self.types).zip(self.trials.columns()) {
            arrays.push(format!("${number}::{}.{}[]", Ident(element.schema()), Ident(element.name())));
            names.push(format!("c{number}"));
            // A cast may truncate, but not these values: they came out of such a column.
            values.push(if self.is_text_only {
                format!("c{number}::{}", column.type_sql)
            } else {
                format!("c{number}")
            });
        }
        let (arrays, names, values) = (arrays.join(", "), names.join(", "), values.join(", "));
        format!("{} SELECT {values} FROM unnest({arrays}) AS input ({names})", self.insert_into())
    }

    fn values_sql(&self, rows: usize) -> String {
        let columns = self.trials.sample.columns.len();
        let row = |row: usize| {
            let numbers = (1..=columns).map(|column| format!("${}", row * columns + column));
            format!("({})", numbers.collect::<Vec<_>>().join(","))
        };
        format!("{} VALUES {}", self.insert_into(), (0..rows).map(row).collect::<Vec<_>>().join(","))
    }

    fn insert_into(&self) -> String {
        format!("INSERT INTO {} ({})", self.trials.plan.table.name, ident_list(&self.trials.sample.columns))
    }
}

/// Regroups the pipeline's rows into batches.
struct Feed {
    flow: Flow,
    /// The last comes first. Each has the range of its rows that are left.
    pending: Vec<(Rows, Range<usize>)>,
    deadline: Option<Instant>,
    has_begun: bool,
}

impl Feed {
    /// The values of up to `size` rows. There is a first batch however short the time is.
    async fn next_batch(&mut self, size: usize) -> Result<Option<Vec<Parameter>>> {
        if self.has_begun && self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Ok(None);
        }
        self.has_begun = true;
        let (mut values, mut wanted) = (Vec::new(), size);
        while wanted > 0 {
            let Some((rows, left)) = self.pending.last_mut() else {
                let Some(batch) = self.flow.batches.next().await? else { break };
                let with_range = |rows: Rows| {
                    let all = 0..rows.ends.len();
                    (rows, all)
                };
                self.pending.extend(batch.rows.into_iter().rev().map(with_range));
                continue;
            };
            match left.next() {
                Some(row) => {
                    parameter::push_row(rows.encoded(row..row + 1), rows.format, &mut values);
                    wanted -= 1;
                }
                None => drop(self.pending.pop()),
            }
        }
        Ok((wanted < size).then_some(values))
    }
}
