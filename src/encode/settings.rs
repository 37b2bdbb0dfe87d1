use super::Zone;

/// What the encoders need to know about the server and the session.
#[derive(Clone, Debug)]
pub struct ValueSettings {
    /// As `server_version_num` gives it.
    pub server_version: i32,
    pub encoding: ServerEncoding,
    /// `IntervalStyle` is `sql_standard`, where a leading minus may cover every field.
    pub sql_standard_intervals: bool,
    /// An unquoted `NULL` in an array is a null, and not a word.
    pub array_nulls: bool,
    pub zone: Zone,
}

/// The newest server, with its stock settings, in UTC.
impl Default for ValueSettings {
    fn default() -> Self {
        Self {
            server_version: i32::MAX,
            encoding: ServerEncoding::Utf8,
            sql_standard_intervals: false,
            array_nulls: true,
            zone: Zone::utc(),
        }
    }
}

/// What the database does with the UTF-8 that it is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServerEncoding {
    Utf8,
    /// `SQL_ASCII`: it keeps the bytes, and counts each as a character.
    Bytes,
    /// It converts them to another encoding.
    Converted,
}
