//! Traces a native test's failure to the machine instruction that causes it, and to that line's
//! commit.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;

use etio_core::Watcher;
use etio_git::{BlameOptions, HistoryCache, Scratch};
use etio_isolate::{IsolateError, Request, SuspectLine};
use etio_record::{Recording, TestCommand};
use etio_runs::{TestCode, TestRun};
use etio_text::Whitespace;

use crate::answer::{CommitSummary, Instruction};
use crate::error::Result;

/// Each passing test costs a run under Valgrind, and one that is unlike the failing test adds
/// little.
const MAX_PASSING: usize = 16;
const MAX_INSTRUCTIONS: usize = 3;

/// `None` unless the test can run alone, and so can a passing test of the same program.
pub(crate) fn request(
    test: &TestRun,
    command: &TestCommand,
    recording: &Recording,
) -> Option<Request> {
    let (dir, failing) = command.single_test_case(recording, &test.id)?;
    let lines: HashSet<_> = test.trace.lines.iter().collect();
    let mut passing = Vec::from_iter(recording.runs.passing());
    passing.sort_by_cached_key(|it| {
        Reverse(it.trace.lines.iter().filter(|it| lines.contains(it)).count())
    });
    let passing = passing.into_iter().filter_map(|it| command.single_test_case(recording, &it.id));
    let passing = passing.filter(|it| it.0 == dir && it.1.command[0] == failing.command[0]);
    let passing = Vec::from_iter(passing.take(MAX_PASSING).map(|it| it.1));
    let usual = Request { runs_tests: true, ..Request::new(dir) };
    let timeout = if command.is_timeout_given { command.timeout } else { usual.timeout };
    (!passing.is_empty()).then_some(Request { passing, failing: Some(failing), timeout, ..usual })
}

/// Returns the top suspects outside test code, with paths relative to the project, and any
/// warnings.
pub(crate) fn isolate(
    request: &Request,
    root: &Path,
    recording: &Recording,
    watcher: &dyn Watcher,
) -> std::result::Result<(Vec<SuspectLine>, Vec<String>), IsolateError> {
    let found = etio_isolate::isolate(request, watcher)?;
    let runs = &recording.runs;
    let mut suspects = found.suspects;
    for SuspectLine { suspect, path, .. } in &mut suspects {
        for file in path.iter_mut().map(|it| &mut it.place.file).chain([&mut suspect.file]) {
            let whole = request.dir.join(&file);
            *file = whole.strip_prefix(root).unwrap_or(&whole).to_string_lossy().into_owned();
        }
    }
    let test_code = TestCode::of(runs);
    suspects.retain(|SuspectLine { suspect: it, .. }| {
        !test_code.contains(&it.file)
            && !runs.function_at(&it.file, it.line).is_some_and(|it| it.is_test)
    });
    suspects.truncate(MAX_INSTRUCTIONS);
    Ok((suspects, found.warnings))
}

pub(crate) fn with_commits(
    lines: Vec<SuspectLine>,
    scratch: Option<&Scratch>,
) -> Result<Vec<Instruction>> {
    let instruction = |line: SuspectLine| {
        let change = scratch.map(|it| last_change(&line.suspect.file, line.suspect.line, it));
        Ok(Instruction { last_changed_by: change.transpose()?.flatten(), line })
    };
    lines.into_iter().map(instruction).collect()
}

/// The commit that last changed a line of the working tree, ignoring white space.
pub(super) fn last_change(
    file: &str,
    line: u32,
    scratch: &Scratch,
) -> Result<Option<CommitSummary>> {
    let history = HistoryCache::new(scratch.repository().reopen()?);
    let file = Path::new(file);
    if line == 0 || file.is_absolute() {
        return Ok(None);
    }
    let Some(version) = history.version(scratch.working_tree().id, file)? else { return Ok(None) };
    let rules = BlameOptions { whitespace: Whitespace::Ignored, ..BlameOptions::default() };
    let line_changes = history.blame(&version, &[line as usize - 1], rules)?;
    let commit = line_changes[0].last().map(|it| history.repository().commit(it.at.version.commit));
    let commit = commit.transpose()?.filter(|commit| !commit.is_boundary);
    Ok(commit.map(|commit| CommitSummary::of(&commit, scratch.working_tree())))
}
