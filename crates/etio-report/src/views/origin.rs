//! The page of `etio origin`: one fix in full, or many as a table.

use etio_core::counted;
use etio_origin::{Candidate, Origin, Verdict};
use serde::Deserialize;

use crate::number::percent;
use crate::origin::caused_by;
use crate::page::{
    Block, Line, Listing, Page, Span, Tone, Version, code, commit, phrase, place, place_in,
};

/// The JSON document of `etio origin`.
#[derive(Deserialize)]
pub(crate) struct SavedOrigins {
    pub(crate) fixes: Vec<Origin>,
    pub(crate) totals: Option<FixTotals>,
}

/// What `--all` adds to the document.
#[derive(Deserialize)]
pub(crate) struct FixTotals {
    not_analysed: usize,
    inducing_commits: usize,
    median_days: i64,
    sets: Vec<FixCount>,
    files: Vec<FixCount>,
}

#[derive(Deserialize)]
struct FixCount {
    name: String,
    fixes: usize,
    #[serde(default)]
    subject: String,
}

pub(crate) fn origin(SavedOrigins { fixes, totals }: &SavedOrigins, page: &mut Page) {
    if let ([fix], None) = (&fixes[..], totals) {
        return single_fix(fix, page);
    }
    let answered = fixes.iter().filter(|fix| !fix.inducing.is_empty()).count();
    let answer =
        phrase![format!("A cause was found for {answered} of {}", counted(fixes.len(), "fix"))];
    page.add(Block::Verdict(Tone::Neutral, answer, totals.iter().flat_map(summary).collect()));
    totals.iter().for_each(|totals| most_fixed(totals, page));
    if totals.is_some() && !fixes.is_empty() {
        page.section("Each fix and its cause");
    }
    let rows = fixes.iter().flat_map(|fix| {
        let mut causes = Vec::from_iter(
            fix.causes().map(|it| phrase![id(it), &it.subject, percent(it.confidence)]),
        );
        causes.extend(causes.is_empty().then(|| phrase!["", without_cause(fix.verdict), ""]));
        causes
            .into_iter()
            .map(|cause| [phrase![commit_set(&fix.fix), &fix.subject], cause].concat())
    });
    page.table(&["Fix", "Its subject", "Cause", "Its subject", "Confidence"], rows);
}

fn summary(totals: &FixTotals) -> Vec<Line> {
    let commits = counted(totals.inducing_commits, "commit");
    let days = counted(usize::try_from(totals.median_days).unwrap_or(0), "day");
    let mut lines = Vec::new();
    if totals.inducing_commits > 0 {
        lines.push(phrase![format!(
            "{commits} caused those bugs, a median of {days} before the fix."
        )]);
    }
    if totals.not_analysed > 0 {
        lines.push(phrase![format!(
            "{} could not be analysed.",
            counted(totals.not_analysed, "fix")
        )]);
    }
    lines
}

fn most_fixed(FixTotals { sets, files, .. }: &FixTotals, page: &mut Page) {
    if !sets.is_empty() {
        page.section("Pull requests and commits behind the most fixes");
    }
    let rows =
        sets.iter().map(|it| phrase![it.fixes.to_string(), commit_set(&it.name), &it.subject]);
    page.table(&["Fixes", "Cause", "Subject"], rows);
    if !files.is_empty() {
        page.section("Files behind the most fixes");
    }
    let rows = files.iter().map(|it| phrase![it.fixes.to_string(), place(&it.name, 0u32)]);
    page.table(&["Fixes", "File"], rows);
}

/// A set of commits is named by its pull request, by its merge commit, or by the user.
fn commit_set(name: &str) -> Span {
    match name.strip_prefix(['#', '!']).and_then(|number| number.parse().ok()) {
        Some(number) => Span::PullRequest(name.to_owned(), number),
        None => commit(name),
    }
}

fn id(candidate: &Candidate) -> Span {
    commit(&candidate.commit.to_string())
}

fn name(candidate: &Candidate) -> Line {
    phrase![id(candidate), format!(" “{}”", candidate.subject)]
}

fn without_cause(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Outside => "Most likely no cause in this repository",
        Verdict::NotAnalysed => "Not analysed",
        _ => "No commit is likely enough to blame",
    }
}

fn single_fix(fix: &Origin, page: &mut Page) {
    let (tone, answer) = match (fix.causes().next(), fix.verdict) {
        (Some(cause), _) => (Tone::Bad, [phrase![caused_by(cause)], name(cause)].concat()),
        (None, verdict) => (Tone::Unsure, phrase![without_cause(verdict)]),
    };
    let mut lines =
        vec![phrase!["The fix is ", commit_set(&fix.fix), format!(" “{}”.", fix.subject)]];
    let refs = fix.affected.iter().flat_map(|it| it.tags.iter().chain(&it.branches));
    let refs = Vec::from_iter(refs.map(|name| phrase![code(name)]));
    lines.extend(
        fix.inducing_sets
            .iter()
            .flatten()
            .map(|it| phrase!["The cause is part of ", commit_set(&it.name), "."]),
    );
    lines.extend(fix.causes().map(|cause| {
        phrase![
            "Commit ",
            Span::Copyable(cause.commit.to_string()),
            format!(" is from {}.", cause.date)
        ]
    }));
    page.add(Block::Verdict(tone, answer, lines));
    for cause in fix.causes() {
        page.section(format!(
            "The evidence against {}, with a confidence of {}",
            cause.commit.short(),
            percent(cause.confidence)
        ));
        for reason in &cause.reasons {
            let at = reason.file.as_ref().zip(reason.line);
            let mut text = phrase![&reason.text];
            text.extend(at.into_iter().flat_map(|(file, line)| {
                [Span::from(": "), place_in(Version::Earlier, file, line as u64)]
            }));
            page.add(Block::Text(text));
            if let Some(((file, line), source)) = at.zip(reason.source.clone()) {
                let marked = line as u32;
                page.add(Block::Listing(Listing {
                    version: Version::Earlier,
                    file: file.clone(),
                    marked,
                    lines: vec![(marked, source, None)],
                }));
            }
        }
    }
    if !fix.candidates.is_empty() {
        page.section("Candidates");
    }
    let rows = fix.candidates.iter().map(|it| {
        let reason = it.reasons.first().map_or("", |reason| &reason.text);
        phrase![percent(it.confidence), id(it), &it.date, &it.subject, reason]
    });
    page.table(&["Confidence", "Commit", "Date", "Subject", "Best reason"], rows);
    page.table(&["Tags and branches that have the bug, and still need the fix"], refs);
}
