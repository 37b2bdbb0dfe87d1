//! `pghaul generate`: files that are made from the command line's definition.

use clap::{Arg, Command, ValueEnum};
use clap_complete::Shell;

use super::{Report, definition};
use crate::model::Error;

const MAN_PAGE_END: &str = "\
.SH EXIT STATUS
.nf
0    everything loaded
1    bad usage, or refused before any write
2    no connection
3    the load failed
4    loaded, with rejected rows
130  interrupted by Ctrl-C or SIGTERM
.fi
.SH ENVIRONMENT
PGHOST, PGPORT, PGUSER, PGDATABASE, PGPASSWORD, PGSERVICE, PGSSLMODE and the other variables of libpq work as in psql.
AWS_* and GOOGLE_* variables give the credentials of object stores. Temporary files go to TMPDIR.
";

#[derive(clap::Args)]
pub struct Arguments {
    /// What to print
    #[arg(value_enum)]
    what: Product,
}

#[derive(Clone, Copy, ValueEnum)]
enum Product {
    Bash,
    Zsh,
    Fish,
    Man,
    Markdown,
}

pub fn run(arguments: Arguments) -> Report {
    let mut bytes = Vec::new();
    let mut complete = |shell: Shell| clap_complete::generate(shell, &mut definition(), "pghaul", &mut bytes);
    match arguments.what {
        Product::Bash => complete(Shell::Bash),
        Product::Zsh => complete(Shell::Zsh),
        Product::Fish => complete(Shell::Fish),
        Product::Markdown => bytes = markdown().into_bytes(),
        Product::Man => {
            if let Err(cause) = man_page(&mut bytes) {
                return Report::failed(Error::io("write the man page", cause));
            }
        }
    }
    let output = String::from_utf8_lossy(&bytes).lines().map(|line| line.replace('\t', "    ")).collect();
    Report { output, ..Report::default() }
}

/// The commands that take no further command, with their whole names.
fn leaves(command: &Command, name: &str) -> Vec<(String, Command)> {
    let named = command.get_subcommands().map(|command| (format!("{name} {}", command.get_name()), command));
    named
        .flat_map(|(name, command)| {
            if command.has_subcommands() { leaves(command, &name) } else { vec![(name, command.clone())] }
        })
        .collect()
}

/// One page, with the flags of every command.
fn man_page(out: &mut Vec<u8>) -> std::io::Result<()> {
    let top = definition();
    let page = clap_mangen::Man::new(top.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    out.extend_from_slice(
        format!(".SH EXAMPLES\n.nf\n{}\n.fi\n", super::EXAMPLES.trim_start_matches("Examples:\n")).as_bytes(),
    );
    page.render_options_section(out)?;
    for (name, command) in leaves(&top, "pghaul") {
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        let mut options = Vec::new();
        clap_mangen::Man::new(command.disable_help_flag(true)).render_options_section(&mut options)?;
        let options = String::from_utf8_lossy(&options).replace(".SH ", ".SS ");
        out.extend_from_slice(format!(".SH \"{}\"\n{about}.\n{options}", name.to_uppercase()).as_bytes());
    }
    out.extend_from_slice(MAN_PAGE_END.as_bytes());
    Ok(())
}

fn markdown() -> String {
    let top = definition();
    let mut text = String::from("# Flag reference\n\n`pghaul generate markdown` writes this page.\n");
    let commands = leaves(&top, "pghaul");
    let load_flags: Vec<String> =
        commands.iter().take(1).flat_map(|(_, load)| load.get_arguments().map(row)).collect();
    for (index, (name, command)) in commands.iter().enumerate() {
        text += &format!(
            "\n## {name}\n\n{}.\n",
            command.get_about().map(ToString::to_string).unwrap_or_default()
        );
        let (shared, own): (Vec<&Arg>, Vec<&Arg>) =
            command.get_arguments().partition(|flag| index > 0 && load_flags.contains(&row(flag)));
        text += &tables(&own);
        if !shared.is_empty() {
            let names: Vec<String> =
                shared.iter().filter_map(|flag| Some(format!("`--{}`", flag.get_long()?))).collect();
            text += &format!("\nAs for `pghaul load`: {}.\n", names.join(", "));
        }
    }
    text + "\n## Every command\n" + &tables(&top.get_arguments().collect::<Vec<_>>())
}

fn tables(flags: &[&Arg]) -> String {
    let table = |group: &[&Arg]| {
        let heading = group.first().and_then(|flag| flag.get_help_heading()).unwrap_or("Argument");
        format!(
            "\n| {heading} | Meaning |\n|---|---|\n{}",
            group.iter().map(|flag| row(flag)).collect::<String>()
        )
    };
    flags.chunk_by(|a, b| a.get_help_heading() == b.get_help_heading()).map(table).collect()
}

fn row(flag: &Arg) -> String {
    let takes_value = flag.get_action().takes_values();
    let choices: Vec<String> =
        flag.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
    let value = match flag.get_value_names().and_then(|names| names.first()) {
        _ if !takes_value => None,
        _ if !choices.is_empty() => Some(choices.join("|")),
        name => name.map(ToString::to_string),
    };
    let parts = [
        flag.get_short().map(|short| format!("-{short},")),
        flag.get_long().map(|long| format!("--{long}")),
        value,
    ];
    let usage = parts.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let mut help = flag.get_help().map(ToString::to_string).unwrap_or_default();
    if let Some(default) = flag.get_default_values().first().filter(|_| takes_value) {
        help += &format!(" [default: {}]", default.display());
    }
    format!("| `{}` | {} |\n", usage.replace('|', "\\|"), help.replace('\\', "\\\\").replace('|', "\\|"))
}
