//! Settles an input's fields.
//!
//! They are the keys of the first lines. The rest of the input is searched as well where that could
//! change the table: for a column that would otherwise get no value, or for a table yet to be made.

use std::collections::{HashMap, HashSet};

use super::lines::{Block, Lines, Skipped};
use super::members::{Members, syntax_error};
use crate::format::{Evidence, MAX_FIELDS, name_key};
use crate::model::{Error, InputName, Result, counted};

#[derive(Default)]
pub struct Keys {
    pub names: Vec<String>,
    /// Each name as a line most likely writes it, with its colon.
    pub written: Vec<Vec<u8>>,
    pub fields: HashMap<Vec<u8>, usize>,
}

impl Keys {
    pub fn push(&mut self, name: &str) {
        self.fields.insert(name.into(), self.names.len());
        self.written.push(format!("{}:", serde_json::Value::from(name)).into());
        self.names.push(name.to_owned());
    }

    /// Adds the keys of a block. Broken lines are left for the load to report, unless there is no other.
    pub fn collect(&mut self, block: &Block, skipped: &Skipped, input: &InputName) -> Result<()> {
        let mut first_broken = None;
        for (number, line) in block.lines() {
            let Some(text) = skipped.record(number, line) else { continue };
            let known = self.names.len();
            if self.collect_line(text).is_none() {
                self.truncate(known);
                first_broken.get_or_insert((number, text));
            }
            if self.names.len() > MAX_FIELDS {
                return Err(Error::refused(format!(
                    "the objects have more than {}",
                    counted(MAX_FIELDS as u64, "key")
                ))
                .with_hint("name the keys to read with --columns")
                .at(input.line(number)));
            }
        }
        match first_broken {
            Some((number, text)) if self.names.is_empty() => Err(syntax_error(text).at(input.line(number))),
            _ => Ok(()),
        }
    }

    fn collect_line(&mut self, text: &[u8]) -> Option<()> {
        let (mut members, mut next) = (Members::new(text)?, 0);
        while !members.is_done && self.names.len() <= MAX_FIELDS {
            if !self.written.get(next).is_some_and(|key| members.eat_key(key)) {
                let key = members.key()?;
                next = self.fields.get(&*key).copied().unwrap_or(self.names.len());
                if next == self.names.len() {
                    self.push(str::from_utf8(&key).ok()?);
                }
            }
            members.value()?;
            next += 1;
        }
        Some(())
    }

    fn truncate(&mut self, count: usize) {
        for name in self.names.drain(count..) {
            self.fields.remove(name.as_bytes());
        }
        self.written.truncate(count);
    }

    /// Reads on until no column is left waiting for a key.
    pub fn search(&mut self, lines: &mut Lines, evidence: &Evidence, input: &InputName) -> Result<()> {
        while let Some(block) = lines.next_block(u64::MAX)? {
            let known = self.names.len();
            self.collect(&block, &lines.skipped, input)?;
            if self.names.len() > known && self.are_enough(evidence) {
                break;
            }
        }
        Ok(())
    }

    /// A column with a default doesn't wait, since most files never have its key.
    pub fn are_enough(&self, evidence: &Evidence) -> bool {
        let found: HashSet<String> = self.names.iter().map(|name| name_key(name)).collect();
        let mut waiting = evidence.columns.iter().filter(|column| !column.has_default && !column.generated);
        !found.is_empty()
            && !evidence.columns.is_empty()
            && waiting.all(|it| found.contains(&name_key(&it.name)))
    }
}
