/// One field of a record, as a format hands it to the mapping stage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    Null,
    /// Valid UTF-8 without NUL, with the format's quotes and escapes removed.
    Text(&'a [u8]),
}
