//! Outcomes from JUnit XML, which every runner writes in its own dialect.

use etio_runs::{Failure, Outcome, TestRun};
use roxmltree::{Document, Node};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct Results {
    tests: Vec<TestRun>,
    /// By each ending of an id, in whole words. `None` where several tests end so.
    by_ending: FxHashMap<String, Option<usize>>,
    by_id: FxHashMap<String, usize>,
}

/// A test, with the two names that the file has for it.
#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub(crate) class: String,
    pub(crate) name: String,
    pub(crate) run: TestRun,
}

pub(crate) fn cases(text: &str) -> Result<Vec<Case>, String> {
    let document = Document::parse(text).map_err(|error| format!("it is no JUnit XML: {error}"))?;
    let root = document.root_element().tag_name().name();
    if !root.starts_with("testsuite") {
        return Err(format!("it is XML of <{root}>, and JUnit XML has <testsuite>"));
    }
    let case = |node: Node| {
        let [class, name] =
            ["classname", "name"].map(|key| node.attribute(key).unwrap_or_default());
        Case { class: class.to_owned(), name: name.to_owned(), run: test_of(node) }
    };
    Ok(document.descendants().filter(|node| node.has_tag_name("testcase")).map(case).collect())
}

impl Results {
    pub(super) fn read(&mut self, text: &str) -> Result<(), String> {
        cases(text)?.into_iter().for_each(|case| self.add(case.run));
        Ok(())
    }

    /// Tools mangle a test's name to make a file's, or a word for LCOV, so only its letters and
    /// digits count, and its class or folder may be left off.
    pub(super) fn find(&self, name: &str) -> Option<&TestRun> {
        let by_ending = || {
            let words = words(name);
            (0..words.len()).find_map(|skipped| self.by_ending.get(&words[skipped..].join(" ")))
        };
        Some(&self.tests[self.by_id.get(name).copied().or_else(|| *by_ending()?)?])
    }

    pub(super) fn failing(&self) -> impl Iterator<Item = &str> {
        self.tests.iter().filter(|test| test.outcome.is_failure()).map(|test| &*test.id)
    }

    /// Of a test that comes twice, a failure stands.
    fn add(&mut self, test: TestRun) {
        let at = *self.by_id.entry(test.id.clone()).or_insert(self.tests.len());
        if let Some(earlier) = self.tests.get_mut(at) {
            if test.outcome.is_failure() {
                *earlier = test;
            }
            return;
        }
        let words = words(&test.id);
        for skipped in 0..words.len() {
            self.by_ending
                .entry(words[skipped..].join(" "))
                .and_modify(|it| *it = None)
                .or_insert(Some(at));
        }
        self.tests.push(test);
    }
}

fn words(name: &str) -> Vec<String> {
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

fn test_of(case: Node) -> TestRun {
    let name = case.attribute("name").unwrap_or_default();
    let class =
        case.attribute("classname").filter(|class| !class.is_empty() && !name.starts_with(class));
    let child =
        |names: &[&str]| case.children().find(|child| names.contains(&child.tag_name().name()));
    let (fault, status) = (child(&["failure", "error"]), case.attribute("status"));
    let outcome = if fault.is_some() || status == Some("fail") {
        Outcome::Failed
    } else if child(&["skipped"]).is_some() || matches!(status, Some("notrun" | "disabled")) {
        Outcome::Skipped
    } else {
        Outcome::Passed
    };
    let said = |key| fault.and_then(|fault| fault.attribute(key)).filter(|it| !it.is_empty());
    let message = said("message").or_else(|| fault?.text()).unwrap_or_default().trim().to_owned();
    let kind = said("type").unwrap_or("Failure").to_owned();
    let seconds = case.attribute("time").and_then(|time| time.replace(',', "").parse::<f64>().ok());
    TestRun {
        failure: outcome.is_failure().then_some(Failure { kind, message, stack: Vec::new() }),
        milliseconds: (seconds.unwrap_or(0.0) * 1000.0) as u64,
        ..TestRun::new(&class.map_or(name.to_owned(), |class| format!("{class}.{name}")), outcome)
    }
}
