//! A batch's values for one node of the schema, each reachable by its index.

use std::ops::Range;
use std::sync::Arc;

use super::leaf::Leaf;
use super::schema::{Levels, Node, Shape};
use crate::format::{Element, Elements, Value};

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
                let is_ascii = bytes.is_ascii() && memchr::memchr(0, &bytes).is_none();
                Data::Leaf(Leaf { kind: *kind, words: spaced(words, count, &is_null)?, bytes, is_ascii })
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

    #[inline(always)]
    pub fn is_null(&self, index: usize) -> bool {
        self.is_null.get(index).is_some_and(|is_null| *is_null)
    }

    /// Appends bytes that tell this value from any other of its field.
    pub fn push_identity(&self, index: usize, out: &mut Vec<u8>) {
        out.push(self.is_null(index).into());
        match &self.data {
            _ if self.is_null(index) => {}
            Data::Leaf(leaf) if !leaf.kind.is_bytes() => {
                out.extend_from_slice(&leaf.word(index).to_le_bytes())
            }
            Data::Leaf(leaf) => {
                out.extend_from_slice(&(leaf.slice(index).len() as u32).to_le_bytes());
                out.extend_from_slice(leaf.slice(index));
            }
            Data::List(lists) | Data::Map(lists) => {
                out.extend_from_slice(&(lists.range(index).len() as u64).to_le_bytes());
                lists.range(index).for_each(|at| lists.elements.push_identity(at, out));
            }
            Data::Struct(_, fields) => fields.iter().for_each(|field| field.push_identity(index, out)),
            Data::Variant => {}
        }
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
