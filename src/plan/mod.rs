//! Flags, inputs and the catalog become one checked `Plan` before anything is written.

mod checks;
mod new_table;
mod workers;

use std::sync::Arc;

use futures_util::TryFutureExt;
use futures_util::future::try_join;

pub use checks::check_options;
pub use new_table::NewTable;
pub use workers::{OneTransaction, cores, default_jobs};

use crate::copy::Target;
use crate::encode::ValueSettings;
use crate::format::{self, CHUNK_BYTES, Header};
use crate::map::Shape;
use crate::model::{Error, ErrorKind, Reporter, Result};
use crate::options::{LoadOptions, ReadingOptions};
use crate::pg::connect::{Server, Session, Setup};
use crate::pg::table::{Table, TableKind, missing_table};
use crate::pg::value_settings;
use crate::pipeline::{Encoding, EncodingSettings, Mapped, Readers, Spread, blocking};
use crate::source::Origin;
use crate::unpack::{self, Input, Selection};

#[derive(Clone)]
pub struct Plan {
    pub options: LoadOptions,
    pub table: Arc<Table>,
    /// Set if `table` is yet to be created.
    pub new_table: Option<NewTable>,
    pub readers: Arc<Readers>,
    pub shape: Shape,
    pub values: ValueSettings,
    pub setup: Setup,
    /// How many connections may work at once.
    pub jobs: usize,
    /// Why an append has to write over one connection, if it has.
    pub one_transaction: Option<OneTransaction>,
    /// A later load in the same transaction may be what satisfies a deferred constraint.
    pub keeps_checks_deferred: bool,
}

/// The files and archive members that the arguments stand for, in input order.
pub async fn find_inputs(
    origins: &[Origin],
    options: &ReadingOptions,
    reporter: &Reporter,
) -> Result<Vec<Input>> {
    let pattern = |glob: &String| {
        glob::Pattern::new(glob)
            .map_err(|cause| Error::refused(format!("--member {glob} is not a pattern: {}", cause.msg)))
    };
    let (extensions, fallback_extensions) = format::extensions(options.format);
    let members = options.member.iter().map(pattern).collect::<Result<_>>()?;
    let selection = Selection { members, extensions, fallback_extensions, anonymous: options.anonymous };
    let (origins, reporter) = (origins.to_vec(), reporter.clone());
    blocking(move || unpack::inputs(&origins, &selection, &reporter)).await
}

impl Plan {
    /// Call `check_options` first.
    pub async fn make(
        server: &Server,
        inputs: Vec<Input>,
        options: &LoadOptions,
        reporter: &Reporter,
    ) -> Result<Self> {
        if options.commits.once {
            // It must know an input's content before it loads it.
            let pipes: Vec<Input> = inputs.iter().filter(|input| !input.can_reread()).cloned().collect();
            blocking(move || pipes.iter().try_for_each(|pipe| pipe.random_access().map(drop))).await?;
        }
        let session = server.session().await?;
        let setup = setup_for(options);
        let begin = session.begin(&setup).map_err(refused_if_unknown_zone);
        let ((), plan) = try_join(begin, Self::within(server, &session, inputs, options, reporter)).await?;
        session.rollback().await?;
        Ok(plan)
    }

    /// Plans for the catalog as the caller's transaction sees it.
    pub async fn within(
        server: &Server,
        session: &Session,
        inputs: Vec<Input>,
        options: &LoadOptions,
        reporter: &Reporter,
    ) -> Result<Self> {
        let (mut table, new_table, readers) = match Table::find(session, &options.table).await? {
            Some(table) => {
                let evidence = Shape::new(&table.columns, options)?.evidence();
                (table, None, Arc::new(Readers::new(inputs, options.reading.clone(), evidence)))
            }
            None if options.shaping.create => {
                let (table, readers) = new_table::design(session, inputs, options, reporter).await?;
                let new_table = NewTable::new(&table, options)?;
                (table, Some(new_table), readers)
            }
            None => {
                let error = missing_table(session, &options.table).await?;
                let hint = match error.hint() {
                    Some(likely) => format!("{likely} To make a new table, pass --create"),
                    None => "to make it from the input, pass --create".to_owned(),
                };
                return Err(error.with_hint(hint));
            }
        };
        let values = value_settings::read(session, &table.columns).await?;

        // A trigger may fill in what is missing, so only the server can say that it is.
        if table.has_triggers || table.has_foreign_parts {
            table.columns.iter_mut().for_each(|column| column.not_null = false);
        }
        let shape = Shape::new(&table.columns, options)?;
        checks::check_constants(&shape, &values)?;
        let jobs = options.speed.jobs.map_or_else(|| default_jobs(server), |jobs| usize::from(jobs.get()));
        let one_transaction = OneTransaction::reason(options, &table, &readers, jobs);
        let plan = Self {
            options: options.clone(),
            table: Arc::new(table),
            new_table,
            readers,
            shape,
            values,
            setup: setup_for(options),
            jobs,
            one_transaction,
            keeps_checks_deferred: false,
        };

        plan.peek_mapping(0, plan.encoding_settings(true)).await?;
        Ok(plan)
    }

    /// An input's header, and what `settings` make of it. The input can still be read from its start.
    pub async fn peek_mapping(&self, input: usize, settings: EncodingSettings) -> Result<(Header, Mapped)> {
        let encoding = Encoding::new(self.readers.clone(), settings, Reporter::silent());
        blocking(move || {
            let header = encoding.readers.peek(input, |reader| reader.header().clone())?;
            let mapped = encoding.mapping(encoding.readers.input(input)?.name(), &header)?;
            Ok((header, mapped))
        })
        .await
    }

    /// For rows that go straight to the table. Change fields to send them elsewhere.
    pub fn encoding_settings(&self, keeps_order: bool) -> EncodingSettings {
        let needs_insert = self.table.row_security || self.table.kind == TableKind::View;
        EncodingSettings {
            shape: self.shape.clone(),
            target: Target { needs_insert, ..Target::new(self.table.name.clone()) },
            values: self.values.clone(),
            table: self.table.clone(),
            keeps_order,
            is_text_only: self.needs_one_statement(),
            goes_past_bad_rows: self.options.rejects.are_allowed() || self.options.dry_run,
            // Chunks of a tenth of a second keep a limited rate even.
            max_chunk_records: self.options.speed.max_rate.map_or(u64::MAX, |rate| rate.get().div_ceil(10)),
        }
    }

    /// The table could tell several COPY statements from one: it would fire a trigger again, or miss
    /// a parent row that comes later.
    pub fn needs_one_statement(&self) -> bool {
        (self.table.has_statement_triggers || self.table.references_itself)
            && !self.options.rejects.are_allowed()
    }

    /// Further connections would take longer to open than they save.
    pub fn has_small_input(&self) -> bool {
        workers::is_small(&self.readers)
    }

    /// Index builds are few and long, so one more than the workers keeps the last from running alone.
    pub fn index_builders(&self) -> usize {
        self.jobs + usize::from(self.options.speed.jobs.is_none())
    }

    pub fn spread(&self, keeps_order: bool) -> Spread {
        let may_interleave = !keeps_order && !self.shape.uses_row_numbers();
        spread_for(&self.readers, &self.options, self.jobs, may_interleave)
    }
}

fn spread_for(readers: &Readers, options: &LoadOptions, jobs: usize, may_interleave: bool) -> Spread {
    /// One thread encodes for about six backends, so more than this would only wait.
    const MAX_THREADS: usize = 8;
    /// Above this, unpacking an input takes long enough to be worth doing for several at once.
    const SLOW_TO_UNPACK: u64 = 8 << 20;
    let is_remote = readers.inputs.iter().any(Input::is_remote);
    let is_slow = |input: &Input| input.size_hint() > input.stored_size().max(Some(SLOW_TO_UNPACK));
    let interleaves =
        may_interleave && readers.inputs.len() > 1 && (is_remote || readers.inputs.iter().any(is_slow));
    let is_tiny = readers.size_hint().is_some_and(|size| size <= CHUNK_BYTES as u64);
    let threads = match () {
        () if interleaves && is_remote => cores().clamp(4, MAX_THREADS),
        () if is_tiny => 1,
        () => cores().min(MAX_THREADS),
    };
    // A chunk in the queue has been encoded, and may be several times its weight.
    let queue_bytes = (2 * (jobs + threads) * CHUNK_BYTES).min(options.speed.memory_bytes() / 16);
    Spread { threads, open_inputs: if interleaves { threads.min(4) } else { 1 }, queue_bytes }
}

pub fn setup_for(options: &LoadOptions) -> Setup {
    Setup { lock_timeout: options.speed.lock_wait(), time_zone: options.reading.server_zone() }
}

/// For an error from applying a `Setup`.
pub fn refused_if_unknown_zone(error: Error) -> Error {
    match error.sqlstate() {
        Some("22023") => {
            error.with_kind(ErrorKind::Refused).with_hint("--timezone takes a name such as Europe/Berlin")
        }
        _ => error,
    }
}
