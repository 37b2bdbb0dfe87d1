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
        let outermost = if sequence.ascends { "max" } else { "min" };
        let from_table =
            format!("(SELECT {outermost}({})::bigint FROM {})", Ident(&column.name), plan.table.name);
        let (value, sessions) = match extremes {
            Extremes::Known(low, high) => (
                (if sequence.ascends { high } else { low }).to_string(),
                sessions.get(..1).unwrap_or_default(),
            ),
            Extremes::Unknown => (from_table, sessions),
        };
        let sql = advance_sql(sequence, &value);
        if !sequence.may_set || extremes == Extremes::Unknown && !may_read(plan, sequence, sessions).await? {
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

/// Never backwards, and never past the sequence's end.
fn advance_sql(sequence: &Sequence, value: &str) -> String {
    let (clamp, is_past) = if sequence.ascends { ("least", ">=") } else { ("greatest", "<=") };
    let (name, last) = (sequence.name.shown(), sequence.last_possible);
    format!(
        "SELECT setval({}, {clamp}({value}, {last})) FROM {} WHERE {value} {is_past} last_value",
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
