//! Joins the tests of CTest and Meson with the native processes that those started.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use etio_runs::{Outcome, TestRun};
use etio_text::Purpose;
use walkdir::WalkDir;

use super::build::{Build, place_of_command};
use super::entry::{Entry, Fit};
use super::{C, ctest, meson_test};
use crate::assembly::{Assembly, Tables};
use crate::probe::{Exit, Ran, Setting};
use crate::runtimes::native::{Collector, Found, Invocation, Launch, Selector};
use crate::sources::Whose;
use crate::words::option;
use crate::{Generated, exit_status};

/// How far below the working directory the build of a preset is looked for.
const MAX_PRESET_DEPTH: usize = 3;

pub(crate) fn join(
    collector: &mut Collector,
    exit: Exit,
    setting: &Setting,
    found: &mut Vec<Found>,
    assembly: &mut Assembly,
) {
    let launches = std::mem::take(&mut collector.launches);
    let mut dirs = BTreeSet::from_iter(launches.iter().map(|launch| launch.dir.clone()));
    if setting.command.is_of(&C) || setting.command.may_run_anything() {
        let others = dirs_of_run(setting, exit.printed);
        dirs.extend(others.iter().map(|dir| setting.roots.view.resolve(dir)));
    }
    for dir in dirs {
        let mut entries = ctest::entries(&dir, setting, exit.printed);
        entries.extend(meson_test::entries(&dir, setting));
        let launches = launches.iter().filter(|launch| launch.dir == dir).collect();
        let own = pair_up(&entries, launches, &mut assembly.tables.runs.warnings);
        for (entry, launch) in entries.into_iter().zip(own) {
            join_entry(collector, entry, launch, setting, found, assembly);
        }
    }
}

/// The build directories in which the launch may have run a launcher, as the command sees them.
pub(super) fn dirs_of_run(setting: &Setting, printed: &str) -> Vec<PathBuf> {
    let Setting { command, rerun, .. } = setting;
    let mut named = Vec::from_iter(place_of_command(command).filter(|place| place.is_dir()));
    let announced = Vec::from_iter(printed.lines().filter_map(announced_dir));
    if let Some(rerun) = rerun {
        let earlier = rerun.earlier.memory.get::<Build>().and_then(Build::dir);
        named.extend(earlier.map(Path::to_owned));
        named = named.iter().map(|dir| rerun.checkout.workspace.path_of(dir)).collect();
    } else if announced.is_empty() && option(&command.words, "--preset").is_some() {
        // A preset may have CTest print nothing.
        let below = WalkDir::new(&command.dir).max_depth(MAX_PRESET_DEPTH).into_iter().flatten();
        let dirs = below.filter(|it| it.file_type().is_dir()).map(|it| it.into_path());
        named.extend(dirs.filter(|dir| !ctest::entries(dir, setting, "").is_empty()));
    }
    [announced, named].concat()
}

fn announced_dir(line: &str) -> Option<PathBuf> {
    let of_meson = || {
        let log = Path::new(line.strip_prefix("Full log written to ")?);
        log.parent()?.parent()
    };
    let dir = line.strip_prefix("Test project ").map(Path::new).or_else(of_meson)?;
    dir.is_absolute().then(|| dir.to_owned())
}

/// A runner inside the test speaks for itself as long as it agrees with the launcher, which has the
/// last word.
fn join_entry(
    collector: &mut Collector,
    entry: Entry,
    launch: Option<&Launch>,
    setting: &Setting,
    found: &mut Vec<Found>,
    assembly: &mut Assembly,
) {
    let token = launch.map_or(String::new(), |launch| launch.token.clone());
    let mut ran = collector.ran(&token, &mut assembly.tables);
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
    let is_asked_for =
        assembly.selected.contains(&entry.name) && !inner.iter().any(|it| it.run.id == entry.name);
    if inner.is_empty() || !agrees || is_asked_for {
        for test in inner {
            ran.trace.join(test.run.trace, assembly.tables.runs.calls);
        }
        let mut run = test_run(&entry, launch, ran, &assembly.tables);
        // GoogleTest succeeds when its filter matches nothing.
        if run.outcome == Outcome::Passed && entry.output.contains("] 0 tests from 0 test") {
            run.outcome = Outcome::Skipped;
        }
        let named_file = mark_test_files(&entry, setting, &mut assembly.tables);
        run.file = run.file.or(named_file);
        let alone = launch.map(|it| Invocation { dir: entry.dir, words: it.words.clone() });
        let alone = alone.filter(|it| !it.words.is_empty());
        let selector = Selector { launched: Some(entry.name), alone, ..Selector::default() };
        found.push(Found { token, ..Found::new(run, selector) });
        return;
    }
    mark_test_files(&entry, setting, &mut assembly.tables);
    for test in &mut inner {
        test.selector.launched = Some(entry.name.clone());
        // Several tests of the launcher may run one program in different ways.
        test.home.get_or_insert_with(|| entry.name.clone());
    }
    found.extend(inner);
}

/// Marks the scripts and data of tests that the command names, and gives the last of them.
fn mark_test_files(entry: &Entry, setting: &Setting, tables: &mut Tables) -> Option<u32> {
    let mut last = None;
    for word in entry.words() {
        let value = word.rsplit('=').next().unwrap_or(word);
        if let Whose::Project(path) = setting.roots.whose(&entry.dir.join(value))
            && Purpose::of(&path) == Purpose::Test
            && setting.roots.versioned.join(&path).is_file()
            && !is_built(&path, setting)
        {
            last = Some(tables.test_file(path));
        }
    }
    last
}

/// In the user's own tree, what a build made lies among the versioned files.
fn is_built(path: &str, setting: &Setting) -> bool {
    let root = &setting.roots.versioned;
    Generated::within(root).includes(&root.join(path))
}

/// For each entry, the command that it started. The surest pairs are made first.
fn pair_up<'l>(
    entries: &[Entry],
    mut launches: Vec<&'l Launch>,
    warnings: &mut Vec<String>,
) -> Vec<Option<&'l Launch>> {
    let mut own: Vec<Option<&Launch>> = vec![None; entries.len()];
    for least_fit in [Fit::Exact, Fit::Ending, Fit::Arguments] {
        for (entry, own) in entries.iter().zip(&mut own).filter(|(_, own)| own.is_none()) {
            let fits = |launch: &&Launch| entry.fit(&launch.words) >= least_fit;
            *own = launches.iter().position(fits).map(|at| launches.remove(at));
        }
    }
    match (&mut Vec::from_iter(own.iter_mut().filter(|it| it.is_none()))[..], &launches[..]) {
        ([unmatched], [launch]) => **unmatched = Some(launch),
        ([_, ..], [launch, ..]) => warnings.push(format!(
            "`{}` ran for some test, and its lines count for none; a wrapper that does not use \
             `exec` fixes that",
            launch.words.join(" ")
        )),
        _ => {}
    }
    own
}

fn test_run(entry: &Entry, launch: Option<&Launch>, ran: Ran, tables: &Tables) -> TestRun {
    let mut run = TestRun::new(&entry.name, entry.outcome);
    let timer = launch.map(|it| &it.timer).filter(|it| it.outcome_of_death() == Outcome::TimedOut);
    if let Some(timer) = timer {
        (run.outcome, run.failure) = (Outcome::TimedOut, Some(timer.failure(ran.stack.clone())));
    } else if entry.outcome.is_failure() {
        let mut failure = exit_status::failure("Failure", &entry.output, &ran);
        if entry.outcome == Outcome::TimedOut {
            (failure.kind, failure.stack) = ("Timeout".to_owned(), ran.stack.clone());
        } else if ran.signal.is_some() {
            run.outcome = Outcome::Crashed;
        }
        run.failure = Some(failure);
    }
    // The `main` of a test framework may be in a library, or in a file that all tests share.
    let called = ran.trace.calls.iter().map(|call| tables.runs.function(call.function));
    let in_tests =
        called.filter(|it| Purpose::of(&tables.runs.file(it.span.file).path) == Purpose::Test);
    run.file = in_tests.min_by_key(|it| it.name != "main").map(|it| it.span.file);
    (run.milliseconds, run.trace) = (entry.milliseconds, ran.trace);
    run
}
