//! What the catalog says about a target table.

use futures_util::future::try_join;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::name::{Ident, TableName};
use super::types::TypeCatalog;
use crate::model::{Column, Error, ErrorKind, Result, nearest};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableKind {
    Plain,
    Partitioned,
    Foreign,
    View,
}

/// A table as the current role sees it. The flags cover its partitions too.
#[derive(Clone, Debug)]
pub struct Table {
    pub oid: u32,
    pub name: TableName,
    pub kind: TableKind,
    pub columns: Vec<Column>,
    pub sequences: Vec<Sequence>,
    /// The role that loads.
    pub role: String,
    pub is_owner: bool,
    /// The columns that the role may not insert into.
    pub denied_columns: Vec<String>,
    /// Row-level security applies to the role.
    pub row_security: bool,
    /// It is a foreign table, or has one as a partition.
    pub has_foreign_parts: bool,
    /// User triggers that fire on INSERT.
    pub has_triggers: bool,
    /// Such triggers that fire once for each statement.
    pub has_statement_triggers: bool,
    /// Foreign keys or deferrable constraints, whose errors name no row.
    pub has_late_checks: bool,
    pub references_itself: bool,
    pub has_indexes: bool,
    /// Exclusion constraints count too.
    pub has_unique_index: bool,
    /// From the last ANALYZE or VACUUM; 0 if there was none.
    pub estimated_rows: u64,
}

/// A sequence that fills a serial or identity column.
#[derive(Clone, Debug)]
pub struct Sequence {
    pub column: String,
    pub name: TableName,
    pub increment: i64,
    pub last_possible: i64,
    /// The role may insert rows that take their value from it.
    pub may_use: bool,
    pub may_set: bool,
}

impl Table {
    /// Reads `written` as SQL reads a name. Call it inside a transaction.
    pub async fn find(client: &Client, written: &str) -> Result<Option<Self>> {
        let name = [(&written as _, Type::TEXT)];
        let (table, column_rows) = try_join(
            client.query_typed_opt(include_str!("../../sql/catalog/table.sql"), &name),
            client.query_typed(include_str!("../../sql/catalog/columns.sql"), &name),
        )
        .await
        .map_err(|cause| unusable_name(written, cause))?;
        let Some(row) = table else { return Ok(None) };

        let name = TableName::new(row.try_get::<_, &str>("schema")?, row.try_get::<_, &str>("name")?);
        let kind = match row.try_get("kind")? {
            "r" => TableKind::Plain,
            "p" => TableKind::Partitioned,
            "f" => TableKind::Foreign,
            "v" => TableKind::View,
            _ => return Err(Error::refused(format!("{} is not a table", name.shown()))),
        };
        if !row.try_get::<_, bool>("takes_rows")? {
            return Err(Error::refused(format!("view {} can't take rows", name.shown()))
                .with_hint("load the table behind it, or give the view an INSTEAD OF INSERT trigger"));
        }
        if row.try_get("is_read_only")? {
            return Err(Error::refused("the server is a standby, or the session is read-only")
                .with_hint("connect to the primary, for example with target_session_attrs=read-write"));
        }
        let oid = row.try_get("oid")?;
        let mut denied_columns = Vec::new();
        let mut may_have_sequence = false;
        for column in &column_rows {
            may_have_sequence |= column.try_get::<_, bool>("may_have_sequence")?;
            if !column.try_get::<_, bool>("may_insert")? {
                denied_columns.push(column.try_get("name")?);
            }
        }
        Ok(Some(Self {
            oid,
            name,
            kind,
            columns: columns(client, &column_rows).await?,
            sequences: if may_have_sequence { sequences(client, oid).await? } else { Vec::new() },
            role: row.try_get("role")?,
            is_owner: row.try_get("is_owner")?,
            denied_columns,
            row_security: row.try_get("row_security")?,
            has_foreign_parts: row.try_get("has_foreign_parts")?,
            has_triggers: row.try_get("has_triggers")?,
            has_statement_triggers: row.try_get("has_statement_triggers")?,
            has_late_checks: row.try_get("has_late_checks")?,
            references_itself: row.try_get("references_itself")?,
            has_indexes: row.try_get("has_indexes")?,
            has_unique_index: row.try_get("has_unique_index")?,
            estimated_rows: row.try_get::<_, i64>("estimated_rows")?.unsigned_abs(),
        }))
    }

    pub fn check_may_insert<'a>(&self, columns: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
        let Some(column) =
            columns.clone().find(|column| self.denied_columns.iter().any(|denied| denied == column))
        else {
            return self.check_may_number(columns);
        };
        let (role, table) = (&self.role, self.name.shown());
        let what = if self.denied_columns.len() == self.columns.len() {
            table.clone()
        } else {
            format!("column {column} of {table}")
        };
        Err(Error::refused(format!("permission denied: role {role} may not insert into {what}"))
            .with_hint(format!("GRANT INSERT ON {table} TO {};", Ident(role))))
    }

    /// A serial column that isn't among `filled` calls `nextval` as the role.
    fn check_may_number<'a>(&self, filled: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
        let is_denied = |own: &&Sequence| !own.may_use && !filled.clone().any(|name| name == own.column);
        let Some(Sequence { column, name, .. }) = self.sequences.iter().find(is_denied) else {
            return Ok(());
        };
        let (role, name) = (&self.role, name.shown());
        Err(Error::refused(format!(
            "permission denied: role {role} may not use sequence {name}, which fills column {column}"
        ))
        .with_hint(format!("GRANT USAGE ON SEQUENCE {name} TO {};", Ident(role))))
    }

    /// Like `find`, but a missing table is an error that suggests the nearest name.
    pub async fn get(client: &Client, written: &str) -> Result<Self> {
        match Self::find(client, written).await? {
            Some(table) => Ok(table),
            None => Err(missing_table(client, written).await?),
        }
    }

    /// What `find` will say once this role has created a table of these columns.
    pub async fn planned(client: &Client, written: &str, columns: Vec<Column>) -> Result<Self> {
        let row = client
            .query_typed_one(include_str!("../../sql/catalog/new_table_name.sql"), &[(&written, Type::TEXT)])
            .await
            .map_err(|cause| unusable_name(written, cause))?;
        let role: String = row.try_get("role")?;
        let Some(schema) = row.try_get::<_, Option<&str>>("schema")? else {
            return Err(Error::refused("search_path names no schema to create the table in"));
        };
        match row.try_get("may_create")? {
            Some(true) => {}
            Some(false) => {
                return Err(Error::refused(format!("role {role} may not create tables in schema {schema}"))
                    .with_hint(format!("GRANT CREATE ON SCHEMA {} TO {};", Ident(schema), Ident(&role))));
            }
            None => return Err(Error::refused(format!("schema {schema} does not exist"))),
        }
        Ok(Self::plain(TableName::new(schema, row.try_get::<_, &str>("name")?), role, columns))
    }

    /// An empty table that `role` owns, with nothing but columns.
    pub fn plain(name: TableName, role: String, columns: Vec<Column>) -> Self {
        Self {
            oid: 0,
            name,
            kind: TableKind::Plain,
            columns,
            sequences: Vec::new(),
            role,
            is_owner: true,
            denied_columns: Vec::new(),
            row_security: false,
            has_foreign_parts: false,
            has_triggers: false,
            has_statement_triggers: false,
            has_late_checks: false,
            references_itself: false,
            has_indexes: false,
            has_unique_index: false,
            estimated_rows: 0,
        }
    }
}

async fn columns(client: &Client, rows: &[Row]) -> Result<Vec<Column>> {
    let oids = rows.iter().map(|row| row.try_get("type_oid")).collect::<Result<Vec<u32>, _>>()?;
    let types = TypeCatalog::read(client, &oids).await?;
    let mut columns = Vec::with_capacity(rows.len());
    for (row, oid) in rows.iter().zip(oids) {
        let kind = types.resolve(oid, row.try_get("typmod")?);
        columns.push(Column {
            not_null: row.try_get("not_null")?,
            has_default: row.try_get("has_default")?,
            generated: row.try_get("generated")?,
            ..Column::new(row.try_get::<_, &str>("name")?, kind, row.try_get::<_, &str>("type_sql")?)
        });
    }
    super::types::mark_empty_values(client, &mut columns).await?;
    Ok(columns)
}

async fn sequences(client: &Client, table: u32) -> Result<Vec<Sequence>> {
    let rows =
        client.query_typed(include_str!("../../sql/catalog/sequences.sql"), &[(&table, Type::OID)]).await?;
    rows.iter()
        .map(|row| {
            Ok(Sequence {
                column: row.try_get("column_name")?,
                name: TableName::new(row.try_get::<_, &str>("schema")?, row.try_get::<_, &str>("name")?),
                increment: row.try_get("increment")?,
                may_use: row.try_get("may_use")?,
                last_possible: row.try_get("last_possible")?,
                may_set: row.try_get("may_set")?,
            })
        })
        .collect()
}

fn unusable_name(written: &str, cause: tokio_postgres::Error) -> Error {
    let error = Error::from(cause);
    match error.sqlstate() {
        Some("42602" | "42601" | "22023") => Error::refused(format!("{written} is not a table's name"))
            .with_hint(
                "put a name with spaces or capitals in double quotes, as in SQL: -t '\"Order Lines\"'",
            ),
        Some("42501" | "0A000") => error.with_kind(ErrorKind::Refused),
        _ => error,
    }
}

pub async fn missing_table(client: &Client, written: &str) -> Result<Error> {
    let rows = client.query_typed(include_str!("../../sql/catalog/table_names.sql"), &[]).await?;
    let tables = rows
        .iter()
        .map(|row| Ok((row.try_get("written")?, row.try_get("name")?)))
        .collect::<Result<Vec<(&str, &str)>>>()?;
    let bare = written.rsplit('.').next().unwrap_or(written).trim_matches('"');
    let likely = nearest(bare, tables.iter().map(|(_, name)| *name))
        .and_then(|likely| tables.iter().find(|(_, name)| *name == likely));
    let error = Error::refused(format!("table {written} does not exist"));
    Ok(likely
        .into_iter()
        .fold(error, |error, (written, _)| error.with_hint(format!("did you mean {written}?"))))
}
