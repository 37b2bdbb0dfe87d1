//! `--once`: knows inputs by their unpacked content.

use std::collections::HashSet;
use std::io::Read;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::format::CHUNK_BYTES;
use crate::journal::Journal;
use crate::load::Run;
use crate::model::{Error, Result, counted};
use crate::options::Mode;
use crate::pg::connect::{Server, Session};
use crate::pipeline::{Readers, blocking};
use crate::plan::{OneTransaction, Plan, cores};
use crate::unpack::Input;

/// The hash of each input.
pub async fn contents(run: &Run, plan: &Plan) -> Result<Vec<Vec<u8>>> {
    run.reporter.phase("reading the input, for --once", None);
    let hashes: Vec<_> =
        plan.readers.inputs.iter().cloned().map(|input| blocking(move || hash(&input))).collect();
    run.interruptible(stream::iter(hashes).buffered(cores().clamp(2, 8)).try_collect()).await
}

fn hash(input: &Input) -> Result<Vec<u8>> {
    let (mut stream, mut hasher, mut block) = (input.open()?, blake3::Hasher::new(), Vec::new());
    loop {
        block.clear();
        let read = stream.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut block);
        if read.map_err(|cause| Error::io("read the input", cause).at(input.name().whole()))? == 0 {
            return Ok(hasher.finalize().as_bytes().to_vec());
        }
        hasher.update(&block);
    }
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
    let mut loaded = HashSet::new();
    for journal in journals.iter().filter(|_| !contents.is_empty()) {
        loaded.extend(journal.loaded(session, plan.table.oid, &contents).await?);
    }
    let all = plan.readers.inputs.iter().zip(&contents);
    let (old, new): (Vec<_>, Vec<_>) = all.partition(|(_, content)| loaded.contains(*content));
    // These modes delete what the inputs lack, so they need all of them.
    let needs_all = matches!(plan.options.rows.mode, Mode::Replace | Mode::Sync);
    let Some((first, _)) = old.first().filter(|_| new.is_empty() || !needs_all) else {
        return Ok(Some((plan.clone(), contents)));
    };
    let skipped = match old.len() {
        1 => first.name().to_string(),
        count => counted(count as u64, "input"),
    };
    run.reporter.notice(format!("skipped {skipped}, which an earlier --once run has already loaded"));
    if old.len() > 1 {
        old.iter().for_each(|(input, _)| run.reporter.detail(format!("skipped {}", input.name())));
    }
    if new.is_empty() {
        return Ok(None);
    }
    let inputs = new.iter().enumerate().map(|(index, (input, _))| input.renumbered(index)).collect();
    let readers = Readers::new(inputs, plan.readers.options.clone(), plan.readers.evidence.clone());
    let mut plan = Plan { readers: Arc::new(readers), ..plan.clone() };
    plan.one_transaction = OneTransaction::reason(&plan.options, &plan.table, &plan.readers, plan.jobs);
    Ok(Some((plan, new.into_iter().map(|(_, content)| content.clone()).collect())))
}
