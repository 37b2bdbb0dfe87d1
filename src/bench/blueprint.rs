//! The statements that make a scratch copy of a table.
//!
//! The copy costs as much to fill as the table, but touches nothing of it: it has sequences of its
//! own and no triggers, and its foreign keys lead to stand-ins. A real foreign key would lock the
//! table that it leads to, and keep rows there from being deleted.

use std::collections::HashMap;

use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::builtin;
use super::scratch::{Persistence, Scratch, mark};
use crate::model::Result;
use crate::pg::name::{Ident, Literal, TableName, ident_list};
use crate::plan::Plan;

/// More would need more locks in one transaction than a stock server has.
const MAX_PARTITIONS: usize = 500;
/// Autovacuum would take its time from whichever strategy happens to run.
const NO_AUTOVACUUM: &str = "autovacuum_enabled = false";

#[derive(Default)]
pub struct Blueprint {
    statements: Vec<String>,
    foreign_keys: Vec<ForeignKey>,
    /// Where the copy differs from the table in a way that shows in the figures.
    pub differences: Vec<String>,
    /// What the table holds already, without its indexes.
    pub table_bytes: u64,
}

struct ForeignKey {
    columns: String,
    is_deferred: bool,
}

impl Blueprint {
    pub fn built_in(scratch: &Scratch) -> Self {
        let name = &scratch.name;
        let create = format!("{} ({}) WITH ({NO_AUTOVACUUM})", scratch.create(name, false), builtin::COLUMNS);
        let indexes = builtin::INDEXED.map(|column| format!("CREATE INDEX ON {name} ({column})"));
        Self { statements: [create].into_iter().chain(indexes).collect(), ..Self::default() }
    }

    /// For the plan's table, of which the input fills the columns `filled`.
    pub async fn read(client: &Client, plan: &Plan, filled: &[String], scratch: &Scratch) -> Result<Self> {
        let (table, mut blueprint) = (&plan.table, Self::default());
        if plan.new_table.is_some() {
            let columns =
                table.columns.iter().map(|column| format!("{} {}", Ident(&column.name), column.type_sql));
            let (create, columns) =
                (scratch.create(&scratch.name, false), columns.collect::<Vec<_>>().join(", "));
            blueprint.statements.push(format!("{create} ({columns}) WITH ({NO_AUTOVACUUM})"));
            return Ok(blueprint);
        }
        let oid = [(&table.oid as _, Type::OID)];
        let (mut definitions, mut alterations) = (Vec::new(), Vec::new());
        let columns = client.query_typed(include_str!("../../sql/bench/columns.sql"), &oid).await?;
        for (number, column) in columns.iter().enumerate() {
            let sequence = scratch.part('s', number);
            definitions.push(blueprint.column(column, filled, &scratch.name, &sequence, &mut alterations)?);
        }

        let mut parts = client.query_typed(include_str!("../../sql/bench/parts.sql"), &oid).await?;
        for part in &parts {
            blueprint.table_bytes += part.try_get::<_, i64>("bytes")?.unsigned_abs();
        }
        // A partitioned table can't be unlogged.
        let is_flat = parts.len() > MAX_PARTITIONS + 1 || scratch.persistence == Persistence::Unlogged;
        if is_flat && parts.len() > 1 {
            parts.truncate(1);
            blueprint.differences.push("the scratch table has no partitions".to_owned());
        }
        let mut names = HashMap::new();
        for (number, part) in parts.iter().enumerate() {
            let (name, body) = match part.try_get::<_, Option<u32>>("parent")?.and_then(|oid| names.get(&oid))
            {
                Some(parent) => (
                    scratch.part('p', number),
                    format!("PARTITION OF {parent} {}", part.try_get::<_, &str>("bound")?),
                ),
                None => (scratch.name.clone(), format!("({})", definitions.join(", "))),
            };
            let mut options: Vec<&str> = part.try_get("options")?;
            options.push(NO_AUTOVACUUM);
            let layout = match part.try_get::<_, Option<&str>>("partition_key")? {
                Some(key) if !is_flat => format!("PARTITION BY {key}"),
                _ => format!("WITH ({})", options.join(", ")),
            };
            blueprint
                .statements
                .push(format!("{} {body} {layout}", scratch.create(&name, part.try_get("is_unlogged")?)));
            // Partitions inherit these from the table.
            blueprint.statements.append(&mut alterations);
            blueprint.add_indexes_and_constraints(part, &name)?;
            names.insert(part.try_get::<_, u32>("oid")?, name);
        }

        let parameters = [(&table.oid as _, Type::OID), (&filled as _, Type::TEXT_ARRAY)];
        for key in client.query_typed(include_str!("../../sql/bench/foreign_keys.sql"), &parameters).await? {
            let columns = ident_list(key.try_get::<_, Vec<&str>>("columns")?);
            blueprint.foreign_keys.push(ForeignKey { columns, is_deferred: key.try_get("is_deferred")? });
        }
        let lacks = [(table.has_triggers, "triggers"), (table.row_security, "row-level security")];
        for (_, what) in lacks.into_iter().filter(|(applies, _)| *applies) {
            blueprint.differences.push(format!("the figures leave out the table's {what}"));
        }
        Ok(blueprint)
    }

    pub async fn create(&self, client: &Client, scratch: &Scratch) -> Result<()> {
        Ok(client.batch_execute(&format!("{}; {}", self.statements.join("; "), mark(&scratch.name))).await?)
    }

    /// Takes the stand-ins' keys from the rows that the scratch table holds, then makes the table
    /// anew: empty, and with its foreign keys.
    pub async fn complete(&self, client: &Client, scratch: &Scratch) -> Result<()> {
        let name = &scratch.name;
        let (mut before, mut after) = (String::new(), String::new());
        for (number, ForeignKey { columns, is_deferred }) in self.foreign_keys.iter().enumerate() {
            let target = scratch.part('f', number);
            let (create, mark) = (scratch.create(&target, false), mark(&target));
            before += &format!(
                "{create} AS SELECT DISTINCT {columns} FROM {name}; {mark}; \
                 ALTER TABLE {target} ADD UNIQUE ({columns}); ANALYZE {target}; "
            );
            let timing = if *is_deferred { "INITIALLY DEFERRED" } else { "" };
            after += &format!(
                "ALTER TABLE {name} ADD FOREIGN KEY ({columns}) REFERENCES {target} ({columns}) {timing}; "
            );
        }
        client.batch_execute(&format!("{before}DROP TABLE {name}")).await?;
        self.create(client, scratch).await?;
        Ok(client.batch_execute(&after).await?)
    }

    /// The column's definition. `alterations` are to follow CREATE TABLE.
    fn column(
        &mut self,
        column: &Row,
        filled: &[String],
        table: &TableName,
        sequence: &TableName,
        alterations: &mut Vec<String>,
    ) -> Result<String> {
        let name: &str = column.try_get("name")?;
        let mut definition = format!("{} {}", Ident(name), column.try_get::<_, &str>("type_sql")?);
        for setting in ["storage", "compression"] {
            if let Some(value) = column.try_get::<_, Option<&str>>(setting)? {
                alterations.push(format!("ALTER TABLE {table} ALTER {} SET {setting} {value}", Ident(name)));
            }
        }
        let (pieces, mut not_null) = (
            column.try_get::<_, Option<Vec<&str>>>("default_pieces")?,
            column.try_get::<_, bool>("not_null")?,
        );
        let next_value = format!("nextval({}::regclass)", Literal(&sequence.to_string()));
        let uses_a_sequence = |sql: &&str| {
            ["nextval(", "setval(", "currval(", "lastval("].iter().any(|call| sql.contains(call))
        };
        let is_harmless =
            !column.try_get::<_, bool>("default_may_write")? && !pieces.iter().flatten().any(uses_a_sequence);
        let is_filled = filled.iter().any(|filled| filled == name);
        match (pieces.map(|pieces| pieces.join(&next_value)), column.try_get::<_, Option<&str>>("generated")?)
        {
            (Some(sql), Some(kind)) => definition += &format!(" GENERATED ALWAYS AS ({sql}) {kind}"),
            (Some(sql), None) if is_harmless => definition += &format!(" DEFAULT ({sql})"),
            (None, _) if is_filled || !not_null => {}
            // A function or a trigger of the user's fills it, and neither may run.
            _ => {
                let stand_in = match column.try_get("category")? {
                    "N" | "S" => next_value.as_str(),
                    "D" => "now()",
                    _ if column.try_get("is_uuid")? => "gen_random_uuid()",
                    _ => "NULL",
                };
                not_null &= stand_in != "NULL";
                definition += &format!(" DEFAULT {stand_in}");
                if !is_filled {
                    self.differences.push(format!(
                        "column {name} gets made-up values, since no function or trigger may fill it"
                    ));
                }
            }
        }
        if definition.contains(&next_value) {
            self.statements.push(format!(
                "CREATE SEQUENCE {sequence} {}",
                column.try_get::<_, &str>("sequence_options")?
            ));
            alterations.push(format!("ALTER SEQUENCE {sequence} OWNED BY {table}.{}", Ident(name)));
        }
        Ok(definition + if not_null { " NOT NULL" } else { "" })
    }

    fn add_indexes_and_constraints(&mut self, part: &Row, name: &TableName) -> Result<()> {
        for constraint in part.try_get::<_, Vec<&str>>("constraints")? {
            self.statements.push(format!("ALTER TABLE {name} ADD {constraint}"));
        }
        let are_unique: Vec<bool> = part.try_get("indexes_are_unique")?;
        for (is_unique, definition) in
            are_unique.into_iter().zip(part.try_get::<_, Vec<&str>>("index_definitions")?)
        {
            self.statements.push(format!(
                "CREATE {}INDEX ON {name} {definition}",
                if is_unique { "UNIQUE " } else { "" }
            ));
        }
        Ok(())
    }
}
