//! One fix in full, or many as a table.

use etio_core::counted;
use etio_origin::{Candidate, Origin, Verdict};

use super::{percent, tables};
use crate::document::Fixes;
use crate::page::{Block, Line, Listing, Page, Span, Tone, code, phrase, place};
use crate::terminal::short;

pub(crate) fn origin(Fixes { fixes, totals }: &Fixes, page: &mut Page) {
    if let [fix] = &fixes[..] {
        return one(fix, page);
    }
    let answered = fixes.iter().filter(|fix| !fix.inducing.is_empty()).count();
    let answer = phrase![format!("A cause for {answered} of {}", counted(fixes.len(), "fix"))];
    page.add(Block::Verdict(Tone::Neutral, answer, Vec::new()));
    let rows = fixes.iter().flat_map(|fix| {
        let mut causes = Vec::from_iter(
            fix.causes()
                .map(|it| phrase![code(it.commit.short()), &it.subject, percent(it.confidence)]),
        );
        causes.extend(causes.is_empty().then(|| phrase!["", fix.verdict.name(), ""]));
        causes
            .into_iter()
            .map(|cause| [phrase![code(short(&fix.fix)), &fix.subject], cause].concat())
    });
    page.table(&["Fix", "Its subject", "Cause", "Its subject", "Confidence"], rows);
    totals.iter().for_each(|totals| tables::describe("totals", totals, page));
}

fn name(candidate: &Candidate) -> Line {
    phrase![code(candidate.commit.short()), format!(" “{}”", candidate.subject)]
}

fn one(fix: &Origin, page: &mut Page) {
    let (tone, answer) = match (fix.causes().next(), fix.verdict) {
        (Some(cause), _) => {
            let words = if cause.is_confirmed() { "Caused by " } else { "Most likely caused by " };
            (Tone::Bad, [phrase![words], name(cause)].concat())
        }
        (_, Verdict::Outside) => {
            (Tone::Unsure, phrase!["No cause in this repository, most likely"])
        }
        (_, Verdict::NotAnalysed) => (Tone::Unsure, phrase!["Not analysed"]),
        _ => (Tone::Unsure, phrase!["No commit is likely enough to blame"]),
    };
    let mut lines =
        vec![phrase!["The fix is ", code(short(&fix.fix)), format!(" “{}”.", fix.subject)]];
    let refs = fix.affected.iter().flat_map(|it| it.tags.iter().chain(&it.branches));
    let refs = Vec::from_iter(refs.map(|name| phrase![code(name)]));
    lines.extend(
        fix.inducing_sets
            .iter()
            .flatten()
            .map(|set| phrase!["The cause is part of ", code(short(&set.name)), "."]),
    );
    page.add(Block::Verdict(tone, answer, lines));
    for cause in fix.causes() {
        page.section(format!(
            "Why {}, with a confidence of {}",
            cause.commit.short(),
            percent(cause.confidence)
        ));
        for reason in &cause.reasons {
            let at = reason.file.as_ref().zip(reason.line);
            let mut text = phrase![&reason.text];
            text.extend(
                at.into_iter()
                    .flat_map(|(file, line)| [Span::from(": "), place(file, line as u64)]),
            );
            page.add(Block::Text(text));
            if let Some(((file, line), source)) = at.zip(reason.source.clone()) {
                let (file, marked) = (file.clone(), line as u32);
                page.add(Block::Listing(Listing {
                    file,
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
        phrase![percent(it.confidence), code(it.commit.short()), &it.date, &it.subject, reason]
    });
    page.table(&["Confidence", "Commit", "Date", "Subject", "Best reason"], rows);
    page.table(&["It has the bug, and not the fix"], refs);
}
