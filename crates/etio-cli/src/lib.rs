//! The command line of etio. This crate parses arguments, reads `etio.toml`, shows progress, masks
//! secrets and chooses the exit status. The analyses are in other crates.
//!
//! - [`run`] executes a command line as the `etio` program does.
//! - [`Call`] executes one inside another program, such as Python. It prints nothing, and sends
//!   [`Event`]s instead.
//! - [`flags`] and [`schema`] describe the commands, so that bindings can generate their types.
//!
//! Each subcommand is a module of `commands`, with an `Arguments` type and a `run` function. That
//! function gets a `Context`, calls an analysis, and renders the result with `etio-report`. Groups
//! of options that can also be set in `etio.toml` are in `options`.
//!
//! ```
//! assert_eq!(etio_cli::run(["etio", "no-such-command"]), 2);
//! ```

mod cache;
mod call;
mod caller;
mod command_line;
mod commands;
mod console;
mod context;
mod files;
mod format;
mod given;
mod help;
mod interface;
mod journal;
mod options;
mod part;
mod patterns;
mod privacy;
mod program;
mod repository;
mod runs_file;
mod sandbox;
mod settings;
mod signals;
mod status;
mod values;

pub use crate::call::Call;
pub use crate::caller::{Event, Failure};
pub use crate::interface::{flags, schema};
pub use crate::program::{run, run_with};
