//! The SQL of one merge. A staged row is always called `pghaul_row`. The table keeps its own name,
//! which `--scope` may use.

use std::sync::atomic::{AtomicU64, Ordering};

use super::columns::{Columns, MergeColumn, Usage};
use crate::options::Mode;
use crate::pg::name::{Ident, TableName, ident_list};
use crate::plan::Plan;

/// Fills in a file of `sql/merge`.
macro_rules! template {
    ($file:literal, $($argument:tt)*) => {
        format!(include_str!(concat!("../../../sql/merge/", $file)), $($argument)*)
    };
}

/// The columns that an input fills.
pub type Layout = Vec<String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Delete,
    Update,
    Insert,
}

impl Action {
    pub const ALL: [Self; 3] = [Self::Delete, Self::Update, Self::Insert];

    pub fn label(self) -> &'static str {
        match self {
            Self::Delete => "delete",
            Self::Update => "update",
            Self::Insert => "insert",
        }
    }
}

pub struct Sql {
    pub columns: Columns,
    pub table: TableName,
    pub stage: TableName,
    /// The staged rows that have to be written.
    pub changes: TableName,
    /// Keys that the comparison of hashes found in the table alone.
    pub unmatched: TableName,
    /// Keys that `sync` deletes.
    absent: TableName,
    /// A condition on the table's rows.
    pub scope: String,
    updates: bool,
    /// Whether anything could tell in which order rows are inserted.
    inserts_in_order: bool,
}

impl Sql {
    pub fn new(plan: &Plan, columns: Columns) -> Self {
        static MERGES: AtomicU64 = AtomicU64::new(1);
        let number = MERGES.fetch_add(1, Ordering::Relaxed);
        let temporary = |name: &str| TableName::temporary(format!("pghaul_{name}_{number}"));
        let (options, table) = (&plan.options.rows, &plan.table);
        Self {
            columns,
            table: table.name.clone(),
            stage: temporary("input"),
            changes: temporary("changes"),
            unmatched: temporary("unmatched"),
            absent: temporary("absent"),
            // The line break ends any comment that the user's SQL ends in.
            scope: options.scope.as_ref().map_or("true".to_owned(), |sql| format!("({sql}\n)")),
            updates: options.mode != Mode::InsertNew,
            inserts_in_order: table.has_triggers || table.columns.iter().any(|column| column.has_default),
        }
    }

    pub fn key(&self) -> String {
        ident_list(self.columns.key_names())
    }

    pub fn create_stage(&self) -> String {
        let stored = self.columns.all.iter().filter(|column| column.usage != Usage::Generated);
        let definition = |column: &MergeColumn| {
            let not_null = if self.columns.is_key(&column.name) { " NOT NULL" } else { "" };
            definition(column) + not_null
        };
        template!("create_stage.sql", stage = self.stage, columns = joined(stored.map(definition), ", "))
    }

    pub fn create_unmatched(&self) -> String {
        let columns = joined(self.columns.key.iter().map(definition), ", ");
        format!("CREATE TEMPORARY TABLE {} ({columns}) ON COMMIT DROP", self.unmatched)
    }

    pub fn supersede(&self, round: u32) -> String {
        let newest = self.columns.newer.as_ref().map(|name| format!("{} DESC NULLS LAST, ", Ident(name)));
        let order = newest.unwrap_or_default() + "\"#position\" DESC";
        template!("supersede.sql", stage = self.stage, round = round, key = self.key(), order = order)
    }

    pub fn ambiguous_key(&self) -> String {
        template!("ambiguous_key.sql", stage = self.stage, table = self.table, same_key = self.same_key())
    }

    /// Fills `changes`.
    pub fn classify(&self, round: u32, layouts: &[Layout], may_delete: bool) -> String {
        let cases =
            layouts.iter().enumerate().map(|(id, layout)| format!("WHEN {id} THEN {}", self.differs(layout)));
        let query = template!(
            "classify.sql",
            stage = self.stage,
            round = round,
            table = self.table,
            same_key = self.same_key(),
            is_new = joined(self.columns.key_names().take(1).map(|name| self.stored(name) + " IS NULL"), ""),
            differs = format!("CASE \"#layout\" WHEN -1 THEN false {} END", joined(cases, " ")),
            is_newer = self.is_newer(),
            may_delete = may_delete,
        );
        match round {
            0 => format!("CREATE TEMPORARY TABLE {} ON COMMIT DROP AS {query}", self.changes),
            _ => format!("TRUNCATE {0}; INSERT INTO {0} {query}", self.changes),
        }
    }

    /// Takes back the deletes of keys for which a rejected row might have won.
    pub fn spare_rejected(&self) -> String {
        template!(
            "spare_rejected.sql",
            changes = self.changes,
            stage = self.stage,
            same_key = self.same_key_as("pghaul_other"),
            ignores_order = self.columns.newer.is_some(),
        )
    }

    pub fn spare_out_of_scope(&self) -> String {
        template!(
            "spare_out_of_scope.sql",
            changes = self.changes,
            table = self.table,
            scope = self.scope,
            same_key = self.same_key(),
        )
    }

    /// Carries out the changes that meet the condition `chosen`.
    pub fn write(&self, action: Action, layout: &Layout, chosen: &str) -> String {
        let (table, changes) = (&self.table, &self.changes);
        match action {
            Action::Delete => {
                self.delete(changes, chosen, &format!("{} AND {}", self.same_key(), self.is_newer()))
            }
            Action::Update => {
                let assignment = |column: &MergeColumn| format!("{0} = pghaul_row.{0}", Ident(&column.name));
                template!(
                    "update.sql",
                    table = table,
                    changes = changes,
                    chosen = chosen,
                    assignments = joined(self.assigned(layout).map(assignment), ", "),
                    same_key = self.same_key(),
                    differs = self.differs(layout),
                    is_newer = self.is_newer(),
                )
            }
            Action::Insert => template!(
                "insert.sql",
                table = table,
                changes = changes,
                chosen = chosen,
                columns = ident_list(self.columns.named(layout).map(|column| &column.name)),
                order = if self.inserts_in_order { "ORDER BY \"#position\"" } else { "" },
            ),
        }
    }

    pub fn overtaken(&self, action: Action, chosen: &str, next_round: u32) -> String {
        template!(
            "overtaken.sql",
            changes = self.changes,
            chosen = chosen,
            table = self.table,
            same_key = self.same_key(),
            negation = if action == Action::Insert { "" } else { "NOT" },
            stage = self.stage,
            next_round = next_round,
        )
    }

    pub fn runners_up(&self, next_round: u32) -> String {
        let same_key = self.same_key_as("pghaul_other");
        template!("runners_up.sql", stage = self.stage, next_round = next_round, same_key = same_key)
    }

    /// Lists the keys that the stage lacks: of those in `unmatched`, or else of the whole scope.
    pub fn list_absent(&self, among_unmatched: bool) -> String {
        let (source, scope) =
            if among_unmatched { (&self.unmatched, "true") } else { (&self.table, &*self.scope) };
        template!(
            "absent.sql",
            absent = self.absent,
            key = self.key(),
            source = source,
            scope = scope,
            stage = self.stage,
            same_key = self.same_key_as(&Ident(&source.name).to_string()),
        )
    }

    pub fn delete_absent(&self) -> Vec<String> {
        let (table, scope, absent) = (&self.table, &self.scope, &self.absent);
        let mut statements = vec![format!("ANALYZE {absent}"), self.delete(absent, "true", &self.same_key())];
        // No row of an input has such a key, and no join finds it.
        let nullable = self.columns.key.iter().filter(|column| column.is_nullable);
        let lacks_key = joined(nullable.map(|column| format!("{} IS NULL", Ident(&column.name))), " OR ");
        if !lacks_key.is_empty() {
            statements.push(format!("DELETE FROM {table} WHERE {scope} AND ({lacks_key})"));
        }
        statements
    }

    /// Deletes the absent rows that meet none of these conditions for being referred to.
    pub fn delete_absent_leaves<'a>(&self, references: impl Iterator<Item = &'a str>) -> String {
        let (table, absent) = (&self.table, &self.absent);
        let is_leaf = |refers| format!(" AND NOT EXISTS (SELECT FROM {table} pghaul_child WHERE {refers})");
        let delete = self.delete(absent, "true", &self.same_key());
        format!("ANALYZE {absent}; {delete}{}", joined(references.map(is_leaf), ""))
    }

    pub fn dependent(&self, refers: &str) -> String {
        template!(
            "dependent.sql",
            key = self.key(),
            table = self.table,
            absent = self.absent,
            refers = refers,
            is_child = self.same_key_as("pghaul_child"),
            is_parent = self.same_key(),
        )
    }

    fn delete(&self, list: &TableName, chosen: &str, matches: &str) -> String {
        template!(
            "delete.sql",
            table = self.table,
            scope = self.scope,
            list = list,
            chosen = chosen,
            matches = matches
        )
    }

    /// The columns that an update sets. Keys that are equal may still be written differently.
    fn assigned<'a>(&'a self, layout: &'a Layout) -> impl Iterator<Item = &'a MergeColumn> {
        self.columns.named(layout).filter(|column| {
            self.updates
                && matches!(column.usage, Usage::Compared | Usage::Carried)
                && !(column.is_bytewise && self.columns.is_key(&column.name))
        })
    }

    /// The columns in which a difference makes a row count as changed.
    pub fn compared<'a>(&'a self, layout: &'a Layout) -> impl Iterator<Item = &'a MergeColumn> {
        self.assigned(layout).filter(|column| column.usage == Usage::Compared)
    }

    /// Compares stored bytes, so it needs no operator, and tells 1.5 from 1.50.
    fn differs(&self, layout: &Layout) -> String {
        let stored = self.compared(layout).map(|column| match column.is_domain {
            true => format!("{}::{}", self.stored(&column.name), column.base_type),
            false => self.stored(&column.name),
        });
        let staged = self.compared(layout).map(|column| format!("pghaul_row.{}", Ident(&column.name)));
        match (joined(stored, ", "), joined(staged, ", ")) {
            (stored, _) if stored.is_empty() => "false".to_owned(),
            (stored, staged) => format!("pg_catalog.record_image_ne(ROW({stored}), ROW({staged}))"),
        }
    }

    /// NULL is older than any value.
    fn is_newer(&self) -> String {
        let Some(name) = &self.columns.newer else { return "true".to_owned() };
        let (staged, stored) = (format!("pghaul_row.{}", Ident(name)), self.stored(name));
        format!("coalesce({staged} > {stored}, {staged} IS NOT NULL)")
    }

    fn stored(&self, column: &str) -> String {
        format!("{}.{}", Ident(&self.table.name), Ident(column))
    }

    fn same_key(&self) -> String {
        self.same_key_as(&Ident(&self.table.name).to_string())
    }

    fn same_key_as(&self, other: &str) -> String {
        let equal = |column: &MergeColumn| {
            format!("{other}.{0} {1} pghaul_row.{0}", Ident(&column.name), column.equals)
        };
        joined(self.columns.key.iter().map(equal), " AND ")
    }
}

fn definition(column: &MergeColumn) -> String {
    let collation = column.collation.as_ref().map(|name| format!(" COLLATE {name}"));
    format!("{} {}{}", Ident(&column.name), column.base_type, collation.unwrap_or_default())
}

fn joined(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}
