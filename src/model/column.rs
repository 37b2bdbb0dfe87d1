/// The server cuts longer names short.
pub const MAX_NAME_BYTES: usize = 63;

/// A column that rows can be loaded into.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub name: String,
    pub kind: ColumnType,
    /// The type with its modifier, as the server's `format_type` spells it.
    pub type_sql: String,
    pub not_null: bool,
    /// The server fills it when a load leaves it out: a default or an identity.
    pub has_default: bool,
    /// Computed by the server, so never loaded.
    pub generated: bool,
    /// The type has no encoder, and the server's parser takes `""` as a value of it.
    pub parser_takes_empty: bool,
}

impl Column {
    /// A nullable column without a default.
    pub fn new(name: impl Into<String>, kind: ColumnType, type_sql: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            kind,
            type_sql: type_sql.into(),
            not_null: false,
            has_default: false,
            generated: false,
            parser_takes_empty: false,
        }
    }

    pub fn text(name: impl Into<String>) -> Self {
        Self::new(name, ColumnType::Text { max_chars: None }, "text")
    }
}

/// What decides a column's wire format. A domain appears as its base type: the server checks the
/// domain's constraints when it receives the value.
#[derive(Clone, Debug, PartialEq)]
pub enum ColumnType {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    Numeric(Option<NumericLimits>),
    /// `text`, `varchar` and `citext`.
    Text {
        max_chars: Option<u32>,
    },
    /// `char(n)`, which the server pads with spaces.
    Char {
        chars: Option<u32>,
    },
    Date,
    Time {
        precision: Option<u8>,
    },
    TimeTz {
        precision: Option<u8>,
    },
    Timestamp {
        precision: Option<u8>,
    },
    TimestampTz {
        precision: Option<u8>,
    },
    /// The modifier packs the allowed fields and the precision; -1 is none.
    Interval {
        typmod: i32,
    },
    Uuid,
    Json,
    Jsonb,
    Bytea,
    Inet,
    Cidr,
    Enum {
        labels: Vec<String>,
    },
    /// `element_oid` is the declared element type, which may be a domain.
    Array {
        element_oid: u32,
        element: Box<ColumnType>,
    },
    /// Read by the server's parser alone.
    Other {
        /// A range or composite with a date inside, which the server would read by DateStyle.
        holds_dates: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumericLimits {
    pub precision: u16,
    /// Negative from PostgreSQL 15 on, to round to tens or hundreds.
    pub scale: i16,
}

impl ColumnType {
    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text { .. } | Self::Char { .. })
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Int2 | Self::Int4 | Self::Int8)
    }

    pub fn is_number(&self) -> bool {
        self.is_integer() || matches!(self, Self::Float4 | Self::Float8 | Self::Numeric(_))
    }

    /// A date, with or without a time.
    pub fn is_date(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp { .. } | Self::TimestampTz { .. })
    }

    /// Whether a date stands anywhere in a value.
    pub fn holds_dates(&self) -> bool {
        match self {
            Self::Array { element, .. } => element.holds_dates(),
            Self::Other { holds_dates } => *holds_dates,
            _ => self.is_date(),
        }
    }
}
