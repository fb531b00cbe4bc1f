//! Picks the lines that tell what went wrong from the output of a program that failed.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

const SIGNS_OF_FAILURE: [&str; 8] = [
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
/// So many lines before a diff may say which example it is of.
const MAX_HEADING_LINES: usize = 2;

/// Lines that count tests, in lower case.
static TALLY: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new([
        r"(^|[,|:;=\]] +)\d+%?(( out)? of \d+|/\d+)? ((tests?|checks?|cases?|examples?|assertions?)(\(s\))? )?(passed|failed|errored|failures?|errors?)\b",
        r"\b(failures|errors|failed|passed) ?[:=] ?\d+ *($|[,;)])",
        r"^# (x?fail|error): +\d+$",
        r"\b0 (fail|error)|fail: +0",
    ])
    .expect("the patterns are valid")
});
/// What a build tool says of a step that failed, whatever the cause.
static FAILED_STEP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^g?make(\[\d+\])?: \*\*\* \[.*\] error \d+$").expect("the pattern is valid")
});
/// A build tool's account of its work, in which a file may have any name.
static BUILD_STEP: LazyLock<Regex> = LazyLock::new(|| {
    let compiler = r"^\S*(cc|c\+\+|g\+\+|clang|clang\+\+)(-[\d.]+)? (.* )?-\w|^(ar|ranlib) ";
    Regex::new(&format!(r"{compiler}|^\[[ \d%/]+\] (building|built|compiling|linking) "))
        .expect("the pattern is valid")
});
/// A title between two rules, which says the same whatever has failed.
static BANNER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[^\w\s]{3,} [a-z ]+\d* [^\w\s]{3,}$").expect("the pattern is valid")
});
static COMPARISON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(expected|mismatch|wanted)\b|^(actual|got|want)\b")
        .expect("the pattern is valid")
});
static SUCCESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b(ok|pass|passed)\b|^\W+$").expect("the pattern is valid"));

struct Line<'t> {
    text: &'t str,
    /// In lower case.
    plain: String,
    /// The first after an empty one.
    begins_paragraph: bool,
}

impl Line<'_> {
    fn is_tally(&self) -> bool {
        TALLY.is_match(&self.plain)
    }

    /// As GoogleTest and cmocka name a test that starts or passes, and TAP one that passes.
    fn is_announcement(&self) -> bool {
        let tag = self.plain.strip_prefix('[').and_then(|rest| rest.split(']').next());
        matches!(tag.map(str::trim), Some("run" | "ok")) || self.plain.starts_with("ok ")
    }

    fn is_routine(&self) -> bool {
        self.is_tally() || self.is_announcement() || BUILD_STEP.is_match(&self.plain)
    }

    fn tells_of_failure(&self) -> bool {
        // A compiler's command line is no error.
        let plain = self.plain.replace("-werror", "").replace("-wno-error", "");
        SIGNS_OF_FAILURE.iter().any(|sign| plain.contains(sign)) && !self.is_routine()
    }
}

/// The first lines that tell of a failure, or else the first example that differs. A tally, or
/// the last line, is the last resort.
pub(crate) fn of_failure(output: &str) -> String {
    let lines = lines(output);
    let mut telling = telling_lines(&lines);
    if !telling.iter().all(|line| BANNER.is_match(&line.plain)) {
        telling.retain(|line| !BANNER.is_match(&line.plain));
    }
    let is_specific = |line: &&Line| !FAILED_STEP.is_match(&line.plain);
    let chosen = if telling.iter().any(is_specific) {
        telling
    } else {
        let example = first_diff(&lines).unwrap_or_else(|| comparisons(&lines));
        let chosen = [example, telling].concat();
        if chosen.is_empty() { Vec::from_iter(last_resort(&lines)) } else { chosen }
    };
    let clipped = |line: &Line| String::from_iter(line.text.chars().take(MAX_LINE_LENGTH));
    Vec::from_iter(chosen.into_iter().take(MAX_LINES).map(clipped)).join("\n")
}

fn lines(output: &str) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    let mut begins_paragraph = true;
    for text in output.lines().map(str::trim) {
        if !text.is_empty() {
            lines.push(Line { text, plain: text.to_lowercase(), begins_paragraph });
        }
        begins_paragraph = text.is_empty();
    }
    lines
}

/// Catch2 writes `FAILED:`, and then the check and its values on lines of their own.
fn telling_lines<'l>(lines: &'l [Line<'l>]) -> Vec<&'l Line<'l>> {
    let mut is_continued = false;
    let is_telling = |line: &&Line| {
        let is_continuation = is_continued && !line.begins_paragraph && !line.is_routine();
        let is_telling = is_continuation || line.tells_of_failure();
        is_continued = is_continuation || is_telling && line.plain.ends_with("failed:");
        is_telling
    };
    lines.iter().filter(is_telling).take(MAX_LINES).collect()
}

/// The changed lines of the first unified diff, after the start of the paragraph before it.
fn first_diff<'l>(lines: &'l [Line<'l>]) -> Option<Vec<&'l Line<'l>>> {
    let is_header =
        |pair: &[Line]| pair[0].text.starts_with("--- ") && pair[1].text.starts_with("+++ ");
    let start = lines.windows(2).position(is_header)?;
    let paragraph = lines[..start].iter().rposition(|line| line.begins_paragraph).unwrap_or(0);
    // A long run of lines is the account of other tests, and only its end may be of this one.
    let before = &lines[paragraph.max(start.saturating_sub(MAX_LINES))..start];
    let is_heading = |line: &&Line| !line.is_routine() && !SUCCESS.is_match(&line.plain);
    let heading = before.iter().filter(is_heading).take(MAX_HEADING_LINES);
    let is_within = |line: &&Line| !line.begins_paragraph && !line.text.starts_with("--- ");
    let changed = lines[start + 2..].iter().take_while(is_within);
    Some(heading.chain(changed.filter(|line| line.text.starts_with(['-', '+']))).collect())
}

fn comparisons<'l>(lines: &'l [Line<'l>]) -> Vec<&'l Line<'l>> {
    let is_comparison = |line: &&Line| {
        COMPARISON.is_match(&line.plain) && !line.is_routine() && !SUCCESS.is_match(&line.plain)
    };
    lines.iter().filter(is_comparison).collect()
}

/// The last line. In place of a tally it is the line before, unless that tells of a success.
fn last_resort<'l>(lines: &'l [Line<'l>]) -> Option<&'l Line<'l>> {
    let before_tally = lines.iter().rfind(|line| !line.is_tally());
    let is_example = |line: &&Line| !line.is_routine() && !SUCCESS.is_match(&line.plain);
    before_tally.filter(is_example).or(lines.last())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_failing_example_is_quoted_and_no_tally() {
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
            assert_eq!(of_failure(output), expected);
        }
    }

    #[test]
    fn the_name_of_a_passing_test_tells_of_no_failure() {
        let output = "[ RUN      ] test_failure\n[       OK ] test_failure\nok 1 - errors\n\
                      [  ERROR   ] --- 1 != 2\n[  FAILED  ] test_sum\n";
        assert_eq!(of_failure(output), "[  ERROR   ] --- 1 != 2\n[  FAILED  ] test_sum");
    }

    #[test]
    fn a_step_of_a_build_tells_of_no_failure() {
        let output = "cc -Werror a.c\ngcc -c error.c\n[ 50%] Building C object assert.c.o\n./a\n\
                      make: *** [test] Segmentation fault\nLeaving\n";
        assert_eq!(of_failure(output), "make: *** [test] Segmentation fault");
    }
}
