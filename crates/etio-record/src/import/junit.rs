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
    /// The class as its source spells it, where the file has that too.
    pub(crate) source_class: Option<String>,
    pub(crate) file: Option<String>,
    /// The text of its failure, which is often a stack.
    pub(crate) details: String,
    pub(crate) run: TestRun,
}

pub(crate) fn cases(text: &str) -> Result<Vec<Case>, String> {
    // Runners copy what a test printed, with colors and other characters that XML forbids.
    let text = etio_process::without_colors(text.trim_start());
    let document =
        Document::parse(&text).map_err(|error| format!("it is no JUnit XML: {error}"))?;
    let root = document.root_element().tag_name().name();
    if !root.starts_with("testsuite") {
        return Err(format!("it is XML of <{root}>, and JUnit XML has <testsuite>"));
    }
    let case = |node: Node| {
        let [class, name] =
            ["classname", "name"].map(|key| node.attribute(key).unwrap_or_default());
        Case {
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

impl Results {
    pub(super) fn read(&mut self, text: &str) -> Result<(), String> {
        cases(text)?.into_iter().for_each(|case| self.add(case.run));
        Ok(())
    }

    /// Tools mangle a test's name to make a file's, or a word for LCOV, so only its letters and
    /// digits count, and its class or directory may be left off.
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

/// The element that tells how the test failed. Surefire and nextest list further attempts of a test
/// that failed each time as `rerunFailure`, and those of one that passed in the end as `flakyFailure`.
fn fault_of<'a, 't>(case: Node<'a, 't>) -> Option<Node<'a, 't>> {
    child(case, &["failure", "error"]).or_else(|| child(case, &["rerunFailure", "rerunError"]))
}

fn child<'a, 't>(node: Node<'a, 't>, names: &[&str]) -> Option<Node<'a, 't>> {
    node.children().find(|child| names.contains(&child.tag_name().name()))
}

fn details_of(case: Node) -> String {
    let parts = fault_of(case).into_iter().flat_map(|fault| fault.descendants());
    let texts = parts.filter(Node::is_text).filter_map(|part| part.text());
    String::from_iter(texts).trim().to_owned()
}

fn outcome_of(case: Node) -> Outcome {
    let fault = fault_of(case);
    let skipped = child(case, &["skipped"]);
    let status = case.attribute("status").unwrap_or_default().to_lowercase();
    // Neither a test that is still to do nor one that asserts nothing makes its runner fail.
    let is_excused = skipped.is_some_and(|it| it.attribute("type") == Some("todo"))
        || fault
            .and_then(|it| it.attribute("type"))
            .is_some_and(|it| it.ends_with("RiskyTestError"));
    match &*status {
        _ if is_excused => Outcome::Skipped,
        _ if fault.is_some() => Outcome::Failed,
        "fail" | "failed" | "failure" | "error" => Outcome::Failed,
        "notrun" | "disabled" | "skipped" | "ignored" | "untested" => Outcome::Skipped,
        _ if skipped.is_some() || child(case, &["ignored"]).is_some() => Outcome::Skipped,
        _ => Outcome::Passed,
    }
}

fn failure_of(case: Node) -> Failure {
    let said = |key| fault_of(case)?.attribute(key).filter(|it| !it.trim().is_empty());
    let details = details_of(case);
    // PHPUnit begins with the test's own name.
    let title = case.attribute("class").map(|class| format!("{class}::"));
    let below_title =
        title.and_then(|title| Some(details.strip_prefix(&title)?.split_once('\n')?.1));
    Failure {
        kind: said("type").unwrap_or("Failure").to_owned(),
        message: said("message").or(below_title).unwrap_or(&details).trim().to_owned(),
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
