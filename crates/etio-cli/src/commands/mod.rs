//! The list of subcommands. Each has a module with its arguments and a `run` function.
//!
//! A new command also needs a place in the sections of `help.rs`.

mod callgraph;
mod changes;
mod compat;
mod demo;
mod diff;
mod doctor;
mod eval;
mod flags;
mod fleet;
mod help_files;
mod import;
mod isolate;
mod locate;
mod origin;
mod record;
mod report;
pub(crate) mod schema;
mod subgraphs;
mod why;

use anyhow::Result;
use clap::{CommandFactory, Subcommand};

use crate::command_line::CommandLine;
use crate::context::Context;
use crate::privacy::Privacy;
use crate::status::Status;
use crate::{files, help};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Find the commit and the lines that make your tests fail
    Why(Box<why::Arguments>),
    /// Try `etio why` on a small example project
    Demo(demo::Arguments),
    /// Check what works on this machine, and what you need to install
    #[command(after_help = "Example:\n  etio doctor")]
    Doctor,
    /// Convert a saved result to HTML, Markdown, SARIF and more
    Report(report::Arguments),
    /// Given a bug fix, find the commit that introduced the bug
    Origin(Box<origin::Arguments>),
    /// Rank suspicious functions by test coverage, without bisecting
    Locate(locate::Arguments),
    /// Find the instruction that makes a native program fail
    Isolate(Box<isolate::Arguments>),
    /// Compare two versions by syntax, and name the kinds of change
    Diff(diff::Arguments),
    /// Run the tests, and save the coverage of each test in a runs file
    Record(record::Arguments),
    /// Convert the coverage or traces of other tools to a runs file
    Import(import::Arguments),
    /// Print the compiler flags for recording coverage of C and C++
    Flags(flags::Arguments),
    /// Search the git history for kinds of change, and count them
    Changes(Box<changes::Arguments>),
    /// Build and query the call graph of a JVM application
    Callgraph(Box<callgraph::Arguments>),
    /// Find the frequent subgraphs in a set of graphs
    Subgraphs(subgraphs::Arguments),
    /// Run `origin` or `changes` on many repositories in parallel
    Fleet(fleet::Arguments),
    /// Measure the accuracy of a method on your labelled data
    #[command(subcommand, after_help = eval::EXAMPLES)]
    Eval(eval::Kind),
    /// Stand in for the research tools Coming and pyszz
    #[command(subcommand, after_help = compat::EXAMPLES)]
    Compat(compat::Tool),
    /// Print the completion script for a shell
    Completions(help_files::CompletionArguments),
    /// Write the man pages to a directory
    Manual(help_files::ManualArguments),
    /// Print the JSON Schema of a result
    Schema(schema::Arguments),
}

/// clap's description of the whole command line, with the layout of the help.
pub(crate) fn definition() -> clap::Command {
    help::with_layout(CommandLine::<Command>::command())
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<Status> {
        // The output of `fleet` is a directory, which it checks itself.
        if let Some(path) = &context.global.output
            && !matches!(self, Self::Fleet(_))
        {
            files::check_writable(path)?;
        }
        if matches!(self, Self::Why(_) | Self::Record(_) | Self::Locate(_) | Self::Isolate(_)) {
            // The console must know the project's secrets before a test prints one.
            Privacy::read(context);
        }
        match self {
            Self::Why(arguments) => why::run(*arguments, context),
            Self::Demo(arguments) => demo::run(&arguments, context),
            Self::Doctor => doctor::run(context),
            Self::Report(arguments) => report::run(&arguments, context),
            Self::Origin(arguments) => origin::run(*arguments, context),
            Self::Locate(arguments) => locate::run(arguments, context),
            Self::Isolate(arguments) => isolate::run(*arguments, context),
            Self::Diff(arguments) => diff::run(arguments, context),
            Self::Record(arguments) => record::run(arguments, context),
            Self::Import(arguments) => import::run(arguments, context),
            Self::Flags(arguments) => flags::run(arguments, context),
            Self::Changes(arguments) => changes::run(*arguments, context),
            Self::Callgraph(arguments) => callgraph::run(*arguments, context),
            Self::Subgraphs(arguments) => subgraphs::run(arguments, context),
            Self::Fleet(arguments) => fleet::run(&arguments, context),
            Self::Eval(kind) => eval::run(kind, context),
            Self::Compat(tool) => compat::run(tool, context),
            Self::Completions(arguments) => {
                help_files::completions(&arguments, definition(), context)
            }
            Self::Manual(arguments) => help_files::manual(&arguments, definition()),
            Self::Schema(arguments) => schema::run(&arguments, context),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The root and all commands below it, in the order of their definition.
    fn all_commands(command: &clap::Command) -> Vec<&clap::Command> {
        let subcommands = command.get_subcommands().filter(|it| it.get_name() != "help");
        [command].into_iter().chain(subcommands.flat_map(all_commands)).collect()
    }

    #[test]
    fn no_two_arguments_clash() {
        definition().debug_assert();
    }

    #[test]
    fn the_help_lists_every_command() {
        let help = definition().render_help().to_string();
        for command in definition().get_subcommands() {
            let name = command.get_name();
            assert!(
                help.contains(&format!("\n  {name} ")),
                "add {name} to the sections in help.rs"
            );
        }
    }

    #[test]
    fn every_command_has_an_example() {
        for command in all_commands(&definition()) {
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(examples.contains("etio "), "{} has no example", command.get_name());
        }
    }

    /// Scripts rely on every name in this snapshot, so it may only grow.
    #[test]
    fn the_promised_command_line() {
        let mut root = definition();
        root.build();
        let mut text = String::new();
        for command in all_commands(&root) {
            text += &format!("{}\n", command.get_bin_name().unwrap_or("etio"));
            let is_root = command.get_name() == "etio";
            let own = command.get_arguments().filter(|it| is_root || !it.is_global_set());
            let mut lines = Vec::from_iter(own.filter(|it| it.get_id() != "help").map(describe));
            lines.sort();
            text += &lines.concat();
        }
        insta::assert_snapshot!(text);
    }

    fn describe(argument: &clap::Arg) -> String {
        let short = argument.get_short().filter(|_| argument.get_long().is_some());
        let mut parts = vec![argument.to_string()];
        parts.extend(short.map(|short| format!("-{short}")));
        parts.extend(argument.get_all_aliases().into_iter().flatten().map(|it| format!("--{it}")));
        parts.extend(argument.get_possible_values().iter().map(|it| it.get_name().to_owned()));
        parts.extend(argument.is_required_set().then(|| "(required)".to_owned()));
        format!("    {}\n", parts.join(" "))
    }
}
