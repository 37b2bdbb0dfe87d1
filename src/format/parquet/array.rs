//! A batch's values for one node of the schema, each reachable by its index.

use std::ops::Range;
use std::sync::Arc;

use super::kind::Kind;
use super::leaf::Leaf;
use super::schema::{Levels, Node, Shape};
use crate::format::{Element, Elements, Short, Value};

/// A leaf column as it is stored: two levels for each entry, and values for the entries that have one.
/// A column that can't be null or can't repeat has no such levels.
#[derive(Default)]
pub struct Entries {
    pub count: usize,
    pub definitions: Vec<i16>,
    pub repetitions: Vec<i16>,
    pub words: Vec<i64>,
    pub bytes: Vec<u8>,
}

impl Entries {
    pub fn size(&self) -> usize {
        8 * self.count + self.bytes.len()
    }

    /// The repetition and the definition level of each entry.
    fn levels(&self) -> impl Iterator<Item = (i16, i16)> {
        let level = |levels: &[i16], at: usize| levels.get(at).copied().unwrap_or(0);
        (0..self.count).map(move |at| (level(&self.repetitions, at), level(&self.definitions, at)))
    }
}

impl Levels {
    fn starts_value(self, (repetition, definition): (i16, i16)) -> bool {
        repetition <= self.repeated && definition >= self.exists
    }
}

pub struct Array {
    /// Empty if none is null.
    is_null: Vec<bool>,
    pub data: Data,
}

pub enum Data {
    Leaf(Leaf),
    List(Lists),
    Map(Lists),
    Struct(Arc<[String]>, Vec<Array>),
    Variant,
}

pub struct Lists {
    /// Where each list starts among the elements, and where the last one ends.
    starts: Vec<usize>,
    pub elements: Box<Array>,
}

impl Lists {
    #[inline]
    pub fn range(&self, index: usize) -> Range<usize> {
        self.starts.get(index..index + 2).map_or(0..0, |bounds| bounds[0]..bounds[1])
    }
}

impl Array {
    /// Takes the values out of the node's leaves. `None` unless there are `count` of them.
    pub fn assemble(node: &Node, count: usize, leaves: &mut [Entries]) -> Option<Self> {
        let (levels, entries) = (node.levels, leaves.get_mut(node.leaf)?);
        let mut is_null = Vec::new();
        let lowest = entries.definitions.iter().copied().min().unwrap_or(0);
        let mut found = entries.count;
        if lowest < levels.present || !entries.repetitions.is_empty() {
            let own = entries.levels().filter(|entry| levels.starts_value(*entry));
            is_null.extend(own.map(|(_, definition)| definition < levels.present));
            found = is_null.len();
        }
        let data = match &node.shape {
            _ if found != count => return None,
            Shape::Leaf(kind) => {
                let (words, bytes) = (std::mem::take(&mut entries.words), std::mem::take(&mut entries.bytes));
                Data::Leaf(Leaf::new(*kind, spaced(words, count, &is_null)?, bytes))
            }
            Shape::List(element) => Data::List(lists(levels, element, leaves)?),
            Shape::Map(entry) => Data::Map(lists(levels, entry, leaves)?),
            Shape::Struct(names, fields) => {
                let fields = fields.iter().map(|field| Self::assemble(field, count, leaves));
                Data::Struct(names.clone(), fields.collect::<Option<_>>()?)
            }
            Shape::Variant => Data::Variant,
        };
        Some(Self { is_null, data })
    }

    /// One text, or NULL, `count` times over.
    pub fn repeated(value: Option<&[u8]>, count: usize) -> Self {
        let text = value.unwrap_or_default();
        let ends = (1..=count).map(|texts| (texts * text.len()) as i64).collect();
        Self {
            is_null: vec![value.is_none(); count],
            data: Data::Leaf(Leaf::new(Kind::Text, ends, text.repeat(count))),
        }
    }

    #[inline(always)]
    pub fn each_short(&self, rows: Range<usize>, mut take: impl FnMut(Short)) {
        match &self.data {
            Data::Leaf(leaf) => leaf.each_short(rows, &self.is_null, take),
            _ => rows.for_each(|_| take(Short::Other)),
        }
    }

    #[inline(always)]
    pub fn is_null(&self, index: usize) -> bool {
        self.is_null.get(index).is_some_and(|is_null| *is_null)
    }

    /// Appends bytes that tell this value from any other of its field.
    fn push_identity(&self, index: usize, out: &mut Vec<u8>) {
        match &self.data {
            _ if self.is_null(index) => return out.push(1),
            Data::Leaf(leaf) if leaf.kind.is_bytes() => return push_bytes(leaf, index, out),
            Data::Leaf(leaf) => return push_word(leaf.word(index), out),
            _ => out.push(0),
        }
        match &self.data {
            Data::List(lists) | Data::Map(lists) => {
                out.extend_from_slice(&(lists.range(index).len() as u64).to_le_bytes());
                lists.range(index).for_each(|at| lists.elements.push_identity(at, out));
            }
            Data::Struct(_, fields) => fields.iter().for_each(|field| field.push_identity(index, out)),
            Data::Leaf(_) | Data::Variant => {}
        }
    }
}

/// Appends the identity of each row's values. The journal holds hashes of these bytes, so they never change.
pub fn push_identities(fields: &[Array], rows: Range<usize>, out: &mut Vec<u8>) {
    /// What is the same for all rows is decided once.
    enum Field<'a> {
        Words(&'a [i64]),
        Bytes(&'a Leaf),
        Any(&'a Array),
    }
    let fields: Vec<Field> = fields
        .iter()
        .map(|array| match &array.data {
            Data::Leaf(leaf) if array.is_null.is_empty() && leaf.kind.is_bytes() => Field::Bytes(leaf),
            Data::Leaf(leaf) if array.is_null.is_empty() => Field::Words(&leaf.words),
            _ => Field::Any(array),
        })
        .collect();
    for index in rows {
        for field in &fields {
            match field {
                Field::Words(words) => push_word(words.get(index).copied().unwrap_or(0), out),
                Field::Bytes(leaf) => push_bytes(leaf, index, out),
                Field::Any(array) => array.push_identity(index, out),
            }
        }
    }
}

#[inline(always)]
fn push_word(word: i64, out: &mut Vec<u8>) {
    let mut identity = [0; 9];
    identity[1..].copy_from_slice(&word.to_le_bytes());
    out.extend_from_slice(&identity);
}

#[inline(always)]
fn push_bytes(leaf: &Leaf, index: usize, out: &mut Vec<u8>) {
    let (bytes, mut head) = (leaf.slice(index), [0; 5]);
    head[1..].copy_from_slice(&(bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(&head);
    match bytes {
        [byte] => out.push(*byte),
        _ => out.extend_from_slice(bytes),
    }
}

impl Elements for Array {
    #[inline(always)]
    fn get(&self, index: usize) -> Element<'_> {
        match &self.data {
            _ if self.is_null(index) => Element::Null,
            Data::Leaf(leaf) => leaf.element(index),
            Data::List(lists) => {
                let Range { start, end } = lists.range(index);
                Element::Typed(Value::List { elements: &*lists.elements, start, end })
            }
            _ => Element::Typed(Value::Spelled),
        }
    }
}

fn lists(levels: Levels, element: &Node, leaves: &mut [Entries]) -> Option<Lists> {
    let (mut starts, mut count) = (Vec::new(), 0);
    for entry in leaves.get(element.leaf)?.levels() {
        if levels.starts_value(entry) {
            starts.push(count);
        }
        count += usize::from(element.levels.starts_value(entry));
    }
    starts.push(count);
    Some(Lists { starts, elements: Array::assemble(element, count, leaves)?.into() })
}

/// Gives each null the word before it, which for bytes makes an empty value.
fn spaced(words: Vec<i64>, count: usize, is_null: &[bool]) -> Option<Vec<i64>> {
    if words.len() == count {
        return Some(words);
    }
    let (mut words, mut latest) = (words.into_iter(), 0);
    let mut next = |is_null: bool| {
        latest = if is_null { latest } else { words.next()? };
        Some(latest)
    };
    is_null.iter().map(|&is_null| next(is_null)).collect::<Option<Vec<_>>>().filter(|all| all.len() == count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identities_are_those_of_journal_format_1() {
        let plain = |kind, words: &[i64], bytes: &[u8]| Array {
            is_null: Vec::new(),
            data: Data::Leaf(Leaf::new(kind, words.into(), bytes.into())),
        };
        let fields = [
            plain(Kind::Date, &[258], b""),
            plain(Kind::Text, &[2], b"ab"),
            Array::repeated(Some(b"c"), 1),
            Array::repeated(None, 1),
        ];
        let mut identity = Vec::new();
        push_identities(&fields, 0..1, &mut identity);
        assert_eq!(identity, b"\0\x02\x01\0\0\0\0\0\0\0\x02\0\0\0ab\0\x01\0\0\0c\x01");
    }
}
