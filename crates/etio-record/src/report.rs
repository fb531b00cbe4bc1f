//! Spares a slow suite its whole run: the JUnit XML of an earlier one tells which tests to record.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use etio_core::{Watcher, counted};
use etio_runs::Outcome;
use walkdir::WalkDir;
use wildmatch::WildMatch;

use crate::import::junit::{self, Case};
use crate::runtime::ReportNames;
use crate::runtimes::runtimes;
use crate::selection::{Chosen, Reported};
use crate::{ImportError, RecordError, Recording, Rerun, TestCommand};

/// The passing tests of a sample stay within all of these, by the times in the report.
const MAX_PASSING: usize = 200;
const MAX_MILLISECONDS: u64 = 10_000;
const MAX_TEST_LENGTH: u64 = 2000;
const MAX_CLASSES: usize = 12;
/// A test that fails a third of the time passes so often in a row once in sixty times.
const MAX_ATTEMPTS: usize = 10;

/// The tests of an earlier run, in its order.
#[derive(Clone, Debug)]
pub struct Report {
    cases: Vec<Case>,
    /// The places of the failures in question.
    failing: Vec<usize>,
}

impl Report {
    /// Each path is a file, or a directory of them. `patterns` choose among the failures, as `--test` does.
    pub fn read(paths: &[PathBuf], patterns: &[String]) -> Result<Self, ImportError> {
        let mut cases = Vec::new();
        for top in paths {
            cases.extend(cases_under(top)?);
        }
        let is_wanted = |case: &Case| {
            let fits = |pattern: &String| {
                WildMatch::new(&format!("*{}*", dotted(pattern))).matches(&dotted(&case.run.id))
            };
            case.run.outcome.is_failure() && (patterns.is_empty() || patterns.iter().any(fits))
        };
        let failing = Vec::from_iter((0..cases.len()).filter(|&at| is_wanted(&cases[at])));
        if failing.is_empty() {
            let which = if patterns.is_empty() { "" } else { " and matches --test" };
            let problem = format!("none of its {} fails{which}", counted(cases.len(), "test"));
            return Err(ImportError::Malformed { path: paths[0].clone(), problem });
        }
        Ok(Self { cases, failing })
    }

    /// What an attempt after the first is for. `None` past the last.
    pub(crate) fn stage_of(&self, attempt: usize) -> Option<&'static str> {
        match attempt {
            ..MAX_ATTEMPTS => Some("Recording again, since no test failed"),
            MAX_ATTEMPTS => {
                Some("Recording all tests up to the failure, since it does not show alone")
            }
            _ => None,
        }
    }

    /// The sample first, then a smaller one again and again, and at last all up to the failure.
    pub(crate) fn record(
        &self,
        command: &TestCommand,
        rerun: Option<Rerun>,
        attempt: usize,
        watcher: &dyn Watcher,
    ) -> Result<Recording, RecordError> {
        let places = match attempt {
            0 => self.sample(MAX_MILLISECONDS),
            1..MAX_ATTEMPTS => self.sample(MAX_MILLISECONDS / 10),
            _ => (0..=self.failing[self.failing.len() - 1]).collect(),
        };
        let names = Names::new(command);
        let chosen = Vec::from_iter(places.iter().map(|&at| names.choose(&self.cases[at])));
        let mut recording = command.run(rerun, &chosen, watcher)?;
        self.compare(&mut recording, &names);
        Ok(recording)
    }

    fn sample(&self, most_milliseconds: u64) -> BTreeSet<usize> {
        let mut passing = Vec::from_iter((0..self.cases.len()).filter(|&at| {
            let run = &self.cases[at].run;
            run.outcome == Outcome::Passed && run.milliseconds <= MAX_TEST_LENGTH
        }));
        // One failure of each class stands for the rest.
        let mut leads = self.failing.clone();
        leads.dedup_by_key(|&mut at| &self.cases[at].class);
        let leads = Vec::from_iter(leads.iter().map(|&at| (at, Words::of(&self.cases[at]))));
        passing.sort_by_cached_key(|&at| {
            let words = Words::of(&self.cases[at]);
            let nearness =
                leads.iter().map(|(lead, own)| (own.nearness(&words), !at.abs_diff(*lead)));
            std::cmp::Reverse(nearness.max())
        });
        let (mut spent, mut classes) = (0, BTreeSet::new());
        let is_affordable = |&at: &usize| {
            spent += self.cases[at].run.milliseconds;
            classes.insert(&self.cases[at].class);
            spent <= most_milliseconds && classes.len() <= MAX_CLASSES
        };
        let passing = passing.into_iter().take(MAX_PASSING).take_while(is_affordable);
        passing.chain(self.failing.iter().copied()).collect()
    }

    fn compare(&self, recording: &mut Recording, names: &Names) {
        let ids = self.failing.iter().map(|&at| names.choose(&self.cases[at]).id);
        let passes =
            |id: &String| recording.runs.test(id).is_some_and(|it| !it.outcome.is_failure());
        if let [first, others @ ..] = &ids.filter(passes).collect::<Vec<_>>()[..] {
            let more = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            let hint = match recording.runs.failing().next() {
                Some(_) => "with --test for it alone, etio tries harder",
                None => "so the cause lies in what differs between here and there",
            };
            recording
                .runs
                .warnings
                .push(format!("{first}{more} failed in the report, but not here; {hint}"));
        }
    }
}

/// Of a file, or of the reports in a directory, which may hold other XML too.
fn cases_under(top: &Path) -> Result<Vec<Case>, ImportError> {
    let unreadable = |cause| ImportError::Unreadable { path: top.to_owned(), cause };
    let mut cases = Vec::new();
    for entry in WalkDir::new(top).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|cause| unreadable(cause.into()))?;
        let (path, is_named) = (entry.path().to_owned(), entry.depth() == 0);
        let is_xml = is_named || path.extension() == Some("xml".as_ref());
        if !entry.file_type().is_file() || !is_xml {
            continue;
        }
        let bytes = fs::read(&path).map_err(unreadable)?;
        let text = etio_text::decode(&bytes);
        if is_named || text.contains("<testsuite") {
            let read = junit::cases(&text);
            cases.extend(read.map_err(|problem| ImportError::Malformed { path, problem })?);
        }
    }
    Ok(cases)
}

/// From the names in JUnit XML back to the runner's own ids.
struct Names(Vec<ReportNames>);

impl Names {
    fn new(command: &TestCommand) -> Self {
        Self(runtimes().filter_map(|runtime| runtime.report_names(command)).collect())
    }

    fn choose(&self, case: &Case) -> Chosen {
        let reported = Reported { class: case.class.clone(), name: case.name.clone() };
        let own = self.0.iter().find_map(|find| find(&reported));
        let id = case.run.id.clone();
        own.unwrap_or(Chosen { id, file: String::new(), reported: Some(reported) })
    }
}

/// What a test is called, in parts.
struct Words {
    class: Vec<String>,
    name: BTreeSet<String>,
}

impl Words {
    fn of(case: &Case) -> Self {
        let parts = |text: &str, signs: &[char]| {
            Vec::from_iter(text.split(signs).filter(|it| !it.is_empty()).map(str::to_lowercase))
        };
        let name = parts(&case.name, &['_', '[', ']', '-', ' ', ':', '(']).into_iter().collect();
        Self { class: parts(&case.class, &['.', '$', ':', '/']), name }
    }

    fn nearness(&self, other: &Self) -> (usize, usize) {
        let shared = self.class.iter().zip(&other.class).take_while(|(own, other)| own == other);
        (shared.count(), self.name.intersection(&other.name).count())
    }
}

/// A runner's id as JUnit XML would spell it.
fn dotted(id: &str) -> String {
    id.replace(".py::", ".").replace("::", ".").replace(['/', '#'], ".").replace(".py", "")
}
