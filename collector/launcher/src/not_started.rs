//! Why a program could not be started, and what to do about it.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::process::Command;

/// The program could not be started.
#[derive(Debug)]
pub struct NotStarted {
    program: OsString,
    error: io::Error,
}

impl NotStarted {
    pub(crate) fn new(command: &Command, error: io::Error) -> Self {
        Self { program: command.get_program().to_owned(), error }
    }

    /// What a shell would exit with.
    pub fn status(&self) -> u8 {
        if self.error.kind() == ErrorKind::NotFound { 127 } else { 126 }
    }
}

impl std::fmt::Display for NotStarted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (program, exists) = (self.program.display(), std::path::Path::new(&self.program).is_file());
        let is_path = self.program.as_encoded_bytes().contains(&b'/');
        write!(formatter, "cannot run {program}: ")?;
        match (self.error.kind(), exists, is_path) {
            (ErrorKind::NotFound, true, true) => {
                write!(formatter, "its interpreter is not found; check its #! line")
            }
            (ErrorKind::NotFound, true, false) => write!(formatter, "not found in PATH; write ./{program}"),
            (ErrorKind::NotFound, false, _) => write!(formatter, "not found; check its path"),
            _ => write!(formatter, "{}; check that it is an executable file", self.error),
        }
    }
}

impl std::error::Error for NotStarted {}
