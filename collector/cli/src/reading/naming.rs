//! The options that decide which events share a row.

use mstx_reader::Naming;

use super::parse_regex;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Names")]
pub struct NamingArgs {
    /// Keep apart names that are nearly unique and differ only in numbers
    #[arg(long)]
    exact_names: bool,
    /// Join the names in which this is found, into a row named for what it captures; may be repeated
    #[arg(long, value_name = "REGEX")]
    group: Vec<String>,
    /// Split each row by the value that this argument has at a mark or a start; may be repeated. Implies --exact-names
    #[arg(long, value_name = "NAME")]
    group_by_arg: Vec<String>,
    /// Read marks X_start and X_stop on one thread or task as a range X
    #[arg(long)]
    spans: bool,
}

impl NamingArgs {
    /// Whether nearly unique names stay apart. Joining them would join the rows of an argument's values.
    pub fn exact_names(&self) -> bool {
        self.exact_names || !self.group_by_arg.is_empty()
    }

    /// It has yet to learn which names are nearly unique.
    pub fn naming(&self) -> anyhow::Result<Naming> {
        let patterns = self.group.iter().map(|text| parse_regex("--group", text));
        Ok(Naming::new(patterns.collect::<Result<_, _>>()?, self.spans)
            .by_arguments(self.group_by_arg.clone()))
    }
}
