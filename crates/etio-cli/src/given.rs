//! The arguments that the user gave, normalised in spelling and order so that two command lines can
//! be compared.

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};

#[derive(Clone)]
pub(crate) struct GivenArgument {
    /// For example, `--max-files` or `[RANGE]...`.
    pub(crate) name: String,
    /// The placeholder that the help shows for the value, such as `FILE`.
    pub(crate) value_name: String,
    pub(crate) value: Option<String>,
    /// Whether this is one of the options that all commands take.
    pub(crate) is_global: bool,
}

impl GivenArgument {
    /// The arguments of the subcommand, sorted by name. An argument with several values gives one
    /// item for each value.
    pub(crate) fn all(command: &Command, matches: &ArgMatches) -> Vec<Self> {
        let Some((name, matches)) = matches.subcommand() else { return Vec::new() };
        let arguments = command.find_subcommand(name).into_iter().flat_map(Command::get_arguments);
        let mut given = Vec::from_iter(arguments.flat_map(|it| Self::of(it, matches)));
        given.sort_by(|a, b| a.name.cmp(&b.name));
        given
    }

    fn of(argument: &Arg, matches: &ArgMatches) -> Vec<Self> {
        let id = argument.get_id().as_str();
        let is_known = matches.try_contains_id(id).is_ok();
        if !is_known || matches.value_source(id) != Some(ValueSource::CommandLine) {
            return Vec::new();
        }
        let value_name = argument.get_value_names().and_then(<[_]>::first);
        let without_value = Self {
            name: argument.get_long().map_or_else(|| argument.to_string(), |it| format!("--{it}")),
            value_name: value_name.map(ToString::to_string).unwrap_or_default(),
            value: None,
            is_global: argument.is_global_set(),
        };
        if !argument.get_action().takes_values() {
            return vec![without_value];
        }
        let values = matches.get_raw(id).into_iter().flatten().map(|it| it.to_string_lossy());
        values
            .map(|value| Self { value: Some(value.into_owned()), ..without_value.clone() })
            .collect()
    }

    /// The option's long name without its dashes, or `None` for a positional argument.
    pub(crate) fn flag(&self) -> Option<&str> {
        self.name.strip_prefix("--")
    }
}
