//! The result of `etio why` as JSON of under 8 kB, for coding agents, which pay for each token.

use std::collections::BTreeMap;

use etio_why::{
    Answer, Cause, CommitSummary, Culprit, Divergence, Hunk, Place, Stop, Totals, Verdict,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::sentences::{self, Sentence};
use super::{confirmed_first, divergence, hunk, message, packages, slowdown};
use crate::json::Envelope;
use crate::page::{Span, Version};
use crate::terminal::short;

pub(crate) const KIND: &str = "why-compact";
/// The line break at the end of the document counts too.
const MAX_BYTES: usize = 7999;
const MAX_RANKED: usize = 5;
const ELLIPSIS: &str = "...";

/// These limits are tried in order until the document fits. The last always does: under it, all
/// texts of a document add up to less than 6,000 bytes.
const LIMITS: [Limits; 9] = [
    Limits { causes: 10, items: 30, bytes: 1000 },
    Limits { causes: 10, items: 12, bytes: 500 },
    Limits { causes: 10, items: 5, bytes: 300 },
    Limits { causes: 6, items: 3, bytes: 300 },
    Limits { causes: 4, items: 3, bytes: 300 },
    Limits { causes: 2, items: 3, bytes: 300 },
    Limits { causes: 1, items: 3, bytes: 300 },
    Limits { causes: 1, items: 1, bytes: 300 },
    Limits { causes: 1, items: 1, bytes: 150 },
];

/// For each list that was cut, how many items it lacks.
type LeftOut = BTreeMap<&'static str, usize>;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Compact {
    summary: String,
    totals: Totals,
    is_complete: bool,
    stopped_by: Option<Stop>,
    /// The causes. Those with a confirmed commit or package come first.
    failures: Vec<CompactCause>,
    warnings: Vec<String>,
    left_out: LeftOut,
}

#[derive(Serialize, JsonSchema)]
struct CompactCause {
    verdict: Verdict,
    summary: String,
    tests: Vec<String>,
    failure: CompactFailure,
    culprit: Option<CompactCulprit>,
    notes: Vec<String>,
    /// The most suspect functions. Empty if a hunk or a package was confirmed.
    suspects: Vec<Site>,
    /// The likeliest commits. Empty unless the verdict is `unconfirmed`.
    commits: Vec<String>,
    /// What to do next.
    next: Option<String>,
    /// A shell command that does it.
    command: Option<String>,
    left_out: LeftOut,
}

#[derive(Serialize, JsonSchema)]
struct CompactFailure {
    /// The kind of failure, the first line of its message, and the expected and actual values.
    message: String,
    place: Option<Place>,
}

#[derive(Serialize, JsonSchema)]
struct CompactCulprit {
    commit: Option<String>,
    /// In the order of importance.
    hunks: Vec<CompactHunk>,
    all_lines: usize,
    is_minimal: bool,
    #[serde(rename = "mends_today")]
    fixes_working_tree: Option<bool>,
    divergence: Option<CompactDivergence>,
}

#[derive(Serialize, JsonSchema)]
struct Site {
    file: String,
    line: u32,
    function: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct CompactHunk {
    #[serde(flatten)]
    site: Site,
    #[serde(rename = "today")]
    in_working_tree: Option<Place>,
    file_change: Option<String>,
    removed: Vec<String>,
    added: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct CompactDivergence {
    #[serde(flatten)]
    site: Site,
    #[serde(rename = "today")]
    in_working_tree: Option<Place>,
    /// What happens with the change and without it, and how the difference reaches the failure.
    text: Vec<String>,
}

/// The whole document is one line.
pub(crate) fn render(answer: &Answer) -> serde_json::Result<String> {
    let mut text = String::new();
    for limits in LIMITS {
        text = serde_json::to_string(&Envelope::new(KIND, &limits.answer(answer)))? + "\n";
        if text.len() <= MAX_BYTES {
            break;
        }
    }
    Ok(text)
}

#[derive(Clone, Copy)]
struct Limits {
    causes: usize,
    /// The length of each list within a cause.
    items: usize,
    /// The length of each text, once it is escaped for JSON.
    bytes: usize,
}

impl Limits {
    fn answer(self, answer: &Answer) -> Compact {
        let mut left_out = LeftOut::new();
        let scope = answer.timing.iter().flat_map(|timing| slowdown::scope(answer, timing));
        let title = sentences::title(answer).map(|title| title + ".");
        let summary =
            Vec::from_iter(sentences::partial(answer).into_iter().chain(title).chain(scope));
        let causes = confirmed_first(answer).map(|cause| self.cause(cause));
        let warnings = answer.warnings.iter().map(|it| self.text(it));
        Compact {
            summary: match summary.is_empty() {
                true => "No failing test.".to_owned(),
                false => self.text(&summary.join(" ")),
            },
            totals: answer.totals,
            is_complete: answer.is_complete,
            stopped_by: answer.stopped_by,
            failures: take_counting_rest(
                causes,
                answer.failures.len(),
                self.causes,
                "failures",
                &mut left_out,
            ),
            warnings: self.list(warnings, "warnings", &mut left_out),
            left_out,
        }
    }

    fn cause(self, cause: &Cause) -> CompactCause {
        let mut left_out = LeftOut::new();
        let culprit = cause.culprit.as_ref();
        let mut notes = sentences::test_history(cause);
        notes.extend(culprit.into_iter().flat_map(|it| sentences::culprit_details(cause, it)));
        notes.extend(culprit.iter().flat_map(|it| &it.submodules).map(sentences::submodule));
        let mut notes = Vec::from_iter(notes.iter().map(sentence_text));
        notes.extend(packages::evidence(cause).into_iter().chain(cause.notes.iter().cloned()));

        let needs_no_suspects = sentences::needs_no_suspects(cause);
        let max_ranked = |is_wanted: bool| if is_wanted { MAX_RANKED.min(self.items) } else { 0 };
        let suspects = cause.suspects.iter();
        let suspects = suspects.map(|it| self.site(&it.file, it.line, Some(&it.function)));
        let all_suspects = cause.suspects.len();
        let commits = cause.commits.iter().filter(|_| cause.verdict.needs_commit_ranking());
        let commits = Vec::from_iter(commits.map(|it| self.text(&name(&it.summary))));
        let all_commits = commits.len();
        let step = sentences::next_step(cause);
        let count = |name, count| (count > 0).then_some((name, count));
        left_out.extend(count("needs_tests", cause.needs_tests.len()));
        left_out.extend(count("differences", packages::suspect_rows(cause).len()));
        left_out.extend(count("instructions", cause.instructions.len()));
        left_out
            .extend(culprit.and_then(|it| count("untested_callers", it.untested_callers.len())));
        let (sides, other_lines) = message::expected_and_got(&cause.failure);
        left_out.extend(count("message_lines", other_lines));
        let message = [&*cause.failure.headline()]
            .into_iter()
            .chain(sides)
            .map(|it| self.text(it))
            .collect::<Vec<_>>();
        CompactCause {
            verdict: cause.verdict,
            summary: self.text(&sentence_text(&sentences::headline(cause))),
            tests: self.list(cause.tests.iter().map(|it| self.text(it)), "tests", &mut left_out),
            failure: CompactFailure {
                message: message.join("\n"),
                place: self.place(&cause.failure.place),
            },
            culprit: culprit.map(|it| self.culprit(it, &mut left_out)),
            notes: self.list(notes.iter().map(|it| self.text(it)), "notes", &mut left_out),
            suspects: take_counting_rest(
                suspects,
                all_suspects,
                max_ranked(!needs_no_suspects),
                "suspects",
                &mut left_out,
            ),
            commits: take_counting_rest(
                commits.into_iter(),
                all_commits,
                max_ranked(true),
                "commits",
                &mut left_out,
            ),
            next: step.as_ref().map(|it| self.text(&it.advice)),
            // A command that would be cut short is dropped, since an agent would run what is left.
            command: step.and_then(|it| it.command).filter(|it| self.text(it) == *it),
            left_out,
        }
    }

    fn culprit(self, culprit: &Culprit, left_out: &mut LeftOut) -> CompactCulprit {
        let hunks = self.list(culprit.hunks.iter(), "hunks", left_out);
        CompactCulprit {
            commit: culprit.summary.commit.as_ref().map(|it| self.text(it)),
            hunks: hunks.into_iter().map(|hunk| self.hunk(hunk, left_out)).collect(),
            all_lines: culprit.all_lines,
            is_minimal: culprit.is_minimal,
            fixes_working_tree: culprit.fixes_working_tree,
            divergence: culprit.divergence.as_ref().map(|it| self.divergence(it)),
        }
    }

    fn hunk(self, hunk: &Hunk, left_out: &mut LeftOut) -> CompactHunk {
        let line = |(number, line): (usize, &String)| match self.text(line) {
            cut if number == 0 && cut != *line => {
                self.text(&hunk::from_column(line, hunk::first_column(hunk)))
            }
            text => text,
        };
        CompactHunk {
            site: self.site(&hunk.file, hunk.line, hunk.function.as_ref()),
            in_working_tree: self.place(&hunk.working_tree),
            file_change: hunk.file_change.as_ref().map(|it| self.text(it)),
            removed: self.list(hunk.removed.iter().enumerate().map(line), "removed", left_out),
            added: self.list(hunk.added.iter().enumerate().map(line), "added", left_out),
        }
    }

    fn divergence(self, divergence: &Divergence) -> CompactDivergence {
        let text = |spans: Vec<Span>| self.text(&String::from_iter(spans.iter().map(Span::text)));
        CompactDivergence {
            site: self.site(&divergence.file, divergence.line, Some(&divergence.function)),
            in_working_tree: self.place(&divergence.working_tree),
            text: divergence::sentences(divergence, &Version::Earlier)
                .into_iter()
                .map(text)
                .collect(),
        }
    }

    fn site(self, file: &str, line: u32, function: Option<&String>) -> Site {
        Site { file: self.text(file), line, function: function.map(|it| self.text(it)) }
    }

    fn place(self, place: &Option<Place>) -> Option<Place> {
        place.as_ref().map(|it| Place { file: self.text(&it.file), line: it.line })
    }

    fn list<T>(
        self,
        items: impl ExactSizeIterator<Item = T>,
        name: &'static str,
        left_out: &mut LeftOut,
    ) -> Vec<T> {
        let all = items.len();
        take_counting_rest(items, all, self.items, name, left_out)
    }

    /// Cuts the text where its escaped form would exceed the limit.
    fn text(self, text: &str) -> String {
        let mut bytes = 0;
        let end = text.find(|character: char| {
            bytes += match character {
                '"' | '\\' | '\n' | '\t' => 2,
                ..' ' => r"\u0000".len(),
                _ => character.len_utf8(),
            };
            bytes > self.bytes
        });
        end.map_or_else(|| text.to_owned(), |end| format!("{}{ELLIPSIS}", &text[..end]))
    }
}

/// The first `max` of `all` items. The number of the others is added to `left_out` under `name`.
fn take_counting_rest<T>(
    items: impl Iterator<Item = T>,
    all: usize,
    max: usize,
    name: &'static str,
    left_out: &mut LeftOut,
) -> Vec<T> {
    if all > max {
        *left_out.entry(name).or_default() += all - max;
    }
    items.take(max).collect()
}

fn sentence_text(Sentence { start, commit, end }: &Sentence) -> String {
    format!("{start}{}{end}", commit.map(name).unwrap_or_default())
}

fn name(summary: &CommitSummary) -> String {
    match &summary.commit {
        Some(commit) => format!("{} \"{}\"", short(commit), summary.subject),
        None => sentences::UNCOMMITTED.to_owned(),
    }
}
