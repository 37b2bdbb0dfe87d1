//! S3 Inventory reports: finding and verifying one, loading it through the pipeline, and summing up
//! what a table holds.
//!
//! A table that pghaul creates has a partition for each report. So workers fill a report in
//! parallel while nobody sees it, and one short transaction puts it in place of the last.

mod field;
mod files;
mod load;
pub(crate) mod manifest;
mod partition;
mod report;
mod table;
mod usage;

pub use load::{InventoryOptions, load};
pub use usage::{Usage, UsageOptions, UsageRow, usage};
