//! Adds to each diagnosis what the other engines know: suspects, instructions and callers.

use std::collections::HashMap;

use etio_callgraph::CallGraph;
use etio_core::{Evidence, Suspect, Watcher};
use etio_git::{Id, Scratch};
use etio_isolate::{Request, SuspectLine};
use etio_locate::Locator;
use etio_runs::{Outcome, TestRun};

use super::callers::{build_call_graph, untested_callers};
use super::diagnosis::DraftCause;
use super::instructions;
use crate::answer::{Cause, CommitSummary, Hunk, Note, Notes, SourceSnippets, Verdict};
use crate::error::Result;
use crate::executor::Suite;
use crate::options::{Isolating, Options};

/// Completes the causes. After an interruption, it skips everything that takes long.
pub(crate) fn complete_causes(
    drafts: Vec<DraftCause>,
    suite: &Suite,
    locator: &Locator,
    scratch: Option<&Scratch>,
    options: &Options,
    warnings: &mut Vec<String>,
) -> Result<Vec<Cause>> {
    let runs = &suite.recording.runs;
    let has_culprit = drafts.iter().any(|draft| draft.cause.culprit.is_some());
    let graph = if has_culprit { call_graph(suite, options, warnings) } else { None };
    let mut causes = Vec::new();
    let failing: HashMap<_, _> = runs.failing().map(|test| (&test.id, test)).collect();
    for DraftCause { mut cause, mut notes, culprit_and_merges } in drafts {
        let tests = Vec::from_iter(cause.tests.iter().map(|id| failing[id]));
        let mut suspects = locator.suspects(&tests);
        let may_isolate = causes.len() < options.max_causes;
        let lines = isolate(tests[0], may_isolate, suite, options, &mut notes, warnings);
        let success = lines.first().filter(|it| it.outcome == Some(etio_isolate::Outcome::Success));
        if let Some(SuspectLine { suspect: at, .. }) = success {
            let function = runs.function_at(&at.file, at.line).map(|it| &it.name);
            let text = format!("the test passes if an instruction of line {} is skipped", at.line);
            promote(&mut suspects, &Evidence::new("instruction", text), |it| {
                it.file == at.file && Some(&it.function) == function
            });
        }
        if let Some((culprit, scratch)) = cause.culprit.as_mut().zip(scratch) {
            culprit.pull_request = pull_request(&culprit_and_merges, scratch);
            let evidence = Evidence::new("culprit", "changed by the culprit".to_owned());
            promote(&mut suspects, &evidence, |it| {
                culprit.hunks.iter().any(|hunk| changes_function(hunk, it))
            });
            if let Some(graph) = &graph {
                culprit.untested_callers = untested_callers(&culprit.hunks, graph, runs, scratch)?;
            }
        }
        if let (Verdict::NeverPassed, Some(first), Some(scratch)) =
            (cause.verdict, suspects.first(), scratch)
        {
            cause.suspect_changed_by = instructions::last_change(&first.file, first.line, scratch)?;
        }
        causes.push(Cause {
            typed_notes: notes_with_commits(notes, scratch)?,
            snippets: SourceSnippets::of(&suspects, &tests, runs, locator),
            suspects,
            instructions: instructions::with_commits(lines, scratch)?,
            ..cause
        });
    }
    Ok(causes)
}

/// Attaches a summary of each commit that the notes mention.
pub(crate) fn notes_with_commits(notes: Vec<Note>, scratch: Option<&Scratch>) -> Result<Notes> {
    let mut commits = std::collections::BTreeMap::new();
    if let Some(scratch) = scratch {
        for id in notes.iter().flat_map(Note::commits) {
            commits.insert(
                id,
                CommitSummary::of(&scratch.repository().commit(id)?, scratch.working_tree()),
            );
        }
    }
    Ok(Notes { notes, commits })
}

/// The culprit's pull request. If the whole history cannot be read, the commit messages are used.
pub(crate) fn pull_request(culprit_and_merges: &[Id], scratch: &Scratch) -> Option<u64> {
    let by_set = |id| scratch.sets()?.of(id)?.pull_request();
    let by_message = |id| scratch.repository().commit(id).ok()?.pull_request();
    culprit_and_merges.iter().find_map(|&id| by_set(id).or_else(|| by_message(id)))
}

fn isolate(
    test: &TestRun,
    may_isolate: bool,
    Suite { command, recording, monitor, .. }: &Suite,
    options: &Options,
    notes: &mut Vec<Note>,
    warnings: &mut Vec<String>,
) -> Vec<SuspectLine> {
    let request = || {
        let request = instructions::request(test, command, recording)?;
        Some(Request { sandbox: options.sandbox.clone(), ..request })
    };
    if options.isolating == Isolating::Offered && test.outcome == Outcome::Crashed {
        notes.extend(request().map(|_| Note::IsolationOffered));
    }
    if options.isolating != Isolating::Always || !may_isolate || monitor.check().is_err() {
        return Vec::new();
    }
    let isolate = |request| instructions::isolate(&request, command.root(), recording, *monitor);
    let problem = match request().map(isolate) {
        None => Note::UnfitToIsolate,
        Some(Err(error)) => Note::NothingIsolated(Some(error.to_string())),
        Some(Ok((lines, caveats))) => {
            warnings.extend(caveats.iter().map(|it| format!("{}: {it}", test.id)));
            if !lines.is_empty() {
                return lines;
            }
            Note::NothingIsolated(None)
        }
    };
    notes.extend(monitor.stop().is_none().then_some(problem));
    Vec::new()
}

fn call_graph(
    Suite { command, recording, monitor, .. }: &Suite,
    options: &Options,
    warnings: &mut Vec<String>,
) -> Option<CallGraph> {
    // If only some tests ran, it means nothing that no test ran a method.
    let is_whole = command.report.is_none() && recording.is_complete;
    let is_wanted = is_whole && !recording.metadata.class_path.is_empty();
    let jdk = options.jdk.as_ref().filter(|_| is_wanted && monitor.check().is_ok())?;
    let graph = build_call_graph(recording, jdk, *monitor);
    if let (Err(error), None) = (&graph, monitor.stop()) {
        warnings.push(format!("untested callers cannot be found: {error}"));
    }
    graph.ok()
}

fn changes_function(hunk: &Hunk, suspect: &Suspect) -> bool {
    let file = hunk.working_tree.as_ref().map_or(&hunk.file, |place| &place.file);
    *file == suspect.file && hunk.function.as_ref() == Some(&suspect.function)
}

/// An experiment outweighs any statistics, so the functions that it points to move to the top.
fn promote(suspects: &mut [Suspect], evidence: &Evidence, is_meant: impl Fn(&Suspect) -> bool) {
    let best = suspects.first().map_or(0.0, |suspect| suspect.score);
    for suspect in suspects.iter_mut().filter(|it| is_meant(it)) {
        suspect.score += best;
        suspect.evidence.push(evidence.clone());
    }
    etio_core::rank(suspects);
}
