//! Arrays. The binary form is the number of dimensions, a flag for nulls and the element type, then
//! each dimension's length and lower bound, then the elements as fields.

use std::cell::RefCell;
use std::ops::Range;

use super::scanner::{Scanner, is_any_of, is_blank, trim};
use super::{Declined, Encoded, Encoder, ValueSettings, field};
use crate::format::{Element, Elements};
use crate::model::ColumnType;

/// The server's limit.
const MAX_DIMENSIONS: usize = 6;

thread_local! {
    /// An element with its backslashes removed.
    static UNESCAPED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Debug)]
pub struct Array {
    pub element: Encoder,
    element_oid: u32,
    reads_nulls: bool,
}

#[derive(Default)]
struct Shape {
    dimensions: usize,
    /// 0 until a list of that depth has ended.
    lengths: [u32; MAX_DIMENSIONS],
    has_nulls: bool,
}

impl Shape {
    fn push_null(&mut self, out: &mut Vec<u8>) -> Encoded {
        self.has_nulls = true;
        out.extend_from_slice(&field::NULL);
        Ok(())
    }
}

impl Array {
    pub fn new(element_oid: u32, element: &ColumnType, settings: &ValueSettings) -> Option<Self> {
        // An array of a domain over an array would need `UNESCAPED` twice at once.
        let element =
            Encoder::new(element, settings).filter(|_| !matches!(element, ColumnType::Array { .. }))?;
        Some(Self { element, element_oid, reads_nulls: settings.array_nulls })
    }

    pub fn encode(&self, text: &[u8], out: &mut Vec<u8>) -> Encoded {
        let text = trim(text);
        let dimensions = match text {
            b"{}" => return self.put(0, out, |_, _| Ok(())),
            [b'{', ..] => text.iter().take_while(|&&byte| byte == b'{').count(),
            // Explicit bounds: `[0:1]={1,2}`.
            [b'[', rest @ ..] if rest.contains(&b'=') => return Err(Declined::Unsure),
            _ => return Err(Declined::Invalid("is not an array, which is written like {1,2,3}")),
        };
        self.put(dimensions, out, |shape, out| {
            let mut scanner = Scanner(text);
            self.push_list(&mut scanner, 0, shape, out)?;
            if scanner.is_done() { Ok(()) } else { Err(Declined::Unsure) }
        })
    }

    /// A list of one dimension. Any other, and any with a bad element, is left to be read from its text.
    pub fn encode_list(&self, elements: &dyn Elements, range: Range<usize>, out: &mut Vec<u8>) -> Encoded {
        self.put(usize::from(!range.is_empty()), out, |shape, out| {
            shape.lengths[0] = range.len().try_into().map_err(|_| Declined::Unsure)?;
            range.into_iter().try_for_each(|index| match elements.get(index) {
                Element::Null => shape.push_null(out),
                Element::Text(text) => self.push_text(text, out),
                Element::Typed(value) => self.element.encode_value(value, out),
            })
        })
        .map_err(|_| Declined::Unsure)
    }

    /// Frames the elements that `push_elements` appends and measures.
    fn put(
        &self,
        dimensions: usize,
        out: &mut Vec<u8>,
        push_elements: impl FnOnce(&mut Shape, &mut Vec<u8>) -> Encoded,
    ) -> Encoded {
        if dimensions > MAX_DIMENSIONS {
            return Err(Declined::Unsure);
        }
        field::put_with(out, |out| {
            let start = out.len();
            out.resize(start + 12 + 8 * dimensions, 0);
            let mut shape = Shape { dimensions, ..Shape::default() };
            push_elements(&mut shape, out)?;
            let bounds = shape.lengths[..dimensions].iter().flat_map(|&length| [length, 1]);
            let header =
                [dimensions as u32, shape.has_nulls.into(), self.element_oid].into_iter().chain(bounds);
            for (word, place) in header.zip(out[start..].chunks_exact_mut(4)) {
                place.copy_from_slice(&word.to_be_bytes());
            }
            Ok(())
        })
    }

    /// Versions differ on which odd shapes they accept, so every one of those is unsure.
    fn push_list(
        &self,
        scanner: &mut Scanner,
        depth: usize,
        shape: &mut Shape,
        out: &mut Vec<u8>,
    ) -> Encoded {
        scanner.require(b'{').ok_or(Declined::Unsure)?;
        let mut length = 0u32;
        loop {
            scanner.take_while(is_blank);
            if depth + 1 < shape.dimensions {
                self.push_list(scanner, depth + 1, shape, out)?;
            } else {
                self.push_element(scanner, shape, out)?;
            }
            length = length.saturating_add(1);
            scanner.take_while(is_blank);
            match scanner.take() {
                Some(b',') => {}
                Some(b'}') => break,
                _ => return Err(Declined::Unsure),
            }
        }
        let earlier = std::mem::replace(&mut shape.lengths[depth], length);
        if earlier == 0 || earlier == length { Ok(()) } else { Err(Declined::Unsure) }
    }

    #[inline]
    fn push_element(&self, scanner: &mut Scanner, shape: &mut Shape, out: &mut Vec<u8>) -> Encoded {
        if scanner.eat(b'"') {
            return self.push_quoted(scanner, out);
        }
        let text = trim(scanner.take_while(|byte| !matches!(byte, b',' | b'}' | b'{' | b'"' | b'\\')));
        if text.is_empty() || !matches!(scanner.peek(), Some(b',' | b'}')) {
            Err(Declined::Unsure)
        } else if self.reads_nulls && is_any_of(text, &["null"]) {
            shape.push_null(out)
        } else {
            self.push_text(text, out)
        }
    }

    /// Reads what follows the opening quote.
    fn push_quoted(&self, scanner: &mut Scanner, out: &mut Vec<u8>) -> Encoded {
        let is_plain = |byte| byte != b'"' && byte != b'\\';
        let head = scanner.take_while(is_plain);
        if scanner.eat(b'"') {
            return self.push_text(head, out);
        }
        UNESCAPED.with_borrow_mut(|text| {
            text.clear();
            text.extend_from_slice(head);
            while scanner.eat(b'\\') {
                text.extend(scanner.take());
                text.extend_from_slice(scanner.take_while(is_plain));
            }
            scanner.require(b'"').ok_or(Declined::Unsure)?;
            self.push_text(text, out)
        })
    }

    #[inline(never)]
    fn push_text(&self, text: &[u8], out: &mut Vec<u8>) -> Encoded {
        self.element.encode(text, out).map_err(|declined| match declined {
            Declined::Unsure => Declined::Unsure,
            Declined::Invalid(_) => Declined::Invalid("has an element that the array's type does not allow"),
        })
    }
}
