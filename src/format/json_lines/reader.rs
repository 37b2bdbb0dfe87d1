use std::sync::Arc;

use super::keys::Keys;
use super::lines::{Block, Lines};
use super::parse::{Chunk, Layout};
use crate::format::{Evidence, Extent, Header, Sink, name_key};
use crate::model::{Error, Result};
use crate::options::ReadingOptions;
use crate::unpack::Input;

pub struct Reader {
    lines: Lines,
    header: Header,
    layout: Arc<Layout>,
    /// A copy of the first lines, until the first chunk is cut.
    sample: Block,
    records: u64,
}

impl Reader {
    pub fn open(input: &Input, options: &ReadingOptions, evidence: &Evidence) -> Result<Self> {
        if options.skip_footer.is_some_and(|lines| lines > 0) {
            return Err(Error::refused("--skip-footer doesn't apply to JSON Lines"));
        }
        let mut lines = Lines::open(input, options)?;
        let mut sample = Block::default();
        while sample.records == 0
            && let Some(block) = lines.next_block(u64::MAX)?
        {
            sample = block;
        }
        let mut keys = Keys::default();
        options.columns.iter().for_each(|name| keys.push(name));
        if options.columns.is_empty() {
            keys.collect(&sample, &lines.skipped, input.name())?;
            if !lines.is_done() && input.can_reread() && !keys.are_enough(evidence) {
                keys.search(&mut Lines::open(input, options)?, evidence, input.name())?;
            }
        }
        if keys.names.is_empty() && sample.records > 0 {
            return Err(Error::refused("the objects have no keys"));
        }
        let header = Header {
            names: keys.names.clone(),
            is_row: false,
            line: sample.first_line.max(1),
            types: None,
            folder_fields: Vec::new(),
            findings: Vec::new(),
            dialect: "JSON Lines".to_owned(),
            preamble: Vec::new(),
            extension: "jsonl",
            encoding: lines.encoding(),
        };
        let layout = Layout {
            keys,
            skips_other_keys: !options.columns.is_empty(),
            expected_keys: evidence.other_names.iter().map(|name| name_key(name)).collect(),
            column_keys: evidence.columns.iter().map(|column| name_key(&column.name)).collect(),
            skipped: lines.skipped.clone(),
            encoding: lines.encoding().name(),
        };
        if sample.records > 0 {
            lines.put_back(&sample);
        }
        Ok(Self { lines, header, layout: Arc::new(layout), sample, records: 0 })
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    pub fn stored_bytes(&self) -> u64 {
        self.lines.meter.stored_bytes()
    }

    pub fn sample(&self, sink: &mut impl Sink) {
        let _ = self.layout.parse(&self.sample, sink);
    }

    pub fn next_chunk(&mut self, max_records: u64) -> Result<Option<Chunk>> {
        self.sample = Block::default();
        Ok(self.lines.next_block(max_records)?.map(|block| {
            let Block { first_line, records, .. } = block;
            let extent = Extent { first_line, first_record: self.records, records, bytes: block.bytes.len() };
            self.records += records;
            Chunk { block, layout: self.layout.clone(), extent }
        }))
    }
}
