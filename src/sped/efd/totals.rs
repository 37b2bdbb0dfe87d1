//! Control totals: the counts that a file gives of its own lines.

use std::collections::BTreeMap;

use super::Code;
use super::lines::fields;
use crate::model::{Error, InputName, Result, counted, grouped, quote_value};

/// The layout has 270 record types, and a file has a total for each that it uses.
const MAX_TYPES: usize = 1000;

#[derive(Default)]
pub struct Totals {
    types: BTreeMap<Code, Seen>,
    claims: Vec<Claim>,
}

struct Seen {
    count: u64,
    first_line: u64,
}

struct Claim {
    line: u64,
    by: Code,
    about: Subject,
    count: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Type(Code),
    Block(u8),
    File,
}

impl Totals {
    pub fn count(&mut self, line: u64, code: Code, text: &[u8]) -> Result<()> {
        let seen = self.types.entry(code).or_insert(Seen { count: 0, first_line: line });
        seen.count += 1;
        let is_repeated = seen.count > 1;
        if self.types.len() > MAX_TYPES || self.claims.len() > 2 * MAX_TYPES {
            return Err(Error::bad_data(format!("the file has more than {MAX_TYPES} record types")));
        }
        let mut fields = fields(text).map(<[u8]>::trim_ascii);
        let about = match &code.0 {
            b"0000" if is_repeated => return Err(Error::bad_data("record 0000 stands a second time")),
            b"9999" => Subject::File,
            b"9900" => {
                let named = fields.next().unwrap_or_default();
                let unnamed = || Error::bad_data(format!("{} is not a record's code", quote_value(named)));
                Subject::Type(Code::new(named).ok_or_else(unnamed)?)
            }
            [block, b'9', b'9', b'0'] => Subject::Block(*block),
            _ => return Ok(()),
        };
        let count = fields.next().unwrap_or_default();
        let count = (str::from_utf8(count).ok().and_then(|count| count.parse().ok()))
            .ok_or_else(|| Error::bad_data(format!("{} is not a count of lines", quote_value(count))))?;
        self.claims.push(Claim { line, by: code, about, count });
        Ok(())
    }

    pub fn check(&self, name: &InputName) -> Result<()> {
        let wrong = |line, message: String| {
            let hint = "lines were lost or added after the file was made; export it again";
            Err(Error::bad_data(message).at(name.line(line)).with_hint(hint))
        };
        for Claim { line, by, about, count } in &self.claims {
            let found = self.lines_of(*about);
            if found != *count {
                let subject = match about {
                    Subject::Type(code) => format!("of record {code}"),
                    Subject::Block(block) => format!("in block {}", char::from(*block)),
                    Subject::File => "in all".to_owned(),
                };
                let (count, found) = (counted(*count, "line"), grouped(found));
                return wrong(
                    *line,
                    format!("record {by} counts {count} {subject}, but the file has {found}"),
                );
            }
        }
        let is_counted = |subject| self.claims.iter().any(|claim| claim.about == subject);
        for (code, seen) in &self.types {
            if !is_counted(Subject::Block(code.block())) {
                let block = char::from(code.block());
                return wrong(seen.first_line, format!("block {block} has no record {block}990 to close it"));
            }
            if !is_counted(Subject::Type(*code)) {
                return wrong(seen.first_line, format!("no record 9900 counts the lines of record {code}"));
            }
        }
        Ok(())
    }

    pub fn records(&self) -> u64 {
        self.lines_of(Subject::File)
    }

    pub fn codes(&self) -> Vec<Code> {
        self.types.keys().copied().collect()
    }

    fn lines_of(&self, subject: Subject) -> u64 {
        let belongs = |code: Code| match subject {
            Subject::Type(own) => code == own,
            Subject::Block(block) => code.block() == block,
            Subject::File => true,
        };
        self.types.iter().filter(|(code, _)| belongs(**code)).map(|(_, seen)| seen.count).sum()
    }
}
