//! Which files of a folder, a prefix or an archive are loaded.

use std::collections::HashSet;
use std::sync::Arc;

use super::Input;
use super::archive::Archive;
use super::input::Content;
use super::member::Member;
use super::signature::{Packing, Unsupported, extension, file_name};
use crate::model::{Error, InputName, Reporter, Result, counted, grouped};
use crate::source::{Entry, Found, Object, Origin, is_hidden};

/// How many names a message lists.
const SHOWN_NAMES: usize = 8;

/// What to take from a folder, a prefix or an archive. A file that is named directly, or by a
/// glob, is always taken.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// If there are any, they alone decide. Each is tried on the path and on the file name.
    pub members: Vec<glob::Pattern>,
    /// Of data files: in lower case, without the dot.
    pub extensions: &'static [&'static str],
    /// Taken where there is no data file.
    pub fallback_extensions: &'static [&'static str],
    /// Send object stores no credentials.
    pub anonymous: bool,
}

/// How likely a file is to be what the user means. Only the best rank in a folder or an archive is
/// taken.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Unwanted,
    /// An archive's only file, which a compressed file without an extension (`000.gz`) also is.
    OnlyFile,
    Fallback,
    Data,
}

impl Selection {
    fn rank(&self, path: &str) -> Rank {
        let has = |list: &[&str]| {
            extension(path).is_some_and(|own| list.iter().any(|e| e.eq_ignore_ascii_case(own)))
        };
        if is_hidden(path) {
            Rank::Unwanted
        } else if !self.members.is_empty() {
            let matches = |pattern: &glob::Pattern| pattern.matches(path) || pattern.matches(file_name(path));
            if self.members.iter().any(matches) { Rank::Data } else { Rank::Unwanted }
        } else if is_reject_file(path) {
            Rank::Unwanted
        } else if has(self.extensions) {
            Rank::Data
        } else if has(self.fallback_extensions) {
            Rank::Fallback
        } else if extension(path).is_none() && matches!(Packing::of_name(path), Packing::Gzip | Packing::Zstd)
        {
            Rank::OnlyFile
        } else {
            Rank::Unwanted
        }
    }
}

/// An earlier load may have left its rejected rows beside its inputs.
fn is_reject_file(path: &str) -> bool {
    [".rejects.", ".rejects-"].iter().any(|mark| file_name(path).contains(mark))
}

/// The format of the table whose log this file or folder belongs to.
fn table_format(path: &str) -> Option<&'static str> {
    match path.split(['/', '\\', ':']).rev().collect::<Vec<_>>()[..] {
        [name, "metadata", ..] if name.ends_with(".metadata.json") => Some("Iceberg"),
        ref parts if parts.contains(&"_delta_log") => Some("Delta Lake"),
        ref parts if parts.contains(&".hoodie") => Some("Hudi"),
        _ => None,
    }
}

/// The inputs in the order of `origins`, then in the byte order of their names.
pub fn inputs(origins: &[Origin], selection: &Selection, reporter: &Reporter) -> Result<Vec<Input>> {
    let mut selector = Selector::new(selection, reporter, None);
    selector.take_origins(origins)?;
    let mut names = HashSet::with_capacity(selector.inputs.len());
    if let Some(repeated) = selector.inputs.iter().find(|input| !names.insert(input.name().as_str())) {
        reporter.notice(format!("{} is named more than once, and is loaded each time", repeated.name()));
    }
    Ok(selector.inputs)
}

/// Like `inputs`, but a file or member that can't be read is handed back, as an error with its
/// place, instead of ending the search.
pub fn readable_inputs(
    origins: &[Origin],
    selection: &Selection,
    reporter: &Reporter,
) -> Result<(Vec<Input>, Vec<Error>)> {
    let mut selector = Selector::new(selection, reporter, Some(Vec::new()));
    selector.take_origins(origins)?;
    Ok((selector.inputs, selector.unreadable.unwrap_or_default()))
}

fn nothing_to_load(origin: &Origin, selection: &Selection, passed_over: &Names) -> Error {
    if passed_over.count == 0 {
        return Error::refused(format!("found no files in {origin}"));
    }
    let error = if selection.members.is_empty() {
        let extensions = [selection.extensions, selection.fallback_extensions].concat().join(", .");
        Error::refused(format!("found no data files (.{extensions}) in {origin}"))
            .with_hint("choose the files with --member GLOB")
    } else {
        Error::refused(format!("nothing in {origin} matches --member"))
    };
    error.with_detail(format!("it has {passed_over}"))
}

struct Candidate {
    name: Arc<str>,
    rank: Rank,
    content: Result<Content>,
}

struct Selector<'a> {
    selection: &'a Selection,
    reporter: &'a Reporter,
    inputs: Vec<Input>,
    left_out: Names,
    /// `None` if the first such error ends the search.
    unreadable: Option<Vec<Error>>,
}

impl<'a> Selector<'a> {
    fn new(selection: &'a Selection, reporter: &'a Reporter, unreadable: Option<Vec<Error>>) -> Self {
        Self { selection, reporter, inputs: Vec::new(), left_out: Names::default(), unreadable }
    }

    fn take_origins(&mut self, origins: &[Origin]) -> Result<()> {
        if origins.iter().filter(|origin| origin.is_stdin()).count() > 1 {
            return Err(Error::refused("standard input (-) is named more than once"));
        }
        let met = |selector: &Self| selector.inputs.len() + selector.unreadable.as_ref().map_or(0, Vec::len);
        let mut left_out = Names::default();
        for origin in origins {
            let before = met(self);
            let found = origin.find(self.selection.anonymous)?;
            let is_alone = origins.len() == 1 && found.len() == 1;
            for found in found {
                let taken = match found {
                    Found::Object(object) => self.take_object(object, is_alone),
                    Found::Folder(entries) => self.take_folder(entries),
                };
                self.tolerate(taken)?;
            }
            let passed_over = std::mem::take(&mut self.left_out);
            if met(self) == before {
                return Err(nothing_to_load(origin, self.selection, &passed_over));
            }
            left_out.append(passed_over);
        }
        Input::link(&self.inputs);
        match left_out.count {
            0 => {}
            _ if self.selection.members.is_empty() => self.reporter.notice(format!("left out {left_out}")),
            _ => self.reporter.detail(format!("left out {left_out}")),
        }
        Ok(())
    }

    /// Takes a file, or what is wanted from it if it turns out to be a zip.
    fn take_object(&mut self, object: Arc<dyn Object>, is_alone: bool) -> Result<()> {
        let name = self.next_name(object.name().clone());
        let mut packing = Packing::of_name(object.name());
        if is_alone || object.head_is_cheap() || matches!(packing, Packing::Zip | Packing::Unsupported(_)) {
            packing = Packing::of_head(&object.head().map_err(|error| error.at(name.whole()))?);
        }
        match packing {
            Packing::Zip => self.take_best(self.members(object, Rank::Unwanted)?),
            Packing::Unsupported(container) => Err(Error::from(container).at(name.whole())),
            _ => {
                self.inputs.push(Input::new(name, Content::Whole(object), packing));
                Ok(())
            }
        }
    }

    /// The members of a folder's zips compete with its files, so that a `readme.txt` in one zip
    /// isn't loaded beside the `.csv` files of the others.
    fn take_folder(&mut self, entries: Vec<Entry>) -> Result<()> {
        let mut candidates = Vec::with_capacity(entries.len());
        for Entry { path, object } in entries {
            let rank = self.selection.rank(&path);
            if Packing::of_name(&path) == Packing::Zip && !is_hidden(&path) {
                let members = object.and_then(|object| self.members(object, rank));
                self.tolerate(members.map(|members| candidates.extend(members)))?;
            } else {
                let name = object.as_ref().map_or_else(|_| path.into(), |object| object.name().clone());
                candidates.push(Candidate { name, rank, content: object.map(Content::Whole) });
            }
        }
        self.take_best(candidates)
    }

    /// An archive's only file is worth at least what the archive's own name is (`a.csv.zip`).
    fn members(&self, object: Arc<dyn Object>, own_rank: Rank) -> Result<Vec<Candidate>> {
        let name = self.next_name(object.name().clone());
        let (archive, files) =
            Archive::open(object, self.reporter).map_err(|error| error.at(name.whole()))?;
        let is_only_file = files.iter().filter(|(path, _)| !is_hidden(path)).count() == 1;
        let least = if self.selection.members.is_empty() { own_rank.max(Rank::OnlyFile) } else { own_rank };
        let candidates = files.into_iter().map(|(path, member)| {
            let rank = self.selection.rank(&path);
            Candidate {
                name: format!("{name}:{path}").into(),
                rank: if is_only_file && !is_hidden(&path) { rank.max(least) } else { rank },
                content: Ok(Content::Member(archive.clone(), member)),
            }
        });
        Ok(candidates.collect())
    }

    fn take_best(&mut self, candidates: Vec<Candidate>) -> Result<()> {
        if self.selection.members.is_empty()
            && let Some((log, format)) =
                candidates.iter().find_map(|file| Some((&file.name, table_format(&file.name)?)))
        {
            return Err(Error::refused(format!(
                "{log} belongs to a table in {format} format, whose files also hold deleted and outdated rows"
            ))
            .with_hint(
                "export the table as plain Parquet; to load every file anyway, pass --member '*.parquet'",
            ));
        }
        let best = candidates.iter().map(|candidate| candidate.rank).fold(Rank::OnlyFile, Rank::max);
        let mut previous = None;
        for Candidate { name, rank, content } in candidates {
            if rank < best {
                self.left_out.push(name);
                continue;
            }
            let is_repeated = previous.replace(name.clone()).is_some_and(|previous| previous == name);
            let taken = content.and_then(|content| match content {
                Content::Whole(object) => self.take_object(object, false),
                Content::Member(archive, member) => self.take_member(name, archive, member, is_repeated),
            });
            self.tolerate(taken)?;
        }
        Ok(())
    }

    fn take_member(
        &mut self,
        name: Arc<str>,
        archive: Arc<Archive>,
        member: Member,
        is_repeated: bool,
    ) -> Result<()> {
        let (packing, name) = (Packing::of_name(&name), self.next_name(name));
        let checked = match packing {
            _ if is_repeated => Err(Error::refused("the zip has more than one member of this name")
                .with_hint("unpack it, keep the ones that you mean, and load the folder")),
            Packing::Zip => Err(Unsupported::NestedZip.into()),
            _ => member.check(),
        };
        checked.map_err(|error| error.at(name.whole()))?;
        self.inputs.push(Input::new(name, Content::Member(archive, member), packing));
        Ok(())
    }

    fn tolerate(&mut self, outcome: Result<()>) -> Result<()> {
        match &mut self.unreadable {
            Some(errors) => errors.extend(outcome.err()),
            None => outcome?,
        }
        Ok(())
    }

    fn next_name(&self, name: Arc<str>) -> InputName {
        InputName::new(self.inputs.len(), name)
    }
}

/// The first few of any number of names.
#[derive(Default)]
struct Names {
    first: Vec<Arc<str>>,
    count: u64,
}

impl Names {
    fn push(&mut self, name: Arc<str>) {
        self.count += 1;
        if self.first.len() < SHOWN_NAMES {
            self.first.push(name);
        }
    }

    fn append(&mut self, other: Self) {
        self.count += other.count;
        self.first.extend(other.first);
        self.first.truncate(SHOWN_NAMES);
    }
}

impl std::fmt::Display for Names {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", counted(self.count, "file"), self.first.join(", "))?;
        match self.count - self.first.len() as u64 {
            0 => Ok(()),
            more => write!(f, " and {} more", grouped(more)),
        }
    }
}
