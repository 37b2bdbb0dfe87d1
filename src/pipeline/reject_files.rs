//! Writes rejected rows so that they load again, with their reasons beside them.

use std::borrow::Cow;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use serde_json::json;

use crate::model::{Error, Provenance, Reject, Result};

/// Workers find bad rows out of order. This much is sorted into input order before it is written.
const SORTED_BYTES: usize = 4 << 20;

pub struct RejectFiles {
    given: Option<PathBuf>,
    default_stem: String,
    pending: Vec<Reject>,
    pending_bytes: usize,
    pairs: Vec<Pair>,
}

/// The files for the inputs that share a header.
struct Pair {
    like: Arc<Provenance>,
    path: PathBuf,
    rows: BufWriter<File>,
    reasons: BufWriter<File>,
    /// The lengths of both files that `discard` goes back to.
    kept: Option<[u64; 2]>,
}

impl RejectFiles {
    pub fn new(given: Option<PathBuf>, table: &str) -> Self {
        let safe: String = table.chars().map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
        Self {
            given,
            default_stem: format!("{safe}.rejects"),
            pending: Vec::new(),
            pending_bytes: 0,
            pairs: Vec::new(),
        }
    }

    pub fn push(&mut self, reject: Reject) -> Result<()> {
        self.pending_bytes += reject.original.len() + 512;
        self.pending.push(reject);
        // The first one goes at once, so that an unusable path fails the load early.
        if self.pairs.is_empty() {
            let from = self.pending[0].from.clone();
            self.pair_for(&from)?;
        }
        if self.pending_bytes >= SORTED_BYTES { self.write_pending() } else { Ok(()) }
    }

    pub fn make_durable(&mut self) -> Result<()> {
        self.write_pending()?;
        for pair in &mut self.pairs {
            let sync = |file: &mut BufWriter<File>| file.flush().and_then(|()| file.get_ref().sync_data());
            sync(&mut pair.rows)
                .and_then(|()| sync(&mut pair.reasons))
                .map_err(|cause| unwritable(&pair.path, cause))?;
        }
        Ok(())
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.pairs.iter().map(|pair| pair.path.clone()).collect()
    }

    pub fn keep(&mut self) {
        for pair in &mut self.pairs {
            let lengths = pair.rows.stream_position().ok().zip(pair.reasons.stream_position().ok());
            pair.kept = lengths.map(Into::into).or(Some([u64::MAX; 2]));
        }
    }

    /// Takes back what came after the last `keep`.
    pub fn discard(&mut self) {
        (self.pending, self.pending_bytes) = (Vec::new(), 0);
        for pair in self.pairs.extract_if(.., |pair| pair.kept.is_none()) {
            let _ = (fs::remove_file(&pair.path), fs::remove_file(reasons_path(&pair.path)));
        }
        for Pair { rows, reasons, kept, .. } in &mut self.pairs {
            for (file, length) in [rows, reasons].into_iter().zip(kept.unwrap_or_default()) {
                let _ = file.seek(SeekFrom::Start(length)).and_then(|_| file.get_ref().set_len(length));
            }
        }
    }

    fn write_pending(&mut self) -> Result<()> {
        let mut pending = std::mem::take(&mut self.pending);
        self.pending_bytes = 0;
        pending.sort_by(|a, b| a.error.place().cmp(&b.error.place()));
        for reject in pending {
            let pair = self.pair_for(&reject.from)?;
            pair.write(&reject).map_err(|cause| unwritable(&pair.path, cause))?;
        }
        Ok(())
    }

    fn pair_for(&mut self, from: &Arc<Provenance>) -> Result<&mut Pair> {
        let is_alike = |pair: &Pair| {
            (&pair.like.preamble, pair.like.extension, pair.like.encoding)
                == (&from.preamble, from.extension, from.encoding)
        };
        let index = match self.pairs.iter().position(is_alike) {
            Some(index) => index,
            None => {
                let default = PathBuf::from(format!("{}.{}", self.default_stem, from.extension));
                let wanted = self.given.as_ref().unwrap_or(&default);
                let pair = Pair::create(wanted, from).or_else(|cause| match self.given {
                    Some(_) => Err(cause),
                    // A scheduled job often starts in a folder that it can't write to.
                    None => Pair::create(&std::env::temp_dir().join(&default), from),
                });
                self.pairs.push(pair.map_err(|cause| unwritable(wanted, cause))?);
                self.pairs.len() - 1
            }
        };
        Ok(&mut self.pairs[index])
    }
}

impl Pair {
    /// Takes the first of `bad.csv`, `bad-2.csv` and so on for which neither file exists.
    fn create(wanted: &Path, like: &Arc<Provenance>) -> io::Result<Self> {
        let private = |path: &Path| OpenOptions::new().write(true).create_new(true).mode(0o600).open(path);
        let mut number = 0u64;
        loop {
            number += 1;
            let path = if number == 1 { wanted.to_owned() } else { numbered(wanted, number) };
            let files = private(&path).and_then(|rows| match private(&reasons_path(&path)) {
                Ok(reasons) => Ok((BufWriter::new(rows), BufWriter::new(reasons))),
                Err(cause) => fs::remove_file(&path).and(Err(cause)),
            });
            match files {
                Ok((mut rows, reasons)) => {
                    if [UTF_16LE, UTF_16BE].contains(&like.encoding) {
                        rows.write_all(&encoded("\u{feff}".as_bytes(), like.encoding))?;
                    }
                    rows.write_all(&encoded(&like.preamble, like.encoding))?;
                    return Ok(Self { like: like.clone(), path, rows, reasons, kept: None });
                }
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
                Err(cause) => return Err(cause),
            }
        }
    }

    fn write(&mut self, reject: &Reject) -> io::Result<()> {
        self.rows.write_all(&encoded(&reject.original, self.like.encoding))?;
        let error = &reject.error;
        let reason = json!({
            "input": reject.from.name.as_str(),
            "line": error.place().and_then(|place| place.line),
            "column": error.column(),
            "reason": error.message(),
            "detail": error.detail(),
        });
        writeln!(self.reasons, "{reason}")
    }
}

/// Back to the input's encoding. Bytes that weren't valid in it stay invalid.
fn encoded<'a>(text: &'a [u8], encoding: &'static Encoding) -> Cow<'a, [u8]> {
    if encoding == UTF_8 {
        return Cow::Borrowed(text);
    }
    let mut bytes = Vec::with_capacity(2 * text.len());
    for part in text.utf8_chunks() {
        if [UTF_16LE, UTF_16BE].contains(&encoding) {
            let lone_surrogates = part.invalid().iter().map(|_| 0xdc00);
            let to_bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            bytes.extend(part.valid().encode_utf16().chain(lone_surrogates).flat_map(to_bytes));
        } else {
            bytes.extend_from_slice(&encoding.encode(part.valid()).0);
            bytes.extend_from_slice(part.invalid());
        }
    }
    Cow::Owned(bytes)
}

fn numbered(path: &Path, number: u64) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number}"));
    path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default())
}

fn reasons_path(path: &Path) -> PathBuf {
    path.with_added_extension("jsonl")
}

fn unwritable(path: &Path, cause: io::Error) -> Error {
    Error::io(format!("write the rejected rows to {}", path.display()), cause)
        .with_hint("name another place with --reject-file")
}
