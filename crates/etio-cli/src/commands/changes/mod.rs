//! `etio changes`: searches a history for change patterns.

mod callbacks;
mod filters;
mod like;
mod printer;

use std::mem;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use etio_changes::{
    Criteria, Dirs, FixPattern, History, Input, Miner, Outcome, Output, PatternScanner, ScanResult,
};
use etio_core::Watcher;
use etio_git::{Lineage, Repository};
use etio_report::changes;
use serde_json::json;

use self::callbacks::CallerFilter;
use self::filters::Filters;
use self::like::SimilarCode;
use self::printer::{Printer, View};
use crate::context::Context;
use crate::format::Format;
use crate::journal::{Batch, Journal};
use crate::options::PatternOptions;
use crate::part::Part;
use crate::status::{Status, bail_usage};
use crate::{patterns, repository};

const EXAMPLES: &str = "Examples:
  etio changes --fixes v1.0..v2.0
  etio changes -p '+ if ($X == null) { return ...; }'
  etio changes --like HEAD";

const STATISTICS: &str = "Statistics";
const INPUT: &str = "Input and long runs";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The commits to search, as for `git log`, such as v1.0..v2.0 [default: HEAD]
    range: Vec<String>,
    /// The same as --path
    #[arg(last = true, value_name = "PATH")]
    trailing_paths: Vec<String>,
    /// List the available patterns, and exit
    #[arg(long)]
    list: bool,
    /// Derive patterns from this fix, find earlier fixes like it, and list code that still needs it
    #[arg(long, value_name = "FIX")]
    #[arg(conflicts_with_all = ["pairs", "patterns", "frequencies", "discover"])]
    like: Option<String>,

    /// Count how often each type of syntax node changes, and inside which type of parent
    #[arg(long, help_heading = STATISTICS)]
    frequencies: bool,
    /// Find recurring edits that match no known pattern, and print each as a new pattern
    #[arg(long, conflicts_with = "frequencies", help_heading = STATISTICS)]
    discover: bool,
    /// Number of discovered patterns to list
    #[arg(long, value_name = "N", default_value_t = 20, requires = "discover")]
    #[arg(help_heading = STATISTICS)]
    top: usize,

    /// Follow only first parents, and treat each merge as a single change
    #[arg(long, help_heading = INPUT)]
    first_parent: bool,
    /// Read pairs of old and new files from this directory, instead of a git history
    #[arg(long, value_name = "DIR", conflicts_with_all = ["range", "first_parent"])]
    #[arg(help_heading = INPUT)]
    pairs: Option<PathBuf>,
    /// Split the commits into N equal parts and process only part K, such as 3/8
    #[arg(long, value_name = "K/N", conflicts_with_all = ["pairs", "like"], help_heading = INPUT)]
    part: Option<Part>,
    /// Continue an interrupted run that had the same options and the same -o
    #[arg(long, help_heading = INPUT)]
    resume: bool,
    #[command(flatten)]
    options: PatternOptions,
    #[command(flatten)]
    filters: Filters,
}

pub(crate) fn run(mut arguments: Arguments, context: &Context) -> Result<Status> {
    let format =
        context.format(&[Format::Text, Format::Json, Format::Jsonl, Format::Csv, Format::Sarif])?;
    let options = mem::take(&mut arguments.options).or_settings(&context.settings.changes);
    let mut patterns = patterns::load(&options.patterns, context)?;
    if arguments.list {
        let format = context.format(&[Format::Text])?;
        context.deliver(format, |out| Ok(changes::patterns_text(&patterns, out)?))?;
        return Ok(Status::Done);
    }
    if arguments.pairs.is_some() && arguments.filters.needs_commits() {
        bail_usage!("the files of --pairs have no messages or dates to filter by");
    }

    let view = match (arguments.frequencies, arguments.discover) {
        (true, _) => View::Frequencies,
        (_, true) => View::Discoveries(arguments.top),
        _ => View::Instances,
    };
    let lineage = if arguments.first_parent { Lineage::FirstParents } else { Lineage::All };
    let mut criteria = arguments.filters.criteria();
    criteria.paths.append(&mut arguments.trailing_paths);
    let mut range = arguments.range;
    let mut similar = None;
    if let Some(fix) = &arguments.like {
        let found = similar.insert(SimilarCode::find(fix, &criteria, context)?);
        patterns = found.precedents.iter().filter_map(FixPattern::to_pattern).collect();
        if range.is_empty() {
            range.push(format!("{fix}^"));
        }
    }
    if range.is_empty() {
        range.push("HEAD".to_owned());
    }
    let repository = if format == Format::Json && arguments.pairs.is_none() {
        let repository = Repository::discover(&context.dir)?;
        Some(repository::describe(&repository, &context.dir, Some(range.join(" "))))
    } else {
        None
    };
    let input: Box<dyn Input> = match &arguments.pairs {
        Some(dir) => Box::new(Dirs::find(dir)?),
        None => {
            Box::new(open_history(&context.dir, &range, lineage, arguments.part, &mut criteria)?)
        }
    };
    let needs_patterns = view != View::Frequencies || format == Format::Json;
    let patterns = if needs_patterns { &patterns[..] } else { &[] };
    let survey = PatternScanner { discovers: arguments.discover, ..options.survey(patterns) };
    if context.console.caller().is_some_and(|caller| caller.has_analyser) {
        return callbacks::describe_revisions(
            &*input,
            &criteria,
            survey,
            options.limits(),
            context,
        );
    }

    let batch = Batch {
        command: "changes",
        resumes: arguments.resume,
        extra_inputs: json!([needs_patterns, criteria.paths]),
        extra_files: patterns::source_files(&options.patterns, context),
    };
    let (journal, is_complete) = context.deliver(format, |out| {
        let mut printer = Printer::new(patterns, view, format, context.console, out)?;
        let mut journal = Journal::open(&batch, context, |index, outcome: Outcome<ScanResult>| {
            let is_same_revision =
                index < input.count() && input.header(index).is_ok_and(|it| it == outcome.header);
            if is_same_revision {
                printer.take(outcome)?;
            }
            Ok(is_same_revision)
        })?;
        let skip = journal.replayed;
        let mut take = |outcome| {
            journal.append(&outcome)?;
            printer.take(outcome)
        };
        context.console.stage("Reading revisions");
        let filter = CallerFilter::new(&*input, &criteria, context.console)?;
        let miner =
            Miner { limits: options.limits(), skip, ..Miner::new(&*input, &filter, &survey) };
        miner.run(&mut take, context.console)?;
        context.console.clear();
        Ok((journal, printer.finish(similar, repository.as_ref())?))
    })?;
    journal.remove()?;
    Ok(Status::done_if(is_complete))
}

impl Arguments {
    /// Checks that the patterns can be loaded, so that `etio fleet` can fail early.
    pub(super) fn check(&self, context: &Context) -> Result<()> {
        patterns::load(&self.options.patterns, context).map(drop)
    }
}

/// Lists the commits of `range`. To follow renames, this also adds the earlier names of each file
/// in the criteria to them.
fn open_history(
    dir: &Path,
    range: &[String],
    lineage: Lineage,
    part: Option<Part>,
    criteria: &mut Criteria,
) -> Result<History> {
    let listed = Repository::discover(dir).and_then(|it| Ok((it.commits(range, lineage)?, it)));
    let (mut commits, repository) = match listed {
        Err(error) if Path::new(&range[0]).exists() && range[0] != "HEAD" => bail_usage!(
            "{error}; a repository goes after -C, a directory of pairs after --pairs, and a path \
             after --"
        ),
        listed => listed?,
    };
    if let Some(&newest) = commits.last() {
        for path in criteria.paths.clone() {
            let names = repository.names_of(newest, &path)?;
            criteria.paths.extend(names.iter().map(|name| name.to_string_lossy().into_owned()));
        }
    }
    if let Some(part) = part {
        part.retain(&mut commits);
    }
    Ok(History::new(repository, commits, lineage))
}
