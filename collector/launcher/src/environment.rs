//! The variables that make a program record.

use std::ffi::OsString;
use std::path::Path;

use mstx_store::Settings;

use crate::{Framework, Warn, embedded, framework};

/// The variable in which programs look for their tool.
pub const TOOL_VARIABLE: &str = "MSTX_INJECTION_PATH";

/// A variable to set, or with no value to unset.
pub type Variable = (&'static str, Option<OsString>);

/// Whether this library is our own, under its usual name or as a framework's gate.
pub fn is_collector(path: &Path) -> bool {
    path.ends_with(embedded::COLLECTOR_NAME) || framework::is_gate(path)
}

/// Unpacks the collector, and returns the variables that make a program record with these settings.
pub fn variables(
    settings: &Settings,
    framework: Option<Framework>,
    warn: Warn,
) -> anyhow::Result<Vec<Variable>> {
    let is_launched = settings.launcher.is_some();
    let gate = framework.map(|framework| framework.open_gate(is_launched)).transpose()?;
    let plain = || embedded::collector_named(embedded::COLLECTOR_NAME, is_launched);
    let collector = gate.as_ref().map_or_else(plain, |gate| Ok(gate.collector.clone()))?;
    if let Some(other) = std::env::var_os(TOOL_VARIABLE).filter(|path| !path.is_empty())
        && !is_collector(other.as_ref())
    {
        warn(format_args!(
            "{TOOL_VARIABLE} was already set, to {}; a program has one tool, so mstx takes its place. To use \
             that tool, run the program without mstx",
            other.display()
        ));
    }
    let mut variables = vec![(TOOL_VARIABLE, Some(collector.into()))];
    variables
        .extend(gate.into_iter().flat_map(|gate| gate.variables).map(|(name, value)| (name, Some(value))));
    variables.extend(settings.variables());
    Ok(variables)
}
