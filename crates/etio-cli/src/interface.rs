//! The flags and the results of the verbs as data, from which bindings take their types.

use clap::{Arg, ArgAction, CommandFactory, ValueEnum};
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::arguments::Arguments;
use crate::commands::schema::Kind;

/// A JSON object for each long flag of a verb, the common ones too.
pub fn flags(verb: &str) -> Value {
    let mut command = Arguments::command();
    command.build();
    let arguments = command.find_subcommand(verb).into_iter().flat_map(|it| it.get_arguments());
    let describe = |flag: &Arg| {
        let values = flag.get_num_args()?;
        let choices = flag.get_possible_values();
        Some(json!({
            "name": flag.get_long()?,
            "help": flag.get_help().map(ToString::to_string),
            "value": flag.get_value_names().and_then(<[_]>::first).map(ToString::to_string),
            "choices": Vec::from_iter(choices.iter().map(|choice| choice.get_name())),
            "least": values.min_values(),
            "most": values.max_values(),
            "repeats": matches!(flag.get_action(), ArgAction::Append),
        }))
    };
    arguments.filter_map(describe).collect()
}

/// The JSON Schema of a kind of document, or of what a caller gets: a `commit` or a `revision`.
pub fn schema(kind: &str) -> Option<Value> {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let schema = match kind {
        "commit" => generator.into_root_schema_for::<etio_changes::Commit>(),
        "revision" => generator.into_root_schema_for::<etio_changes::Revision>(),
        _ => Kind::from_str(kind, false).ok()?.schema(),
    };
    Some(schema.into())
}
