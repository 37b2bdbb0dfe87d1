//! Chooses what is safe to drop, and drops it.

use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::survey::{Fixture, fixtures};
use crate::journal::{Dropped, Ticket};
use crate::load::Run;
use crate::model::{Error, ErrorKind, Result};
use crate::options::Mode;
use crate::pg::connect::Session;
use crate::pg::name::TableName;
use crate::pg::table::Table;
use crate::plan::Plan;

/// A rebuild reads the old rows too, so it pays only if the input is at least half the table's size.
const TABLE_TO_INPUT: u64 = 2;
/// Below this, either way takes no time.
const SMALL_TABLE_BYTES: u64 = 100_000;
const HAS_ROWS: &str = "the table has rows";

/// What takes the rows back if an index can't be built over them.
#[derive(Clone, Copy)]
pub enum Undo<'a> {
    /// The run, by emptying a table that it has kept to itself.
    Guarded(&'a Ticket),
    /// A rollback, or dropping the table.
    ByCaller,
}

impl<'a> Undo<'a> {
    pub fn ticket(self) -> Option<&'a Ticket> {
        match self {
            Self::Guarded(ticket) => Some(ticket),
            Self::ByCaller => None,
        }
    }
}

/// Works inside the caller's transaction. Gives the table as it then is, if anything was dropped.
pub async fn strip(
    run: &Run,
    plan: &Plan,
    session: &Session,
    undo: Undo<'_>,
) -> Result<(Dropped, Option<Table>)> {
    let table = &*plan.table;
    if !is_worthwhile(run, plan, session).await? {
        return Ok(Default::default());
    }
    run.reporter.phase("dropping the indexes", None);
    session.batch_execute(&format!("LOCK TABLE {} IN ACCESS EXCLUSIVE MODE", table.name)).await?;
    let facts = look(session, table).await?;
    if facts.try_get("is_guarded")? {
        return Err(Error::refused(format!(
            "another role's pghaul has taken the indexes off {}",
            table.name.shown()
        ))
        .with_hint("wait until it has ended; if it has died, that role must run pghaul recover"));
    }
    let is_empty = is_empty(session, table).await?;
    let why_no_undo = match undo {
        _ if !is_empty => Some(HAS_ROWS),
        Undo::Guarded(_) => facts.try_get("why_no_undo")?,
        Undo::ByCaller => None,
    };

    let (mut dropped, mut drops) = (Dropped::default(), Vec::new());
    for fixture in fixtures(session, table.oid).await? {
        let why_kept = match why_kept(plan, &fixture, why_no_undo) {
            None => rehearse(session, table, &fixture, is_empty).await?,
            why => why,
        };
        match why_kept {
            Some(why) => run.reporter.notice(format!("keeping {}, since {why}", fixture.label)),
            None => {
                run.reporter.detail(format!("dropping {}", fixture.label));
                drops.push(fixture.drop_sql);
                dropped.steps.extend(fixture.steps);
            }
        }
    }
    if drops.is_empty() {
        return Ok(Default::default());
    }
    dropped.steps.sort_by_key(|step| !step.is_build);
    session.batch_execute(&drops.join("; ")).await?;
    let now = Table::get(session, &table.name.to_string()).await?;
    if let Undo::Guarded(ticket) = undo {
        if why_no_undo.is_none() {
            dropped.guard = Some(guard(session, ticket, facts.try_get("tables")?).await?);
        }
        ticket.set_dropped(session, Some(&dropped)).await?;
    }
    Ok((dropped, Some(now)))
}

/// For a dry run: says what would be dropped, as far as that shows without trying it.
pub async fn foresee(run: &Run, plan: &Plan, session: &Session) -> Result<()> {
    let (table, replaces) = (&*plan.table, plan.options.rows.mode == Mode::Replace);
    if !replaces && !is_worthwhile(run, plan, session).await? {
        return Ok(());
    }
    let facts = look(session, table).await?;
    let why_no_undo = match () {
        () if replaces => None,
        () if is_empty(session, table).await? => facts.try_get("why_no_undo")?,
        () => Some(HAS_ROWS),
    };
    for fixture in fixtures(session, table.oid).await? {
        run.reporter.notice(match why_kept(plan, &fixture, why_no_undo) {
            Some(why) => format!("keeping {}, since {why}", fixture.label),
            None => {
                format!("DDL, unless other objects depend on it: {}; undone after the load", fixture.drop_sql)
            }
        });
    }
    Ok(())
}

async fn look(session: &Session, table: &Table) -> Result<Row> {
    let query = include_str!("../../../sql/rebuild/table.sql");
    Ok(session.query_typed_one(query, &[(&table.oid, Type::OID)]).await?)
}

/// If not, it says why.
async fn is_worthwhile(run: &Run, plan: &Plan, session: &Session) -> Result<bool> {
    let table = &*plan.table;
    let bytes = look(session, table).await?.try_get::<_, i64>("bytes")?.unsigned_abs();
    let is_small_append = bytes > SMALL_TABLE_BYTES
        && plan.readers.size_hint().is_some_and(|size| size.saturating_mul(TABLE_TO_INPUT) < bytes);
    let why = match () {
        () if !table.has_indexes && !table.has_late_checks => return Ok(false),
        () if !table.is_owner => format!("role {} does not own the table", table.role),
        () if is_small_append && !is_empty(session, table).await? => {
            "the input is small beside the table, and a rebuild would take longer".to_owned()
        }
        () => return Ok(true),
    };
    run.reporter.notice(format!("keeping the indexes, since {why}"));
    Ok(false)
}

fn why_kept(plan: &Plan, fixture: &Fixture, why_no_undo: Option<&str>) -> Option<String> {
    if fixture.why_kept.is_some() {
        fixture.why_kept.clone()
    } else if fixture.is_check && plan.options.rejects.are_allowed() {
        Some("--max-rejects needs it to tell bad rows".to_owned())
    } else {
        why_no_undo
            .filter(|_| fixture.can_fail)
            .map(|why| format!("the new rows could make its rebuild fail, and {why}"))
    }
}

pub async fn is_empty(session: &Session, table: &Table) -> Result<bool> {
    let query = format!("SELECT NOT EXISTS (SELECT FROM {})", table.name);
    Ok(!table.row_security && session.query_typed_one(&query, &[]).await?.try_get(0)?)
}

/// Lets the server say what speaks against dropping it: drops it and, on an empty table, restores
/// it and compares. All of that is rolled back.
async fn rehearse(
    session: &Session,
    table: &Table,
    fixture: &Fixture,
    is_empty: bool,
) -> Result<Option<String>> {
    session.batch_execute("SAVEPOINT pghaul_rehearsal").await?;
    let trial = async {
        session.batch_execute(&fixture.drop_sql).await?;
        if !is_empty {
            return Ok(true);
        }
        let steps: Vec<&str> = fixture.steps.iter().map(|step| step.sql.as_str()).collect();
        session.batch_execute(&steps.join(";\n")).await?;
        Ok(fixtures(session, table.oid).await?.iter().any(|again| again.steps == fixture.steps))
    };
    let why_kept = match trial.await {
        Ok(true) => None,
        Ok(false) => Some("the server would not define it again in the same words".to_owned()),
        Err(error) => Some(objection(error)?),
    };
    session.batch_execute("ROLLBACK TO pghaul_rehearsal; RELEASE pghaul_rehearsal").await?;
    Ok(why_kept)
}

/// Passes on the errors that aren't about the index: a lost connection, a lock, a full disk.
fn objection(error: Error) -> Result<String> {
    match error.sqlstate() {
        Some("2BP01") => {
            Ok(error.detail().and_then(|detail| detail.lines().next()).unwrap_or(error.message()).to_owned())
        }
        Some(code)
            if error.kind() == ErrorKind::Server
                && ["0A", "42"].iter().any(|class| code.starts_with(class)) =>
        {
            Ok(format!("the role could not create it again ({})", error.message()))
        }
        _ => Err(error),
    }
}

/// A trigger for each statement costs COPY nothing for each row. Partitions need their own, since
/// they can be written to directly. Gives the function's name.
async fn guard(session: &Session, ticket: &Ticket, tables: Vec<&str>) -> Result<String> {
    let function =
        TableName::new(&ticket.journal.schema, format!("pghaul_guard_{:016x}", ticket.run)).to_string();
    let template = include_str!("../../../sql/rebuild/guard.sql");
    // Without its comments, which a name with a line break in it would end.
    let template = template.lines().filter(|line| !line.starts_with("--")).collect::<Vec<_>>().join("\n");
    let mut sql = template.replace("{run}", &ticket.run.to_string()).replace("{function}", &function);
    for table in tables {
        sql += &format!(
            "; CREATE TRIGGER pghaul_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON {table} EXECUTE FUNCTION {function}(); \
             ALTER TABLE ONLY {table} ENABLE ALWAYS TRIGGER pghaul_guard"
        );
    }
    session.batch_execute(&sql).await?;
    Ok(function)
}
