//! A walk through a known layout of folders, which lists no more than it asks for.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs, io};

use super::Object;
use super::address::Address;
use super::local::LocalFile;
#[cfg(feature = "remote")]
use super::remote::Bucket;
use crate::model::{Error, Result};

/// A file or a folder that may exist, on disk or in a bucket.
#[derive(Clone)]
pub enum Location {
    Local(PathBuf),
    /// The key has no slash at its end.
    #[cfg(feature = "remote")]
    Cloud(Arc<Bucket>, String),
}

impl Location {
    #[cfg_attr(not(feature = "remote"), expect(unused_variables))]
    pub fn new(argument: &Path, anonymous: bool) -> Result<Self> {
        match Address::parse(&argument.to_string_lossy()) {
            None => Ok(Self::Local(argument.into())),
            #[cfg(feature = "remote")]
            Some(Address::Cloud { cloud, bucket, key }) => {
                Ok(Self::Cloud(Bucket::open(cloud, &bucket, anonymous)?, key.trim_end_matches('/').into()))
            }
            Some(address @ Address::Web(_)) => Err(Error::refused(format!(
                "{address} has no folders: give a path, or an s3:// or gs:// URL"
            ))),
            Some(address) => Err(address.unsupported()),
        }
    }

    /// `path` is relative, and has no `..`.
    pub fn join(&self, path: &str) -> Self {
        match self {
            Self::Local(own) => Self::Local(own.join(path)),
            #[cfg(feature = "remote")]
            Self::Cloud(bucket, key) => Self::Cloud(bucket.clone(), format!("{}{path}", as_prefix(key))),
        }
    }

    /// The last part of the path or the key.
    pub fn name(&self) -> String {
        match self {
            Self::Local(path) => {
                let resolved = path.file_name().is_none().then(|| path.canonicalize().ok()).flatten();
                resolved.as_ref().unwrap_or(path).file_name().unwrap_or_default().to_string_lossy().into()
            }
            #[cfg(feature = "remote")]
            Self::Cloud(_, key) => key.rsplit('/').next().unwrap_or_default().into(),
        }
    }

    pub fn parent(&self) -> Self {
        match self {
            Self::Local(path) => Self::Local(match (path.file_name(), path.parent()) {
                (Some(_), Some(parent)) if parent != "" => parent.into(),
                (Some(_), _) => ".".into(),
                (None, _) => path.join(".."),
            }),
            #[cfg(feature = "remote")]
            Self::Cloud(bucket, key) => {
                Self::Cloud(bucket.clone(), key.rsplit_once('/').map_or("", |(parent, _)| parent).into())
            }
        }
    }

    /// The file here, if there is one.
    pub fn object(&self) -> Result<Option<Arc<dyn Object>>> {
        match self {
            Self::Local(path) => match fs::metadata(path) {
                Ok(metadata) => {
                    Ok(metadata.is_file().then(|| Arc::new(LocalFile::new(path, &metadata)) as _))
                }
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
                Err(cause) => Err(Error::io("open it", cause)),
            },
            #[cfg(feature = "remote")]
            Self::Cloud(bucket, key) => Ok(bucket.object(key)?),
        }
    }

    /// The names of the folders in this one, in no order.
    pub fn folders(&self) -> Result<Vec<String>> {
        match self {
            Self::Local(path) => {
                let children = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
                let children = children.map_err(|cause| Error::io("list it", cause))?;
                let folders = children.iter().filter(|child| child.path().is_dir());
                Ok(folders.filter_map(|folder| folder.file_name().into_string().ok()).collect())
            }
            #[cfg(feature = "remote")]
            Self::Cloud(bucket, key) => bucket.folders(&as_prefix(key)),
        }
    }
}

#[cfg(feature = "remote")]
fn as_prefix(key: &str) -> String {
    if key.is_empty() { String::new() } else { format!("{key}/") }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => path.display().fmt(f),
            #[cfg(feature = "remote")]
            Self::Cloud(bucket, key) => f.write_str(&bucket.url(super::address::without_query(key))),
        }
    }
}
