//! The shaping options, checked against the table's columns. They hold for every input.

use crate::format::{Evidence, name_key};
use crate::model::{Column, ColumnType, Error, Result, nearest};
use crate::options::{Assignment, LoadOptions};

/// Where the client gets a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Field(usize),
    Constant(String),
    Row,
    Uuid,
    File,
    Line,
}

/// How an option fills a column.
#[derive(Clone, Debug, PartialEq)]
pub enum Fill {
    /// From the field with this name.
    Header(String),
    /// Never `Source::Field`.
    Value(Source),
    Expression(String),
}

#[derive(Clone, Debug)]
pub struct Shape {
    /// Each column, with the option that fills it if there is one.
    pub columns: Vec<(Column, Option<Fill>)>,
    pub ignored: Vec<String>,
    pub filter: Option<String>,
    pub nulls: Vec<String>,
    /// Markers for one column or field each.
    pub nulls_in: Vec<Assignment>,
    pub is_strict: bool,
    /// The columns may have been named after the fields, by `sql_names`.
    pub has_derived_names: bool,
    /// A field that nothing uses is an error, and not a notice.
    pub needs_every_field: bool,
    /// A NOT NULL column that nothing fills is an error before any row is read.
    pub needs_required_columns: bool,
}

impl Shape {
    /// The column that `--delete-when` fills. Only a merge's stage has it.
    pub const DELETE_FLAG: &str = "#delete";

    pub fn new(columns: &[Column], options: &LoadOptions) -> Result<Self> {
        let shaping = &options.shaping;
        let mut shape = Self {
            columns: columns.iter().map(|column| (column.clone(), None)).collect(),
            ignored: shaping.ignore.clone(),
            filter: shaping.filter.clone(),
            nulls: options.reading.null.clone(),
            nulls_in: options.reading.null_in.clone(),
            has_derived_names: shaping.create,
            is_strict: options.reading.strict,
            needs_every_field: options.reading.strict || options.rows.mode.is_merge(),
            needs_required_columns: !options.rows.mode.is_merge(),
        };
        for Assignment { column, value } in &shaping.map {
            shape.fill("--map", column, Fill::Header(value.clone()))?;
        }
        for Assignment { column, value } in &shaping.set {
            shape.fill("--set", column, Fill::Value(Source::parse(value)?))?;
        }
        for Assignment { column, value } in &shaping.expr {
            shape.fill("--expr", column, Fill::Expression(value.clone()))?;
        }
        if let Some(sql) = &options.rows.delete_when {
            // A row that deletes may well have nothing but its key.
            shape.columns.iter_mut().for_each(|(column, _)| column.not_null = false);
            let flag =
                Column { has_default: true, ..Column::new(Self::DELETE_FLAG, ColumnType::Bool, "boolean") };
            shape.columns.push((flag, Some(Fill::Expression(format!("({sql}\n) IS TRUE")))));
        }
        Ok(shape)
    }

    /// The index of the column that `flag` names: exactly, in SQL's quotes, or in another letter case.
    pub fn column_index(&self, flag: &str, name: &str) -> Result<usize> {
        let names = || self.columns.iter().map(|(column, _)| column.name.as_str());
        let unquoted = name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).unwrap_or(name);
        find_name(unquoted, names()).ok_or_else(|| {
            let error = Error::refused(format!("{flag} names column {name}, which the table doesn't have"));
            match nearest(name, names()) {
                Some(likely) => error.with_hint(format!("did you mean {likely}?")),
                None => error,
            }
        })
    }

    fn fill(&mut self, flag: &str, name: &str, fill: Fill) -> Result<()> {
        let index = self.column_index(flag, name)?;
        match &mut self.columns[index] {
            (column, _) if column.generated => {
                Err(Error::refused(format!("{flag} names column {name}, which the server generates")))
            }
            (_, Some(_)) => Err(Error::refused(format!("column {name} is filled by two options"))),
            (_, unfilled) => {
                *unfilled = Some(fill);
                Ok(())
            }
        }
    }

    pub fn uses_row_numbers(&self) -> bool {
        self.columns.iter().any(|(_, fill)| *fill == Some(Fill::Value(Source::Row)))
    }

    pub fn has_sql(&self) -> bool {
        self.filter.is_some()
            || self.columns.iter().any(|(_, fill)| matches!(fill, Some(Fill::Expression(_))))
    }

    pub fn evidence(&self) -> Evidence {
        let mut evidence = Evidence { other_names: self.ignored.clone(), ..Evidence::default() };
        for (column, fill) in &self.columns {
            match fill {
                Some(Fill::Header(name)) => {
                    evidence.columns.push(Column { name: name.clone(), ..column.clone() })
                }
                Some(Fill::Expression(sql)) => {
                    evidence.other_names.extend(words(sql).chain([column.name.clone()]));
                }
                Some(Fill::Value(_)) => evidence.other_names.push(column.name.clone()),
                None => evidence.columns.push(column.clone()),
            }
            if fill.is_none() && !column.generated {
                evidence.positional.push(column.name.clone());
            }
        }
        evidence
    }
}

impl Source {
    pub fn parse(value: &str) -> Result<Self> {
        Ok(match value {
            "@row" => Self::Row,
            "@uuid" => Self::Uuid,
            "@file" => Self::File,
            "@line" => Self::Line,
            _ => match value.strip_prefix('@') {
                None => Self::Constant(value.to_owned()),
                Some(rest) if rest.starts_with('@') => Self::Constant(rest.to_owned()),
                Some(_) => {
                    return Err(Error::refused(format!("--set knows no value {value}")).with_hint(format!(
                        "use @row, @uuid, @file or @line, or @{value} for that text itself"
                    )));
                }
            },
        })
    }
}

/// The position of `wanted`, or else of the only name with the same key.
pub fn find_name<'a>(wanted: &str, names: impl Iterator<Item = &'a str> + Clone) -> Option<usize> {
    names.clone().position(|name| name == wanted).or_else(|| {
        let key = name_key(wanted);
        let mut alike = names.enumerate().filter(|(_, name)| !key.is_empty() && name_key(name) == key);
        alike.next().filter(|_| alike.next().is_none()).map(|(index, _)| index)
    })
}

/// The words of `sql` outside string constants, in lower case: all the names that it can refer to.
pub fn words(sql: &str) -> impl Iterator<Item = String> {
    let code = sql.split('\'').step_by(2);
    code.flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}
