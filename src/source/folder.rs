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
use crate::model::{Error, InputName, Result};

pub const WILDCARDS: [char; 3] = ['*', '?', '['];

pub const AS_IN_A_SHELL: glob::MatchOptions = glob::MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

pub fn find(path: &Path) -> Result<Vec<Found>> {
    match path.to_str() {
        Some(pattern) if pattern.contains(WILDCARDS) && path.symlink_metadata().is_err() => {
            matches(pattern)?.iter().map(|path| named(or_current(path))).collect()
        }
        _ => Ok(vec![named(path)?]),
    }
}

/// The paths that a shell would give, in byte order, but for those inside another match. The walk
/// of the `glob` crate passes over names that aren't UTF-8, or panics on them.
fn matches(pattern: &str) -> Result<Vec<PathBuf>> {
    let mut paths = vec![PathBuf::new()];
    for part in Path::new(pattern).iter().map(|part| part.to_string_lossy()) {
        let wanted = glob::Pattern::new(&part)
            .map_err(|cause| Error::refused(format!("{pattern} is not a valid glob: {}", cause.msg)))?;
        let mut pending = std::mem::take(&mut paths);
        while let Some(folder) = pending.pop() {
            if !part.contains(WILDCARDS) {
                paths.extend(Some(folder.join(&*part)).filter(|path| path.symlink_metadata().is_ok()));
            } else if or_current(&folder).is_dir() {
                let name =
                    |child: &PathBuf| child.file_name().unwrap_or_default().to_string_lossy().into_owned();
                let found = children(&folder)?
                    .into_iter()
                    .filter(|child| wanted.matches_with(&name(child), AS_IN_A_SHELL));
                if part == "**" {
                    pending.extend(found.filter(|child| !child.is_symlink()));
                    paths.push(folder);
                } else {
                    paths.extend(found);
                }
            }
        }
    }
    let is_kept = |path: &PathBuf| !pattern.ends_with('/') || or_current(path).is_dir();
    let paths: HashSet<_> = paths.into_iter().filter(is_kept).collect();
    // `data/**/*` matches a folder and the files in it, which must not load twice.
    let is_outermost = |path: &&PathBuf| !path.ancestors().skip(1).any(|folder| paths.contains(folder));
    let mut outermost: Vec<_> = paths.iter().filter(is_outermost).cloned().collect();
    outermost.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(outermost)
}

fn or_current(path: &Path) -> &Path {
    if path == "" { Path::new(".") } else { path }
}

/// Sorted, so that nothing depends on the file system's order.
fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut children = fs::read_dir(or_current(folder))
        .and_then(|children| {
            children.map(|child| Ok(folder.join(child?.file_name()))).collect::<io::Result<Vec<_>>>()
        })
        .map_err(|cause| unreadable(or_current(folder), &cause))?;
    children.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(children)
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
        for child in children(&folder)? {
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
                Ok(_) => Err(about(&child, "it is not a regular file")),
                Err(cause) => Err(unreadable(&child, &cause)),
            };
            entries.push(Entry { path, object });
        }
    }
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(entries)
}

fn unreadable(path: &Path, cause: &io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::NotFound => about(path, "it does not exist"),
        _ => about(path, &format!("cannot read it: {cause}")),
    }
}

fn about(path: &Path, problem: &str) -> Error {
    Error::refused(problem).at(InputName::new(0, path.to_string_lossy()).whole())
}
