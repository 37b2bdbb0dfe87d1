//! How values, names and numbers stand in messages.

use std::borrow::Cow;

/// Enough to recognise a value, and short enough to keep a message on a line or two.
const SHOWN_CHARS: usize = 60;

/// Spells out control and text-direction characters, so that text from a file or a server can't
/// act on a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if acts(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    Cow::Owned(shown)
}

/// A value in double quotes, shortened.
pub fn quote_value(value: impl AsRef<[u8]>) -> String {
    let value = value.as_ref();
    let head = String::from_utf8_lossy(&value[..value.len().min(4 * (SHOWN_CHARS + 1))]);
    match head.char_indices().nth(SHOWN_CHARS) {
        Some((end, _)) => format!("\"{}...\"", &head[..end]),
        None => format!("\"{head}\""),
    }
}

/// An argument for a suggested command, safe to paste into a shell.
pub fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-=./:@".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', "'\\''")) }
}

/// `1,234,567`
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// `1 row`, `2,000 rows`
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&name, &candidate.to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_cannot_reach_a_terminal() {
        assert_eq!(printable("a\x1b[2Jb\n\u{9b}é\u{202e}"), "a\\u{1b}[2Jb\\n\\u{9b}é\\u{202e}");
    }

    #[test]
    fn long_values_are_cut_between_characters() {
        assert_eq!(quote_value("é".repeat(500)), format!("\"{}...\"", "é".repeat(60)));
    }

    #[test]
    fn only_a_close_name_is_suggested() {
        assert_eq!(nearest("nmae", ["id", "name", "born"]), Some("name"));
        assert_eq!(nearest("zip", ["id", "name", "born"]), None);
    }
}
