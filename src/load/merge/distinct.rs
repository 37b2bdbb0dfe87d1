//! Proves, while the server takes the rows, that no key is staged twice. That spares it the search.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;

use super::columns::Columns;
use crate::copy::{CopyFormat, Rows, binary};
use crate::encode::ServerEncoding;
use crate::plan::Plan;

/// Their hashes take 5 MB. Past that, the server looks for itself.
const MAX_KEYS: usize = 400_000;

/// The hashes of the keys so far. `None` once two may be equal.
pub struct DistinctKeys(Option<HashSet<u64, FixedState>>);

impl DistinctKeys {
    pub fn new(plan: &Plan, columns: &Columns) -> Self {
        // SQL or a conversion may make one key of two that are sent.
        let is_staged_as_sent = !plan.shape.has_sql() && plan.values.encoding == ServerEncoding::Utf8;
        let is_provable = is_staged_as_sent && columns.key.iter().all(|column| column.is_bytewise);
        Self(is_provable.then(HashSet::default))
    }

    pub fn is_proved(&self) -> bool {
        self.0.is_some()
    }

    pub fn note(&mut self, rows: &Rows, columns: &Columns) {
        let Some(seen) = &mut self.0 else { return };
        // Whatever the input, fields are sent in the table's order.
        let in_key: Vec<bool> = rows.destination.filled.iter().map(|name| columns.is_key(name)).collect();
        let is_new = |row| {
            let mut hasher = FixedState::default().build_hasher();
            let fields = binary::fields(binary::split_count(rows.row(row)).1).zip(&in_key);
            fields.filter(|(_, is_in_key)| **is_in_key).for_each(|(field, _)| hasher.write(field));
            seen.len() < MAX_KEYS && seen.insert(hasher.finish())
        };
        if rows.format != CopyFormat::Binary || !(0..rows.ends.len()).all(is_new) {
            self.0 = None;
        }
    }
}
