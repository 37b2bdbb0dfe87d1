use std::ops::AddAssign;

use serde::Serialize;

/// What became of the rows. After a successful load, `rows_read` is the sum of the inserted,
/// updated, unchanged, skipped and rejected rows; `rows_deleted` counts rows of the table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    pub rows_read: u64,
    pub rows_inserted: u64,
    pub rows_updated: u64,
    pub rows_unchanged: u64,
    pub rows_deleted: u64,
    pub rows_skipped: u64,
    pub rows_rejected: u64,
}

impl Counts {
    /// The rows read whose fate is known.
    pub(crate) fn accounted(&self) -> u64 {
        self.rows_inserted + self.rows_updated + self.rows_unchanged + self.rows_skipped + self.rows_rejected
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.rows_read += other.rows_read;
        self.rows_inserted += other.rows_inserted;
        self.rows_updated += other.rows_updated;
        self.rows_unchanged += other.rows_unchanged;
        self.rows_deleted += other.rows_deleted;
        self.rows_skipped += other.rows_skipped;
        self.rows_rejected += other.rows_rejected;
    }
}
