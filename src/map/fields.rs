//! Matches one input's header with the table's columns.

use std::collections::{HashMap, HashSet};

use heck::ToSnakeCase;

use super::shape::{Fill, Shape, Source, find_name, words};
use crate::format::{Header, name_key};
use crate::model::MAX_NAME_BYTES;
use crate::model::{Column, Error, Result, nearest, quote_value, shell_word};

/// Unquoted, these give a value of the session's, with no error to show that a field was meant.
const VALUE_KEYWORDS: [&str; 12] = [
    "user",
    "current_user",
    "session_user",
    "system_user",
    "current_role",
    "current_catalog",
    "current_schema",
    "current_date",
    "current_time",
    "current_timestamp",
    "localtime",
    "localtimestamp",
];
/// Every table has these already.
const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];

/// A value that the client sends with each row.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    /// A column of the table, or a text column for a field that only SQL reads.
    pub column: Column,
    pub source: Source,
    /// It goes straight into the table's column.
    pub is_stored: bool,
    /// What `--expr` and `--where` call it.
    pub sql_name: Option<String>,
    pub nulls: Vec<Vec<u8>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mapping {
    /// The stored ones first, in the table's order.
    pub slots: Vec<Slot>,
    /// Columns that the server computes from the slots, each with its SQL.
    pub expressions: Vec<(String, String)>,
    pub filter: Option<String>,
    /// What was left out.
    pub notices: Vec<String>,
}

impl Mapping {
    pub fn new(shape: &Shape, header: &Header) -> Result<Self> {
        if header.names.is_empty() {
            return Ok(Self::default());
        }
        let fields = Fields { names: &header.names, sql_names: sql_names(&header.names) };
        let mut is_used = vec![false; header.names.len()];
        let mut mapping = Self { filter: shape.filter.clone(), ..Self::default() };
        for ignored in &shape.ignored {
            let Some(found) = fields
                .find(ignored)
                .or_else(|| header.names.iter().position(|name| name_key(name) == name_key(ignored)))
            else {
                mapping.notices.push(format!(
                    "--ignore names field {}, which the input doesn't have",
                    quote_value(ignored)
                ));
                continue;
            };
            let is_twin = |name: &String| !name.is_empty() && name == ignored;
            header.names.iter().zip(&mut is_used).for_each(|(name, is_used)| *is_used |= is_twin(name));
            is_used[found] = true;
        }
        let sources = fields.sources(shape, &mut is_used)?;

        let mut unfilled = Vec::new();
        for ((column, fill), source) in shape.columns.iter().zip(sources) {
            match (fill, source) {
                (_, Some(_)) if column.generated => {
                    mapping.notices.push(format!(
                        "the field for column {} is skipped, since the server generates it",
                        column.name
                    ));
                }
                (Some(Fill::Expression(sql)), _) => {
                    mapping.expressions.push((column.name.clone(), sql.clone()))
                }
                (_, Some(source)) => mapping.push_slot(column.clone(), source, true, &fields),
                (_, None) if column.generated => {}
                (_, None) => unfilled.push(column),
            }
        }
        mapping.add_fields_for_sql(&fields, &mut is_used)?;
        mapping.add_null_markers(shape, &fields)?;

        let unused: Vec<usize> = (0..is_used.len()).filter(|field| !is_used[*field]).collect();
        mapping.check_leftovers(shape, header, &fields, &unused, &unfilled)?;
        Ok(mapping)
    }

    pub fn has_sql(&self) -> bool {
        self.filter.is_some() || !self.expressions.is_empty()
    }

    /// The names of the table's columns that get a value.
    pub fn filled_columns(&self) -> impl Iterator<Item = &str> + Clone {
        let stored = self.slots.iter().filter(|slot| slot.is_stored).map(|slot| slot.column.name.as_str());
        stored.chain(self.expressions.iter().map(|(column, _)| column.as_str()))
    }

    fn push_slot(&mut self, column: Column, source: Source, is_stored: bool, fields: &Fields) {
        let sql_name = match source {
            Source::Field(field) if !self.has_source(&source) => fields.sql_names.get(field).cloned(),
            _ => None,
        };
        self.slots.push(Slot { column, source, is_stored, sql_name, nulls: Vec::new() });
    }

    fn has_source(&self, source: &Source) -> bool {
        self.slots.iter().any(|slot| slot.source == *source)
    }

    fn add_fields_for_sql(&mut self, fields: &Fields, is_used: &mut [bool]) -> Result<()> {
        let all_sql = self.expressions.iter().map(|(_, sql)| sql).chain(&self.filter);
        let named: HashSet<String> = all_sql.clone().flat_map(|sql| words(sql)).collect();
        for keyword in VALUE_KEYWORDS.into_iter().filter(|keyword| named.contains(*keyword)) {
            let is_bare_in =
                |sql: &String| words(&sql.replace(&format!("\"{keyword}\""), "")).any(|word| word == keyword);
            if fields.sql_names.iter().any(|name| name == keyword) && all_sql.clone().any(is_bare_in) {
                return Err(Error::refused(format!("{keyword} is both a field and a keyword of SQL"))
                    .with_hint(format!("for the field, write it in double quotes: \"{keyword}\"")));
            }
        }
        for (field, name) in fields.sql_names.iter().enumerate().filter(|(_, name)| named.contains(*name)) {
            is_used[field] = true;
            if !self.has_source(&Source::Field(field)) {
                self.push_slot(Column::text(name), Source::Field(field), false, fields);
            }
        }
        // A row that the filter drops may well have no value there.
        if self.filter.is_some() {
            self.slots.iter_mut().for_each(|slot| slot.column.not_null = false);
        }
        Ok(())
    }

    fn add_null_markers(&mut self, shape: &Shape, fields: &Fields) -> Result<()> {
        for slot in self.slots.iter_mut().filter(|slot| matches!(slot.source, Source::Field(_))) {
            slot.nulls = shape.nulls.iter().map(|marker| marker.clone().into_bytes()).collect();
        }
        for marker in &shape.nulls_in {
            let column = shape.column_index("--null-in", &marker.column);
            let field = fields.find(&marker.column).map(Source::Field);
            let name = match column {
                Ok(index) => Some(&shape.columns[index].0.name),
                Err(error) if field.is_none() => return Err(error),
                Err(_) => None,
            };
            for slot in &mut self.slots {
                if name.map_or(Some(&slot.source) == field.as_ref(), |name| *name == slot.column.name) {
                    slot.nulls.push(marker.value.clone().into_bytes());
                }
            }
        }
        Ok(())
    }

    fn check_leftovers(
        &mut self,
        shape: &Shape,
        header: &Header,
        fields: &Fields,
        unused: &[usize],
        unfilled: &[&Column],
    ) -> Result<()> {
        let named_unused =
            || unused.iter().map(|field| header.names[*field].as_str()).filter(|name| !name.is_empty());
        let starts_like_number =
            |name: &str| name.trim_start_matches(['-', '+']).starts_with(|c: char| c.is_ascii_digit());
        let reads_fields = self.slots.iter().any(|slot| matches!(slot.source, Source::Field(_)));
        if !reads_fields || header.is_row && !unfilled.is_empty() && named_unused().any(starts_like_number) {
            let problem = if reads_fields { "looks like data" } else { "names no column of the table" };
            let names: Vec<&str> = shape.columns.iter().map(|(column, _)| column.name.as_str()).collect();
            return Err(Error::refused(format!("the header {} {problem}", quote_value(header.names.join(","))))
                .with_detail(format!("the table's columns are {}", listed(names)))
                .with_hint("if the file has no header, pass --no-header; if its names differ, pass --map COLUMN=HEADER or --columns"));
        }

        let needy =
            || unfilled.iter().filter(|column| !column.has_default).map(|column| column.name.as_str());
        let pairs = named_unused().filter_map(|field| Some((nearest(field, needy())?, field)));
        if let Some((column, field)) = pairs.chain(needy().zip(named_unused())).next() {
            return Err(Error::refused(format!(
                "field {} matches no column, and column {column} gets no value",
                quote_value(field)
            ))
            .with_hint(format!(
                "if they are the same, pass --map {}; if not, pass --ignore {}",
                shell_word(&format!("{column}={field}")),
                shell_word(field)
            )));
        }
        if let Some(&field) = unused.first().filter(|_| shape.needs_every_field) {
            let name =
                if header.names[field].is_empty() { &fields.sql_names[field] } else { &header.names[field] };
            let column =
                nearest(name, unfilled.iter().map(|column| column.name.as_str())).unwrap_or("COLUMN");
            return Err(Error::refused(format!("field {} matches no column", quote_value(name))).with_hint(
                format!(
                    "pass --map {} to load it, or --ignore {} to leave it out",
                    shell_word(&format!("{column}={name}")),
                    shell_word(name)
                ),
            ));
        }
        let is_required = |column: &&&Column| column.not_null && !column.has_default;
        if let Some(column) = unfilled.iter().find(is_required).filter(|_| shape.needs_required_columns) {
            let name = &column.name;
            return Err(Error::refused(format!(
                "column {name} is NOT NULL and has no default, but the input has no such field"
            ))
            .with_hint(format!("give it a value with --set {}", shell_word(&format!("{name}=VALUE")))));
        }

        if !unused.is_empty() {
            let shown = |&field: &usize| match header.names[field].as_str() {
                "" => format!("the unnamed column {}", field + 1),
                name => quote_value(name),
            };
            self.notices.push(format!(
                "skipped, since the table has no such column: {}",
                listed(unused.iter().map(shown))
            ));
        }
        if needy().next().is_some() {
            self.notices.push(format!("not in the input, so NULL in new rows: {}", listed(needy())));
        }
        Ok(())
    }
}

/// The server cuts off a long name, so a table made from a header holds only its start.
fn clipped_key(name: &str) -> String {
    name_key(&name[..name.floor_char_boundary(MAX_NAME_BYTES)])
}

struct Fields<'a> {
    names: &'a [String],
    sql_names: Vec<String>,
}

impl Fields<'_> {
    fn find(&self, name: &str) -> Option<usize> {
        find_name(name, self.names.iter().map(String::as_str))
            .or_else(|| self.sql_names.iter().position(|own| own == name))
    }

    /// The source of each column, if it has one. Explicit choices go first, then exact names, then
    /// names that are only written differently.
    fn sources(&self, shape: &Shape, is_used: &mut [bool]) -> Result<Vec<Option<Source>>> {
        let is_ignored = is_used.to_vec();
        let mut sources = Vec::with_capacity(shape.columns.len());
        for (_, fill) in &shape.columns {
            sources.push(match fill {
                Some(Fill::Header(name)) => Some(Source::Field(self.mapped(name, is_used)?)),
                Some(Fill::Value(source)) => Some(source.clone()),
                _ => None,
            });
        }
        for ((column, fill), source) in
            shape.columns.iter().zip(&mut sources).filter(|_| shape.has_derived_names)
        {
            let field = self.sql_names.iter().position(|name| *name == column.name);
            match field.filter(|field| !is_ignored[*field]) {
                Some(field) if fill.is_none() => {
                    (*source, is_used[field]) = (Some(Source::Field(field)), true)
                }
                _ => {}
            }
        }
        let exact: fn(&str) -> String = str::to_owned;
        for (key, is_exact) in
            [(exact, true), (str::to_lowercase, false), (name_key, false), (clipped_key, false)]
        {
            if shape.is_strict && !is_exact {
                break;
            }
            let mut by_key: HashMap<String, Vec<usize>> = HashMap::new();
            for (field, name) in self.names.iter().enumerate() {
                // A field that --map copies elsewhere still fills the column of its own name.
                if !(is_ignored[field] || is_used[field] && !is_exact) {
                    by_key.entry(key(name)).or_default().push(field);
                }
            }
            by_key.remove("");
            for ((column, fill), source) in shape.columns.iter().zip(&mut sources) {
                if source.is_some() && fill.is_none() {
                    continue;
                }
                match (fill, by_key.remove(&key(&column.name)).as_deref()) {
                    (_, None) | (Some(Fill::Header(_)), _) => {}
                    (None, Some(&[field])) => (*source, is_used[field]) = (Some(Source::Field(field)), true),
                    // An option overrides the field of that name.
                    (Some(_), Some(alike)) => alike.iter().for_each(|field| is_used[*field] = true),
                    (None, Some(alike)) => {
                        let numbers = listed(alike.iter().map(|field| (field + 1).to_string()));
                        return Err(Error::refused(format!(
                            "fields {numbers} of the header all name column {}",
                            column.name
                        ))
                        .with_hint("give the fields distinct names with --columns"));
                    }
                }
            }
        }
        Ok(sources)
    }

    fn mapped(&self, name: &str, is_used: &mut [bool]) -> Result<usize> {
        let field = self.find(name).ok_or_else(|| {
            let names = self.names.iter().map(String::as_str);
            let hint = match nearest(name, names.clone()) {
                Some(likely) => format!("did you mean {}?", quote_value(likely)),
                None => format!("the fields are {}", listed(names)),
            };
            Error::refused(format!("--map names field {}, which the input doesn't have", quote_value(name)))
                .with_hint(hint)
        })?;
        is_used[field] = true;
        Ok(field)
    }
}

/// Distinct snake_case names for fields, short enough for the server.
pub fn sql_names(names: &[String]) -> Vec<String> {
    /// The server's 63 bytes, less room for a number that tells twins apart.
    const STEM_BYTES: usize = 57;
    let mut taken: HashSet<String> = SYSTEM_COLUMNS.map(str::to_owned).into();
    let distinct = |(field, name): (usize, &String)| {
        let is_snake_case = name.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'_');
        let mut whole = if is_snake_case { name.clone() } else { name.to_snake_case() };
        if whole.is_empty() {
            whole = format!("column{}", field + 1);
        }
        let cut = |bytes: usize| &whole[..whole.floor_char_boundary(bytes)];
        let mut twins = (2..=2).chain(field + 1..).map(|number| format!("{}_{number}", cut(STEM_BYTES)));
        let mut name = cut(STEM_BYTES + 6).to_owned();
        while !taken.insert(name.clone()) {
            name = twins.next().unwrap_or_default();
        }
        name
    };
    names.iter().enumerate().map(distinct).collect()
}

/// The first few items, with commas.
fn listed<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    const SHOWN: usize = 12;
    let items: Vec<S> = items.into_iter().collect();
    let shown: Vec<&str> = items.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
