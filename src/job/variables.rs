//! `${NAME}` in a job file's strings.

/// Gives the reason if a variable can't be put in. In SQL, a value stays a value: inside quotes it is
/// escaped, and outside them it must be a single word or number.
pub fn expand(text: &str, is_sql: bool, look_up: &dyn Fn(&str) -> Option<String>) -> Result<String, String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        expanded.push_str(before);
        if before.ends_with('$') {
            // $${ is a plain ${.
            expanded.push('{');
            rest = after;
            continue;
        }
        let (name, after) = after.split_once('}').ok_or("${ is not closed")?;
        let value = look_up(name).ok_or_else(|| format!("the variable {name} is not set"))?;
        let is_word = !value.is_empty() && value.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.');
        let is_negative = value.strip_prefix('-').is_some_and(|digits| {
            !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit() || b == b'.')
        });
        match sql_context(&expanded) {
            _ if !is_sql || is_word => expanded.push_str(&value),
            Context::Quoted(quote) => expanded.push_str(&value.replace(quote, &format!("{quote}{quote}"))),
            // In brackets, since after a minus its own would start a comment.
            Context::Code if is_negative => expanded.extend(["(", &value, ")"]),
            Context::Unknown => {
                return Err(format!(
                    "the value of {name} is not one word, and can't be quoted safely in a comment, or after /*, $ or E'"
                ));
            }
            Context::Code => {
                return Err(format!(
                    "the value of {name} is not one word, so it must stand in plain quotes: '${{{name}}}'"
                ));
            }
        }
        rest = after;
    }
    Ok(expanded + rest)
}

enum Context {
    /// Doubling this character is all the escaping that is needed.
    Quoted(char),
    Code,
    Unknown,
}

/// Where `sql` ends. After a construct with other rules for quotes, that isn't known for sure.
fn sql_context(sql: &str) -> Context {
    let mut rest = sql;
    while let Some(at) = rest.find(['\'', '"', '-', '/', '$']) {
        let (before, from) = rest.split_at(at);
        let closing = match from.as_bytes() {
            [b'\'', ..]
                if before.ends_with(['e', 'E']) && !before[..at - 1].ends_with(char::is_alphanumeric) =>
            {
                return Context::Unknown;
            }
            [b'/', b'*', ..] | [b'$', ..] => return Context::Unknown,
            [b'-', b'-', ..] => '\n',
            [quote @ (b'\'' | b'"'), ..] => char::from(*quote),
            _ => {
                rest = &from[1..];
                continue;
            }
        };
        match from[1..].split_once(closing) {
            Some((_, after)) => rest = after,
            None if closing == '\n' => return Context::Unknown,
            None => return Context::Quoted(closing),
        }
    }
    Context::Code
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_never_becomes_sql() {
        let look_up = |name: &str| {
            [("DAY", "20240314"), ("LOW", "-1.5"), ("WHO", "O'Neil; --")]
                .iter()
                .find(|v| v.0 == name)
                .map(|v| v.1.to_owned())
        };
        for (text, is_sql, expected) in [
            ("feeds/${WHO}-${DAY}.csv", false, Some("feeds/O'Neil; ---20240314.csv")),
            ("$${DAY}", false, Some("${DAY}")),
            (
                "day = ${DAY} and who = '${WHO}' or a = 'it''s ${WHO}'",
                true,
                Some("day = 20240314 and who = 'O''Neil; --' or a = 'it''s O''Neil; --'"),
            ),
            ("n = 1 -${LOW}", true, Some("n = 1 -(-1.5)")),
            ("who = ${WHO}", true, None),
            ("-- isn't\nwho = ${WHO}", true, None),
            ("who = E'${WHO}'", true, None),
            ("${UNSET}", false, None),
        ] {
            assert_eq!(expand(text, is_sql, &look_up).ok().as_deref(), expected, "{text}");
        }
    }
}
