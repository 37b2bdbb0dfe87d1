//! Puts a batch of invoices and cancellations into the tables, inside the caller's transaction.

use std::collections::HashMap;

use tokio_postgres::types::Type;

use super::Document;
use super::columns::Table;
use crate::copy::{Policy, Writer};
use crate::model::{Error, InputName, Result};
use crate::pg::connect::Session;
use crate::sped::Job;
use crate::sped::precedence::{CONFLICT_HINT, Standing, Verdict};
use crate::sped::schema::Sharing;
use crate::sped::table::RowBuffer;
use crate::sped::tally::{Fate, Stored};

/// A lock for each key would overflow the server's lock table. So batches share one, and a batch
/// that meets a key of another run tries again alone.
const LOCK: &str = "nfe";

/// The document that has a key now.
struct Holder {
    name: String,
    hash: String,
    rank: u8,
    /// Its position in the batch, unless it was loaded before.
    position: Option<usize>,
}

/// A later stage in an invoice's life outranks an earlier one.
fn rank(status: Option<&str>) -> u8 {
    match status {
        None => 0,
        Some("101" | "151") => 3,
        Some("100" | "150" | "110" | "301" | "302" | "303") => 2,
        Some(_) => 1,
    }
}

pub async fn store(
    job: &Job,
    session: &Session,
    documents: &[(&InputName, &Document)],
    sharing: Sharing,
) -> Result<Stored> {
    job.schema.lock(session, [LOCK], sharing).await?;
    let mut stored = Stored { fates: vec![Fate::Loaded; documents.len()], ..Stored::default() };
    for tables in [&[Table::Invoices, Table::Parties, Table::Items][..], &[Table::Cancellations]] {
        let replaced = admit(job, session, tables[0], documents, &mut stored).await?;
        for table in tables.iter().filter(|_| !replaced.is_empty()) {
            let delete =
                job.schema.sql_on(table.name(), include_str!("../../../sql/sped/delete_keyed_rows.sql"));
            stored.deleted += session.execute_typed(&delete, &[(&replaced, Type::TEXT_ARRAY)]).await?;
        }
    }

    let mut writer = Writer::new(session, Policy::PLAIN);
    for table in Table::ALL {
        let mut buffer = RowBuffer::default();
        for ((_, document), _) in
            documents.iter().zip(&stored.fates).filter(|(_, fate)| matches!(fate, Fate::Loaded))
        {
            buffer.append(&document.rows[table as usize]);
        }
        if let Some((name, _)) = documents.first().filter(|_| buffer.rows() > 0) {
            stored.written.insert(table.name().to_owned(), buffer.rows());
            let destination =
                job.schema.destination(table.name(), table.columns().iter().map(|column| column.0));
            writer.write(buffer.into_rows(destination, name)).await?;
        }
    }
    writer.finish().await?;
    Ok(stored)
}

/// Sets the fates of the documents of one table, and gives the keys whose loaded rows must go.
async fn admit<'a>(
    job: &Job,
    session: &Session,
    table: Table,
    documents: &[(&InputName, &'a Document)],
    stored: &mut Stored,
) -> Result<Vec<&'a str>> {
    let own = || documents.iter().enumerate().filter(|(_, (_, document))| document.table == table);
    let keys: Vec<&str> = own().map(|(_, (_, document))| document.key.as_str()).collect();
    let (mut holders, mut replaced) = (HashMap::new(), Vec::new());
    if !keys.is_empty() {
        let query = job.schema.sql_on(table.name(), include_str!("../../../sql/sped/known_documents.sql"));
        for row in session.query_typed(&query, &[(&keys, Type::TEXT_ARRAY)]).await? {
            let holder = Holder {
                name: row.try_get(1)?,
                hash: row.try_get(2)?,
                rank: rank(row.try_get(3)?),
                position: None,
            };
            holders.insert(row.try_get::<_, String>(0)?, holder);
        }
    }
    for (position, &(name, document)) in own() {
        let standing = Standing { hash: &document.hash, rank: rank(document.status.as_deref()) };
        if let Some(holder) = holders.get(&document.key) {
            let fate = match standing
                .against(Some(Standing { hash: &holder.hash, rank: holder.rank }), &job.options)
            {
                Verdict::Load => Fate::Loaded,
                Verdict::Unchanged => Fate::Unchanged,
                Verdict::Outranked => Fate::Superseded,
                // An invoice is cancelled once, whichever file says so.
                Verdict::Conflict if document.is_cancellation() => Fate::Unchanged,
                Verdict::Conflict => {
                    let message = format!("{} has the same access key, but other values", holder.name);
                    Fate::Refused(Error::bad_data(message).at(name.whole()).with_hint(CONFLICT_HINT))
                }
            };
            if !matches!(fate, Fate::Loaded) {
                stored.fates[position] = fate;
                continue;
            }
            match holder.position {
                Some(earlier) => stored.fates[earlier] = Fate::Superseded,
                None => {
                    stored.replaced +=
                        u64::from((holder.hash.as_str(), holder.rank) != (standing.hash, standing.rank));
                    replaced.push(document.key.as_str());
                }
            }
        }
        let (name, hash) = (name.to_string(), document.hash.clone());
        holders.insert(
            document.key.clone(),
            Holder { name, hash, rank: standing.rank, position: Some(position) },
        );
    }
    Ok(replaced)
}
