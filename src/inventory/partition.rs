//! A report as a partition: filled under a working name, then attached in place of those that it
//! replaces. A partition's bounds say which report it is, so there is no other state to keep.

use jiff::SignedDuration;

use super::field::{self, BUCKET, REPORT_DATE};
use super::load::{Load, Outcome};
use super::manifest::Manifest;
use super::report::Report;
use super::table::{InventoryTable, rows_of, take_turn};
use crate::load::create::{create_working_table, drop_table, publishes_new_tables};
use crate::load::{analyze_if_changed, append};
use crate::model::{Counts, Error, Result, counted};
use crate::pg::connect::Session;
use crate::pg::name::{Ident, Literal, TableName};
use crate::pg::table::Table;

/// A partition's comment is this and its manifest's fingerprint. Any other comment says nothing.
const COMMENT: &str = "pghaul: S3 Inventory report with files ";

/// Proves the partition's bounds as rows arrive, so that attaching it reads no row.
const BOUNDS_CHECK: &str = "pghaul_one_report";

pub fn is_of_other_files(comment: Option<&str>, manifest: &Manifest) -> bool {
    comment
        .and_then(|comment| comment.strip_prefix(COMMENT))
        .is_some_and(|files| files != manifest.fingerprint())
}

/// `session` is in a transaction that has written nothing.
pub async fn load(load: &Load<'_>, session: Session, table: Option<&InventoryTable>) -> Result<Outcome> {
    let (run, report) = (load.run, &load.report);
    let name = run.interruptible(admit(&session, &load.base.table, table)).await?;
    run.set_table(&name);
    // Loads of other buckets may be at work beside this one.
    let purpose = TableName::new(&name.schema, format!("{} for {}", name.name, report.manifest.bucket));
    let working =
        create_working_table(run, session, &purpose, |working| create_sql(working, table, report)).await?;

    let loaded = async {
        if let Some(plan) = run.interruptible(load.plan(&working, load.base.clone())).await? {
            append::without_journal(run, load.server, &plan).await.map_err(|error| match error.place() {
                Some(place) if error.message().contains(BOUNDS_CHECK) => {
                    load.other_bucket().at(place.clone())
                }
                _ => error,
            })?;
            analyze_if_changed(run, load.server, &plan, run.recorded().rows_inserted).await;
        }
        let session = run.begin(load.server, &load.setup).await?;
        let attached = run.interruptible(attach(load, &session, &name, &working)).await;
        run.conclude(session, attached).await
    };
    let loaded = loaded.await;
    if let Ok(Some(rows_deleted)) = loaded {
        run.record(Counts { rows_deleted, ..Counts::default() });
        return Ok(Outcome::Loaded);
    }
    run.unrecord();
    drop_table(run, load.server, &load.setup, &working).await;
    loaded.map(|_| Outcome::AlreadyLoaded)
}

/// The table's name, if partitions may be added to it.
async fn admit(session: &Session, written: &str, table: Option<&InventoryTable>) -> Result<TableName> {
    let name = match table {
        Some(table) if table.is_owner => table.name.clone(),
        Some(InventoryTable { name, owner, .. }) => {
            let name = name.shown();
            return Err(Error::refused(format!(
                "each report is a partition of {name}, which only its owner may add"
            ))
            .with_hint(format!("connect as role {owner}, or as a member of it")));
        }
        None => Table::planned(session, written, Vec::new()).await?.name,
    };
    if publishes_new_tables(session, &name).await? {
        return Err(Error::refused("each report would be a new table, which a publication here would pick up")
            .with_detail("a subscriber stops at rows for a table that it doesn't have")
            .with_hint("create an ordinary table on both sides, with bucket, key, report_date and the fields that you want"));
    }
    Ok(name)
}

/// The report's columns that `table` lacks, which are all of them if there is no table.
fn new_columns<'a>(table: Option<&InventoryTable>, report: &'a Report) -> Vec<&'a str> {
    let columns = report.manifest.columns.iter().map(String::as_str).chain([REPORT_DATE]);
    columns.filter(|column| !table.is_some_and(|table| table.has(column))).collect()
}

fn create_sql(working: &TableName, table: Option<&InventoryTable>, report: &Report) -> String {
    let like = |table: &InventoryTable| {
        let copied = "INCLUDING CONSTRAINTS INCLUDING DEFAULTS INCLUDING GENERATED INCLUDING STORAGE";
        format!("LIKE {} {copied}", table.name)
    };
    let parts =
        table.map(like).into_iter().chain(new_columns(table, report).into_iter().map(field::definition));
    let (parts, bounds) =
        (parts.collect::<Vec<_>>().join(", "), rows_of(&report.manifest.bucket, report.date));
    // As a default, the date is neither sent nor parsed for each row.
    format!(
        "CREATE TABLE {working} ({parts}, CONSTRAINT {BOUNDS_CHECK} CHECK ({bounds})); \
         ALTER TABLE {working} ALTER {REPORT_DATE} SET DEFAULT '{}'",
        report.date
    )
}

/// The rows that were replaced. `None` if another load has brought the report meanwhile.
async fn attach(
    load: &Load<'_>,
    session: &Session,
    name: &TableName,
    working: &TableName,
) -> Result<Option<u64>> {
    let (report, reporter) = (&load.report, &load.run.reporter);
    take_turn(session, name).await?;
    let table = InventoryTable::find(session, &name.to_string()).await?;
    let superseded = match &table {
        Some(table) => load.superseded(session, table).await?,
        None => Some(Vec::new()),
    };
    let Some(superseded) = superseded else { return Ok(None) };
    let replaced: Vec<_> =
        superseded.iter().filter_map(|held| Some(held.partition.as_ref()?.0.to_string())).collect();

    // What takes time comes before anything that locks readers out.
    let mut rows_deleted = 0;
    for partition in &replaced {
        let count = session.query_typed_one(&format!("SELECT count(*) FROM {partition}"), &[]).await?;
        rows_deleted += count.try_get::<_, i64>(0)?.unsigned_abs();
    }
    let added = new_columns(table.as_ref(), report);
    let definitions = added.iter().map(|column| field::definition(column));
    let mut statements = match &table {
        Some(_) => definitions.map(|column| format!("ALTER TABLE {name} ADD {column}")).collect(),
        None => {
            let columns = definitions.collect::<Vec<_>>().join(", ");
            vec![format!("CREATE TABLE {name} ({columns}) PARTITION BY RANGE ({BUCKET}, {REPORT_DATE})")]
        }
    };
    let (bucket, start) = (Literal(&report.manifest.bucket), report.date);
    let end = start.saturating_add(SignedDuration::from_millis(1)).unwrap_or(start);
    let attach = format!(
        "ALTER TABLE {name} ATTACH PARTITION {working} FOR VALUES FROM ({bucket}, '{start}') TO ({bucket}, '{end}')"
    );
    let drops = replaced.iter().map(|partition| format!("DROP TABLE {partition}"));
    // Attaching builds the user's indexes, and lets readers go on meanwhile. Dropping doesn't.
    if superseded.iter().any(|held| held.date == start) {
        statements.extend(drops.chain([attach]));
    } else {
        statements.extend([attach].into_iter().chain(drops));
    }
    let comment = format!("{COMMENT}{}", report.manifest.fingerprint());
    statements
        .extend(table.iter().map(|table| format!("ALTER TABLE {working} OWNER TO {}", Ident(&table.owner))));
    statements.extend([
        format!("ALTER TABLE {working} DROP CONSTRAINT {BOUNDS_CHECK}, ALTER {REPORT_DATE} DROP DEFAULT"),
        format!("COMMENT ON TABLE {working} IS {}", Literal(&comment)),
        format!("ALTER TABLE {working} RENAME TO {}", Ident(&partition_name(name, working, report))),
    ]);
    reporter.phase("putting the report in place", None);
    session.batch_execute(&statements.join("; ")).await?;

    if table.is_none() {
        reporter.notice(format!("created the table {}, with a partition for each report", name.shown()));
    } else if !added.is_empty() {
        reporter.notice(format!("added columns for the report's new fields: {}", added.join(", ")));
    }
    if let [oldest, .., _] = &superseded[..] {
        reporter.notice(format!(
            "replaced {} since {}",
            counted(superseded.len() as u64, "report"),
            oldest.date
        ));
    }
    Ok(Some(rows_deleted))
}

/// `inventory_20240602_1a2b3c4d`. The random end of the working name keeps it apart from others,
/// detached ones too.
fn partition_name(table: &TableName, working: &TableName, report: &Report) -> String {
    let start = &table.name[..table.name.floor_char_boundary(40)];
    let end = working.name.get(working.name.len().saturating_sub(8)..).unwrap_or_default();
    format!("{start}_{}_{end}", report.date.strftime("%Y%m%d"))
}
