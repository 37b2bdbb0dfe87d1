//! One XML file to its rows. No entity is ever expanded but XML's own five.

use std::ops::Range;

use quick_xml::Reader;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};

use super::columns::{Group, Source, Table};
use crate::model::{Error, InputName, Result, quote_value};
use crate::sped::table::{Encoders, Kind, RowBuffer, is_plain_number};

/// The tax authority takes no invoice above 500 KB, and this leaves room for indenting one.
pub const MAX_BYTES: usize = 4 << 20;
/// An invoice nests about 10 deep.
const MAX_DEPTH: usize = 100;
const NAMESPACE: &str = "http://www.portalfiscal.inf.br/nfe";
const KEY_CHARS: usize = 44;
/// A cancellation, and one by substitution.
const CANCELLING_EVENTS: [&str; 2] = ["110111", "110112"];
/// The values of `cStat` with which the tax authority accepts one.
const REGISTERED: [&str; 5] = ["101", "135", "136", "151", "155"];

pub enum Xml {
    Document(Box<Document>),
    /// What it is instead, such as its root's name.
    Other(String),
}

/// An invoice or a cancellation.
pub struct Document {
    /// The table in which its key is unique.
    pub(super) table: Table,
    pub key: String,
    /// BLAKE3 of the names and values under `infNFe` or `infEvento`, which indenting doesn't change.
    pub(super) hash: String,
    pub(super) status: Option<String>,
    /// For each of `Table::ALL`.
    pub(super) rows: [RowBuffer; 4],
}

impl Document {
    pub fn is_cancellation(&self) -> bool {
        self.table == Table::Cancellations
    }

    pub fn row_count(&self) -> u64 {
        self.rows.iter().map(RowBuffer::rows).sum()
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.rows.iter().map(RowBuffer::memory).sum::<usize>()
    }
}

/// `bytes` may stop just past `MAX_BYTES`.
pub fn parse(name: &InputName, bytes: &[u8], encoders: &Encoders) -> Result<Xml> {
    // Programs often write Latin-1 under a declaration of UTF-8, and the reverse.
    let text = match simdutf8::basic::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0,
    };
    let mut parser = Parser {
        encoders,
        xml: &text,
        name,
        is_too_big: bytes.len() > MAX_BYTES,
        position: 0,
        groups: Vec::new(),
        content: String::with_capacity(text.len().min(MAX_BYTES) / 2),
        leaf_start: None,
        signed: None,
        key: 0..0,
        values: Table::ALL.map(|table| vec![None; table.columns().len()]),
        rows: Default::default(),
    };
    parser
        .run()
        .map_err(|error| if error.place().is_some() { error } else { parser.at(parser.position, error) })
}

/// A part of `Parser::content`, and where the XML has it.
#[derive(Clone)]
struct Value {
    text: Range<usize>,
    position: usize,
}

struct Parser<'a> {
    encoders: &'a Encoders,
    xml: &'a str,
    name: &'a InputName,
    is_too_big: bool,
    position: usize,
    groups: Vec<Group>,
    /// The text of each element without children, then its name between NULs.
    content: String,
    /// Where the open element's text starts in `content`, for as long as it has no child.
    leaf_start: Option<usize>,
    /// The part of `content` that the hash covers.
    signed: Option<Range<usize>>,
    key: Range<usize>,
    /// The row under way of each table.
    values: [Vec<Option<Value>>; 4],
    rows: [RowBuffer; 4],
}

impl Parser<'_> {
    fn run(&mut self) -> Result<Xml> {
        let mut reader = Reader::from_str(self.xml);
        let (mut root, mut has_doctype) = (None, false);
        loop {
            let event = reader.read_event();
            self.position =
                if event.is_ok() { reader.buffer_position() } else { reader.error_position() } as usize;
            match event.map_err(malformed)? {
                ref event @ (Event::Start(ref element) | Event::Empty(ref element)) => {
                    if self.groups.is_empty() {
                        if root.is_some() {
                            return Err(Error::bad_data("the file holds more than one XML document"));
                        }
                        root = root_group(element);
                        if root.is_none() {
                            return Ok(Xml::Other(element.local_name().into_inner().to_owned()));
                        }
                        self.check_whole(has_doctype)?;
                    }
                    self.open(element)?;
                    if matches!(event, Event::Empty(_)) {
                        self.close(element.local_name().into_inner())?;
                    }
                }
                Event::End(element) => self.close(element.local_name().into_inner())?,
                Event::Text(text) => self.add_text(&text.xml10_content()),
                Event::CData(text) => self.add_text(&text.xml10_content()),
                Event::GeneralRef(reference) => match reference.resolve_char_ref().map_err(malformed)? {
                    Some(character) => self.add_text(character.encode_utf8(&mut [0; 4])),
                    None => self.add_text(resolve_xml_entity(&reference).ok_or_else(|| {
                        Error::bad_data(format!(
                            "the entity {} is not one of XML's own",
                            quote_value(&*reference)
                        ))
                    })?),
                },
                Event::DocType(_) => has_doctype = true,
                Event::Eof => break,
                Event::Decl(_) | Event::Comment(_) | Event::PI(_) => {}
            }
        }
        match root {
            Some(Group::EventProc) if self.groups.is_empty() => self.cancellation(),
            Some(_) if self.groups.is_empty() => self.invoice(),
            _ => Err(Error::bad_data("the XML is cut off").with_hint("copy or download the file again")),
        }
    }

    fn check_whole(&mut self, has_doctype: bool) -> Result<()> {
        if self.is_too_big {
            return Err(Error::bad_data("the file is larger than the limit of 4 MB for an NF-e"));
        }
        if has_doctype {
            return Err(Error::bad_data("an NF-e has no DOCTYPE, and its entities are never expanded"));
        }
        let Some(nul) = memchr::memchr(0, self.xml.trim_end_matches('\0').as_bytes()) else { return Ok(()) };
        Err(self.at(nul, Error::bad_data("the line has a NUL byte, which PostgreSQL can't store")))
    }

    fn open(&mut self, element: &BytesStart) -> Result<()> {
        if self.groups.len() == MAX_DEPTH {
            return Err(Error::bad_data(format!("the XML nests deeper than the limit of {MAX_DEPTH}")));
        }
        if let Some(start) = self.leaf_start {
            self.content.truncate(start);
        }
        let name = element.local_name().into_inner();
        let group = self.groups.last().unwrap_or(&Group::Top).child(name);
        match group {
            Group::InfNfe | Group::InfEvent if self.signed.is_some() => {
                return Err(Error::bad_data(format!("the file holds more than one {name}")));
            }
            Group::InfNfe => {
                let id = attribute(element, "Id")?;
                self.key = self.keep(checked_key(id.strip_prefix("NFe").unwrap_or(&id))?);
                self.signed = Some(self.content.len()..0);
            }
            Group::InfEvent => self.signed = Some(self.content.len()..0),
            Group::Party => self.set(Table::Parties, Source::Role, name)?,
            Group::Det => self.set(Table::Items, Source::ItemNumber, &attribute(element, "nItem")?)?,
            Group::IcmsCase => self.set(Table::Items, Source::IcmsCase, name)?,
            _ => {}
        }
        self.groups.push(group);
        self.leaf_start = Some(self.content.len());
        Ok(())
    }

    fn add_text(&mut self, text: &str) {
        if let Some(start) = self.leaf_start {
            self.content.push_str(if self.content.len() == start { text.trim_ascii_start() } else { text });
        }
    }

    fn close(&mut self, name: &str) -> Result<()> {
        let group = self.groups.pop();
        if let (Some(start), Some(&parent)) = (self.leaf_start.take(), self.groups.last()) {
            let text = start..start + self.content[start..].trim_ascii_end().len();
            self.content.truncate(text.end);
            self.content.extend(["\0", name, "\0"]);
            if let Some(table) = parent.table() {
                self.assign(table, Source::Element(parent, name), text.clone())?;
            }
            if (parent, name) == (Group::InfProt, "chNFe")
                && !self.key.is_empty()
                && self.content[text] != self.content[self.key.clone()]
            {
                return Err(Error::bad_data("the protocol is that of another invoice"));
            }
        }
        match (group, &mut self.signed) {
            (Some(Group::InfNfe | Group::InfEvent), Some(signed)) => signed.end = self.content.len(),
            (Some(Group::Party), _) => self.end_row(Table::Parties)?,
            (Some(Group::Det), _) => self.end_row(Table::Items)?,
            _ => {}
        }
        Ok(())
    }

    fn invoice(&mut self) -> Result<Xml> {
        let table = Table::Invoices;
        if self.signed.is_none() {
            return Err(Error::bad_data("the NF-e has no infNFe"));
        }
        let issued = self.value(table, Group::Ide, "dhEmi");
        let issued =
            issued.ok_or_else(|| Error::bad_data("the NF-e has no dhEmi, as from version 3.10 on"))?;
        let day = issued.get(..10).unwrap_or_default().to_owned();
        self.set(table, Source::IssueDay, &day)?;
        let status = self.value(table, Group::InfProt, "cStat").map(str::to_owned);
        self.document(table, self.content[self.key.clone()].to_owned(), status)
    }

    fn cancellation(&mut self) -> Result<Xml> {
        let table = Table::Cancellations;
        let event = self.value(table, Group::InfEvent, "tpEvento").unwrap_or_default();
        if !CANCELLING_EVENTS.contains(&event) {
            return Ok(Xml::Other("event that is no cancellation".to_owned()));
        }
        let status = self.value(table, Group::InfReceipt, "cStat");
        if status.is_some_and(|status| !REGISTERED.contains(&status)) {
            return Ok(Xml::Other("cancellation that was rejected".to_owned()));
        }
        let key = checked_key(self.value(table, Group::InfEvent, "chNFe").unwrap_or_default())?;
        self.document(table, key.to_owned(), status.map(str::to_owned))
    }

    fn document(&mut self, table: Table, key: String, status: Option<String>) -> Result<Xml> {
        let signed = self.signed.clone().and_then(|signed| self.content.get(signed)).unwrap_or_default();
        let hash = blake3::hash(signed.as_bytes()).to_string();
        self.set(table, Source::Hash, &hash)?;
        self.set(table, Source::FileName, self.name.as_str())?;
        self.end_row(table)?;
        // A clone has no spare capacity.
        Ok(Xml::Document(Box::new(Document { table, key, hash, status, rows: self.rows.clone() })))
    }

    fn keep(&mut self, text: &str) -> Range<usize> {
        self.content.push_str(text);
        self.content.len() - text.len()..self.content.len()
    }

    fn set(&mut self, table: Table, source: Source, text: &str) -> Result<()> {
        let text = self.keep(text);
        self.assign(table, source, text)
    }

    fn assign(&mut self, table: Table, source: Source, text: Range<usize>) -> Result<()> {
        let Some(index) = table.columns().iter().position(|column| column.2 == source) else { return Ok(()) };
        match self.values[table as usize][index].replace(Value { text, position: self.position }) {
            Some(_) => Err(Error::bad_data("the value stands twice").in_column(table.columns()[index].0)),
            None => Ok(()),
        }
    }

    fn value(&self, table: Table, group: Group, name: &str) -> Option<&str> {
        let index = table.columns().iter().position(|column| column.2 == Source::Element(group, name))?;
        self.content
            .get(self.values[table as usize][index].as_ref()?.text.clone())
            .filter(|text| !text.is_empty())
    }

    fn end_row(&mut self, table: Table) -> Result<()> {
        let index = table as usize;
        self.assign(table, Source::Key, self.key.clone())?;
        self.rows[index].begin_row(table.columns().len());
        for (column, &(name, kind, _)) in table.columns().iter().enumerate() {
            let Value { text, position } =
                self.values[index][column].take().unwrap_or(Value { text: 0..0, position: 0 });
            let text = self.content.get(text).unwrap_or_default();
            let (is_plain, form) = match kind {
                Kind::Number => (is_plain_number(text.as_bytes(), b'.'), " like 1234.56"),
                Kind::Timestamp => (
                    text.is_empty() || text.parse::<jiff::Timestamp>().is_ok(),
                    " like 2025-01-31T09:30:00-03:00",
                ),
                _ => (true, ""),
            };
            if !is_plain || self.rows[index].put(self.encoders, kind, text.as_bytes()).is_err() {
                return Err(self.at(position, kind.misfit(text.as_bytes(), form).in_column(name)));
            }
        }
        // Consecutive numbers keep the writer's record of lines short.
        let number = self.rows[index].rows() + 1;
        self.rows[index].end_row(number);
        Ok(())
    }

    fn at(&self, position: usize, error: Error) -> Error {
        let before = &self.xml.as_bytes()[..position.min(self.xml.len())];
        error.at(self.name.line(1 + memchr::memchr_iter(b'\n', before).count() as u64))
    }
}

/// `None` for any other XML. Some cities' service invoices also have the root `NFe`.
fn root_group(root: &BytesStart) -> Option<Group> {
    let declaration =
        root.name().prefix().map_or("xmlns".to_owned(), |prefix| format!("xmlns:{}", prefix.into_inner()));
    let is_foreign = attribute(root, &declaration).is_ok_and(|namespace| namespace != NAMESPACE);
    Some(Group::Top.child(root.local_name().into_inner()))
        .filter(|group| *group != Group::Other && !is_foreign)
}

fn attribute<'a>(element: &'a BytesStart, name: &str) -> Result<std::borrow::Cow<'a, str>> {
    let missing =
        || Error::bad_data(format!("{} has no attribute {name}", element.local_name().into_inner()));
    let attribute = element.try_get_attribute(name).map_err(malformed)?.ok_or_else(missing)?;
    attribute.normalized_value(quick_xml::XmlVersion::Implicit1_0).map_err(malformed)
}

fn checked_key(key: &str) -> Result<&str> {
    if key.len() == KEY_CHARS && key.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Ok(key);
    }
    Err(Error::bad_data(format!("{} is not an access key of {KEY_CHARS} characters", quote_value(key))))
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    let cause: String = cause.to_string().chars().take(200).collect();
    Error::bad_data(format!("the XML is cut off or malformed: {cause}"))
}
