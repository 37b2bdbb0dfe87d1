//! Catalog types to `ColumnType`.

use std::collections::HashMap;

use tokio_postgres::Client;
use tokio_postgres::types::{Kind, Type};

use crate::model::{Column, ColumnType, NumericLimits, Result};

/// The server adds this to the modifiers of `numeric` and the character types.
const TYPMOD_OFFSET: i32 = 4;

/// The user-defined types of a table. Built-in ones need no look-up.
pub struct TypeCatalog(HashMap<u32, UserType>);

struct UserType {
    name: String,
    /// `pg_type.typtype`
    kind: String,
    typmod: i32,
    is_array: bool,
    parts: Vec<u32>,
    labels: Vec<String>,
}

impl TypeCatalog {
    pub async fn read(client: &Client, oids: &[u32]) -> Result<Self> {
        let unknown: Vec<u32> = oids.iter().copied().filter(|oid| Type::from_oid(*oid).is_none()).collect();
        let mut types = HashMap::new();
        if !unknown.is_empty() {
            let query = include_str!("../../sql/catalog/types.sql");
            for row in client.query_typed(query, &[(&unknown, Type::OID_ARRAY)]).await? {
                let described = UserType {
                    name: row.try_get("name")?,
                    kind: row.try_get("kind")?,
                    typmod: row.try_get("typmod")?,
                    is_array: row.try_get("is_array")?,
                    parts: row.try_get("parts")?,
                    labels: row.try_get("labels")?,
                };
                types.insert(row.try_get("oid")?, described);
            }
        }
        Ok(Self(types))
    }

    pub fn resolve(&self, oid: u32, typmod: i32) -> ColumnType {
        if let Some(built_in) = Type::from_oid(oid) {
            return self.resolve_built_in(&built_in, typmod);
        }
        let Some(user) = self.0.get(&oid) else { return self.made_of(&[]) };
        match (user.kind.as_str(), user.parts.as_slice()) {
            ("d", [base]) => self.resolve(*base, user.typmod),
            ("e", _) => ColumnType::Enum { labels: user.labels.clone() },
            (_, [element]) if user.is_array => self.array_of(*element, typmod),
            ("b", []) if user.name == "citext" => ColumnType::Text { max_chars: None },
            (_, parts) => self.made_of(parts),
        }
    }

    fn resolve_built_in(&self, built_in: &Type, typmod: i32) -> ColumnType {
        let length = typmod.checked_sub(TYPMOD_OFFSET).and_then(|length| u32::try_from(length).ok());
        let precision = u8::try_from(typmod).ok();
        match *built_in {
            Type::BOOL => ColumnType::Bool,
            Type::INT2 => ColumnType::Int2,
            Type::INT4 => ColumnType::Int4,
            Type::INT8 => ColumnType::Int8,
            Type::FLOAT4 => ColumnType::Float4,
            Type::FLOAT8 => ColumnType::Float8,
            // The precision is in the upper half; the scale is 11 bits, signed.
            Type::NUMERIC => ColumnType::Numeric(length.map(|packed| NumericLimits {
                precision: (packed >> 16) as u16,
                scale: ((packed & 0x7ff) as i16 ^ 0x400) - 0x400,
            })),
            Type::TEXT | Type::VARCHAR => ColumnType::Text { max_chars: length },
            Type::BPCHAR => ColumnType::Char { chars: length },
            Type::DATE => ColumnType::Date,
            Type::TIME => ColumnType::Time { precision },
            Type::TIMETZ => ColumnType::TimeTz { precision },
            Type::TIMESTAMP => ColumnType::Timestamp { precision },
            Type::TIMESTAMPTZ => ColumnType::TimestampTz { precision },
            Type::INTERVAL => ColumnType::Interval { typmod },
            Type::UUID => ColumnType::Uuid,
            Type::JSON => ColumnType::Json,
            Type::JSONB => ColumnType::Jsonb,
            Type::BYTEA => ColumnType::Bytea,
            Type::INET => ColumnType::Inet,
            Type::CIDR => ColumnType::Cidr,
            // Arrays on the wire, but written without braces.
            Type::INT2_VECTOR | Type::OID_VECTOR => self.made_of(&[]),
            _ => match built_in.kind() {
                Kind::Array(element) => self.array_of(element.oid(), typmod),
                Kind::Range(bound) | Kind::Multirange(bound) => self.made_of(&[bound.oid()]),
                _ => self.made_of(&[]),
            },
        }
    }

    /// An array column's modifier is its elements'.
    fn array_of(&self, element_oid: u32, typmod: i32) -> ColumnType {
        match self.resolve(element_oid, typmod) {
            ColumnType::Array { .. } | ColumnType::Other { .. } => self.made_of(&[element_oid]),
            element => ColumnType::Array { element_oid, element: Box::new(element) },
        }
    }

    fn made_of(&self, parts: &[u32]) -> ColumnType {
        ColumnType::Other { holds_dates: parts.iter().any(|part| self.resolve(*part, -1).holds_dates()) }
    }
}

/// Asks the server which of the types that only it can read have `""` as a value.
pub async fn mark_empty_values(client: &Client, columns: &mut [Column]) -> Result<()> {
    let mut answers = HashMap::new();
    for column in columns.iter_mut().filter(|column| matches!(column.kind, ColumnType::Other { .. })) {
        if !answers.contains_key(&column.type_sql) {
            let attempt = format!("SAVEPOINT empty_value; SELECT ''::{}", column.type_sql);
            let is_accepted = client.batch_execute(&attempt).await.is_ok();
            client.batch_execute("ROLLBACK TO empty_value; RELEASE empty_value").await?;
            answers.insert(column.type_sql.clone(), is_accepted);
        }
        column.parser_takes_empty = answers.get(&column.type_sql) == Some(&true);
    }
    Ok(())
}
