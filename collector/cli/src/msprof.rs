//! msprof's spelling of `collect`, so that a script keeps working when the word `msprof` becomes `mstx`.

mod device;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::process::ExitCode;

use anyhow::bail;
use clap::builder::{OsStringValueParser, TypedValueParser};

use crate::say;

/// The foot of `mstx --help`.
pub const HELP: &str = "As with msprof, `mstx --mstx=on [OPTIONS] PROGRAM...` is `mstx collect`.";

/// Whether a command line that starts with this word, which is no subcommand, is in msprof's spelling.
pub fn starts_with(word: &OsStr) -> bool {
    let is_program = || {
        let path = std::env::var_os("PATH").unwrap_or_default();
        word.as_bytes().contains(&b'/')
            || std::env::split_paths(&path).any(|folder| folder.join(word).is_file())
    };
    !["help", "--help", "--version"].iter().any(|own| word == *own)
        && (word.as_bytes().starts_with(b"--") || is_program())
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Switch {
    On,
    Off,
}

/// Which of msprof's files to write.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Files {
    /// All of them
    Text,
    /// Only the database
    Db,
}

/// Under other names, since clap takes a `Vec` for an option that is repeated.
type Words = Vec<OsString>;
type Assignments = Vec<(OsString, OsString)>;

/// The options that only msprof's scripts use.
#[derive(clap::Args)]
#[command(next_help_heading = "As in msprof (its device options are accepted and ignored)")]
pub struct MsprofArgs {
    /// With off, the program runs unrecorded [default: on]
    #[arg(long, value_name = "on|off", hide_possible_values = true)]
    mstx: Option<Switch>,
    /// The same as --mstx
    #[arg(long, value_name = "on|off", hide_possible_values = true)]
    msproftx: Option<Switch>,
    /// The program and its arguments in one word, quoted as for a shell
    #[arg(long, value_name = "COMMAND", value_parser = OsStringValueParser::new().try_map(words))]
    #[arg(conflicts_with = "program")]
    application: Option<Words>,
    /// More variables for the program, as in "A=1;B=2"
    #[arg(long, value_name = "LIST", value_parser = OsStringValueParser::new().try_map(assignments))]
    environment: Option<Assignments>,
    /// After the run, also write msprof's PROF_ folders into --output
    #[arg(long = "type", id = "type", value_name = "FILES")]
    pub files: Option<Files>,
    /// Run nothing, and write msprof's folders for the sessions in --output
    #[arg(long, value_name = "on|off", hide_possible_values = true)]
    export: Option<Switch>,
    #[arg(long, hide = true)]
    parse: Option<Switch>,
    #[arg(long, hide = true)]
    query: Option<Switch>,
    #[arg(long, hide = true)]
    analyze: Option<Switch>,
    #[command(flatten)]
    pub device: device::DeviceArgs,
}

fn words(text: OsString) -> Result<Words, &'static str> {
    let words = shlex::bytes::split(text.as_bytes()).filter(|words| !words.is_empty());
    let words = words.ok_or("expected a program and its arguments, with every quote closed")?;
    Ok(words.into_iter().map(OsString::from_vec).collect())
}

fn assignments(text: OsString) -> Result<Assignments, &'static str> {
    let assignment = |entry: &[u8]| {
        let equals = entry.iter().position(|&byte| byte == b'=').filter(|&at| at > 0)?;
        Some((OsStr::from_bytes(&entry[..equals]).into(), OsStr::from_bytes(&entry[equals + 1..]).into()))
    };
    let entries = text.as_bytes().split(|&byte| byte == b';').map(<[u8]>::trim_ascii_start);
    let assignments = entries.filter(|entry| !entry.is_empty()).map(assignment).collect::<Option<_>>();
    assignments.ok_or("expected NAME=VALUE pairs with semicolons between them")
}

impl MsprofArgs {
    /// Whether events are wanted. They are unless the script says otherwise, since nothing else is collected.
    pub fn records_events(&self) -> bool {
        let switches = [self.mstx, self.msproftx];
        switches.contains(&Some(Switch::On)) || !switches.contains(&Some(Switch::Off))
    }

    /// The words of `--application`.
    pub fn application(&self) -> Option<&[OsString]> {
        self.application.as_deref()
    }

    /// The variables of `--environment`.
    pub fn environment(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.environment.iter().flatten().map(|(name, value)| (name, value))
    }

    /// Whether to export an earlier run.
    pub fn exports(&self) -> bool {
        self.export == Some(Switch::On)
    }

    /// Answers the options for msprof's other jobs by naming our commands, if one was given.
    pub fn redirect(&self) -> anyhow::Result<Option<ExitCode>> {
        if self.query == Some(Switch::On) {
            bail!("--query is not supported; `mstx report DIR --view ranks` lists what a folder holds");
        }
        if self.analyze == Some(Switch::On) {
            bail!("--analyze is not supported; use `mstx report DIR`, with --view steps, ranks or tree");
        }
        Ok((self.parse == Some(Switch::On) && !self.exports()).then(|| {
            say("--parse has nothing to do: `mstx report DIR` and `mstx export DIR` read traces as they are");
            ExitCode::SUCCESS
        }))
    }
}
