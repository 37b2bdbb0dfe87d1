//! Reads from the catalog what could be dropped, and how it is made again.

use std::collections::BTreeMap;

use futures_util::future::try_join;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use crate::journal::{Created, Step};
use crate::model::Result;

/// An index with those of its partitions, or a foreign key: what one statement drops.
#[derive(Default)]
pub struct Fixture {
    pub label: String,
    pub drop_sql: String,
    pub steps: Vec<Step>,
    /// It refuses rows: a unique index, an exclusion constraint or a foreign key.
    pub is_check: bool,
    /// Some rows would make its restoration fail.
    pub can_fail: bool,
    pub why_kept: Option<String>,
}

/// Under these, a definition reads the same to any later session. They last until the savepoint ends.
const PORTABLE: &str = "SAVEPOINT pghaul_survey; SET LOCAL search_path = pg_catalog; SET LOCAL DateStyle = ISO; \
    SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3; SET LOCAL jit = off";

/// In the order of restoration. Call it inside a transaction.
pub async fn fixtures(client: &Client, table: u32) -> Result<Vec<Fixture>> {
    let parameters = [(&table as _, Type::OID)];
    client.batch_execute(PORTABLE).await?;
    let (indexes, foreign_keys) = try_join(
        client.query_typed(include_str!("../../../sql/rebuild/indexes.sql"), &parameters),
        client.query_typed(include_str!("../../../sql/rebuild/foreign_keys.sql"), &parameters),
    )
    .await?;
    client.batch_execute("ROLLBACK TO pghaul_survey; RELEASE pghaul_survey").await?;

    let mut families: BTreeMap<u32, Fixture> = BTreeMap::new();
    for row in &indexes {
        add_index(families.entry(row.try_get("root")?).or_default(), row)?;
    }
    families.into_values().map(Ok).chain(foreign_keys.iter().map(foreign_key)).collect()
}

fn add_index(family: &mut Fixture, row: &Row) -> Result<()> {
    let name: &str = row.try_get("name")?;
    let text = |column| row.try_get::<_, Option<String>>(column);
    family.label = format!("index {}", row.try_get::<_, &str>("root_name")?);
    if row.try_get("is_root")? {
        family.drop_sql = row.try_get("drop_sql")?;
    }
    family.is_check |= row.try_get::<_, bool>("is_unique")?;
    family.can_fail |= row.try_get::<_, bool>("can_fail")?;
    family.why_kept = family.why_kept.take().or(text("why_kept")?);
    if let Some(sql) = text("index_sql")? {
        family.steps.push(Step {
            label: format!("index {name}"),
            is_build: !row.try_get::<_, bool>("is_parent")?,
            creates: Some(Created {
                table: row.try_get("table_sql")?,
                name: name.to_owned(),
                is_constraint: false,
            }),
            sql,
            duplicates_sql: text("duplicates_sql")?,
        });
    }
    if text("constraint_sql")?.is_some() {
        family.steps.push(constraint(row, "constraint")?);
    }
    if let Some(sql) = text("marks_sql")?.filter(|sql| !sql.is_empty()) {
        let label = format!("the settings of index {name}");
        family.steps.push(Step { label, is_build: false, creates: None, sql, duplicates_sql: None });
    }
    Ok(())
}

fn foreign_key(row: &Row) -> Result<Fixture> {
    let step = constraint(row, "foreign key")?;
    Ok(Fixture {
        label: step.label.clone(),
        drop_sql: row.try_get("drop_sql")?,
        steps: vec![step],
        is_check: true,
        can_fail: true,
        why_kept: row.try_get("why_kept")?,
    })
}

fn constraint(row: &Row, noun: &str) -> Result<Step> {
    let name: String = row.try_get("name")?;
    Ok(Step {
        label: format!("{noun} {name}"),
        is_build: false,
        creates: Some(Created { table: row.try_get("table_sql")?, name, is_constraint: true }),
        sql: row.try_get("constraint_sql")?,
        duplicates_sql: None,
    })
}
