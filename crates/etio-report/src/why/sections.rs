//! The text of one cause, in sections that can be shortened.

use std::io;

use etio_core::counted;
use etio_why::{Cause, CommitSummary, Culprit, Instruction, UntestedCaller, Verdict};

use super::screen::{Form, Omission, Section, Topic};
use super::sentences::{self, NextStep, Sentence};
use super::{
    HEADLINE_WIDTH, NAME_WIDTH, SHOWN_TESTS, SUBJECT_WIDTH, age, divergence, hunk, message,
    packages, place,
};
use crate::page::Span;
use crate::terminal::{BAD, FAINT, GOOD, NOTICE, PLACE, STRONG, clipped, escaped, short};
use crate::{isolate, suspects};

const SHOWN_SENTENCES: usize = 6;
const SHOWN_DIFFERENCES: usize = 12;
const SHOWN_COMMITS: usize = 3;
const SHOWN_CALLERS: usize = 5;
const SHOWN_SUSPECTS: usize = 3;
const SHOWN_NOTES: usize = 8;
/// Of a note that is a list, or quotes a message.
const SHOWN_NOTE_LINES: usize = 10;
const SENTENCE_WIDTH: usize = 180;
const NOTE_WIDTH: usize = 600;

#[derive(Clone, Copy)]
pub(super) struct Writer<'a> {
    pub(super) cause: &'a Cause,
    /// In seconds since 1970, for the ages of commits.
    pub(super) now: i64,
}

impl Writer<'_> {
    /// All but the suspects.
    pub(super) fn sections(self) -> Vec<Section> {
        let cause = self.cause;
        let mut sections = vec![self.failure(), self.other_tests(), self.headline()];
        sections.push(self.context(sentences::context(cause).iter().map(|it| self.sentence(it))));
        match &cause.culprit {
            Some(culprit) => sections.extend(self.culprit(culprit)),
            None => sections.push(self.confirmed_packages()),
        }
        sections.extend([self.notes(), self.suspect_packages(), self.needed_tests()]);
        sections.extend(cause.culprit.as_ref().map(untested_callers));
        sections.extend(cause.instructions.first().map(|it| self.instruction(it)));
        sections.extend((cause.verdict == Verdict::Unconfirmed).then(|| self.likely_commits()));
        sections.extend(
            sentences::next_step(cause).filter(|_| cause.pin_command.is_none()).map(next_step),
        );
        sections
    }

    /// One line, for the list of causes.
    pub(super) fn summary(self) -> String {
        let test = clipped(self.cause.tests.first().map_or("", |id| id), HEADLINE_WIDTH);
        let Sentence { start, commit, .. } = sentences::headline(self.cause);
        let name = commit.map(|it| it.commit.as_deref().map_or(sentences::UNCOMMITTED, short));
        let verdict = clipped(&(start + name.unwrap_or_default()), SENTENCE_WIDTH);
        let at = sentences::place_of_change(self.cause).map(|it| place(&it.file, it.line));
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
            _ => Omission::Of(format!("{} of the message", counted(others, "line"))),
        };
        Section::new(
            Topic::Failure,
            Omission::of(1, "failure"),
            [Form { lines, omission }].into_iter(),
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
        let (cause, Culprit { summary, landed_as, hunks, .. }) = (self.cause, culprit);
        let merge = landed_as.iter().filter(|_| *landed_as != summary.commit);
        let merge = merge.map(|it| format!("It came in with the merge {}.", escaped(short(it))));
        let sides = escaped(&sentences::sides(cause, culprit));
        let confirmed = format!("{GOOD}{}:{GOOD:#} {sides}", sentences::confirmed(cause));
        let aftermath = sentences::aftermath(cause, culprit);
        let aftermath =
            aftermath.iter().map(|it| format!("{NOTICE}{}{NOTICE:#}", self.sentence(it)));
        let kinds = culprit.changes.iter().map(|change| {
            let place = clipped(change.function.as_ref().unwrap_or(&change.file), NAME_WIDTH);
            format!("It {} in {place}.", clipped(&change.text, SENTENCE_WIDTH))
        });
        let mut sections = vec![
            Section::fixed(Topic::Verdict, merge.chain([confirmed]).collect()),
            self.context(aftermath),
            self.confirmed_packages(),
            Section::list(Topic::Kinds, &[], kinds, SHOWN_SENTENCES, "change description"),
        ];
        if let Some(revert) = sentences::revert(cause, culprit) {
            let (head, whole) = ([format!("{revert}:")], Omission::of(hunks.len(), "hunk"));
            sections.push(Section::new(Topic::Change, whole, hunk::forms(&head, hunks)));
        }
        if let Some(found) = &culprit.divergence {
            let span = |span: &Span| clipped(span.text(), 2 * NAME_WIDTH);
            let lines = divergence::sentences(found).into_iter();
            let lines = lines.map(|sentence| String::from_iter(sentence.iter().map(span)));
            let lines = [String::new()].into_iter().chain(lines).collect();
            sections.push(Section::fixed(Topic::Divergence, lines));
        }
        sections.extend(culprit.submodules.iter().map(|inner| {
            let head = title(&self.sentence(&sentences::submodule(inner)));
            let whole = Omission::of(1, "commit in a submodule");
            Section::new(Topic::Submodules, whole, hunk::forms(&head, &inner.hunks))
        }));
        sections
    }

    fn confirmed_packages(self) -> Section {
        let sentences = packages::sentences(self.cause).join(" ");
        let mut lines =
            Vec::from_iter((!sentences.is_empty()).then(|| clipped(&sentences, NOTE_WIDTH)));
        let command = self.cause.pin_command.iter();
        lines.extend(command.map(|it| format!("Pin it with {PLACE}{}{PLACE:#}", escaped(it))));
        Section::fixed(Topic::Verdict, lines)
    }

    /// The first line of each note comes before the further lines of any.
    fn notes(self) -> Section {
        let notes = &self.cause.notes;
        let count = notes.len().min(SHOWN_NOTES);
        let sizes = (1..=count).map(|shown| (shown, 1));
        let sizes = sizes.chain((2..=SHOWN_NOTE_LINES).map(|max_lines| (count, max_lines)));
        let forms = sizes.filter(|_| count > 0).map(|(shown, max_lines)| {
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
            Form { lines, omission }
        });
        Section::new(Topic::Notes, Omission::of(notes.len(), "note"), forms)
    }

    fn suspect_packages(self) -> Section {
        let rows = packages::rows(self.cause).into_iter().map(|row| {
            let [name, versions, reasons] = row.map(|cell| clipped(&cell, NAME_WIDTH));
            let reasons = (!reasons.is_empty()).then(|| format!("  {FAINT}{reasons}{FAINT:#}"));
            format!("  {STRONG}{name}{STRONG:#} {versions}{}", reasons.unwrap_or_default())
        });
        let head = title(packages::title(self.cause));
        Section::list(Topic::Packages, &head, rows, SHOWN_DIFFERENCES, "package")
    }

    fn needed_tests(self) -> Section {
        let head = notice("Its result depends on these tests, which ran with it:");
        let tests = self.cause.needs_tests.iter();
        let tests = tests.map(|test| format!("  {}", clipped(test, HEADLINE_WIDTH)));
        Section::list(Topic::NeededTests, &head, tests, SHOWN_TESTS, "prerequisite test")
    }

    fn instruction(self, Instruction { line, last_changed_by }: &Instruction) -> Section {
        let forms = [false, true].into_iter().map(|is_in_full| {
            let mut lines = title(sentences::instruction(line)).to_vec();
            lines.extend(lines_of(|out| isolate::write_suspect(line, is_in_full, out)));
            let commit = last_changed_by.iter().map(|it| self.name(it));
            lines.extend(commit.map(|name| format!("That line was last changed by {name}.")));
            let evidence = Omission::Of("the evidence for the instruction".to_owned());
            Form { lines, omission: if is_in_full { Omission::Nothing } else { evidence } }
        });
        Section::new(Topic::Instruction, Omission::of(1, "instruction"), forms)
    }

    fn likely_commits(self) -> Section {
        let commits = self.cause.commits.iter();
        let commits =
            commits.map(|it| format!("{:>3.0}%  {}", it.score * 100.0, self.name(&it.summary)));
        Section::list(Topic::Commits, &title("Likeliest commits"), commits, SHOWN_COMMITS, "commit")
    }

    /// Once experiments have named the lines or the package, a ranking adds nothing to the answer.
    pub(super) fn suspects(self) -> Section {
        let Cause { suspects, culprit, slowdown, .. } = self.cause;
        let lacks_nothing = suspects.is_empty() && (culprit.is_some() || slowdown.is_some());
        let is_answered = sentences::needs_no_suspects(self.cause);
        let with_source = usize::from(culprit.is_none());
        let sizes = [(1, 0)].into_iter().chain((1..=SHOWN_SUSPECTS).map(|top| (top, with_source)));
        let forms = sizes.filter(|_| !is_answered && !lacks_nothing).map(|(top, with_source)| {
            let mut lines = vec![String::new()];
            lines.extend(lines_of(|out| suspects::write(suspects, top, with_source, out)));
            // The ranking itself tells how to get the rest.
            Form { lines, omission: Omission::Nothing }
        });
        Section::new(Topic::Suspects, Omission::of(suspects.len(), "suspect"), forms)
    }

    fn sentence(self, Sentence { start, commit, end }: &Sentence) -> String {
        let name = commit.map(|summary| self.name(summary));
        format!("{}{}{end}", clipped(start, SENTENCE_WIDTH), name.unwrap_or_default())
    }

    fn name(self, summary: &CommitSummary) -> String {
        let Some(commit) = &summary.commit else { return sentences::UNCOMMITTED.to_owned() };
        let culprit = self.cause.culprit.as_ref().filter(|it| it.summary.commit == summary.commit);
        let pull_request = culprit.and_then(|it| it.pull_request);
        let pull_request = pull_request.map_or(String::new(), |n| format!("pull request #{n}, "));
        let age = age::of(self.now.saturating_sub(summary.time.unwrap_or(self.now)));
        let subject = clipped(&summary.subject, SUBJECT_WIDTH);
        format!("{} \"{subject}\" ({pull_request}{age})", escaped(short(commit)))
    }
}

fn untested_callers(culprit: &Culprit) -> Section {
    let head = notice("These also lead to the change, and no test ran them:");
    let caller = |UntestedCaller { function, file, line, .. }: &UntestedCaller| {
        format!("  {}  {}", clipped(function, NAME_WIDTH), place(file, *line))
    };
    let callers = culprit.untested_callers.iter().map(caller);
    Section::list(Topic::Callers, &head, callers, SHOWN_CALLERS, "untested caller")
}

fn next_step(NextStep { advice, command }: NextStep) -> Section {
    let advice = format!("Next, {}:", clipped(&advice, NOTE_WIDTH));
    let command = format!("  {PLACE}{}{PLACE:#}", escaped(&command));
    Section::fixed(Topic::NextStep, vec![String::new(), advice, command])
}

fn title(words: &str) -> [String; 2] {
    [String::new(), format!("{STRONG}{words}{STRONG:#}")]
}

fn notice(words: &str) -> [String; 2] {
    [String::new(), format!("{NOTICE}{words}{NOTICE:#}")]
}

/// Without blank ones at the end.
fn lines_of(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Vec<String> {
    let mut text = Vec::new();
    write(&mut text).expect("a vector takes all that is written");
    String::from_utf8_lossy(&text).trim_end().lines().map(str::to_owned).collect()
}
