//! `etio changes`.

mod delegation;
mod filters;
mod like;
mod printer;

use std::mem;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use delegation::Chosen;
use etio_changes::{
    Criteria, Dirs, FixPattern, History, Input, Miner, Outcome, Output, PatternScanner, ScanResult,
};
use etio_core::Watcher;
use etio_git::{Lineage, Repository};
use etio_report::changes;
use filters::Filters;
use like::Likeness;
use printer::{Printer, View};
use serde_json::json;

use super::patterns;
use crate::arguments::Format;
use crate::context::Context;
use crate::journal::{Journal, Run};
use crate::part::Part;
use crate::status::{Status, Usage};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Commits, as `git log` takes them: `v1.0..v2.0` [default: HEAD]
    range: Vec<String>,
    /// The same as --path
    #[arg(last = true, value_name = "PATH")]
    trailing_paths: Vec<String>,
    /// Read pairs of files from this directory in place of a history
    #[arg(long, value_name = "DIR", conflicts_with_all = ["range", "first_parent"])]
    pairs: Option<PathBuf>,
    /// Turn this fix into patterns, find their earlier instances, and list code that still lacks it
    #[arg(long, value_name = "FIX", conflicts_with_all = ["pairs", "patterns", "frequencies", "discover"])]
    like: Option<String>,
    /// Follow only first parents, and take each merge as one change
    #[arg(long)]
    first_parent: bool,
    /// Report how often each type of node changes, and under which parent
    #[arg(long)]
    frequencies: bool,
    /// Report the recurring edits that no pattern names, each as a pattern
    #[arg(long, conflicts_with = "frequencies")]
    discover: bool,
    /// How many of those to give
    #[arg(long, value_name = "N", default_value_t = 20, requires = "discover")]
    top: usize,
    /// Do only this one of so many equal stretches of the commits, as in 3/8
    #[arg(long, value_name = "K/N", conflicts_with_all = ["pairs", "like"])]
    part: Option<Part>,
    /// Go on with an interrupted run that had the same options and -o
    #[arg(long)]
    resume: bool,
    /// List the patterns, and stop
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    options: patterns::Options,
    #[command(flatten)]
    filters: Filters,
}

pub(crate) fn run(mut arguments: Arguments, context: &Context) -> Result<Status> {
    let format =
        context.format(&[Format::Text, Format::Json, Format::Jsonl, Format::Csv, Format::Sarif])?;
    let options = mem::take(&mut arguments.options).or_settings(context);
    let mut patterns = patterns::load(&options.patterns, context)?;
    if arguments.list {
        context.deliver(context.format(&[Format::Text])?, |out| {
            Ok(changes::patterns_text(&patterns, out)?)
        })?;
        return Ok(Status::Done);
    }
    if arguments.pairs.is_some() && arguments.filters.needs_commits() {
        return Err(
            Usage("pairs of files have no messages or dates to filter by".to_owned()).into()
        );
    }

    let view = match (arguments.frequencies, arguments.discover) {
        (true, _) => View::Frequencies,
        (_, true) => View::Discoveries(arguments.top),
        _ => View::Instances,
    };
    let lineage = if arguments.first_parent { Lineage::FirstParents } else { Lineage::All };
    let mut criteria = arguments.filters.criteria();
    criteria.paths.append(&mut arguments.trailing_paths);
    let like =
        arguments.like.as_ref().map(|fix| Likeness::of(fix, &criteria, context)).transpose()?;
    if let Some((like, fix)) = like.as_ref().zip(arguments.like.as_ref()) {
        patterns = like.precedents.iter().filter_map(FixPattern::to_pattern).collect();
        if arguments.range.is_empty() {
            arguments.range.push(format!("{fix}^"));
        }
    }
    let range =
        if arguments.range.is_empty() { "HEAD".to_owned() } else { arguments.range.join(" ") };
    let repository = (format == Format::Json && arguments.pairs.is_none())
        .then(|| Repository::discover(&context.dir))
        .transpose()?
        .map(|it| crate::repository::describe(&it, &context.dir, Some(range)));
    let input: Box<dyn Input> = match &arguments.pairs {
        Some(dir) => Box::new(Dirs::find(dir)?),
        None => Box::new(history(
            &context.dir,
            arguments.range,
            lineage,
            arguments.part,
            &mut criteria,
        )?),
    };
    let is_searched = view != View::Frequencies || format == Format::Json;
    let patterns = if is_searched { &patterns[..] } else { &[] };
    let survey = PatternScanner { discovers: arguments.discover, ..options.survey(patterns) };
    if context.console.caller().is_some_and(|caller| caller.analyses) {
        return delegation::describe(&*input, &criteria, survey, options.limits(), context);
    }

    let (more, more_files) = (json!([is_searched, criteria.paths]), options.files(context));
    let run = Run { verb: "changes", resumes: arguments.resume, more, more_files };
    let (journal, is_complete) = context.deliver(format, |out| {
        let mut printer = Printer::new(patterns, view, format, context.console, out)?;
        let mut journal = Journal::open(&run, context, |number, outcome: Outcome<ScanResult>| {
            let is_next =
                number < input.count() && input.header(number).is_ok_and(|it| it == outcome.header);
            Ok(is_next && printer.take(outcome).map(|()| true)?)
        })?;
        let skip = journal.done;
        let mut take = |outcome| {
            journal.note(&outcome)?;
            printer.take(outcome)
        };
        context.console.stage("Reading revisions");
        let filter = Chosen::among(&*input, &criteria, context.console)?;
        let miner =
            Miner { limits: options.limits(), skip, ..Miner::new(&*input, &filter, &survey) };
        miner.run(&mut take, context.console)?;
        context.console.clear();
        Ok((journal, printer.finish(like, repository.as_ref())?))
    })?;
    journal.discard()?;
    Ok(Status::done_if(is_complete))
}

impl Arguments {
    /// Reads the patterns.
    pub(super) fn check(&self, context: &Context) -> Result<()> {
        patterns::load(&self.options.patterns, context).map(drop)
    }
}

/// Also widens the criteria to the earlier names of each file that they name.
fn history(
    dir: &Path,
    mut range: Vec<String>,
    lineage: Lineage,
    part: Option<Part>,
    criteria: &mut Criteria,
) -> Result<History> {
    if range.is_empty() {
        range.push("HEAD".to_owned());
    }
    let repository = Repository::discover(dir);
    let found =
        repository.and_then(|repository| Ok((repository.commits(&range, lineage)?, repository)));
    let (mut commits, repository) = match found {
        Err(error) if Path::new(&range[0]).exists() && range[0] != "HEAD" => {
            let hint = "a repository goes after -C, a directory of pairs after --pairs, and a path after --";
            return Err(Usage(format!("{error}; {hint}")).into());
        }
        found => found?,
    };
    for path in commits.last().map(|_| criteria.paths.clone()).unwrap_or_default() {
        let names = repository.names_of(commits[commits.len() - 1], &path)?;
        criteria.paths.extend(names.iter().map(|name| name.to_string_lossy().into_owned()));
    }
    part.iter().for_each(|part| part.cut(&mut commits));
    Ok(History::new(repository, commits, lineage))
}
