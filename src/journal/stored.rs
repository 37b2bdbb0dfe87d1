//! The JSON that a run's row holds.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::{Error, ErrorKind, Result};

/// What a run was asked to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub way: Way,
    pub mode: String,
    /// The hash of each option that decides what becomes of the input's bytes, if it is given. So a
    /// flag that a later release adds changes nothing here, and no constant is stored.
    pub options: BTreeMap<String, String>,
    pub first_input: String,
    pub input_count: usize,
    /// The hash of all the inputs' names.
    pub names: String,
    /// Its locks last only as long as its transactions.
    pub is_pooled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Way {
    /// All rows are committed at the end, by one transaction or several.
    Together,
    Batches,
    Rebuild,
}

/// What a run has taken off its table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Dropped {
    /// The SQL name of the trigger function that keeps other writers out. If there is one, the table
    /// was empty and all its rows are the run's, so emptying it undoes the run.
    pub guard: Option<String>,
    /// In the order in which they restore it.
    pub steps: Vec<Step>,
}

/// One transaction of a restoration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// "index orders_pkey"
    pub label: String,
    /// It may run beside other such steps, which all come first.
    pub is_build: bool,
    /// If this exists, the step has been done. A step without it may be repeated.
    pub creates: Option<Created>,
    pub sql: String,
    /// Lists some keys that stand in the way, each as one text.
    pub duplicates_sql: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Created {
    /// As SQL names it.
    pub table: String,
    pub name: String,
    /// If not, it is an index.
    pub is_constraint: bool,
}

/// In ASCII, which a database of any encoding takes.
pub(super) fn to_json(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string(value).map_err(unreadable)?;
    let mut ascii = String::with_capacity(json.len());
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
            _ => drop(write!(ascii, "\\u{unit:04x}")),
        }
    }
    Ok(ascii)
}

pub(super) fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(unreadable)
}

fn unreadable(cause: serde_json::Error) -> Error {
    Error::new(ErrorKind::Server, format!("an entry of the journal is damaged: {cause}"))
}
