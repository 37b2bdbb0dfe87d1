//! Lines to records.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::keys::Keys;
use super::lines::{Block, Skipped};
use super::members::{Members, Written, syntax_error};
use crate::format::delimited::encoding_fault;
use crate::format::{Extent, LateField, Record, Sink, Value, json, name_key};
use crate::model::{Cell, Error, quote_value};

pub struct Layout {
    pub keys: Keys,
    /// The user named the keys to read.
    pub skips_other_keys: bool,
    /// What the options mention, and what the table has, each by its `name_key`.
    pub expected_keys: HashSet<String>,
    pub column_keys: HashSet<String>,
    pub skipped: Skipped,
    pub encoding: &'static str,
}

pub struct Chunk {
    pub(super) block: Block,
    pub(super) layout: Arc<Layout>,
    pub extent: Extent,
}

impl Chunk {
    pub fn bytes(&self) -> &[u8] {
        &self.block.bytes
    }

    pub fn parse(&self, sink: &mut impl Sink) {
        let _ = self.layout.parse(&self.block, sink);
    }
}

/// The keys of a line that have a value, but are no fields.
type Strangers<'a> = Vec<Cow<'a, [u8]>>;

enum Fault {
    Syntax,
    Twice(usize),
}

impl Layout {
    pub fn parse(&self, block: &Block, sink: &mut impl Sink) -> ControlFlow<()> {
        let is_utf8 = simdutf8::basic::from_utf8(&block.bytes).is_ok();
        let mut row = Row { number: 0, line: &[], values: vec![Written::default(); self.keys.names.len()] };
        let (mut strangers, mut reported) = (Strangers::new(), HashSet::new());
        for (number, line) in block.lines() {
            let Some(text) = self.skipped.record(number, line) else { continue };
            (row.number, row.line) = (number, line);
            strangers.clear();
            let fault = self.split(text, &mut row.values, &mut strangers).err();
            if (fault.is_some() || !is_utf8)
                && let Some(error) = self.error(text, fault)
            {
                let mut original = Vec::new();
                (&row).write_original(&mut original);
                sink.bad(number, original, error)?;
                continue;
            }
            for key in strangers.drain(..).filter(|key| reported.insert(key.clone())) {
                self.report(number, &String::from_utf8_lossy(&key), sink)?;
            }
            sink.record(&row)?;
        }
        ControlFlow::Continue(())
    }

    /// Keys mostly come in the same order, so each is first compared with the one that is due.
    #[inline(always)]
    fn split<'a>(
        &self,
        text: &'a [u8],
        values: &mut [Written<'a>],
        strangers: &mut Strangers<'a>,
    ) -> Result<(), Fault> {
        values.fill(Written::default());
        let (mut members, mut field) = (Members::new(text).ok_or(Fault::Syntax)?, 0);
        while !members.is_done {
            if !self.keys.written.get(field).is_some_and(|key| members.eat_key(key)) {
                let key = members.key().ok_or(Fault::Syntax)?;
                let Some(&found) = self.keys.fields.get(&*key) else {
                    if !members.value().ok_or(Fault::Syntax)?.is_null() && !self.skips_other_keys {
                        strangers.push(key);
                    }
                    continue;
                };
                field = found;
            }
            let earlier = std::mem::replace(&mut values[field], members.value().ok_or(Fault::Syntax)?);
            if !earlier.json.is_empty() {
                return Err(Fault::Twice(field));
            }
            field += 1;
        }
        Ok(())
    }

    #[cold]
    fn error(&self, text: &[u8], fault: Option<Fault>) -> Option<Error> {
        let of_syntax = |fault| match fault {
            Fault::Syntax => syntax_error(text),
            Fault::Twice(field) => Error::bad_data(format!(
                "the object has the key {} twice",
                quote_value(&self.keys.names[field])
            )),
        };
        encoding_fault(text, self.encoding).map(|(_, error)| error).or_else(|| fault.map(of_syntax))
    }

    #[cold]
    fn report(&self, line: u64, name: &str, sink: &mut impl Sink) -> ControlFlow<()> {
        let key = name_key(name);
        if self.expected_keys.contains(&key) {
            return ControlFlow::Continue(());
        }
        sink.late_field(LateField { line, name, names_column: self.column_keys.contains(&key) })
    }
}

struct Row<'a> {
    number: u64,
    line: &'a [u8],
    values: Vec<Written<'a>>,
}

impl Record for &Row<'_> {
    #[inline(always)]
    fn line(&self) -> u64 {
        self.number
    }

    #[inline(always)]
    fn cell<'a>(&'a self, field: usize, scratch: &'a mut Vec<u8>) -> Result<Cell<'a>, &'static str> {
        let value = self.values.get(field).copied().unwrap_or_default();
        Ok(match value.json {
            [b'"', escaped @ .., _] if value.has_escapes => {
                scratch.clear();
                json::unescape(escaped, scratch)?;
                Cell::Text(scratch)
            }
            [b'"', text @ .., _] => Cell::Text(text),
            _ if value.is_null() => Cell::Null,
            json => Cell::Text(json),
        })
    }

    #[inline(always)]
    fn typed(&self, field: usize, for_json: bool) -> Option<Value<'_>> {
        let value = self.values.get(field).filter(|value| !value.is_null())?;
        (for_json || !value.json.starts_with(b"\"")).then_some(Value::Json(value.json))
    }

    /// JSON has no other way to write a marker than as a string.
    fn is_quoted(&self, _field: usize) -> bool {
        false
    }

    fn write_original(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.line);
        if !self.line.ends_with(b"\n") {
            out.push(b'\n');
        }
    }
}
