//! Spark and Hive leave a partition's columns out of its Parquet files, and name folders after their
//! values instead: `day=2024-03-14/`.

use percent_encoding::percent_decode_str;

use super::{Evidence, format_of, name_key};
use crate::options::{Format, ReadingOptions};
use crate::unpack::Input;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// A field that has one value for a whole input.
#[derive(Clone, Debug, PartialEq)]
pub struct FolderField {
    pub name: String,
    pub value: Option<Vec<u8>>,
}

/// Those that the table or the options name, or all if the table is yet to be created. Of two with one
/// name, the inner one counts.
pub fn folder_fields(input: &Input, options: &ReadingOptions, evidence: &Evidence) -> Vec<FolderField> {
    let mut fields: Vec<FolderField> = Vec::new();
    if format_of(input, options) != Format::Parquet {
        return fields;
    }
    let folders = input.name().as_str().rsplit_once('/').map_or("", |(folders, _)| folders);
    for (name, value) in folders.split('/').filter_map(|folder| folder.split_once('=')) {
        // A member of a zip follows the zip's name and a colon.
        let name = percent_decode_str(name.rsplit(':').next().unwrap_or(name)).decode_utf8_lossy();
        let key = name_key(&name);
        let mut known = evidence.columns.iter().map(|column| &column.name).chain(&evidence.other_names);
        if !key.is_empty() && (evidence.columns.is_empty() || known.any(|known| name_key(known) == key)) {
            fields.retain(|field| name_key(&field.name) != key);
            let value = (value != NULL).then(|| percent_decode_str(value).collect());
            fields.push(FolderField { name: name.into_owned(), value });
        }
    }
    fields
}
