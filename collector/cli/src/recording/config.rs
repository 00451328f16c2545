//! `--config`: a TOML file whose keys are the names of options.
//!
//! Its entries become words of the command line, so both accept and refuse exactly the same.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{anyhow, bail, ensure};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use toml::{Table, Value};

const MAX_BYTES: u64 = 1 << 20;

/// The file's options, less those that the command line has `given` or contradicted.
pub fn options(path: &Path, command: &Command, given: &ArgMatches) -> anyhow::Result<Vec<OsString>> {
    let is_given =
        |option: &&Arg| given.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine);
    let excludes = |one: &Arg, other: &Arg| command.get_arg_conflicts_with(one).contains(&other);
    let (mut words, mut names) = (Vec::new(), HashSet::new());
    for (key, value) in read(path)? {
        let name = key.replace('_', "-");
        ensure!(names.insert(name.clone()), "'{name}' is set twice; keep one");
        let Some(option) = keys(command).find_map(|(key, option)| (key == name).then_some(option)) else {
            let known = keys(command).filter(|(_, option)| !option.is_hide_set()).map(|(key, _)| key);
            bail!("unknown key '{key}'; the keys are {}", known.collect::<Vec<_>>().join(", "));
        };
        let word = match (option.get_action().takes_values(), value) {
            (false, Value::Boolean(is_on)) => is_on.then(|| format!("--{name}")),
            (false, _) => bail!("'{key}' takes true or false"),
            (true, Value::Array(items)) if items.is_empty() => None,
            (true, value) => Some(format!("--{name}={}", spelling(&key, value)?)),
        };
        let overrules = |flag: &Arg| flag == option || excludes(flag, option) || excludes(option, flag);
        if !command.get_arguments().filter(is_given).any(overrules) {
            words.extend(word.map(OsString::from));
        }
    }
    Ok(words)
}

fn keys(command: &Command) -> impl Iterator<Item = (&str, &Arg)> {
    let options = command.get_arguments().filter_map(|option| Some((option.get_long()?, option)));
    options.filter(|(name, _)| !["config", "help"].contains(name))
}

fn read(path: &Path) -> anyhow::Result<Table> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is over 1 MiB; expected a few lines of TOML");
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "it is not Unicode text; save it as UTF-8");
    text.parse().map_err(|error: toml::de::Error| {
        let line = 1 + text
            .bytes()
            .take(error.span().map_or(0, |span| span.start))
            .filter(|&byte| byte == b'\n')
            .count();
        anyhow!("line {line}: {}; expected TOML, such as duration = \"2m\"", error.message().trim())
    })
}

/// A value as it is written after its option.
fn spelling(key: &str, value: Value) -> anyhow::Result<String> {
    Ok(match value {
        Value::String(text) => {
            ensure!(!text.contains('\0'), "'{key}' cannot hold a NUL character");
            text
        }
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Array(items) => {
            items.into_iter().map(|item| spelling(key, item)).collect::<Result<Vec<_>, _>>()?.join(",")
        }
        other => bail!("'{key}' takes a string, a number or a list, not a {}", other.type_str()),
    })
}
