//! Reads test outcomes from JUnit XML, which every runner writes in its own dialect.

use etio_runs::{Failure, Outcome, TestRun};
use roxmltree::{Document, Node};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct JunitResults {
    tests: Vec<TestRun>,
    /// Test indices by each suffix of an id, in whole words. `None` if several tests share the
    /// suffix.
    by_suffix: FxHashMap<String, Option<usize>>,
    by_id: FxHashMap<String, usize>,
}

/// A `<testcase>` element.
#[derive(Clone, Debug)]
pub(crate) struct JunitCase {
    pub(crate) class: String,
    pub(crate) name: String,
    /// The class as it is spelled in the source, if the report has that too.
    pub(crate) source_class: Option<String>,
    pub(crate) file: Option<String>,
    /// The text of the failure element, which is often a stack trace.
    pub(crate) details: String,
    pub(crate) run: TestRun,
}

pub(crate) fn cases(text: &str) -> Result<Vec<JunitCase>, String> {
    // Runners copy what a test printed, with colors and other characters that XML forbids.
    let text = etio_process::without_colors(text.trim_start());
    let document =
        Document::parse(&text).map_err(|error| format!("it is not JUnit XML: {error}"))?;
    let root = document.root_element().tag_name().name();
    if !root.starts_with("testsuite") {
        return Err(format!("its root element is <{root}>, but JUnit XML has <testsuite>"));
    }
    let case = |node: Node| {
        let [class, name] =
            ["classname", "name"].map(|key| node.attribute(key).unwrap_or_default());
        JunitCase {
            class: class.to_owned(),
            name: name.to_owned(),
            source_class: node.attribute("class").map(str::to_owned),
            file: node.ancestors().find_map(|it| it.attribute("file")).map(str::to_owned),
            details: details_of(node),
            run: test_of(node),
        }
    };
    Ok(document.descendants().filter(|node| node.has_tag_name("testcase")).map(case).collect())
}

impl JunitResults {
    pub(crate) fn read(&mut self, text: &str) -> Result<(), String> {
        cases(text)?.into_iter().for_each(|case| self.add(case.run));
        Ok(())
    }

    /// Finds the test that a run is named after. Tools mangle test names to make file names or LCOV
    /// identifiers, so only letters and digits are compared, and the class or directory may be
    /// missing.
    pub(crate) fn find(&self, name: &str) -> Option<&TestRun> {
        let by_suffix = || {
            let words = words(name);
            (0..words.len()).find_map(|skipped| self.by_suffix.get(&words[skipped..].join(" ")))
        };
        Some(&self.tests[self.by_id.get(name).copied().or_else(|| *by_suffix()?)?])
    }

    pub(crate) fn failing(&self) -> impl Iterator<Item = &str> {
        self.tests.iter().filter(|test| test.outcome.is_failure()).map(|test| &*test.id)
    }

    /// If a test appears twice, a failure wins.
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
            self.by_suffix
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

/// The element that says how the test failed. Surefire and nextest list the retries of a test that
/// always failed as `rerunFailure`, and the failures of one that finally passed as `flakyFailure`.
fn failure_element<'a, 't>(case: Node<'a, 't>) -> Option<Node<'a, 't>> {
    child(case, &["failure", "error"]).or_else(|| child(case, &["rerunFailure", "rerunError"]))
}

fn child<'a, 't>(node: Node<'a, 't>, names: &[&str]) -> Option<Node<'a, 't>> {
    node.children().find(|child| names.contains(&child.tag_name().name()))
}

fn details_of(case: Node) -> String {
    let parts = failure_element(case).into_iter().flat_map(|element| element.descendants());
    let texts = parts.filter(Node::is_text).filter_map(|part| part.text());
    String::from_iter(texts).trim().to_owned()
}

fn outcome_of(case: Node) -> Outcome {
    let element = failure_element(case);
    let skipped = child(case, &["skipped"]);
    let status = case.attribute("status").unwrap_or_default().to_lowercase();
    // A to-do test and a test without assertions do not fail their runners, so they count as
    // skipped.
    let is_excused = skipped.is_some_and(|it| it.attribute("type") == Some("todo"))
        || element
            .and_then(|it| it.attribute("type"))
            .is_some_and(|it| it.ends_with("RiskyTestError"));
    match &*status {
        _ if is_excused => Outcome::Skipped,
        _ if element.is_some() => Outcome::Failed,
        "fail" | "failed" | "failure" | "error" => Outcome::Failed,
        "notrun" | "disabled" | "skipped" | "ignored" | "untested" => Outcome::Skipped,
        _ if skipped.is_some() || child(case, &["ignored"]).is_some() => Outcome::Skipped,
        _ => Outcome::Passed,
    }
}

fn failure_of(case: Node) -> Failure {
    let attribute = |key| failure_element(case)?.attribute(key).filter(|it| !it.trim().is_empty());
    let details = details_of(case);
    // PHPUnit begins the failure text with the name of the test.
    let title = case.attribute("class").map(|class| format!("{class}::"));
    let below_title =
        title.and_then(|title| Some(details.strip_prefix(&title)?.split_once('\n')?.1));
    Failure {
        kind: attribute("type").unwrap_or("Failure").to_owned(),
        message: attribute("message").or(below_title).unwrap_or(&details).trim().to_owned(),
        stack: Vec::new(),
    }
}

fn test_of(case: Node) -> TestRun {
    let name = case.attribute("name").unwrap_or_default();
    let class =
        case.attribute("classname").filter(|class| !class.is_empty() && !name.starts_with(class));
    let outcome = outcome_of(case);
    let seconds = case.attribute("time").and_then(|time| time.replace(',', "").parse::<f64>().ok());
    TestRun {
        failure: outcome.is_failure().then(|| failure_of(case)),
        milliseconds: (seconds.unwrap_or(0.0) * 1000.0) as u64,
        ..TestRun::new(&class.map_or(name.to_owned(), |class| format!("{class}.{name}")), outcome)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dialect_gives_the_outcome_that_its_runner_means() {
        for (attributes, content, expected) in [
            ("", "<flakyFailure message='once'/><flakyError/>", "Passed"),
            ("", "<failure message='first'/><rerunFailure message='again'/>", "Failed first"),
            ("", "<rerunError><stackTrace>at a</stackTrace></rerunError>", "Failed at a"),
            ("", "<skipped type='todo'/><failure/>", "Skipped"),
            ("", "<skipped/><error message='in tear-down'/>", "Failed in tear-down"),
            ("", r"<error type='PHPUnit\Framework\RiskyTestError'/>", "Skipped"),
            ("class='T'", "<failure>T::a\n1 is not 2</failure>", "Failed 1 is not 2"),
            ("", "<failure>\x1b[31mred\x1b[0m\x00</failure>", "Failed red"),
            ("status='notrun'", "", "Skipped"),
            ("status='FAILED'", "", "Failed"),
            ("status='run'", "<system-err>error</system-err>", "Passed"),
        ] {
            let case = format!("<testcase name='a' {attributes}>{content}</testcase>");
            let run = cases(&format!("\n<testsuite>{case}</testsuite>")).unwrap().remove(0).run;
            let message = run.failure.map(|failure| failure.message).unwrap_or_default();
            assert_eq!(format!("{:?} {message}", run.outcome).trim(), expected, "{case}");
        }
    }
}
