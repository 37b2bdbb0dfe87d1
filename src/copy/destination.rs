//! The statements that carry one mapping's rows into a table.

use std::sync::atomic::{AtomicU64, Ordering};

use super::CopyFormat;
use crate::map::Mapping;
use crate::pg::name::{Ident, TableName, ident_list};

/// The table that rows are to end up in.
#[derive(Clone, Debug)]
pub struct Target {
    pub table: TableName,
    /// Use COPY FREEZE. The table must have been created or truncated in the same subtransaction.
    pub freeze: bool,
    /// It takes INSERT but no COPY: a view, or a table under row-level security.
    pub needs_insert: bool,
}

impl Target {
    pub fn new(table: TableName) -> Self {
        Self { table, freeze: false, needs_insert: false }
    }
}

#[derive(Debug)]
pub struct Destination {
    copy_binary: String,
    copy_text: String,
    /// The relation that COPY writes to, and its columns, as the server's errors name them.
    pub(super) relation: String,
    pub(super) columns: Vec<CopiedColumn>,
    pub(super) stage: Option<Stage>,
    pub(super) has_filter: bool,
}

#[derive(Debug)]
pub(super) struct CopiedColumn {
    pub name: String,
    pub shown: String,
}

/// A temporary table that each COPY goes through, so that the server can apply SQL to the rows.
#[derive(Debug)]
pub(super) struct Stage {
    pub create: String,
    pub forward: String,
    pub clear: String,
}

impl Destination {
    pub fn new(target: &Target, mapping: &Mapping) -> Self {
        if target.needs_insert || mapping.has_sql() {
            return Self::staged(target, mapping);
        }
        Self::direct(target, mapping.slots.iter().map(|slot| slot.column.name.as_str()))
    }

    /// Straight into these columns.
    pub fn direct<'a>(target: &Target, columns: impl IntoIterator<Item = &'a str>) -> Self {
        let columns =
            columns.into_iter().map(|name| CopiedColumn { name: name.to_owned(), shown: name.to_owned() });
        Self::copying(target, columns.collect())
    }

    fn copying(target: &Target, columns: Vec<CopiedColumn>) -> Self {
        let (table, names) = (&target.table, ident_list(columns.iter().map(|column| &column.name)));
        let freeze = if target.freeze { ", FREEZE" } else { "" };
        Self {
            copy_binary: format!("COPY {table} ({names}) FROM STDIN (FORMAT binary{freeze})"),
            copy_text: format!("COPY {table} ({names}) FROM STDIN (FORMAT text{freeze})"),
            relation: table.name.clone(),
            columns,
            stage: None,
            has_filter: false,
        }
    }

    fn staged(target: &Target, mapping: &Mapping) -> Self {
        static STAGES: AtomicU64 = AtomicU64::new(1);
        let stage = TableName::temporary(format!("pghaul_stage_{}", STAGES.fetch_add(1, Ordering::Relaxed)));
        let (mut columns, mut definitions, mut visible, mut values) = (vec![], vec![], vec![], vec![]);
        for (index, slot) in mapping.slots.iter().enumerate() {
            // No field has such a name, so the user's SQL sees only the names given below.
            let name = format!("#{index}#");
            definitions.push(format!("{} {}", Ident(&name), slot.column.type_sql));
            visible.extend(
                slot.sql_name.iter().map(|known_as| format!(", {} AS {}", Ident(&name), Ident(known_as))),
            );
            values.extend(slot.is_stored.then(|| Ident(&name).to_string()));
            columns.push(CopiedColumn { name, shown: slot.column.name.clone() });
        }
        // The line breaks end any comment that the user's SQL ends in.
        values.extend(mapping.expressions.iter().map(|(_, sql)| format!("({sql}\n)")));
        let forward = format!(
            "INSERT INTO {} ({}) OVERRIDING SYSTEM VALUE SELECT {} FROM (SELECT *{} FROM {stage}) AS input WHERE ({}\n)",
            target.table,
            ident_list(mapping.filled_columns()),
            values.join(", "),
            visible.concat(),
            mapping.filter.as_deref().unwrap_or("true"),
        );
        let create = format!("CREATE TEMPORARY TABLE {stage} ({}) ON COMMIT DROP", definitions.join(", "));
        Self {
            stage: Some(Stage { create, forward, clear: format!("TRUNCATE {stage}") }),
            has_filter: mapping.filter.is_some(),
            ..Self::copying(&Target::new(stage), columns)
        }
    }

    pub(super) fn statement(&self, format: CopyFormat) -> &str {
        match format {
            CopyFormat::Binary => &self.copy_binary,
            CopyFormat::Text => &self.copy_text,
        }
    }
}
