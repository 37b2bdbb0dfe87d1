//! `manifest.json`

use std::collections::HashSet;

use jiff::Timestamp;
use serde::Deserialize;

use super::field::{self, BUCKET, KEY, REPORT_DATE};
use crate::model::{Error, Result, quote_value};
use crate::options::Format;

pub struct Manifest {
    pub bucket: String,
    /// Old reports have none.
    pub created: Option<Timestamp>,
    pub format: Format,
    /// For each field, in the files' order.
    pub columns: Vec<String>,
    pub files: Vec<DataFile>,
}

#[derive(Clone, Deserialize)]
pub struct DataFile {
    key: String,
    pub size: u64,
    #[serde(rename = "MD5checksum")]
    pub md5: String,
}

impl DataFile {
    /// Only this much of the key is used, so that a manifest can't point outside its folders.
    pub fn name(&self) -> &str {
        self.key.rsplit('/').next().unwrap_or_default()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    source_bucket: String,
    creation_timestamp: Option<serde_json::Value>,
    file_format: String,
    file_schema: String,
    files: Vec<DataFile>,
}

impl Manifest {
    pub fn parse(json: &[u8]) -> Result<Self> {
        let invalid = |why: String| Error::refused(format!("it is no S3 Inventory manifest: {why}"));
        let written: Written =
            serde_json::from_slice(json).map_err(|cause| invalid(format!("{cause:.200}")))?;
        let schema = &written.file_schema;
        let (format, columns): (_, Vec<_>) = match written.file_format.to_ascii_uppercase().as_str() {
            "CSV" => (Format::Csv, schema.split(',').map(field::column_name).collect()),
            "PARQUET" => (Format::Parquet, parquet_fields(schema).map(field::column_name).collect()),
            "ORC" => {
                return Err(Error::refused("ORC reports are not supported")
                    .with_hint("set the inventory configuration's output format to CSV or Parquet"));
            }
            _ => return Err(invalid(format!("its fileFormat is {}", quote_value(&written.file_format)))),
        };
        let mut names = HashSet::from(["", REPORT_DATE]);
        if !columns.iter().all(|column| names.insert(column))
            || !names.contains(BUCKET)
            || !names.contains(KEY)
        {
            return Err(invalid(format!("its fileSchema is {}", quote_value(schema))));
        }
        let bucket = written.source_bucket;
        if bucket.is_empty() || !bucket.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c)) {
            return Err(invalid(format!("its sourceBucket is {}", quote_value(bucket))));
        }
        let mut names = HashSet::from(["", ".", ".."]);
        if let Some(file) = written.files.iter().find(|file| !names.insert(file.name())) {
            return Err(invalid(format!(
                "the file {} is listed twice, or has no name",
                quote_value(&file.key)
            )));
        }
        let created = written.creation_timestamp.map(|value| {
            let milliseconds =
                value.as_i64().or_else(|| value.as_str()?.parse().ok()).filter(|time| *time > 0);
            let time = milliseconds.and_then(|milliseconds| Timestamp::from_millisecond(milliseconds).ok());
            time.ok_or_else(|| invalid(format!("its creationTimestamp is {value:.40}")))
        });
        Ok(Self { bucket, created: created.transpose()?, format, columns, files: written.files })
    }

    /// Tells apart two reports of one bucket and one time, as two configurations give. Tables store
    /// it, so its definition never changes.
    pub fn fingerprint(&self) -> String {
        let mut sums: Vec<_> = self.files.iter().map(|file| file.md5.to_ascii_lowercase()).collect();
        sums.sort();
        blake3::hash(sums.join(",").as_bytes()).to_hex()[..32].to_owned()
    }
}

/// The names in `message s3.inventory { required binary bucket (STRING); optional int64 size; }`.
fn parquet_fields(schema: &str) -> impl Iterator<Item = &str> {
    let declarations = schema.split_once('{').map_or("", |(_, declarations)| declarations);
    declarations.split(';').filter_map(|declaration| declaration.split_whitespace().nth(2)?.split('(').next())
}
