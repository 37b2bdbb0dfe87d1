//! Enums, which travel as their labels.

use super::{Declined, Encoded, field};

/// Sorted by length first, which settles most comparisons.
#[derive(Clone, Debug)]
pub struct Labels(Box<[String]>);

impl Labels {
    pub fn new(labels: &[String]) -> Self {
        let mut labels: Box<[String]> = labels.into();
        labels.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        Self(labels)
    }

    pub fn encode(&self, text: &[u8], out: &mut Vec<u8>) -> Encoded {
        match self.0.binary_search_by(|label| (label.len(), label.as_bytes()).cmp(&(text.len(), text))) {
            Ok(_) => field::put_slice(text, out),
            Err(_) => Err(Declined::Invalid("is not one of the enum's labels")),
        }
    }
}
