//! Reads a job file. Its keys are the flags' names, and the flags' own parser checks their values.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use clap::{Args, Command, FromArgMatches};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::sql::Statement;
use super::variables::expand;
use crate::model::{Error, InputName, Place, Result, nearest};
use crate::options::LoadOptions;
use crate::pg::connect::ConnectOptions;
use crate::source::Origin;

/// A job file is written by hand, so anything larger is the wrong file.
const MAX_BYTES: u64 = 4 << 20;
const STEP_KEYS: [&str; 3] = ["input", "before", "after"];
const SQL_KEYS: [&str; 6] = ["before", "after", "where", "scope", "delete-when", "expr"];

pub struct Job {
    pub connection: ConnectOptions,
    pub is_atomic: bool,
    pub is_dry_run: bool,
    pub before: Vec<Statement>,
    pub after: Vec<Statement>,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub inputs: Vec<Origin>,
    pub options: LoadOptions,
    pub before: Vec<Statement>,
    pub after: Vec<Statement>,
    place: Place,
}

impl Step {
    /// Points to this step, unless the error has a place of its own.
    pub fn blame(&self, error: Error) -> Error {
        if error.place().is_some() { error } else { error.at(self.place.clone()) }
    }
}

type Keys = BTreeMap<Spanned<String>, Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    atomic: bool,
    before: Option<Spanned<Value>>,
    after: Option<Spanned<Value>>,
    #[serde(default)]
    connection: Keys,
    #[serde(default)]
    defaults: Keys,
    #[serde(default)]
    load: Vec<Spanned<Keys>>,
}

/// One key, under its flag's name.
#[derive(Clone)]
struct Entry {
    flag: String,
    values: Vec<String>,
    /// The same, before variables were put in.
    written: Vec<String>,
    place: Place,
}

impl Entry {
    fn statements(&self, lock_timeout: Option<Duration>) -> Vec<Statement> {
        let statement = |(sql, written): (&String, &String)| Statement {
            sql: sql.clone(),
            written: written.clone(),
            lock_timeout,
        };
        self.values.iter().zip(&self.written).map(statement).collect()
    }
}

struct Source<'a> {
    name: InputName,
    text: &'a str,
    folder: &'a Path,
}

impl Job {
    /// `connection` holds the command line's settings, which win over the file's.
    pub fn read(path: &Path, connection: ConnectOptions, is_dry_run: bool) -> Result<Self> {
        let text = std::fs::File::open(path)
            .and_then(|file| std::io::read_to_string(std::io::Read::take(file, MAX_BYTES + 1)))
            // A connection URL in the file's place is shown without its password.
            .map_err(|cause| Error::refused(format!("cannot read {}: {cause}", Origin::new(path))))?;
        if text.len() as u64 > MAX_BYTES {
            return Err(Error::refused(format!(
                "{} is larger than the 4 MB that a job file may have",
                path.display()
            )));
        }
        Self::parse(&text, path, connection, is_dry_run)
    }

    pub fn parse(text: &str, path: &Path, connection: ConnectOptions, is_dry_run: bool) -> Result<Self> {
        let name = InputName::new(0, path.display().to_string());
        let source = Source { name, text, folder: path.parent().unwrap_or(Path::new("")) };
        // The parser's full message quotes the line, which may hold a password.
        let document: Document = toml::from_str(text).map_err(|cause| {
            let start = cause.span().unwrap_or_default().start;
            let error = Error::refused(without_strings(cause.message())).at(source.place(start));
            let is_single = text.get(start..).is_some_and(|rest| rest.starts_with("[load]"));
            if is_single { error.with_hint("write [[load]], with two brackets") } else { error }
        })?;
        if document.load.is_empty() {
            return Err(Error::refused("the job has no [[load]]").at(source.name.whole()));
        }

        let own: ConnectOptions = options_from(&source.entries(&document.connection)?, &[], &[])?;
        let connection = connection.or(own)?;

        let defaults = source.entries(&document.defaults)?;
        let lock_timeout =
            options_from::<LoadOptions>(&defaults, &STEP_KEYS, &["--table="])?.speed.lock_timeout;
        let steps = document.load.iter().map(|keys| source.step(keys, &defaults, is_dry_run));
        let sql = |flag: &str, value: &Option<Spanned<Value>>| match value {
            Some(value) => source
                .entry(flag, value.span().start, value.get_ref())
                .map(|entry| entry.statements(lock_timeout)),
            None => Ok(Vec::new()),
        };
        Ok(Self {
            connection,
            is_atomic: document.atomic,
            is_dry_run,
            before: sql("before", &document.before)?,
            after: sql("after", &document.after)?,
            steps: steps.collect::<Result<_>>()?,
        })
    }
}

impl Source<'_> {
    fn place(&self, offset: usize) -> Place {
        self.name.line(1 + self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count() as u64)
    }

    fn entries(&self, keys: &Keys) -> Result<Vec<Entry>> {
        keys.iter().map(|(key, value)| self.entry(key.get_ref(), key.span().start, value)).collect()
    }

    fn entry(&self, key: &str, offset: usize, value: &Value) -> Result<Entry> {
        let (flag, place) = (key.replace('_', "-"), self.place(offset));
        let scalar = |item: &Value| match item {
            Value::String(text) => Ok(text.clone()),
            Value::Array(_) | Value::Table(_) => {
                Err(format!("{key} can't hold a list or a table inside another"))
            }
            // TOML would turn 1.10 into 1.1.
            Value::Float(_) if !value.is_float() => {
                Err(format!("write the decimal numbers of {key} in quotes"))
            }
            Value::Datetime(date) => Ok(date.to_string()),
            other => Ok(other.to_string()),
        };
        let written: Result<Vec<String>, String> = match value {
            Value::Array(items) => items.iter().map(scalar).collect(),
            Value::Table(pairs) => {
                pairs.iter().map(|(column, value)| Ok(format!("{column}={}", scalar(value)?))).collect()
            }
            one => scalar(one).map(|text| vec![text]),
        };
        let refuse = |why: String| Error::refused(why).at(place.clone());
        let written = written.map_err(refuse)?;
        let expanded = written
            .iter()
            .map(|text| expand(text, SQL_KEYS.contains(&flag.as_str()), &|name| std::env::var(name).ok()));
        let values = expanded.collect::<Result<_, _>>().map_err(refuse)?;
        Ok(Entry { flag, values, written, place })
    }

    /// Relative to the job file, whose folder's name is no pattern.
    fn origin(&self, input: &str) -> Origin {
        let path = self.folder.join(input);
        match self.folder.to_str() {
            _ if input == "-" || input.contains("://") => Origin::new(input),
            Some(folder) if !path.exists() => {
                Origin::new(Path::new(&glob::Pattern::escape(folder)).join(input))
            }
            _ => Origin::new(path),
        }
    }

    fn step(&self, keys: &Spanned<Keys>, defaults: &[Entry], is_dry_run: bool) -> Result<Step> {
        let (mut entries, place) = (self.entries(keys.get_ref())?, self.place(keys.span().start));
        let inherited = defaults.iter().filter(|default| entries.iter().all(|own| own.flag != default.flag));
        entries.extend(inherited.cloned().collect::<Vec<_>>());
        let mut options: LoadOptions = options_from(&entries, &STEP_KEYS, &["--table="])?;
        let entry = |flag: &str| entries.iter().find(|entry| entry.flag == flag);
        let inputs: Vec<Origin> =
            entry("input").iter().flat_map(|entry| &entry.values).map(|input| self.origin(input)).collect();
        if inputs.is_empty() || options.table.is_empty() {
            return Err(Error::refused("each [[load]] needs an input and a table").at(place));
        }
        options.dry_run = is_dry_run;
        options.rejects.reject_file = options.rejects.reject_file.map(|path| self.folder.join(path));
        let lock_timeout = options.speed.lock_timeout;
        let sql = |flag: &str| entry(flag).map(|entry| entry.statements(lock_timeout)).unwrap_or_default();
        Ok(Step { inputs, options, before: sql("before"), after: sql("after"), place })
    }
}

/// The parser quotes a string that it didn't expect, which may hold a password.
fn without_strings(message: &str) -> String {
    match message.split_once('"').and_then(|(before, rest)| Some((before, rest.rsplit_once('"')?.1))) {
        Some((before, after)) => format!("{}{after}", before.trim_end()),
        _ => message.to_owned(),
    }
}

/// Parses entries as flags, but for `other_keys`. `placeholders` stand in for required flags.
fn options_from<T: Args + FromArgMatches>(
    entries: &[Entry],
    other_keys: &[&str],
    placeholders: &[&str],
) -> Result<T> {
    let mut command = T::augment_args(
        Command::new("job").no_binary_name(true).disable_help_flag(true).args_override_self(true),
    );
    let mut arguments: Vec<String> = placeholders.iter().map(|&placeholder| placeholder.to_owned()).collect();
    let parse = |command: &mut Command, arguments: &[String]| {
        let parsed =
            command.try_get_matches_from_mut(arguments).and_then(|matches| T::from_arg_matches(&matches));
        parsed.map_err(|usage| {
            let text = usage.to_string();
            let paragraph: Vec<&str> =
                text.lines().map(str::trim).take_while(|line| !line.is_empty()).collect();
            Error::refused(paragraph.join(" ").trim_start_matches("error: "))
        })
    };
    for Entry { flag, values, place, .. } in
        entries.iter().filter(|entry| !other_keys.contains(&entry.flag.as_str()))
    {
        let refuse = |message: String| Error::refused(message).at(place.clone());
        // Those two belong to the command line: one asks a person, and one is for the whole job.
        let keys = || {
            command.get_arguments().filter(|known| !matches!(known.get_long(), Some("password" | "dry-run")))
        };
        let Some(known) = keys().find(|known| known.get_long() == Some(flag)) else {
            let error = refuse(format!("unknown key {flag}"));
            if flag == "password" {
                return Err(error.with_hint("give a password in dbname's URL, in PGPASSWORD or in ~/.pgpass"));
            }
            return Err(
                match nearest(
                    flag,
                    keys().filter_map(|known| known.get_long()).chain(other_keys.iter().copied()),
                ) {
                    Some(likely) => error.with_hint(format!("did you mean {likely}?")),
                    None => error,
                },
            );
        };
        match (known.get_action(), values.as_slice()) {
            (clap::ArgAction::Append, _) | (clap::ArgAction::Set, [_]) => {
                arguments.extend(values.iter().map(|value| format!("--{flag}={value}")));
            }
            (clap::ArgAction::Set, _) => return Err(refuse(format!("{flag} takes one value"))),
            (_, [value]) if value == "true" => arguments.push(format!("--{flag}")),
            (_, [value]) if value == "false" => {}
            _ => return Err(refuse(format!("{flag} is true or false"))),
        }
        parse(&mut command, &arguments).map_err(|error| error.at(place.clone()))?;
    }
    parse(&mut command, &arguments)
}
