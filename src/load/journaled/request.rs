//! What the journal keeps of a command, to know it again.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::journal::{Request, Way};
use crate::model::{Column, ColumnType, Result};
use crate::options::Mode;
use crate::pg::connect::{Server, Session};
use crate::plan::Plan;

/// These don't change what becomes of a row.
const UNIMPORTANT: [&str; 2] = ["create", "max_delete"];

pub async fn request(server: &Server, plan: &Plan, session: &Session) -> Result<Request> {
    let (options, inputs) = (&plan.options, &plan.readers.inputs);
    let way = match options.commits.commit_every {
        Some(_) => Way::Batches,
        None if options.speed.rebuild_indexes && options.rows.mode == Mode::Append => Way::Rebuild,
        None => Way::Together,
    };
    let mut reading = options.reading.clone();
    // Where the zone decides values, the session's own is as much an option as the flag.
    let has_zone = |sql: &str| sql.contains("with time zone") || sql.contains("tstz");
    let is_zoned =
        |column: &Column| has_zone(&column.type_sql) || matches!(column.kind, ColumnType::TimestampTz { .. });
    if reading.timezone.is_none() && plan.table.columns.iter().any(is_zoned) {
        reading.timezone =
            session.query_typed_one("SELECT current_setting('TimeZone')", &[]).await?.try_get(0)?;
    }
    let groups = [json!(options.rows), json!(reading), json!(options.shaping)];
    let given = groups.iter().filter_map(Value::as_object).flatten().filter(|(name, value)| {
        let is_default = value.is_null() || **value == false || value.as_array().is_some_and(Vec::is_empty);
        !is_default && !UNIMPORTANT.contains(&name.as_str())
    });
    let short = |hash: blake3::Hash| hex::encode(&hash.as_bytes()[..16]);
    Ok(Request {
        way,
        mode: json!(options.rows.mode).as_str().unwrap_or_default().to_owned(),
        options: given
            .map(|(name, value)| (name.clone(), short(blake3::hash(value.to_string().as_bytes()))))
            .collect::<BTreeMap<_, _>>(),
        first_input: inputs.first().map(|input| input.name().to_string()).unwrap_or_default(),
        input_count: inputs.len(),
        names: short(hash_names(inputs.iter().map(|input| input.name().as_str()))),
        is_pooled: server.is_pooled(),
    })
}

/// The flags that keep `now` from continuing `before`.
pub fn changed_flags(before: &Request, now: &Request) -> Vec<String> {
    let names: BTreeSet<&String> = before.options.keys().chain(now.options.keys()).collect();
    let changed = names.into_iter().filter(|name| before.options.get(*name) != now.options.get(*name));
    let batches = ((before.way == Way::Batches) != (now.way == Way::Batches)).then_some("commit_every");
    let flag = |name: &str| format!("--{}", if name == "filter" { "where" } else { name }.replace('_', "-"));
    changed.map(String::as_str).chain(batches).map(flag).collect()
}

pub fn hash_names<'a>(names: impl Iterator<Item = &'a str>) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    for name in names {
        hasher.update(name.as_bytes()).update(b"\0");
    }
    hasher.finalize()
}
