//! The schema and its tables. They are made and widened in short transactions of their own, under
//! an advisory lock, since a table that one worker is creating is invisible to the others.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use tokio_postgres::types::Type;

use super::efd::{Code, Layout, Record};
use crate::copy::{Destination, Target};
use crate::model::{Error, ErrorKind, Result, quote_value};
use crate::pg::connect::{Session, Setup};
use crate::pg::name::{Ident, TableName};
use crate::pipeline::lock;

/// Goes up when an older release would misread or damage the tables.
const FORMAT_VERSION: i32 = 1;
const DEFINITIONS_LOCK: &str = "definitions";
const BOOKINGS: Code = Code(*b"C100");
const INSUFFICIENT_PRIVILEGE: &str = "42501";

const FIXED_TABLES: [&str; 9] = [
    include_str!("../../sql/sped/create/format.sql"),
    include_str!("../../sql/sped/create/format_row.sql"),
    include_str!("../../sql/sped/create/files.sql"),
    include_str!("../../sql/sped/create/files_by_period.sql"),
    include_str!("../../sql/sped/create/extras.sql"),
    include_str!("../../sql/sped/create/nfe_invoices.sql"),
    include_str!("../../sql/sped/create/nfe_parties.sql"),
    include_str!("../../sql/sped/create/nfe_items.sql"),
    include_str!("../../sql/sped/create/nfe_cancellations.sql"),
];

/// Each table's columns, with their types.
type Catalog = HashMap<String, HashMap<String, String>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Shared,
    Alone,
}

pub struct Schema {
    pub name: String,
    pub setup: Setup,
    /// The record types whose tables are known to exist, with every column of the layout.
    pub(super) ready: Mutex<BTreeSet<Code>>,
}

impl Schema {
    /// Makes the schema and its fixed tables if they are new, and adds the columns that the layout
    /// has gained. `name` is read as SQL reads it.
    pub async fn prepare(session: &Session, name: &str, setup: Setup, layout: &Layout) -> Result<Self> {
        session.begin(&setup).await?;
        let not_a_name = || Error::refused(format!("--schema {} is not a schema's name", quote_value(name)));
        let parts = session
            .query_typed_one(include_str!("../../sql/sped/schema_name.sql"), &[(&name, Type::TEXT)])
            .await;
        let parts: Vec<String> = match parts {
            Err(cause) if cause.code().is_some_and(|code| code.code() == "22023") => return Err(not_a_name()),
            parts => parts?.try_get(0)?,
        };
        let [name] = <[String; 1]>::try_from(parts).map_err(|_| not_a_name())?;
        let schema = Self { name, setup, ready: Mutex::default() };
        schema.set_up(session, layout).await.map_err(|error| match error.kind() {
            ErrorKind::Server => schema.with_grant_hint(error).with_kind(ErrorKind::Refused),
            _ => error,
        })?;
        Ok(schema)
    }

    async fn set_up(&self, session: &Session, layout: &Layout) -> Result<()> {
        self.lock(session, [DEFINITIONS_LOCK], Sharing::Alone).await?;
        let catalog = match self.catalog(session).await? {
            Some(catalog) if catalog.get("format").is_some_and(|columns| columns.contains_key("version")) => {
                self.check_format(session).await?;
                catalog
            }
            existing => {
                self.create(session, existing.is_none(), layout).await?;
                Catalog::new()
            }
        };
        session.commit().await?;
        for record in &layout.records {
            let Some(columns) = catalog.get(&record.code.table()) else { continue };
            if self.definition(record, Some(columns))?.is_empty() {
                lock(&self.ready).insert(record.code);
            } else {
                // One table at a time: holding two could deadlock with another run's rows.
                session.begin(&self.setup).await?;
                self.provide(session, layout, &[record.code]).await?;
            }
        }
        Ok(())
    }

    async fn check_format(&self, session: &Session) -> Result<()> {
        let query = self.sql(include_str!("../../sql/sped/format_version.sql"));
        match session.query_typed_one(&query, &[]).await?.try_get::<_, Option<i32>>(0)? {
            Some(version) if version > FORMAT_VERSION => Err(Error::refused(format!(
                "schema {} has format {version}, and this pghaul knows only format {FORMAT_VERSION}",
                self.name
            ))
            .with_hint("upgrade pghaul, or load into another --schema")),
            _ => Ok(()),
        }
    }

    async fn create(&self, session: &Session, is_missing: bool, layout: &Layout) -> Result<()> {
        let mut statements =
            Vec::from_iter(is_missing.then(|| format!("CREATE SCHEMA {}", Ident(&self.name))));
        statements.extend(FIXED_TABLES.map(|statement| self.sql(statement)));
        if let Some(bookings) = layout.record(BOOKINGS) {
            statements.extend(self.definition(bookings, None)?);
        }
        statements.push(self.sql(include_str!("../../sql/sped/create/invoice_check.sql")));
        session.batch_execute(&statements.join(";\n")).await.map_err(|cause| match Error::from(cause) {
            error if error.sqlstate() == Some("42P07") => error
                .with_detail(format!("schema {} has tables that pghaul sped didn't make", self.name))
                .with_hint("load into another --schema"),
            error => error,
        })
    }

    /// Those of `codes` that `provide` has yet to see to.
    pub fn lacking(&self, layout: &Layout, codes: impl Iterator<Item = Code>) -> Vec<Code> {
        let ready = lock(&self.ready);
        let lacking: BTreeSet<Code> =
            codes.filter(|code| !ready.contains(code) && layout.index(*code).is_some()).collect();
        lacking.into_iter().collect()
    }

    /// Makes or widens these record types' tables, and commits the session's transaction.
    pub async fn provide(&self, session: &Session, layout: &Layout, codes: &[Code]) -> Result<()> {
        self.lock(session, [DEFINITIONS_LOCK], Sharing::Alone).await?;
        let catalog = self.catalog(session).await?.unwrap_or_default();
        let mut statements = Vec::new();
        for record in codes.iter().filter_map(|code| layout.record(*code)) {
            statements.extend(self.definition(record, catalog.get(&record.code.table()))?);
        }
        session
            .batch_execute(&statements.join(";\n"))
            .await
            .map_err(|cause| self.with_grant_hint(cause.into()))?;
        session.commit().await?;
        lock(&self.ready).extend(codes);
        Ok(())
    }

    /// The statements that give a record type its table, from the columns that it has.
    fn definition(&self, record: &Record, existing: Option<&HashMap<String, String>>) -> Result<Vec<String>> {
        let table = record.code.table();
        let mut missing = Vec::new();
        for field in &record.columns {
            let wanted = field.kind.sql();
            match existing.and_then(|columns| columns.get(&field.name)) {
                // Access keys share long prefixes, which a language's rules compare slowly.
                None if field.name.starts_with("chv_") && wanted == "text" => {
                    missing.push(format!("{} text COLLATE \"C\"", Ident(&field.name)));
                }
                None => missing.push(format!("{} {wanted}", Ident(&field.name))),
                Some(actual) if actual == wanted => {}
                Some(actual) => {
                    let (table, column) = (self.table(&table).shown(), &field.name);
                    let message =
                        format!("column {column} of {table} is {actual}, but the layout has it as {wanted}");
                    return Err(Error::refused(message).with_hint(
                        "pass the --layout that the table was made with, or change the column's type",
                    ));
                }
            }
        }
        if existing.is_some() {
            let table = self.table(&table);
            return Ok(missing
                .iter()
                .map(|column| format!("ALTER TABLE {table} ADD COLUMN {column}"))
                .collect());
        }
        let fields: String = missing.into_iter().map(|column| column + ",").collect();
        let create = include_str!("../../sql/sped/create/record.sql").replace("{fields}", &fields);
        let mut statements = vec![
            self.sql_on(&table, &create),
            self.sql_on(&table, include_str!("../../sql/sped/create/record_by_parent.sql")),
        ];
        if record.code == BOOKINGS {
            statements.push(self.sql(include_str!("../../sql/sped/create/bookings_by_key.sql")));
        }
        Ok(statements)
    }

    /// `None` if the schema doesn't exist.
    async fn catalog(&self, session: &Session) -> Result<Option<Catalog>> {
        let rows = session
            .query_typed(include_str!("../../sql/sped/columns.sql"), &[(&self.name, Type::TEXT)])
            .await?;
        let mut catalog = Catalog::new();
        for row in &rows {
            if let (Some(table), Some(column), Some(kind)) =
                (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?)
            {
                catalog.entry(table).or_default().insert(column, kind);
            }
        }
        Ok(Some(catalog).filter(|_| !rows.is_empty()))
    }

    /// Takes advisory locks until the transaction ends. Only another `sped load` can hold them, and
    /// only for a batch, so this waits for as long as that takes.
    pub async fn lock<'a>(
        &self,
        session: &Session,
        subjects: impl IntoIterator<Item = &'a str>,
        sharing: Sharing,
    ) -> Result<()> {
        let number = |subject| {
            let hash = blake3::hash(format!("pghaul sped\0{}\0{subject}", self.name).as_bytes());
            hash.as_bytes().first_chunk().map_or(0, |bytes| i64::from_be_bytes(*bytes))
        };
        let numbers = Vec::from_iter(subjects.into_iter().map(number).collect::<BTreeSet<i64>>());
        let is_shared = sharing == Sharing::Shared;
        session.batch_execute("SET LOCAL lock_timeout = 0").await?;
        let take = include_str!("../../sql/sped/lock.sql");
        session.execute_typed(take, &[(&numbers, Type::INT8_ARRAY), (&is_shared, Type::BOOL)]).await?;
        let milliseconds = self.setup.lock_timeout.as_nanos().div_ceil(1_000_000).min(i32::MAX as u128);
        Ok(session.batch_execute(&format!("SET LOCAL lock_timeout = {milliseconds}")).await?)
    }

    pub fn table(&self, name: &str) -> TableName {
        TableName::new(&self.name, name)
    }

    pub fn destination<'a>(
        &self,
        table: &str,
        columns: impl IntoIterator<Item = &'a str>,
    ) -> Arc<Destination> {
        Arc::new(Destination::direct(&Target::new(self.table(table)), columns))
    }

    /// A statement of sql/sped, for this schema.
    pub fn sql(&self, template: &str) -> String {
        template.replace("{schema}", &Ident(&self.name).to_string())
    }

    /// A statement of sql/sped, for one table.
    pub fn sql_on(&self, table: &str, template: &str) -> String {
        template.replace("{table}", &self.table(table).to_string())
    }

    fn with_grant_hint(&self, error: Error) -> Error {
        if error.sqlstate() != Some(INSUFFICIENT_PRIVILEGE) {
            return error;
        }
        error.with_hint(format!(
            "load as the role that owns the schema, or have one made for yours: CREATE SCHEMA {} AUTHORIZATION your_role",
            Ident(&self.name)
        ))
    }
}
