//! Fields of the formats that have types of their own.

// JSON Lines needs only some of these.
#![cfg_attr(not(feature = "parquet"), allow(dead_code))]

/// A typed field. It means what its text means, and spares the encoder from reading that text.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Bool(bool),
    Integer(i64),
    /// `unscaled` times 10 to the power of minus `scale`.
    Decimal {
        unscaled: i64,
        scale: u8,
    },
    Float4(f32),
    Float8(f64),
    /// Days since 1970.
    Date(i32),
    /// Since midnight.
    Time {
        micros: i64,
        is_utc: bool,
    },
    /// Since 1970. Unless it is in UTC, it is a local time.
    Timestamp {
        micros: i64,
        is_utc: bool,
    },
    Uuid(&'a [u8; 16]),
    Bytes(&'a [u8]),
    /// The elements from `start` up to `end`. Its text is a JSON array.
    List {
        elements: &'a dyn Elements,
        start: usize,
        end: usize,
    },
    /// A value as JSON writes it, which is also its text.
    Json(&'a [u8]),
    /// Known by its text alone, which is in the server's own spelling or in JSON.
    Spelled,
}

/// The elements of a column's lists.
pub trait Elements {
    fn get(&self, index: usize) -> Element<'_>;
}

#[derive(Clone, Copy)]
pub enum Element<'a> {
    Null,
    /// Valid UTF-8 without NUL.
    Text(&'a [u8]),
    Typed(Value<'a>),
}
