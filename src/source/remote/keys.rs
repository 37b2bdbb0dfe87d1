//! A key, a prefix or a glob to the objects that it names, by the rules of local paths.

use std::sync::Arc;

use glob::Pattern;
use object_store::ObjectMeta;

use super::Bucket;
use super::fault::Cause;
use crate::model::{Error, ErrorKind, Result, grouped};
use crate::source::folder::{AS_IN_A_SHELL, WILDCARDS};
use crate::source::{Entry, Found};

/// Each costs about 600 bytes of memory for the length of the load.
const MAX_OBJECTS: usize = 1_000_000;

pub fn find(bucket: &Arc<Bucket>, key: &str) -> Result<Vec<Found>> {
    let mut absence = Error::new(ErrorKind::Io, "it does not exist");
    if !key.is_empty() && !key.ends_with('/') {
        match bucket.object(key) {
            Ok(Some(object)) => return Ok(vec![Found::Object(object)]),
            Ok(None) => {}
            // A right to the keys under a prefix doesn't cover the prefix's own name.
            Err(fault) if fault.cause == Cause::Denied => absence = fault.error,
            Err(fault) => return Err(fault.error),
        }
    }
    let key = key.strip_suffix('/').unwrap_or(key);
    let prefix = if key.is_empty() { String::new() } else { format!("{key}/") };
    let objects = list(bucket, &prefix, |_| true)?;
    if !objects.is_empty() {
        let entries = objects.into_iter().map(|meta| entry(bucket, meta, prefix.len()));
        return Ok(vec![Found::Folder(entries.collect())]);
    }
    match key.find(WILDCARDS) {
        Some(first_wildcard) => matches(bucket, key, &key[..first_wildcard]),
        None if key.is_empty() => Ok(Vec::new()),
        None => Err(absence),
    }
}

fn matches(bucket: &Arc<Bucket>, glob: &str, prefix: &str) -> Result<Vec<Found>> {
    let pattern =
        Pattern::new(glob).map_err(|cause| Error::refused(format!("not a valid glob: {}", cause.msg)))?;
    // The length of the outermost folder that matches, or else of the key if it does.
    let matched = |key: &str| {
        let mut ends = key.match_indices('/').map(|(end, _)| end).chain([key.len()]);
        ends.find(|end| pattern.matches_with(&key[..*end], AS_IN_A_SHELL))
    };
    let mut found = Vec::new();
    let mut last_folder = String::new();
    for meta in list(bucket, prefix, |key| matched(key).is_some())? {
        let key = meta.location.as_ref();
        let Some(folder) = matched(key).and_then(|end| key.get(..=end)) else {
            found.push(Found::Object(Arc::new(bucket.listed(meta))));
            continue;
        };
        if folder != last_folder {
            folder.clone_into(&mut last_folder);
            found.push(Found::Folder(Vec::new()));
        }
        if let Some(Found::Folder(entries)) = found.last_mut() {
            entries.push(entry(bucket, meta, last_folder.len()));
        }
    }
    Ok(found)
}

fn entry(bucket: &Arc<Bucket>, meta: ObjectMeta, folder_length: usize) -> Entry {
    let path = meta.location.as_ref().get(folder_length..).unwrap_or_default().to_owned();
    Entry { path, object: Ok(Arc::new(bucket.listed(meta))) }
}

/// The wanted objects whose keys start with `prefix`, in byte order.
fn list(bucket: &Bucket, prefix: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<ObjectMeta>> {
    let mut objects: Vec<ObjectMeta> = Vec::new();
    bucket.list(prefix, None, |page| {
        for meta in page.objects {
            let key = meta.location.as_ref();
            // Consoles mark a folder with an empty object `name/`, which is listed right before the
            // folder's keys, and reaches us without its slash.
            let is_in = |marker: &ObjectMeta| key.strip_prefix(marker.location.as_ref())?.strip_prefix('/');
            objects.pop_if(|last| last.size == 0 && is_in(last).is_some());
            if key.starts_with(prefix) && is_wanted(key) {
                objects.push(meta);
            }
        }
        if objects.len() > MAX_OBJECTS {
            let limit = grouped(MAX_OBJECTS as u64);
            return Err(Error::refused(format!("it names more than {limit} objects, the limit")));
        }
        Ok(())
    })?;
    objects.sort_by(|a, b| a.location.as_ref().cmp(b.location.as_ref()));
    Ok(objects)
}
