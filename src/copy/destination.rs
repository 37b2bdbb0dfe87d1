//! The statements that carry one mapping's rows into a table.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::CopyFormat;
use crate::map::{Mapping, Slot, Source, words};
use crate::model::Column;
use crate::pg::name::{Ident, TableName, ident_list};

/// The table that rows are to end up in.
#[derive(Clone, Debug)]
pub struct Target {
    pub table: TableName,
    /// Use COPY FREEZE. The table must have been created or truncated in the same subtransaction.
    pub freeze: bool,
    /// It takes INSERT but no COPY: a view, or a table under row-level security.
    pub needs_insert: bool,
    /// Columns that the caller adds to each row, with `Rows::extended`.
    pub added: Vec<Column>,
    /// Columns that are wanted even of a rejected row, as far as they can be read.
    pub excerpted: Vec<String>,
}

impl Target {
    pub fn new(table: TableName) -> Self {
        Self { table, freeze: false, needs_insert: false, added: Vec::new(), excerpted: Vec::new() }
    }
}

#[derive(Debug)]
pub struct Destination {
    /// The target's columns that a mapping fills. Those that the client sends come first, in order.
    pub filled: Vec<String>,
    pub excerpt: Option<Excerpt>,
    /// Its rows are excerpts of rejected ones.
    pub is_excerpt: bool,
    copy_binary: String,
    copy_text: String,
    /// The relation that COPY writes to, and its columns, as the server's errors name them.
    pub(super) relation: String,
    pub(super) columns: Vec<CopiedColumn>,
    pub(super) stage: Option<Stage>,
    pub(super) has_filter: bool,
}

/// The part of a row that it takes to fill `Target::excerpted`.
#[derive(Debug)]
pub struct Excerpt {
    /// Indexes into the mapping's slots, ascending.
    pub slots: Vec<usize>,
    pub destination: Arc<Destination>,
}

impl Excerpt {
    fn new(target: &Target, mapping: &Mapping) -> Self {
        let mut part = Mapping { slots: Vec::new(), ..mapping.clone() };
        part.expressions.retain(|(column, _)| target.excerpted.contains(column));
        let all_sql = part.expressions.iter().map(|(_, sql)| sql).chain(&part.filter);
        let named: HashSet<String> = all_sql.flat_map(|sql| words(sql)).collect();
        let mut slots = Vec::new();
        for (index, slot) in mapping.slots.iter().enumerate() {
            let is_stored = slot.is_stored && target.excerpted.contains(&slot.column.name);
            if is_stored || slot.sql_name.as_ref().is_some_and(|name| named.contains(name)) {
                slots.push(index);
                part.slots.push(Slot { is_stored, ..slot.clone() });
            }
        }
        let destination = Destination { is_excerpt: true, ..Destination::whole(target, &part) };
        Self { slots, destination: Arc::new(destination) }
    }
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
        let excerpt = (!target.excerpted.is_empty()).then(|| Excerpt::new(target, mapping));
        Self { excerpt, ..Self::whole(target, mapping) }
    }

    fn whole(target: &Target, mapping: &Mapping) -> Self {
        let filled = mapping.filled_columns().map(str::to_owned).collect();
        let mut mapping = mapping.clone();
        mapping.slots.extend(target.added.iter().map(|column| Slot {
            column: column.clone(),
            source: Source::Row,
            is_stored: true,
            sql_name: None,
            nulls: Vec::new(),
        }));
        let statements = if target.needs_insert || mapping.has_sql() {
            Self::staged(target, &mapping)
        } else {
            Self::direct(target, mapping.filled_columns())
        };
        Self { filled, ..statements }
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
            filled: Vec::new(),
            excerpt: None,
            is_excerpt: false,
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
        let mut create = format!(
            "CREATE TEMPORARY TABLE IF NOT EXISTS {stage} ({}) ON COMMIT DROP",
            definitions.join(", ")
        );
        let all_sql = mapping.expressions.iter().map(|(_, sql)| sql).chain(&mapping.filter);
        if all_sql
            .flat_map(|sql| words(sql))
            .any(|word| matches!(word.as_str(), "date" | "timestamp" | "timestamptz"))
        {
            // A cast of 03/04/2024 then fails, where it would be read by the server's habit.
            create += "; SET LOCAL DateStyle = YMD";
        }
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
