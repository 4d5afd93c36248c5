//! What the commands have in common.

use std::io::{self, Write};

use clap::{Arg, ArgAction};

pub(super) type Failure = Box<dyn std::error::Error>;

pub(super) fn flag(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
}

/// A reader such as `head` may leave early, which is no failure.
pub(super) fn print_to(mut output: impl Write, text: &str) -> io::Result<()> {
    match output.write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
