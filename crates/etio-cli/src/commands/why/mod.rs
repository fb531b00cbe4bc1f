//! `etio why`: finds the cause of failing tests. This module turns the flags into options for
//! `etio-why`, and saves and renders its answer.

mod updates;

use std::ffi::OsString;
use std::fs::File;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::Args;
use etio_git::Id;
use etio_report::{json, why};
use etio_runs::{ReadError, Runs};
use etio_why::{Answer, Isolating};

use self::updates::Updates;
use super::{callgraph, report};
use crate::context::Context;
use crate::format::Format;
use crate::options::{RankingOptions, RecordingOptions, TestSourceFlags, WhyOptions};
use crate::status::{Status, bail_usage};
use crate::{cache, files, repository, sandbox, signals};

pub(super) const FORMATS: [Format; 5] =
    [Format::Text, Format::Json, Format::Jsonl, Format::Compact, Format::Sarif];

const USAGE: &str = "etio why [OPTIONS] -- TEST COMMAND
       etio why [OPTIONS] --cases FILE";

const EXAMPLES: &str = "Examples:
  etio why -- pytest                     # explain every failing test
  etio why --test test_login -- pytest   # explain only this test
  etio why --good v1.2 -- npm test       # bisect from a known good commit
  etio why --setup make -- ./run-tests   # build each commit before testing it

Your command runs once in your working tree. All other runs are in a sandbox.";

#[derive(Args)]
#[command(override_usage = USAGE, after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// Your usual test command, after `--`
    #[arg(required_unless_present = "cases", trailing_var_arg = true, value_name = "TEST COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    options: WhyOptions,
    #[command(flatten)]
    sandbox: sandbox::Options,
    #[command(flatten)]
    ranking: RankingOptions,
    #[command(flatten)]
    recording: RecordingOptions,
    #[command(flatten)]
    source: TestSourceFlags,
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&FORMATS)?;
    let settings = &context.settings;
    let has_dependencies_flag = arguments.options.dependencies;
    let flags = arguments.options.or_settings(&settings.why);
    let ranking = arguments.ranking.or_settings(&settings.locate);
    let recording = arguments.recording.or_settings(&settings.record).for_ranker(ranking.ranker());

    let defaults = etio_why::Options::default();
    let (good, good_runs) = read_good(flags.good)?;
    if flags.slower && has_dependencies_flag {
        bail_usage!(
            "--dependencies does not work with --slower; to time each commit with its own \
             packages, install them in --setup"
        );
    }
    if flags.slower && good.is_none() {
        bail_usage!("--slower needs a revision to compare with, as in `--slower --good v1.2`");
    }
    let slower_than = good.clone().filter(|_| flags.slower);
    let confidence = flags.confidence.unwrap_or(defaults.confidence);
    if !(0.5..1.0).contains(&confidence) {
        bail_usage!(
            "--confidence must be at least 0.5 and below 1, such as 0.99, not {confidence}"
        );
    }
    // The files that etio itself reads or writes must not count as changes to the project.
    let own_files = arguments.source.junit.iter().chain(&flags.patch).chain(&context.global.output);
    let own_files = own_files.filter_map(|path| path.canonicalize().ok());
    let secrets = context.console.secrets().clone();
    let mut options = etio_why::Options {
        own_files: own_files.filter(|path| !context.dir.starts_with(path)).collect(),
        may_give_up_minimizing: flags.max_hunk_trials.is_none(),
        focus: ranking.focus(),
        good,
        good_runs,
        base: None,
        confidence,
        budget: flags.budget.map(|budget| budget.0),
        wants_patch: flags.patch.is_some(),
        cache: cache::dir("verdicts").filter(|_| !flags.no_cache),
        passes: cache::passes_dir(settings).filter(|_| !flags.no_cache),
        tries_dependencies: flags.dependencies,
        secrets,
        parallel: flags.parallel,
        cores: rayon::current_num_threads(),
        setup: flags.setup,
        sandbox: context.sandbox_policy(&arguments.sandbox, &["why", "record"])?,
        confirms: !flags.no_confirm,
        reruns: flags.reruns.unwrap_or(defaults.reruns),
        max_causes: flags.max_causes.unwrap_or(defaults.max_causes),
        max_revisions: flags.max_revisions.map(NonZeroUsize::get),
        max_hunk_trials: flags.max_hunk_trials.unwrap_or(defaults.max_hunk_trials),
        max_lines: recording.experiments.unwrap_or(defaults.max_lines),
        isolating: if flags.isolate { Isolating::Always } else { Isolating::Offered },
        jdk: callgraph::default_jdk().filter(|_| !flags.no_callers),
    };
    if let Some(path) = &flags.patch {
        files::check_writable(path)?;
    }
    let (command, tree) = recording.test_command(
        arguments.command,
        &arguments.source,
        &options.focus,
        &context.dir,
    )?;
    if let Some(base) = &flags.base
        && let Ok(tree) = &tree
    {
        options.base = Some(tree.fork_point(base)?);
    }
    if context.console.caller().is_none() {
        signals::handle_sigterm()?;
    }

    let investigate = |updates: &Updates| -> Result<Answer> {
        let mut answer = match &slower_than {
            Some(good) => etio_why::why_slower(&command, tree, good, &options, updates, updates)?,
            None => etio_why::why(&command, tree, &options, updates, updates)?,
        };
        why::put_notes_into_words(&mut answer);
        let mut answer = updates.privacy().redactor().redact_answer(answer)?;
        save_patches(&mut answer, flags.patch);
        for cause in &mut answer.failures {
            ranking.truncate(&mut cause.suspects, format);
        }
        context.console.clear();
        context.console.warn(&answer.warnings);
        Ok(answer)
    };
    // The tests may change tracked files, so the repository is described before they run.
    let repository = match format {
        Format::Text => None,
        _ => repository::describe_working_tree(&context.dir),
    };
    let updates = Updates::new(context, format == Format::Jsonl);
    let answer = if format == Format::Jsonl {
        context.deliver_even_if_interrupted(format, |out| {
            let answer = investigate(&updates)?;
            out.write_all(&updates.into_buffered_lines())?;
            json::result_event(repository.as_ref(), "why", &answer, out)?;
            Ok(answer)
        })?
    } else {
        let answer = investigate(&updates)?;
        let top = ranking.top().filter(|_| !answer.failures.is_empty());
        context.deliver_even_if_interrupted(format, |out| match format {
            Format::Json => Ok(json::document_about(repository.as_ref(), "why", &answer, out)?),
            _ => Ok(why::text(&answer, top, report::now(), out)?),
        })?;
        answer
    };
    // Running out of --budget does not change the status, because the user asked for that limit.
    Ok(signals::status().unwrap_or(Status::done_if(!answer.has_failed_items)))
}

/// Saves the first revert patch in the file of `--patch`, if that was given. The others go to the
/// cache, under the hash of their content.
fn save_patches(answer: &mut Answer, mut requested: Option<PathBuf>) {
    for patch in answer.failures.iter_mut().filter_map(|it| it.culprit.as_mut()?.patch.as_mut()) {
        let in_cache = || {
            let dir =
                cache::dir("patches").filter(|it| etio_process::create_private_dir(it).is_ok())?;
            Some(dir.join(Id::of_content(&patch.bytes)?.short() + ".patch"))
        };
        let is_requested = requested.is_some();
        let Some(path) = requested.take().or_else(in_cache) else { continue };
        let written = if is_requested {
            files::write_even_if_interrupted(&path, |file| Ok(file.write_all(&patch.bytes)?))
        } else {
            files::write_private(&path, &patch.bytes)
        };
        match written {
            Ok(()) => patch.file = Some(path.to_string_lossy().into_owned()),
            Err(error) => answer.warnings.push(format!("{error:#}")),
        }
    }
    if let Some(path) = requested {
        answer.warnings.push(format!("no patch was found, so {} is not written", path.display()));
    }
}

/// The value of `--good` is a revision, or a runs file that stands for the commit at which it was
/// recorded. Returns the revision, and the runs if there are any.
fn read_good(good: Option<String>) -> Result<(Option<String>, Option<Runs>)> {
    let Some(name) = &good else { return Ok((None, None)) };
    let Ok(file) = File::open(name) else { return Ok((good, None)) };
    let runs = match etio_runs::read(file) {
        // A branch may have the same name as some other file or directory.
        Err(ReadError::NotRuns | ReadError::Io(_)) => return Ok((good, None)),
        stored => stored.with_context(|| format!("cannot read {name}"))?.runs,
    };
    let commit = runs.commit.clone().with_context(|| {
        format!("{name} was not recorded at a clean commit; give --good a revision instead")
    })?;
    Ok((Some(commit), Some(runs)))
}
