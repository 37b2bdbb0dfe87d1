//! Parquet and JSON Lines, through the binary.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../support/mod.rs"]
mod support;

mod json_lines;
#[cfg(feature = "parquet")]
mod parquet_files;
#[cfg(feature = "parquet")]
mod parquet_loads;
#[cfg(feature = "parquet")]
mod parquet_values;

/// The columns of the table `t`, each like `id bigint`.
fn columns(db: &support::Db) -> String {
    db.value(
        "select string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' order by attnum)
         from pg_attribute where attrelid = 't'::regclass and attnum > 0",
    )
}
