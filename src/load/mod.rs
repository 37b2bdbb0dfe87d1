//! What happens around the pipeline: transactions, the table's upkeep, and the ways of loading.

mod analyze;
pub mod append;
pub mod create;
mod dry_run;
mod flow;
pub mod journaled;
pub mod merge;
pub mod rebuild;
pub mod recover;
pub mod replace;
mod run;
mod sequences;
mod summary;
mod wal_writer;

pub use analyze::analyze_if_changed;
pub use flow::Flow;
pub use run::{Observer, Run};
pub use sequences::advance_sequences;
pub use summary::{Failure, Summary};

use crate::model::Result;
use crate::options::LoadOptions;
use crate::pg::connect::{ConnectOptions, Server};
use crate::plan::{self, Plan};
use crate::source::Origin;

/// Loads the inputs into a table, as `pghaul load` does.
///
/// Dropping the future is like killing the program. To stop as Ctrl-C does, use [`Observer::cancel_with`].
pub async fn load(
    inputs: &[Origin],
    connection: &ConnectOptions,
    options: &LoadOptions,
    observer: Observer,
) -> Result<Summary, Failure> {
    let run = Run::new(options, observer);
    let result = async {
        plan::check_options(options)?;
        let inputs = run.interruptible(plan::find_inputs(inputs, &options.reading, &run.reporter)).await?;
        let server = run.interruptible(Server::connect(connection, &run.reporter)).await?;
        let planned = async {
            let plan = run.interruptible(Plan::make(&server, inputs, options, &run.reporter)).await?;
            execute(&run, &server, &plan).await
        };
        server.guard(planned).await
    };
    run.outcome(result.await)
}

/// Carries a plan out. What it commits is recorded in `run`.
pub async fn execute(run: &Run, server: &Server, plan: &Plan) -> Result<()> {
    run.set_table(&plan.table.name);
    match &plan.new_table {
        _ if plan.options.dry_run => dry_run::check(run, server, plan).await,
        Some(new_table) => Box::pin(create::load(run, server, plan, new_table)).await,
        // Boxed, or the depth of the future would pass the compiler's limit in our callers.
        None => Box::pin(into_table(run, server, plan)).await,
    }
}

async fn into_table(run: &Run, server: &Server, plan: &Plan) -> Result<()> {
    if plan.options.rows.mode.is_merge() {
        let merged = merge::load(run, server, plan).await;
        if merged.as_ref().is_err_and(|error| error.kind() == crate::model::ErrorKind::Refused) {
            journaled::mention_unfinished(run, server, plan).await;
        }
        merged
    } else {
        append::load(run, server, plan).await
    }
}
