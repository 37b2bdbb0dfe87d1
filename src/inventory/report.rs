//! Finds the report that a location stands for.

use std::io::Read;
use std::path::Path;

use jiff::Timestamp;
use jiff::civil::DateTime;
use md5::{Digest, Md5};

use super::files;
use super::manifest::Manifest;
use crate::model::{Error, ErrorKind, InputName, Reporter, Result};
use crate::source::{Location, Origin};

const MANIFEST: &str = "manifest.json";
const CHECKSUM: &str = "manifest.checksum";

/// Room for 100,000 data files, which would list over 100 billion objects.
const MAX_MANIFEST_BYTES: u64 = 20 << 20;

pub struct Report {
    /// Where the manifest is.
    pub name: String,
    pub manifest: Manifest,
    pub date: Timestamp,
    /// The data files, which fail unless they are what the manifest says.
    pub origins: Vec<Origin>,
}

impl Report {
    /// `argument` is a configuration's folder, a report's folder, or a manifest or its checksum.
    pub fn find(argument: &Path, anonymous: bool, reporter: &Reporter) -> Result<Self> {
        let location = Location::new(argument, anonymous)?;
        let name = location.name();
        let found = if name == CHECKSUM {
            Self::read(&location.parent().join(MANIFEST), reporter)
        } else if name.ends_with(".json") {
            Self::read(&location, reporter)
        } else {
            Self::newest(&location, reporter)
        };
        found.map_err(|error| about(&location, error).with_kind(ErrorKind::Refused))
    }

    fn newest(folder: &Location, reporter: &Reporter) -> Result<Self> {
        let mut runs = folder.folders()?;
        let others: Vec<_> = runs.extract_if(.., |name| folder_date(name).is_none()).collect();
        runs.sort();
        for run in runs.iter().rev() {
            if folder.join(run).join(CHECKSUM).object()?.is_some() {
                return Self::read(&folder.join(run).join(MANIFEST), reporter);
            }
            reporter.notice(format!("passing over the report {run}, which has no {CHECKSUM} yet"));
        }
        if folder.join(MANIFEST).object()?.is_some() {
            return Self::read(&folder.join(MANIFEST), reporter);
        }
        let error = Error::refused("it holds no complete inventory report");
        Err(match others.iter().min().filter(|_| runs.is_empty()) {
            Some(other) => error.with_hint(format!(
                "give the folder SOURCE-BUCKET/CONFIGURATION, which holds folders such as 2024-06-02T01-00Z; \
                 this one holds {other}"
            )),
            None => error,
        })
    }

    fn read(location: &Location, reporter: &Reporter) -> Result<Self> {
        let folder = location.parent();
        let folder_date = folder_date(&folder.name());
        let read = || {
            let json = content(location)?.ok_or_else(|| Error::refused("it does not exist"))?;
            match content(&folder.join(CHECKSUM))?.filter(|_| location.name() == MANIFEST) {
                Some(sum)
                    if sum.trim_ascii().eq_ignore_ascii_case(hex::encode(Md5::digest(&json)).as_bytes()) => {}
                Some(_) => return Err(Error::refused(format!("its MD5 is not the one in {CHECKSUM}"))),
                None if folder_date.is_some() && location.name() == MANIFEST => {
                    return Err(Error::refused(format!("the report is incomplete: it has no {CHECKSUM}"))
                        .with_hint("S3 writes that file last; give the folder above to load the newest complete report"));
                }
                None => {
                    reporter.notice(format!("{location} has no {CHECKSUM}, so only its files are verified"))
                }
            }
            let manifest = Manifest::parse(&json)?;
            let date = manifest.created.or(folder_date).ok_or_else(|| {
                Error::refused("it has no creationTimestamp")
                    .with_hint("put it in a folder named for its date, such as 2024-06-02T01-00Z")
            })?;
            let origins = files::origins(&folder, &manifest.files)?;
            Ok(Self { name: location.to_string(), manifest, date, origins })
        };
        read().map_err(|error| about(location, error))
    }
}

fn folder_date(name: &str) -> Option<Timestamp> {
    jiff::tz::Offset::UTC.to_timestamp(DateTime::strptime("%Y-%m-%dT%H-%MZ", name).ok()?).ok()
}

fn content(location: &Location) -> Result<Option<Vec<u8>>> {
    let Some(object) = location.object()? else { return Ok(None) };
    if object.size() > Some(MAX_MANIFEST_BYTES) {
        return Err(Error::refused(format!("{location} is over {} MB, the limit", MAX_MANIFEST_BYTES >> 20)));
    }
    let mut content = Vec::new();
    object.open()?.read_to_end(&mut content).map_err(|cause| Error::io("read it", cause))?;
    Ok(Some(content))
}

fn about(location: &Location, error: Error) -> Error {
    if error.place().is_some() { error } else { error.at(InputName::new(0, location.to_string()).whole()) }
}
