//! Runs a command as the `etio` program, which owns the process and the terminal.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use etio_core::Watcher;

use crate::command_line::CommandLine;
use crate::commands::{self, Command};
use crate::console::Console;
use crate::context::Context;
use crate::signals;
use crate::status::{CLEAN_UP_TIME, Status, Usage, message_with_causes};

/// Runs a command line that starts with the program's name, and returns the exit status.
pub fn run(argv: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    run_with(argv, None)
}

/// Like [`run`]. `python` is an interpreter that can import etio's package, for `etio fleet`.
pub fn run_with(
    argv: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    python: Option<PathBuf>,
) -> u8 {
    let parsed = CommandLine::<Command>::from_argv(commands::definition(), argv);
    let CommandLine { global, command } = match parsed {
        Ok(command_line) => command_line,
        Err(error) => {
            // clap also returns `--help` and `--version` as errors, which go to standard output.
            let _ = error.print();
            let status = if error.use_stderr() { Status::WrongUsage } else { Status::Done };
            return status as u8;
        }
    };
    let console = Console::for_terminal(&global);
    let result = Context::for_process(global, &console)
        .and_then(|context| command.run(&Context { python, ..context }));
    console.clear();
    let status = result.unwrap_or_else(|error| report_error(&error, &console));
    etio_process::wait_for_removals(CLEAN_UP_TIME);
    status as u8
}

/// Prints the error, unless the user caused it with Ctrl-C or by closing the output pipe.
fn report_error(error: &anyhow::Error, console: &Console) -> Status {
    if console.check().is_err() {
        return signals::status().unwrap_or(Status::Interrupted);
    }
    if error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe) {
        return Status::Done;
    }
    console.error(&message_with_causes(error));
    if error.is::<Usage>() { Status::WrongUsage } else { Status::CouldNotRun }
}
