//! The command line of etio: arguments, settings, progress and exit codes. No analysis.
//!
//! Each verb is a module of `commands`, with its arguments and a `run` that calls one engine and
//! one report.
//!
//! ```
//! assert_eq!(etio_cli::run(["etio", "no-such-verb"]), 2);
//! ```

mod arguments;
mod commands;
mod console;
mod context;
mod journal;
mod output;
mod settings;
mod status;

use std::ffi::OsString;

use clap::Parser;

use crate::arguments::Arguments;
use crate::console::Console;
use crate::context::Context;
use crate::status::Status;

/// Runs a whole command line, the program's name first, and gives the exit status.
pub fn run(words: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let Arguments { common, command } = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { Status::WrongUsage } else { Status::Done } as u8;
        }
    };
    let console = Console::new(&common);
    let result = Context::enter(common, &console).and_then(|context| command.run(&context));
    console.clear();
    result.unwrap_or_else(|error| Status::report(&error, &console)) as u8
}
