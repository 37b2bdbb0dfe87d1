//! `varchar(n)` and `char(n)`.

use super::{Declined, Encoded, ServerEncoding, field};

#[derive(Clone, Debug)]
pub struct Limited {
    chars: usize,
    is_padded: bool,
    encoding: ServerEncoding,
}

impl Limited {
    pub fn varying(chars: u32, encoding: ServerEncoding) -> Self {
        Self { chars: chars as usize, is_padded: false, encoding }
    }

    pub fn padded(chars: u32, encoding: ServerEncoding) -> Self {
        Self { is_padded: true, ..Self::varying(chars, encoding) }
    }

    #[inline(always)]
    pub fn takes_as_it_is(&self, text: &[u8]) -> bool {
        match self.is_padded {
            true => text.len() == self.chars && (text.len() == 1 || text.is_ascii()),
            false => text.len() <= self.chars,
        }
    }

    #[inline(always)]
    pub fn encode(&self, text: &[u8], out: &mut Vec<u8>) -> Encoded {
        if self.takes_as_it_is(text) { field::put_slice(text, out) } else { self.fit(text, out) }
    }

    /// The server drops spaces beyond the limit, and refuses anything else there.
    #[inline(never)]
    fn fit(&self, text: &[u8], out: &mut Vec<u8>) -> Encoded {
        let chars = match self.encoding {
            ServerEncoding::Bytes => text.len(),
            _ => text.iter().filter(|&byte| byte & 0xc0 != 0x80).count(),
        };
        let (kept, excess) = text.split_at(text.len() - chars.saturating_sub(self.chars));
        if excess.iter().any(|&byte| byte != b' ') {
            // Some encodings make one character of two.
            let may_shrink = self.encoding == ServerEncoding::Converted && !text.is_ascii();
            return Err(if may_shrink {
                Declined::Unsure
            } else {
                Declined::Invalid("is longer than the column allows")
            });
        }
        let padding = if self.is_padded { self.chars.saturating_sub(chars) } else { 0 };
        field::put_with(out, |out| {
            out.extend_from_slice(kept);
            out.resize(out.len() + padding, b' ');
            Ok(())
        })
    }
}
