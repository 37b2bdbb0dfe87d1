//! S3 Inventory reports.
