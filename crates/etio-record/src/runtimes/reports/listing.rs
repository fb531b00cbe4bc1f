//! The tests of a report, whether it is TAP or JUnit XML.

use std::collections::HashMap;

use etio_runs::{Outcome, TestRun};

#[derive(Clone, Debug)]
pub(super) struct ReportedTest {
    pub(super) run: TestRun,
    /// The name is empty if the report gives the test only a number.
    pub(super) name: String,
    /// The class. In TAP, these are the names of the parent tests.
    pub(super) class: String,
    /// The test's file, as the report spells it.
    pub(super) file: Option<String>,
    /// The report's text about the failure, which may name the test's file.
    pub(super) details: String,
    /// Tests with the same key differ only in their order.
    pub(super) key: String,
    /// How many tests of the report have this key.
    pub(super) same_key_count: usize,
    /// Whether the entry only sums up others, and so is not a test in the user's own run.
    pub(super) is_summary: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Tap,
    Xml,
}

/// Everything that one launch reported in one format.
#[derive(Clone, Debug)]
pub(super) struct Listing {
    pub(super) format: Format,
    pub(super) entries: Vec<ReportedTest>,
    /// A phrase about each part of the report that is cut off.
    pub(super) read_problems: Vec<String>,
}

impl ReportedTest {
    pub(super) fn new(run: TestRun, name: String) -> Self {
        Self {
            key: run.id.clone(),
            run,
            name,
            class: String::new(),
            file: None,
            details: String::new(),
            same_key_count: 1,
            is_summary: false,
        }
    }
}

impl Listing {
    /// A repeated id gets a number, as in `adds (2)`.
    pub(super) fn new(
        format: Format,
        mut entries: Vec<ReportedTest>,
        read_problems: Vec<String>,
    ) -> Self {
        let mut keys: HashMap<String, usize> = HashMap::new();
        for entry in &entries {
            *keys.entry(entry.key.clone()).or_default() += 1;
        }
        let mut ids: HashMap<String, usize> = HashMap::new();
        for entry in &mut entries {
            entry.same_key_count = keys[&entry.key];
            loop {
                let count = ids.entry(entry.run.id.clone()).or_default();
                *count += 1;
                if *count == 1 {
                    break;
                }
                entry.run.id = format!("{} ({count})", entry.run.id);
            }
        }
        Self { format, entries, read_problems }
    }

    pub(super) fn tests(&self) -> impl Iterator<Item = &ReportedTest> {
        self.entries.iter().filter(|entry| !entry.is_summary)
    }

    pub(super) fn has_failure(&self) -> bool {
        self.tests().any(|entry| entry.run.outcome.is_failure())
    }

    pub(super) fn has_result(&self) -> bool {
        self.tests().any(|entry| entry.run.outcome != Outcome::Skipped)
    }

    /// The index of each entry, by its id.
    pub(super) fn indices(&self) -> HashMap<&str, usize> {
        self.entries.iter().map(|entry| &*entry.run.id).zip(0..).collect()
    }

    /// This listing's results for the `wanted` tests of an `earlier` one, under their earlier ids.
    /// A test is left out if it cannot be told from others of the same name.
    pub(super) fn results_of(&self, earlier: &Self, wanted: &[&str]) -> Vec<TestRun> {
        let later_indices = self.indices();
        let earlier_indices = earlier.indices();
        // A script may print `ok 2 - sum` but `not ok 2 - sum: got 5`. The test is then found by
        // its number.
        let is_same_plan = [self, earlier].iter().all(|it| it.is_whole_tap())
            && self.entries.len() == earlier.entries.len()
            && self.entries.iter().zip(0..).all(|(entry, index)| {
                earlier_indices.get(&*entry.run.id).is_none_or(|&before| before == index)
            });
        let result = |id: &&str| {
            let index = *earlier_indices.get(id)?;
            let before = &earlier.entries[index];
            let entry = match later_indices.get(id) {
                Some(&later_index) => &self.entries[later_index],
                None if is_same_plan && may_be_same(&self.entries[index], before) => {
                    &self.entries[index]
                }
                None => return None,
            };
            let is_certain = entry.same_key_count == before.same_key_count
                || entry.same_key_count > before.same_key_count
                    && !earlier.read_problems.is_empty();
            is_certain.then(|| TestRun { id: (*id).to_owned(), ..entry.run.clone() })
        };
        wanted.iter().filter_map(result).collect()
    }

    fn is_whole_tap(&self) -> bool {
        self.format == Format::Tap && self.read_problems.is_empty()
    }
}

/// One name may be the other followed by the details of a failure.
fn may_be_same(one: &ReportedTest, other: &ReportedTest) -> bool {
    let [id, other_id] = [one, other].map(|entry| &*entry.run.id);
    one.file == other.file && (id.starts_with(other_id) || other_id.starts_with(id))
}

#[cfg(test)]
mod tests {
    use crate::runtimes::reports::tap;

    #[test]
    fn a_test_is_found_again_only_where_that_is_certain() {
        for (working_tree, id, older, expected) in [
            ("1..2|ok 1 a|not ok 2 b", "b", "1..1|ok 1 b", "Passed"),
            ("1..2|ok 1 a|not ok 2 b", "b", "1..2|ok 1 a", ""),
            ("1..2|ok 1 a|not ok 2 b", "b", "1..1|ok 1 a", ""),
            ("1..2|ok 1 a|not ok 2 b: got 5", "b: got 5", "1..2|ok 1 a|ok 2 b", "Passed"),
            ("1..2|ok 1 a|not ok 2 b", "b", "1..2|ok 1 c|ok 2 a", ""),
            ("1..2|ok 1 a|not ok 2 b", "b", "1..2|ok 1 a|ok 2 c", ""),
            ("1..2|ok 1 a|not ok 2 a", "a (2)", "1..2|ok 1 a|not ok 2 a", "Failed"),
            ("1..2|not ok 1 a|ok 2 a", "a", "1..1|ok 1 a", ""),
            ("1..2|ok 1|not ok 2", "test 2", "1..3|ok 1|ok 2|ok 3", ""),
            ("1..3|ok 1|not ok 2", "test 2", "1..3|ok 1|ok 2|ok 3", "Passed"),
            ("1..1|    ok 1 x|not ok 1 group", "group", "1..1|    ok 1 x|ok 1 group", "Passed"),
        ] {
            let listing = |text: &str| tap::read(&text.replace('|', "\n"), false).unwrap();
            let results = listing(older).results_of(&listing(working_tree), &[id]);
            let found = String::from_iter(results.iter().map(|it| format!("{:?}", it.outcome)));
            assert_eq!(found, expected, "{working_tree} and {older}");
        }
    }
}
