//! The result of `etio why`, as text.

mod age;
pub(crate) mod divergence;
mod hunk;
mod notes;
pub(crate) mod packages;
mod progress;
pub(crate) mod sentences;
pub(crate) mod slowdown;

use std::io::{self, Write};

use etio_core::counted;
use etio_why::{
    Answer, Cause, CommitSummary, Culprit, Instruction, RevertPatch, UntestedCaller, Verdict,
};

pub use self::notes::put_notes_into_words;
pub use self::progress::{Progress, finding};
use self::sentences::Sentence;
use crate::page::Span;
use crate::terminal::{
    BAD, FAINT, GOOD, NOTICE, PLACE, STRONG, clipped, escaped, escaped_lines, short,
};
use crate::{isolate, locate, suspects};

const SHOWN_TESTS: usize = 3;
const SHOWN_HUNKS: usize = 6;
const SHOWN_DIFFERENCES: usize = 12;
const SHOWN_COMMITS: usize = 3;
const SHOWN_CALLERS: usize = 5;
const HEADLINE_WIDTH: usize = 140;
const SENTENCE_WIDTH: usize = 180;
const SUBJECT_WIDTH: usize = 72;

/// `now` is in seconds since 1970, for the ages of commits.
pub fn text(answer: &Answer, top: usize, now: i64, out: &mut dyn Write) -> io::Result<()> {
    let causes = &answer.failures;
    let tests = counted(causes.iter().map(|cause| cause.tests.len()).sum(), "failing test");
    if let Some(partial) = sentences::partial(answer) {
        writeln!(out, "{style}{partial}{style:#}", style = NOTICE.bold())?;
    }
    match (&answer.timing, causes.len()) {
        (Some(timing), _) => {
            writeln!(out, "{STRONG}{}{STRONG:#}", slowdown::title(answer, timing))?;
            for sentence in slowdown::scope(answer, timing) {
                writeln!(out, "{}", escaped(&sentence))?;
            }
        }
        (None, 0) if answer.stopped_by.is_some() => return Ok(()),
        (None, 0) => return locate::nothing_fails(answer.totals, out),
        (None, 1) => writeln!(out, "{STRONG}{tests}, one cause{STRONG:#}")?,
        (None, many) => writeln!(out, "{STRONG}{tests}, {many} causes{STRONG:#}")?,
    }
    for (number, cause) in (1..).zip(causes) {
        if causes.len() > 1 {
            writeln!(out, "\n{STRONG}Cause {number} of {}{STRONG:#}", causes.len())?;
        }
        Printer { cause, now, out }.write(top)?;
    }
    Ok(())
}

struct Printer<'a> {
    cause: &'a Cause,
    now: i64,
    out: &'a mut dyn Write,
}

impl Printer<'_> {
    fn write(&mut self, top: usize) -> io::Result<()> {
        let cause = self.cause;
        self.tests()?;
        writeln!(self.out)?;
        self.verdict()?;
        if cause.culprit.as_ref().is_some_and(|it| !it.hunks.is_empty()) && !cause.notes.is_empty()
        {
            writeln!(self.out)?;
        }
        for note in &cause.notes {
            writeln!(self.out, "{}", escaped_lines(note))?;
        }
        self.suspect_packages()?;
        self.needed_tests()?;
        self.untested_callers()?;
        self.instructions()?;
        if cause.verdict == Verdict::Unconfirmed {
            self.likely_commits()?;
        }
        let is_answered = cause.culprit.is_some() || cause.slowdown.is_some();
        if is_answered && cause.suspects.is_empty() || packages::is_confirmed(cause) {
            return Ok(());
        }
        writeln!(self.out)?;
        suspects::write(&cause.suspects, top, usize::from(cause.culprit.is_none()), self.out)
    }

    fn tests(&mut self) -> io::Result<()> {
        let Cause { tests, failure, .. } = self.cause;
        for (index, test) in tests.iter().enumerate().take(SHOWN_TESTS) {
            writeln!(self.out, "  {BAD}{}{BAD:#}", clipped(test, HEADLINE_WIDTH))?;
            if index == 0 {
                let place = (failure.place.as_ref())
                    .map_or(String::new(), |at| format!(" ({}:{})", escaped(&at.file), at.line));
                let headline = clipped(&failure.headline(), HEADLINE_WIDTH);
                writeln!(self.out, "    {FAINT}{headline}{place}{FAINT:#}")?;
            }
        }
        self.more(tests.len(), SHOWN_TESTS)
    }

    fn verdict(&mut self) -> io::Result<()> {
        let headline = self.sentence(&sentences::headline(self.cause));
        match self.cause.culprit {
            Some(_) => writeln!(self.out, "{STRONG}{headline}{STRONG:#}")?,
            None => writeln!(self.out, "{style}{headline}.{style:#}", style = NOTICE.bold())?,
        }
        for sentence in sentences::context(self.cause) {
            writeln!(self.out, "{}", self.sentence(&sentence))?;
        }
        match &self.cause.culprit {
            Some(culprit) => self.culprit(culprit),
            None => self.confirmed_packages(),
        }
    }

    fn sentence(&self, Sentence { start, commit, end }: &Sentence) -> String {
        let name = commit.map(|summary| {
            let culprit =
                self.cause.culprit.as_ref().filter(|it| it.summary.commit == summary.commit);
            self.name(summary, culprit.and_then(|it| it.pull_request))
        });
        format!("{}{}{end}", clipped(start, SENTENCE_WIDTH), name.unwrap_or_default())
    }

    fn culprit(&mut self, culprit: &Culprit) -> io::Result<()> {
        let Culprit { summary, landed_as, hunks, .. } = culprit;
        if let Some(merge) = landed_as.as_ref().filter(|_| *landed_as != summary.commit) {
            writeln!(self.out, "It came in with the merge {}.", escaped(short(merge)))?;
        }
        let (confirmed, sides) =
            (sentences::confirmed(self.cause), sentences::sides(self.cause, culprit));
        writeln!(self.out, "{GOOD}{confirmed}:{GOOD:#} {}", escaped(&sides))?;
        for sentence in sentences::aftermath(self.cause, culprit) {
            writeln!(self.out, "{NOTICE}{}{NOTICE:#}", self.sentence(&sentence))?;
        }
        self.confirmed_packages()?;
        for change in &culprit.changes {
            let place = escaped(change.function.as_ref().unwrap_or(&change.file));
            writeln!(self.out, "It {} in {place}.", escaped(&change.text))?;
        }
        let Some(undoing) = sentences::undoing(self.cause, culprit) else { return Ok(()) };
        writeln!(self.out, "{undoing}:")?;
        for hunk in hunks.iter().take(SHOWN_HUNKS) {
            hunk::write(hunk, self.out)?;
        }
        if hunks.len() > SHOWN_HUNKS {
            writeln!(self.out, "\n  and {} more, in --format json", hunks.len() - SHOWN_HUNKS)?;
        }
        if let Some(divergence) = &culprit.divergence {
            writeln!(self.out)?;
            for sentence in divergence::sentences(divergence) {
                writeln!(
                    self.out,
                    "{}",
                    escaped(&String::from_iter(sentence.iter().map(Span::text)))
                )?;
            }
        }
        for inner in &culprit.submodules {
            writeln!(
                self.out,
                "\n{STRONG}{}{STRONG:#}",
                self.sentence(&sentences::submodule(inner))
            )?;
            for hunk in inner.hunks.iter().take(SHOWN_HUNKS) {
                hunk::write(hunk, self.out)?;
            }
            self.more(inner.hunks.len(), SHOWN_HUNKS)?;
        }
        if let Some(patch @ RevertPatch { file: Some(file), .. }) = &culprit.patch {
            writeln!(self.out, "\nThis patch reverts the change, {}:", sentences::harm(patch))?;
            writeln!(self.out, "  {PLACE}{}{PLACE:#}", escaped(file))?;
        }
        Ok(())
    }

    fn confirmed_packages(&mut self) -> io::Result<()> {
        let sentences = packages::sentences(self.cause);
        if !sentences.is_empty() {
            writeln!(self.out, "{}", escaped(&sentences.join(" ")))?;
        }
        let Some(command) = &self.cause.pin_command else { return Ok(()) };
        writeln!(self.out, "Pin it with {PLACE}{}{PLACE:#}", escaped(command))
    }

    fn suspect_packages(&mut self) -> io::Result<()> {
        let rows = packages::rows(self.cause);
        if !rows.is_empty() {
            writeln!(self.out, "\n{STRONG}{}{STRONG:#}", packages::title(self.cause))?;
        }
        for [name, versions, reasons] in rows.iter().take(SHOWN_DIFFERENCES) {
            write!(self.out, "  {STRONG}{}{STRONG:#} {}", escaped(name), escaped(versions))?;
            if !reasons.is_empty() {
                write!(self.out, "  {FAINT}{reasons}{FAINT:#}")?;
            }
            writeln!(self.out)?;
        }
        self.more(rows.len(), SHOWN_DIFFERENCES)
    }

    fn needed_tests(&mut self) -> io::Result<()> {
        let needed = &self.cause.needs_tests;
        if !needed.is_empty() {
            writeln!(
                self.out,
                "\n{NOTICE}Its result depends on these tests, which ran with it:{NOTICE:#}"
            )?;
        }
        for test in needed.iter().take(SHOWN_TESTS) {
            writeln!(self.out, "  {}", clipped(test, HEADLINE_WIDTH))?;
        }
        self.more(needed.len(), SHOWN_TESTS)
    }

    fn untested_callers(&mut self) -> io::Result<()> {
        let callers = self.cause.culprit.as_ref().map_or(&[][..], |it| &it.untested_callers);
        if !callers.is_empty() {
            writeln!(
                self.out,
                "\n{NOTICE}These also lead to the change, and no test ran them:{NOTICE:#}"
            )?;
        }
        for UntestedCaller { function, file, line, .. } in callers.iter().take(SHOWN_CALLERS) {
            writeln!(
                self.out,
                "  {}  {PLACE}{}:{line}{PLACE:#}",
                escaped(function),
                escaped(file)
            )?;
        }
        self.more(callers.len(), SHOWN_CALLERS)
    }

    fn instructions(&mut self) -> io::Result<()> {
        let Some(Instruction { line, last_changed_by }) = self.cause.instructions.first() else {
            return Ok(());
        };
        writeln!(self.out, "\n{STRONG}{}{STRONG:#}", sentences::instruction(line))?;
        isolate::write_suspect(line, true, self.out)?;
        let Some(commit) = last_changed_by else { return Ok(()) };
        writeln!(self.out, "That line was last changed by {}.", self.name(commit, None))
    }

    fn more(&mut self, all: usize, shown: usize) -> io::Result<()> {
        if all > shown {
            writeln!(self.out, "  and {} more", all - shown)?;
        }
        Ok(())
    }

    fn likely_commits(&mut self) -> io::Result<()> {
        if !self.cause.commits.is_empty() {
            writeln!(self.out, "\n{STRONG}Likeliest commits{STRONG:#}")?;
        }
        for ranked in self.cause.commits.iter().take(SHOWN_COMMITS) {
            writeln!(
                self.out,
                "{:>3.0}%  {}",
                ranked.score * 100.0,
                self.name(&ranked.summary, None)
            )?;
        }
        Ok(())
    }

    fn name(&self, summary: &CommitSummary, pull_request: Option<u64>) -> String {
        let Some(commit) = &summary.commit else { return "your uncommitted changes".to_owned() };
        let pull_request = pull_request.map_or(String::new(), |n| format!("pull request #{n}, "));
        let age = age::of(self.now.saturating_sub(summary.time.unwrap_or(self.now)));
        let subject = clipped(&summary.subject, SUBJECT_WIDTH);
        format!("{} \"{subject}\" ({pull_request}{age})", escaped(short(commit)))
    }
}
