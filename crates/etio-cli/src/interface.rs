//! Describes the flags and results of the commands as JSON. Bindings generate their types from it.

use clap::{Arg, ArgAction, ValueEnum};
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::commands;
use crate::commands::schema::Kind;

/// Returns an array with an object for each long flag of a command, including the global flags.
pub fn flags(command: &str) -> Value {
    let mut root = commands::definition();
    root.build();
    let arguments = root.find_subcommand(command).into_iter().flat_map(|it| it.get_arguments());
    let describe = |flag: &Arg| {
        let values = flag.get_num_args()?;
        let choices = flag.get_possible_values();
        Some(json!({
            "name": flag.get_long()?,
            "help": flag.get_help().map(ToString::to_string),
            "value_name": flag.get_value_names().and_then(<[_]>::first).map(ToString::to_string),
            "choices": Vec::from_iter(choices.iter().map(|choice| choice.get_name())),
            "min_values": values.min_values(),
            "max_values": values.max_values(),
            "repeats": matches!(flag.get_action(), ArgAction::Append),
        }))
    };
    arguments.filter_map(describe).collect()
}

/// Returns the JSON Schema of a kind of result. The extra kinds `commit` and `revision` describe
/// what a caller's filter and analyser receive.
pub fn schema(kind: &str) -> Option<Value> {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let schema = match kind {
        "commit" => generator.into_root_schema_for::<etio_changes::Commit>(),
        "revision" => generator.into_root_schema_for::<etio_changes::Revision>(),
        _ => Kind::from_str(kind, false).ok()?.schema(),
    };
    Some(schema.into())
}
