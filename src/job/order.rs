//! The order in which a job's loads run.

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::Task;
use crate::model::{Error, ErrorKind, Result};

/// Each table after those that it refers to, and otherwise in the file's order. Also says whether
/// some refer to each other in a circle, which no order satisfies.
pub async fn parents_first<'a>(client: &Client, tasks: Vec<Task<'a>>) -> Result<(Vec<Task<'a>>, bool)> {
    let names: Vec<&str> = tasks.iter().map(|task| task.step.options.table.as_str()).collect();
    let rows =
        client.query_typed(include_str!("../../sql/job/references.sql"), &[(&names, Type::TEXT_ARRAY)]).await;
    let rows = rows.map_err(|cause| match Error::from(cause) {
        error if error.sqlstate().is_some_and(|code| code.starts_with("42")) => {
            error.with_kind(ErrorKind::Refused)
        }
        error => error,
    })?;
    let references = rows.iter().map(|row| Ok((row.try_get("child")?, row.try_get("parent")?)));
    let references: Vec<(i32, i32)> = references.collect::<Result<_>>()?;

    let mut waiting: Vec<(i32, Task)> = (1..).zip(tasks).collect();
    let (mut ordered, mut has_circle) = (Vec::new(), false);
    while !waiting.is_empty() {
        let waits = |position: i32| waiting.iter().any(|(other, _)| references.contains(&(position, *other)));
        let ready = waiting.iter().position(|(position, _)| !waits(*position));
        has_circle |= ready.is_none();
        ordered.push(waiting.remove(ready.unwrap_or(0)).1);
    }
    Ok((ordered, has_circle))
}
