//! The first reading of a file.

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use super::Code;
use super::header::Header;
use super::lines::{Lines, numbered, split_record};
use super::totals::Totals;
use crate::model::{Error, Result};
use crate::source::{Bytes, ReadAt, spool};
use crate::unpack::{Input, decode};

/// An EFD file whose control totals are right.
pub struct Book {
    pub input: Input,
    /// The copy of an input that can be read only once.
    copy: Option<Arc<dyn ReadAt>>,
    pub(super) header: Header,
    pub(super) encoding: &'static Encoding,
    /// BLAKE3 of the lines in UTF-8 with LF, so neither saving a file anew nor signing it changes it.
    pub(super) hash: String,
    pub records: u64,
    pub codes: Vec<Code>,
}

impl Book {
    pub fn survey(input: &Input, mut bytes: Bytes) -> Result<Self> {
        let name = input.name();
        let mut copy = None;
        if !input.can_reread() {
            let whole = copy.insert(spool(bytes)?).clone();
            bytes = whole.clone().read_range(0..whole.size());
        }
        let mut lines = Lines::new(name.clone(), bytes);
        let mut totals = Totals::default();
        let mut first = None;
        // Latin-1 can pass for UTF-8 in one line, as NESTLÉ® does, so the whole file decides.
        let (mut as_utf8, mut as_latin1) = (Some(blake3::Hasher::new()), blake3::Hasher::new());
        while let Some(block) = lines.next_block()? {
            for (number, line) in numbered(block.first_line, block.bytes) {
                let number = u64::from(number.unsigned_abs());
                let mut check = || {
                    if first.is_none() {
                        // Another book is refused for what it is, before anything else in it is.
                        Header::parse(&String::from_utf8_lossy(line))?;
                        first = Some(line.to_vec());
                    }
                    let (code, fields) = split_record(line)?;
                    totals.count(number, code, fields)
                };
                check().map_err(|error| error.at(name.line(number)))?;
            }
            if let Some(nul) = memchr::memchr(0, block.bytes) {
                let line =
                    block.first_line as usize + memchr::memchr_iter(b'\n', &block.bytes[..nul]).count();
                let error = Error::bad_data("the line has a NUL byte, which PostgreSQL can't store");
                return Err(error.at(name.line(line as u64)));
            }
            as_utf8 = as_utf8.filter(|_| simdutf8::basic::from_utf8(block.bytes).is_ok());
            if let Some(hasher) = &mut as_utf8 {
                hasher.update(block.bytes);
            }
            as_latin1.update(WINDOWS_1252.decode_without_bom_handling(block.bytes).0.as_bytes());
        }
        lines.check_trailer()?;
        totals.check(name)?;
        let (encoding, hasher) = as_utf8.map_or((WINDOWS_1252, as_latin1), |hasher| (UTF_8, hasher));
        Ok(Self {
            input: input.clone(),
            copy,
            header: Header::parse(&encoding.decode_without_bom_handling(&first.unwrap_or_default()).0)?,
            encoding,
            hash: hasher.finalize().to_string(),
            records: totals.records(),
            codes: totals.codes(),
        })
    }

    /// The same for all files of a filer and a period, in every release: it names their lock.
    pub fn subject(&self) -> String {
        let period = &self.header.period;
        let [uf, ie] = [&period.uf, &period.ie].map(|part| part.as_deref().unwrap_or_default());
        [&period.filer, uf, ie, &period.period_start, &period.period_end].join("|")
    }

    pub(super) fn reopen(&self) -> Result<Lines> {
        let bytes = match &self.copy {
            Some(copy) => copy.clone().read_range(0..copy.size()),
            None => Box::new(decode(self.input.open()?, None)?),
        };
        Ok(Lines::new(self.input.name().clone(), bytes))
    }
}
