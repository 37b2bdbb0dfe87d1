//! `--once`: skips the inputs whose content has been loaded.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::content::{self, Known};
use crate::journal::Journal;
use crate::load::Run;
use crate::model::{Result, counted};
use crate::options::Mode;
use crate::pg::connect::{Server, Session};
use crate::pipeline::{Readers, blocking};
use crate::plan::{OneTransaction, Plan, cores};
use crate::unpack::Input;

/// The hash of each input or, for a mode that takes all of them or none, one hash of all.
pub async fn contents(run: &Run, plan: &Plan) -> Result<Vec<Vec<u8>>> {
    run.reporter.phase("reading the input, for --once", None);
    let identify = |index| {
        let readers = plan.readers.clone();
        blocking(move || content::of_input(&readers, index))
    };
    let hashes: Vec<_> = (0..plan.readers.inputs.len()).map(identify).collect();
    let hashes: Vec<Vec<u8>> =
        run.interruptible(stream::iter(hashes).buffered(cores().clamp(2, 8)).try_collect()).await?;
    let is_one_set = needs_all(plan) && hashes.len() > 1;
    Ok(if is_one_set { vec![content::of_set(&hashes)] } else { hashes })
}

/// These modes delete what the inputs lack.
fn needs_all(plan: &Plan) -> bool {
    matches!(plan.options.rows.mode, Mode::Replace | Mode::Sync)
}

/// For a dry run: the plan without the inputs that a real run would skip. `None` if that leaves none.
pub async fn unloaded(run: &Run, server: &Server, plan: &Plan) -> Result<Option<Plan>> {
    let contents = contents(run, plan).await?;
    let session = server.session().await?;
    let journals = Journal::all(&session).await?;
    Ok(remainder(run, plan, &session, &journals, contents).await?.map(|(plan, _)| plan))
}

/// The plan and the hashes without the inputs that have been loaded. `None` if that leaves none.
pub async fn remainder(
    run: &Run,
    plan: &Plan,
    session: &Session,
    journals: &[Journal],
    contents: Vec<Vec<u8>>,
) -> Result<Option<(Plan, Vec<Vec<u8>>)>> {
    let mut known = Known::default();
    let hashes: Vec<&[u8]> = contents.iter().map(|content| content::split(content).0).collect();
    for journal in journals.iter().filter(|_| !contents.is_empty()) {
        journal.loaded(session, plan.table.oid, &hashes).await?.iter().for_each(|content| known.add(content));
    }
    let inputs = &plan.readers.inputs;
    let (old, new): (Vec<_>, Vec<_>) = match contents.first() {
        Some(set) if needs_all(plan) => inputs.iter().map(|input| (input, set)).partition(|_| known.has(set)),
        // An input that repeats an earlier one of this run is skipped too.
        _ => inputs.iter().zip(&contents).partition(|(_, content)| {
            let is_known = known.has(content);
            if !is_known {
                known.add(content);
            }
            is_known
        }),
    };
    let Some((first, _)) = old.first() else { return Ok(Some((plan.clone(), contents))) };
    let skipped = match old.len() {
        1 => first.name().to_string(),
        count => counted(count as u64, "input"),
    };
    run.reporter.notice(format!("skipped {skipped}, whose content --once has already loaded"));
    if old.len() > 1 {
        old.iter().for_each(|(input, _)| run.reporter.detail(format!("skipped {}", input.name())));
    }
    if new.is_empty() {
        return Ok(None);
    }
    let mut plan = plan.clone();
    set_inputs(&mut plan, new.iter().map(|(input, _)| *input));
    Ok(Some((plan, new.into_iter().map(|(_, content)| content.clone()).collect())))
}

/// Gives the inputs of an unfinished run their places in it, though new files may sort before them.
pub fn order_as_before(plan: &mut Plan, contents: &mut Vec<Vec<u8>>, before: &[Vec<u8>]) {
    let places: HashMap<&Vec<u8>, usize> = before.iter().zip(0..).collect();
    let readers = plan.readers.clone();
    let mut order: Vec<Option<usize>> = vec![None; contents.len()];
    let mut others = Vec::new();
    for (now, content) in contents.iter().enumerate() {
        match places.get(content).and_then(|place| order.get_mut(*place)) {
            Some(slot @ None) => *slot = Some(now),
            _ => others.push(now),
        }
    }
    // A file that has been mended since has another hash, and takes the place that is left.
    let mut others = others.into_iter();
    let order: Vec<usize> = order.into_iter().filter_map(|now| now.or_else(|| others.next())).collect();
    if !order.is_sorted() {
        set_inputs(plan, order.iter().filter_map(|now| readers.inputs.get(*now)));
        *contents = order.iter().filter_map(|now| contents.get(*now).cloned()).collect();
    }
}

fn set_inputs<'a>(plan: &mut Plan, inputs: impl Iterator<Item = &'a Input>) {
    let inputs = inputs.enumerate().map(|(index, input)| input.renumbered(index)).collect();
    plan.readers =
        Arc::new(Readers::new(inputs, plan.readers.options.clone(), plan.readers.evidence.clone()));
    plan.one_transaction = OneTransaction::reason(&plan.options, &plan.table, &plan.readers, plan.jobs);
}
