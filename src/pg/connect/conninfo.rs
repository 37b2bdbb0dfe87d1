//! libpq's two forms of connection string, as keywords and values.
//!
//! No error quotes the string: in a malformed one, any piece may belong to the password. The `url`
//! crate can't stand in here, since it refuses a list of hosts and reads `+` and `#` differently.

use percent_encoding::percent_decode_str;

use crate::model::{Error, Result};

type Pairs = Vec<(String, String)>;

/// The settings in the argument of `-d`.
pub(super) fn parse(text: &str) -> Result<Pairs> {
    match text.strip_prefix("postgresql://").or_else(|| text.strip_prefix("postgres://")) {
        Some(rest) => parse_url(rest),
        None if text.contains('=') => parse_pairs(text),
        None => Ok(vec![("dbname".into(), text.into())]),
    }
}

/// A string that `parse` reads as these settings.
pub(super) fn write(pairs: &Pairs) -> String {
    let quoted = |value: &str| value.replace('\\', "\\\\").replace('\'', "\\'");
    pairs.iter().map(|(keyword, value)| format!("{keyword}='{}' ", quoted(value))).collect()
}

fn parse_pairs(text: &str) -> Result<Pairs> {
    let malformed = |cause: &str| {
        Error::refused(format!("the connection string {cause}"))
            .with_hint("write it as key=value pairs, with single quotes around a value that has spaces")
    };
    let mut pairs = Vec::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let (keyword, value) = rest
            .split_once('=')
            .map(|(keyword, value)| (keyword.trim_ascii_end(), value.trim_ascii_start()))
            .filter(|(keyword, _)| !keyword.contains(|c: char| c.is_ascii_whitespace()))
            .ok_or_else(|| malformed("has a word with no \"=\" after it"))?;
        let quoted = value.strip_prefix('\'');
        let mut chars = quoted.unwrap_or(value).chars();
        let mut value = String::new();
        loop {
            match chars.next() {
                None if quoted.is_some() => return Err(malformed("has an unclosed quote")),
                None => break,
                Some('\'') if quoted.is_some() => break,
                Some(c) if quoted.is_none() && c.is_ascii_whitespace() => break,
                Some('\\') => value.extend(chars.next()),
                Some(c) => value.push(c),
            }
        }
        pairs.push((keyword.into(), value));
        rest = chars.as_str().trim_ascii_start();
    }
    Ok(pairs)
}

/// `[user[:password]@][host][:port][,...][/dbname][?key=value[&...]]`
fn parse_url(text: &str) -> Result<Pairs> {
    let (login, rest) = text.split_once('@').filter(|(login, _)| !login.contains('/')).unwrap_or(("", text));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    // libpq would take part of such a password for the host, port or database, and print it.
    if rest.contains('@') {
        return Err(malformed_url("has an \"@\" in its host or database"));
    }
    let (addresses, dbname) = rest.split_once('/').unwrap_or((rest, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = addresses.split(',').map(split_address).collect::<Result<_>>()?;
    let (hosts, ports) = (hosts.join(","), ports.join(","));

    let mut pairs = Vec::new();
    let parts =
        [("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", dbname)];
    for (keyword, value) in parts.into_iter().filter(|(_, value)| !value.is_empty()) {
        pairs.push((keyword.into(), decode(value)?));
    }
    for parameter in query.split_terminator('&') {
        let (keyword, value) = parameter
            .split_once('=')
            .filter(|(_, value)| !value.contains('='))
            .ok_or_else(|| malformed_url("has a parameter that is not of the form key=value"))?;
        pairs.push(match (keyword, value) {
            // JDBC's spelling.
            ("ssl", "true") => ("sslmode".into(), "require".into()),
            _ => (decode(keyword)?, decode(value)?),
        });
    }
    Ok(pairs)
}

fn split_address(address: &str) -> Result<(&str, &str)> {
    let Some(bracketed) = address.strip_prefix('[') else {
        return Ok(address.split_once(':').unwrap_or((address, "")));
    };
    bracketed
        .split_once("]:")
        .or_else(|| Some((bracketed.strip_suffix(']')?, "")))
        .filter(|(host, _)| !host.is_empty())
        .ok_or_else(|| malformed_url("has a malformed IPv6 address"))
}

fn decode(text: &str) -> Result<String> {
    let is_escape = |after: &str| after.get(..2).is_some_and(|digits| hex::decode(digits).is_ok());
    if !text.split('%').skip(1).all(is_escape) {
        return Err(malformed_url("has a \"%\" without two hexadecimal digits"));
    }
    match percent_decode_str(text).decode_utf8() {
        Ok(decoded) if !decoded.contains('\0') => Ok(decoded.into_owned()),
        _ => Err(malformed_url("has an escape that is not UTF-8 text")),
    }
}

fn malformed_url(cause: &str) -> Error {
    Error::refused(format!("the connection URL {cause}"))
        .with_hint("inside a name or a password, write @ as %40, / as %2F, = as %3D, & as %26 and % as %25")
}
