//! The options of msprof that need an Ascend device.

use std::ffi::OsString;

use clap::{Arg, ArgMatches, Command, value_parser};

const OPTIONS: [&str; 30] = [
    "ai-core",
    "aic-freq",
    "aic-metrics",
    "aic-mode",
    "aicpu",
    "ascendcl",
    "dvpp-freq",
    "dvpp-profiling",
    "hccl",
    "instr-profiling",
    "l2",
    "llc-profiling",
    "model-execution",
    "runtime-api",
    "sys-cpu-freq",
    "sys-cpu-profiling",
    "sys-devices",
    "sys-hardware-mem",
    "sys-hardware-mem-freq",
    "sys-interconnection-freq",
    "sys-interconnection-profiling",
    "sys-io-profiling",
    "sys-io-sampling-freq",
    "sys-period",
    "sys-pid-profiling",
    "sys-pid-sampling-freq",
    "sys-profiling",
    "sys-sampling-freq",
    "task-memory",
    "task-time",
];

/// Those that were given, with any value.
pub struct DeviceArgs(Vec<&'static str>);

impl DeviceArgs {
    /// Says in one line what is not collected.
    pub fn warn(&self) {
        if !self.0.is_empty() {
            crate::say(format_args!(
                "not collected, since they need an Ascend device: --{}",
                self.0.join(", --")
            ));
        }
    }
}

impl clap::Args for DeviceArgs {
    fn augment_args(command: Command) -> Command {
        command.args(OPTIONS.map(|name| {
            Arg::new(name)
                .long(name)
                .hide(true)
                .allow_negative_numbers(true)
                .value_parser(value_parser!(OsString))
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for DeviceArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(OPTIONS.into_iter().filter(|name| matches.contains_id(name)).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}
