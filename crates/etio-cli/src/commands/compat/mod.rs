//! `etio compat`: other tools' command lines, and their files.

mod coming;
mod coming_flags;
mod pyszz;

use anyhow::Result;
use clap::Subcommand;

use crate::arguments::Format;
use crate::context::Context;
use crate::status::Status;

#[derive(Subcommand)]
pub(crate) enum Tool {
    /// Take Coming's flags for `diff` and `mineinstance`, and write its JSON files
    Coming {
        /// As in -location repo -mode mineinstance -pattern guard.xml -output results
        #[arg(allow_hyphen_values = true, trailing_var_arg = true, value_name = "FLAGS")]
        flags: Vec<String>,
    },
    /// Take pyszz's list of fixes and its YAML file, and write its JSON file under `out`
    Pyszz(pyszz::Arguments),
}

pub(crate) fn run(tool: Tool, context: &Context) -> Result<Status> {
    // Each writes its tool's own files.
    context.format(&[Format::Text])?;
    match tool {
        Tool::Coming { flags } => coming::run(&flags, context),
        Tool::Pyszz(arguments) => pyszz::run(&arguments, context),
    }
}
