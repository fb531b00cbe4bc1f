//! `etio compat pyszz`: stands in for pyszz, a tool that traces bug fixes back to their causes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use clap::Args;
use etio_core::Watcher;
use etio_git::{Id, Repository};
use etio_origin::{Algorithm, Fix, FixAnalyser, Method, Origin, Verdict};
use serde_json::{Map, Value, json};
use yaml_rust2::{Yaml, YamlLoader};

use crate::commands::origin::options::move_detection;
use crate::context::Context;
use crate::files::{self, read_text};
use crate::format::Format;
use crate::journal::{Batch, Journal};
use crate::status::{Status, bail_usage};

const ISSUE_DATE_KEYS: [&str; 2] = ["earliest_issue_date", "best_scenario_issue_date"];
const VARIANTS: [(&str, Algorithm); 7] = [
    ("default", Algorithm::Default),
    ("b", Algorithm::B),
    ("ag", Algorithm::Ag),
    ("ma", Algorithm::Ma),
    ("l", Algorithm::L),
    ("r", Algorithm::R),
    ("pd", Algorithm::Pydriller),
];

#[derive(Args)]
#[command(after_help = "Example:\n  etio compat pyszz bugfix_commits.json conf/rszz.yml repos")]
pub(crate) struct Arguments {
    /// A JSON file with an array of {"repo_name", "fix_commit_hash"}
    fixes: PathBuf,
    /// pyszz's YAML configuration file
    configuration: PathBuf,
    /// The directory that has a clone of each repository, at OWNER/NAME
    repos_dir: Option<PathBuf>,
    /// Continue an interrupted run that had the same files and the same -o
    #[arg(long)]
    resume: bool,
}

/// An item in the list of fixes. The output is the same list, with one more key in each item.
type Entry = Map<String, Value>;

pub(super) fn run(arguments: &Arguments, context: &Context) -> Result<Status> {
    let Some(repos) = &arguments.repos_dir else {
        bail_usage!(
            "etio does not clone the repositories; give their directory as the third argument"
        );
    };
    let cannot_use = |path: &Path| format!("cannot use {}", path.display());
    let method = parse_configuration(&read_text(&arguments.configuration)?)
        .with_context(|| cannot_use(&arguments.configuration))?;
    let mut entries: Vec<Entry> = serde_json::from_str(&read_text(&arguments.fixes)?)
        .with_context(|| cannot_use(&arguments.fixes))?;
    let batch = Batch {
        command: "pyszz",
        resumes: arguments.resume,
        extra_inputs: Value::Null,
        extra_files: vec![arguments.configuration.clone(), arguments.fixes.clone()],
    };
    // The bug-inducing commits of each finished entry, by the entry's number.
    let mut finished = BTreeMap::<usize, Vec<Id>>::new();
    let mut journal = Journal::open(&batch, context, |_, (number, inducing)| {
        Ok(finished.insert(number, inducing).is_none())
    })?;

    let mut by_repository: BTreeMap<String, Vec<(usize, &mut Entry)>> = BTreeMap::new();
    for (number, entry) in (1..).zip(&mut entries) {
        for key in ["repo_name", "fix_commit_hash"] {
            ensure!(
                !string_field(entry, key).is_empty(),
                "{}: item {number} has no `{key}`",
                arguments.fixes.display()
            );
        }
        entry.insert(
            "inducing_commit_hash".to_owned(),
            json!(finished.get(&number).unwrap_or(&Vec::new())),
        );
        if !finished.contains_key(&number) {
            by_repository
                .entry(string_field(entry, "repo_name").to_owned())
                .or_default()
                .push((number, entry));
        }
    }
    let mut is_complete = true;
    for (name, entries) in by_repository {
        context.console.stage(&format!("Tracing the fixes in {name}"));
        match Repository::discover(&repos.join(&name)) {
            Ok(repository) => {
                is_complete &= trace(repository, entries, &method, &mut journal, context)?
            }
            Err(error) => {
                context.console.warn(&[error.to_string()]);
                is_complete = false;
            }
        }
    }
    let path =
        context.global.output.clone().map_or_else(|| result_path(&arguments.configuration), Ok)?;
    files::write_atomically(&path, |out| Ok(etio_report::json::line(&entries, out)?))?;
    journal.remove()?;
    context.print(Format::Text, |out| Ok(writeln!(out, "{}", path.display())?))?;
    Ok(Status::done_if(is_complete))
}

/// Fills in the bug-inducing commits of the entries. Returns false if some fix could not be
/// analysed.
fn trace(
    repository: Repository,
    entries: Vec<(usize, &mut Entry)>,
    method: &Method,
    journal: &mut Journal,
    context: &Context,
) -> Result<bool> {
    let fix = |(_, entry): &(usize, &mut Entry)| {
        let name = string_field(entry, "fix_commit_hash");
        let date = ISSUE_DATE_KEYS
            .iter()
            .map(|key| string_field(entry, key))
            .find(|date| !date.is_empty() && method.filters_by_date);
        match date.map(etio_git::period).transpose() {
            Ok(period) => {
                Fix { reported: period.map(|it| *it.start()), ..Fix::named(name, &repository) }
            }
            Err(problem) => Fix::unknown(name, problem),
        }
    };
    let fixes: Vec<_> = entries.iter().map(fix).collect();
    let mut entries = entries.into_iter();
    let mut is_complete = true;
    let take = |origin: Origin| -> Result<()> {
        context.console.warn(&Vec::from_iter(etio_report::origin::warnings(&origin)));
        match entries.next().filter(|_| origin.verdict != Verdict::NotAnalysed) {
            Some((number, entry)) => {
                entry["inducing_commit_hash"] = json!(origin.inducing);
                journal.append(&(number, origin.inducing))?;
            }
            None => is_complete = false,
        }
        Ok(())
    };
    FixAnalyser::new(repository).for_each_in_order(
        &fixes,
        context.console,
        |tracer, fix| tracer.analyse(fix, method),
        take,
    )?;
    Ok(is_complete)
}

fn string_field<'a>(entry: &'a Entry, key: &str) -> &'a str {
    entry.get(key).and_then(Value::as_str).unwrap_or_default().trim()
}

fn parse_configuration(yaml: &str) -> Result<Method> {
    let settings = YamlLoader::load_from_str(yaml)?.into_iter().next().unwrap_or(Yaml::Null);
    let name = settings["szz_name"].as_str().unwrap_or_default();
    let Some(&(_, algorithm)) = VARIANTS.iter().find(|it| it.0.eq_ignore_ascii_case(name)) else {
        bail!(
            "`szz_name` must be one of {}. In place of ra, a and df, use default",
            VARIANTS.map(|it| it.0).join(", ")
        );
    };
    let flag = |key: &str| match &settings[key] {
        Yaml::String(word) if ["yes", "on"].contains(&&*word.to_lowercase()) => Ok(true),
        Yaml::String(word) if ["no", "off"].contains(&&*word.to_lowercase()) => Ok(false),
        Yaml::BadValue | Yaml::Null => Ok(false),
        other => other.as_bool().ok_or_else(|| anyhow!("`{key}` must be true or false")),
    };
    let number = |key: &str, default: usize| match &settings[key] {
        Yaml::BadValue | Yaml::Null => Ok(default),
        other => other
            .as_i64()
            .and_then(|it| it.try_into().ok())
            .ok_or_else(|| anyhow!("`{key}` must be a number")),
    };
    let extensions = &settings["file_ext_to_parse"];
    let extensions = extensions.as_vec().map_or(std::slice::from_ref(extensions), Vec::as_slice);
    let defaults = Method::default();
    Ok(Method {
        algorithm,
        message: etio_origin::MessageUse::Ignored,
        filters_by_date: flag("issue_date_filter")?,
        skips_reverts: flag("filter_revert_commits")?,
        extensions: extensions.iter().filter_map(Yaml::as_str).map(str::to_owned).collect(),
        max_commit_files: number("max_change_size", defaults.max_commit_files)?,
        moves: move_detection(number("detect_move_from_other_files", 1)?.min(3) as u8),
        ..defaults
    })
}

/// pyszz names its output after the configuration and the current time. If that name is taken, the
/// next free second is used.
fn result_path(configuration: &Path) -> Result<PathBuf> {
    fs::create_dir_all("out").context("cannot create the directory `out`")?;
    let name = configuration.file_prefix().unwrap_or_default().display();
    let path = |second| PathBuf::from(format!("out/bic_{name}_{second}.json"));
    (SystemTime::UNIX_EPOCH.elapsed()?.as_secs()..)
        .map(path)
        .find(|path| !path.exists())
        .context("cannot find an unused file name in `out`")
}
