//! `json` and `jsonb` travel as text. Checking the syntax here gives a bad row a good message, and
//! spares the server an aborted COPY.

use super::{Declined, Encoded, field};
use crate::format::json;

const JSONB_VERSION: u8 = 1;

pub fn encode_json(text: &[u8], out: &mut Vec<u8>) -> Encoded {
    check(text)?;
    field::put_slice(text, out)
}

pub fn encode_jsonb(text: &[u8], out: &mut Vec<u8>) -> Encoded {
    check(text)?;
    field::put_with(out, |out| {
        out.push(JSONB_VERSION);
        out.extend_from_slice(text);
        Ok(())
    })
}

fn check(text: &[u8]) -> Encoded {
    if json::is_valid(text) { Ok(()) } else { Err(Declined::Invalid("is not valid JSON")) }
}
