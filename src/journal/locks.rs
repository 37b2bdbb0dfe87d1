//! The advisory locks that tell a live run from a dead one.
//!
//! Whoever works for a run shares the lock on its id, and whoever takes the run over gets it
//! exclusively. A transaction that may be about to commit rows also shares the lock on the negated id.

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use crate::model::Result;

/// The first key of the locks on tables: "pgha".
const SPACE: i32 = 0x7067_6861;

/// Lets one run at a time start on a table, until the transaction ends. Table 0 is the journal's creation.
pub async fn lock_table(client: &Client, table: u32) -> Result<()> {
    let parameters = [(&SPACE as _, Type::INT4), (&table.cast_signed() as _, Type::INT4)];
    client.execute_typed("SELECT pg_advisory_xact_lock($1, $2)", &parameters).await?;
    Ok(())
}

/// With `outlasts`, the lock stays with the connection, so that a run is seen alive between two
/// transactions too. Behind a pooler, the connection would be somebody else's by then.
pub(super) async fn share(client: &Client, key: i64, outlasts: bool) -> Result<()> {
    let sql = match outlasts {
        true => "SELECT pg_advisory_lock_shared($1)",
        false => "SELECT pg_advisory_xact_lock_shared($1)",
    };
    client.execute_typed(sql, &[(&key, Type::INT8)]).await?;
    Ok(())
}

/// Keeps a run's processes out until the transaction ends. False if one of them is at work.
pub async fn seize(client: &Client, run: i64) -> Result<bool> {
    let row = client.query_typed_one("SELECT pg_try_advisory_xact_lock($1)", &[(&run, Type::INT8)]).await?;
    Ok(row.try_get(0)?)
}

/// The server processes that work for a run.
pub async fn holders(client: &Client, run: i64) -> Result<Vec<i32>> {
    let query = include_str!("../../sql/journal/holders.sql");
    Ok(client.query_typed_one(query, &[(&run, Type::INT8)]).await?.try_get(0)?)
}

pub async fn is_committing(client: &Client, run: i64) -> Result<bool> {
    Ok(!holders(client, run.wrapping_neg()).await?.is_empty())
}

/// Ends the run's transactions on connections that were lost, and waits until they are decided.
pub(super) async fn end_strays(client: &Client, run: i64) -> Result<()> {
    let key = run.wrapping_neg();
    let strays = holders(client, key).await?;
    let terminate = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = ANY ($1) AND usename = current_user";
    client.execute_typed(terminate, &[(&strays, Type::INT4_ARRAY)]).await?;
    client.execute_typed("SELECT pg_advisory_xact_lock($1)", &[(&key, Type::INT8)]).await?;
    Ok(())
}
