//! `inventory usage`: objects and bytes by key prefix and storage class.

use std::collections::BTreeMap;

use jiff::civil::Date;
use jiff::tz::Offset;
use serde::Serialize;
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::field::{self, BUCKET, KEY};
use super::table::{InventoryTable, filled, rows_of};
use crate::load::Observer;
use crate::model::{Error, Reporter, Result, grouped};
use crate::options::SpeedOptions;
use crate::pg::connect::{ConnectOptions, Server, Session, Setup};
use crate::pg::table::missing_table;

/// More than anyone reads, and it keeps the answer within the limit on memory.
const MAX_ROWS: usize = 20_000;

/// A report has these only if its configuration asks for them.
const OPTIONAL_COLUMNS: [&str; 4] = ["size", "storage_class", "is_latest", "is_delete_marker"];

#[derive(clap::Args, Clone, Debug)]
pub struct UsageOptions {
    /// The table that inventory load filled
    #[arg(short, long)]
    pub table: String,

    /// How many levels of folders to show, below --prefix
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub depth: u8,

    /// Count only the keys that start with this
    #[arg(long, value_name = "P")]
    pub prefix: Option<String>,

    /// Count only this bucket
    #[arg(long)]
    pub bucket: Option<String>,

    /// Use the newest report up to this day, in UTC [default: the newest]
    #[arg(long, value_name = "YYYY-MM-DD")]
    pub date: Option<Date>,
}

#[derive(Serialize)]
pub struct Usage {
    pub table: String,
    /// The date of the report that was used for each bucket.
    pub reports: BTreeMap<String, String>,
    #[serde(rename = "usage")]
    pub rows: Vec<UsageRow>,
}

/// `objects` and `bytes` are of current versions alone.
#[derive(Default, Serialize)]
pub struct UsageRow {
    pub bucket: String,
    pub prefix: String,
    /// Delete markers have none.
    pub storage_class: Option<String>,
    pub objects: u64,
    pub bytes: u64,
    pub old_versions: u64,
    pub old_version_bytes: u64,
    pub delete_markers: u64,
}

pub async fn usage(connection: &ConnectOptions, options: &UsageOptions, observer: Observer) -> Result<Usage> {
    let server = observer.interruptible(Server::connect(connection, &observer.reporter)).await?;
    let session = observer.interruptible(server.session()).await?;
    let usage = observer.interruptible(server.guard(sum_up(&session, options, &observer.reporter))).await;
    session.abort().await;
    usage
}

async fn sum_up(session: &Session, options: &UsageOptions, reporter: &Reporter) -> Result<Usage> {
    session.begin(&Setup { lock_timeout: SpeedOptions::default().lock_wait(), time_zone: None }).await?;
    let Some(table) = InventoryTable::find(session, &options.table).await? else {
        return Err(missing_table(session, &options.table)
            .await?
            .with_hint("pghaul inventory load creates it"));
    };
    // Holds the table's lock from here on, so that no load drops a report that is about to be read.
    session.batch_execute(&format!("SELECT FROM {} LIMIT 0", table.name)).await?;
    let mut held = table.reports(session, options.bucket.as_deref()).await?;
    held.retain(|report| options.date.is_none_or(|day| Offset::UTC.to_datetime(report.date).date() <= day));
    let newest: BTreeMap<_, _> = held.into_iter().map(|report| (report.bucket, report.date)).collect();
    if newest.is_empty() {
        let which = if options.bucket.is_some() || options.date.is_some() { "such report" } else { "report" };
        return Err(Error::refused(format!("{} holds no {which}", table.name.shown())));
    }
    if !table.has("size") {
        reporter.notice("the reports have no Size field, so all sizes show as 0");
    }

    let column = |name: &str| match table.has(name) {
        true => name.to_owned(),
        false => format!("NULL::{} AS {name}", field::column_type(name)),
    };
    let columns = OPTIONAL_COLUMNS.map(column).join(", ");
    let chosen: Vec<_> = newest.iter().map(|(bucket, date)| rows_of(bucket, *date)).collect();
    let objects = format!(
        "(SELECT {BUCKET}, {KEY}, {columns} FROM {} WHERE {}) objects",
        table.name,
        chosen.join(" OR ")
    );
    let query = filled(include_str!("../../sql/inventory/usage.sql"), "{objects}", &objects);
    let (prefix, limit) = (options.prefix.clone().unwrap_or_default(), MAX_ROWS as i64 + 1);
    // `--prefix logs` goes on as `--prefix logs/` would.
    let folders = format!(
        "^{}(?:[^/]*/){{0,{}}}",
        if prefix.ends_with('/') || prefix.is_empty() { "" } else { "/?" },
        options.depth
    );
    let rows = session
        .query_typed(&query, &[(&prefix, Type::TEXT), (&folders, Type::TEXT), (&limit, Type::INT8)])
        .await?;
    if rows.len() > MAX_ROWS {
        return Err(Error::refused(format!(
            "the answer has more than {} rows, the limit",
            grouped(MAX_ROWS as u64)
        ))
        .with_hint("pass a smaller --depth, or a --prefix"));
    }
    Ok(Usage {
        table: table.name.shown(),
        reports: newest.into_iter().map(|(bucket, date)| (bucket, date.to_string())).collect(),
        rows: rows.iter().map(usage_row).collect::<Result<_>>()?,
    })
}

fn usage_row(row: &Row) -> Result<UsageRow> {
    let number = |name| row.try_get::<_, i64>(name).map(i64::unsigned_abs);
    Ok(UsageRow {
        bucket: row.try_get("bucket")?,
        prefix: row.try_get("prefix")?,
        storage_class: row.try_get("storage_class")?,
        objects: number("objects")?,
        bytes: number("bytes")?,
        old_versions: number("old_versions")?,
        old_version_bytes: number("old_version_bytes")?,
        delete_markers: number("delete_markers")?,
    })
}
