//! `etio why`.

mod updates;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::Args;
use etio_git::Id;
use etio_report::{json, why};
use etio_runs::{ReadError, Runs};
use etio_why::{Answer, Isolating};
use serde::Deserialize;

use self::updates::Updates;
use super::{callgraph, locate, record, report};
use crate::arguments::Format;
use crate::context::Context;
use crate::repository;
use crate::status::{Status, Usage};
use crate::values::Timeout;
use crate::{files, sandbox, signals};

#[derive(Args)]
#[command(
    override_usage = "etio why [OPTIONS] -- TEST COMMAND\n       etio why [OPTIONS] --cases FILE"
)]
pub(crate) struct Arguments {
    /// Your usual test command, after `--`
    #[arg(required_unless_present = "cases", trailing_var_arg = true, value_name = "TEST COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    ranking: locate::Options,
    #[command(flatten)]
    recording: record::Options,
    #[command(flatten)]
    cases: record::CaseOptions,
    #[command(flatten)]
    sandbox: sandbox::Options,
}

#[derive(Args, Default, Deserialize)]
#[command(next_help_heading = "Experiments")]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Options {
    /// A revision where the tests passed, or the runs recorded then; nothing older is tried
    #[arg(long, value_name = "REV|RUNS")]
    good: Option<String>,
    /// Search the commits since this revision first, as those of a pull request; it may fail too
    #[arg(long, value_name = "REV", conflicts_with = "slower")]
    base: Option<String>,
    /// Find what became slower since the revision given as --good, and not why tests fail
    #[arg(long, conflicts_with = "no_confirm")]
    #[serde(default)]
    slower: bool,
    /// A shell command to run on each revision before its tests, such as a build
    #[arg(long, value_name = "CMD")]
    pub(super) setup: Option<String>,
    /// Download other versions of packages into the sandbox, to find the release that broke a test
    #[arg(long)]
    #[serde(default)]
    dependencies: bool,
    /// Only rank functions and commits; try no other revision
    #[arg(long)]
    #[serde(skip)]
    no_confirm: bool,
    /// Run failing tests this many more times, to tell flaky ones [default: 1]
    #[arg(long, value_name = "N")]
    reruns: Option<usize>,
    /// How sure etio must be of the culprit of a flaky failure, or of a slowdown [default: 0.99]
    #[arg(long, value_name = "SHARE")]
    confidence: Option<f64>,
    /// Stop after this time, as in 5m, with all that is known; the next call goes on from there
    #[arg(long, value_name = "TIME")]
    budget: Option<Timeout>,
    /// Make this many runs at once [default: up to 4 where the sandbox keeps them apart, else 1]
    #[arg(long, value_name = "N")]
    parallel: Option<NonZeroUsize>,
    /// Save the revert patch here, and check it against the other tests even if they are slow
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    patch: Option<PathBuf>,
    /// Follow a native test's failure to the instruction that causes it, under Valgrind
    #[arg(long)]
    #[serde(default)]
    isolate: bool,
    /// Do not look for untested Java methods that lead to the culprit's change
    #[arg(long)]
    #[serde(default)]
    no_callers: bool,
    /// Neither use nor keep results at revisions, or the versions of passing runs
    #[arg(long)]
    #[serde(default)]
    no_cache: bool,
    /// Make experiments for this many causes, and only rank for the rest [default: 10]
    #[arg(long, value_name = "N")]
    max_causes: Option<usize>,
    /// Try this many revisions for a pass, and as many after a culprit [default: 32]
    #[arg(long, value_name = "N")]
    max_revisions: Option<NonZeroUsize>,
    /// Runs for narrowing a culprit to its hunks, or the tests that a failure needs [default: 64]
    #[arg(long, value_name = "N")]
    max_hunk_trials: Option<usize>,
}

impl Options {
    /// The flag goes before the setting, which an empty one turns off.
    pub(crate) fn setup_or(&self, flag: Option<String>) -> Option<String> {
        flag.or_else(|| self.setup.clone()).filter(|setup| !setup.is_empty())
    }
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let formats = [Format::Text, Format::Json, Format::Jsonl, Format::Compact, Format::Sarif];
    let format = context.format(&formats)?;
    let (flags, settings) = (arguments.options, &context.settings.why);
    let ranking = arguments.ranking.or_settings(context);
    let recording =
        arguments.recording.or_settings(context).for_ranker(ranking.focus().ranking.ranker);
    let defaults = etio_why::Options::default();
    let (good, good_runs) = read_good(flags.good.or_else(|| settings.good.clone()))?;
    let slower_than = match (flags.slower || settings.slower, &good) {
        (false, _) => None,
        (true, _) if flags.dependencies => {
            let hint = "--dependencies does not work with --slower; to time each revision with its \
                        own packages, have --setup install them";
            return Err(Usage(hint.to_owned()).into());
        }
        (true, Some(good)) => Some(good.clone()),
        (true, None) => {
            let hint = "--slower needs a revision to compare with, as in `--slower --good v1.2`";
            return Err(Usage(hint.to_owned()).into());
        }
    };
    let confidence = flags.confidence.or(settings.confidence).unwrap_or(defaults.confidence);
    if !(0.5..1.0).contains(&confidence) {
        let hint =
            format!("--confidence is a share from 0.5 to below 1, such as 0.99, not {confidence}");
        return Err(Usage(hint).into());
    }
    let own_files = arguments.cases.junit.iter().chain(&flags.patch).chain(&context.common.output);
    let own_files = own_files.filter_map(|path| path.canonicalize().ok());
    let max_hunk_trials = flags.max_hunk_trials.or(settings.max_hunk_trials);
    let secrets = context.console.secrets().clone();
    let mut options = etio_why::Options {
        own_files: own_files.filter(|path| !context.dir.starts_with(path)).collect(),
        may_give_up_minimizing: max_hunk_trials.is_none(),
        focus: ranking.focus(),
        good,
        good_runs,
        base: None,
        confidence,
        budget: flags.budget.or(settings.budget).map(|budget| budget.0),
        wants_patch: flags.patch.is_some(),
        cache: cache_dir("verdicts").filter(|_| !flags.no_cache && !settings.no_cache),
        passes: passes_dir(context).filter(|_| !flags.no_cache),
        tries_dependencies: flags.dependencies || settings.dependencies,
        secrets,
        parallel: flags.parallel.or(settings.parallel),
        cores: rayon::current_num_threads(),
        setup: settings.setup_or(flags.setup),
        sandbox: arguments.sandbox.policy(&["why", "record"], context)?,
        confirms: !flags.no_confirm,
        reruns: flags.reruns.or(settings.reruns).unwrap_or(defaults.reruns),
        max_causes: flags.max_causes.or(settings.max_causes).unwrap_or(defaults.max_causes),
        max_revisions: flags.max_revisions.or(settings.max_revisions).map(NonZeroUsize::get),
        max_hunk_trials: max_hunk_trials.unwrap_or(defaults.max_hunk_trials),
        max_lines: recording.experiments.unwrap_or(defaults.max_lines),
        isolating: if flags.isolate || settings.isolate {
            Isolating::Always
        } else {
            Isolating::Offered
        },
        jdk: callgraph::usual_jdk().filter(|_| !flags.no_callers && !settings.no_callers),
    };
    if let Some(path) = &flags.patch {
        files::check_writable(path)?;
    }
    let (command, tree) =
        recording.command(arguments.command, arguments.cases, &options.focus, context)?;
    if let (Some(base), Ok(tree)) = (flags.base.as_ref().or(settings.base.as_ref()), &tree) {
        options.base = Some(tree.fork_point(base)?);
    }
    if context.console.caller().is_none() {
        signals::heed_termination()?;
    }
    let investigate = |updates: &Updates| -> Result<(Answer, Option<usize>)> {
        let mut answer = match &slower_than {
            Some(good) => etio_why::why_slower(&command, tree, good, &options, updates, updates)?,
            None => etio_why::why(&command, tree, &options, updates, updates)?,
        };
        why::put_notes_into_words(&mut answer);
        let mut answer = updates.privacy().redact_answer(answer)?;
        save_patches(&mut answer, flags.patch);
        let mut top = None;
        for cause in &mut answer.failures {
            top = ranking.cut(&mut cause.suspects, format);
        }
        context.console.clear();
        context.console.warn(&answer.warnings);
        Ok((answer, top))
    };
    // The tests may change tracked files, so this comes before them.
    let repository = match format {
        Format::Text => None,
        _ => repository::describe_working_tree(&context.dir),
    };
    let updates = Updates::new(context, format == Format::Jsonl);
    let answer = if format == Format::Jsonl {
        context.deliver_even_if_interrupted(format, |out| {
            let (answer, _) = investigate(&updates)?;
            out.write_all(&updates.into_held_back())?;
            json::result_event(repository.as_ref(), "why", &answer, out)?;
            Ok(answer)
        })?
    } else {
        let (answer, top) = investigate(&updates)?;
        context.deliver_even_if_interrupted(format, |out| match format {
            Format::Json => Ok(json::document_about(repository.as_ref(), "why", &answer, out)?),
            _ => Ok(why::text(&answer, top, report::now(), out)?),
        })?;
        answer
    };
    // To stop at the end of the budget is what the user asked for.
    Ok(signals::status().unwrap_or(Status::done_if(!answer.has_failed_items)))
}

/// The first goes to the file that was asked for. Others go to the cache, named by their content.
fn save_patches(answer: &mut Answer, mut asked_for: Option<PathBuf>) {
    for patch in answer.failures.iter_mut().filter_map(|it| it.culprit.as_mut()?.patch.as_mut()) {
        let in_cache = || {
            let dir =
                cache_dir("patches").filter(|it| etio_process::create_private_dir(it).is_ok())?;
            Some(dir.join(Id::of_content(&patch.bytes)?.short() + ".patch"))
        };
        let is_asked_for = asked_for.is_some();
        let Some(path) = asked_for.take().or_else(in_cache) else { continue };
        let written = if is_asked_for {
            files::write_even_if_interrupted(&path, |file| Ok(file.write_all(&patch.bytes)?))
        } else {
            files::write_private(&path, &patch.bytes)
        };
        match written {
            Ok(()) => patch.file = Some(path.to_string_lossy().into_owned()),
            Err(error) => answer.warnings.push(format!("{error:#}")),
        }
    }
    if let Some(path) = asked_for {
        answer.warnings.push(format!("no patch was found, so {} is not written", path.display()));
    }
}

/// A runs file stands for the commit that it was recorded at.
fn read_good(good: Option<String>) -> Result<(Option<String>, Option<Runs>)> {
    let file = good.as_ref().and_then(|path| Some((path, std::fs::File::open(path).ok()?)));
    match file.map(|(path, file)| (path, etio_runs::read(file))) {
        None | Some((_, Err(ReadError::NotRuns | ReadError::Io(_)))) => Ok((good, None)),
        Some((path, stored)) => {
            let runs = stored.with_context(|| format!("cannot read {path}"))?.runs;
            let commit = runs.commit.clone().with_context(|| {
                format!("{path} was not recorded at a clean commit; give --good a revision")
            })?;
            Ok((Some(commit), Some(runs)))
        }
    }
}

/// Where the versions of passing runs are kept, unless the settings forbid that.
pub(super) fn passes_dir(context: &Context) -> Option<PathBuf> {
    cache_dir("passes").filter(|_| !context.settings.why.no_cache)
}

fn cache_dir(name: &str) -> Option<PathBuf> {
    Some(etio_process::cache_dir()?.join(name))
}
