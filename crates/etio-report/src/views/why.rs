//! The page of `etio why`. For each cause it has the verdict, the hunks, the history and the
//! suspects.

use etio_core::counted;
use etio_why::{
    Answer, Cause, CommitSummary, Culprit, Hunk, RevisionResult, TestedRevision, TimingVerdict,
};

use super::{isolate, ranking};
use crate::ForgeKind;
use crate::locate::tally;
use crate::number::percent;
use crate::page::{
    Block, Diff, DiffLine, Line, Page, Revision, Span, Tone, Version, code, commit, phrase, place,
    place_in,
};
use crate::why::sentences::{self, NextStep, Sentence};
use crate::why::{divergence, packages, slowdown};

pub(crate) fn why(answer: &Answer, page: &mut Page) {
    if let Some(partial) = sentences::partial(answer) {
        page.add(Block::Verdict(Tone::Unsure, phrase!["Partial answer"], vec![phrase![partial]]));
    } else if answer.failures.is_empty() && answer.timing.is_none() {
        page.add(Block::Verdict(
            Tone::Good,
            phrase!["No failing test"],
            vec![phrase![tally(answer.totals)]],
        ));
    }
    if let Some(timing) = &answer.timing {
        let tone = match timing.verdict {
            TimingVerdict::Slower => Tone::Bad,
            TimingVerdict::Same => Tone::Good,
            TimingVerdict::Unsure => Tone::Unsure,
        };
        let lines = slowdown::scope(answer, timing).into_iter().map(|it| phrase![it]).collect();
        page.add(Block::Verdict(tone, phrase![slowdown::title(answer, timing)], lines));
    }
    for cause in &answer.failures {
        verdict(cause, page);
        suspect_packages(cause, page);
        cause.culprit.iter().for_each(|culprit| hunks(cause, culprit, page));
        cause.culprit.iter().for_each(|culprit| untested_callers(culprit, page));
        instructions(cause, page);
        history(cause, page);
        tests(cause, page);
        suspects(cause, page);
    }
}

fn verdict(cause: &Cause, page: &mut Page) {
    let others = match cause.tests.len() {
        0 | 1 if cause.slowdown.is_some() => " takes longer: ".to_owned(),
        all if cause.slowdown.is_some() => {
            format!(" and {} take longer: ", counted(all - 1, "other test"))
        }
        0 | 1 => " fails: ".to_owned(),
        all => format!(" and {} fail: ", counted(all - 1, "other test")),
    };
    let test = code(cause.tests.first().map_or("", |id| id));
    let mut lines = vec![phrase![test, others, code(slowdown::failure_or_slowdown(cause))]];
    lines.extend(sentences::test_history(cause).into_iter().map(Sentence::into_line));
    if let Some(culprit) = &cause.culprit {
        lines.push(phrase![format!(
            "{}: {}",
            sentences::confirmed(cause),
            sentences::evidence(cause, culprit)
        )]);
        lines.extend(
            sentences::culprit_details(cause, culprit).into_iter().map(Sentence::into_line),
        );
        let changes = culprit.changes.iter();
        lines.extend(changes.map(|it| {
            phrase![
                format!("{} in ", sentences::kind_of_change(&it.text)),
                code(it.function.as_ref().unwrap_or(&it.file)),
                "."
            ]
        }));
        lines.extend(provenance(culprit, page));
    }
    let packages = packages::evidence(cause);
    lines.extend((!packages.is_empty()).then(|| phrase![packages.join(" ")]));
    lines.extend(
        cause
            .pin_command
            .iter()
            .map(|command| phrase!["Next, pin the version: ", Span::Copyable(command.clone())]),
    );
    lines.extend(cause.notes.iter().map(|note| phrase![note]));
    // For a culprit, the page has the hunks and the patch instead.
    if cause.culprit.is_none() && cause.pin_command.is_none() {
        lines.extend(sentences::next_step(cause).map(next_step));
    }
    let has_commit = cause.verdict.has_culprit();
    let tone = if has_commit || packages::is_confirmed(cause) { Tone::Bad } else { Tone::Unsure };
    page.add(Block::Verdict(tone, sentences::headline(cause).into_line(), lines));
}

fn next_step(NextStep { advice, command }: NextStep) -> Line {
    match command {
        Some(command) => phrase![format!("Next, {advice}: "), Span::Copyable(command)],
        None => phrase![format!("Next, {advice}.")],
    }
}

/// Who made the culprit commit and when, and the merge or pull request that brought it in.
fn provenance(
    Culprit { summary, landed_as, pull_request, .. }: &Culprit,
    page: &Page,
) -> Option<Line> {
    let forge = page.repository.as_ref().and_then(|it| it.forge.as_ref());
    let is_on_gitlab = forge.is_some_and(|it| it.kind == ForgeKind::GitLab);
    let day = jiff::Timestamp::from_second(summary.time?).ok()?.strftime("%F");
    let id = Span::Copyable(summary.commit.clone()?);
    let mut line =
        phrase!["Commit ", id, format!(" is by {}, from {day}.", summary.author.as_ref()?)];
    let merge = landed_as.as_ref().filter(|_| *landed_as != summary.commit);
    let pull_request = pull_request.map(|number| {
        // On GitLab, the number in a merge commit is that of a merge request. The number in a
        // subject that ends in `(#12)` is that of an issue.
        let text = match is_on_gitlab && merge.is_some() {
            true => format!("merge request !{number}"),
            false => format!("pull request {number}"),
        };
        Span::PullRequest(text, number)
    });
    line.extend(match (merge, pull_request) {
        (Some(merge), Some(it)) => {
            phrase![" The merge ", commit(merge), " brought it in, with ", it, "."]
        }
        (Some(merge), None) => phrase![" The merge ", commit(merge), " brought it in."],
        (None, Some(it)) => phrase![" It is part of ", it, "."],
        (None, None) => Vec::new(),
    });
    Some(line)
}

/// The version that the line numbers of a culprit's hunks refer to.
fn version_of(culprit: &Culprit) -> Version {
    culprit.summary.commit.clone().map_or(Version::WorkingTree, Version::Commit)
}

fn hunks(cause: &Cause, culprit: &Culprit, page: &mut Page) {
    let Some(revert) = sentences::revert(cause, culprit) else { return };
    // The divergence comes first, so that many hunks cannot push it past a comment's size limit.
    if let Some(found) = &culprit.divergence {
        page.section("How it breaks the test");
        for sentence in divergence::sentences(found, &version_of(culprit)) {
            page.add(Block::Text(sentence));
        }
    }
    page.section("The change");
    page.add(Block::Text(phrase![revert, "."]));
    culprit.hunks.iter().for_each(|it| hunk(it, version_of(culprit), page));
    for inner in &culprit.submodules {
        // The forge knows neither the commits nor the files of a submodule.
        let sentence = sentences::submodule(inner).into_line().into_iter().map(|span| match span {
            Span::Commit(id) => Span::Copyable(id),
            other => other,
        });
        page.add(Block::Text(sentence.collect()));
        inner.hunks.iter().for_each(|it| hunk(it, Version::Earlier, page));
    }
    if let Some(patch) = &culprit.patch {
        let caption = format!("Revert patch ({})", sentences::other_tests(patch));
        page.add(Block::Patch(caption, patch.text.clone()));
        if patch.text.contains(char::REPLACEMENT_CHARACTER) {
            let text =
                "The files are not in UTF-8, so this copy may not apply. For the exact bytes, add ";
            page.add(Block::Text(phrase![text, code("--patch FILE"), "."]));
        }
    }
}

fn hunk(hunk: &Hunk, version: Version, page: &mut Page) {
    let mut title = phrase![place_in(version.clone(), &hunk.file, hunk.line)];
    title.extend(hunk.function.iter().flat_map(|it| phrase![", in ", code(it)]));
    title.extend(hunk.file_change.iter().map(|it| Span::from(format!(", file {it}"))));
    let moved =
        hunk.working_tree.iter().filter(|it| (&it.file, it.line) != (&hunk.file, hunk.line));
    title.extend(moved.flat_map(|it| phrase![" (now ", place(&it.file, it.line), ")"]));
    page.add(Block::Heading(title));
    page.add(Block::Diff(diff(hunk, version)));
}

/// Once the hunks or a package are confirmed, suspects that only coverage supports are left out.
fn suspects(cause: &Cause, page: &mut Page) {
    let is_confirmed = sentences::needs_no_suspects(cause);
    let mut suspects = cause.suspects.clone();
    suspects.retain(|it| !is_confirmed || it.evidence.iter().any(|it| it.kind != "spectrum"));
    ranking::suspects(&suspects, &cause.snippets, page);
    if let hidden @ 1.. = cause.suspects.len() - suspects.len() {
        let functions = counted(hidden, "function");
        let text = format!("Not shown: {functions} with no evidence but coverage. ");
        page.add(Block::Text(phrase![text, code("--format json"), " has everything."]));
    }
}

fn suspect_packages(cause: &Cause, page: &mut Page) {
    let rows = packages::suspect_rows(cause);
    if !rows.is_empty() {
        page.section(packages::suspects_title(cause));
    }
    let row =
        |[name, versions, reasons]: [String; 3]| phrase![code(&name), code(&versions), reasons];
    page.table(&["Name", "Version", "Why it is listed"], rows.into_iter().map(row));
}

fn untested_callers(culprit: &Culprit, page: &mut Page) {
    if !culprit.untested_callers.is_empty() {
        page.section("Callers that no test ran");
        let rows = culprit.untested_callers.iter().map(|it| {
            phrase![it.distance.to_string(), code(&it.function), place(&it.file, it.line)]
        });
        page.table(&["Calls away", "Method", "Place"], rows);
    }
}

fn instructions(cause: &Cause, page: &mut Page) {
    let Some(first) = cause.instructions.first() else { return };
    page.section(sentences::instruction_title(&first.line));
    for instruction in &cause.instructions {
        isolate::suspect(&instruction.line, page);
        if let Some(summary) = &instruction.last_changed_by {
            page.add(Block::Text(
                [
                    phrase!["That line was last changed by "],
                    sentences::commit_with_subject(summary),
                ]
                .concat(),
            ));
        }
    }
}

/// A hunk has line numbers only for the culprit's version, so the old side gets none.
fn diff(hunk: &Hunk, version: Version) -> Diff {
    let mut number = (hunk.line as usize).saturating_sub(hunk.before.len());
    let parts = [
        (&hunk.before, true, true),
        (&hunk.removed, true, false),
        (&hunk.added, false, true),
        (&hunk.after, true, true),
    ];
    let mut lines = Vec::new();
    for (texts, is_old, is_new) in parts {
        for text in texts {
            let numbers = [is_old.then_some(0), is_new.then_some(number)];
            lines.push(DiffLine { numbers, pieces: vec![(text.clone(), None)] });
            number += usize::from(is_new);
        }
    }
    Diff { version, file: hunk.file.clone(), lines }
}

fn history(cause: &Cause, page: &mut Page) {
    if cause.history.len() > 1 {
        page.section("The revisions tried, from old to new");
        page.add(Block::Timeline(timeline(cause)));
    }
    if cause.verdict.needs_commit_ranking() && !cause.commits.is_empty() {
        page.section(sentences::LIKELIEST_COMMITS);
        let rows = cause.commits.iter().map(|it| {
            phrase![
                percent(it.score),
                commit(it.summary.commit.as_deref().unwrap_or_default()),
                &it.summary.subject
            ]
        });
        page.table(&["Share of suspicion", "Commit", "Subject"], rows);
    }
}

/// The history has only first-parent commits, so a culprit on a merged branch is inserted before
/// its merge.
fn timeline(cause: &Cause) -> Vec<Revision> {
    let revision = |summary: &CommitSummary, pull_request: Option<u64>, result: &RevisionResult| {
        let (tone, result) = match result {
            RevisionResult::Passes => (Tone::Good, "passes"),
            RevisionResult::Fails => (Tone::Bad, "fails"),
            RevisionResult::CannotRun => (Tone::Unsure, "cannot run"),
        };
        let (name, caption) = match &summary.commit {
            Some(id) => (commit(id), summary.subject.clone()),
            None => (code("now"), "Your working tree".to_owned()),
        };
        let pull_request = pull_request.map(|it| Span::PullRequest(format!("#{it}"), it));
        let is_culprit =
            cause.culprit.as_ref().is_some_and(|it| it.summary.commit == summary.commit);
        Revision { skipped: 0, tone, result, name, pull_request, caption, is_culprit }
    };
    let mut revisions = Vec::new();
    let mut older: Option<usize> = None;
    for TestedRevision { summary, pull_request, distance, result } in cause.history.iter().rev() {
        let first = revisions.len();
        let merged = cause.culprit.iter().filter(|culprit| {
            culprit.landed_as == summary.commit && culprit.summary.commit != summary.commit
        });
        revisions.extend(merged.map(|it| revision(&it.summary, None, &RevisionResult::Fails)));
        revisions.push(revision(summary, *pull_request, result));
        revisions[first].skipped = older.map_or(0, |older| older.saturating_sub(distance + 1));
        older = Some(*distance);
    }
    revisions
}

fn tests(cause: &Cause, page: &mut Page) {
    if cause.slowdown.is_some() {
        page.section("What is slower");
        return page.table(&["Test"], cause.tests.iter().map(|id| phrase![code(id)]));
    }
    page.section("The failure");
    page.table(&["Failing test"], cause.tests.iter().map(|id| phrase![code(id)]));
    page.table(
        &["Order-dependent: it is affected by"],
        cause.needs_tests.iter().map(|id| phrase![code(id)]),
    );
    if cause.failure.message.trim().contains('\n') {
        page.add(Block::Verbatim(
            "The whole failure message".to_owned(),
            cause.failure.message.clone(),
        ));
    }
}
