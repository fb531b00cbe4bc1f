//! The command line of etio: arguments, settings, progress and exit codes. No analysis.
//!
//! Each verb is a module of `commands`, with its arguments and a `run` that calls one engine and
//! one report. A program can also make a [`Call`], which prints nothing.
//!
//! ```
//! assert_eq!(etio_cli::run(["etio", "no-such-verb"]), 2);
//! ```

mod arguments;
mod call;
mod commands;
mod console;
mod context;
mod files;
mod given;
mod interface;
mod journal;
mod part;
mod privacy;
mod repository;
mod sandbox;
mod settings;
mod signals;
mod status;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use crate::arguments::Arguments;
pub use crate::call::{Call, Event, Failure};
use crate::console::Console;
use crate::context::Context;
pub use crate::interface::{flags, schema};
use crate::status::Status;

/// Once the result is out, scratch directories get this long to go. Larger ones go after etio has ended.
const CLEAN_UP_TIME: Duration = Duration::from_secs(2);

/// Runs a whole command line, the program's name first, and gives the exit status.
pub fn run(words: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    run_with(words, None)
}

/// `python` is an interpreter that has etio's package, which `etio fleet` needs.
pub fn run_with(
    words: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    python: Option<PathBuf>,
) -> u8 {
    let Arguments { common, command } = match Arguments::read(words) {
        Ok(arguments) => arguments,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { Status::WrongUsage } else { Status::Done } as u8;
        }
    };
    let console = Console::new(&common);
    let result = Context::enter(common, &console)
        .and_then(|context| command.run(&Context { python, ..context }));
    console.clear();
    let status = result.unwrap_or_else(|error| Status::report(&error, &console));
    etio_process::wait_for_removals(CLEAN_UP_TIME);
    status as u8
}
