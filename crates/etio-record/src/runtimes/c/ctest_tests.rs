//! Joins the tests of CTest with the native processes that it started.

use std::collections::BTreeSet;
use std::path::PathBuf;

use etio_runs::{Outcome, TestRun};
use etio_text::Purpose;

use super::ctest::{self, Fit};
use crate::assembly::Tables;
use crate::exit_status;
use crate::probe::{Exit, Ran, Setting};
use crate::runtimes::native::{Collector, Found, Invocation, Launch, Selector};
use crate::words::{option, program_name};

pub(crate) fn join(
    collector: &mut Collector,
    exit: Exit,
    setting: &Setting,
    found: &mut Vec<Found>,
    tables: &mut Tables,
) {
    let launches = std::mem::take(&mut collector.launches);
    let mut folders = BTreeSet::from_iter(launches.iter().map(|launch| launch.folder.clone()));
    if folders.is_empty() {
        folders.extend(folder_of_command(setting));
    }
    for folder in folders {
        let launches = launches.iter().filter(|launch| launch.folder == folder).collect();
        let logs = setting.roots.locate(folder.join("Testing/Temporary")).unwrap_or_default();
        let entries = ctest::entries(&logs, setting.began, exit.printed);
        join_entries(collector, entries, launches, found, tables);
    }
}

/// Where the command has CTest run, as the command sees it.
fn folder_of_command(Setting { command, rerun, .. }: &Setting) -> Option<PathBuf> {
    if program_name(&command.words) != "ctest" {
        return None;
    }
    let folder = command.folder.join(option(&command.words, "--test-dir").unwrap_or_default());
    Some(rerun.map_or(folder.clone(), |rerun| rerun.checkout.workspace.path_of(&folder)))
}

/// A runner inside a test of CTest speaks for itself, if it ran several tests and explains the
/// outcome.
fn join_entries(
    collector: &mut Collector,
    entries: Vec<ctest::Entry>,
    launches: Vec<&Launch>,
    found: &mut Vec<Found>,
    tables: &mut Tables,
) {
    let own = pair_up(&entries, launches, &mut tables.runs.warnings);
    for (entry, launch) in entries.into_iter().zip(own) {
        let token = launch.map_or(String::new(), |launch| launch.token.clone());
        let ran = collector.ran(&token, tables);
        let mut inner: Vec<_> =
            found.iter_mut().filter(|it| launch.is_some() && it.within == token).collect();
        inner.iter_mut().for_each(|it| it.selector.ctest = Some(entry.name.clone()));
        let explains =
            inner.iter().any(|it| it.run.outcome.is_failure()) || !entry.outcome.is_failure();
        if !inner.is_empty() && explains {
            continue;
        }
        let run = ctest_run(&entry, launch, ran, tables);
        let alone = launch.map(|it| Invocation { folder: entry.folder, words: it.words.clone() });
        let alone = alone.filter(|it| !it.words.is_empty());
        let selector = Selector { ctest: Some(entry.name), alone, ..Selector::default() };
        found.push(Found { token, ..Found::new(run, selector) });
    }
}

/// For each test of CTest, the command that it started. The surest pairs are made first.
fn pair_up<'l>(
    entries: &[ctest::Entry],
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
            "`{}` ran for some test of CTest, and its lines count for none; a wrapper that \
                 does not use `exec` mends that",
            launch.words.join(" ")
        )),
        _ => {}
    }
    own
}

fn ctest_run(entry: &ctest::Entry, launch: Option<&Launch>, ran: Ran, tables: &Tables) -> TestRun {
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
    let main = ran.trace.calls.iter().map(|call| tables.runs.function(call.function));
    let mut main = main.filter(|it| it.name == "main").map(|it| it.span.file);
    run.file = main.find(|&it| Purpose::of(&tables.runs.file(it).path) == Purpose::Test);
    (run.milliseconds, run.trace) = (entry.milliseconds, ran.trace);
    run
}
