//! The recording options, and the environment variables that carry them to every process of a session.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use crate::LauncherKey;

/// Which domains are recorded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum DomainFilter {
    /// All of them.
    #[default]
    All,
    /// Only those in this comma-separated list.
    Include(String),
    /// All but those in this comma-separated list.
    Exclude(String),
}

impl DomainFilter {
    /// Whether the domain with exactly this name is recorded.
    pub fn admits(&self, name: &[u8]) -> bool {
        let holds = |list: &str| list.split(',').any(|entry| entry.as_bytes() == name);
        match self {
            Self::All => true,
            Self::Include(list) => holds(list),
            Self::Exclude(list) => !holds(list),
        }
    }
}

/// A bound on the bytes in a session's folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Limit {
    /// Only the disk's.
    #[default]
    None,
    /// Recording stops there.
    KeepFirst(u64),
    /// The oldest data is deleted.
    KeepNewest(u64),
}

impl Limit {
    /// Below this, a few processes' smallest files would not fit.
    pub const MIN_BYTES: u64 = 1_000_000;

    /// The bound, if there is one.
    pub fn bytes(self) -> Option<u64> {
        match self {
            Self::None => None,
            Self::KeepFirst(bytes) | Self::KeepNewest(bytes) => Some(bytes),
        }
    }
}

/// Records only inside certain ranges, counted in each process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CaptureRange {
    /// Their exact name.
    pub name: String,
    /// How many to let pass first.
    pub skip: u64,
    /// How many to record.
    pub count: u64,
}

/// Where times come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Clock {
    /// The cycle counter where it is steady, else the monotonic clock.
    #[default]
    Auto,
    /// The monotonic clock, read on every call.
    Monotonic,
}

/// How much is logged. A level includes those above it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the usual levels")]
pub enum LogLevel {
    Debug = 1,
    Info = 2,
    Warning = 3,
    #[default]
    Error = 4,
    Fatal = 5,
}

impl LogLevel {
    /// Every level with its name, from the most talkative.
    pub const NAMED: [(Self, &str); 5] = [
        (Self::Debug, "debug"),
        (Self::Info, "info"),
        (Self::Warning, "warning"),
        (Self::Error, "error"),
        (Self::Fatal, "fatal"),
    ];

    /// Its name in options and logs.
    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize - 1].1
    }
}

/// Everything that the collector can be told.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// The session's folder, as an absolute path. Without it nothing is recorded.
    pub folder: Option<PathBuf>,
    /// How to reach the session's launcher, for a process that cannot open the folder.
    pub launcher: Option<LauncherKey>,
    /// Which domains are recorded.
    pub domains: DomainFilter,
    /// Recording starts this long after the session does.
    pub delay_ns: Option<u64>,
    /// Recording stops this long after it starts, and after each resume of the session.
    pub duration_ns: Option<u64>,
    /// Recording waits to be resumed.
    pub start_paused: bool,
    /// Recording happens only inside these ranges.
    pub capture: Option<CaptureRange>,
    /// A bound on the folder's size.
    pub limit: Limit,
    /// What `mstxGetToolId` answers, if not our own id.
    pub tool_id: Option<u64>,
    /// Where times come from.
    pub clock: Clock,
    /// How much the collector logs.
    pub log_level: LogLevel,
    /// The file that it logs to, if not standard error.
    pub log_path: Option<PathBuf>,
}

impl Settings {
    /// Every variable that the collector reads. Those without a value must be unset or empty.
    pub fn variables(&self) -> Vec<(&'static str, Option<OsString>)> {
        let number = |value: Option<u64>| value.map(|value| value.to_string().into());
        let (include, exclude) = match &self.domains {
            DomainFilter::All => (None, None),
            DomainFilter::Include(list) => (Some(list.into()), None),
            DomainFilter::Exclude(list) => (None, Some(list.into())),
        };
        let keeps_first = matches!(self.limit, Limit::KeepFirst(_));
        let capture = self.capture.as_ref();
        vec![
            ("MSTX_OUTPUT", self.folder.clone().map(OsString::from)),
            ("MSTX_LAUNCHER", self.launcher.map(|key| format!("{:032x}", key.0).into())),
            ("MSTX_DOMAIN_INCLUDE", include),
            ("MSTX_DOMAIN_EXCLUDE", exclude),
            ("MSTX_DELAY_NS", number(self.delay_ns)),
            ("MSTX_DURATION_NS", number(self.duration_ns)),
            ("MSTX_START_PAUSED", number(self.start_paused.then_some(1))),
            ("MSTX_CAPTURE_RANGE", capture.map(|capture| (&capture.name).into())),
            ("MSTX_CAPTURE_SKIP", number(capture.map(|capture| capture.skip))),
            ("MSTX_CAPTURE_COUNT", number(capture.map(|capture| capture.count))),
            ("MSTX_DATA_LIMIT", number(self.limit.bytes().filter(|_| keeps_first))),
            ("MSTX_STORAGE_LIMIT", number(self.limit.bytes().filter(|_| !keeps_first))),
            ("MSTX_TOOL_ID", number(self.tool_id)),
            ("MSTX_CLOCK", (self.clock == Clock::Monotonic).then(|| "monotonic".into())),
            ("MSTX_LOG_LEVEL", (self.log_level != LogLevel::default()).then(|| self.log_level.name().into())),
            ("MSTX_LOG_PATH", self.log_path.clone().map(OsString::from)),
        ]
    }

    /// The inverse of [`variables`](Self::variables). The error is the name of a variable with a bad value.
    pub fn from_variables(lookup: impl Fn(&str) -> Option<Vec<u8>>) -> Result<Self, &'static str> {
        let bytes = |name| lookup(name).filter(|value| !value.is_empty());
        let text = |name| bytes(name).map(|value| String::from_utf8(value).map_err(|_| name)).transpose();
        let number = |name| text(name)?.map(|value| value.parse::<u64>().map_err(|_| name)).transpose();
        let path = |name| bytes(name).map(|value| PathBuf::from(OsString::from_vec(value)));
        let (skip, count) = (number("MSTX_CAPTURE_SKIP")?, number("MSTX_CAPTURE_COUNT")?);
        let level =
            |name: String| LogLevel::NAMED.into_iter().find(|level| level.1 == name).map(|level| level.0);
        Ok(Self {
            folder: path("MSTX_OUTPUT"),
            launcher: (text("MSTX_LAUNCHER")?.map(|key| u128::from_str_radix(&key, 16).map(LauncherKey)))
                .transpose()
                .map_err(|_| "MSTX_LAUNCHER")?,
            domains: (text("MSTX_DOMAIN_INCLUDE")?.map(DomainFilter::Include))
                .or(text("MSTX_DOMAIN_EXCLUDE")?.map(DomainFilter::Exclude))
                .unwrap_or_default(),
            delay_ns: number("MSTX_DELAY_NS")?,
            duration_ns: number("MSTX_DURATION_NS")?,
            start_paused: number("MSTX_START_PAUSED")?.is_some_and(|value| value != 0),
            capture: text("MSTX_CAPTURE_RANGE")?.map(|name| CaptureRange {
                name,
                skip: skip.unwrap_or(0),
                count: count.unwrap_or(u64::MAX),
            }),
            limit: (number("MSTX_DATA_LIMIT")?.map(Limit::KeepFirst))
                .or(number("MSTX_STORAGE_LIMIT")?.map(Limit::KeepNewest))
                .unwrap_or_default(),
            tool_id: number("MSTX_TOOL_ID")?,
            clock: match text("MSTX_CLOCK")?.as_deref() {
                None | Some("auto") => Clock::Auto,
                Some("monotonic") => Clock::Monotonic,
                Some(_) => return Err("MSTX_CLOCK"),
            },
            log_level: text("MSTX_LOG_LEVEL")?
                .map_or(Some(LogLevel::default()), level)
                .ok_or("MSTX_LOG_LEVEL")?,
            log_path: path("MSTX_LOG_PATH"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_survive_the_environment() {
        let everything = Settings {
            folder: Some("/a b".into()),
            launcher: Some(LauncherKey(u128::MAX - 1)),
            domains: DomainFilter::Exclude("a,通信".into()),
            delay_ns: Some(1),
            duration_ns: Some(2),
            start_paused: true,
            capture: Some(CaptureRange { name: "a:b".into(), skip: 3, count: 4 }),
            limit: Limit::KeepNewest(5),
            tool_id: Some(6),
            clock: Clock::Monotonic,
            log_level: LogLevel::Debug,
            log_path: Some("/log".into()),
        };
        let others = Settings {
            domains: DomainFilter::Include("a".into()),
            limit: Limit::KeepFirst(7),
            ..Settings::default()
        };
        for settings in [Settings::default(), everything, others] {
            let variables = settings.variables();
            let lookup =
                |name: &str| variables.iter().find(|pair| pair.0 == name)?.1.clone().map(OsString::into_vec);
            assert_eq!(Settings::from_variables(lookup), Ok(settings));
        }
    }
}
