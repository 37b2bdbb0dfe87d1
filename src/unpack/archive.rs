//! A zip's directory: which members it has, and where they lie.

use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::sync::Arc;

use zip::result::ZipError;
use zip::unstable::read::ZipIterable;

use super::compression::{damaged, explain, only_zeros, trailing_bytes};
use super::member::Member;
use super::signature::Unsupported;
use crate::model::{Error, Reporter, Result, grouped};
use crate::source::{Object, ReadAt, changed, spool};

/// Each member costs about 300 bytes of memory for the length of the load.
pub const MAX_MEMBERS: usize = 1_000_000;

/// Holds the directory of 10,000 members, which is one request to a remote store.
const WINDOW_BYTES: u64 = 1 << 20;

pub struct Archive {
    pub object: Arc<dyn Object>,
    /// The copy of an object that can only be read from its start.
    spooled: Option<Arc<dyn ReadAt>>,
}

/// A file in an archive, with its path there.
type NamedMember = (String, Member);

impl Archive {
    /// The archive, and the paths of its files in byte order.
    pub fn open(object: Arc<dyn Object>, reporter: &Reporter) -> Result<(Arc<Self>, Vec<NamedMember>)> {
        let mut archive = Self { object, spooled: None };
        let bytes = match archive.object.random_access()? {
            Some(bytes) => bytes,
            None => {
                let why =
                    if archive.object.is_remote() { "its server sends no ranges" } else { "it is a stream" };
                let name = archive.object.name();
                reporter.notice(format!(
                    "copying {name} to a temporary file: a zip is read from its end, and {why}"
                ));
                archive.spooled.insert(spool(archive.object.open()?)?).clone()
            }
        };
        Ok((Arc::new(archive), files(&*bytes)?))
    }

    pub fn bytes(&self) -> Result<Arc<dyn ReadAt>> {
        match &self.spooled {
            Some(copy) => Ok(copy.clone()),
            None => self.object.random_access()?.ok_or_else(changed),
        }
    }
}

fn files(bytes: &dyn ReadAt) -> Result<Vec<(String, Member)>> {
    let window = Window { bytes, position: 0, start: 0, held: Vec::new() };
    // Unlike `ZipArchive`, this keeps members of the same name, and holds none in memory.
    let mut directory = ZipIterable::try_new(window, zip::read::Config::default()).map_err(unreadable)?;
    if directory.len() > MAX_MEMBERS {
        let (count, limit) = (grouped(directory.len() as u64), grouped(MAX_MEMBERS as u64));
        return Err(Error::refused(format!("the zip has {count} members, and the limit is {limit}")));
    }
    let entries = directory.files().map_err(unreadable)?;
    let mut members = Vec::new();
    let mut directory_start = bytes.size();
    for entry in &mut *entries {
        let entry = entry.map_err(unreadable)?;
        directory_start = directory_start.min(entry.central_header_start());
        let path = entry.is_file().then(|| entry.name()).transpose().map_err(unreadable)?;
        members.push((path.map(String::from), Member::new(&entry)));
    }
    check_end(entries.reader_mut())?;

    members.sort_by_key(|(_, member)| member.extent.start);
    // Only a marker of 4 bytes may precede the first member. Anything more is an archive of its
    // own, or a cut-off one in which a stored zip looks like the end.
    if members.first().map_or(0, |(_, first)| first.extent.start) > 4 {
        return Err(damaged("zip", "its directory covers only a part of the file"));
    }
    let mut end = directory_start;
    for (_, member) in members.iter_mut().rev() {
        member.extent.end = end;
        end = member.extent.start;
        if member.extent.end.saturating_sub(member.extent.start) <= member.stored_size {
            return Err(damaged("zip", "its members overlap"));
        }
    }

    let mut files: Vec<_> = members.into_iter().filter_map(|(path, member)| Some((path?, member))).collect();
    files.sort_by(|a, b| a.0.cmp(&b.0));
    let has = |name: &str| files.binary_search_by(|(path, _)| path.as_str().cmp(name)).is_ok();
    if has("[Content_Types].xml") && (has("xl/workbook.xml") || has("xl/workbook.bin")) {
        return Err(Unsupported::Xlsx.into());
    }
    if has("mimetype") && has("content.xml") {
        return Err(Unsupported::Ods.into());
    }
    Ok(files)
}

/// Only the end records may follow the last entry. More entries (their count wraps at 65,536 in
/// some programs) or a second archive would be rows lost without a word.
fn check_end(rest: &mut Window) -> Result<()> {
    fn field<const N: usize>(rest: &mut Window, skipped: i64) -> io::Result<[u8; N]> {
        let mut field = [0; N];
        rest.seek_relative(skipped)?;
        rest.read_exact(&mut field).map(|()| field)
    }
    let mut check = || loop {
        let length = match &field(rest, 0)? {
            b"PK\x06\x06" => i64::from_le_bytes(field(rest, 0)?).max(0),
            b"PK\x06\x07" => 16,
            b"PK\x05\x05" => u16::from_le_bytes(field(rest, 0)?).into(),
            b"PK\x05\x06" => {
                let comment = u16::from_le_bytes(field(rest, 16)?);
                rest.seek_relative(comment.into())?;
                return if only_zeros(&mut *rest)? { Ok(()) } else { Err(trailing_bytes("zip").into()) };
            }
            _ => return Err(damaged("zip", "its directory has more members than it counts").into()),
        };
        rest.seek_relative(length)?;
    };
    check().map_err(|cause| explain("zip", cause))
}

fn unreadable(cause: ZipError) -> Error {
    match cause {
        ZipError::Io(cause) => explain("zip", cause),
        ZipError::UnsupportedArchive(_) => {
            Error::refused("zips that are split over several files are not supported")
                .with_hint("join the parts: zip -s 0 FILE --out whole.zip")
        }
        cause => Error::bad_data("the zip is cut off or damaged: its directory can't be read")
            .with_detail(cause.to_string())
            .with_hint("copy or download the file again"),
    }
}

/// A buffered cursor that, unlike `BufReader`, keeps its bytes over a seek: the directory's parser
/// seeks before each entry.
struct Window<'a> {
    bytes: &'a dyn ReadAt,
    position: u64,
    start: u64,
    held: Vec<u8>,
}

impl BufRead for Window<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let size = self.bytes.size();
        if self.position >= size {
            return Ok(&[]);
        }
        if !(self.start..self.start + self.held.len() as u64).contains(&self.position) {
            self.start = self.position.min(size.saturating_sub(WINDOW_BYTES));
            self.held.resize(size.min(WINDOW_BYTES) as usize, 0);
            self.bytes.read_exact_at(&mut self.held, self.start).inspect_err(|_| self.held.clear())?;
        }
        Ok(&self.held[(self.position - self.start) as usize..])
    }

    fn consume(&mut self, length: usize) {
        self.position += length as u64;
    }
}

impl Read for Window<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

impl Seek for Window<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.bytes.size().checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
