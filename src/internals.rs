//! The client's stages without a server, for the benchmarks and the fuzzers.

mod parsers;

use std::hint::black_box;
use std::ops::ControlFlow;
use std::sync::Arc;

pub use parsers::{encode_value, read_job, read_manifest};

use crate::copy::Target;
use crate::encode::ValueSettings;
pub use crate::encode::{Declined, Encoder};
use crate::format::{self, Record, Sink};
use crate::map::Shape;
use crate::model::Error;
pub use crate::model::{Column, ColumnType, NumericLimits};
pub use crate::model::{Reporter, Result};
use crate::options::LoadOptions;
pub use crate::options::{DecimalMark, Format};
pub use crate::pg::connect::internals::{find_password, read_connection_string};
pub use crate::pg::connect::{Server, Session, Setup};
use crate::pg::name::TableName;
pub use crate::pg::table::Table;
pub use crate::pg::value_settings::read as read_value_settings;
use crate::pipeline::inference::infer;
use crate::pipeline::{Encoding, EncodingSettings, Readers, Spread, Work, spread};
use crate::source::Origin;
pub use crate::sped::SpedOptions;
pub use crate::sped::internals::SpedStages;
use crate::unpack::{self, Selection};

/// How far chunks are taken.
#[derive(Clone, Copy)]
pub enum Stage {
    Cut,
    Parse,
    Encode,
}

pub struct Stages(Arc<Encoding>);

impl Stages {
    pub fn new(origin: Origin, columns: Vec<Column>, options: &LoadOptions) -> Result<Self> {
        let (extensions, fallback_extensions) = format::extensions(options.reading.format);
        let selection = Selection { members: Vec::new(), extensions, fallback_extensions, anonymous: true };
        let inputs = unpack::inputs(&[origin], &selection, &Reporter::silent())?;
        let (shape, name) = (Shape::new(&columns, options)?, TableName::temporary("unused"));
        let readers = Arc::new(Readers::new(inputs, options.reading.clone(), shape.evidence()));
        let settings = EncodingSettings {
            shape,
            target: Target::new(name.clone()),
            values: ValueSettings::default(),
            table: Arc::new(Table::plain(name, String::new(), columns)),
            keeps_order: false,
            is_text_only: false,
            goes_past_bad_rows: options.rejects.are_allowed(),
            max_chunk_records: options.commits.commit_every.map_or(u64::MAX, u64::from),
        };
        Ok(Self(Arc::new(Encoding::new(readers, settings, Reporter::silent()))))
    }

    /// On the calling thread. Gives the records that the cutter saw, and those that `stage` did.
    pub fn run(&self, stage: Stage) -> Result<(u64, u64)> {
        let (mut cut, mut seen) = (0, 0);
        for input in 0..self.0.input_count() {
            let mut cursor = self.0.open(input)?;
            while let Some((piece, _)) = self.0.cut(&mut cursor)? {
                cut += piece.chunk.extent().records;
                seen += match stage {
                    Stage::Cut => piece.chunk.extent().records,
                    Stage::Parse => {
                        let mut counter = Counter(0);
                        piece.chunk.parse(&mut counter)?;
                        counter.0
                    }
                    Stage::Encode => {
                        let batch = self.0.process(piece)?;
                        let rows: usize = batch.rows.iter().map(|rows| rows.ends.len()).sum();
                        batch.failure.map_or(Ok((rows + batch.rejects.len()) as u64), Err)?
                    }
                };
            }
        }
        Ok((cut, seen))
    }

    /// The whole pipeline on `threads`, into a sink that discards the rows. Gives their number.
    pub async fn discard(&self, threads: usize) -> Result<u64> {
        let mut outputs = spread(self.0.clone(), Self::spread(threads))?;
        let mut rows = 0;
        while let Some(batch) = outputs.next().await? {
            rows += batch.rows.iter().map(|rows| rows.ends.len() as u64).sum::<u64>();
        }
        Ok(rows)
    }

    /// The columns that `--create` would make.
    pub async fn infer(&self) -> Result<Vec<Column>> {
        let fields =
            infer(self.0.readers.clone(), &Default::default(), Self::spread(1), &Reporter::silent()).await?;
        Ok(fields.into_iter().map(|field| field.column).collect())
    }

    fn spread(threads: usize) -> Spread {
        Spread { threads, open_inputs: 1, queue_bytes: 4 * threads * format::CHUNK_BYTES }
    }
}

struct Counter(u64);

impl Sink for Counter {
    fn record(&mut self, record: impl Record) -> ControlFlow<()> {
        black_box(record);
        self.0 += 1;
        ControlFlow::Continue(())
    }

    fn bad(&mut self, _: u64, _: Vec<u8>, _: Error) -> ControlFlow<()> {
        self.0 += 1;
        ControlFlow::Continue(())
    }
}
