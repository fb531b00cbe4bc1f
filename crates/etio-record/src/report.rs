//! Uses the JUnit XML of an earlier run to choose which tests to record, so that a slow suite need
//! not run in full.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use etio_core::counted;
use etio_runs::Outcome;
use walkdir::WalkDir;
use wildmatch::WildMatch;

use crate::import_error::ImportError;
use crate::junit::{self, JunitCase};

/// The sample of passing tests stays within these four limits, going by the times in the report.
const MAX_PASSING: usize = 200;
const MAX_MILLISECONDS: u64 = 10_000;
const MAX_TEST_MILLISECONDS: u64 = 2000;
const MAX_CLASSES: usize = 12;
/// A test that fails a third of the time passes this many attempts in a row only once in sixty
/// times.
const MAX_ATTEMPTS: usize = 10;

/// The tests of an earlier run, in the order of that run.
#[derive(Clone, Debug)]
pub struct Report {
    cases: Vec<JunitCase>,
    /// The indices of the failures to investigate.
    failing: Vec<usize>,
}

impl Report {
    /// Each path is a file, or a directory of files. `patterns` select among the failures, as
    /// `--test` does.
    pub fn read(paths: &[PathBuf], patterns: &[String]) -> Result<Self, ImportError> {
        let mut cases = Vec::new();
        for top in paths {
            cases.extend(cases_under(top)?);
        }
        let is_wanted = |case: &JunitCase| {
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

    /// The progress message for an attempt after the first, or `None` past the last attempt.
    pub(crate) fn stage_name(&self, attempt: usize) -> Option<&'static str> {
        match attempt {
            ..MAX_ATTEMPTS => Some("Recording again, since no test failed"),
            MAX_ATTEMPTS => {
                Some("Recording all tests up to the failure, since the test does not fail alone")
            }
            _ => None,
        }
    }

    /// The tests to record at an attempt. The first attempt takes a sample of the passing tests,
    /// later ones take a smaller sample, and the last takes every test up to the last failure.
    pub(crate) fn cases_for_attempt(&self, attempt: usize) -> Vec<&JunitCase> {
        let indices = match attempt {
            0 => self.sample(MAX_MILLISECONDS),
            1..MAX_ATTEMPTS => self.sample(MAX_MILLISECONDS / 10),
            _ => (0..=self.failing[self.failing.len() - 1]).collect(),
        };
        indices.into_iter().map(|index| &self.cases[index]).collect()
    }

    pub(crate) fn failing(&self) -> impl Iterator<Item = &JunitCase> {
        self.failing.iter().map(|&index| &self.cases[index])
    }

    fn sample(&self, max_milliseconds: u64) -> BTreeSet<usize> {
        let mut passing = Vec::from_iter((0..self.cases.len()).filter(|&at| {
            let run = &self.cases[at].run;
            run.outcome == Outcome::Passed && run.milliseconds <= MAX_TEST_MILLISECONDS
        }));
        // One failure represents each class.
        let mut representatives = self.failing.clone();
        representatives.dedup_by_key(|&mut at| &self.cases[at].class);
        let representatives =
            Vec::from_iter(representatives.iter().map(|&at| (at, NameParts::of(&self.cases[at]))));
        passing.sort_by_cached_key(|&at| {
            let words = NameParts::of(&self.cases[at]);
            let similarity = representatives.iter().map(|(representative, parts)| {
                (parts.similarity(&words), !at.abs_diff(*representative))
            });
            std::cmp::Reverse(similarity.max())
        });
        let mut spent = 0;
        let mut classes = BTreeSet::new();
        let is_affordable = |&at: &usize| {
            spent += self.cases[at].run.milliseconds;
            classes.insert(&self.cases[at].class);
            spent <= max_milliseconds && classes.len() <= MAX_CLASSES
        };
        let passing = passing.into_iter().take(MAX_PASSING).take_while(is_affordable);
        passing.chain(self.failing.iter().copied()).collect()
    }
}

/// Reads a report file, or all reports in a directory, which may also hold other XML.
fn cases_under(top: &Path) -> Result<Vec<JunitCase>, ImportError> {
    let unreadable = |cause| ImportError::Unreadable { path: top.to_owned(), cause };
    let mut cases = Vec::new();
    for entry in WalkDir::new(top).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|cause| unreadable(cause.into()))?;
        let path = entry.path().to_owned();
        let is_named = entry.depth() == 0;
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

/// A test's class and name, split into parts for comparison.
struct NameParts {
    class: Vec<String>,
    name: BTreeSet<String>,
}

impl NameParts {
    fn of(case: &JunitCase) -> Self {
        let parts = |text: &str, separators: &[char]| {
            Vec::from_iter(
                text.split(separators).filter(|it| !it.is_empty()).map(str::to_lowercase),
            )
        };
        let name = parts(&case.name, &['_', '[', ']', '-', ' ', ':', '(']).into_iter().collect();
        Self { class: parts(&case.class, &['.', '$', ':', '/']), name }
    }

    fn similarity(&self, other: &Self) -> (usize, usize) {
        let shared = self.class.iter().zip(&other.class).take_while(|(part, other)| part == other);
        (shared.count(), self.name.intersection(&other.name).count())
    }
}

/// Spells a runner's test id as JUnit XML would.
fn dotted(id: &str) -> String {
    id.replace(".py::", ".").replace("::", ".").replace(['/', '#'], ".").replace(".py", "")
}
