//! The kinds of `etio eval` that deal with SZZ.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use etio_core::Watcher;
use etio_eval::{DatasetOptions, EvalError, Link, OriginDataset, Study, Validation};
use etio_git::{Log, Repository};
use etio_origin::{Algorithm, Model};
use etio_report::{json, study};

use crate::arguments::Format;
use crate::commands::origin::options::{FinderFlags, MethodFlags};
use crate::context::Context;
use crate::files;
use crate::status::{Status, Usage};
use crate::values;

const FORMATS: [Format; 3] = [Format::Text, Format::Json, Format::Csv];

#[derive(Args)]
struct Data {
    /// Links: a table with `fix`, `inducing` and perhaps `repo`. May be repeated
    #[arg(long, value_name = "FILE", required = true)]
    truth: Vec<PathBuf>,
    /// The directory that holds each `repo` [default: the links are in this repository]
    #[arg(long, value_name = "DIR")]
    repos: Option<PathBuf>,
    /// The variants to score, as in `default,r` [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',', ignore_case = true, value_parser = values::named(Algorithm::ALL, Algorithm::name))]
    algorithm: Vec<Algorithm>,
    /// Also fit the default's model on all the links, and write it here
    #[arg(long, value_name = "FILE")]
    save_model: Option<PathBuf>,
    #[command(flatten)]
    method: MethodFlags,
}

#[derive(Args)]
pub(crate) struct OriginArguments {
    /// Follow whole pull requests, and score the pull requests that are named
    #[arg(long)]
    sets: bool,
    /// Score the default with models fitted only on other projects, in this many groups
    #[arg(long, value_name = "FOLDS", num_args = 0..=1, default_missing_value = "5")]
    held_out: Option<usize>,
    /// Also write each of the default's candidates, with its features, to this CSV file
    #[arg(long, value_name = "FILE")]
    candidates: Option<PathBuf>,
    #[command(flatten)]
    data: Data,
}

#[derive(Args)]
pub(crate) struct LinkerArguments {
    /// The links of a second data set [default: each project serves as one for the others]
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// The parts of cross-validation
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(2..))]
    folds: u16,
    /// How often to repeat it
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    repeats: u16,
    /// Draw each test part afresh
    #[arg(long)]
    shuffle: bool,
    /// Leave out fixing sets of more commits
    #[arg(long, value_name = "N", default_value_t = 10)]
    max_commits: usize,
    #[command(flatten)]
    data: Data,
}

#[derive(Args)]
pub(crate) struct FixArguments {
    /// A table with `is_fix`, and `message` or `commit`
    #[arg(long, value_name = "FILE")]
    truth: PathBuf,
    #[command(flatten)]
    finding: FinderFlags,
}

#[derive(Args)]
pub(crate) struct TruthArguments {
    /// Commits, as `git log` takes them
    #[arg(default_value = "HEAD")]
    range: Vec<String>,
    /// Also read words such as "a regression from 0123abc", which are less reliable
    #[arg(long, conflicts_with = "issues")]
    prose: bool,
    /// The `repo` to write in each link, as `owner/name`
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    /// Take `regressed_by` from this saved export of Bugzilla. May be repeated
    #[arg(long, value_name = "FILE")]
    issues: Vec<PathBuf>,
}

pub(super) fn origin(arguments: &OriginArguments, context: &Context) -> Result<Status> {
    let (format, data) = (context.format(&FORMATS)?, &arguments.data);
    // Before the gathering, which may take an hour.
    let (algorithms, is_held_out) = (data.algorithms(), arguments.held_out.is_some());
    let needs_default = is_held_out || arguments.candidates.is_some() || data.save_model.is_some();
    ensure!(!needs_default || algorithms.contains(&Algorithm::Default), EvalError::NoDefault);
    let has_classic = algorithms.iter().any(|&it| it != Algorithm::Default);
    ensure!(!(is_held_out && arguments.sets) || has_classic, EvalError::NoLinkers);
    let subjects =
        data.gather(&data.truth, algorithms, arguments.sets.then_some(1..=usize::MAX), context)?;
    if let Some(path) = &arguments.candidates {
        files::write_whole(path, |out| Ok(study::csv(&subjects.candidates()?, out)?))?;
    }
    data.save(|| Ok(subjects.fit_ranker()?), context)?;
    deliver(&subjects.score(arguments.held_out, context.console)?, format, context)
}

pub(super) fn linkers(arguments: &LinkerArguments, context: &Context) -> Result<Status> {
    let (format, data) = (context.format(&FORMATS)?, &arguments.data);
    let classic =
        Vec::from_iter(data.algorithms().iter().copied().filter(|&it| it != Algorithm::Default));
    ensure!(!classic.is_empty(), EvalError::NoLinkers);
    let gather = |files| data.gather(files, &classic, Some(2..=arguments.max_commits), context);
    let subjects = gather(&data.truth)?;
    let second =
        arguments.test.as_ref().map(|file| gather(std::slice::from_ref(file))).transpose()?;
    data.save(|| Ok(subjects.fit_linkers()?), context)?;
    let validation = Validation {
        folds: arguments.folds.into(),
        repeats: arguments.repeats.into(),
        shuffles: arguments.shuffle,
    };
    deliver(&subjects.study_linkers(second.as_ref(), validation, context.console)?, format, context)
}

pub(super) fn fixes(arguments: &FixArguments, context: &Context) -> Result<Status> {
    let (format, repository) = (context.format(&FORMATS)?, Repository::discover(&context.dir).ok());
    let study = etio_eval::score_fixes(
        &arguments.truth,
        &arguments.finding.finder(context)?,
        repository.as_ref(),
    )?;
    deliver(&study, format, context)
}

pub(super) fn truth(arguments: &TruthArguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Jsonl])?;
    let repository = Repository::discover(&context.dir)?;
    let mut issues = etio_origin::Issues::new(repository.remotes());
    arguments.issues.iter().try_for_each(|path| issues.read(path, &[]))?;
    context.console.stage("Reading the history");
    let log = Log::read(&repository, &arguments.range)?;
    let (links, wanted) = match arguments.issues.is_empty() {
        true => (
            Link::from_messages(&repository, &log, arguments.prose)?,
            match arguments.prose {
                true => "message blames an earlier commit",
                false => "message blames an earlier commit; --prose reads more than `Fixes:` lines",
            },
        ),
        false => (
            Link::from_regressors(&log, &issues),
            "bug has `regressed_by`, with commits for both bugs",
        ),
    };
    ensure!(!links.is_empty(), "no {wanted}");
    let named = |link| Link { repo: arguments.repo.clone().unwrap_or_default(), ..link };
    context.deliver(format, |out| {
        Ok(links.into_iter().try_for_each(|link| json::line(&named(link), out))?)
    })?;
    Ok(Status::Done)
}

impl Data {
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
        let is_one = links.iter().all(|link| link.repo == links[0].repo);
        ensure!(
            is_one || self.repos.is_some(),
            Usage(
                "the links are in several repositories; name their directory with --repos"
                    .to_owned()
            )
        );
        let dir = |repo: &str| {
            self.repos.as_ref().map_or(context.dir.clone(), |repos| clone_in(repos, repo))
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
        context.console.stage("Fitting the model");
        files::write_whole(path, |out| Ok(json::line(&fit()?, out)?))
    }
}

/// `owner/name`, or else just `name`, bare or not.
fn clone_in(repos: &Path, repo: &str) -> PathBuf {
    let name = repo.rsplit('/').next().unwrap_or(repo);
    let places = [repo.to_owned(), format!("{repo}.git"), name.to_owned(), format!("{name}.git")]
        .map(|it| repos.join(it));
    places.iter().find(|place| place.is_dir()).unwrap_or(&places[0]).clone()
}

pub(super) fn deliver(study: &Study, format: Format, context: &Context) -> Result<Status> {
    context.console.warn(&study.warnings);
    context.deliver(format, |out| {
        Ok(match format {
            Format::Json => json::document("eval", study, out),
            Format::Csv => study::csv(&study.tables[0], out),
            _ => study::text(study, out),
        }?)
    })?;
    Ok(Status::done_if(study.failed == 0))
}
