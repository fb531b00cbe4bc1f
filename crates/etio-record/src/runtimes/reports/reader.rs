//! Chooses what one launch runs, and which of its reports to trust.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use etio_runs::{Outcome, Runs, SourceFile, TestRun};

use super::files::{ReportSearch, named_files};
use super::listing::{Format, Listing};
use super::sources::{TestFiles, holds_tests};
use super::tap;
use super::xml::{self, Document};
use crate::command::TestCommand;
use crate::launch::LaunchContext;
use crate::reader::OutcomeReader;
use crate::recording::{OutcomeSource, Recording};
use crate::rerun::Rerun;
use crate::template::Values;

/// A launch is assumed to cost at least this much, besides its tests.
const MIN_START_UP: Duration = Duration::from_secs(1);

/// What the user's own run reported.
struct RecordedReport {
    listing: Listing,
    /// The JUnit XML files that were read.
    paths: BTreeSet<PathBuf>,
    /// The command for each test that the template can run alone.
    commands: HashMap<String, Vec<OsString>>,
}

struct FoundReport {
    listing: Listing,
    paths: BTreeSet<PathBuf>,
}

pub(super) struct ReportReader<'a> {
    command: &'a TestCommand,
    search: ReportSearch<'a>,
    /// The request and the first run's report, if this is a rerun of some tests.
    rerun_of: Option<(Rerun<'a>, &'a RecordedReport)>,
    /// The command for the first of those tests, if the others are left for later launches.
    single_test_argv: Option<&'a Vec<OsString>>,
}

impl<'a> ReportReader<'a> {
    pub(super) fn new(context: &LaunchContext<'a>) -> io::Result<Self> {
        let rerun = context.rerun.filter(|rerun| !rerun.tests.is_empty());
        let rerun_of = rerun
            .and_then(|rerun| Some((rerun, rerun.earlier.runtime_state.get::<RecordedReport>()?)));
        let single_test_argv = rerun_of
            .filter(|(rerun, _)| !rerun.runs_whole_command)
            .filter(|(rerun, _)| rerun.first_test_decides || is_faster_one_by_one(rerun))
            .and_then(|(rerun, known)| known.commands.get(&rerun.tests[0].id));
        let search = ReportSearch {
            root: context.command.root(),
            roots: context.roots.clone(),
            checkout: context.rerun.map(|rerun| rerun.checkout),
            began: etio_sandbox::next_file_time()?,
        };
        Ok(Self { command: context.command, search, rerun_of, single_test_argv })
    }

    /// The candidate reports, most likely first. Each is read only if the earlier ones were of no
    /// use.
    fn reports(&self, printed: &str, has_succeeded: bool) -> impl Iterator<Item = FoundReport> {
        let TestCommand { argv, dir, reporting, .. } = self.command;
        let known = self.rerun_of.map(|(_, known)| known);
        let of_files = move |files: Vec<(PathBuf, Document)>| {
            let (paths, documents): (_, Vec<_>) = files.into_iter().unzip();
            FoundReport { listing: xml::read(&documents, has_succeeded), paths }
        };
        let of_output = |listing| FoundReport { listing, paths: BTreeSet::new() };
        let named = move || {
            let mut paths = match &reporting.path {
                Some(path) => BTreeSet::from([dir.join(path)]),
                None => named_files(self.single_test_argv.unwrap_or(argv), dir),
            };
            paths.extend(known.iter().flat_map(|known| known.paths.iter().cloned()));
            Some(of_files(self.search.at(&paths)))
        };
        let expects_tap = known.is_some_and(|known| known.listing.format == Format::Tap);
        let printed_tap = move || tap::read(printed, expects_tap).map(of_output);
        let printed_xml =
            move || Some(of_output(xml::read(&xml::printed_documents(printed), has_succeeded)));
        // A command that succeeds may have written a failing report as data for its own tests.
        let is_credible = move |found: &FoundReport| {
            known.is_some() || !has_succeeded || !found.listing.has_failure()
        };
        let anywhere = move || Some(of_files(self.search.in_project())).filter(is_credible);
        let others = std::iter::once_with(printed_tap)
            .chain(std::iter::once_with(printed_xml))
            .chain(std::iter::once_with(anywhere))
            .take(if reporting.path.is_some() { 0 } else { usize::MAX });
        std::iter::once_with(named).chain(others).flatten()
    }

    /// Reads the report of a full run. The whole command stays the only test unless a report
    /// explains how it ended.
    fn read_all(&self, printed: &str, recording: &mut Recording) {
        let has_code = !recording.runs.functions.is_empty();
        let outcome = recording.runs.tests[0].outcome;
        // Fault localization needs coverage, which is known only for the whole command.
        if outcome == Outcome::Skipped || has_code && !self.command.may_go_unrecorded {
            return;
        }
        let has_succeeded = outcome == Outcome::Passed;
        let mut read_problems = Vec::new();
        let found = self.reports(printed, has_succeeded).find(|found| {
            read_problems.extend(found.listing.read_problems.clone());
            found.listing.has_result()
        });
        let warnings = &mut recording.runs.warnings;
        warnings.extend(
            read_problems.iter().map(|gap| format!("{gap}, so some tests may not have run")),
        );
        match found {
            Some(found) if has_succeeded || found.listing.has_failure() => {
                recording.is_complete = read_problems.is_empty() && outcome != Outcome::TimedOut;
                if outcome == Outcome::TimedOut {
                    let text =
                        "the command ran out of time; the tests that it had reported are kept";
                    warnings.push(text.to_owned());
                }
                self.apply_report(found, recording);
            }
            Some(_) => {
                warnings.push("the command failed, but no test in its report did".to_owned())
            }
            None => warnings.extend(self.command.reporting.path.as_ref().map(|path| {
                format!("the command wrote no JUnit XML with a test in it to {}", path.display())
            })),
        }
    }

    fn apply_report(&self, FoundReport { listing, paths }: FoundReport, recording: &mut Recording) {
        let files = TestFiles::new(&self.search.roots, &self.command.dir);
        let runs = &mut recording.runs;
        let numbers = add_test_files(runs, files.all());
        let mut commands = HashMap::new();
        let mut unselectable = None;
        runs.tests.clear();
        for entry in listing.tests() {
            let path = files.of(entry);
            let file = path.as_ref().filter(|path| holds_tests(path));
            let file = file.and_then(|path| numbers.get(path)).copied();
            runs.tests.push(TestRun { file, ..entry.run.clone() });
            let Some(template) = &self.command.reporting.template else { continue };
            let argument = path.map(|path| files.argument(&path)).unwrap_or_default();
            let name = if entry.same_key_count == 1 { &*entry.name } else { "" };
            let values = Values { name, class: &entry.class, file: &argument.to_string_lossy() };
            match template.fill(&values) {
                Ok(argv) => drop(commands.insert(entry.run.id.clone(), argv)),
                Err(placeholder) if entry.run.outcome.is_failure() => {
                    unselectable.get_or_insert((&entry.run.id, placeholder));
                }
                Err(_) => {}
            }
        }
        runs.warnings.extend(unselectable.map(|(id, placeholder)| {
            format!(
                "the report has no {{{placeholder}}} that selects {id}, so the whole command runs"
            )
        }));
        spread_time(&mut runs.tests, recording.metadata.duration);
        recording.source = OutcomeSource::Reports;
        recording.runtime_state.insert(RecordedReport { listing, paths, commands });
    }

    /// Reads the report of a rerun. A test that no report has is left out, whatever the exit
    /// status.
    fn read_again(
        &self,
        rerun: Rerun,
        known: &RecordedReport,
        printed: &str,
        recording: &mut Recording,
    ) {
        let mut wanted = Vec::from_iter(rerun.tests.iter().map(|test| &*test.id));
        if self.single_test_argv.is_some() {
            recording.metadata.is_by_template = true;
            recording.deferred = wanted.drain(1..).map(str::to_owned).collect();
        }
        let tests = &mut recording.runs.tests;
        let reports = self.reports(printed, tests[0].outcome == Outcome::Passed);
        let mut results = reports.map(|found| found.listing.results_of(&known.listing, &wanted));
        let results = results.find(|results| !results.is_empty()).unwrap_or_default();
        // A timeout of the whole command is kept, since it explains why a test is missing.
        tests.retain(|whole| whole.outcome == Outcome::TimedOut);
        tests.extend(results);
        recording.source = OutcomeSource::Reports;
    }
}

impl OutcomeReader for ReportReader<'_> {
    fn argv(&self) -> Option<Vec<OsString>> {
        self.single_test_argv.cloned()
    }

    fn read(&self, printed: &str, recording: &mut Recording) {
        match self.rerun_of {
            Some((rerun, known)) => self.read_again(rerun, known, printed, recording),
            None => self.read_all(printed, recording),
        }
    }
}

/// Whether a launch for each of the tests takes less time than the whole command.
fn is_faster_one_by_one(Rerun { earlier, tests, .. }: &Rerun) -> bool {
    let time = |test: &TestRun| Duration::from_millis(test.milliseconds);
    let whole = earlier.metadata.duration;
    let start_up = whole.saturating_sub(earlier.runs.tests.iter().map(time).sum());
    let each = tests.iter().map(|test| time(test) + start_up.max(MIN_START_UP));
    tests.len() == 1 || each.sum::<Duration>() < whole
}

/// If the report has no times, each test gets an equal share of the command's duration.
fn spread_time(tests: &mut [TestRun], whole: Duration) {
    let whole = whole.as_millis() as u64;
    let is_untimed = tests.iter().all(|test| test.milliseconds == 0);
    let part = whole / tests.len().max(1) as u64;
    for test in tests {
        test.milliseconds = if is_untimed { part } else { test.milliseconds.min(whole) };
    }
}

/// Marks the paths as test files, and returns the number of each file of the runs.
fn add_test_files<'p>(
    runs: &mut Runs,
    paths: impl Iterator<Item = &'p String>,
) -> HashMap<String, u32> {
    let mut numbers: HashMap<_, _> = runs.files.iter().map(|it| it.path.clone()).zip(0..).collect();
    for path in BTreeSet::from_iter(paths) {
        let number = *numbers.entry(path.clone()).or_insert(runs.files.len() as u32);
        match runs.files.get_mut(number as usize) {
            Some(file) => file.holds_tests = true,
            None => {
                runs.files.push(SourceFile { path: path.clone(), holds_tests: true, text: None })
            }
        }
    }
    numbers
}
