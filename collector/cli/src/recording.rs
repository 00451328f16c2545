//! What `collect` and `env` share: the options of a recording.

pub mod config;
mod values;

use std::path::PathBuf;

use anyhow::Context;
use clap::builder::NonEmptyStringValueParser;
use mstx_launcher::{Framework, Options, Variable};
use mstx_reader::session;
use mstx_store::{CaptureRange, Clock, DomainFilter, Limit, LogLevel, Settings};

use self::values::positive_duration;
use crate::usage::choices;
use crate::{say, units};

/// The options that need no launcher.
#[derive(clap::Args)]
#[command(next_help_heading = "Recording")]
pub struct RecordingArgs {
    /// Record only these domains: exact names, with `default` for the default domain
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    mstx_domain_include: Vec<String>,
    /// Record all but these domains
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    #[arg(conflicts_with = "mstx_domain_include")]
    mstx_domain_exclude: Vec<String>,
    /// Start recording after this long: seconds, or as in 500ms or 2m
    #[arg(long, value_name = "TIME", value_parser = units::parse_duration, allow_hyphen_values = true)]
    delay: Option<u64>,
    /// Stop recording this long after it starts or is resumed. The program runs on
    #[arg(long, value_name = "TIME", value_parser = positive_duration, allow_hyphen_values = true)]
    duration: Option<u64>,
    /// Record nothing until `mstx resume`, or until the program resumes itself
    #[arg(long, conflicts_with = "delay")]
    start_paused: bool,
    /// Record only inside ranges with this name: in each process skip SKIP of them, then take COUNT
    #[arg(long, value_name = "NAME[:SKIP[:COUNT]]", value_parser = values::capture_range)]
    capture_range: Option<CaptureRange>,
    /// Keep the first data of the session, up to this size, as in 16MB or 2GiB
    #[arg(long, value_name = "SIZE", value_parser = values::limit, allow_hyphen_values = true)]
    data_limit: Option<u64>,
    /// Keep the newest data of the session, up to this size
    #[arg(long, value_name = "SIZE", value_parser = values::limit, allow_hyphen_values = true)]
    #[arg(conflicts_with = "data_limit")]
    storage_limit: Option<u64>,
    /// Make torch_npu or MindSpore report its own marks, or its memory pools
    #[arg(long, value_name = "WHAT", value_parser = choices([
        ("marks", "Its marks and ranges", Framework::Marks),
        ("memory", "Its memory pools", Framework::Memory),
    ]))]
    framework: Option<Framework>,
    /// What mstxGetToolId answers: a number, or msprof, msopprof, mssanitizer or msleaks
    #[arg(long, value_name = "ID", value_parser = values::tool_id, allow_hyphen_values = true)]
    tool_id: Option<u64>,
    /// Where times come from: auto is the cycle counter where it is steady
    #[arg(long, default_value = "auto", value_parser = choices([("auto", "", Clock::Auto), ("monotonic", "", Clock::Monotonic)]))]
    clock: Clock,
    /// Read options from this TOML file, whose keys are their names. The command line wins
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How much to log: 1 to 5, or debug, info, warning, error or fatal
    #[arg(long, value_name = "LEVEL", default_value = "error", value_parser = values::log_level)]
    log_level: LogLevel,
    /// Append the log to this file, not to standard error
    #[arg(long, value_name = "FILE")]
    log_path: Option<PathBuf>,
}

/// The options that only `collect` can honour.
#[derive(clap::Args)]
#[command(next_help_heading = "Recording, with a launcher only")]
pub struct LauncherArgs {
    /// Record nothing until the launcher gets SIGUSR1
    #[arg(long, conflicts_with = "delay")]
    pub wait_for_signal: bool,
    /// Sample the host's usage beside the events
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    #[arg(value_parser = ["cpu", "mem", "disk", "network", "osrt"])]
    pub host_sys: Vec<String>,
    /// The time between host samples
    #[arg(long, value_name = "TIME", value_parser = positive_duration, allow_hyphen_values = true)]
    pub interval: Option<u64>,
    /// Keep the launcher's own work on these CPUs, as in 0,2-3. The program is not pinned
    #[arg(long, value_name = "CPUS", value_parser = values::cpus, allow_hyphen_values = true)]
    pub affinity: Option<rustix::thread::CpuSet>,
}

impl LauncherArgs {
    pub fn options(&self) -> Options {
        Options {
            resumes_on_signal: self.wait_for_signal,
            host_sources: self.host_sys.clone(),
            interval_ns: self.interval,
            affinity: self.affinity,
            warn,
        }
    }

    /// The first of these options that was given.
    pub fn first_given(&self) -> Option<&'static str> {
        let options = [
            ("--wait-for-signal", self.wait_for_signal),
            ("--host-sys", !self.host_sys.is_empty()),
            ("--interval", self.interval.is_some()),
            ("--affinity", self.affinity.is_some()),
        ];
        options.into_iter().find_map(|(name, is_given)| is_given.then_some(name))
    }
}

impl RecordingArgs {
    /// Everything but the folder, which a new session adds.
    pub fn options(&self) -> anyhow::Result<session::Options> {
        let domains = match (self.mstx_domain_include.as_slice(), self.mstx_domain_exclude.as_slice()) {
            ([], []) => DomainFilter::All,
            (names, []) => DomainFilter::Include(names.join(",")),
            (_, names) => DomainFilter::Exclude(names.join(",")),
        };
        let limit = self.data_limit.map(Limit::KeepFirst).or(self.storage_limit.map(Limit::KeepNewest));
        let settings = Settings {
            folder: None,
            launcher: None,
            domains,
            delay_ns: self.delay,
            duration_ns: self.duration,
            start_paused: self.start_paused,
            capture: self.capture_range.clone(),
            limit: limit.unwrap_or_default(),
            tool_id: self.tool_id,
            clock: self.clock,
            log_level: self.log_level,
            log_path: self.log_path.as_deref().map(std::path::absolute).transpose().context("--log-path")?,
        };
        Ok(session::Options {
            settings,
            has_framework_marks: self.framework == Some(Framework::Marks),
            has_framework_memory: self.framework == Some(Framework::Memory),
            ..session::Options::default()
        })
    }

    /// The variables that make a program record with these settings.
    pub fn variables(&self, settings: &Settings) -> anyhow::Result<Vec<Variable>> {
        mstx_launcher::variables(settings, self.framework, warn)
    }
}

fn warn(message: std::fmt::Arguments<'_>) {
    say(format_args!("warning: {message}"));
}
