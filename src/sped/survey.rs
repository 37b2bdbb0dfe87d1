//! Tells each input by its content, and reads it as far as that can be done without the server.

use std::io::{Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

use super::Job;
use super::efd::Book;
use super::nfe::{self, Xml};
use super::tally::Tally;
use crate::model::{Error, Result};
use crate::pipeline::Work;
use crate::unpack::{Input, decode};

const HEAD_BYTES: u64 = 1024;
/// Small files go from thread to thread in groups, which saves a wake-up for each.
const GROUP_BYTES: u64 = 256 << 10;
const GROUP_FILES: usize = 32;
/// A file with one of these names, or none, was meant to be loaded, so it isn't passed over.
const EXPECTED_EXTENSIONS: [&str; 4] = ["txt", "xml", "efd", "sped"];

pub enum Content {
    Book(Arc<Book>),
    Document(Box<nfe::Document>),
}

/// A file that is ready for the server.
pub struct Filing {
    pub input: Input,
    pub content: Content,
}

impl Filing {
    pub fn rows(&self) -> u64 {
        match &self.content {
            Content::Book(book) => book.records,
            Content::Document(document) => document.row_count(),
        }
    }
}

pub enum Finding {
    Filing(Content),
    Skipped(Skipped),
}

pub enum Skipped {
    /// What it is instead of an invoice or a cancellation.
    Xml(String),
    /// Its extension.
    Unrelated(String),
}

/// Accounts for a file that could not even be listed as an input. A damaged archive may hold
/// filings, but a spreadsheet doesn't.
pub fn pass_over(error: Error, tally: &Tally) {
    let name = error.place().map(|place| &place.input);
    let extension = name.and_then(|name| name.as_str().rsplit_once('.')).map(|(_, own)| own.to_lowercase());
    match name.zip(extension.filter(|own| own.starts_with("xls") || own == "ods")) {
        Some((name, extension)) => tally.skip(name, None, Skipped::Unrelated(extension)),
        None => tally.refuse(error, None, 0),
    }
}

/// To `spread`, all the files are one input, so that the results keep their order.
pub struct Survey {
    pub job: Arc<Job>,
    pub inputs: Vec<Input>,
}

impl Work for Survey {
    /// The next file.
    type Cursor = usize;
    type Piece = Range<usize>;
    type Output = Vec<(Input, Result<Finding>)>;

    fn input_count(&self) -> usize {
        1
    }

    fn open(&self, _: usize) -> Result<usize> {
        Ok(0)
    }

    fn cut(&self, next: &mut usize) -> Result<Option<(Range<usize>, usize)>> {
        let (first, mut bytes) = (*next, 0);
        for input in self.inputs.iter().skip(first).take(GROUP_FILES) {
            // A remote file costs a round trip, which other threads could share.
            let size = input.size_hint().filter(|_| !input.is_remote()).unwrap_or(GROUP_BYTES);
            (*next, bytes) = (*next + 1, bytes + size.min(GROUP_BYTES));
            if bytes >= GROUP_BYTES {
                break;
            }
        }
        Ok((*next > first).then_some((first..*next, bytes as usize)))
    }

    fn process(&self, files: Range<usize>) -> Result<Self::Output> {
        let survey = |input: &Input| {
            let placed =
                |error: Error| if error.place().is_some() { error } else { error.at(input.name().whole()) };
            (input.clone(), self.read(input).map_err(placed))
        };
        Ok(self.inputs[files].iter().map(survey).collect())
    }
}

impl Survey {
    fn read(&self, input: &Input) -> Result<Finding> {
        let unreadable = |cause| Error::io("read it", cause);
        let mut text = decode(input.open()?, None)?;
        let mut bytes = Vec::with_capacity(input.size_hint().unwrap_or(0).min(GROUP_BYTES) as usize + 1);
        (&mut text).take(HEAD_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
        match bytes.trim_ascii_start().first() {
            Some(b'<') => {
                text.take(nfe::MAX_BYTES as u64).read_to_end(&mut bytes).map_err(unreadable)?;
                Ok(match nfe::parse(input.name(), &bytes, &self.job.encoders)? {
                    Xml::Document(document) => Finding::Filing(Content::Document(document)),
                    Xml::Other(what) => Finding::Skipped(Skipped::Xml(what)),
                })
            }
            first if first == Some(&b'|') || memchr::memmem::find(&bytes, b"|0000|").is_some() => {
                let book = Book::survey(input, Box::new(Cursor::new(bytes).chain(text)))?;
                Ok(Finding::Filing(Content::Book(Arc::new(book))))
            }
            _ if let Some(own) =
                input.extension().filter(|own| !EXPECTED_EXTENSIONS.contains(&own.as_str())) =>
            {
                Ok(Finding::Skipped(Skipped::Unrelated(own)))
            }
            None => Err(Error::bad_data("the file is empty")),
            Some(_) => Err(Error::bad_data("this is neither an EFD file, which starts with |0000|, nor XML")
                .at(input.name().line(1))),
        }
    }
}
