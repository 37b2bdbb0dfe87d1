//! Looks through records for what proves how a column's dates and numbers are written.

use std::ops::ControlFlow;

use super::Readers;
use crate::format::{Reader, Record, Sink};
use crate::map::spelling::Proofs;
use crate::map::{Slot, Source};
use crate::model::{Cell, ColumnType, Result};

/// A column that these rows don't settle is searched in full, but only if a value needs it.
const SAMPLE_ROWS: usize = 500;
/// After this many rows, the sample leaves a column at its next plain integer or ISO date.
const PATIENT_ROWS: usize = 10;

/// What the first rows prove, for each slot.
pub fn sample(reader: &Reader, slots: &[Slot]) -> Vec<Proofs> {
    let mut survey = Survey::new(slots, SAMPLE_ROWS, PATIENT_ROWS);
    if !survey.open.is_empty() {
        reader.sample(&mut survey);
    }
    if survey.suggests_comma && !survey.proofs.iter().any(Proofs::prove_point) {
        survey.proofs.iter_mut().for_each(Proofs::doubt_point);
    }
    survey.proofs
}

/// What a whole input proves for one slot. `None` if it can't be read again.
pub fn search(readers: &Readers, input: usize, slot: &Slot) -> Result<Option<Proofs>> {
    if !readers.input(input)?.can_reread() || !matches!(slot.source, Source::Field(_)) {
        return Ok(None);
    }
    let mut survey = Survey::new(std::slice::from_ref(slot), usize::MAX, usize::MAX);
    let mut reader = readers.open(input)?;
    while !survey.open.is_empty()
        && let Some(chunk) = reader.next_chunk(u64::MAX)?
    {
        chunk.parse(&mut survey)?;
    }
    Ok(survey.proofs.pop())
}

struct Survey<'a> {
    /// The slots that aren't settled yet, each with its index and its field.
    open: Vec<(usize, usize, &'a Slot)>,
    proofs: Vec<Proofs>,
    rows_left: usize,
    patience: usize,
    suggests_comma: bool,
    scratch: Vec<u8>,
}

impl<'a> Survey<'a> {
    fn new(slots: &'a [Slot], rows_left: usize, patience: usize) -> Self {
        let open = slots.iter().enumerate().filter_map(|(index, slot)| match slot.source {
            Source::Field(field) if Proofs::matter_for(&slot.column.kind) => Some((index, field, slot)),
            _ => None,
        });
        Self {
            open: open.collect(),
            proofs: vec![Proofs::default(); slots.len()],
            rows_left,
            patience,
            suggests_comma: false,
            scratch: Vec::new(),
        }
    }
}

impl Sink for Survey<'_> {
    fn record(&mut self, record: impl Record) -> ControlFlow<()> {
        self.suggests_comma = record.suggests_decimal_comma();
        self.open.retain(|&(index, field, slot)| {
            let kind: &ColumnType = &slot.column.kind;
            match record.cell(field, &mut self.scratch) {
                Ok(Cell::Text(text)) if Proofs::is_beside_the_point(kind, text) => self.patience > 0,
                Ok(Cell::Text(text)) if !slot.nulls.iter().any(|marker| marker == text) => {
                    self.proofs[index].observe(kind, text, record.line(), !self.suggests_comma).is_continue()
                }
                _ => true,
            }
        });
        (self.rows_left, self.patience) = (self.rows_left - 1, self.patience.saturating_sub(1));
        if self.open.is_empty() || self.rows_left == 0 {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}
