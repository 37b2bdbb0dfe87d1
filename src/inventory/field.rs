//! A report's fields as columns. Users' tables keep these names and types, so they never change.

use heck::ToSnakeCase;

use crate::pg::name::Ident;

pub const BUCKET: &str = "bucket";
pub const KEY: &str = "key";
/// The one column that is no field: when S3 began the report.
pub const REPORT_DATE: &str = "report_date";

/// CSV reports write `ETag` where Parquet reports write `e_tag`.
pub fn column_name(field: &str) -> String {
    field.trim().to_snake_case()
}

pub fn column_type(column: &str) -> &'static str {
    match column {
        "size" => "bigint",
        "is_latest" | "is_delete_marker" | "is_multipart_uploaded" => "boolean",
        REPORT_DATE
        | "last_modified_date"
        | "object_lock_retain_until_date"
        | "lifecycle_expiration_date" => "timestamptz",
        // S3 sorts keys by their bytes, and so can an index that serves `LIKE 'prefix%'`.
        KEY => "text COLLATE \"C\"",
        _ => "text",
    }
}

/// As in CREATE TABLE.
pub fn definition(column: &str) -> String {
    let not_null = if [BUCKET, KEY, REPORT_DATE].contains(&column) { " NOT NULL" } else { "" };
    format!("{} {}{not_null}", Ident(column), column_type(column))
}
