//! Joins what native tests ran with what their runners said of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use etio_runs::{Failure, Line, Outcome, Span, TestRun};
use etio_text::Purpose;

use super::cargo::Target;
use super::collector::{Collector, Launch, Process, Ran, Test};
use super::ctest::Fit;
use super::verdicts::{Verdict, Verdicts, last_line};
use super::{Invocation, Selector, ctest};
use crate::assembly::{Assembly, Tables};
use crate::desk::locked;
use crate::plain;
use crate::sources::Roots;
use crate::watchdog::Timer;

/// A test, before it has its final id.
struct Found {
    run: TestRun,
    token: String,
    /// The token of the command that CTest started.
    within: String,
    /// The crate, for a name that several have.
    home: Option<String>,
    selector: Selector,
}

impl Found {
    /// One that no runner inside a probed process reported.
    fn new(run: TestRun, selector: Selector) -> Self {
        Self { run, selector, token: String::new(), within: String::new(), home: None }
    }
}

impl Collector {
    /// `printed` is the command's own output, and `ctest_folder` where it had CTest run, if it did.
    pub(crate) fn finish(
        mut self,
        printed: &str,
        ctest_folder: Option<PathBuf>,
        roots: &Roots,
        began: SystemTime,
        assembly: &mut Assembly,
    ) -> BTreeMap<String, Selector> {
        let mut found = Vec::new();
        for process in std::mem::take(&mut self.processes) {
            found.extend(self.tests_of(process, assembly));
        }
        let launches = std::mem::take(&mut self.launches);
        let folders: BTreeSet<_> = launches.iter().map(|it| it.folder.clone()).collect();
        for folder in if folders.is_empty() { BTreeSet::from_iter(ctest_folder) } else { folders } {
            let launches = launches.iter().filter(|launch| launch.folder == folder).collect();
            let logs = roots.locate(folder.join("Testing/Temporary")).unwrap_or_default();
            self.join_ctest(
                ctest::entries(&logs, began, printed),
                launches,
                &mut found,
                &mut assembly.tables,
            );
        }
        found.extend(overheard(printed, found.is_empty()));
        for token in Vec::from_iter(self.sheets.keys().cloned()) {
            let ran = self.ran(&token, &mut assembly.tables);
            assembly.add_help(token, ran.trace);
        }
        assembly.heed(std::mem::take(&mut locked(&self.resolver.catalog).remarks));
        if !found.is_empty() {
            assembly.tables.mark_tests_by_name();
        }
        name_and_add(found, assembly)
    }

    fn tests_of(&mut self, mut process: Process, assembly: &mut Assembly) -> Vec<Found> {
        let (out, errors) =
            (String::from_utf8_lossy(&process.out), String::from_utf8_lossy(&process.errors));
        let Verdicts { tests: verdicts, is_complete } = if process.is_googletest {
            Verdicts::of_googletest(&out)
        } else {
            Verdicts::of_libtest(&out, &errors)
        };
        let last_error = last_line(&errors);
        // Symbols do not show that a name was written as a raw identifier.
        let mut verdicts: BTreeMap<_, _> =
            verdicts.into_iter().map(|it| (it.0.replace("r#", ""), it)).collect();
        let mut tests = std::mem::take(&mut process.tests);
        let casualty = self.casualty(&mut tests, &mut assembly.tables);
        let harness = process.plan.as_ref().and_then(|plan| plan.harness.clone());
        let finding = |run: TestRun, token: String| {
            let mut selector = Selector::default();
            let invocation = process.invocation.clone();
            if process.is_googletest {
                selector.alone = invocation.map(|it| it.for_googletest(&run.id));
                selector.googletest = Some(run.id.clone());
            } else {
                let target =
                    harness.as_ref().map_or(Target::Unknown, |(name, file)| Target::of(name, file));
                selector.alone = invocation.map(|it| it.for_libtest(&run.id));
                selector.libtest = Some((run.id.clone(), target));
            }
            Found {
                run,
                token,
                within: process.within.clone(),
                home: harness.clone().map(|it| it.0),
                selector,
            }
        };
        let mut found = Vec::new();
        for (at, test) in tests.into_iter().enumerate() {
            let (Some(name), Some((ran, milliseconds))) = (test.name, test.ended) else { continue };
            let said = verdicts.remove(&name);
            let mut run =
                TestRun::new(said.as_ref().map_or(&name, |said| &said.0), Outcome::Passed);
            if casualty == Some(at) {
                // Under nextest and CTest, a process may have only the one test.
                if !["running 1 test\n", "Running 1 test from"].iter().any(|it| out.contains(it)) {
                    assembly.mourn(&run.id);
                }
                run.outcome = test.timer.outcome_of_death();
                let mut failure = death(&test.timer, &ran);
                if let Some(line) = last_error.filter(|_| run.outcome == Outcome::Crashed) {
                    failure.message += &format!("\n{line}");
                }
                run.failure = Some(failure);
            } else if let Some((_, verdict)) = said {
                (run.outcome, run.failure) =
                    (verdict.outcome, failure(verdict, &ran, &assembly.tables));
            } else if !is_complete && ran.has_panicked {
                // Nobody said whether it should have.
                continue;
            }
            run.milliseconds = milliseconds;
            run.definition = self.definition(test.function, &ran, &mut assembly.tables);
            (run.file, run.trace) = (run.definition.map(|span| span.file), ran.trace);
            found.push(finding(run, test.token));
        }
        found.extend(
            verdicts
                .into_values()
                .map(|(name, verdict)| finding(unrecorded(&name, verdict), String::new())),
        );
        found
    }

    /// Of the tests that were running as their process died, the one to blame. The others stay
    /// without an end, as if they had not run.
    fn casualty(&mut self, tests: &mut [Test], tables: &mut Tables) -> Option<usize> {
        let running = tests.iter().enumerate().filter(|(_, test)| test.ended.is_none());
        let running: Vec<_> =
            running.map(|(at, test)| (at, self.ran(&test.token, tables))).collect();
        let guilt = |(at, ran): &(usize, Ran)| {
            let has_timed_out = tests[*at].timer.outcome_of_death() == Outcome::TimedOut;
            (has_timed_out, ran.signal.is_some(), ran.has_exited, std::cmp::Reverse(*at))
        };
        let (at, ran) = running.into_iter().max_by_key(guilt)?;
        tests[at].ended = Some((ran, tests[at].timer.milliseconds()));
        Some(at)
    }

    /// Also marks the test's file, unless the test is a guest in a file of the product.
    fn definition(
        &mut self,
        function: Option<u32>,
        ran: &Ran,
        tables: &mut Tables,
    ) -> Option<Span> {
        let mut called = ran.trace.calls.iter().map(|call| call.function);
        let body = called.find(|&it| tables.runs.function(it).name.ends_with("::TestBody"));
        let span = tables.runs.function(function.or(body)?).span;
        tables.runs.files[span.file as usize].holds_tests |= function.is_none();
        Some(span)
    }

    /// A runner inside a test of CTest speaks for itself, if it ran several tests and explains the
    /// outcome.
    fn join_ctest(
        &mut self,
        entries: Vec<ctest::Entry>,
        launches: Vec<&Launch>,
        found: &mut Vec<Found>,
        tables: &mut Tables,
    ) {
        let own = pair_up(&entries, launches, &mut tables.runs.warnings);
        for (entry, launch) in entries.into_iter().zip(own) {
            let token = launch.map_or(String::new(), |launch| launch.token.clone());
            let ran = self.ran(&token, tables);
            let mut inner: Vec<_> =
                found.iter_mut().filter(|it| launch.is_some() && it.within == token).collect();
            inner.iter_mut().for_each(|it| it.selector.ctest = Some(entry.name.clone()));
            let explains =
                inner.iter().any(|it| it.run.outcome.is_failure()) || !entry.outcome.is_failure();
            if !inner.is_empty() && explains {
                continue;
            }
            let run = ctest_run(&entry, launch, ran, tables);
            let alone =
                launch.map(|it| Invocation { folder: entry.folder, words: it.words.clone() });
            let alone = alone.filter(|it| !it.words.is_empty());
            let selector = Selector { ctest: Some(entry.name), alone, ..Selector::default() };
            found.push(Found { token, ..Found::new(run, selector) });
        }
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
        let mut failure = plain::failure("Failure", &entry.output, &ran);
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

/// Doctests run without the probe. So does GoogleTest if the flags were left out.
fn overheard(printed: &str, is_alone: bool) -> Vec<Found> {
    let mut found = Vec::new();
    for (name, verdict) in Verdicts::of_libtest(printed, "").tests {
        if name.contains(" (line ") {
            let (run, libtest) = (unrecorded(&name, verdict), Some((name, Target::Documentation)));
            found.push(Found::new(run, Selector { libtest, ..Selector::default() }));
        }
    }
    if is_alone {
        for (name, verdict) in Verdicts::of_googletest(printed).tests {
            let (run, googletest) = (unrecorded(&name, verdict), Some(name));
            found.push(Found::new(run, Selector { googletest, ..Selector::default() }));
        }
    }
    found
}

/// A name that several crates have gets the crate after it. A doctest's line differs between
/// revisions, so one that was asked for keeps the id that it was asked for by.
fn name_and_add(mut found: Vec<Found>, assembly: &mut Assembly) -> BTreeMap<String, Selector> {
    // Which thread or process finished first is chance.
    found.sort_by(|a, b| (&a.run.id, &a.home).cmp(&(&b.run.id, &b.home)));
    let mut selectors = BTreeMap::new();
    let homes: BTreeSet<_> = found.iter().map(|it| (it.run.id.clone(), it.home.clone())).collect();
    let item = |id: &str| id.rsplit_once(" (line ").map(|it| it.0.to_owned());
    for Found { mut run, token, home, selector, .. } in found {
        let mut namesakes = homes.range((run.id.clone(), None)..).take_while(|it| it.0 == run.id);
        let longer = format!("{} ({})", run.id, home.unwrap_or_default());
        if assembly.selected.contains(&longer)
            || namesakes.nth(1).is_some() && !assembly.selected.contains(&run.id)
        {
            run.id = longer;
        } else if let Some(own) = item(&run.id).filter(|_| !assembly.selected.contains(&run.id)) {
            let asked = assembly.selected.iter().filter(|id| item(id).as_ref() == Some(&own)).min();
            run.id = asked.cloned().unwrap_or(run.id);
        }
        selectors.insert(run.id.clone(), selector);
        assembly.add_finished(run, token);
    }
    selectors
}

fn unrecorded(name: &str, verdict: Verdict) -> TestRun {
    let Verdict { outcome, kind, message, .. } = verdict;
    let failure =
        outcome.is_failure().then(|| Failure { kind: kind.to_owned(), message, stack: Vec::new() });
    TestRun { failure, ..TestRun::new(name, outcome) }
}

fn death(timer: &Timer, ran: &Ran) -> Failure {
    match (timer.outcome_of_death(), ran.signal) {
        (Outcome::TimedOut, _) => timer.failure(ran.stack.clone()),
        (_, Some(signal)) => Failure::crash(&plain::signal_name(signal), ran.stack.clone()),
        (_, None) => Failure::crash("the process ended during the test", ran.stack.clone()),
    }
}

fn failure(verdict: Verdict, ran: &Ran, tables: &Tables) -> Option<Failure> {
    let stack = match &verdict.place {
        Some(_) if ran.has_panicked => ran.stack.clone(),
        Some((file, line)) => Vec::from_iter(line_in(ran, file.as_ref(), *line, tables)),
        None => Vec::new(),
    };
    verdict.outcome.is_failure().then(|| Failure {
        kind: verdict.kind.to_owned(),
        message: verdict.message,
        stack,
    })
}

/// The compiler may have been given the file from any folder.
fn line_in(ran: &Ran, file: &Path, line: u32, tables: &Tables) -> Option<Line> {
    let is_in_file = |it: &&Line| {
        Path::new(&tables.runs.file_of(it.function).path).file_name() == file.file_name()
    };
    // A check that spans lines is reported at one that may have no code.
    ran.trace.lines.iter().filter(is_in_file).min_by_key(|it| it.line.abs_diff(line)).copied()
}
