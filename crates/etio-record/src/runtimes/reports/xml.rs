//! Reads the tests in the JUnit XML of one launch.

use std::collections::{HashMap, HashSet};

use etio_runs::Outcome;

use super::listing::{Format, Listing, ReportedTest};
use crate::junit::{self, JunitCase};

pub(super) struct Document {
    /// How messages refer to the document.
    pub(super) name: String,
    pub(super) text: String,
}

/// Finds the XML documents among other output. Each must begin at the start of a line.
pub(super) fn printed_documents(printed: &str) -> Vec<Document> {
    let mut documents = Vec::new();
    let mut lines = printed.lines();
    while let Some(first) = lines.find(|line| after_prolog(line).starts_with("<testsuite")) {
        let mut text = after_prolog(first).to_owned();
        let end = if text.starts_with("<testsuites") { "</testsuites>" } else { "</testsuite>" };
        let mut is_closed =
            text.contains(end) || text.matches('<').count() == 1 && text.ends_with("/>");
        while !is_closed && let Some(line) = lines.next() {
            text.extend(["\n", line]);
            is_closed = line.contains(end);
        }
        text.truncate(text.rfind(end).map_or(text.len(), |at| at + end.len()));
        documents.push(Document { name: "the XML that the command printed".to_owned(), text });
    }
    documents
}

fn after_prolog(line: &str) -> &str {
    let line = line.trim_start_matches('\u{feff}');
    line.strip_prefix("<?xml").and_then(|rest| rest.split_once("?>")).map_or(line, |it| it.1)
}

/// A truncated document gives no tests, and a duplicate counts once.
pub(super) fn read(documents: &[Document], has_succeeded: bool) -> Listing {
    let mut cases = Vec::new();
    let mut read_problems = Vec::new();
    let mut seen = HashSet::new();
    for Document { name, text } in documents.iter().filter(|it| seen.insert(&it.text)) {
        match junit::cases(text) {
            Ok(parsed) => cases.extend(parsed),
            Err(problem) => read_problems.push(format!("cannot read {name}, since {problem}")),
        }
    }
    if has_succeeded {
        drop_failed_attempts(&mut cases);
    }
    Listing::new(Format::Xml, cases.into_iter().map(entry_of).collect(), read_problems)
}

/// Some runners list each attempt at a test that they retry.
fn drop_failed_attempts(cases: &mut Vec<JunitCase>) {
    let last: HashMap<_, _> = cases.iter().map(|it| (it.run.id.clone(), it.run.outcome)).collect();
    cases.retain(|case| !case.run.outcome.is_failure() || last[&case.run.id] != Outcome::Passed);
}

fn entry_of(case: JunitCase) -> ReportedTest {
    ReportedTest {
        class: case.source_class.unwrap_or(case.class),
        file: case.file,
        details: case.details,
        ..ReportedTest::new(case.run, case.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(printed: &str, has_succeeded: bool) -> String {
        let listing = read(&printed_documents(printed), has_succeeded);
        let tests = listing.tests().map(|it| format!("{} {:?}", it.run.id, it.run.outcome));
        let read_problems = listing.read_problems.iter().map(|_| "gap".to_owned());
        Vec::from_iter(tests.chain(read_problems)).join(", ")
    }

    #[test]
    fn documents_are_cut_out_of_other_output() {
        let printed = "Run options\n<?xml version='1.0'?><testsuite>\n<testcase name='a'/>\n\
                       </testsuite>done\n<testsuites/>\n<testsuites><testsuite><testcase name='b'/>\
                       </testsuite>\n</testsuites>\n<testsuite>\n<testcase name='c'/>\nKilled";
        assert_eq!(summary(printed, false), "a Passed, b Passed, gap");
    }

    #[test]
    fn a_failed_attempt_is_excused_only_if_the_command_succeeds() {
        let printed =
            "<testsuite><testcase name='a'><failure/></testcase><testcase name='a'/></testsuite>";
        assert_eq!(summary(printed, true), "a Passed");
        assert_eq!(summary(printed, false), "a Failed, a (2) Passed");
    }
}
