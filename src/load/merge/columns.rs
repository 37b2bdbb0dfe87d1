//! The table's columns and its key, as a merge sees them.

use futures_util::future::try_join3;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use crate::map::{Fill, Source};
use crate::model::{ColumnType, Error, Result};
use crate::plan::Plan;

#[derive(Clone)]
pub struct MergeColumn {
    pub name: String,
    /// Its type without any domain, whose constraints a row that deletes need not meet.
    pub base_type: String,
    pub is_domain: bool,
    pub collation: Option<String>,
    /// The operator that tells whether two values are one key.
    pub equals: String,
    /// Values are equal exactly if their binary forms are.
    pub is_bytewise: bool,
    pub is_nullable: bool,
    pub usage: Usage,
    number: i16,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Compared,
    /// Written with a row that differs otherwise: `@row`, `@file`, `@line`.
    Carried,
    /// `@uuid`, and an identity that no UPDATE may set.
    InsertOnly,
    Generated,
}

pub struct Columns {
    pub all: Vec<MergeColumn>,
    pub key: Vec<MergeColumn>,
    pub newer: Option<String>,
    /// An index keeps the key unique.
    pub is_key_unique: bool,
    pub storage: Storage,
}

pub struct Storage {
    pub bytes: u64,
    /// Of the largest partition.
    pub most_pages: u64,
    pub may_read_ctid: bool,
}

impl Columns {
    pub async fn read(client: &Client, plan: &Plan) -> Result<Self> {
        let table = [(&plan.table.oid as _, Type::OID)];
        let (columns, indexes, storage) = try_join3(
            client.query_typed(include_str!("../../../sql/merge/columns.sql"), &table),
            client.query_typed(include_str!("../../../sql/merge/unique_indexes.sql"), &table),
            client.query_typed_one(include_str!("../../../sql/merge/storage.sql"), &table),
        )
        .await?;
        let all = columns.iter().map(|row| MergeColumn::new(row, plan)).collect::<Result<Vec<_>>>()?;
        let indexes = indexes
            .iter()
            .map(|row| Ok((row.try_get("is_primary")?, row.try_get("columns")?)))
            .collect::<Result<Vec<(bool, Vec<i16>)>>>()?;

        let named = |flag: &str, name: &String| {
            let (column, _) = &plan.shape.columns[plan.shape.column_index(flag, name)?];
            let found = all.iter().find(|own| own.name == column.name).cloned();
            found.ok_or_else(|| {
                Error::refused(format!("{flag} names column {name}, which the table doesn't have"))
            })
        };
        let options = &plan.options.rows;
        let mut key = options.key.iter().map(|name| named("--key", name)).collect::<Result<Vec<_>>>()?;
        if let Some((_, primary)) = indexes.iter().find(|(is_primary, _)| *is_primary && key.is_empty()) {
            key = primary
                .iter()
                .filter_map(|number| all.iter().find(|own| own.number == *number).cloned())
                .collect();
        }
        check_key(&key, plan)?;
        let is_in_key = |number: &i16| key.iter().any(|column| column.number == *number);
        Ok(Self {
            newer: options
                .newer
                .as_ref()
                .map(|name| named("--newer", name))
                .transpose()?
                .map(|column| column.name),
            is_key_unique: indexes.iter().any(|(_, numbers)| numbers.iter().all(is_in_key))
                && !storage.try_get::<_, bool>("has_heirs")?,
            storage: Storage {
                bytes: storage.try_get::<_, i64>("bytes")?.unsigned_abs(),
                most_pages: storage.try_get::<_, i64>("most_pages")?.unsigned_abs(),
                may_read_ctid: storage.try_get("may_read_ctid")?,
            },
            all,
            key,
        })
    }

    pub fn key_names(&self) -> impl Iterator<Item = &String> {
        self.key.iter().map(|column| &column.name)
    }

    pub fn is_key(&self, name: &str) -> bool {
        self.key_names().any(|own| own == name)
    }

    pub fn named<'a>(&'a self, names: &'a [String]) -> impl Iterator<Item = &'a MergeColumn> {
        names.iter().filter_map(|name| self.all.iter().find(|column| column.name == *name))
    }

    /// Fails unless an input that fills these columns can be merged.
    pub fn check_filled(&self, filled: &[String]) -> Result<()> {
        let key = self.key_names().map(|name| (name, "is part of the key"));
        let mut needed = key.chain(self.newer.iter().map(|name| (name, "is named by --newer")));
        match needed.find(|(name, _)| !filled.contains(name)) {
            None => Ok(()),
            Some((name, why)) => {
                Err(Error::refused(format!("column {name} {why}, but the input has no such field"))
                    .with_hint("fill it with --map, --set or --expr, or choose other columns with --key"))
            }
        }
    }
}

fn check_key(key: &[MergeColumn], plan: &Plan) -> Result<()> {
    if key.is_empty() {
        return Err(Error::refused(format!("{} has no primary key to merge by", plan.table.name.shown()))
            .with_hint("name the columns that identify a row with --key"));
    }
    for (index, column) in key.iter().enumerate() {
        let problem = match fill_of(&column.name, plan) {
            _ if column.usage == Usage::Generated => "is generated by the server",
            Some(Fill::Value(Source::Uuid)) => "gets a new @uuid for each row, so it would never match",
            _ if key[..index].iter().any(|earlier| earlier.name == column.name) => "is named twice",
            _ => continue,
        };
        return Err(Error::refused(format!("key column {} {problem}", column.name))
            .with_hint("name the columns that identify a row with --key"));
    }
    Ok(())
}

fn fill_of<'a>(name: &str, plan: &'a Plan) -> Option<&'a Fill> {
    plan.shape.columns.iter().find(|(column, _)| column.name == name)?.1.as_ref()
}

impl MergeColumn {
    fn new(row: &Row, plan: &Plan) -> Result<Self> {
        let name: String = row.try_get("name")?;
        let Some(column) = plan.table.columns.iter().find(|column| column.name == name) else {
            return Err(Error::refused(format!("column {name} was added to the table just now; try again")));
        };
        let is_plain_text = row.try_get("is_deterministic")? && !row.try_get::<_, bool>("is_citext")?;
        let is_bytewise = match column.kind {
            ColumnType::Text { .. } | ColumnType::Char { chars: Some(_) } => is_plain_text,
            ColumnType::Enum { .. } => true,
            ColumnType::Numeric(limits) => limits.is_some(),
            ColumnType::Bool | ColumnType::Uuid | ColumnType::Bytea | ColumnType::Time { .. } => true,
            ref kind => kind.is_integer() || kind.is_date(),
        };
        let usage = match fill_of(&name, plan) {
            _ if column.generated => Usage::Generated,
            _ if row.try_get("is_always_identity")? => Usage::InsertOnly,
            Some(Fill::Value(Source::Uuid)) => Usage::InsertOnly,
            Some(Fill::Value(Source::Row | Source::File | Source::Line)) => Usage::Carried,
            _ => Usage::Compared,
        };
        Ok(Self {
            name,
            base_type: row.try_get("base_type")?,
            is_domain: row.try_get("is_domain")?,
            collation: row.try_get("collation")?,
            equals: format!("OPERATOR({}.=)", row.try_get::<_, &str>("equality_schema")?),
            is_bytewise,
            is_nullable: !row.try_get::<_, bool>("not_null")?,
            usage,
            number: row.try_get("number")?,
        })
    }
}
