//! Tells whether a failure visibly depends on anything outside the repository.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use etio_runs::{Outcome, TestRun};
use regex::Regex;

use crate::dependencies::product_uses_a_package;
use crate::error::Result;
use crate::executor::Suite;

/// Matches code that reads the clock, an environment variable, the locale or a file outside the
/// project, or that talks to another program.
static OUTSIDE_INPUT: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"environ|getenv|getProperty|\benv *(\.|::|\[|!)",
        r"(now|today|clock|\b(local|gm|mk|strf)?time|timestamp|currentTime\w*|since|new Date) *\(",
        r"locale|timezone|hostname|\bplatform\.|\bversion_info\b",
        r#"(open|read\w*|exists\w*|listdir|glob|path) *\(.*(["'](/|\.\./|~)|home|expanduser)"#,
        r"socket|\bhttps?\.|urlopen|subprocess|\b(fetch|system|exec\w*|spawn\w*|Command(::new)?) *\(",
    ];
    Regex::new(&format!("(?i){}", patterns.join("|"))).expect("the patterns are valid")
});

/// Whether coverage shows that the test fails by the repository's code alone.
pub(crate) fn is_self_contained(test: &TestRun, suite: &Suite) -> Result<bool> {
    Ok(!test.trace.lines.is_empty()
        && !may_come_from_the_toolchain(test, suite)
        && !product_uses_a_package(test, suite)?
        && !reads_outside_input(test, suite))
}

/// A new interpreter or compiler typically shows as a missing name, a warning, a crash, or an error
/// inside its own library.
fn may_come_from_the_toolchain(test: &TestRun, suite: &Suite) -> bool {
    let signature = suite.signature(test);
    let library_frames = suite.recording.metadata.library_frames.get(&test.id);
    test.outcome != Outcome::Failed
        || signature.is_missing_name()
        || signature.summary.kind.ends_with("Warning")
        || !signature.is_wrong_result() && library_frames.is_some_and(|it| !it.is_empty())
}

/// Looks at the lines that the test ran, and at the code outside functions in their files, which
/// may have run before the test began.
fn reads_outside_input(test: &TestRun, suite: &Suite) -> bool {
    let runs = &suite.recording.runs;
    let lines = runs.traces(test).flat_map(|trace| &trace.lines);
    let ran: HashSet<_> =
        lines.map(|line| (&*runs.file_of(line.function).path, line.line)).collect();
    let mut paths = BTreeSet::from_iter(ran.iter().map(|&(path, _)| path));
    paths.extend(test.file.map(|file| &*runs.file(file).path));
    paths.into_iter().any(|path| {
        let Ok(bytes) = std::fs::read(suite.command.root().join(path)) else { return true };
        let may_have_run =
            |line| ran.contains(&(path, line)) || runs.function_at(path, line).is_none();
        let source = etio_text::decode(&bytes);
        source.lines().zip(1..).any(|(code, line)| names_outside_input(code) && may_have_run(line))
    })
}

fn names_outside_input(line: &str) -> bool {
    let is_comment = ["# ", "//", "/*", "* "].iter().any(|it| line.trim_start().starts_with(it));
    !is_comment && OUTSIDE_INPUT.is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clock_variables_and_files_are_outside_inputs() {
        for (line, expected) in [
            ("return datetime.date.today() <= until", true),
            ("const limit = process.env.LIMIT", true),
            (r#"let text = fs::read_to_string("/etc/shop")?;"#, true),
            ("text = (HERE / 'sample.txt').read_text()", false),
            ("assert host('http://a:80/b') == 'a'", false),
            ("deadline := time.Now().Add(wait)", true),
            ("limit = int(open('../limit').read())", true),
            ("long start = System.currentTimeMillis();", true),
            ("for (i = 0; i < length; ++i) {", false),
            ("// See https://example.org, and open() the file.", false),
            ("return self.runtime(envelope)", false),
        ] {
            assert_eq!(names_outside_input(line), expected, "{line}");
        }
    }
}
