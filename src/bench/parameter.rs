//! The pipeline's rows as parameters of a statement. A field of binary COPY is a binary parameter
//! as it stands, and an element of a binary array too.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use tokio_postgres::types::{Format, IsNull, ToSql, Type, to_sql_checked};

use crate::copy::CopyFormat;

#[derive(Debug)]
pub struct Parameter {
    value: Option<Bytes>,
    format: CopyFormat,
}

/// Appends the fields of one encoded row.
pub fn push_row(mut row: Bytes, format: CopyFormat, out: &mut Vec<Parameter>) {
    let mut push = |value| out.push(Parameter { value, format });
    match format {
        CopyFormat::Binary => {
            let _field_count = row.try_get_u16();
            while let Ok(length) = row.try_get_i32() {
                push(usize::try_from(length).ok().map(|length| row.split_to(length.min(row.len()))));
            }
        }
        CopyFormat::Text => {
            for field in row.strip_suffix(b"\n").unwrap_or(&row).split(|byte| *byte == b'\t') {
                push(match field {
                    b"\\N" => None,
                    _ if field.contains(&b'\\') => Some(unescape(field)),
                    _ => Some(row.slice_ref(field)),
                });
            }
        }
    }
}

/// Undoes `copy_text::push_escaped`.
fn unescape(field: &[u8]) -> Bytes {
    let mut bytes = field.iter().copied();
    let next = || match bytes.next()? {
        b'\\' => bytes.next().map(|letter| match letter {
            b't' => b'\t',
            b'n' => b'\n',
            b'r' => b'\r',
            other => other,
        }),
        plain => Some(plain),
    };
    std::iter::from_fn(next).collect()
}

/// A one-dimensional array of values that are all in the binary form of `element`.
pub fn array<'a>(element: &Type, values: impl ExactSizeIterator<Item = &'a Parameter> + Clone) -> Parameter {
    let size: usize = values.clone().map(|value| 4 + value.value.as_ref().map_or(0, Bytes::len)).sum();
    let mut out = BytesMut::with_capacity(20 + size);
    // The dimensions, a flag that the server ignores, the type, the length and the first index.
    for word in [1, 0, element.oid(), values.len() as u32, 1] {
        out.put_u32(word);
    }
    for Parameter { value, .. } in values {
        out.put_i32(value.as_ref().map_or(-1, |bytes| bytes.len() as i32));
        out.extend_from_slice(value.as_deref().unwrap_or_default());
    }
    Parameter { value: Some(out.freeze()), format: CopyFormat::Binary }
}

impl ToSql for Parameter {
    fn to_sql(
        &self,
        _: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        let Some(bytes) = &self.value else { return Ok(IsNull::Yes) };
        out.extend_from_slice(bytes);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        match self.format {
            CopyFormat::Binary => Format::Binary,
            CopyFormat::Text => Format::Text,
        }
    }

    to_sql_checked!();
}
