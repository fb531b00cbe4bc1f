//! Checks the options of the job and normalises their spelling, so that a resumed study can detect
//! whether they have changed.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use serde::Serialize;

use crate::command_line::CommandLine;
use crate::commands::{changes, origin};
use crate::context::Context;
use crate::given::GivenArgument;
use crate::patterns;
use crate::status::bail_usage;

/// A job cannot have these flags, because they refer to a single repository or change the columns
/// of the result.
const UNSUPPORTED_FLAGS: &str = "callgraph confirm discover frequencies github github-api labels \
    like list pairs part reported resume runs staged";

/// Parses the options of a job in the same way as the command of that name.
#[derive(Subcommand)]
enum JobCommand {
    Origin(Box<origin::Arguments>),
    Changes(Box<changes::Arguments>),
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Job {
    /// Find the cause of every fix, like `etio origin --all`
    Origin,
    /// Find every instance of the patterns, like `etio changes`
    Changes,
}

#[derive(Serialize)]
pub(super) struct JobOption {
    flag: String,
    value: Option<String>,
    /// Whether the value is a local path. The content of such a file is sent to the workers.
    is_file: bool,
}

impl Job {
    pub(super) fn options(self, args: &[String], context: &Context) -> Result<Vec<JobOption>> {
        let start: &[_] = if self == Self::Origin { &["origin", "--all"] } else { &["changes"] };
        let line = start.iter().map(OsString::from).chain(args.iter().map(OsString::from));
        let CommandLine { command, global } = CommandLine::<JobCommand>::from_args(line.collect())?;
        let options = global.given.iter().map(JobOption::from_given).collect::<Result<Vec<_>>>()?;
        match command {
            JobCommand::Origin(arguments) => arguments.check(context)?,
            JobCommand::Changes(arguments) => arguments.check(context)?,
        }
        Ok(options.into_iter().flatten().collect())
    }
}

impl JobOption {
    /// A directory of patterns becomes one option for each file in it.
    fn from_given(given: &GivenArgument) -> Result<Vec<Self>> {
        let is_supported =
            |flag: &&str| !given.is_global && !UNSUPPORTED_FLAGS.split(' ').any(|it| it == *flag);
        let Some(flag) = given.flag().filter(is_supported) else {
            bail_usage!(
                "{} cannot be used in a fleet's job, which analyses the whole history of each \
                 repository; the options of `etio fleet` itself go before `--`",
                given.name
            );
        };
        let option = |value, is_file| Self { flag: flag.to_owned(), value, is_file };
        let value = given.value.as_deref().unwrap_or_default();
        if given.value_name == "DATE" && (value.ends_with(" ago") || value == "yesterday") {
            bail_usage!(
                "--{flag} `{value}` would change while the study runs; give a date such as \
                 2024-03-01"
            );
        }
        let files = match &*given.value_name {
            "FILE" => vec![value.into()],
            "PATTERN" if patterns::built_in(value).is_none() && Path::new(value).exists() => {
                patterns::files_at(Path::new(value))?
            }
            _ => return Ok(vec![option(given.value.clone(), false)]),
        };
        Ok(files.iter().map(|file| option(Some(file.display().to_string()), true)).collect())
    }
}
