//! The order in which a job's loads run.

use std::collections::HashSet;

use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::Task;
use crate::model::{Error, ErrorKind, Result};

/// A foreign key between two loads, which are known by their position in the file.
struct Reference {
    child: i32,
    parent: i32,
    is_deferrable: bool,
}

/// Each table after those that it refers to, and otherwise in the file's order. A circle is broken
/// where its keys can be deferred.
pub async fn parents_first<'a>(client: &Client, tasks: Vec<Task<'a>>) -> Result<Vec<Task<'a>>> {
    let names: Vec<&str> = tasks.iter().map(|task| task.step.options.table.as_str()).collect();
    let rows =
        client.query_typed(include_str!("../../sql/job/references.sql"), &[(&names, Type::TEXT_ARRAY)]).await;
    let rows = rows.map_err(|cause| match Error::from(cause) {
        error if error.sqlstate().is_some_and(|code| code.starts_with("42")) => {
            error.with_kind(ErrorKind::Refused)
        }
        error => error,
    })?;
    let reference = |row: &Row| {
        Ok(Reference {
            child: row.try_get("child")?,
            parent: row.try_get("parent")?,
            is_deferrable: row.try_get("is_deferrable")?,
        })
    };
    // Those whose parent is yet to be loaded.
    let mut open: Vec<Reference> = rows.iter().map(reference).collect::<Result<_>>()?;
    let (mut waiting, mut ordered): (Vec<(i32, Task)>, _) = ((1..).zip(tasks).collect(), Vec::new());
    while !waiting.is_empty() {
        let positions: Vec<i32> = waiting.iter().map(|(position, _)| *position).collect();
        let (position, mut task) = waiting.remove(next(&positions, &open));
        task.is_in_circle = open.iter().any(|key| key.child == position || !positions.contains(&key.child));
        open.retain(|key| key.parent != position);
        ordered.push(task);
    }
    Ok(ordered)
}

/// The index of the load that goes next.
fn next(waiting: &[i32], open: &[Reference]) -> usize {
    let keys_of = |position: i32| open.iter().filter(move |key| key.child == position);
    let waits_only_for_its_circle = |position: i32| {
        ancestors(position, open).into_iter().all(|other| ancestors(other, open).contains(&position))
    };
    // A circle that has been entered is closed before anything else.
    let entered = open.iter().filter(|key| !waiting.contains(&key.child));
    let due: HashSet<i32> = entered.flat_map(|key| ancestors(key.child, open)).collect();
    let first = |fits: &dyn Fn(i32) -> bool| {
        waiting.iter().position(|position| (due.is_empty() || due.contains(position)) && fits(*position))
    };
    first(&|position| keys_of(position).next().is_none())
        .or_else(|| {
            first(&|position| {
                keys_of(position).all(|key| key.is_deferrable) && waits_only_for_its_circle(position)
            })
        })
        .or_else(|| first(&waits_only_for_its_circle))
        .unwrap_or(0)
}

fn ancestors(position: i32, references: &[Reference]) -> HashSet<i32> {
    let (mut found, mut pending) = (HashSet::new(), vec![position]);
    while let Some(child) = pending.pop() {
        let parents = references.iter().filter(|key| key.child == child).map(|key| key.parent);
        pending.extend(parents.filter(|parent| found.insert(*parent)));
    }
    found
}
