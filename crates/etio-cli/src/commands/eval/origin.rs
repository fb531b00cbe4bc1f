//! The subcommands of `etio eval` that evaluate `etio origin`. Their ground truth is a list of
//! links, each from a fix to the commits that introduced the bug.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use etio_core::Watcher;
use etio_eval::{DatasetOptions, EvalError, Link, OriginDataset, Validation};
use etio_git::{Log, Repository};
use etio_origin::{Algorithm, Model};
use etio_report::{json, study};

use super::output::{FORMATS, write_study};
use crate::commands::origin::options::{FinderFlags, MethodFlags};
use crate::context::Context;
use crate::files;
use crate::format::Format;
use crate::status::{Status, bail_usage};
use crate::values::enum_parser;

#[derive(Args)]
struct DatasetFlags {
    /// A table of links, with the columns `fix`, `inducing` and optionally `repo`. Can be repeated
    #[arg(long, value_name = "FILE", required = true)]
    truth: Vec<PathBuf>,
    /// The directory that has a clone of each `repo` [default: use the current repository]
    #[arg(long, value_name = "DIR")]
    repos: Option<PathBuf>,
    /// The algorithms to score, separated by commas [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = enum_parser(Algorithm::ALL, Algorithm::name))]
    algorithm: Vec<Algorithm>,
    /// Also train a model on all the links, and save it to this file
    #[arg(long, value_name = "FILE")]
    save_model: Option<PathBuf>,
    #[command(flatten)]
    method: MethodFlags,
}

#[derive(Args)]
#[command(after_help = "Example:\n  etio eval origin --truth links.csv --repos clones --held-out")]
pub(crate) struct OriginArguments {
    #[command(flatten)]
    data: DatasetFlags,
    /// Evaluate pull requests instead of commits, for both the fixes and their causes
    #[arg(long, help_heading = None)]
    sets: bool,
    /// Cross-validate the default algorithm over this many groups of projects
    #[arg(long, value_name = "FOLDS", num_args = 0..=1, default_missing_value = "5")]
    #[arg(help_heading = None)]
    held_out: Option<usize>,
    /// Also write the default algorithm's candidate commits and their features to this CSV file
    #[arg(long, value_name = "FILE", help_heading = None)]
    candidates: Option<PathBuf>,
}

const CROSS_VALIDATION: &str = "Cross-validation";

#[derive(Args)]
#[command(after_help = "Example:\n  etio eval linkers --truth links.csv --repos clones")]
pub(crate) struct LinkerArguments {
    /// Also test the models on the links in this file [default: test each project with models
    /// trained on the others]
    #[arg(long, value_name = "FILE", help_heading = CROSS_VALIDATION)]
    test: Option<PathBuf>,
    /// Number of folds
    #[arg(long, value_name = "N", default_value_t = 5, help_heading = CROSS_VALIDATION)]
    #[arg(value_parser = clap::value_parser!(u16).range(2..))]
    folds: u16,
    /// Number of times to repeat the cross-validation
    #[arg(long, value_name = "N", default_value_t = 1, help_heading = CROSS_VALIDATION)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    repeats: u16,
    /// Draw each test fold at random, independently of the other folds
    #[arg(long, help_heading = CROSS_VALIDATION)]
    shuffle: bool,
    /// Skip fixes whose pull request has more commits than this
    #[arg(long, value_name = "N", default_value_t = 10)]
    max_commits: usize,
    #[command(flatten)]
    data: DatasetFlags,
}

#[derive(Args)]
#[command(after_help = "Example:\n  etio eval fixes --truth commits.csv")]
pub(crate) struct FixArguments {
    /// A table with the column `is_fix`, and either `message` or `commit`
    #[arg(long, value_name = "FILE")]
    truth: PathBuf,
    #[command(flatten)]
    finder: FinderFlags,
}

#[derive(Args)]
#[command(after_help = "Example:\n  etio eval truth --repo owner/name -o links.jsonl")]
pub(crate) struct TruthArguments {
    /// The commits to read, as for `git log`
    #[arg(default_value = "HEAD")]
    range: Vec<String>,
    /// Also use phrases such as "a regression from 0123abc", which are less reliable
    #[arg(long, conflicts_with = "issues")]
    prose: bool,
    /// The value of `repo` in each link, such as owner/name
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    /// Use the `regressed_by` field in this Bugzilla export. Can be repeated
    #[arg(long, value_name = "FILE")]
    issues: Vec<PathBuf>,
}

pub(super) fn origin(arguments: &OriginArguments, context: &Context) -> Result<Status> {
    let format = context.format(&FORMATS)?;
    let data = &arguments.data;
    // The options are checked first, because gathering the candidates may take an hour.
    let algorithms = data.algorithms();
    let is_held_out = arguments.held_out.is_some();
    let needs_default = is_held_out || arguments.candidates.is_some() || data.save_model.is_some();
    ensure!(!needs_default || algorithms.contains(&Algorithm::Default), EvalError::NoDefault);
    let has_classic = algorithms.iter().any(|&it| it != Algorithm::Default);
    ensure!(!(is_held_out && arguments.sets) || has_classic, EvalError::NoLinkers);
    let subjects =
        data.gather(&data.truth, algorithms, arguments.sets.then_some(1..=usize::MAX), context)?;
    if let Some(path) = &arguments.candidates {
        files::write_atomically(path, |out| Ok(study::csv(&subjects.candidates()?, out)?))?;
    }
    data.save(|| Ok(subjects.fit_ranker()?), context)?;
    write_study(&subjects.score(arguments.held_out, context.console)?, format, context)
}

pub(super) fn linkers(arguments: &LinkerArguments, context: &Context) -> Result<Status> {
    let format = context.format(&FORMATS)?;
    let data = &arguments.data;
    let classic =
        Vec::from_iter(data.algorithms().iter().copied().filter(|&it| it != Algorithm::Default));
    ensure!(!classic.is_empty(), EvalError::NoLinkers);
    let gather = |files| data.gather(files, &classic, Some(2..=arguments.max_commits), context);
    let subjects = gather(&data.truth)?;
    let test_subjects =
        arguments.test.as_ref().map(|file| gather(std::slice::from_ref(file))).transpose()?;
    data.save(|| Ok(subjects.fit_linkers()?), context)?;
    let validation = Validation {
        folds: arguments.folds.into(),
        repeats: arguments.repeats.into(),
        shuffles: arguments.shuffle,
    };
    write_study(
        &subjects.study_linkers(test_subjects.as_ref(), validation, context.console)?,
        format,
        context,
    )
}

pub(super) fn fixes(arguments: &FixArguments, context: &Context) -> Result<Status> {
    let format = context.format(&FORMATS)?;
    let repository = Repository::discover(&context.dir).ok();
    let finder = arguments.finder.finder(context)?;
    let study = etio_eval::score_fixes(&arguments.truth, &finder, repository.as_ref())?;
    write_study(&study, format, context)
}

pub(super) fn truth(arguments: &TruthArguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Jsonl])?;
    let repository = Repository::discover(&context.dir)?;
    let mut issues = etio_origin::Issues::new(repository.remotes());
    arguments.issues.iter().try_for_each(|path| issues.read(path, &[]))?;
    context.console.stage("Reading the history");
    let log = Log::read(&repository, &arguments.range)?;
    let links = if arguments.issues.is_empty() {
        let links = Link::from_messages(&repository, &log, arguments.prose)?;
        let hint = if arguments.prose { "" } else { "; --prose reads more than `Fixes:` lines" };
        ensure!(!links.is_empty(), "no message blames an earlier commit{hint}");
        links
    } else {
        let links = Link::from_regressors(&log, &issues);
        ensure!(!links.is_empty(), "no bug has `regressed_by` with commits for both bugs");
        links
    };
    let with_repo = |link| Link { repo: arguments.repo.clone().unwrap_or_default(), ..link };
    context.deliver(format, |out| {
        Ok(links.into_iter().try_for_each(|link| json::line(&with_repo(link), out))?)
    })?;
    Ok(Status::Done)
}

impl DatasetFlags {
    fn algorithms(&self) -> &[Algorithm] {
        if self.algorithm.is_empty() { &Algorithm::ALL } else { &self.algorithm }
    }

    fn gather(
        &self,
        files: &[PathBuf],
        algorithms: &[Algorithm],
        set_sizes: Option<RangeInclusive<usize>>,
        context: &Context,
    ) -> Result<OriginDataset> {
        let links =
            files.iter().map(|file| Link::read_all(file)).collect::<Result<Vec<_>, _>>()?.concat();
        if self.repos.is_none() && links.iter().any(|link| link.repo != links[0].repo) {
            bail_usage!("the links are in several repositories; give their directory with --repos");
        }
        let dir = |repo: &str| {
            self.repos.as_ref().map_or(context.dir.clone(), |repos| find_clone(repos, repo))
        };
        let plan = DatasetOptions {
            algorithms,
            method: &self.method.method(context)?,
            set_sizes,
            dir: &dir,
        };
        Ok(OriginDataset::gather(&links, &plan, context.console)?)
    }

    fn save(&self, fit: impl FnOnce() -> Result<Model>, context: &Context) -> Result<()> {
        let Some(path) = &self.save_model else { return Ok(()) };
        context.console.stage("Training the model");
        files::write_atomically(path, |out| Ok(json::line(&fit()?, out)?))
    }
}

/// Finds the clone of `repo` at `owner/name` or at `name`, with or without the suffix `.git`.
fn find_clone(repos: &Path, repo: &str) -> PathBuf {
    let name = repo.rsplit('/').next().unwrap_or(repo);
    let paths = [repo.to_owned(), format!("{repo}.git"), name.to_owned(), format!("{name}.git")]
        .map(|it| repos.join(it));
    paths.iter().find(|path| path.is_dir()).unwrap_or(&paths[0]).clone()
}
