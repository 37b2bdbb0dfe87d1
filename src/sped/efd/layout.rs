//! Which fields each record type has in each layout version. docs/sped.md describes the format.

use std::collections::HashMap;
use std::fmt;
use std::io::Read;
use std::path::Path;

use crate::model::MAX_NAME_BYTES;
use crate::model::{Error, InputName, Result, quote_value};
use crate::sped::table::Kind;

/// The columns that every record's table starts with.
pub const POSITION_COLUMNS: [&str; 3] = ["file_id", "line", "parent_line"];
/// Well within PostgreSQL's limit on columns. The widest record has 40.
const MAX_FIELDS: usize = 500;
/// A hundred times the built-in layout, so anything larger is the wrong file.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// A record type's name, such as `C100`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Code(pub [u8; 4]);

impl Code {
    pub fn new(text: &[u8]) -> Option<Self> {
        let code: [u8; 4] = text.try_into().ok()?;
        code.iter().all(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase()).then_some(Self(code))
    }

    pub fn block(self) -> u8 {
        self.0[0]
    }

    pub fn table(self) -> String {
        format!("reg_{self}").to_lowercase()
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.0))
    }
}

pub struct Field {
    pub name: String,
    pub kind: Kind,
}

pub struct Record {
    pub code: Code,
    /// The fields of every version.
    pub columns: Vec<Field>,
    /// By `since`. Of two with the same, the later holds.
    shapes: Vec<Shape>,
}

/// A record type from one version on.
#[derive(Clone)]
pub struct Shape {
    pub since: u16,
    /// An index into `Layout::records`.
    pub parent: Option<usize>,
    /// Indexes into `Record::columns`, for the fields after the code.
    pub fields: Vec<usize>,
}

impl Record {
    pub fn shape(&self, version: u16) -> Option<&Shape> {
        self.shapes.iter().rfind(|shape| shape.since <= version)
    }

    /// Adds a column, or gives an existing one the type that `word` names.
    fn column(&mut self, word: &str) -> Result<usize, String> {
        let word = word.to_lowercase();
        let (name, kind) = match word.split_once(':').unwrap_or((&word, "text")) {
            (name, "text") => (name, Kind::Text),
            (name, "num") => (name, Kind::Number),
            (name, "int") => (name, Kind::Integer),
            (name, "date") => (name, Kind::Date),
            (_, other) => {
                return Err(format!("{} is not a type: use num, int, date or text", quote_value(other)));
            }
        };
        let is_name = name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && name.len() <= MAX_NAME_BYTES
            && !POSITION_COLUMNS.contains(&name);
        if !is_name {
            return Err(format!("{} can't be a field's name", quote_value(name)));
        }
        match self.columns.iter().position(|column| column.name == name) {
            Some(index) => {
                if word.contains(':') {
                    self.columns[index].kind = kind;
                }
                Ok(index)
            }
            None if self.columns.len() == MAX_FIELDS => {
                Err(format!("a record has at most {MAX_FIELDS} fields"))
            }
            None => {
                self.columns.push(Field { name: name.to_owned(), kind });
                Ok(self.columns.len() - 1)
            }
        }
    }
}

#[derive(Default)]
pub struct Layout {
    pub records: Vec<Record>,
    by_code: HashMap<Code, usize>,
}

impl Layout {
    /// The built-in layout, and then the user's additions.
    pub fn new(additions: Option<&Path>) -> Result<Self> {
        let mut layout = Self::default();
        layout.read("the built-in layout", include_str!("layout.txt"))?;
        if let Some(path) = additions {
            let name = path.display().to_string();
            let mut bytes = Vec::new();
            std::fs::File::open(path)
                .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
                .map_err(|cause| Error::refused(format!("cannot read the layout {name}: {cause}")))?;
            if bytes.len() as u64 > MAX_FILE_BYTES {
                return Err(Error::refused(format!("{name} is larger than the 4 MB that a layout may have")));
            }
            layout.read(&name, &encoding_rs::UTF_8.decode(&bytes).0)?;
        }
        Ok(layout)
    }

    pub fn index(&self, code: Code) -> Option<usize> {
        self.by_code.get(&code).copied()
    }

    pub fn record(&self, code: Code) -> Option<&Record> {
        self.records.get(self.index(code)?)
    }

    fn read(&mut self, name: &str, text: &str) -> Result<()> {
        let mut definitions: Vec<(u64, Vec<&str>)> = Vec::new();
        for (number, line) in (1..).zip(text.lines()) {
            let words = line.split('#').next().unwrap_or_default().split_whitespace();
            match definitions.last_mut() {
                Some((_, earlier)) if line.starts_with([' ', '\t']) => earlier.extend(words),
                _ if words.clone().next().is_some() => definitions.push((number, words.collect())),
                _ => {}
            }
        }
        definitions.into_iter().try_for_each(|(line, words)| {
            self.define(&words).map_err(|problem| {
                Error::refused(problem).at(InputName::new(0, name).line(line)).with_hint(
                    "write \"C170@021 + vl_novo:num\" to add a field, or \"C199@021 C100 cod dt:date\" for a new record",
                )
            })
        })
    }

    fn define(&mut self, words: &[&str]) -> Result<(), String> {
        let [head, parent, fields @ ..] = words else {
            return Err("a record needs its parent, or +, after its code".to_owned());
        };
        let code_of = |word: &str| {
            Code::new(word.to_uppercase().as_bytes())
                .ok_or_else(|| format!("{} is not a record's code", quote_value(word)))
        };
        let (code, since) = head.split_once('@').unwrap_or((head, "0"));
        let code = code_of(code)?;
        let since = since.parse().map_err(|_| format!("{} is not a layout version", quote_value(since)))?;
        let mut shape = match *parent {
            "+" => {
                let earlier = self.record(code).and_then(|record| record.shape(since));
                Shape {
                    since,
                    ..earlier.ok_or(format!("there is no record {code} to add fields to"))?.clone()
                }
            }
            "-" => Shape { since, parent: None, fields: Vec::new() },
            parent => {
                let index = self.index(code_of(parent)?).filter(|index| self.index(code) != Some(*index));
                let index =
                    index.ok_or(format!("{parent} is not a record that can be the parent of {code}"))?;
                Shape { since, parent: Some(index), fields: Vec::new() }
            }
        };
        let index = *self.by_code.entry(code).or_insert_with(|| {
            self.records.push(Record { code, columns: Vec::new(), shapes: Vec::new() });
            self.records.len() - 1
        });
        let record = &mut self.records[index];
        for word in fields {
            let column = record.column(word)?;
            if shape.fields.contains(&column) {
                return Err(format!("record {code} has the field {} already", record.columns[column].name));
            }
            shape.fields.push(column);
        }
        record.shapes.push(shape);
        record.shapes.sort_by_key(|shape| shape.since);
        Ok(())
    }
}
