//! `etio compat pyszz`. Only this file knows YAML.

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

use crate::arguments::Format;
use crate::commands::origin::options::moves;
use crate::context::Context;
use crate::files;
use crate::files::read_text;
use crate::journal::{Journal, Run};
use crate::status::{Status, Usage};

const DATES: [&str; 2] = ["earliest_issue_date", "best_scenario_issue_date"];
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
pub(crate) struct Arguments {
    /// A JSON array of {"repo_name", "fix_commit_hash"}
    fixes: PathBuf,
    /// pyszz's YAML file
    configuration: PathBuf,
    /// Holds each repository as OWNER/NAME
    repos_dir: Option<PathBuf>,
    /// Go on with an interrupted run that had the same files and -o
    #[arg(long)]
    resume: bool,
}

type Entry = Map<String, Value>;
/// By the number of the entry.
type Finished = BTreeMap<usize, Vec<Id>>;

pub(super) fn run(arguments: &Arguments, context: &Context) -> Result<Status> {
    let repos = (arguments.repos_dir.as_ref()).ok_or_else(|| {
        Usage(
            "etio clones nothing; give the directory of the repositories as the third argument"
                .to_owned(),
        )
    })?;
    let place = |path: &Path| format!("cannot use {}", path.display());
    let method = method(&read_text(&arguments.configuration)?)
        .with_context(|| place(&arguments.configuration))?;
    let mut entries: Vec<Entry> = serde_json::from_str(&read_text(&arguments.fixes)?)
        .with_context(|| place(&arguments.fixes))?;
    let more_files = vec![arguments.configuration.clone(), arguments.fixes.clone()];
    let run = Run { verb: "pyszz", resumes: arguments.resume, more: Value::Null, more_files };
    let mut finished = Finished::new();
    let mut journal = Journal::open(&run, context, |_, (number, inducing)| {
        Ok(finished.insert(number, inducing).is_none())
    })?;

    let mut by_repository: BTreeMap<String, Vec<(usize, &mut Entry)>> = BTreeMap::new();
    for (number, entry) in (1..).zip(&mut entries) {
        for key in ["repo_name", "fix_commit_hash"] {
            ensure!(
                !text(entry, key).is_empty(),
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
                .entry(text(entry, "repo_name").to_owned())
                .or_default()
                .push((number, entry));
        }
    }
    let mut is_complete = true;
    for (name, entries) in by_repository {
        context.console.stage(&format!("Following the fixes of {name} back"));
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
        context.common.output.clone().map_or_else(|| result_path(&arguments.configuration), Ok)?;
    files::write_whole(&path, |out| Ok(etio_report::json::line(&entries, out)?))?;
    journal.discard()?;
    context.print(Format::Text, |out| Ok(writeln!(out, "{}", path.display())?))?;
    Ok(Status::done_if(is_complete))
}

/// False if some fix could not be analysed.
fn trace(
    repository: Repository,
    entries: Vec<(usize, &mut Entry)>,
    method: &Method,
    journal: &mut Journal,
    context: &Context,
) -> Result<bool> {
    let fix = |(_, entry): &(usize, &mut Entry)| {
        let name = text(entry, "fix_commit_hash");
        let date = DATES
            .iter()
            .map(|key| text(entry, key))
            .find(|date| !date.is_empty() && method.filters_by_date);
        match date.map(etio_git::period).transpose() {
            Ok(period) => {
                Fix { reported: period.map(|it| *it.start()), ..Fix::named(name, &repository) }
            }
            Err(mend) => Fix::unknown(name, mend),
        }
    };
    let fixes: Vec<_> = entries.iter().map(fix).collect();
    let (mut entries, mut is_complete) = (entries.into_iter(), true);
    let take = |origin: Origin| -> Result<()> {
        context.console.warn(&Vec::from_iter(etio_report::origin::warnings(&origin)));
        match entries.next().filter(|_| origin.verdict != Verdict::NotAnalysed) {
            Some((number, entry)) => {
                entry["inducing_commit_hash"] = json!(origin.inducing);
                journal.note(&(number, origin.inducing))?;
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

fn text<'a>(entry: &'a Entry, key: &str) -> &'a str {
    entry.get(key).and_then(Value::as_str).unwrap_or_default().trim()
}

fn method(text: &str) -> Result<Method> {
    let settings = YamlLoader::load_from_str(text)?.into_iter().next().unwrap_or(Yaml::Null);
    let name = settings["szz_name"].as_str().unwrap_or_default();
    let Some(&(_, algorithm)) = VARIANTS.iter().find(|it| it.0.eq_ignore_ascii_case(name)) else {
        bail!(
            "`szz_name` must be one of {}. For ra, a and df, the nearest is default",
            VARIANTS.map(|it| it.0).join(", ")
        );
    };
    let flag = |key: &str| match &settings[key] {
        Yaml::String(word) if ["yes", "on"].contains(&&*word.to_lowercase()) => Ok(true),
        Yaml::String(word) if ["no", "off"].contains(&&*word.to_lowercase()) => Ok(false),
        Yaml::BadValue | Yaml::Null => Ok(false),
        other => other.as_bool().ok_or_else(|| anyhow!("`{key}` must be true or false")),
    };
    let number = |key: &str, usual: usize| match &settings[key] {
        Yaml::BadValue | Yaml::Null => Ok(usual),
        other => other
            .as_i64()
            .and_then(|it| it.try_into().ok())
            .ok_or_else(|| anyhow!("`{key}` must be a number")),
    };
    let endings = &settings["file_ext_to_parse"];
    let endings = endings.as_vec().map_or(std::slice::from_ref(endings), Vec::as_slice);
    let usual = Method::default();
    Ok(Method {
        algorithm,
        message: etio_origin::MessageUse::Ignored,
        filters_by_date: flag("issue_date_filter")?,
        skips_reverts: flag("filter_revert_commits")?,
        extensions: endings.iter().filter_map(Yaml::as_str).map(str::to_owned).collect(),
        max_commit_files: number("max_change_size", usual.max_commit_files)?,
        moves: moves(number("detect_move_from_other_files", 1)?.min(3) as u8),
        ..usual
    })
}

fn result_path(configuration: &Path) -> Result<PathBuf> {
    fs::create_dir_all("out").context("cannot create the directory `out`")?;
    let name = configuration.file_prefix().unwrap_or_default().display();
    let path = |second| PathBuf::from(format!("out/bic_{name}_{second}.json"));
    (SystemTime::UNIX_EPOCH.elapsed()?.as_secs()..)
        .map(path)
        .find(|path| !path.exists())
        .context("no name is free")
}
