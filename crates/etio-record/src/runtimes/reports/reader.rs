//! Chooses what one launch runs, and which of its reports to believe.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use etio_runs::{Outcome, Runs, SourceFile, TestRun};

use super::entry::{Format, Listing};
use super::files::{Search, named_files};
use super::sources::{TestFiles, holds_tests};
use super::template::Values;
use super::xml::Document;
use super::{tap, xml};
use crate::probe::Setting;
use crate::reader::Reader;
use crate::recording::Source;
use crate::{Recording, Rerun, TestCommand};

/// A launch is taken to cost at least this much beside its tests.
const MIN_START_UP: Duration = Duration::from_secs(1);

/// What the user's own run reported.
struct Known {
    listing: Listing,
    /// The files of JUnit XML.
    paths: BTreeSet<PathBuf>,
    /// For each test that the template can run alone, the command for that.
    commands: HashMap<String, Vec<OsString>>,
}

struct Found {
    listing: Listing,
    paths: BTreeSet<PathBuf>,
}

pub(super) struct ReportReader<'a> {
    command: &'a TestCommand,
    search: Search<'a>,
    /// For a rerun of some tests.
    again: Option<(Rerun<'a>, &'a Known)>,
    /// The command for the first of them, if the others are left for further launches.
    alone: Option<&'a Vec<OsString>>,
}

impl<'a> ReportReader<'a> {
    pub(super) fn new(setting: &Setting<'a>) -> io::Result<Self> {
        let rerun = setting.rerun.filter(|rerun| !rerun.tests.is_empty());
        let again = rerun.and_then(|rerun| Some((rerun, rerun.earlier.memory.get::<Known>()?)));
        let alone = again
            .filter(|(rerun, _)| !rerun.runs_whole_command)
            .filter(|(rerun, _)| rerun.first_test_leads || is_quicker_one_by_one(rerun))
            .and_then(|(rerun, known)| known.commands.get(&rerun.tests[0].id));
        let search = Search {
            root: setting.command.root(),
            roots: setting.roots.clone(),
            checkout: setting.rerun.map(|rerun| rerun.checkout),
            began: etio_sandbox::next_file_time()?,
        };
        Ok(Self { command: setting.command, search, again, alone })
    }

    /// The likeliest first. Each is read only if those before it were of no use.
    fn reports(&self, printed: &str, has_succeeded: bool) -> impl Iterator<Item = Found> {
        let TestCommand { words, dir, reporting, .. } = self.command;
        let known = self.again.map(|(_, known)| known);
        let of_files = move |files: Vec<(PathBuf, Document)>| {
            let (paths, documents): (_, Vec<_>) = files.into_iter().unzip();
            Found { listing: xml::read(&documents, has_succeeded), paths }
        };
        let of_output = |listing| Found { listing, paths: BTreeSet::new() };
        let named = move || {
            let mut paths = match &reporting.path {
                Some(path) => BTreeSet::from([dir.join(path)]),
                None => named_files(self.alone.unwrap_or(words), dir),
            };
            paths.extend(known.iter().flat_map(|known| known.paths.iter().cloned()));
            Some(of_files(self.search.at(&paths)))
        };
        let expects_tap = known.is_some_and(|known| known.listing.format == Format::Tap);
        let printed_tap = move || tap::read(printed, expects_tap).map(of_output);
        let printed_xml =
            move || Some(of_output(xml::read(&xml::printed_documents(printed), has_succeeded)));
        // A command that succeeds may have written a failure for its own tests to read.
        let is_credible =
            move |found: &Found| known.is_some() || !has_succeeded || !found.listing.has_failure();
        let anywhere = move || Some(of_files(self.search.in_project())).filter(is_credible);
        let others = std::iter::once_with(printed_tap)
            .chain(std::iter::once_with(printed_xml))
            .chain(std::iter::once_with(anywhere))
            .take(if reporting.path.is_some() { 0 } else { usize::MAX });
        std::iter::once_with(named).chain(others).flatten()
    }

    /// The whole command stays the one test unless a report explains how it ended.
    fn read_all(&self, printed: &str, recording: &mut Recording) {
        let has_code = !recording.runs.functions.is_empty();
        let outcome = recording.runs.tests[0].outcome;
        // Ranking needs the lines that a probe saw, and those are known only for the whole command.
        if outcome == Outcome::Skipped || has_code && !self.command.may_go_unrecorded {
            return;
        }
        let has_succeeded = outcome == Outcome::Passed;
        let mut gaps = Vec::new();
        let found = self.reports(printed, has_succeeded).find(|found| {
            gaps.extend(found.listing.gaps.clone());
            found.listing.has_result()
        });
        let warnings = &mut recording.runs.warnings;
        warnings.extend(gaps.iter().map(|gap| format!("{gap}, so some tests may not have run")));
        match found {
            Some(found) if has_succeeded || found.listing.has_failure() => {
                recording.is_whole = gaps.is_empty() && outcome != Outcome::TimedOut;
                if outcome == Outcome::TimedOut {
                    let text =
                        "the command ran out of time; the tests that it had reported are kept";
                    warnings.push(text.to_owned());
                }
                self.adopt(found, recording);
            }
            Some(_) => {
                warnings.push("the command failed, but no test in its report did".to_owned())
            }
            None => warnings.extend(self.command.reporting.path.as_ref().map(|path| {
                format!("the command wrote no JUnit XML with a test in it to {}", path.display())
            })),
        }
    }

    fn adopt(&self, Found { listing, paths }: Found, recording: &mut Recording) {
        let files = TestFiles::new(&self.search.roots, &self.command.dir);
        let runs = &mut recording.runs;
        let numbers = add_test_files(runs, files.all());
        let mut commands = HashMap::new();
        let mut unfit = None;
        runs.tests.clear();
        for entry in listing.tests() {
            let path = files.of(entry);
            let file = path.as_ref().filter(|path| holds_tests(path));
            let file = file.and_then(|path| numbers.get(path)).copied();
            runs.tests.push(TestRun { file, ..entry.run.clone() });
            let Some(template) = &self.command.reporting.template else { continue };
            let argument = path.map(|path| files.argument(&path)).unwrap_or_default();
            let name = if entry.namesakes == 1 { &*entry.name } else { "" };
            let values = Values { name, class: &entry.class, file: &argument.to_string_lossy() };
            match template.fill(&values) {
                Ok(words) => drop(commands.insert(entry.run.id.clone(), words)),
                Err(placeholder) if entry.run.outcome.is_failure() => {
                    unfit.get_or_insert((&entry.run.id, placeholder));
                }
                Err(_) => {}
            }
        }
        runs.warnings.extend(unfit.map(|(id, placeholder)| {
            format!(
                "the report has no {{{placeholder}}} that selects {id}, so the whole command runs"
            )
        }));
        spread_time(&mut runs.tests, recording.circumstances.duration);
        recording.source = Source::Reports;
        recording.memory.insert(Known { listing, paths, commands });
    }

    /// A test that no report has is absent, whatever the exit status.
    fn read_again(&self, rerun: Rerun, known: &Known, printed: &str, recording: &mut Recording) {
        let mut wanted = Vec::from_iter(rerun.tests.iter().map(|test| &*test.id));
        if self.alone.is_some() {
            recording.circumstances.is_by_template = true;
            recording.deferred = wanted.drain(1..).map(str::to_owned).collect();
        }
        let tests = &mut recording.runs.tests;
        let reports = self.reports(printed, tests[0].outcome == Outcome::Passed);
        let mut results = reports.map(|found| found.listing.results_of(&known.listing, &wanted));
        let results = results.find(|results| !results.is_empty()).unwrap_or_default();
        // The time-out of the whole command tells why a test is absent.
        tests.retain(|whole| whole.outcome == Outcome::TimedOut);
        tests.extend(results);
        recording.source = Source::Reports;
    }
}

impl Reader for ReportReader<'_> {
    fn words(&self) -> Option<Vec<OsString>> {
        self.alone.cloned()
    }

    fn read(&self, printed: &str, recording: &mut Recording) {
        match self.again {
            Some((rerun, known)) => self.read_again(rerun, known, printed, recording),
            None => self.read_all(printed, recording),
        }
    }
}

/// Whether a launch for each of the tests takes less time than the whole command.
fn is_quicker_one_by_one(Rerun { earlier, tests, .. }: &Rerun) -> bool {
    let time = |test: &TestRun| Duration::from_millis(test.milliseconds);
    let whole = earlier.circumstances.duration;
    let start_up = whole.saturating_sub(earlier.runs.tests.iter().map(time).sum());
    let each = tests.iter().map(|test| time(test) + start_up.max(MIN_START_UP));
    tests.len() == 1 || each.sum::<Duration>() < whole
}

/// Where the report has no times, each test gets an equal part of the command's.
fn spread_time(tests: &mut [TestRun], whole: Duration) {
    let whole = whole.as_millis() as u64;
    let is_untimed = tests.iter().all(|test| test.milliseconds == 0);
    let part = whole / tests.len().max(1) as u64;
    for test in tests {
        test.milliseconds = if is_untimed { part } else { test.milliseconds.min(whole) };
    }
}

/// Gives the number of each file of the runs.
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
