//! SPED files to rows without a server, for the fuzzers.

use std::sync::Arc;

use super::efd::{Encoding, Layout};
use super::survey::{Content, Finding, Survey};
use super::{Encoders, Job, Schema, Setup, SpedOptions, Tally};
use crate::model::{Reporter, Result};
use crate::pipeline::Work;
use crate::source::Origin;
use crate::unpack::{self, Selection};

/// Reads EFD and NF-e files as `pghaul sped load` does.
pub struct SpedStages(Arc<Job>);

impl SpedStages {
    /// With the built-in layout, and the additions that `options` name.
    pub fn new(options: SpedOptions) -> Result<Self> {
        let setup = Setup { lock_timeout: Default::default(), time_zone: None };
        Ok(Self(Arc::new(Job {
            layout: Layout::new(options.layout.as_deref())?,
            options,
            encoders: Encoders::new(),
            schema: Schema { name: "unused".to_owned(), setup, ready: Default::default() },
            tally: Tally::new(Reporter::silent(), None),
        })))
    }

    /// Gives the records that the first reading counted, and the rows that they became.
    pub fn run(&self, origin: Origin) -> Result<(u64, u64)> {
        let inputs = unpack::inputs(&[origin], &Selection::default(), &Reporter::silent())?;
        let (files, survey) = (0..inputs.len(), Survey { job: self.0.clone(), inputs });
        let (mut books, mut rows) = (Vec::new(), 0);
        for (_, finding) in survey.process(files)? {
            match finding? {
                Finding::Filing(Content::Book(book)) => books.push((book, 1)),
                Finding::Filing(Content::Document(document)) => rows += document.row_count(),
                Finding::Skipped(_) => {}
            }
        }
        let records = rows + books.iter().map(|(book, _)| book.records).sum::<u64>();
        let encoding = Encoding { job: self.0.clone(), books };
        let mut cursor = encoding.open(0)?;
        while let Some((piece, _)) = encoding.cut(&mut cursor)? {
            rows += piece.rows.ends.len() as u64;
        }
        Ok((records, rows))
    }
}
