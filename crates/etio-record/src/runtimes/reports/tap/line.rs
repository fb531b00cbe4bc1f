//! Classifies one line of output as TAP.

use std::sync::LazyLock;

use etio_runs::Outcome;
use regex::Regex;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static POINT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(not )?ok(?:[ \t](\d{1,9}))?(?:\s+(.*))?$"));
static PLAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^1\.\.(\d{1,9})\s*(#.*)?$"));
static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(?:^|\s)#\s*(skip|todo\b|time=|timeout after )"));
/// Matches the line with which `prove` names each file, such as `t/cart.t ...`.
static HEADER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:\[\d\d:\d\d:\d\d\] )?(\S*\w[./]\w+) \.{2,}(?: |$)"));

#[derive(Debug)]
pub(super) enum TapLine<'t> {
    Version,
    Plan(usize),
    TestPoint(TestPoint),
    BailOut(&'t str),
    /// The text after the `#`, including its leading spaces.
    Comment(&'t str),
    /// The end of subtests that are written in braces after their parent.
    ClosingBrace,
    Header(&'t str),
    /// The harness says that the file's program exited with an error.
    BadExit,
    Other,
}

#[derive(Debug)]
pub(super) struct TestPoint {
    pub(super) number: Option<usize>,
    pub(super) name: String,
    pub(super) outcome: Outcome,
}

impl<'t> TapLine<'t> {
    /// `text` must be trimmed. Within a subtest, only tests, comments and a bail-out count.
    pub(super) fn of(text: &'t str, is_indented: bool) -> Self {
        let is_bail_out = text.get(..9).is_some_and(|it| it.eq_ignore_ascii_case("bail out!"));
        if let Some(point) = TestPoint::of(text).filter(|it| !is_indented || it.number.is_some()) {
            Self::TestPoint(point)
        } else if let Some(comment) = text.strip_prefix('#') {
            Self::Comment(comment)
        } else if is_bail_out {
            Self::BailOut(text[9..].trim())
        } else if text == "}" {
            Self::ClosingBrace
        } else if is_indented {
            Self::Other
        } else if text.starts_with("TAP version 1") {
            Self::Version
        } else if let Some(count) = PLAN.captures(text).and_then(|plan| plan[1].parse().ok()) {
            Self::Plan(count)
        } else if let Some(file) = HEADER.captures(text).and_then(|header| header.get(1)) {
            Self::Header(file.as_str())
        } else if text.starts_with("Dubious, test returned") || text == "No subtests run" {
            Self::BadExit
        } else {
            Self::Other
        }
    }
}

impl TestPoint {
    fn of(text: &str) -> Option<Self> {
        let parts = POINT.captures(text)?;
        let is_ok = parts.get(1).is_none();
        let rest = parts.get(3).map_or("", |rest| rest.as_str());
        let directives = Vec::from_iter(DIRECTIVE.captures_iter(rest));
        let has = |word: &str| directives.iter().any(|it| it[1].eq_ignore_ascii_case(word));
        let outcome = match is_ok {
            _ if has("skip") => Outcome::Skipped,
            true => Outcome::Passed,
            false if has("todo") => Outcome::Skipped,
            false => Outcome::Failed,
        };
        let name = DIRECTIVE.find(rest).map_or(rest, |directive| &rest[..directive.start()]);
        let name = if name == "-" { "" } else { name.strip_prefix("- ").unwrap_or(name) };
        Some(Self {
            number: parts.get(2).and_then(|number| number.as_str().parse().ok()),
            name: name.trim().replace(r"\#", "#").replace(r"\\", r"\"),
            outcome,
        })
    }
}
