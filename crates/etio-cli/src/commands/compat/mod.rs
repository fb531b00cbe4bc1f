//! `etio compat`: accepts the command lines of other research tools, and writes their output files.

mod coming;
mod coming_flags;
mod pyszz;

use anyhow::Result;
use clap::Subcommand;

use crate::context::Context;
use crate::format::Format;
use crate::status::Status;

pub(super) const EXAMPLES: &str = "Examples:
  etio compat coming -location repo -mode diff
  etio compat pyszz bugfix_commits.json conf/rszz.yml repos";

#[derive(Subcommand)]
pub(crate) enum Tool {
    /// Accept Coming's flags for the modes `diff` and `mineinstance`, and write its JSON files
    #[command(after_help = "Example:
  etio compat coming -location repo -mode mineinstance -pattern guard.xml -output results")]
    Coming {
        /// The flags that you would give to Coming
        #[arg(allow_hyphen_values = true, trailing_var_arg = true, value_name = "FLAGS")]
        flags: Vec<String>,
    },
    /// Accept pyszz's list of fixes and its YAML file, and write its JSON file in the directory
    /// `out`
    Pyszz(pyszz::Arguments),
}

pub(crate) fn run(tool: Tool, context: &Context) -> Result<Status> {
    // The output formats are those of the other tool, so any --format but the default is an error.
    context.format(&[Format::Text])?;
    match tool {
        Tool::Coming { flags } => coming::run(&flags, context),
        Tool::Pyszz(arguments) => pyszz::run(&arguments, context),
    }
}
