//! Reads the table as binary COPY, and keeps each row's fingerprint.

use std::pin::pin;
use std::sync::Mutex;

use bytes::Bytes;
use futures_util::TryStreamExt;
use futures_util::future::{join_all, try_join_all};
use tokio_postgres::Client;

use super::fingerprint::{Fingerprint, Hashing};
use super::piles::Piles;
use super::spill::Spill;
use crate::copy::{binary, refused_if_misspelt};
use crate::load::merge::Merge;
use crate::model::Result;
use crate::pg::connect::Session;
use crate::pg::name::Literal;
use crate::pipeline::lock;

/// Fingerprints and keys are put away in lots of this many rows, or of this many bytes of keys.
const LOT_ROWS: usize = 4096;
const LOT_KEY_BYTES: usize = 1 << 20;
/// With several ranges for each reader, they all finish at about the same time.
const RANGES_PER_READER: u64 = 8;
/// The first version that reads a range of pages without scanning the others.
const TID_RANGE_VERSION: u32 = 140_000;

pub struct ReadBack<'a> {
    merge: &'a Merge<'a>,
    hashing: &'a Hashing,
    /// The hashed columns, as SQL.
    columns: String,
    pub piles: Mutex<Piles>,
    /// For `sync`: each row's key, after its length. A locator is an offset in here.
    pub keys: Option<Spill>,
}

impl<'a> ReadBack<'a> {
    pub fn new(
        merge: &'a Merge<'a>,
        hashing: &'a Hashing,
        columns: String,
        piles: Piles,
        keys: Option<Spill>,
    ) -> Self {
        Self { merge, hashing, columns, piles: Mutex::new(piles), keys }
    }

    /// The sessions must share a snapshot.
    pub async fn read(&self, sessions: &[&Session]) -> Result<()> {
        let (storage, has_scope) =
            (&self.merge.sql.columns.storage, self.merge.plan.options.rows.scope.is_some());
        let count = match sessions.len() as u64 {
            readers if readers <= 1 || has_scope => readers.max(1),
            readers => readers * RANGES_PER_READER,
        };
        let pages = storage.most_pages.div_ceil(count).max(1);
        // The ends are open, since the table may have grown.
        let range = |index: u64| {
            let from = (index > 0).then(|| format!(" AND ctid >= '({},0)'", index * pages));
            let to = (index + 1 < count).then(|| format!(" AND ctid < '({},0)'", (index + 1) * pages));
            from.unwrap_or_default() + &to.unwrap_or_default()
        };
        let ranges = Mutex::new((0..count).map(range));
        let next_range = || lock(&ranges).next();
        let reader = |session| async move {
            while let Some(range) = next_range() {
                self.read_range(session, &range).await?;
            }
            Result::<()>::Ok(())
        };
        try_join_all(sessions.iter().copied().map(reader)).await.map(drop)
    }

    async fn read_range(&self, session: &Session, range: &str) -> Result<()> {
        let sql = self.merge.sql;
        let query = format!("SELECT {} FROM {} WHERE {}{range}", self.columns, sql.table, sql.scope);
        let (mut lot, mut keys) = (Vec::with_capacity(LOT_ROWS), Vec::new());
        for_each_row(session, &query, |fields| {
            lot.push(self.hashing.fingerprint(fields, keys.len() as u64));
            if self.keys.is_some() {
                let length: usize = self.hashing.key_fields(fields).map(<[u8]>::len).sum();
                keys.extend_from_slice(&length.to_ne_bytes());
                self.hashing.key_fields(fields).for_each(|field| keys.extend_from_slice(field));
            }
            if lot.len() == LOT_ROWS || keys.len() >= LOT_KEY_BYTES {
                self.put_away(&mut lot, &mut keys)
            } else {
                Ok(())
            }
        })
        .await?;
        self.put_away(&mut lot, &mut keys)
    }

    fn put_away(&self, lot: &mut Vec<Fingerprint>, keys: &mut Vec<u8>) -> Result<()> {
        if let Some(spill) = &self.keys {
            let offset = spill.append(keys)?;
            lot.iter_mut().for_each(|fingerprint| fingerprint.locator += offset);
        }
        lock(&self.piles).add(lot)?;
        lot.clear();
        keys.clear();
        Ok(())
    }
}

/// Appends the fields of the key that `locator` stands for.
pub fn read_key(keys: &Spill, locator: u64, out: &mut Vec<u8>) -> Result<()> {
    let mut length = 0usize.to_ne_bytes();
    keys.read(locator, &mut length)?;
    let start = out.len();
    out.resize(start + usize::from_ne_bytes(length), 0);
    keys.read(locator + length.len() as u64, &mut out[start..])
}

/// Visits the binary fields of each row of a query.
pub async fn for_each_row(
    client: &Client,
    query: &str,
    mut visit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let copy = client.copy_out(&format!("COPY ({query}) TO STDOUT (FORMAT binary)")).await;
    let mut messages = pin!(copy.map_err(|cause| refused_if_misspelt(cause.into()))?);
    let mut header = binary::HEADER.len();
    // The protocol has one message for each row. The header comes with the first.
    while let Some(message) = messages.try_next().await? {
        let message: Bytes = message;
        let row = message.get(std::mem::take(&mut header)..).unwrap_or_default();
        if !row.is_empty() && row != binary::TRAILER {
            visit(binary::split_count(row).1)?;
        }
    }
    Ok(())
}

/// Further connections that all see the table as it is now. There may be none.
pub async fn readers(merge: &Merge<'_>) -> Result<Vec<Session>> {
    let Merge { plan, session, sql, .. } = *merge;
    let Some(server) = merge.spare else { return Ok(Vec::new()) };
    let has_ranges = server.version() >= TID_RANGE_VERSION && sql.columns.storage.may_read_ctid;
    let snapshot: String = session.query_typed_one("SELECT pg_export_snapshot()", &[]).await?.try_get(0)?;
    // DDL that waits for our first connection would make a reader wait for it too.
    let prepare = format!(
        "SET TRANSACTION SNAPSHOT {}; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0; \
         LOCK TABLE {} IN ACCESS SHARE MODE NOWAIT",
        Literal(&snapshot),
        sql.table
    );
    let join = async || {
        let reader = server.spare_session().await.ok()??;
        reader.begin_snapshot(&plan.setup).await.ok()?;
        reader.batch_execute(&prepare).await.ok()?;
        Some(reader)
    };
    Ok(join_all((0..if has_ranges { plan.jobs } else { 1 }).map(|_| join()))
        .await
        .into_iter()
        .flatten()
        .collect())
}
