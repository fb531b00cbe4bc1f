//! The arguments that the user gave, in one spelling and order, so that two runs can be compared.

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};

#[derive(Clone)]
pub(crate) struct Given {
    /// As `--max-files` or `[RANGE]...`.
    pub(crate) name: String,
    /// What the help calls its value, as `FILE`.
    pub(crate) kind: String,
    pub(crate) value: Option<String>,
    /// Every verb takes it.
    pub(crate) is_common: bool,
}

impl Given {
    /// One for each value.
    pub(crate) fn all(command: &Command, matches: &ArgMatches) -> Vec<Self> {
        let Some((verb, matches)) = matches.subcommand() else { return Vec::new() };
        let arguments = command.find_subcommand(verb).into_iter().flat_map(Command::get_arguments);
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
        let kind = argument.get_value_names().and_then(<[_]>::first);
        let switch = Self {
            name: argument.get_long().map_or_else(|| argument.to_string(), |it| format!("--{it}")),
            kind: kind.map(ToString::to_string).unwrap_or_default(),
            value: None,
            is_common: argument.is_global_set(),
        };
        if !argument.get_action().takes_values() {
            return vec![switch];
        }
        let values = matches.get_raw(id).into_iter().flatten().map(|it| it.to_string_lossy());
        values.map(|value| Self { value: Some(value.into_owned()), ..switch.clone() }).collect()
    }

    pub(crate) fn flag(&self) -> Option<&str> {
        self.name.strip_prefix("--")
    }
}
