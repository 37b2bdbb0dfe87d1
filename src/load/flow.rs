//! A plan's pipeline, running.

use std::sync::Arc;

use super::Run;
use crate::copy::{Policy, Statements, Written};
use crate::model::{Counts, Error, ErrorKind, Result, grouped};
use crate::pipeline::{Batch, Batches, Encoding, EncodingSettings, Work, spread};
use crate::plan::Plan;

pub struct Flow {
    pub encoding: Arc<Encoding>,
    pub batches: Batches,
    /// For writers to the plan's own table.
    pub policy: Policy,
}

impl Flow {
    pub fn start(run: &Run, plan: &Plan, settings: EncodingSettings) -> Result<Self> {
        Self::start_with(run, plan, settings, |encoding| encoding)
    }

    /// `wrap` puts other work around the encoding: skipping what is loaded, or hashing.
    pub fn start_with<W: Work<Output = Batch>>(
        run: &Run,
        plan: &Plan,
        settings: EncodingSettings,
        wrap: impl FnOnce(Arc<Encoding>) -> Arc<W>,
    ) -> Result<Self> {
        let keeps_order = settings.keeps_order;
        let policy = policy(run, plan, &settings);
        let encoding = Arc::new(Encoding::new(plan.readers.clone(), settings, run.reporter.clone()));
        let outputs = spread(wrap(encoding.clone()), plan.spread(keeps_order))?;
        let total_bytes = plan.readers.stored_bytes();
        let batches =
            Batches::new(outputs, total_bytes, run.rejects.clone(), run.pace.clone(), run.reporter.clone());
        Ok(Self { encoding, batches, policy })
    }

    /// The counts of an input that has been written whole. Fails unless the rejects are within their
    /// budget and every row is accounted for, so call it before committing.
    pub fn settle(&self, run: &Run, written: Written) -> Result<Counts> {
        self.batches.announce();
        let mut counts = self.batches.counts();
        run.rejects.settle(counts.rows_read)?;
        counts.rows_inserted = written.stored;
        counts.rows_skipped += written.dropped;
        if counts.accounted() != counts.rows_read {
            let (read, accounted) = (grouped(counts.rows_read), grouped(counts.accounted()));
            return Err(Error::new(
                ErrorKind::Server,
                format!("{read} rows were read, but {accounted} are accounted for"),
            ));
        }
        Ok(counts)
    }
}

fn policy(run: &Run, plan: &Plan, settings: &EncodingSettings) -> Policy {
    let table = &plan.table;
    let errors_lack_rows = table.has_late_checks
        || table.has_triggers
        || settings.target.needs_insert
        || settings.shape.has_sql();
    let statements = if plan.options.rejects.are_allowed() {
        let rejects = run.rejects.clone();
        Statements::Sifted(Arc::new(move |reject| rejects.set_aside(reject)))
    } else if plan.needs_one_statement() {
        Statements::Whole
    } else if errors_lack_rows {
        Statements::Replayable
    } else {
        Statements::Streamed
    };
    // A trigger, or a later row, may be what satisfies a deferred constraint.
    let may_need_deferral = (table.has_triggers || table.references_itself || plan.keeps_checks_deferred)
        && !plan.options.rejects.are_allowed();
    Policy {
        statements,
        keeps_order: settings.keeps_order,
        checks_at_once: table.has_late_checks && !may_need_deferral,
        may_drop_rows: table.has_triggers || table.has_foreign_parts,
        references_itself: table.references_itself,
    }
}
