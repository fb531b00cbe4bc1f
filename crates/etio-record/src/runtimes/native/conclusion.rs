//! Joins what native tests ran with what their runners said of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use etio_runs::{Failure, Line, Outcome, Span, TestRun};

use super::Selector;
use super::collector::{Collector, Process, Test};
use super::verdicts::{Verdict, Verdicts, last_line};
use crate::assembly::{Assembly, Tables};
use crate::desk::locked;
use crate::exit_status;
use crate::probe::{Exit, Ran, Setting};
use crate::runtimes::c::{googletest, launchers};
use crate::runtimes::cargo::{Target, libtest};
use crate::watchdog::Timer;

/// A test, before it has its final id.
pub(crate) struct Found {
    pub(crate) run: TestRun,
    pub(crate) token: String,
    /// The token of the command that CTest or Meson started.
    pub(crate) within: String,
    /// The crate, or the test of CTest or Meson, for a name that several have.
    pub(crate) home: Option<String>,
    pub(crate) selector: Selector,
}

impl Found {
    /// One that no runner inside a probed process reported.
    pub(crate) fn new(run: TestRun, selector: Selector) -> Self {
        Self { run, selector, token: String::new(), within: String::new(), home: None }
    }
}

impl Collector {
    /// It gives the selector of each test, by its id.
    pub(super) fn finish(
        mut self,
        exit: Exit,
        setting: &Setting,
        assembly: &mut Assembly,
    ) -> BTreeMap<String, Selector> {
        let mut found = Vec::new();
        let mut processes = std::mem::take(&mut self.processes);
        processes.sort_by_key(|process| process.attempt);
        for process in processes {
            let is_retry = process.attempt > 1;
            let tests = self.tests_of(process, assembly);
            if is_retry {
                let is_retried = |old: &Found| {
                    tests.iter().any(|new| (&new.run.id, &new.home) == (&old.run.id, &old.home))
                };
                found.retain(|old| !is_retried(old));
            }
            found.extend(tests);
        }
        launchers::join(&mut self, exit, setting, &mut found, assembly);
        if found.is_empty() {
            found = unprobed_googletests(exit.printed, setting, assembly);
        }
        found.extend(overheard(exit.printed));
        for token in Vec::from_iter(self.sheets.keys().cloned()) {
            let ran = self.ran(&token, &mut assembly.tables);
            assembly.add_help(token, ran.trace);
        }
        assembly.heed(std::mem::take(&mut locked(&self.resolver.catalog).remarks));
        if !found.is_empty() {
            assembly.tables.mark_tests_by_name();
        }
        let selectors = name_and_add(found, assembly);
        let is_stepped =
            |token: &str| assembly.test_with(token).is_some_and(|it| Some(it) == setting.stepped());
        let stepped = self.steps.into_iter().find(|(token, _)| is_stepped(token));
        assembly.steps = assembly.steps.take().or(stepped.map(|(_, steps)| steps.finish()));
        selectors
    }

    fn tests_of(&mut self, mut process: Process, assembly: &mut Assembly) -> Vec<Found> {
        let (out, errors) =
            (String::from_utf8_lossy(&process.out), String::from_utf8_lossy(&process.errors));
        let Verdicts { tests: verdicts, is_complete } = if process.is_googletest {
            googletest::verdicts(&out)
        } else {
            libtest::verdicts(&out, &errors)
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
                selector.alone = invocation.map(|it| googletest::alone(it, &run.id));
                selector.googletest = Some(run.id.clone());
            } else {
                let target = harness
                    .as_ref()
                    .map_or(Target::Unknown, |(_, file)| Target::Crate(file.clone()));
                selector.alone = invocation.map(|it| libtest::alone(it, &run.id));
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
                    assembly.note_death(&run.id);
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
}

/// Doctests run without the probe.
fn overheard(printed: &str) -> Vec<Found> {
    let mut found = Vec::new();
    for (name, verdict) in libtest::verdicts(printed, "").tests {
        if name.contains(" (line ") {
            let (run, libtest) = (unrecorded(&name, verdict), Some((name, Target::Documentation)));
            found.push(Found::new(run, Selector { libtest, ..Selector::default() }));
        }
    }
    found
}

fn unprobed_googletests(printed: &str, setting: &Setting, assembly: &mut Assembly) -> Vec<Found> {
    let mut found = Vec::new();
    for (name, verdict) in googletest::unprobed_verdicts(printed, setting) {
        if verdict.outcome == Outcome::Crashed {
            assembly.note_death(&name);
        }
        let run = unrecorded(&name, verdict);
        found.push(Found::new(run, Selector { googletest: Some(name), ..Selector::default() }));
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
        (_, Some(signal)) => Failure::crash(&exit_status::signal_name(signal), ran.stack.clone()),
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

/// The compiler may have been given the file from any directory.
fn line_in(ran: &Ran, file: &Path, line: u32, tables: &Tables) -> Option<Line> {
    let is_in_file = |it: &&Line| {
        Path::new(&tables.runs.file_of(it.function).path).file_name() == file.file_name()
    };
    // A check that spans lines is reported at one that may have no code.
    ran.trace.lines.iter().filter(is_in_file).min_by_key(|it| it.line.abs_diff(line)).copied()
}
