//! An inventory table, and the reports that it holds.

use jiff::Timestamp;
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::field::{self, BUCKET, KEY, REPORT_DATE};
use crate::model::{Error, Result};
use crate::pg::connect::Session;
use crate::pg::name::{Literal, TableName};

pub struct InventoryTable {
    pub name: TableName,
    pub owner: String,
    pub is_owner: bool,
    /// Each report is a partition, as in the tables that pghaul creates.
    pub has_report_partitions: bool,
    pub columns: Vec<String>,
}

pub struct HeldReport {
    pub bucket: String,
    pub date: Timestamp,
    /// With its comment.
    pub partition: Option<(TableName, Option<String>)>,
}

impl InventoryTable {
    /// Reads `written` as SQL reads a name.
    pub async fn find(session: &Session, written: &str) -> Result<Option<Self>> {
        let query = include_str!("../../sql/inventory/table.sql");
        let Some(row) = session.query_typed_opt(query, &[(&written, Type::TEXT)]).await? else {
            return Ok(None);
        };
        let table = Self {
            name: table_name(&row)?,
            owner: row.try_get("owner")?,
            is_owner: row.try_get("is_owner")?,
            has_report_partitions: row.try_get("has_report_partitions")?,
            columns: row.try_get("columns")?,
        };
        match [BUCKET, KEY, REPORT_DATE].into_iter().find(|column| !table.has(column)) {
            None => Ok(Some(table)),
            Some(column) => {
                let (name, kind) = (table.name.shown(), field::column_type(column));
                Err(Error::refused(format!("{name} is no inventory table: it has no column {column}"))
                    .with_hint(format!("name a new table, or run: ALTER TABLE {name} ADD {column} {kind};")))
            }
        }
    }

    pub fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|own| own == column)
    }

    /// Those of `bucket`, or of all buckets, from the oldest to the newest.
    pub async fn reports(&self, session: &Session, bucket: Option<&str>) -> Result<Vec<HeldReport>> {
        let name = self.name.to_string();
        let rows = if self.has_report_partitions {
            // A bound is read back from its text, and in other styles its zone is an abbreviation.
            session.batch_execute("SET LOCAL DateStyle = 'ISO'").await?;
            session
                .query_typed(include_str!("../../sql/inventory/partitions.sql"), &[(&name, Type::TEXT)])
                .await?
        } else {
            let query = filled(include_str!("../../sql/inventory/reports.sql"), "{table}", &name);
            session.query_typed(&query, &[(&bucket, Type::TEXT)]).await?
        };
        let held = |row: &Row| {
            let date = Timestamp::from_millisecond(row.try_get("milliseconds")?)
                .map_err(|_| Error::refused(format!("{name} holds a {REPORT_DATE} that is out of range")))?;
            let partition = match self.has_report_partitions {
                true => Some((table_name(row)?, row.try_get("comment")?)),
                false => None,
            };
            Ok(HeldReport { bucket: row.try_get("bucket")?, date, partition })
        };
        let mut reports = rows.iter().map(held).collect::<Result<Vec<_>>>()?;
        reports.retain(|report| bucket.is_none_or(|bucket| report.bucket == bucket));
        reports.sort_by_key(|report| report.date);
        Ok(reports)
    }
}

fn table_name(row: &Row) -> Result<TableName> {
    Ok(TableName::new(row.try_get::<_, &str>("schema")?, row.try_get::<_, &str>("name")?))
}

/// Puts `sql` in the place of the last `slot`. The first is in the statement's comment, which a line
/// break in a name would end.
pub fn filled(statement: &str, slot: &str, sql: &str) -> String {
    statement.rsplit_once(slot).map_or_else(String::new, |(before, after)| [before, sql, after].concat())
}

/// The condition for the rows of one report.
pub fn rows_of(bucket: &str, date: Timestamp) -> String {
    format!("{BUCKET} = {} AND {REPORT_DATE} = '{date}'", Literal(bucket))
}

/// Waits for other loads that are changing the table, and keeps them out until the transaction ends.
pub async fn take_turn(session: &Session, name: &TableName) -> Result<()> {
    let query = include_str!("../../sql/inventory/take_turn.sql");
    session.query_typed(query, &[(&name.to_string(), Type::TEXT)]).await?;
    Ok(())
}
