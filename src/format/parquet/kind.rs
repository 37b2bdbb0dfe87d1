//! What the values of a leaf column mean.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::schema::types::ColumnDescriptor;

use crate::model::{ColumnType, NumericLimits};

const MILLISECOND: i64 = 1_000_000;
const MICROSECOND: i64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Bool,
    Signed {
        bits: u8,
    },
    Unsigned {
        bits: u8,
    },
    Float2,
    Float4,
    Float8,
    /// In an integer or, if `is_bytes`, in big-endian bytes.
    Decimal {
        precision: u8,
        scale: u8,
        is_bytes: bool,
    },
    Date,
    /// `unit` is in nanoseconds.
    Time {
        unit: i64,
        is_utc: bool,
    },
    Timestamp {
        unit: i64,
        is_utc: bool,
    },
    /// Nanoseconds and a Julian day, which Spark and Hive write in UTC.
    Int96,
    /// Months, days and milliseconds.
    Interval,
    Text,
    Json,
    Uuid,
    Bytes,
    /// The writer saw no value to take a type from.
    Null,
    /// A decimal of more digits than any writer uses.
    Unsupported,
}

impl Kind {
    /// Older files have only a converted type, which the library also derives for newer ones.
    pub fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType as C;
        let nanos = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => MILLISECOND,
            TimeUnit::MICROS => MICROSECOND,
            TimeUnit::NANOS => 1,
        };
        let physical = column.physical_type();
        match column.logical_type_ref() {
            Some(LogicalType::Time(time)) => {
                return Self::Time { unit: nanos(&time.unit), is_utc: time.is_adjusted_to_u_t_c };
            }
            Some(LogicalType::Timestamp(time)) => {
                return Self::Timestamp { unit: nanos(&time.unit), is_utc: time.is_adjusted_to_u_t_c };
            }
            Some(LogicalType::Unknown) => return Self::Null,
            Some(LogicalType::Uuid) => return Self::Uuid,
            Some(LogicalType::Float16) => return Self::Float2,
            _ => {}
        }
        match (column.converted_type(), physical) {
            (C::UTF8 | C::ENUM, _) => Self::Text,
            (C::JSON, _) => Self::Json,
            (C::DECIMAL, _) => match (column.type_precision().try_into(), column.type_scale().try_into()) {
                (Ok(precision), Ok(scale)) => Self::Decimal {
                    precision,
                    scale,
                    is_bytes: !matches!(physical, Physical::INT32 | Physical::INT64),
                },
                _ => Self::Unsupported,
            },
            (C::DATE, _) => Self::Date,
            (C::TIME_MILLIS, _) => Self::Time { unit: MILLISECOND, is_utc: true },
            (C::TIME_MICROS, _) => Self::Time { unit: MICROSECOND, is_utc: true },
            (C::TIMESTAMP_MILLIS, _) => Self::Timestamp { unit: MILLISECOND, is_utc: true },
            (C::TIMESTAMP_MICROS, _) => Self::Timestamp { unit: MICROSECOND, is_utc: true },
            (C::INTERVAL, _) => Self::Interval,
            (C::INT_8 | C::INT_16 | C::UINT_8, _) => Self::Signed { bits: 16 },
            (C::UINT_32, _) => Self::Unsigned { bits: 32 },
            (C::UINT_64, _) => Self::Unsigned { bits: 64 },
            (_, Physical::BOOLEAN) => Self::Bool,
            (_, Physical::INT32) => Self::Signed { bits: 32 },
            (_, Physical::INT64) => Self::Signed { bits: 64 },
            (_, Physical::INT96) => Self::Int96,
            (_, Physical::FLOAT) => Self::Float4,
            (_, Physical::DOUBLE) => Self::Float8,
            (_, Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => Self::Bytes,
        }
    }

    #[inline(always)]
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Json)
    }

    pub fn has_fractions(self) -> bool {
        matches!(self, Self::Float2 | Self::Float4 | Self::Float8 | Self::Decimal { .. })
    }

    /// Whether values are stored as bytes, and not as numbers.
    pub fn is_bytes(self) -> bool {
        matches!(
            self,
            Self::Float2
                | Self::Decimal { is_bytes: true, .. }
                | Self::Int96
                | Self::Interval
                | Self::Text
                | Self::Json
                | Self::Uuid
                | Self::Bytes
        )
    }

    /// The type that holds every such value, with its name and its object id.
    pub fn column_type(self) -> (ColumnType, String, u32) {
        let numeric = |precision: u8, scale: u8| {
            let limits = NumericLimits { precision: precision.into(), scale: scale.into() };
            (ColumnType::Numeric(Some(limits)), format!("numeric({precision},{scale})"), 1700)
        };
        let (kind, name, oid) = match self {
            Self::Bool => (ColumnType::Bool, "boolean", 16),
            Self::Signed { bits: 16 } => (ColumnType::Int2, "smallint", 21),
            Self::Signed { bits: 32 } => (ColumnType::Int4, "integer", 23),
            Self::Signed { .. } | Self::Unsigned { bits: 32 } => (ColumnType::Int8, "bigint", 20),
            Self::Unsigned { .. } => return numeric(20, 0),
            Self::Decimal { precision, scale, .. } => return numeric(precision, scale),
            Self::Unsupported => (ColumnType::Numeric(None), "numeric", 1700),
            Self::Float2 | Self::Float4 => (ColumnType::Float4, "real", 700),
            Self::Float8 => (ColumnType::Float8, "double precision", 701),
            Self::Date => (ColumnType::Date, "date", 1082),
            Self::Time { is_utc: false, .. } => (ColumnType::Time { precision: None }, "time", 1083),
            Self::Time { .. } => (ColumnType::TimeTz { precision: None }, "timetz", 1266),
            Self::Timestamp { is_utc: false, .. } => {
                (ColumnType::Timestamp { precision: None }, "timestamp", 1114)
            }
            Self::Timestamp { .. } | Self::Int96 => {
                (ColumnType::TimestampTz { precision: None }, "timestamptz", 1184)
            }
            Self::Interval => (ColumnType::Interval { typmod: -1 }, "interval", 1186),
            Self::Text | Self::Null => (ColumnType::Text { max_chars: None }, "text", 25),
            Self::Json => (ColumnType::Jsonb, "jsonb", 3802),
            Self::Uuid => (ColumnType::Uuid, "uuid", 2950),
            Self::Bytes => (ColumnType::Bytea, "bytea", 17),
        };
        (kind, name.to_owned(), oid)
    }
}
