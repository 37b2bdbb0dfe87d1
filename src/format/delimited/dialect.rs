use crate::format::Filler;
use crate::model::{Error, Result};
use crate::options::{Format, Quote, ReadingOptions};

pub const BOM: &[u8] = "\u{feff}".as_bytes();

/// The characters that give a file its structure.
#[derive(Clone, Debug)]
pub struct Dialect {
    pub delimiter: u8,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    /// COPY's text format: more escapes, and an empty field is an empty string.
    pub is_copy_text: bool,
    /// A space follows each delimiter.
    pub is_padded: bool,
    pub comment: Option<Vec<u8>>,
    /// A CR without LF ends a line. Formats that don't quote a CR inside a value have it so only
    /// where no LF is in sight.
    pub lone_cr_ends_line: bool,
}

impl Dialect {
    /// The dialect as the options give it, with a usual delimiter unless they name one.
    pub fn given(
        format: Format,
        options: &ReadingOptions,
        extension: Option<&str>,
        head: &[u8],
    ) -> Result<Self> {
        let is_copy_text = format == Format::Text;
        let has_tabs = format != Format::Csv || matches!(extension, Some("tsv" | "tab"));
        let quote = match options.quote {
            Some(Quote::Char(quote)) => Some(quote),
            None if !is_copy_text => Some(b'"'),
            _ => None,
        };
        // COPY's own default is to escape a quote with a quote, which needs no option here.
        let escape = options.escape.or(is_copy_text.then_some(b'\\')).filter(|escape| Some(*escape) != quote);
        let delimiter = options.delimiter.unwrap_or(if has_tabs { b'\t' } else { b',' });
        if [quote, escape].contains(&Some(delimiter)) {
            return Err(Error::refused("the delimiter must differ from the quote and the escape"));
        }
        if [quote, escape, Some(delimiter)].into_iter().flatten().any(|byte| !(1..128).contains(&byte)) {
            return Err(Error::refused("the delimiter, the quote and the escape must be ASCII characters"));
        }
        Ok(Self {
            delimiter,
            quote,
            escape,
            is_copy_text,
            is_padded: false,
            comment: options.comment.clone().filter(|prefix| !prefix.is_empty()).map(String::into_bytes),
            lone_cr_ends_line: (quote.is_some() && escape.is_none()) || memchr::memchr(b'\n', head).is_none(),
        })
    }

    /// Where the line around `from` ends, and where the next one starts. `None` if `data` ends first.
    #[inline(never)]
    pub fn line_end(&self, data: &[u8], from: usize) -> Option<(usize, usize)> {
        let rest = data.get(from..)?;
        let cr = if self.lone_cr_ends_line { b'\r' } else { b'\n' };
        let found = from + memchr::memchr2(b'\n', cr, rest)?;
        Some(around_line_break(data, from, found))
    }

    pub fn delimiter_name(&self) -> String {
        match self.delimiter {
            b',' => "commas".to_owned(),
            b';' => "semicolons".to_owned(),
            b'\t' => "tabs".to_owned(),
            b'|' => "pipes".to_owned(),
            other => format!("{:?}", char::from(other)),
        }
    }

    /// What a program that quotes every field writes for an empty row.
    #[inline]
    fn is_quoted_empty_row(&self, row: &[u8]) -> bool {
        self.quote.is_some_and(|quote| {
            row.starts_with(&[quote; 2])
                && row.split(|&byte| byte == self.delimiter).all(|field| field == [quote; 2])
        })
    }

    /// Only delimiters and blanks.
    #[inline]
    pub fn is_empty_row(&self, row: &[u8]) -> bool {
        row.iter().all(|&byte| byte == self.delimiter || byte == b' ' || byte == b'\t')
    }
}

/// Widens the CR or LF at `found` to a CRLF, and gives its start and end.
#[inline]
pub fn around_line_break(data: &[u8], line_start: usize, found: usize) -> (usize, usize) {
    match data.get(found) {
        Some(b'\r') if data.get(found + 1) == Some(&b'\n') => (found, found + 2),
        Some(b'\n') if found > line_start && data.get(found - 1) == Some(&b'\r') => (found - 1, found + 1),
        _ => (found, found + 1),
    }
}

/// All that is settled about one input before its records are read.
#[derive(Clone, Debug)]
pub struct Layout {
    pub dialect: Dialect,
    /// The fields that hold values.
    pub width: usize,
    /// Fields after those, which are always empty: trailing delimiters.
    pub spare: usize,
    /// The header as it stands in the input, to know it again further down.
    pub header_row: Option<Vec<u8>>,
    /// Whether fillers are skipped.
    pub is_tolerant: bool,
    /// A row of `""` is a filler too, since COPY wouldn't take it for some column's type.
    pub skips_quoted_empty: bool,
    /// The name of the encoding that the bytes were read in.
    pub encoding: &'static str,
    /// Set for S3 Inventory's CSV: the field that holds the key.
    pub inventory_key: Option<usize>,
}

impl Layout {
    /// The cutter and the parser both ask this, so that they count the same records.
    #[inline(always)]
    pub fn filler(&self, row: &[u8]) -> Option<Filler> {
        if !self.is_tolerant || self.is_one_column() {
            None
        } else if self.dialect.is_empty_row(row) && (row.is_empty() || !self.dialect.is_copy_text)
            || self.skips_quoted_empty && self.dialect.is_quoted_empty_row(row)
        {
            Some(Filler::Empty)
        } else {
            self.repeats_header(row).then_some(Filler::RepeatedHeader)
        }
    }

    /// There, a blank line is a NULL, and a value may equal the header.
    #[inline]
    pub fn is_one_column(&self) -> bool {
        self.width + self.spare == 1
    }

    #[inline]
    pub fn repeats_header(&self, row: &[u8]) -> bool {
        self.header_row.as_deref().is_some_and(|header| row.strip_prefix(BOM).unwrap_or(row) == header)
    }
}
