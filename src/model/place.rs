use std::fmt;
use std::sync::Arc;

/// An input as messages name it (`flights.csv.zip:flights.csv`). Names sort in input order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InputName {
    index: usize,
    name: Arc<str>,
}

impl InputName {
    pub(crate) fn new(index: usize, name: impl Into<Arc<str>>) -> Self {
        Self { index, name: name.into() }
    }

    /// The position in input order, from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    pub fn as_str(&self) -> &str {
        &self.name
    }

    pub(crate) fn line(&self, line: u64) -> Place {
        Place { input: self.clone(), line: Some(line) }
    }

    pub(crate) fn whole(&self) -> Place {
        Place { input: self.clone(), line: None }
    }
}

impl fmt::Display for InputName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// A place in the input. Places sort in input order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Place {
    pub input: InputName,
    /// The line on which the record starts, from 1. In a format without lines, the row's number.
    pub line: Option<u64>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{} line {line}", self.input),
            None => self.input.fmt(f),
        }
    }
}
