//! The password file: lines of `host:port:database:user:password`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::model::Reporter;

/// Not `Debug`, since it holds passwords.
#[derive(Default)]
pub(super) struct PasswordFile(Vec<u8>);

impl PasswordFile {
    /// A missing file has no passwords, and neither has one that others may read.
    pub fn read(path: &Path, reporter: &Reporter) -> Self {
        let Ok(metadata) = fs::metadata(path) else { return Self::default() };
        let fault = if !metadata.is_file() {
            "it is not a plain file".into()
        } else if metadata.permissions().mode() & 0o077 != 0 {
            "others have access to it (chmod 600 mends that)".into()
        } else {
            match fs::read(path) {
                Ok(lines) => return Self(lines),
                Err(cause) => cause.to_string(),
            }
        };
        reporter.notice(format!("ignoring the password file {}: {fault}", path.display()));
        Self::default()
    }

    /// The password on the first line that matches host, port, database and user.
    pub fn find(&self, wanted: [&str; 4]) -> Option<Vec<u8>> {
        let lines = self.0.split(|&byte| byte == b'\n').filter(|line| !line.starts_with(b"#"));
        let password = lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line)).find_map(|line| {
            let rest = wanted.iter().try_fold(line, |rest, wanted| {
                let (field, after) = next_field(rest);
                after.filter(|_| rest.starts_with(b"*:") || field == wanted.as_bytes())
            })?;
            Some(next_field(rest).0)
        });
        password.filter(|password| !password.is_empty())
    }
}

/// A field without its escapes, and what follows its colon if it has one.
fn next_field(text: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let mut field = Vec::new();
    let mut bytes = text.iter();
    while let Some(&byte) = bytes.next() {
        match byte {
            b':' => return (field, Some(bytes.as_slice())),
            b'\\' => field.push(bytes.next().copied().unwrap_or(byte)),
            _ => field.push(byte),
        }
    }
    (field, None)
}
