//! Steps through the members of the object on one line.

use std::borrow::Cow;

use crate::format::json;
use crate::model::{Error, quote_value};

/// Python writes these for floats, though JSON has no such values.
const FLOAT_WORDS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];

/// A value as the line writes it.
#[derive(Clone, Copy, Default)]
pub struct Written<'a> {
    /// Empty for a key that the line lacks.
    pub json: &'a [u8],
    pub has_escapes: bool,
}

impl Written<'_> {
    #[inline(always)]
    pub fn is_null(self) -> bool {
        matches!(self.json, [] | [b'n', ..])
    }
}

/// Each step gives `None` if the line is broken there.
pub struct Members<'a> {
    text: &'a [u8],
    at: usize,
    pub is_done: bool,
}

impl<'a> Members<'a> {
    #[inline(always)]
    pub fn new(text: &'a [u8]) -> Option<Self> {
        let at = json::skip_blanks(text, 1);
        text.starts_with(b"{").then_some(Self { text, at, is_done: text.get(at..) == Some(b"}") })
    }

    /// Passes the next key if it is written exactly as `key_and_colon`.
    #[inline(always)]
    pub fn eat_key(&mut self, key_and_colon: &[u8]) -> bool {
        let is_next = self.text.get(self.at..self.at + key_and_colon.len()) == Some(key_and_colon);
        self.at += if is_next { key_and_colon.len() } else { 0 };
        is_next
    }

    pub fn key(&mut self) -> Option<Cow<'a, [u8]>> {
        (*self.text.get(self.at)? == b'"').then_some(())?;
        let (end, has_escapes) = json::string_end(self.text, self.at)?;
        let written = &self.text[self.at + 1..end - 1];
        self.at = json::skip_blanks(self.text, end) + 1;
        (*self.text.get(self.at - 1)? == b':').then_some(())?;
        if !has_escapes {
            return Some(Cow::Borrowed(written));
        }
        let mut key = Vec::new();
        json::unescape(written, &mut key).ok().map(|()| Cow::Owned(key))
    }

    /// Also passes the comma or the brace after it.
    #[inline(always)]
    pub fn value(&mut self) -> Option<Written<'a>> {
        let (text, start) = (self.text, json::skip_blanks(self.text, self.at));
        let (end, has_escapes) = match text.get(start)? {
            b'"' => json::string_end(text, start)?,
            _ => (json::value_end(text, start).or_else(|| float_word_end(text, start))?, false),
        };
        let after = json::skip_blanks(text, end);
        match text.get(after..)? {
            [b',', ..] => self.at = json::skip_blanks(text, after + 1),
            [b'}'] => self.is_done = true,
            _ => return None,
        }
        Some(Written { json: &text[start..end], has_escapes })
    }
}

#[cold]
fn float_word_end(text: &[u8], start: usize) -> Option<usize> {
    FLOAT_WORDS.iter().find(|word| text[start..].starts_with(word)).map(|word| start + word.len())
}

/// Says what is wrong with a line that [`Members`] can't step through.
#[cold]
pub fn syntax_error(text: &[u8]) -> Error {
    const RESHAPE: &str = "JSON Lines has one whole object on each line; jq -c '.[]' makes that of an array, \
                           and jq -c . of objects that span lines";
    let error = match serde_json::from_slice::<serde::de::IgnoredAny>(text) {
        _ if text.windows(3).any(|bytes| bytes == b"}\r{") => {
            Error::bad_data("the lines end in a lone carriage return")
                .with_hint("pipe it in: tr '\\r' '\\n' < FILE | pghaul load - --format jsonl ...")
        }
        _ if matches!(text, [b'#' | b'/' | b'`', ..]) => Error::bad_data("the line is not a JSON object")
            .with_hint("to skip such lines, pass --comment PREFIX"),
        _ if !text.starts_with(b"{") => Error::bad_data("the line is not a JSON object").with_hint(RESHAPE),
        Ok(_) => Error::bad_data("a key has an escape that PostgreSQL can't store"),
        Err(cause) if cause.is_eof() => {
            Error::bad_data("the line ends inside a JSON object").with_hint(RESHAPE)
        }
        Err(cause)
            if FLOAT_WORDS.iter().any(|word| {
                text.get(cause.column().saturating_sub(1)..).is_some_and(|rest| rest.starts_with(word))
            }) =>
        {
            Error::bad_data("an object or an array holds NaN or Infinity, which JSON doesn't have")
                .with_hint("have the program that writes the file put null or a string there")
        }
        Err(cause) => {
            let cause = cause.to_string().replace("at line 1 column", "at byte");
            Error::bad_data(format!("the line is not valid JSON: {cause}"))
        }
    };
    error.with_detail(format!("the line reads {}", quote_value(text)))
}
