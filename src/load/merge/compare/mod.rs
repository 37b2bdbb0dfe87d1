//! Finds a snapshot's few changed rows on the client, so that the server sees only those.
//!
//! Input and table are hashed, in the binary form that both have. The input is then read a second
//! time for the rows that have no identical pair. Nothing here decides on a write: the server checks
//! every staged row, and every key that is to be deleted, once more.

mod fingerprint;
mod input;
mod pairing;
mod piles;
mod read_back;
mod spill;

use std::pin::pin;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::future::{join_all, try_join};
use futures_util::{SinkExt, StreamExt, stream};

use self::fingerprint::{Fingerprint, Hashing};
use self::input::{Comparable, FirstPass, SecondPass};
use self::pairing::{Pairing, STAGED};
use self::piles::Piles;
use self::read_back::ReadBack;
use self::spill::Spill;
use super::Merge;
use super::deletes::Compared;
use super::sql::Layout;
use super::stage::Stage;
use crate::copy::binary;
use crate::encode::{Encoder, ServerEncoding};
use crate::load::Flow;
use crate::model::{Reporter, Result, counted, grouped};
use crate::options::Mode;
use crate::pg::connect::Session;
use crate::pg::name::ident_list;
use crate::pg::table::TableKind;
use crate::pipeline::{Encoding, EncodingSettings, blocking, lock, spread};

/// Staging a row costs the server several times as much as sending one, so comparing pays while
/// input and table are within this factor of each other.
const SIZE_FACTOR: u64 = 5;
/// How many shares are paired at once.
const PAIRING_THREADS: usize = 2;
const MESSAGE_BYTES: usize = 256 << 10;

/// Why every row has to be staged, if it has. `layout` is the first input's.
pub fn obstacle(merge: &Merge<'_>, layout: &Layout) -> Option<&'static str> {
    let (plan, columns) = (merge.plan, &merge.sql.columns);
    let (table, options) = (&plan.table, &plan.options);
    let (input_bytes, table_bytes) = (plan.readers.size_hint().unwrap_or(u64::MAX), columns.storage.bytes);
    let needs_parser = |name: &String| {
        let mut own = table.columns.iter().filter(|column| column.name == *name);
        own.any(|column| Encoder::new(&column.kind, &plan.values).is_none())
    };
    [
        (layout.is_empty() || plan.has_small_input() && options.speed.jobs.is_none(), "the input is small"),
        (!plan.readers.can_reread(), "the input can't be read again"),
        (plan.shape.has_sql(), "only the server can evaluate the SQL"),
        (table.kind == TableKind::View || table.has_foreign_parts, "the target is a view, or is foreign"),
        (columns.key.iter().any(|column| !column.is_bytewise), "equal keys may differ in their bytes"),
        (layout.iter().any(needs_parser), "a column needs the server's parser"),
        (plan.values.encoding != ServerEncoding::Utf8, "the database is not in UTF-8"),
        (table_bytes < input_bytes / SIZE_FACTOR, "most of the input is new"),
        (
            input_bytes < table_bytes / SIZE_FACTOR && options.rows.mode != Mode::Sync,
            "the input is much smaller than the table",
        ),
    ]
    .into_iter()
    .find_map(|(applies, reason)| applies.then_some(reason))
}

/// Stages the rows that may differ, and for `sync` lists the table's keys that may be absent.
pub async fn stage_differences(
    merge: &Merge<'_>,
    stage: &mut Stage<'_>,
    settings: EncodingSettings,
    layout: Layout,
) -> Result<(Flow, Compared)> {
    let Merge { run, plan, sql, .. } = *merge;
    let memory = plan.options.speed.memory_bytes();
    let is_hashed = |name: &&String| {
        sql.columns.is_key(name) || sql.compared(&layout).any(|column| column.name == **name)
    };
    let hashed: Vec<&String> = layout.iter().filter(is_hashed).collect();
    let (columns, key) =
        (ident_list(&hashed), ident_list(hashed.iter().filter(|name| sql.columns.is_key(name))));
    let comparable = Arc::new(Comparable {
        hashing: Hashing::new(hashed.iter().map(|name| sql.columns.is_key(name)).collect())?,
        is_hashed: layout.iter().map(|name| is_hashed(&name)).collect(),
        layout,
    });
    let keys = (plan.options.rows.mode == Mode::Sync).then(Spill::new).transpose()?;
    let table = ReadBack::new(merge, &comparable.hashing, columns, Piles::new(memory / 16)?, keys);
    let input = Arc::new(Mutex::new(Piles::new(memory / 16)?));
    let flow = Flow::start_with(run, plan, settings.clone(), |encoding| {
        Arc::new(FirstPass { encoding, comparable: comparable.clone(), piles: input.clone() })
    })?;
    hash_both_sides(merge, stage, &flow, &table).await?;

    run.reporter.phase("comparing", None);
    let mut input = std::mem::replace(&mut *lock(&input), Piles::new(0)?);
    let hashed_rows = input.total();
    if stage.has_rows() {
        // A row that only the server could read may share its key with a hashed one.
        let query = format!("SELECT {key} FROM {} WHERE \"#layout\" >= 0", sql.stage);
        read_back::for_each_row(merge.session, &query, |fields| {
            let key = comparable.hashing.key_hash(binary::fields(fields));
            input.add(&[Fingerprint { key, row: Default::default(), locator: STAGED }])
        })
        .await?;
    }
    let ReadBack { piles, keys, .. } = table;
    let table = piles.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner());
    let rows_in_scope = table.total();
    let pairing = Arc::new(Pairing::new(input, table, memory / 8));
    pair(merge, &pairing, keys.as_ref().map(|keys| (keys, key.as_str()))).await?;

    let mut picked_rows = 0;
    if !pairing.unpaired.is_empty() {
        let encoding = Encoding::new(plan.readers.clone(), settings, Reporter::silent());
        let mut picked = spread(Arc::new(SecondPass { encoding, comparable, pairing }), plan.spread(false))?;
        while let Some(parts) = picked.next().await? {
            picked_rows += parts.iter().map(|rows| rows.ends.len() as u64).sum::<u64>();
            stage.write(parts).await?;
        }
        stage.flush().await?;
    }
    let matched = hashed_rows.saturating_sub(picked_rows);
    run.reporter.detail(format!(
        "compared hashes: {} of {} matched the table",
        grouped(matched),
        counted(flow.batches.counts().rows_read, "row")
    ));
    Ok((flow, Compared { matched, rows_in_scope }))
}

async fn hash_both_sides(
    merge: &Merge<'_>,
    stage: &mut Stage<'_>,
    flow: &Flow,
    table: &ReadBack<'_>,
) -> Result<()> {
    let readers = read_back::readers(merge).await?;
    let input = stage.fill(&flow.batches, || flow.batches.next());
    if readers.is_empty() {
        input.await?;
        merge.run.reporter.phase("reading the table", None);
        return table.read(&[merge.session]).await;
    }
    let input = async {
        input.await?;
        merge.run.reporter.phase("reading the table", None);
        Ok(())
    };
    try_join(input, table.read(&readers.iter().collect::<Vec<_>>())).await?;
    join_all(readers.iter().map(Session::rollback)).await.into_iter().collect()
}

/// With the table's keys and their columns, also sends the keys that have no pair.
async fn pair(merge: &Merge<'_>, pairing: &Arc<Pairing>, keys: Option<(&Spill, &str)>) -> Result<()> {
    let pair_share = |share| {
        let pairing = pairing.clone();
        blocking(move || pairing.pair(share))
    };
    let mut left_over = stream::iter(pairing.shares()).map(pair_share).buffer_unordered(PAIRING_THREADS);
    let Some((keys, columns)) = keys else {
        while left_over.next().await.transpose()?.is_some() {}
        return Ok(());
    };
    merge.execute(&merge.sql.create_unmatched()).await?;
    let unmatched = &merge.sql.unmatched;
    let mut copy = pin!(
        merge.session.copy_in(&format!("COPY {unmatched} ({columns}) FROM STDIN (FORMAT binary)")).await?
    );
    let mut message = binary::HEADER.to_vec();
    while let Some(locators) = left_over.next().await.transpose()? {
        for locator in locators {
            message.extend_from_slice(&(merge.sql.columns.key.len() as u16).to_be_bytes());
            read_back::read_key(keys, locator, &mut message)?;
            if message.len() >= MESSAGE_BYTES {
                copy.feed(Bytes::from(std::mem::take(&mut message))).await?;
            }
        }
    }
    message.extend_from_slice(binary::TRAILER);
    copy.feed(Bytes::from(message)).await?;
    copy.finish().await?;
    Ok(())
}
