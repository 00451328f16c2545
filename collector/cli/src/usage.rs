//! From the words of the command line to a command, or to one line that says what is wrong with them.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use mstx_views::wording::safe;

use crate::recording::config;
use crate::{Cli, msprof};

/// Parses the command line, with the options of its config file. Exits after showing help or the version.
pub fn parse(mut words: Vec<OsString>) -> anyhow::Result<Cli> {
    let mut cli = Cli::command();
    if words.get(1).is_some_and(|word| cli.find_subcommand(word).is_none() && msprof::starts_with(word)) {
        words.insert(1, "collect".into());
    }
    let mut matches = match_words(&mut cli, &words)?;
    if let Some((name, given)) = matches.subcommand()
        && let Ok(Some(path)) = given.try_get_one::<PathBuf>("config")
        && let Some(command) = cli.find_subcommand(name)
    {
        let place = format!("--config {}", path.display());
        words.splice(2..2, config::options(path, command, given).context(place.clone())?);
        matches = match_words(&mut cli, &words).context(place)?;
    }
    Ok(Cli::from_arg_matches(&matches)?)
}

/// Parses one of a list of choices. Each has a name, a line of help that may be empty, and a value.
pub fn choices<T: Clone + Send + Sync + 'static>(
    list: impl IntoIterator<Item = (&'static str, &'static str, T)>,
) -> impl TypedValueParser<Value = T> {
    let list: Vec<_> = list.into_iter().collect();
    let names = list.iter().map(|&(name, help, _)| match help {
        "" => PossibleValue::new(name),
        _ => PossibleValue::new(name).help(help),
    });
    PossibleValuesParser::new(names)
        .map(move |name| list.iter().find(|it| it.0 == name).expect("clap checked the name").2.clone())
}

fn match_words(cli: &mut clap::Command, words: &[OsString]) -> anyhow::Result<ArgMatches> {
    cli.try_get_matches_from_mut(words).map_err(|error| {
        if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
            error.exit();
        }
        let command = words.get(1).and_then(|word| cli.find_subcommand(word));
        let name = command.map(|command| format!(" {}", command.get_name())).unwrap_or_default();
        anyhow!("{}; see `mstx{name} --help`", one_line(error))
    })
}

/// The cause and the tips, without the usage.
fn one_line(mut error: clap::Error) -> String {
    error.remove(ContextKind::Usage);
    if error.kind() == ErrorKind::UnknownArgument {
        // Its tip on `--` is for file names that start with a dash, and misleads after a typo.
        error.remove(ContextKind::Suggested);
    }
    // Escaped first, since rendering would silently strip a terminal's escapes from what the user typed.
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidValue, ContextKind::InvalidSubcommand] {
        if let Some(ContextValue::String(text)) = error.get(kind) {
            error.insert(kind, ContextValue::String(safe(text).into_owned()));
        }
    }
    let text = error.to_string();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n");
    let joined = |paragraph: &str| paragraph.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    paragraphs
        .filter(|text| !text.starts_with("For more information"))
        .map(joined)
        .collect::<Vec<_>>()
        .join("; ")
}
