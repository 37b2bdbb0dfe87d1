//! Keeps a serial or identity column from handing out a value that the input has used.

use tokio_postgres::types::Type;

use super::Run;
use crate::map::Fill;
use crate::model::Result;
use crate::pg::connect::Session;
use crate::pg::name::{Ident, Literal};
use crate::pg::table::Sequence;
use crate::pipeline::{Encoding, Extremes};
use crate::plan::Plan;

/// Call it before committing. `sessions` together see all the loaded rows.
pub async fn advance_sequences(
    run: &Run,
    plan: &Plan,
    encoding: &Encoding,
    sessions: &[&Session],
) -> Result<()> {
    for sequence in &plan.table.sequences {
        let Some((column, fill)) =
            plan.shape.columns.iter().find(|(column, _)| column.name == sequence.column)
        else {
            continue;
        };
        let is_computed = matches!(fill, Some(Fill::Expression(_)));
        let extremes = if is_computed { Some(Extremes::Unknown) } else { encoding.extremes(&column.name) };
        let Some(extremes) = extremes.filter(|_| column.kind.is_number()) else { continue };
        let (ascends, last) = (sequence.increment > 0, sequence.last_possible);
        // A value that the sequence can never give is no danger, and following it would use the sequence up.
        let known = match extremes {
            Extremes::Known(_, high) if ascends && high <= last => Some(high),
            Extremes::Known(low, _) if !ascends && low >= last => Some(low),
            _ => None,
        };
        let (value, sessions) = match known {
            Some(value) => (value.to_string(), sessions.get(..1).unwrap_or_default()),
            None => {
                let (outermost, within) = if ascends { ("max", "<=") } else { ("min", ">=") };
                let (column, table) = (Ident(&column.name), &plan.table.name);
                (
                    format!(
                        "(SELECT {outermost}({column})::bigint FROM {table} WHERE {column} {within} {last})"
                    ),
                    sessions,
                )
            }
        };
        let sql = advance_sql(sequence, &value);
        if !sequence.may_set || known.is_none() && !may_read(plan, sequence, sessions).await? {
            let (role, name) = (&plan.table.role, sequence.name.shown());
            run.reporter
                .notice(format!("role {role} may not advance sequence {name}; have its owner run: {sql};"));
            continue;
        }
        for session in sessions {
            session.batch_execute(&sql).await?;
        }
    }
    Ok(())
}

/// Never backwards, never past the sequence's end, and in whole steps: servers that share a table
/// may each own every second id.
fn advance_sql(sequence: &Sequence, value: &str) -> String {
    let (step, last) = (sequence.increment, sequence.last_possible);
    let (clamp, is_past) = if step > 0 { ("least", ">=") } else { ("greatest", "<=") };
    let position = match step {
        1 | -1 => value.to_owned(),
        _ => format!(
            "{clamp}({value} + (({step}) - ({value} - last_value::numeric) % ({step})) % ({step}), {last})::bigint"
        ),
    };
    let name = sequence.name.shown();
    format!(
        "SELECT setval({}, {position}) FROM {} WHERE {value} {is_past} last_value",
        Literal(&name),
        sequence.name
    )
}

async fn may_read(plan: &Plan, sequence: &Sequence, sessions: &[&Session]) -> Result<bool> {
    let Some(session) = sessions.first() else { return Ok(false) };
    let parameters = [(&plan.table.oid as _, Type::OID), (&sequence.column as _, Type::TEXT)];
    Ok(session
        .query_typed_one("SELECT has_column_privilege($1, $2, 'select')", &parameters)
        .await?
        .try_get(0)?)
}
