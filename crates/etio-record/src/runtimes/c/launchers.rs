//! Matches the tests of CTest and Meson, the *launchers*, with the native processes that they
//! started.

use std::collections::BTreeSet;

use etio_runs::{Outcome, TestRun};
use etio_text::Purpose;

use super::build::dirs_of_run;
use super::info::INFO;
use super::logged_test::{CommandMatch, LoggedTest};
use super::{ctest_log, meson_test};
use crate::aggregator::{Aggregator, Tables};
use crate::exit_status;
use crate::generated::Generated;
use crate::launch::{CommandExit, LaunchContext};
use crate::process_coverage::ProcessCoverage;
use crate::runtimes::native::{Invocation, LaunchedCommand, NativeCollector, NativeTest, Selector};
use crate::sources::Owner;

pub(crate) fn join(
    collector: &mut NativeCollector,
    exit: CommandExit,
    context: &LaunchContext,
    found: &mut Vec<NativeTest>,
    aggregator: &mut Aggregator,
) {
    let launches = std::mem::take(&mut collector.launches);
    let mut dirs = BTreeSet::from_iter(launches.iter().map(|launch| launch.dir.clone()));
    if context.command.belongs_to(&INFO) || context.command.may_run_anything() {
        let others = dirs_of_run(context, exit.printed);
        dirs.extend(others.iter().map(|dir| context.roots.view.resolve(dir)));
    }
    for dir in dirs {
        let mut entries = ctest_log::entries(&dir, context, exit.printed);
        entries.extend(meson_test::entries(&dir, context));
        let launches = launches.iter().filter(|launch| launch.dir == dir).collect();
        let paired = pair_up(&entries, launches, &mut aggregator.tables.runs.warnings);
        for (entry, launch) in entries.into_iter().zip(paired) {
            join_entry(collector, entry, launch, context, found, aggregator);
        }
    }
}

/// Adds the results for one test of a launcher. The tests of a harness inside it are used if they
/// agree with the launcher's outcome. Otherwise the launcher's test stands for all of them.
fn join_entry(
    collector: &mut NativeCollector,
    entry: LoggedTest,
    launch: Option<&LaunchedCommand>,
    context: &LaunchContext,
    found: &mut Vec<NativeTest>,
    aggregator: &mut Aggregator,
) {
    let token = launch.map_or(String::new(), |launch| launch.token.clone());
    let mut coverage = collector.coverage(&token, &mut aggregator.tables);
    let mut inner =
        Vec::from_iter(found.extract_if(.., |it| launch.is_some() && it.within == token));
    if entry.is_superseded {
        return;
    }
    let has_inner_failure = inner.iter().any(|it| it.run.outcome.is_failure());
    let agrees = match entry.outcome {
        Outcome::Skipped => inner.iter().all(|it| it.run.outcome == Outcome::Skipped),
        outcome => outcome.is_failure() == has_inner_failure,
    };
    let is_selected = aggregator.selected.contains(&entry.name)
        && !inner.iter().any(|it| it.run.id == entry.name);
    if inner.is_empty() || !agrees || is_selected {
        for test in inner {
            coverage.trace.join(test.run.trace, aggregator.tables.runs.calls);
        }
        let mut run = test_run(&entry, launch, coverage, &aggregator.tables);
        // GoogleTest succeeds when its filter matches nothing.
        if run.outcome == Outcome::Passed && entry.output.contains("] 0 tests from 0 test") {
            run.outcome = Outcome::Skipped;
        }
        let named_file = mark_test_files(&entry, context, &mut aggregator.tables);
        run.file = run.file.or(named_file);
        let single_test = launch.map(|it| Invocation { dir: entry.dir, argv: it.argv.clone() });
        let single_test = single_test.filter(|it| !it.argv.is_empty());
        let selector = Selector { launched: Some(entry.name), single_test, ..Selector::default() };
        found.push(NativeTest { token, ..NativeTest::new(run, selector) });
        return;
    }
    mark_test_files(&entry, context, &mut aggregator.tables);
    for test in &mut inner {
        test.selector.launched = Some(entry.name.clone());
        // Several tests of the launcher may run one program in different ways.
        test.scope.get_or_insert_with(|| entry.name.clone());
    }
    found.extend(inner);
}

/// Marks the test scripts and test data that the command names, and returns the last of these
/// files.
fn mark_test_files(
    entry: &LoggedTest,
    context: &LaunchContext,
    tables: &mut Tables,
) -> Option<u32> {
    let mut last = None;
    for arg in entry.argv() {
        let value = arg.rsplit('=').next().unwrap_or(arg);
        if let Owner::Project(path) = context.roots.owner_of(&entry.dir.join(value))
            && Purpose::of(&path) == Purpose::Test
            && context.roots.versioned.join(&path).is_file()
            && !is_built(&path, context)
        {
            last = Some(tables.test_file(path));
        }
    }
    last
}

/// Whether a build made this file. In the working tree, build output lies among the versioned
/// files.
fn is_built(path: &str, context: &LaunchContext) -> bool {
    let root = &context.roots.versioned;
    Generated::new(root, context.roots.registry).includes(&root.join(path))
}

/// Finds the command that each logged test started. The closest matches are paired first.
fn pair_up<'l>(
    entries: &[LoggedTest],
    mut launches: Vec<&'l LaunchedCommand>,
    warnings: &mut Vec<String>,
) -> Vec<Option<&'l LaunchedCommand>> {
    let mut paired: Vec<Option<&LaunchedCommand>> = vec![None; entries.len()];
    for weakest_match in [CommandMatch::Exact, CommandMatch::Suffix, CommandMatch::Arguments] {
        for (entry, paired) in
            entries.iter().zip(&mut paired).filter(|(_, paired)| paired.is_none())
        {
            let fits =
                |launch: &&LaunchedCommand| entry.command_match(&launch.argv) >= weakest_match;
            *paired = launches.iter().position(fits).map(|at| launches.remove(at));
        }
    }
    match (&mut Vec::from_iter(paired.iter_mut().filter(|it| it.is_none()))[..], &launches[..]) {
        ([unmatched], [launch]) => **unmatched = Some(launch),
        ([_, ..], [launch, ..]) => warnings.push(format!(
            "etio cannot tell which test started `{}`, so its coverage counts for no test; a \
             wrapper that does not use `exec` fixes that",
            launch.argv.join(" ")
        )),
        _ => {}
    }
    paired
}

fn test_run(
    entry: &LoggedTest,
    launch: Option<&LaunchedCommand>,
    coverage: ProcessCoverage,
    tables: &Tables,
) -> TestRun {
    let mut run = TestRun::new(&entry.name, entry.outcome);
    let timer =
        launch.map(|it| &it.timer).filter(|it| it.outcome_without_result() == Outcome::TimedOut);
    if let Some(timer) = timer {
        run.outcome = Outcome::TimedOut;
        run.failure = Some(timer.failure(coverage.stack.clone()));
    } else if entry.outcome.is_failure() {
        let mut failure = exit_status::failure("Failure", &entry.output, &coverage);
        if entry.outcome == Outcome::TimedOut {
            failure.kind = "Timeout".to_owned();
            failure.stack = coverage.stack.clone();
        } else if coverage.signal.is_some() {
            run.outcome = Outcome::Crashed;
        }
        run.failure = Some(failure);
    }
    // The `main` of a test framework may be in a library, or in a file that all tests share.
    let called = coverage.trace.calls.iter().map(|call| tables.runs.function(call.function));
    let in_tests =
        called.filter(|it| Purpose::of(&tables.runs.file(it.span.file).path) == Purpose::Test);
    run.file = in_tests.min_by_key(|it| it.name != "main").map(|it| it.span.file);
    run.milliseconds = entry.milliseconds;
    run.trace = coverage.trace;
    run
}
