//! The options that every verb takes.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ColorChoice, CommandFactory, FromArgMatches, Parser, ValueEnum};

use crate::commands::Command;
use crate::given::Given;

#[derive(Parser)]
#[command(name = "etio", version, args_override_self = true, max_term_width = 100)]
#[command(about = "Finds the cause of a bug: where it is, and which change brought it in")]
#[command(after_help = "Start with: etio why -- pytest")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Common {
    /// Run as if started in this directory
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub(crate) dirs: Vec<PathBuf>,
    /// The form of the result
    #[arg(long, global = true, ignore_case = true)]
    pub(crate) format: Option<Format>,
    /// Write the result to this file
    #[arg(short, long, global = true, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
    /// Threads for etio's own work [default: one for each core]
    #[arg(short, long, global = true, value_name = "N")]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Show neither progress nor warnings
    #[arg(short, long, global = true, overrides_with = "verbose")]
    pub(crate) quiet: bool,
    /// Show each step, and what the commands that etio runs print
    #[arg(short, long, global = true)]
    pub(crate) verbose: bool,
    /// Read no etio.toml
    #[arg(long, global = true)]
    pub(crate) no_config: bool,
    /// When to use colours; NO_COLOR turns `auto` off
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub(crate) color: ColorChoice,
    #[arg(skip)]
    pub(crate) given: Vec<Given>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    Jsonl,
    Csv,
    Sarif,
    Markdown,
    Dot,
    Html,
    Jcg,
    Compact,
    Github,
    Gitlab,
}

impl Arguments {
    /// The program's name comes first.
    pub(crate) fn read(
        words: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    ) -> Result<Self, clap::Error> {
        let mut command = Self::command();
        let matches = command.try_get_matches_from_mut(words)?;
        let mut arguments = Self::from_arg_matches(&matches)?;
        arguments.common.given = Given::all(&command, &matches);
        Ok(arguments)
    }
}

impl Format {
    /// Whether it is made from the JSON document, so that a saved one gives the same.
    pub(crate) fn is_derived(self) -> bool {
        matches!(
            self,
            Self::Sarif | Self::Markdown | Self::Html | Self::Compact | Self::Github | Self::Gitlab
        )
    }

    pub(crate) fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

impl Common {
    pub(crate) fn colors(&self) -> anstream::ColorChoice {
        match self.color {
            ColorChoice::Auto => anstream::ColorChoice::Auto,
            ColorChoice::Always => anstream::ColorChoice::Always,
            ColorChoice::Never => anstream::ColorChoice::Never,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_arguments_clash() {
        Arguments::command().debug_assert();
    }

    /// Scripts rely on each of these words, so the snapshot may only grow.
    #[test]
    fn the_promised_command_line() {
        let mut root = Arguments::command();
        root.build();
        let (mut pending, mut text) = (vec![&root], String::new());
        while let Some(command) = pending.pop() {
            text += &format!("{}\n", command.get_bin_name().unwrap_or("etio"));
            let is_root = command.get_name() == "etio";
            let own = command.get_arguments().filter(|it| is_root || !it.is_global_set());
            let mut lines = Vec::from_iter(own.filter(|it| it.get_id() != "help").map(described));
            lines.sort();
            text += &lines.concat();
            let verbs = command.get_subcommands().filter(|it| it.get_name() != "help");
            pending.extend(Vec::from_iter(verbs).into_iter().rev());
        }
        insta::assert_snapshot!(text);
    }

    fn described(argument: &clap::Arg) -> String {
        let short = argument.get_short().filter(|_| argument.get_long().is_some());
        let mut words = vec![argument.to_string()];
        words.extend(short.map(|short| format!("-{short}")));
        words.extend(argument.get_all_aliases().into_iter().flatten().map(|it| format!("--{it}")));
        words.extend(argument.get_possible_values().iter().map(|it| it.get_name().to_owned()));
        words.extend(argument.is_required_set().then(|| "(required)".to_owned()));
        format!("    {}\n", words.join(" "))
    }
}
