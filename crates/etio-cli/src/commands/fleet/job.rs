//! The job's options, in one spelling, so that a study can tell whether they have changed.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use clap::parser::ValueSource;
use clap::{CommandFactory, ValueEnum};
use serde::Serialize;

use crate::arguments::Arguments;
use crate::call;
use crate::commands::{Command, patterns};
use crate::context::Context;
use crate::status::Usage;

/// They speak of one repository, or change what a row is.
const UNFIT: [&str; 20] = [
    "callgraph",
    "confirm",
    "discover",
    "frequencies",
    "github",
    "github-api",
    "labels",
    "like",
    "list",
    "pairs",
    "part",
    "reported",
    "resume",
    "runs",
    "staged",
    "format",
    "output",
    "jobs",
    "quiet",
    "verbose",
];

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Job {
    /// The cause of every fix, as `etio origin --all`
    Origin,
    /// Every instance of a pattern, as `etio changes`
    Changes,
}

#[derive(Serialize)]
pub(super) struct Given {
    flag: String,
    value: Option<String>,
    /// The value is a path here, so the file must travel to the workers.
    is_file: bool,
}

impl Job {
    pub(super) fn options(self, words: &[String], context: &Context) -> Result<Vec<Given>> {
        let start: &[_] = if self == Self::Origin { &["origin", "--all"] } else { &["changes"] };
        let line = Vec::from_iter(start.iter().copied().chain(words.iter().map(String::as_str)));
        match call::parse(line.iter().map(OsString::from).collect())?.command {
            Command::Origin(arguments) => arguments.check(context)?,
            Command::Changes(arguments) => arguments.check(context)?,
            _ => {}
        }
        let mut command = Arguments::command().no_binary_name(true);
        let matches = command.try_get_matches_from_mut(&line)?;
        let Some((verb, matches)) =
            command.find_subcommand(start[0]).zip(matches.subcommand_matches(start[0]))
        else {
            bail!("there is no job `{}`", start[0])
        };
        let mut given = Vec::new();
        for argument in verb.get_arguments() {
            let id = argument.get_id().as_str();
            if matches.try_contains_id(id).is_err()
                || matches.value_source(id) != Some(ValueSource::CommandLine)
            {
                continue;
            }
            let Some(flag) = argument.get_long().filter(|flag| !UNFIT.contains(flag)) else {
                let name = argument.get_long().map_or(argument.to_string(), |it| format!("--{it}"));
                bail!(Usage(format!(
                    "{name} does not fit a fleet's job, which gives rows for each whole history; \
                     the fleet's own options go before `--`"
                )))
            };
            let kind =
                argument.get_value_names().and_then(<[_]>::first).map_or("", |it| it.as_str());
            if argument.get_action().takes_values() {
                for value in matches.get_raw(id).into_iter().flatten() {
                    given.extend(with_value(flag, kind, &value.to_string_lossy())?);
                }
            } else {
                given.push(Given { flag: flag.to_owned(), value: None, is_file: false });
            }
        }
        given.sort_by(|a, b| a.flag.cmp(&b.flag));
        Ok(given)
    }
}

fn with_value(flag: &str, kind: &str, value: &str) -> Result<Vec<Given>> {
    let given = |value, is_file| Given { flag: flag.to_owned(), value: Some(value), is_file };
    ensure!(
        kind != "DATE" || !(value.ends_with(" ago") || value == "yesterday"),
        Usage(format!("--{flag} `{value}` would move while the study runs; give a day"))
    );
    let files = match kind {
        "FILE" => vec![value.into()],
        "PATTERN" if patterns::built_in(value).is_none() && Path::new(value).exists() => {
            patterns::files_at(Path::new(value))?
        }
        _ => return Ok(vec![given(value.to_owned(), false)]),
    };
    Ok(files.iter().map(|file| given(file.display().to_string(), true)).collect())
}
