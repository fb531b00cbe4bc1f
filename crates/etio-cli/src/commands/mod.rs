//! The verbs.

mod callgraph;
mod changes;
mod compat;
mod diff;
mod doctor;
mod eval;
mod flags;
mod fleet;
mod help_files;
mod import;
mod isolate;
pub(crate) mod locate;
pub(crate) mod origin;
pub(crate) mod patterns;
pub(crate) mod record;
mod report;
pub(crate) mod schema;
mod subgraphs;
pub(crate) mod why;

use anyhow::Result;
use clap::Subcommand;

use crate::context::Context;
use crate::files;
use crate::privacy::Privacy;
use crate::status::Status;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// My tests fail. Where, since which change, and what in that change?
    Why(why::Arguments),
    /// Keep what each test executed, in the file that -o names
    Record(record::Arguments),
    /// What do I add to my C or C++ compiler's command line, for recording?
    Flags(flags::Arguments),
    /// Make runs from what other tools recorded, in the file that -o names
    Import(import::Arguments),
    /// Which functions are suspect?
    Locate(locate::Arguments),
    /// Which instruction causes this crash, hang or wrong output?
    Isolate(Box<isolate::Arguments>),
    /// Which commit or pull request caused the bug that this fixes?
    Origin(Box<origin::Arguments>),
    /// What changed, as syntax and as named patterns?
    Diff(diff::Arguments),
    /// Where in history do these kinds of change occur, and how often?
    Changes(Box<changes::Arguments>),
    /// Which methods of a JVM application call which, directly or through a library?
    Callgraph(Box<callgraph::Arguments>),
    /// Which subgraphs are frequent in a set of graphs?
    Subgraphs(subgraphs::Arguments),
    /// Run `origin` or `changes` on many repositories, on this machine or a cluster
    Fleet(fleet::Arguments),
    /// How accurate is a method on my labelled data?
    #[command(subcommand)]
    Eval(eval::Kind),
    /// Show a saved result in another format
    Report(report::Arguments),
    /// Take another tool's arguments, and write its files
    #[command(subcommand)]
    Compat(compat::Tool),
    /// What works on this machine, and what do I install for the rest?
    Doctor,
    /// Print the JSON Schema of a result
    Schema(schema::Arguments),
    /// Print the completions for a shell
    Completions(help_files::Shell),
    /// Write the manual pages to a directory
    Manual(help_files::Dir),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<Status> {
        if !matches!(self, Self::Fleet(_)) {
            context.common.output.as_deref().map(files::check_writable).transpose()?;
        }
        if matches!(self, Self::Why(_) | Self::Record(_) | Self::Locate(_) | Self::Isolate(_)) {
            // The console must know the project's secrets before a test prints one.
            Privacy::read(context);
        }
        match self {
            Self::Why(arguments) => why::run(arguments, context),
            Self::Record(arguments) => record::run(arguments, context),
            Self::Flags(arguments) => flags::run(arguments, context),
            Self::Import(arguments) => import::run(arguments, context),
            Self::Locate(arguments) => locate::run(arguments, context),
            Self::Isolate(arguments) => isolate::run(*arguments, context),
            Self::Origin(arguments) => origin::run(*arguments, context),
            Self::Diff(arguments) => diff::run(arguments, context),
            Self::Changes(arguments) => changes::run(*arguments, context),
            Self::Callgraph(arguments) => callgraph::run(*arguments, context),
            Self::Subgraphs(arguments) => subgraphs::run(arguments, context),
            Self::Fleet(arguments) => fleet::run(&arguments, context),
            Self::Eval(kind) => eval::run(kind, context),
            Self::Compat(tool) => compat::run(tool, context),
            Self::Report(arguments) => report::run(&arguments, context),
            Self::Schema(arguments) => schema::run(&arguments, context),
            Self::Doctor => doctor::run(context),
            Self::Completions(shell) => help_files::completions(&shell, context),
            Self::Manual(dir) => help_files::manual(&dir),
        }
    }
}
