//! The file's schema as a tree of lists, maps, structs and leaves, with the levels that encode it.

use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType, Repetition};
use parquet::schema::types::{SchemaDescriptor, Type};

use super::kind::Kind;
use crate::model::{Column, ColumnType, Error, Result, quote_value};

/// The levels of an entry in a leaf column say which nodes above the leaf it starts a value of.
#[derive(Clone, Copy, Default)]
pub struct Levels {
    /// An entry starts a value if its repetition level is at most this...
    pub repeated: i16,
    /// ...and its definition level is at least this.
    pub exists: i16,
    /// From this definition level on, the value isn't null.
    pub present: i16,
}

pub struct Node {
    pub levels: Levels,
    /// The first leaf column at or under this node.
    pub leaf: usize,
    pub shape: Shape,
}

pub enum Shape {
    Leaf(Kind),
    List(Box<Node>),
    /// The node is a struct of a key and a value.
    Map(Box<Node>),
    Struct(Arc<[String]>, Vec<Node>),
    /// Spark's encoding of any value, which isn't decoded here.
    Variant,
}

/// The top-level fields, with their names. The schema's depth must have been checked.
pub fn fields(schema: &SchemaDescriptor) -> Result<(Vec<String>, Vec<Node>)> {
    Builder { schema, next_leaf: 0 }.children(schema.root_schema(), Levels::default())
}

struct Builder<'a> {
    schema: &'a SchemaDescriptor,
    next_leaf: usize,
}

fn repetition(field: &Type) -> Repetition {
    let info = field.get_basic_info();
    if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED }
}

impl Builder<'_> {
    fn children(&mut self, group: &Type, levels: Levels) -> Result<(Vec<String>, Vec<Node>)> {
        let fields = if group.is_group() { group.get_fields() } else { &[] };
        fields.iter().map(|field| Ok((field.name().to_owned(), self.field(field, levels)?))).collect()
    }

    /// `levels` are those of the field's parent.
    fn field(&mut self, field: &Type, levels: Levels) -> Result<Node> {
        let leaf = self.next_leaf;
        match repetition(field) {
            Repetition::REQUIRED => self.value(field, levels),
            Repetition::OPTIONAL => self.value(field, Levels { present: levels.present + 1, ..levels }),
            Repetition::REPEATED => {
                let element = self.value(field, levels.of_elements())?;
                Ok(Node { levels, leaf, shape: Shape::List(element.into()) })
            }
        }
    }

    /// `levels` already count the field's own repetition.
    fn value(&mut self, field: &Type, levels: Levels) -> Result<Node> {
        let leaf = self.next_leaf;
        if field.is_primitive() {
            self.next_leaf += 1;
            return Ok(Node { levels, leaf, shape: Shape::Leaf(Kind::of(&self.schema.column(leaf))) });
        }
        if field.get_fields().is_empty() {
            let name = quote_value(field.name());
            return Err(Error::refused(format!("the Parquet group {name} is empty")));
        }
        let info = field.get_basic_info();
        let is_map = matches!(info.converted_type(), ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE);
        let shape = match field.get_fields() {
            [entry]
                if repetition(entry) == Repetition::REPEATED
                    && (is_map || info.converted_type() == ConvertedType::LIST) =>
            {
                self.collection(field.name(), entry, is_map, levels.of_elements())?
            }
            _ => match self.children(field, levels)? {
                _ if matches!(info.logical_type_ref(), Some(LogicalType::Variant(_))) => Shape::Variant,
                (names, nodes) => Shape::Struct(names.into(), nodes),
            },
        };
        Ok(Node { levels, leaf, shape })
    }

    /// The repeated `entry` wraps the element, except in the layouts of old writers, where it is the element.
    fn collection(&mut self, name: &str, entry: &Type, is_map: bool, levels: Levels) -> Result<Shape> {
        let is_named_as_element = entry.name() == "array" || entry.name() == format!("{name}_tuple");
        Ok(match if entry.is_group() { entry.get_fields() } else { &[] } {
            [_, _] if is_map => Shape::Map(self.value(entry, levels)?.into()),
            [element] if !is_named_as_element && repetition(element) != Repetition::REPEATED => {
                Shape::List(self.field(element, levels)?.into())
            }
            _ => Shape::List(self.value(entry, levels)?.into()),
        })
    }
}

impl Levels {
    fn of_elements(self) -> Self {
        Self { repeated: self.repeated + 1, exists: self.present + 1, present: self.present + 1 }
    }
}

impl Node {
    /// The column that `--create` makes, if the file tells. Lists of lists may be ragged, which an
    /// array can't be.
    pub fn column(&self, name: &str) -> Option<Column> {
        let (kind, type_sql) = match &self.shape {
            Shape::Leaf(Kind::Null) => return None,
            Shape::List(element) if matches!(element.shape, Shape::Leaf(Kind::Null)) => return None,
            Shape::Leaf(kind) => {
                let (kind, type_sql, _) = kind.column_type();
                (kind, type_sql)
            }
            Shape::List(element) if let Shape::Leaf(kind) = element.shape => {
                let (element, type_sql, element_oid) = kind.column_type();
                (ColumnType::Array { element_oid, element: element.into() }, type_sql + "[]")
            }
            _ => (ColumnType::Jsonb, "jsonb".to_owned()),
        };
        Some(Column::new(name, kind, type_sql))
    }
}
