//! The job's options, in one spelling, so that a study can tell whether they have changed.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use serde::Serialize;

use crate::arguments::Arguments;
use crate::call;
use crate::commands::{Command, patterns};
use crate::context::Context;
use crate::given::Given;
use crate::status::Usage;

/// They speak of one repository, or change what a row is.
const UNFIT: &str = "callgraph confirm discover frequencies github github-api labels like list \
    pairs part reported resume runs staged";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Job {
    /// The cause of every fix, as `etio origin --all`
    Origin,
    /// Every instance of a pattern, as `etio changes`
    Changes,
}

#[derive(Serialize)]
pub(super) struct JobOption {
    flag: String,
    value: Option<String>,
    /// The value is a path here, so the file must travel to the workers.
    is_file: bool,
}

impl Job {
    pub(super) fn options(self, words: &[String], context: &Context) -> Result<Vec<JobOption>> {
        let start: &[_] = if self == Self::Origin { &["origin", "--all"] } else { &["changes"] };
        let line = start.iter().map(OsString::from).chain(words.iter().map(OsString::from));
        let Arguments { command, common } = call::parse(line.collect())?;
        let options = common.given.iter().map(JobOption::of).collect::<Result<Vec<_>>>()?;
        match command {
            Command::Origin(arguments) => arguments.check(context)?,
            Command::Changes(arguments) => arguments.check(context)?,
            _ => {}
        }
        Ok(options.into_iter().flatten().collect())
    }
}

impl JobOption {
    /// A directory of patterns gives one for each file.
    fn of(given: &Given) -> Result<Vec<Self>> {
        let fits = |flag: &&str| !given.is_common && !UNFIT.split(' ').any(|it| it == *flag);
        let Some(flag) = given.flag().filter(fits) else {
            bail!(Usage(format!(
                "{} does not fit a fleet's job, which gives rows for each whole history; \
                 the fleet's own options go before `--`",
                given.name
            )))
        };
        let option = |value, is_file| Self { flag: flag.to_owned(), value, is_file };
        let value = given.value.as_deref().unwrap_or_default();
        ensure!(
            given.kind != "DATE" || !(value.ends_with(" ago") || value == "yesterday"),
            Usage(format!("--{flag} `{value}` would move while the study runs; give a day"))
        );
        let files = match &*given.kind {
            "FILE" => vec![value.into()],
            "PATTERN" if patterns::built_in(value).is_none() && Path::new(value).exists() => {
                patterns::files_at(Path::new(value))?
            }
            _ => return Ok(vec![option(given.value.clone(), false)]),
        };
        Ok(files.iter().map(|file| option(Some(file.display().to_string()), true)).collect())
    }
}
