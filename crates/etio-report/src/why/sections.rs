//! The text of one cause, in sections that can be shortened.

use std::io;

use etio_core::counted;
use etio_why::{Cause, CommitSummary, Culprit, Instruction, UntestedCaller};

use super::clipping::{HEADLINE_WIDTH, SHOWN_TESTS, SUBJECT_WIDTH, clipped_place};
use super::screen::{Layout, Omission, Section, Topic};
use super::sentences::{self, NextStep, Sentence};
use super::{age, divergence, hunk, message, packages};
use crate::page::{Span, Version};
use crate::suspects::NAME_WIDTH;
use crate::terminal::{BAD, FAINT, GOOD, NOTICE, PLACE, STRONG, clipped, escaped, short};
use crate::{isolate, suspects};

const SHOWN_SENTENCES: usize = 6;
const SHOWN_PACKAGES: usize = 12;
const SHOWN_COMMITS: usize = 3;
const SHOWN_CALLERS: usize = 5;
const SHOWN_SUSPECTS: usize = 3;
const SHOWN_NOTES: usize = 8;
/// A note has several lines if it lists commits or quotes a message.
const SHOWN_NOTE_LINES: usize = 10;
const SENTENCE_WIDTH: usize = 180;
const NOTE_WIDTH: usize = 600;

#[derive(Clone, Copy)]
pub(super) struct CauseText<'a> {
    pub(super) cause: &'a Cause,
    /// The current time in seconds since 1970, which gives the commits their ages.
    pub(super) now: i64,
}

impl CauseText<'_> {
    /// All sections but the suspects, in the order in which they are shown.
    pub(super) fn sections(self) -> Vec<Section> {
        let cause = self.cause;
        let mut sections = vec![self.failure(), self.other_tests(), self.headline()];
        let test_history = sentences::test_history(cause);
        sections.push(self.context(test_history.iter().map(|it| self.sentence(it))));
        match &cause.culprit {
            Some(culprit) => sections.extend(self.culprit(culprit)),
            None => sections.push(self.confirmed_packages()),
        }
        sections.extend([self.notes(), self.suspect_packages(), self.needed_tests()]);
        sections.extend(cause.culprit.as_ref().map(untested_callers));
        sections.extend(cause.instructions.first().map(|it| self.instruction(it)));
        sections.extend(cause.verdict.needs_commit_ranking().then(|| self.likely_commits()));
        // The command that pins a package is already shown beside the package.
        if cause.pin_command.is_none() {
            sections.extend(sentences::next_step(cause).map(next_step));
        }
        sections
    }

    /// One line, for the list of causes.
    pub(super) fn summary(self) -> String {
        let test = clipped(self.cause.tests.first().map_or("", |id| id), HEADLINE_WIDTH);
        let Sentence { start, commit, end } = sentences::headline(self.cause);
        let name = commit.map(|it| it.commit.as_deref().map_or(sentences::UNCOMMITTED, short));
        let verdict = clipped(&(start + name.unwrap_or_default() + &end), SENTENCE_WIDTH);
        let at = sentences::place_of_change(self.cause).map(|it| clipped_place(&it.file, it.line));
        format!("{test}: {verdict}{}", at.map_or(String::new(), |at| format!(", at {at}")))
    }

    fn failure(self) -> Section {
        let Cause { tests, failure, .. } = self.cause;
        let test = clipped(tests.first().map_or("", |id| id), HEADLINE_WIDTH);
        let at = failure.place.as_ref();
        let at = at.map(|at| format!(" ({}:{})", clipped(&at.file, NAME_WIDTH), at.line));
        let headline = clipped(&failure.headline(), HEADLINE_WIDTH) + &at.unwrap_or_default();
        let (sides, others) = message::expected_and_got(failure);
        let sides = sides.into_iter().map(|line| clipped(line, HEADLINE_WIDTH));
        let mut lines = vec![format!("  {BAD}{test}{BAD:#}")];
        lines.extend(
            [headline].into_iter().chain(sides).map(|it| format!("    {FAINT}{it}{FAINT:#}")),
        );
        let omission = match others {
            0 => Omission::Nothing,
            _ => Omission::Of(format!("{} of the failure message", counted(others, "line"))),
        };
        Section::new(
            Topic::Failure,
            Omission::of(1, "failure"),
            [Layout { lines, omission }].into_iter(),
        )
    }

    fn other_tests(self) -> Section {
        let tests = self.cause.tests.iter().skip(1);
        let tests = tests.map(|test| format!("  {BAD}{}{BAD:#}", clipped(test, HEADLINE_WIDTH)));
        Section::list(Topic::OtherTests, &[], tests, SHOWN_TESTS - 1, "other test")
    }

    fn headline(self) -> Section {
        let headline = self.sentence(&sentences::headline(self.cause));
        let headline = match self.cause.culprit {
            Some(_) => format!("{STRONG}{headline}{STRONG:#}"),
            None => format!("{style}{headline}.{style:#}", style = NOTICE.bold()),
        };
        Section::fixed(Topic::Verdict, vec![String::new(), headline])
    }

    fn context(self, sentences: impl ExactSizeIterator<Item = String>) -> Section {
        Section::list(Topic::Context, &[], sentences, SHOWN_SENTENCES, "detail")
    }

    fn culprit(self, culprit: &Culprit) -> Vec<Section> {
        let cause = self.cause;
        let Culprit { summary, landed_as, hunks, .. } = culprit;
        let merge = landed_as.iter().filter(|_| *landed_as != summary.commit);
        let merge =
            merge.map(|it| format!("The commit came in with the merge {}.", escaped(short(it))));
        let evidence = escaped(&sentences::evidence(cause, culprit));
        let confirmed = format!("{GOOD}{}:{GOOD:#} {evidence}", sentences::confirmed(cause));
        let details = sentences::culprit_details(cause, culprit);
        let details = details.iter().map(|it| format!("{NOTICE}{}{NOTICE:#}", self.sentence(it)));
        let kinds = culprit.changes.iter().map(|change| {
            let place = clipped(change.function.as_ref().unwrap_or(&change.file), NAME_WIDTH);
            format!(
                "{} in {place}.",
                sentences::kind_of_change(&clipped(&change.text, SENTENCE_WIDTH))
            )
        });
        let mut sections = vec![
            Section::fixed(Topic::Verdict, merge.chain([confirmed]).collect()),
            self.context(details),
            self.confirmed_packages(),
            Section::list(Topic::Kinds, &[], kinds, SHOWN_SENTENCES, "change description"),
        ];
        if let Some(revert) = sentences::revert(cause, culprit) {
            let head = [format!("{revert}:")];
            let whole = Omission::of(hunks.len(), "hunk");
            sections.push(Section::new(Topic::Change, whole, hunk::layouts(&head, hunks)));
        }
        if let Some(divergence) = &culprit.divergence {
            let span = |span: &Span| clipped(span.text(), 2 * NAME_WIDTH);
            let lines = divergence::sentences(divergence, &Version::Earlier).into_iter();
            let lines = lines.map(|sentence| String::from_iter(sentence.iter().map(span)));
            let lines = [String::new()].into_iter().chain(lines).collect();
            sections.push(Section::fixed(Topic::Divergence, lines));
        }
        sections.extend(culprit.submodules.iter().map(|inner| {
            let head = title(&self.sentence(&sentences::submodule(inner)));
            let whole = Omission::of(1, "commit in a submodule");
            Section::new(Topic::Submodules, whole, hunk::layouts(&head, &inner.hunks))
        }));
        sections
    }

    fn confirmed_packages(self) -> Section {
        let sentences = packages::evidence(self.cause).join(" ");
        let mut lines =
            Vec::from_iter((!sentences.is_empty()).then(|| clipped(&sentences, NOTE_WIDTH)));
        let command = self.cause.pin_command.iter();
        lines.extend(
            command.map(|it| format!("Next, pin the version: {PLACE}{}{PLACE:#}", escaped(it))),
        );
        Section::fixed(Topic::Verdict, lines)
    }

    /// Every note gets its first line before any note gets a second one.
    fn notes(self) -> Section {
        let notes = &self.cause.notes;
        let count = notes.len().min(SHOWN_NOTES);
        let sizes = (1..=count).map(|shown| (shown, 1));
        let sizes = sizes.chain((2..=SHOWN_NOTE_LINES).map(|max_lines| (count, max_lines)));
        let layouts = sizes.filter(|_| count > 0).map(|(shown, max_lines)| {
            let mut lines = Vec::from_iter(sentences::has_hunks(self.cause).then(String::new));
            let mut hidden_lines = 0;
            for note in &notes[..shown] {
                lines.extend(note.lines().take(max_lines).map(|line| clipped(line, NOTE_WIDTH)));
                hidden_lines += note.lines().skip(max_lines).count();
            }
            hidden_lines += notes[shown..].iter().flat_map(|note| note.lines()).count();
            let omission = match hidden_lines {
                0 => Omission::Nothing,
                _ => Omission::Of(format!("{} of notes", counted(hidden_lines, "line"))),
            };
            Layout { lines, omission }
        });
        Section::new(Topic::Notes, Omission::of(notes.len(), "note"), layouts)
    }

    fn suspect_packages(self) -> Section {
        let rows = packages::suspect_rows(self.cause).into_iter().map(|row| {
            let [name, versions, reasons] = row.map(|cell| clipped(&cell, NAME_WIDTH));
            let reasons = (!reasons.is_empty()).then(|| format!("  {FAINT}{reasons}{FAINT:#}"));
            format!("  {STRONG}{name}{STRONG:#} {versions}{}", reasons.unwrap_or_default())
        });
        let head = title(packages::suspects_title(self.cause));
        Section::list(Topic::Packages, &head, rows, SHOWN_PACKAGES, "package")
    }

    fn needed_tests(self) -> Section {
        let head = notice(
            "The test is order-dependent. It is affected by these tests, which ran with it:",
        );
        let tests = self.cause.needs_tests.iter();
        let tests = tests.map(|test| format!("  {}", clipped(test, HEADLINE_WIDTH)));
        Section::list(Topic::NeededTests, &head, tests, SHOWN_TESTS, "prerequisite test")
    }

    fn instruction(self, Instruction { line, last_changed_by }: &Instruction) -> Section {
        let layouts = [false, true].into_iter().map(|is_in_full| {
            let mut lines = title(sentences::instruction_title(line)).to_vec();
            lines.extend(lines_of(|out| isolate::write_suspect(line, is_in_full, out)));
            let commit = last_changed_by.iter().map(|it| self.name(it));
            lines.extend(commit.map(|name| format!("That line was last changed by {name}.")));
            let evidence = Omission::Of("the evidence for the instruction".to_owned());
            Layout { lines, omission: if is_in_full { Omission::Nothing } else { evidence } }
        });
        Section::new(Topic::Instruction, Omission::of(1, "instruction"), layouts)
    }

    fn likely_commits(self) -> Section {
        let commits = self.cause.commits.iter();
        let commits =
            commits.map(|it| format!("{:>3.0}%  {}", it.score * 100.0, self.name(&it.summary)));
        let head = title(sentences::LIKELIEST_COMMITS);
        Section::list(Topic::Commits, &head, commits, SHOWN_COMMITS, "commit")
    }

    /// The ranking of suspects. It is only counted in the footer if test runs have confirmed the
    /// hunks or a package.
    pub(super) fn suspects(self) -> Section {
        let Cause { suspects, culprit, slowdown, .. } = self.cause;
        // An empty ranking is only worth explaining if the user has nothing else to go by.
        let is_needless = sentences::needs_no_suspects(self.cause)
            || suspects.is_empty() && (culprit.is_some() || slowdown.is_some());

        let with_source = usize::from(culprit.is_none());
        let sizes = [(1, 0)].into_iter().chain((1..=SHOWN_SUSPECTS).map(|top| (top, with_source)));
        let layouts = sizes.filter(|_| !is_needless).map(|(top, with_source)| {
            let mut lines = vec![String::new()];
            lines.extend(lines_of(|out| suspects::write(suspects, top, with_source, out)));
            // The ranking's own last line tells how to see the other suspects.
            Layout { lines, omission: Omission::Nothing }
        });
        Section::new(Topic::Suspects, Omission::of(suspects.len(), "suspect"), layouts)
    }

    fn sentence(self, Sentence { start, commit, end }: &Sentence) -> String {
        let name = commit.map(|summary| self.name(summary));
        format!("{}{}{end}", clipped(start, SENTENCE_WIDTH), name.unwrap_or_default())
    }

    fn name(self, summary: &CommitSummary) -> String {
        let Some(commit) = &summary.commit else { return sentences::UNCOMMITTED.to_owned() };
        let culprit = self.cause.culprit.as_ref().filter(|it| it.summary.commit == summary.commit);
        let is_in_subject = |number: &_| summary.subject.ends_with(&format!("(#{number})"));
        let pull_request = culprit.and_then(|it| it.pull_request).filter(|it| !is_in_subject(it));
        let pull_request = pull_request.map_or(String::new(), |n| format!("pull request #{n}, "));
        let age = age::of(self.now.saturating_sub(summary.time.unwrap_or(self.now)));
        let subject = clipped(&summary.subject, SUBJECT_WIDTH);
        format!("{} \"{subject}\" ({pull_request}{age})", escaped(short(commit)))
    }
}

fn untested_callers(culprit: &Culprit) -> Section {
    let head = notice("These methods also reach the changed code, but no test ran them:");
    let caller = |UntestedCaller { function, file, line, .. }: &UntestedCaller| {
        format!("  {}  {}", clipped(function, NAME_WIDTH), clipped_place(file, *line))
    };
    let callers = culprit.untested_callers.iter().map(caller);
    Section::list(Topic::Callers, &head, callers, SHOWN_CALLERS, "untested caller")
}

fn next_step(NextStep { advice, command }: NextStep) -> Section {
    let end = if command.is_some() { ':' } else { '.' };
    let mut lines = vec![String::new(), format!("Next, {}{end}", clipped(&advice, NOTE_WIDTH))];
    lines.extend(command.map(|it| format!("  {PLACE}{}{PLACE:#}", escaped(&it))));
    Section::fixed(Topic::NextStep, lines)
}

fn title(text: &str) -> [String; 2] {
    [String::new(), format!("{STRONG}{text}{STRONG:#}")]
}

fn notice(text: &str) -> [String; 2] {
    [String::new(), format!("{NOTICE}{text}{NOTICE:#}")]
}

/// The lines that `write` produces, without the blank lines at their end.
fn lines_of(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Vec<String> {
    let mut text = Vec::new();
    write(&mut text).expect("a vector takes all that is written");
    String::from_utf8_lossy(&text).trim_end().lines().map(str::to_owned).collect()
}
