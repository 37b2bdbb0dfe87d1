//! Stepping through a value's text, for the spellings that have no fixed layout.

use super::digits;

/// C's `isspace`, which the server's parsers use.
pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

pub fn trim(text: &[u8]) -> &[u8] {
    let start = text.iter().position(|&byte| !is_blank(byte)).unwrap_or(text.len());
    let end = text.iter().rposition(|&byte| !is_blank(byte)).map_or(start, |last| last + 1);
    &text[start..end]
}

pub fn is_any_of(text: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
pub struct Scanner<'a>(pub &'a [u8]);

impl<'a> Scanner<'a> {
    #[inline]
    pub fn is_done(self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn peek(self) -> Option<u8> {
        self.0.first().copied()
    }

    #[inline]
    pub fn take(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        self.peek() == Some(byte) && self.take().is_some()
    }

    #[inline]
    pub fn require(&mut self, byte: u8) -> Option<()> {
        self.eat(byte).then_some(())
    }

    #[inline]
    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let end = self.0.iter().position(|&byte| !wanted(byte)).unwrap_or(self.0.len());
        let (taken, rest) = self.0.split_at(end);
        self.0 = rest;
        taken
    }

    /// Whether there were any.
    #[inline]
    pub fn skip_spaces(&mut self) -> bool {
        !self.take_while(|byte| byte == b' ').is_empty()
    }

    #[inline]
    pub fn digits(&mut self) -> &'a [u8] {
        self.take_while(|byte| byte.is_ascii_digit())
    }

    #[inline]
    pub fn letters(&mut self) -> &'a [u8] {
        self.take_while(|byte| byte.is_ascii_alphabetic())
    }

    /// A run of 1 to `max_digits` digits, which is at most 9.
    #[inline]
    pub fn number(&mut self, max_digits: usize) -> Option<u32> {
        let run = self.digits();
        digits::value(run).filter(|_| run.len() <= max_digits).map(|value| value as u32)
    }

    /// Takes a sign if there is one, and says whether it was a minus.
    #[inline]
    pub fn minus(&mut self) -> bool {
        !self.eat(b'+') && self.eat(b'-')
    }
}
