//! Loads into a table that doesn't exist yet, so that a failure leaves none.

use std::sync::Arc;

use tokio_postgres::types::Type;

use super::{Run, analyze_if_changed, append, into_table};
use crate::model::Result;
use crate::options::Mode;
use crate::pg::connect::{Server, Session, Setup};
use crate::pg::name::{Ident, Literal, TableName};
use crate::pg::table::Table;
use crate::plan::{NewTable, Plan};

pub async fn load(run: &Run, server: &Server, plan: &Plan, new_table: &NewTable) -> Result<()> {
    let (options, name) = (&plan.options, &plan.table.name);
    if options.rows.mode.is_merge() || options.commits.commit_every.is_some() || options.commits.once {
        return create_first(run, server, plan, new_table).await;
    }
    let session = run.begin(server, &plan.setup).await?;
    // Subscribers would be sent rows for a table under its working name.
    let is_parallel =
        plan.one_transaction.is_none() && !run.interruptible(publishes_new_tables(&session, name)).await?;
    if is_parallel {
        under_working_name(run, server, plan, new_table, session).await?;
    } else {
        let loaded = run.interruptible(within(run, plan, new_table, &session)).await;
        run.record(run.conclude(session, loaded).await?);
    }
    announce(run, plan, new_table);
    analyze_if_changed(run, server, plan, run.recorded().rows_inserted).await;
    Ok(())
}

/// Creates, fills and keys the table inside the caller's transaction.
pub async fn within(
    run: &Run,
    plan: &Plan,
    new_table: &NewTable,
    session: &Session,
) -> Result<crate::model::Counts> {
    let name = &plan.table.name;
    drop_abandoned(session, name).await?;
    session.batch_execute(&new_table.create_sql(name)).await?;
    if plan.table.has_unique_index {
        add_key(run, new_table, name, session).await?;
    }
    let counts = append::within(run, plan, session).await?;
    if !plan.table.has_unique_index {
        add_key(run, new_table, name, session).await?;
    }
    Ok(counts)
}

/// Workers can't see an uncommitted table. So they fill a committed one under a working name, and
/// one more transaction gives it its name and its key.
async fn under_working_name(
    run: &Run,
    server: &Server,
    plan: &Plan,
    new_table: &NewTable,
    session: Session,
) -> Result<()> {
    let name = &plan.table.name;
    let working = create_working_table(run, session, name, |working| new_table.create_sql(working)).await?;

    let loaded = async {
        let mut working_plan = plan.clone();
        working_plan.table = Arc::new(Table { name: working.clone(), ..(*plan.table).clone() });
        append::without_journal(run, server, &working_plan).await?;
        let session = run.begin(server, &plan.setup).await?;
        let finished = run.interruptible(async {
            let rename = format!(
                "COMMENT ON TABLE {working} IS NULL; ALTER TABLE {working} RENAME TO {}",
                Ident(&name.name)
            );
            session.batch_execute(&rename).await?;
            add_key(run, new_table, name, &session).await
        });
        let finished = finished.await;
        run.conclude(session, finished).await
    };
    let result = loaded.await;
    if result.is_err() {
        run.unrecord();
        drop_table(run, server, &plan.setup, &working).await;
    }
    result
}

/// Commits an empty table that is to become `name`. If the run dies, the next one for `name` drops it.
pub async fn create_working_table(
    run: &Run,
    session: Session,
    name: &TableName,
    create_sql: impl FnOnce(&TableName) -> String,
) -> Result<TableName> {
    let working = TableName::new(&name.schema, format!("pghaul_new_{:016x}", fastrand::u64(..)));
    let (create, mark) = (create_sql(&working), mark(name));
    let created = run.interruptible(async {
        drop_abandoned(&session, name).await?;
        Ok(session
            .batch_execute(&format!("{create}; COMMENT ON TABLE {working} IS {}", Literal(&mark)))
            .await?)
    });
    let created = created.await;
    run.conclude(session, created).await.map(|()| working)
}

/// For the ways of loading that need a table to work on. After a kill, the same command finds it and goes on.
async fn create_first(run: &Run, server: &Server, plan: &Plan, new_table: &NewTable) -> Result<()> {
    let name = &plan.table.name;
    let session = run.begin(server, &plan.setup).await?;
    let created = run.interruptible(async {
        session.batch_execute(&new_table.create_sql(name)).await?;
        add_key(run, new_table, name, &session).await?;
        Table::get(&session, &name.to_string()).await
    });
    let created = created.await;
    let table = run.conclude(session, created).await?;

    let mut plan = Plan { table: Arc::new(table), new_table: None, ..plan.clone() };
    if plan.options.rows.mode == Mode::Replace {
        plan.options.rows.mode = Mode::Append;
    }
    let result = into_table(run, server, &plan).await;
    if result.is_err() && run.recorded().rows_inserted == 0 {
        drop_table(run, server, &plan.setup, name).await;
    } else {
        announce(run, &plan, new_table);
    }
    result
}

async fn add_key(run: &Run, new_table: &NewTable, name: &TableName, session: &Session) -> Result<()> {
    let Some(sql) = new_table.key_sql(name) else { return Ok(()) };
    run.reporter.phase("building the primary key", None);
    Ok(session.batch_execute(&sql).await?)
}

fn announce(run: &Run, plan: &Plan, new_table: &NewTable) {
    run.reporter.notice(format!("created the table: {};", new_table.create_sql(&plan.table.name)));
}

/// Not interruptible, since it also cleans up after Ctrl-C.
pub async fn drop_table(run: &Run, server: &Server, setup: &Setup, name: &TableName) {
    let dropped = async {
        let session = server.session().await?;
        session.begin(setup).await?;
        session.batch_execute(&format!("DROP TABLE IF EXISTS {name}")).await?;
        session.commit().await
    };
    if let Err(error) = dropped.await {
        run.set_aftermath(format!(
            "table {} is left over ({error}); the same command deals with it",
            name.shown()
        ));
    }
}

fn mark(name: &TableName) -> String {
    format!("pghaul is filling this table, which will become {name}")
}

async fn drop_abandoned(session: &Session, name: &TableName) -> Result<()> {
    let query = include_str!("../../sql/load/abandoned_tables.sql");
    for row in session.query_typed(query, &[(&mark(name), Type::TEXT)]).await? {
        let abandoned = TableName::new(row.try_get::<_, &str>("schema")?, row.try_get::<_, &str>("name")?);
        session.batch_execute(&format!("DROP TABLE IF EXISTS {abandoned}")).await?;
    }
    Ok(())
}

pub async fn publishes_new_tables(session: &Session, name: &TableName) -> Result<bool> {
    let query = include_str!("../../sql/load/publishes_new_tables.sql");
    Ok(session.query_typed_one(query, &[(&name.schema, Type::TEXT)]).await?.try_get(0)?)
}
