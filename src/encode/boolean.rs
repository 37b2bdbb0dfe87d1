use super::{Declined, Encoded, Out, field, scanner};

#[inline(always)]
pub fn encode(text: &[u8], out: &mut impl Out) -> Encoded {
    let value = match text {
        b"t" | b"1" | b"true" => true,
        b"f" | b"0" | b"false" => false,
        _ => parse(text).ok_or(Declined::Invalid("is not true or false"))?,
    };
    field::put([u8::from(value)], out)
}

/// The server takes any start of a word that leaves no doubt.
fn parse(text: &[u8]) -> Option<bool> {
    let text = scanner::trim(text);
    let starts =
        |word: &str| word.as_bytes().get(..text.len()).is_some_and(|it| it.eq_ignore_ascii_case(text));
    let is_true = ["true", "yes", "on", "1"].into_iter().any(starts);
    let is_false = ["false", "no", "off", "0"].into_iter().any(starts);
    (is_true != is_false).then_some(is_true)
}
