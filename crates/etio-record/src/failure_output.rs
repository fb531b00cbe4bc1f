//! Picks the lines that explain a failure from the output of a program.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

const FAILURE_KEYWORDS: [&str; 8] = [
    "fail",
    "error",
    "assert",
    "not ok",
    "panic",
    "segmentation",
    "not found",
    "undefined reference",
];
const MAX_LINES: usize = 6;
const MAX_LINE_LENGTH: usize = 300;
/// This many lines before a diff are kept, since they may name the failing example.
const MAX_HEADING_LINES: usize = 2;

/// Matches a lowercased line that counts passed or failed tests.
static SUMMARY: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new([
        r"(^|[,|:;=\]] +)\d+%?(( out)? of \d+|/\d+)? ((tests?|checks?|cases?|examples?|assertions?)(\(s\))? )?(passed|failed|errored|failures?|errors?)\b",
        r"\b(failures|errors|failed|passed) ?[:=] ?\d+ *($|[,;)])",
        r"^# (x?fail|error): +\d+$",
        r"\b0 (fail|error)|fail: +0",
    ])
    .expect("the patterns are valid")
});
/// Matches the line that make prints for any failed recipe, whatever the cause.
static FAILED_RECIPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^g?make(\[\d+\])?: \*\*\* \[.*\] error \d+$").expect("the pattern is valid")
});
/// Matches a build tool's progress lines, where a file name may contain a word such as "error".
static BUILD_PROGRESS: LazyLock<Regex> = LazyLock::new(|| {
    let compiler = r"^\S*(cc|c\+\+|g\+\+|clang|clang\+\+)(-[\d.]+)? (.* )?-\w|^(ar|ranlib) ";
    Regex::new(&format!(r"{compiler}|^\[[ \d%/]+\] (building|built|compiling|linking) "))
        .expect("the pattern is valid")
});
/// Matches a heading between two rules, which is the same for every failure.
static BANNER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[^\w\s]{3,} [a-z ]+\d* [^\w\s]{3,}$").expect("the pattern is valid")
});
static COMPARISON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(expected|mismatch|wanted)\b|^(actual|got|want)\b")
        .expect("the pattern is valid")
});
static SUCCESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b(ok|pass|passed)\b|^\W+$").expect("the pattern is valid"));

struct OutputLine<'t> {
    text: &'t str,
    lowercase: String,
    /// Whether the line before this one is empty.
    begins_paragraph: bool,
}

impl OutputLine<'_> {
    fn is_summary(&self) -> bool {
        SUMMARY.is_match(&self.lowercase)
    }

    /// Whether the line only announces a test that starts or passes, as GoogleTest, cmocka and TAP
    /// do.
    fn is_announcement(&self) -> bool {
        let tag = self.lowercase.strip_prefix('[').and_then(|rest| rest.split(']').next());
        matches!(tag.map(str::trim), Some("run" | "ok" | "pass" | "passed"))
            || self.lowercase.starts_with("ok ")
    }

    fn is_routine(&self) -> bool {
        self.is_summary() || self.is_announcement() || BUILD_PROGRESS.is_match(&self.lowercase)
    }

    fn mentions_failure(&self) -> bool {
        // These compiler flags contain the word "error", but do not report one.
        let lowercase = self.lowercase.replace("-werror", "").replace("-wno-error", "");
        FAILURE_KEYWORDS.iter().any(|keyword| lowercase.contains(keyword)) && !self.is_routine()
    }
}

/// Returns the first lines that mention a failure, or else the first difference between expected
/// and actual output. If there is neither, it falls back on the end of the output.
pub(crate) fn failure_message(output: &str) -> String {
    let lines = lines(output);
    let mut failure_lines = lines_about_failure(&lines);
    if !failure_lines.iter().all(|line| BANNER.is_match(&line.lowercase)) {
        failure_lines.retain(|line| !BANNER.is_match(&line.lowercase));
    }
    let is_specific = |line: &&OutputLine| !FAILED_RECIPE.is_match(&line.lowercase);
    let quoted = if failure_lines.iter().any(is_specific) {
        failure_lines
    } else {
        let example = first_diff(&lines).unwrap_or_else(|| comparisons(&lines));
        let quoted = [example, failure_lines].concat();
        if quoted.is_empty() { Vec::from_iter(fallback_line(&lines)) } else { quoted }
    };
    let clipped = |line: &OutputLine| String::from_iter(line.text.chars().take(MAX_LINE_LENGTH));
    Vec::from_iter(quoted.into_iter().take(MAX_LINES).map(clipped)).join("\n")
}

fn lines(output: &str) -> Vec<OutputLine<'_>> {
    let mut lines = Vec::new();
    let mut begins_paragraph = true;
    for text in output.lines().map(str::trim) {
        if !text.is_empty() {
            lines.push(OutputLine { text, lowercase: text.to_lowercase(), begins_paragraph });
        }
        begins_paragraph = text.is_empty();
    }
    lines
}

/// Also keeps the lines after one that ends in `FAILED:`, where Catch2 prints the check and its
/// values.
fn lines_about_failure<'l>(lines: &'l [OutputLine<'l>]) -> Vec<&'l OutputLine<'l>> {
    let mut is_continued = false;
    let is_about_failure = |line: &&OutputLine| {
        let is_continuation = is_continued && !line.begins_paragraph && !line.is_routine();
        let is_about_failure = is_continuation || line.mentions_failure();
        is_continued = is_continuation || is_about_failure && line.lowercase.ends_with("failed:");
        is_about_failure
    };
    lines.iter().filter(is_about_failure).take(MAX_LINES).collect()
}

/// The changed lines of the first unified diff, preceded by the start of the paragraph before it.
fn first_diff<'l>(lines: &'l [OutputLine<'l>]) -> Option<Vec<&'l OutputLine<'l>>> {
    let is_header =
        |pair: &[OutputLine]| pair[0].text.starts_with("--- ") && pair[1].text.starts_with("+++ ");
    let start = lines.windows(2).position(is_header)?;
    let paragraph = lines[..start].iter().rposition(|line| line.begins_paragraph).unwrap_or(0);
    // A long paragraph mostly lists other tests, so only its end can be about this one.
    let before = &lines[paragraph.max(start.saturating_sub(MAX_LINES))..start];
    let is_heading = |line: &&OutputLine| !line.is_routine() && !SUCCESS.is_match(&line.lowercase);
    let heading = before.iter().filter(is_heading).take(MAX_HEADING_LINES);
    let is_within = |line: &&OutputLine| !line.begins_paragraph && !line.text.starts_with("--- ");
    let changed = lines[start + 2..].iter().take_while(is_within);
    Some(heading.chain(changed.filter(|line| line.text.starts_with(['-', '+']))).collect())
}

fn comparisons<'l>(lines: &'l [OutputLine<'l>]) -> Vec<&'l OutputLine<'l>> {
    let is_comparison = |line: &&OutputLine| {
        COMPARISON.is_match(&line.lowercase)
            && !line.is_routine()
            && !SUCCESS.is_match(&line.lowercase)
    };
    lines.iter().filter(is_comparison).collect()
}

/// The last line before the summary, unless that line is routine or reports a success. Otherwise
/// the very last line.
fn fallback_line<'l>(lines: &'l [OutputLine<'l>]) -> Option<&'l OutputLine<'l>> {
    let before_summary = lines.iter().rfind(|line| !line.is_summary());
    let is_example = |line: &&OutputLine| !line.is_routine() && !SUCCESS.is_match(&line.lowercase);
    before_summary.filter(is_example).or(lines.last())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_failing_example_is_quoted_instead_of_the_summary() {
        for (output, expected) in [
            (
                "Example 16 (lines 1-4)\n*a*\n\n--- expected\n+++ actual\n@@ -1 +1 @@\n-<em>a</em>\n\
                 +*a*\n\nExample 17\n\n--- expected\n+++ actual\n-b\n\n15 passed, 2 failed, 0 errored\n",
                "Example 16 (lines 1-4)\n*a*\n-<em>a</em>\n+*a*",
            ),
            (
                "t.cc:4: FAILED:\n  REQUIRE( add(1, 2) == 3 )\nwith expansion:\n  -1 == 3\n\n=====\n\
                 test cases: 2 | 1 passed | 1 failed\nassertions: 2 | 1 passed | 1 failed\n",
                "t.cc:4: FAILED:\nREQUIRE( add(1, 2) == 3 )\nwith expansion:\n-1 == 3",
            ),
            ("⎯⎯⎯ Failed Tests 1 ⎯⎯⎯\n\n FAIL  a.ts > sum\n", "FAIL  a.ts > sum"),
            ("*** sum failed ***\n", "*** sum failed ***"),
            ("sum: expected 6, got 5\nTests: 3, Failures: 1\n", "sum: expected 6, got 5"),
            ("twice(3) is 5\n1 of 10 tests failed\n", "twice(3) is 5"),
            ("test 3 failed\nerror: 5 != 6\n10 failed\n", "test 3 failed\nerror: 5 != 6"),
            ("sum ... ok\n1 passed, 1 failed\n", "1 passed, 1 failed"),
            (
                "./t\nexpected 6\nmake: *** [Makefile:2: test] Error 1\n",
                "expected 6\nmake: *** [Makefile:2: test] Error 1",
            ),
        ] {
            assert_eq!(failure_message(output), expected);
        }
    }

    #[test]
    fn the_name_of_a_passing_test_is_not_quoted() {
        let output = "[ RUN      ] test_failure\n[       OK ] test_failure\nok 1 - errors\n\
                      [  ERROR   ] --- 1 != 2\n[  FAILED  ] test_sum\n";
        assert_eq!(failure_message(output), "[  ERROR   ] --- 1 != 2\n[  FAILED  ] test_sum");
    }

    #[test]
    fn a_build_step_is_not_quoted() {
        let output = "cc -Werror a.c\ngcc -c error.c\n[ 50%] Building C object assert.c.o\n./a\n\
                      make: *** [test] Segmentation fault\nLeaving\n";
        assert_eq!(failure_message(output), "make: *** [test] Segmentation fault");
    }
}
