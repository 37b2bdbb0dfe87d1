//! A temporary folder for a test's files.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::Run;

/// Removed on drop.
pub struct Folder(TempDir);

impl Folder {
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self(TempDir::with_prefix("test-").unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes a file, and any folders that lead to it.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).expect(name)
    }

    /// The sorted names at the top of the folder.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    /// The binary, run in this folder. `arguments` are split as a shell would.
    pub fn pghaul(&self, arguments: &str) -> Run {
        Run::new(env!("CARGO_BIN_EXE_pghaul"), self.path())
            .args(shlex::split(arguments).expect("unbalanced quotes"))
    }
}
