//! The parsers that [`Stages`](super::Stages) doesn't reach with every input. Each function keeps
//! only what a fuzzer can check.

use std::path::Path;

use crate::encode::{Encoder, ServerEncoding, ValueSettings, Zone};
use crate::inventory::manifest::Manifest;
use crate::job::Job;
use crate::model::{ColumnType, Result};
use crate::pg::connect::ConnectOptions;

/// The COPY binary field of `text`, on a stock server or on one with every unusual setting.
pub fn encode_value(kind: &ColumnType, is_stock: bool, text: &str) -> Option<Vec<u8>> {
    let unusual = || ValueSettings {
        server_version: 130_000,
        encoding: ServerEncoding::Bytes,
        sql_standard_intervals: true,
        array_nulls: false,
        zone: Zone::new(&[(0, Some(3600)), (1_711_846_800, Some(7200)), (2_000_000_000, None)], true),
    };
    let settings = if is_stock { ValueSettings::default() } else { unusual() };
    let mut field = Vec::new();
    Encoder::new(kind, &settings)?.encode(text.as_bytes(), &mut field).ok().map(|()| field)
}

/// The number of loads in a job file.
pub fn read_job(text: &str) -> Result<usize> {
    Ok(Job::parse(text, Path::new("job.toml"), ConnectOptions::default(), true)?.steps.len())
}

/// The names of an inventory manifest's data files.
pub fn read_manifest(json: &[u8]) -> Result<Vec<String>> {
    Ok(Manifest::parse(json)?.files.iter().map(|file| file.name().to_owned()).collect())
}
