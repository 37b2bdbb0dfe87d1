//! The table that `--create` makes.

use std::sync::Arc;

use super::spread_for;
use crate::format::{Evidence, name_key};
use crate::map::{Shape, Source, find_name};
use crate::model::{Column, ColumnType, Error, ErrorKind, Reporter, Result, nearest, quote_value};
use crate::options::{Assignment, LoadOptions};
use crate::pg::connect::Session;
use crate::pg::name::{Ident, TableName, ident_list};
use crate::pg::table::Table;
use crate::pipeline::Readers;
use crate::pipeline::inference::{Inferred, infer};
use crate::unpack::Input;

/// The server's limit.
const MAX_COLUMNS: usize = 1600;

#[derive(Clone, Debug)]
pub struct NewTable {
    definitions: String,
    key: Vec<String>,
}

impl NewTable {
    pub fn new(table: &Table, options: &LoadOptions) -> Result<Self> {
        let definitions =
            table.columns.iter().map(|column| format!("{} {}", Ident(&column.name), column.type_sql));
        Ok(Self {
            definitions: definitions.collect::<Vec<_>>().join(", "),
            key: key_names(&table.columns, options)?,
        })
    }

    pub fn create_sql(&self, name: &TableName) -> String {
        format!("CREATE TABLE {name} ({})", self.definitions)
    }

    pub fn key_sql(&self, name: &TableName) -> Option<String> {
        (!self.key.is_empty())
            .then(|| format!("ALTER TABLE {name} ADD PRIMARY KEY ({})", ident_list(&self.key)))
    }
}

fn key_names(columns: &[Column], options: &LoadOptions) -> Result<Vec<String>> {
    let shape = Shape::new(columns, options)?;
    options.rows.key.iter().map(|name| Ok(columns[shape.column_index("--key", name)?].name.clone())).collect()
}

/// Reads the whole input for the columns.
pub async fn design(
    session: &Session,
    inputs: Vec<Input>,
    options: &LoadOptions,
    reporter: &Reporter,
) -> Result<(Table, Arc<Readers>)> {
    let mut table = Table::planned(session, &options.table, Vec::new()).await?;
    let shaping = &options.shaping;
    let other_names = shaping.map.iter().map(|map| map.value.clone()).chain(shaping.ignore.clone()).collect();
    let readers = Arc::new(Readers::new(
        inputs,
        options.reading.clone(),
        Evidence { other_names, ..Evidence::default() },
    ));
    let fields = infer(readers.clone(), shaping, spread_for(&readers, options, 1, false), reporter).await?;
    if fields.is_empty() {
        return Err(Error::refused("the input is empty, so there are no columns to create the table with"));
    }

    let mut mentioned = shaping.map.iter().map(|map| &map.value).chain(&shaping.ignore);
    if let Some(name) = mentioned.find(|name| !fields.iter().any(|field| is_named(field, name))) {
        let names: Vec<&str> = fields.iter().map(|field| field.header_name.as_str()).collect();
        let error = Error::refused(format!("the input has no field {}", quote_value(name)));
        return Err(nearest(name, names)
            .into_iter()
            .fold(error, |error, likely| error.with_hint(format!("did you mean {}?", quote_value(likely)))));
    }
    let mut columns = loaded_columns(&fields, options);
    for Assignment { column, value } in &shaping.set {
        let made = match Source::parse(value)? {
            Source::Row | Source::Line => Column::new(column, ColumnType::Int8, "bigint"),
            Source::Uuid => Column::new(column, ColumnType::Uuid, "uuid"),
            _ => Column::text(column),
        };
        place(&mut columns, made);
    }
    for Assignment { column, value } in &shaping.expr {
        let type_sql = expression_type(session, value, &fields, options).await?;
        place(&mut columns, Column::new(column, ColumnType::Other { holds_dates: false }, type_sql));
    }
    if columns.len() > MAX_COLUMNS {
        return Err(Error::refused(format!(
            "the input has {} fields, but a table can have 1,600 columns",
            columns.len()
        ))
        .with_hint("leave some out with --ignore"));
    }
    let key = key_names(&columns, options)?;
    columns.iter_mut().for_each(|column| column.not_null = key.contains(&column.name));
    table.columns = columns;
    // Rows can be rejected for a duplicate key only if the key is there while they load.
    table.has_unique_index = !key.is_empty() && options.rejects.are_allowed();
    Ok((table, readers))
}

fn is_named(field: &Inferred, name: &str) -> bool {
    field.column.name == name
        || !field.header_name.is_empty() && name_key(&field.header_name) == name_key(name)
}

/// The fields that aren't ignored, under the names that `--map` gives them.
fn loaded_columns(fields: &[Inferred], options: &LoadOptions) -> Vec<Column> {
    let shaping = &options.shaping;
    let mut columns = Vec::new();
    for field in fields {
        let before = columns.len();
        let renames = shaping.map.iter().filter(|map| is_named(field, &map.value));
        columns.extend(renames.map(|map| Column { name: map.column.clone(), ..field.column.clone() }));
        let is_taken = shaping.map.iter().any(|map| map.column == field.column.name);
        if columns.len() == before && !is_taken && !shaping.ignore.iter().any(|name| is_named(field, name)) {
            columns.push(field.column.clone());
        }
    }
    columns
}

/// Takes the place of the column with that name, or else goes last.
fn place(columns: &mut Vec<Column>, column: Column) {
    match find_name(&column.name, columns.iter().map(|column| column.name.as_str())) {
        Some(index) => columns[index] = Column { name: columns[index].name.clone(), ..column },
        None => columns.push(column),
    }
}

async fn expression_type(
    session: &Session,
    sql: &str,
    fields: &[Inferred],
    options: &LoadOptions,
) -> Result<String> {
    let shaping = &options.shaping;
    let nulls = fields.iter().map(|field| {
        let overridden = shaping.expr.iter().chain(&shaping.set).map(|fill| &fill.column);
        let is_text = overridden.chain(&shaping.ignore).any(|name| is_named(field, name));
        format!(
            "NULL::{} AS {}",
            if is_text { "text" } else { &field.column.type_sql },
            Ident(&field.column.name)
        )
    });
    let input = nulls.collect::<Vec<_>>().join(", ");
    let query = format!("SELECT pg_typeof((SELECT ({sql}\n) FROM (SELECT {input}) AS input LIMIT 0))::text");
    let row = session.query_typed_one(&query, &[]).await.map_err(|cause| match Error::from(cause) {
        error if error.kind() == ErrorKind::ConnectionLost => error,
        error => error.with_kind(ErrorKind::Refused),
    })?;
    Ok(row.try_get(0)?)
}
