//! Where a role's journal is, and how it is made.

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::{FORMAT, lock_table};
use crate::model::{Error, ErrorKind, Result};
use crate::pg::name::{Ident, TableName};
use crate::pg::table::Table;

const OWN_SCHEMA: &str = "pghaul";
const TABLES: [&str; 3] = ["runs", "commits", "inputs"];

/// Three tables that belong to the current role. A random suffix keeps roles apart within a schema.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Journal {
    pub schema: String,
    suffix: String,
}

impl Journal {
    /// The role's journals, the oldest first. There are several only after a `--journal-schema`.
    pub async fn all(client: &Client) -> Result<Vec<Self>> {
        let rows = client.query_typed(include_str!("../../sql/journal/find.sql"), &[]).await?;
        let journal = |row: &tokio_postgres::Row| {
            let (schema, format): (String, i32) = (row.try_get("schema")?, row.try_get("format")?);
            if format != FORMAT {
                return Err(Error::refused(format!(
                    "the journal in schema {schema} has format {format}, and this pghaul knows only format {FORMAT}"
                ))
                .with_hint("a newer pghaul wrote it; upgrade this one"));
            }
            Ok(Self { schema, suffix: row.try_get("suffix")? })
        };
        rows.iter().map(journal).collect()
    }

    /// The journal that a new run uses, if it exists.
    pub fn choose(known: &[Self], schema: Option<&str>) -> Option<Self> {
        known.iter().find(|journal| schema.is_none_or(|schema| schema == journal.schema)).cloned()
    }

    /// Creates the journal, inside a transaction. The inner error says why the role can have none.
    pub async fn create(client: &Client, table: &Table, given: Option<&str>) -> Result<Result<Self, Error>> {
        lock_table(client, 0).await?;
        if let Some(journal) = Self::choose(&Self::all(client).await?, given) {
            return Ok(Ok(journal));
        }
        let (role, own) = (&table.role, table.name.schema.as_str());
        let mut obstacle = None;
        for schema in given.map_or(vec![OWN_SCHEMA, own], |given| vec![given]) {
            let query = include_str!("../../sql/journal/schema.sql");
            let row = client.query_typed_one(query, &[(&schema, Type::TEXT)]).await?;
            let is_there: bool = row.try_get("is_there")?;
            if !row.try_get::<_, bool>("may_create")? {
                continue;
            }
            // A schema that is yet to be made is published only if all are.
            if given.is_none() && is_published(client, if is_there { schema } else { "pg_catalog" }).await? {
                obstacle = Some(
                    Error::refused("a publication would pick up a new journal, and halt its subscribers").with_hint(
                        "name a schema with --journal-schema; if that is published too, create the journal's tables on the subscribers",
                    ),
                );
                continue;
            }
            let journal = Self { schema: schema.to_owned(), suffix: format!("{:08x}", fastrand::u32(..)) };
            client.batch_execute("SAVEPOINT pghaul_journal").await?;
            match journal.make(client, is_there).await {
                Err(error) if error.kind() == ErrorKind::Server => {
                    client.batch_execute("ROLLBACK TO pghaul_journal").await?;
                    obstacle =
                        Some(Error::refused(format!("cannot create a journal in schema {schema}: {error}")));
                }
                made => return made.map(|()| Ok(journal)),
            }
        }
        let schema = Ident(given.unwrap_or(OWN_SCHEMA));
        Ok(Err(obstacle.unwrap_or_else(|| {
            Error::refused(format!("role {role} may not create a journal")).with_hint(format!(
                "have an administrator run: CREATE SCHEMA IF NOT EXISTS {schema}; GRANT USAGE, CREATE ON SCHEMA {schema} TO {};",
                Ident(role)
            ))
        })))
    }

    async fn make(&self, client: &Client, has_schema: bool) -> Result<()> {
        if !has_schema {
            client.batch_execute(&format!("CREATE SCHEMA {}", Ident(&self.schema))).await?;
        }
        let statements = [
            include_str!("../../sql/journal/create_runs.sql"),
            include_str!("../../sql/journal/create_commits.sql"),
            include_str!("../../sql/journal/create_inputs.sql"),
        ];
        client.batch_execute(&self.sql(&statements.join(";\n"))).await?;
        let names = TABLES.map(|table| self.table(table).to_string()).to_vec();
        let query = include_str!("../../sql/journal/revocations.sql");
        for row in client.query_typed(query, &[(&names, Type::TEXT_ARRAY)]).await? {
            client.batch_execute(row.try_get(0)?).await?;
        }
        Ok(())
    }

    fn table(&self, table: &str) -> TableName {
        TableName::new(&self.schema, format!("pghaul_v{FORMAT}_{table}_{}", self.suffix))
    }

    /// Puts this journal's tables in place of `{runs}`, `{commits}` and `{inputs}`, in one pass,
    /// since a schema's name may hold such a word too.
    pub(super) fn sql(&self, template: &str) -> String {
        let mut pieces = template.split('{');
        let mut sql = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            match piece.split_once('}').filter(|(word, _)| TABLES.contains(word)) {
                Some((table, rest)) => sql.extend([&self.table(table).to_string(), rest]),
                None => sql.extend(["{", piece]),
            }
        }
        sql
    }
}

async fn is_published(client: &Client, schema: &str) -> Result<bool> {
    let query = include_str!("../../sql/load/publishes_new_tables.sql");
    Ok(client.query_typed_one(query, &[(&schema, Type::TEXT)]).await?.try_get(0)?)
}
