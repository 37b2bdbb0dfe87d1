//! The session settings that decide how the server reads a value.

use tokio_postgres::{Client, Row};

use crate::encode::{ServerEncoding, ValueSettings, Zone};
use crate::model::{Column, ColumnType, Result};

const SETTINGS: &str = include_str!("../../sql/values/settings.sql");
const ZONE_OFFSETS: &str = include_str!("../../sql/values/zone_offsets.sql");

/// Reads what the encoders of `columns` depend on. `TimeZone` must be set as it will be during COPY.
pub async fn read(client: &Client, columns: &[Column]) -> Result<ValueSettings> {
    if !columns.iter().any(|column| depends_on_settings(&column.kind)) {
        return Ok(ValueSettings::default());
    }
    let needs_zone = columns.iter().any(|column| depends_on_zone(&column.kind));
    let row = client.query_typed_one(SETTINGS, &[]).await?;
    let (is_utc, redefines_utc) = (row.try_get(4)?, row.try_get(5)?);
    let zone = if is_utc {
        Zone::utc()
    } else {
        let rows = if needs_zone { client.query_typed(ZONE_OFFSETS, &[]).await? } else { Vec::new() };
        let change = |row: &Row| Ok((row.try_get(0)?, row.try_get(1)?));
        Zone::new(&rows.iter().map(change).collect::<Result<Vec<_>>>()?, redefines_utc)
    };
    Ok(ValueSettings {
        server_version: row.try_get(0)?,
        encoding: match row.try_get(1)? {
            "UTF8" => ServerEncoding::Utf8,
            "SQL_ASCII" => ServerEncoding::Bytes,
            _ => ServerEncoding::Converted,
        },
        sql_standard_intervals: row.try_get(2)?,
        array_nulls: row.try_get(3)?,
        zone,
    })
}

fn depends_on_settings(kind: &ColumnType) -> bool {
    matches!(
        kind,
        ColumnType::Numeric(None)
            | ColumnType::Text { max_chars: Some(_) }
            | ColumnType::Char { chars: Some(_) }
            | ColumnType::TimeTz { .. }
            | ColumnType::TimestampTz { .. }
            | ColumnType::Interval { .. }
            | ColumnType::Bytea
            | ColumnType::Array { .. }
    )
}

fn depends_on_zone(kind: &ColumnType) -> bool {
    match kind {
        ColumnType::Array { element, .. } => depends_on_zone(element),
        _ => matches!(kind, ColumnType::TimestampTz { .. }),
    }
}
