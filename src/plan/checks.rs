//! Refuses options that can't work, or can't keep the promises together.

use crate::encode::{Declined, Encoder, ValueSettings};
use crate::map::{Fill, Shape, Source, dates};
use crate::model::{Error, Result, quote_value};
use crate::options::{LoadOptions, Mode};

/// Below this, the fixed buffers alone don't fit.
const MIN_MEMORY: u64 = 16_000_000;

pub fn check_options(options: &LoadOptions) -> Result<()> {
    let LoadOptions { rows, commits, speed, reading, shaping, .. } = options;
    let (mode, is_batched) = (rows.mode, commits.commit_every.is_some());
    let updates = matches!(mode, Mode::Upsert | Mode::Sync);
    let conflicts = [
        (options.table.is_empty(), "name the table with -t"),
        (is_batched && commits.single_transaction, "-1 commits once, so it can't go with --commit-every"),
        (
            is_batched && mode == Mode::Replace,
            "--mode replace swaps all rows at once, so it can't go with --commit-every",
        ),
        (
            is_batched && mode == Mode::Sync,
            "--mode sync must see the whole input before it deletes, so it can't go with --commit-every",
        ),
        (
            is_batched && speed.rebuild_indexes,
            "--commit-every keeps the indexes in place, so it can't go with --rebuild-indexes",
        ),
        (
            speed.rebuild_indexes && mode.is_merge(),
            "a merge needs the table's indexes, so it can't go with --rebuild-indexes",
        ),
        (
            !rows.key.is_empty() && !mode.is_merge() && !shaping.create,
            "--key needs --create, or --mode insert-new, upsert or sync",
        ),
        (rows.newer.is_some() && !updates, "--newer needs --mode upsert or sync"),
        (rows.delete_when.is_some() && !updates, "--delete-when needs --mode upsert or sync"),
        (rows.scope.is_some() && mode != Mode::Sync, "--scope needs --mode sync"),
        (
            rows.max_delete.is_some()
                && !matches!(mode, Mode::Sync | Mode::Replace)
                && rows.delete_when.is_none(),
            "--max-delete needs --mode sync or replace, or --delete-when",
        ),
        (
            mode == Mode::Sync && shaping.filter.is_some() && rows.scope.is_none(),
            "--mode sync would delete the rows that --where leaves out; say with --scope which rows it may delete",
        ),
        (
            reading.max_record_size.is_some_and(|size| size > 1 << 30),
            "--max-record-size can be 1GB at most, which is the server's limit",
        ),
        (speed.memory.is_some_and(|memory| memory < MIN_MEMORY), "--memory must be at least 16MB"),
    ];
    if let Some((_, conflict)) = conflicts.into_iter().find(|(applies, _)| *applies) {
        return Err(Error::refused(conflict));
    }
    if let Some(format) = reading.date_format.iter().find(|format| !dates::is_usable_format(format)) {
        return Err(Error::refused(format!("--date-format {format} doesn't give a year, a month and a day, or has a code such as %Z that can't be read"))
            .with_hint("use strftime's codes, such as %d/%m/%Y or '%m/%d/%y %H:%M'"));
    }
    reading.text_encoding().map(drop)
}

/// A constant that no row could take is a mistake in the command, and no bad row.
pub fn check_constants(shape: &Shape, values: &ValueSettings) -> Result<()> {
    for (column, fill) in &shape.columns {
        let Some(Fill::Value(Source::Constant(text))) = fill else { continue };
        let may_be_respelled = text.is_empty()
            || (column.kind.is_number() || column.kind.is_date()) && text.contains(['.', ',', '/']);
        let outcome = Encoder::new(&column.kind, values)
            .map(|encoder| encoder.encode(text.as_bytes(), &mut Vec::new()));
        if let Some(Err(Declined::Invalid(why))) = outcome.filter(|_| !may_be_respelled) {
            return Err(Error::refused(format!("--set {}: {} {why}", column.name, quote_value(text))));
        }
    }
    Ok(())
}
