//! Where the scratch table lives, and how it goes away.

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use crate::model::{Error, Reporter, Result};
use crate::pg::connect::{Server, Session, Setup};
use crate::pg::name::{Literal, TableName};

const MARK: &str = "a scratch table of pghaul bench, which its next run drops";

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Persistence {
    Logged,
    /// No publication picks it up.
    Unlogged,
    /// It needs no right to any schema, but only one connection can see it.
    Temporary,
}

pub struct Scratch {
    pub name: TableName,
    pub persistence: Persistence,
}

impl Scratch {
    /// Chooses a name and a place. `keeper` must stay in its transaction for as long as the table is needed.
    pub async fn reserve(
        server: &Server,
        keeper: &Session,
        near: Option<&str>,
        wanted: Option<&str>,
    ) -> Result<Self> {
        let (schema, persistence) = place(server, keeper, near, wanted).await?;
        let key = fastrand::i64(0..);
        // A simple query leaves no snapshot behind, which would hold up VACUUM.
        keeper.batch_execute(&format!("SELECT pg_advisory_xact_lock({key})")).await?;
        Ok(Self { name: TableName::new(schema, format!("pghaul_bench_{key:016x}")), persistence })
    }

    /// The name of something that belongs to the table: `f` for a foreign key's target, `p` for a
    /// partition and `s` for a sequence.
    pub fn part(&self, kind: char, number: usize) -> TableName {
        TableName::new(&self.name.schema, format!("{}_{kind}{number}", self.name.name))
    }

    pub fn create(&self, name: &TableName, is_unlogged: bool) -> String {
        let is_unlogged = match self.persistence {
            Persistence::Logged => is_unlogged,
            Persistence::Unlogged => true,
            Persistence::Temporary => false,
        };
        format!("CREATE {}TABLE {name}", if is_unlogged { "UNLOGGED " } else { "" })
    }
}

/// Run it in the transaction that creates the table.
pub fn mark(name: &TableName) -> String {
    format!("COMMENT ON TABLE {name} IS {}", Literal(MARK))
}

async fn place(
    server: &Server,
    client: &Client,
    near: Option<&str>,
    wanted: Option<&str>,
) -> Result<(String, Persistence)> {
    let query = include_str!("../../sql/bench/schemas.sql");
    let mut published = None;
    for row in client.query_typed(query, &[(&near, Type::TEXT), (&wanted, Type::TEXT)]).await? {
        let schema: String = row.try_get("schema")?;
        let query = include_str!("../../sql/load/publishes_new_tables.sql");
        if !client.query_typed_one(query, &[(&schema, Type::TEXT)]).await?.try_get::<_, bool>(0)? {
            return Ok((schema, Persistence::Logged));
        }
        published.get_or_insert(schema);
    }
    let query = "SELECT has_database_privilege(current_database(), 'temp')";
    let may_use_temporary = client.query_typed_one(query, &[]).await?.try_get::<_, bool>(0)?;
    match (published, wanted) {
        (Some(schema), _) => Ok((schema, Persistence::Unlogged)),
        (None, Some(schema)) => Err(Error::refused(format!(
            "schema {schema} does not exist, or this role may not create tables in it"
        ))),
        // Behind a pooler, the next transaction may not see a temporary table.
        (None, None) if may_use_temporary && !server.is_pooled() => {
            Ok(("pg_temp".to_owned(), Persistence::Temporary))
        }
        (None, None) => Err(Error::refused("this role may not create a scratch table")
            .with_hint("grant it CREATE on a schema, and name that with --scratch-schema")),
    }
}

/// Drops this role's scratch tables that no run needs any more, and gives their number.
pub async fn drop_abandoned(server: &Server, setup: &Setup, reporter: &Reporter) -> usize {
    let attempt = || async {
        let session = server.session().await?;
        session.begin(setup).await?;
        let mut names = Vec::new();
        for row in
            session.query_typed(include_str!("../../sql/bench/abandoned.sql"), &[(&MARK, Type::TEXT)]).await?
        {
            names.push(
                TableName::new(row.try_get::<_, &str>("schema")?, row.try_get::<_, &str>("name")?)
                    .to_string(),
            );
        }
        if !names.is_empty() {
            session.batch_execute(&format!("DROP TABLE IF EXISTS {}", names.join(", "))).await?;
        }
        session.commit().await.map(|()| names.len())
    };
    // Pooled connections may have died unnoticed along with the run's. Each attempt uses one up.
    const RETRIES: usize = 8;
    let dropped = async {
        for _ in 0..RETRIES {
            match attempt().await {
                Err(error) if error.kind() == crate::model::ErrorKind::ConnectionLost => {}
                outcome => return outcome,
            }
        }
        attempt().await
    };
    server.guard(dropped).await.unwrap_or_else(|error| {
        reporter.notice(format!(
            "a table named pghaul_bench_* may be left over ({error}); the next run drops it"
        ));
        0
    })
}
