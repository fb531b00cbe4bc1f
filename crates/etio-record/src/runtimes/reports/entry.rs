//! A test as a report of either format tells of it.

use std::collections::HashMap;

use etio_runs::{Outcome, TestRun};

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) run: TestRun,
    /// Empty if the report gives it only a number.
    pub(super) name: String,
    /// In TAP, the subtests around it.
    pub(super) class: String,
    /// As the report spells it.
    pub(super) file: Option<String>,
    /// What the report says of its failure, which may name its file.
    pub(super) details: String,
    /// Tests with the same key differ only in their order.
    pub(super) key: String,
    /// How many tests of the report have this key.
    pub(super) namesakes: usize,
    /// It only sums up other entries, so it is no test in the user's own run.
    pub(super) is_summary: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Tap,
    Xml,
}

/// All that one launch reported in one format.
#[derive(Clone, Debug)]
pub(super) struct Listing {
    pub(super) format: Format,
    pub(super) entries: Vec<Entry>,
    /// Sentences on the parts that are cut off.
    pub(super) gaps: Vec<String>,
}

impl Entry {
    pub(super) fn new(run: TestRun, name: String) -> Self {
        Self {
            key: run.id.clone(),
            run,
            name,
            class: String::new(),
            file: None,
            details: String::new(),
            namesakes: 1,
            is_summary: false,
        }
    }
}

impl Listing {
    /// An id that comes again gets a number, as in `adds (2)`.
    pub(super) fn new(format: Format, mut entries: Vec<Entry>, gaps: Vec<String>) -> Self {
        let mut keys: HashMap<String, usize> = HashMap::new();
        for entry in &entries {
            *keys.entry(entry.key.clone()).or_default() += 1;
        }
        let mut ids: HashMap<String, usize> = HashMap::new();
        for entry in &mut entries {
            entry.namesakes = keys[&entry.key];
            loop {
                let count = ids.entry(entry.run.id.clone()).or_default();
                *count += 1;
                if *count == 1 {
                    break;
                }
                entry.run.id = format!("{} ({count})", entry.run.id);
            }
        }
        Self { format, entries, gaps }
    }

    pub(super) fn tests(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !entry.is_summary)
    }

    pub(super) fn has_failure(&self) -> bool {
        self.tests().any(|entry| entry.run.outcome.is_failure())
    }

    pub(super) fn has_result(&self) -> bool {
        self.tests().any(|entry| entry.run.outcome != Outcome::Skipped)
    }

    /// The place of each entry, by its id.
    pub(super) fn places(&self) -> HashMap<&str, usize> {
        self.entries.iter().map(|entry| &*entry.run.id).zip(0..).collect()
    }

    /// What this later listing says of the `wanted` tests of the `earlier` one, under their ids there.
    /// A test is left out if it cannot be told from its namesakes.
    pub(super) fn results_of(&self, earlier: &Self, wanted: &[&str]) -> Vec<TestRun> {
        let own_places = self.places();
        let earlier_places = earlier.places();
        // A script may print `ok 2 - sum`, but `not ok 2 - sum: got 5`. Then its number tells.
        let is_same_plan = [self, earlier].iter().all(|it| it.is_whole_tap())
            && self.entries.len() == earlier.entries.len()
            && self.entries.iter().zip(0..).all(|(entry, place)| {
                earlier_places.get(&*entry.run.id).is_none_or(|&before| before == place)
            });
        let result = |id: &&str| {
            let place = *earlier_places.get(id)?;
            let before = &earlier.entries[place];
            let entry = match own_places.get(id) {
                Some(&own) => &self.entries[own],
                None if is_same_plan && may_be_same(&self.entries[place], before) => {
                    &self.entries[place]
                }
                None => return None,
            };
            let is_certain = entry.namesakes == before.namesakes
                || entry.namesakes > before.namesakes && !earlier.gaps.is_empty();
            is_certain.then(|| TestRun { id: (*id).to_owned(), ..entry.run.clone() })
        };
        wanted.iter().filter_map(result).collect()
    }

    fn is_whole_tap(&self) -> bool {
        self.format == Format::Tap && self.gaps.is_empty()
    }
}

/// One name may be the other with the details of a failure after it.
fn may_be_same(one: &Entry, other: &Entry) -> bool {
    let [id, other_id] = [one, other].map(|entry| &*entry.run.id);
    one.file == other.file && (id.starts_with(other_id) || other_id.starts_with(id))
}

#[cfg(test)]
mod tests {
    use super::super::tap;

    #[test]
    fn a_test_is_found_again_only_where_that_is_certain() {
        for (today, id, older, expected) in [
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
            let results = listing(older).results_of(&listing(today), &[id]);
            let found = String::from_iter(results.iter().map(|it| format!("{:?}", it.outcome)));
            assert_eq!(found, expected, "{today} and {older}");
        }
    }
}
