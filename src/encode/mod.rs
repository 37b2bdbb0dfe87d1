//! Values to COPY binary.
//!
//! An [`Encoder`] is chosen once per column, from the catalog type. It takes a cell's text and
//! appends the length and the bytes that the server would have stored for that text, with the type's
//! modifier applied. It encodes only spellings whose reading is certain, and declines the rest. The
//! caller owns the buffer, and nothing here allocates per value.

mod array;
mod boolean;
mod bytea;
mod calendar;
mod clock;
pub mod copy_text;
mod datetime;
mod digits;
mod enumeration;
mod field;
mod float;
mod integer;
mod interval;
mod json;
mod network;
mod numeric;
mod scanner;
mod settings;
mod short;
mod text;
mod typed;
mod uuid;
mod zone;

use field::Out;
pub use field::{SLOT_BYTES, Slot};
pub use settings::{ServerEncoding, ValueSettings};
pub use short::Cells;
pub use zone::Zone;

use crate::model::ColumnType;

/// Why a text was not encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declined {
    /// Only the server's parser can tell what it means.
    Unsure,
    /// The server would refuse it. The words complete a sentence that starts with the value.
    Invalid(&'static str),
}

type Encoded = Result<(), Declined>;

/// Turns the text of one column's cells into COPY binary fields.
#[derive(Clone, Debug)]
pub struct Encoder(Kind);

/// The explicit tag makes the dispatch a plain table lookup.
#[derive(Clone, Debug)]
#[repr(u8)]
enum Kind {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    Numeric(numeric::Numeric),
    Text,
    LimitedText(text::Limited),
    Date,
    Time(clock::Precision),
    TimeTz(clock::Precision, Zone),
    Timestamp(clock::Precision),
    TimestampTz(clock::Precision, Zone),
    Interval(interval::Interval),
    Uuid,
    Json,
    Jsonb,
    Bytea(ServerEncoding),
    Inet,
    Cidr,
    Enum(enumeration::Labels),
    Array(Box<array::Array>),
}

impl Encoder {
    /// `None` if only the server's parser reads this type.
    pub fn new(kind: &ColumnType, settings: &ValueSettings) -> Option<Self> {
        let zone = || settings.zone.clone();
        Some(Self(match *kind {
            ColumnType::Bool => Kind::Bool,
            ColumnType::Int2 => Kind::Int2,
            ColumnType::Int4 => Kind::Int4,
            ColumnType::Int8 => Kind::Int8,
            ColumnType::Float4 => Kind::Float4,
            ColumnType::Float8 => Kind::Float8,
            ColumnType::Numeric(limits) => Kind::Numeric(numeric::Numeric::new(limits, settings)),
            ColumnType::Text { max_chars: None } | ColumnType::Char { chars: None } => Kind::Text,
            ColumnType::Text { max_chars: Some(chars) } => {
                Kind::LimitedText(text::Limited::varying(chars, settings.encoding))
            }
            ColumnType::Char { chars: Some(chars) } => {
                Kind::LimitedText(text::Limited::padded(chars, settings.encoding))
            }
            ColumnType::Date => Kind::Date,
            ColumnType::Time { precision } => Kind::Time(precision.into()),
            ColumnType::TimeTz { precision } => Kind::TimeTz(precision.into(), zone()),
            ColumnType::Timestamp { precision } => Kind::Timestamp(precision.into()),
            ColumnType::TimestampTz { precision } => Kind::TimestampTz(precision.into(), zone()),
            ColumnType::Interval { typmod } => Kind::Interval(interval::Interval::new(typmod, settings)),
            ColumnType::Uuid => Kind::Uuid,
            ColumnType::Json => Kind::Json,
            ColumnType::Jsonb => Kind::Jsonb,
            ColumnType::Bytea => Kind::Bytea(settings.encoding),
            ColumnType::Inet => Kind::Inet,
            ColumnType::Cidr => Kind::Cidr,
            ColumnType::Enum { ref labels } => Kind::Enum(enumeration::Labels::new(labels)),
            ColumnType::Array { element_oid, ref element } => {
                Kind::Array(Box::new(array::Array::new(element_oid, element, settings)?))
            }
            ColumnType::Other { .. } => return None,
        }))
    }

    /// Appends the 4-byte length and the binary value of `text`, which is UTF-8 without NUL. After an
    /// error, `out` may end in a part of the field.
    #[inline(always)]
    pub fn encode(&self, text: &[u8], out: &mut Vec<u8>) -> Result<(), Declined> {
        match &self.0 {
            Kind::Bool => boolean::encode(text, out),
            Kind::Int2 => integer::put_int2(integer::parse(text)?, out),
            Kind::Int4 => integer::put_int4(integer::parse(text)?, out),
            Kind::Int8 => integer::put_int8(integer::parse(text)?, out),
            Kind::Float4 => float::encode_float4(text, out),
            Kind::Float8 => float::encode_float8(text, out),
            Kind::Numeric(numeric) => numeric.encode(text, out),
            Kind::Text => field::put_slice(text, out),
            Kind::LimitedText(limited) => limited.encode(text, out),
            Kind::Date => datetime::encode_date(text, out),
            Kind::Time(precision) => datetime::encode_time(text, *precision, out),
            Kind::TimeTz(precision, zone) => datetime::encode_timetz(text, *precision, zone, out),
            Kind::Timestamp(precision) => datetime::encode_timestamp(text, *precision, None, out),
            Kind::TimestampTz(precision, zone) => {
                datetime::encode_timestamp(text, *precision, Some(zone), out)
            }
            Kind::Interval(interval) => interval.encode(text, out),
            Kind::Uuid => uuid::encode(text, out),
            Kind::Json => json::encode_json(text, out),
            Kind::Jsonb => json::encode_jsonb(text, out),
            Kind::Bytea(encoding) => bytea::encode(text, *encoding, out),
            Kind::Inet => network::encode(text, false, out),
            Kind::Cidr => network::encode(text, true, out),
            Kind::Enum(labels) => labels.encode(text, out),
            Kind::Array(array) => array.encode(text, out),
        }
    }

    /// Whether every field that this encoder writes equals, byte for byte, what a binary `COPY TO`
    /// sends for the stored value.
    #[cfg(feature = "internals")]
    pub fn is_canonical(&self) -> bool {
        match &self.0 {
            // The server sorts keys, drops duplicates and respaces.
            Kind::Jsonb => false,
            Kind::Array(array) => array.element.is_canonical(),
            _ => true,
        }
    }
}
