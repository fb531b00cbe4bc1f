//! Parses a command line into a subcommand and the options that all subcommands share.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ColorChoice, FromArgMatches, Parser, Subcommand};

use crate::format::Format;
use crate::given::GivenArgument;
use crate::status::Usage;

/// `C` lists the subcommands: all of etio's, or only those that `etio fleet` can run as a job.
#[derive(Parser)]
#[command(name = "etio", version, args_override_self = true, max_term_width = 100)]
#[command(about = "Find the commit and the lines of code that broke your tests")]
pub(crate) struct CommandLine<C: Subcommand> {
    #[command(subcommand)]
    pub(crate) command: C,
    #[command(flatten)]
    pub(crate) global: GlobalOptions,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Options for all commands")]
pub(crate) struct GlobalOptions {
    /// Run as if started in this directory
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub(crate) dirs: Vec<PathBuf>,
    /// The output format; each command supports some of these
    #[arg(long, global = true, ignore_case = true)]
    pub(crate) format: Option<Format>,
    /// Write the result to this file
    #[arg(short, long, global = true, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
    /// Number of threads for etio's own analysis [default: one per core]
    #[arg(short, long, global = true, value_name = "N")]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Hide progress and warnings
    #[arg(short, long, global = true, overrides_with = "verbose")]
    pub(crate) quiet: bool,
    /// Show each step, and the output of the commands that etio runs
    #[arg(short, long, global = true)]
    pub(crate) verbose: bool,
    /// Ignore etio.toml
    #[arg(long, global = true)]
    pub(crate) no_config: bool,
    /// When to use colours; `auto` respects NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub(crate) color: ColorChoice,
    /// Every argument that the user gave, including those of the subcommand.
    #[arg(skip)]
    pub(crate) given: Vec<GivenArgument>,
}

impl<C: Subcommand> CommandLine<C> {
    /// `definition` is clap's description of this type. `argv` starts with the program's name.
    pub(crate) fn from_argv(
        mut definition: clap::Command,
        argv: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    ) -> Result<Self, clap::Error> {
        let matches = definition.try_get_matches_from_mut(argv)?;
        let mut command_line = Self::from_arg_matches(&matches)?;
        command_line.global.given = GivenArgument::all(&definition, &matches);
        Ok(command_line)
    }

    /// Parses arguments that do not start with the program's name. The error is a single line with
    /// clap's message and its tip, without the usage text.
    pub(crate) fn from_args(args: Vec<OsString>) -> Result<Self, Usage> {
        let argv = [OsString::from("etio")].into_iter().chain(args);
        Self::from_argv(<Self as clap::CommandFactory>::command(), argv).map_err(|error| {
            let text = error.to_string();
            let lines = text
                .trim_start_matches("error: ")
                .lines()
                .map(str::trim)
                .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"))
                .filter(|line| !line.is_empty());
            Usage(Vec::from_iter(lines).join(" "))
        })
    }
}

impl GlobalOptions {
    pub(crate) fn colors(&self) -> anstream::ColorChoice {
        match self.color {
            ColorChoice::Auto => anstream::ColorChoice::Auto,
            ColorChoice::Always => anstream::ColorChoice::Always,
            ColorChoice::Never => anstream::ColorChoice::Never,
        }
    }
}
