//! The recommended `pghaul load` command. It is safe to paste into a shell, and holds no secret.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use clap::{ArgMatches, Args, Command, FromArgMatches, parser::ValueSource};

use crate::bench::{Comparison, Strategy};
use crate::model::{printable, shell_word};
use crate::options::{ReadingOptions, RejectOptions, ShapingOptions};
use crate::pg::connect::ConnectOptions;
use crate::source::Origin;

/// The reading and shaping flags as the user gave them, each as words of a shell. It defines no flag.
pub struct GivenFlags(Vec<String>);

impl GivenFlags {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromArgMatches for GivenFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let shared = ShapingOptions::augment_args(ReadingOptions::augment_args(Command::new("load")));
        let mut given = Vec::new();
        let rejects = RejectOptions::augment_args(Command::new("load"));
        let budget = rejects.get_arguments().filter(|flag| flag.get_id() == "max_rejects");
        for flag in shared.get_arguments().chain(budget) {
            let (id, name) = (flag.get_id().as_str(), format!("--{}", flag.get_long().unwrap_or_default()));
            if matches.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            for values in matches.get_raw_occurrences(id).into_iter().flatten() {
                let value = values.collect::<Vec<_>>().join(OsStr::new(","));
                given.push(if flag.get_action().takes_values() {
                    with_value(&name, value)
                } else {
                    name.clone()
                });
            }
        }
        Ok(Self(given))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

impl Args for GivenFlags {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

pub struct Load<'a> {
    pub inputs: &'a [OsString],
    pub table: Option<&'a str>,
    pub given: &'a GivenFlags,
}

impl Load<'_> {
    /// Adds to the comparison's notes what has to be filled in.
    pub fn command(&self, connection: &ConnectOptions, comparison: &mut Comparison) -> String {
        let Comparison { strategies, recommended, notes, .. } = comparison;
        let tried_workers =
            strategies.iter().any(|standing| matches!(standing.strategy, Strategy::ParallelCopy { .. }));
        let mut words = vec!["pghaul load".to_owned()];
        // The shell refuses to run the command until such a variable is set.
        let mut variable = |name: &str, what: &str| {
            notes.push(format!("{what} may hold a secret, so the command takes it from ${name}"));
            format!("\"${{{name}:?}}\"")
        };
        for (number, input) in (1..).zip(self.inputs) {
            let (text, shown) = (input.to_string_lossy(), Origin::new(input).to_string());
            words.push(match &*text {
                "-" => "-".to_owned(),
                _ if shown != text || text.contains("://") && text.contains(['@', '?']) => {
                    variable(&format!("URL{number}"), &format!("input {number}"))
                }
                _ if text.starts_with('-') => format!("./{}", word(input)),
                _ => word(input),
            });
        }
        words.push(self.table.map_or("FILE -t TABLE".to_owned(), |table| with_value("-t", table)));
        words.extend(self.given.0.iter().cloned());
        words.extend(match recommended {
            Strategy::ParallelCopy { jobs } => Some(format!("-j {jobs}")),
            Strategy::RebuildIndexes { jobs } => Some(format!("-j {jobs} --rebuild-indexes")),
            _ => tried_workers.then(|| "-1".to_owned()),
        });

        let ConnectOptions { host, port, username, dbname, password, .. } = connection;
        for (flag, name, value) in [
            ("-h", "HOST", host),
            ("-p", "PORT", port),
            ("-U", "ROLE", username),
            ("-d", "CONNECTION", dbname),
        ] {
            words.extend(value.as_ref().map(|value| match may_hold_password(value) {
                true => {
                    format!("{flag} {}", variable(&format!("DB_{name}"), &format!("the value of {flag}")))
                }
                false => with_value(flag, value),
            }));
        }
        words.extend(password.then(|| "-W".to_owned()));
        words.join(" ")
    }
}

/// In a URL, even a keyword may be percent-encoded.
fn may_hold_password(setting: &str) -> bool {
    let Some((_, url)) = setting.split_once("://") else { return setting.contains("password") };
    url.contains("password")
        || url.contains('%')
        || url.rsplit_once('@').is_some_and(|(login, _)| login.contains(':'))
}

fn with_value(flag: &str, value: impl AsRef<OsStr>) -> String {
    let separator = if value.as_ref().as_bytes().starts_with(b"-") { '=' } else { ' ' };
    format!("{flag}{separator}{}", word(value.as_ref()))
}

/// What a terminal can't show, such as a tab, is written as `$'\x09'`.
fn word(text: &OsStr) -> String {
    if let Some(text) = text.to_str().filter(|text| printable(text) == *text) {
        return shell_word(text);
    }
    let spell = |&byte: &u8| match byte {
        b' '..=b'~' if !b"'\\!".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    format!("$'{}'", text.as_bytes().iter().map(spell).collect::<String>())
}
