//! Local paths, folders and globs to the files that they name.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::local::LocalFile;
use super::pipe::Pipe;
use super::{Entry, Found, Object, is_hidden};
use crate::model::{Error, Result};

pub const WILDCARDS: [char; 3] = ['*', '?', '['];

pub const AS_IN_A_SHELL: glob::MatchOptions = glob::MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

pub fn find(path: &Path) -> Result<Vec<Found>> {
    match path.to_str() {
        Some(pattern) if pattern.contains(WILDCARDS) && path.symlink_metadata().is_err() => {
            matches(pattern)?.iter().map(|path| named(path)).collect()
        }
        _ => Ok(vec![named(path)?]),
    }
}

/// The paths that a shell would give, in byte order, but for those inside another match.
fn matches(pattern: &str) -> Result<Vec<PathBuf>> {
    let paths = glob::glob_with(pattern, AS_IN_A_SHELL)
        .map_err(|cause| Error::refused(format!("{pattern} is not a valid glob: {}", cause.msg)))?;
    let paths = paths
        .map(|path| path.map_err(|cause| unreadable(cause.path(), cause.error())))
        .collect::<Result<HashSet<_>>>()?;
    // `data/**/*` matches a folder and the files in it, which must not load twice.
    let is_outermost = |path: &&PathBuf| !path.ancestors().skip(1).any(|folder| paths.contains(folder));
    let mut outermost: Vec<_> = paths.iter().filter(is_outermost).cloned().collect();
    outermost.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(outermost)
}

fn named(path: &Path) -> Result<Found> {
    let metadata = fs::metadata(path).map_err(|cause| unreadable(path, &cause))?;
    Ok(if metadata.is_dir() {
        Found::Folder(entries(path, &metadata)?)
    } else if metadata.is_file() {
        Found::Object(Arc::new(LocalFile::new(path, &metadata)))
    } else {
        Found::Object(Arc::new(Pipe::at(path)))
    })
}

/// Follows links, and enters each folder once. A hidden folder is listed, and not entered.
fn entries(root: &Path, metadata: &Metadata) -> Result<Vec<Entry>> {
    let mut entered = HashSet::from([(metadata.dev(), metadata.ino())]);
    let mut pending = vec![root.to_owned()];
    let mut entries = Vec::new();
    while let Some(folder) = pending.pop() {
        let mut children = fs::read_dir(&folder)
            .and_then(|children| children.map(|child| Ok(child?.path())).collect::<io::Result<Vec<_>>>())
            .map_err(|cause| unreadable(&folder, &cause))?;
        // Which of two links to a folder is entered must not depend on the file system's order.
        children.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        for child in children {
            let path = child.strip_prefix(root).unwrap_or(&child).to_string_lossy().into_owned();
            let object = match fs::metadata(&child) {
                Ok(metadata) if metadata.is_dir() && !is_hidden(&path) => {
                    if entered.insert((metadata.dev(), metadata.ino())) {
                        pending.push(child);
                    }
                    continue;
                }
                Ok(metadata) if metadata.is_file() => {
                    Ok(Arc::new(LocalFile::new(&child, &metadata)) as Arc<dyn Object>)
                }
                Ok(_) => Err(Error::refused(format!("{} is not a regular file", child.display()))),
                Err(cause) => Err(unreadable(&child, &cause)),
            };
            entries.push(Entry { path, object });
        }
    }
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(entries)
}

fn unreadable(path: &Path, cause: &io::Error) -> Error {
    Error::refused(match cause.kind() {
        io::ErrorKind::NotFound => format!("{} does not exist", path.display()),
        _ => format!("cannot read {}: {cause}", path.display()),
    })
}
