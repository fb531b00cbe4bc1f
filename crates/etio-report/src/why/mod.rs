//! The result of `etio why`, as text whose first screen is the answer.

mod age;
pub(crate) mod compact;
pub(crate) mod divergence;
mod hunk;
mod message;
mod notes;
pub(crate) mod packages;
mod progress;
mod screen;
mod sections;
pub(crate) mod sentences;
pub(crate) mod slowdown;
#[cfg(test)]
mod tests;

use std::io::{self, Write};

use etio_core::counted;
use etio_why::{Answer, Cause};

pub use self::notes::put_notes_into_words;
pub use self::progress::{Progress, finding};
use self::sections::Writer;
use crate::suspects::NAME_WIDTH;
use crate::terminal::{NOTICE, PLACE, STRONG, clipped};
use crate::{locate, suspects};

/// For each cause. The first shares them with what stands above it.
const SCREEN_LINES: usize = 39;
const LISTED_CAUSES: usize = 4;
const SHOWN_TESTS: usize = 3;
const HEADLINE_WIDTH: usize = 140;
const SUBJECT_WIDTH: usize = 72;

/// If the reader asks for the `top` suspects, those follow each screen. `now` is in seconds since
/// 1970, for the ages of commits.
pub fn text(answer: &Answer, top: Option<usize>, now: i64, out: &mut dyn Write) -> io::Result<()> {
    let writers = Vec::from_iter(answered_first(answer).map(|cause| Writer { cause, now }));
    let mut lines = head(answer, &writers);
    for (number, writer) in (1..).zip(&writers) {
        if writers.len() > 1 {
            let title = format!("{STRONG}Cause {number} of {}{STRONG:#}", writers.len());
            lines.extend([String::new(), title]);
        }
        let mut sections = writer.sections();
        sections.extend(top.is_none().then(|| writer.suspects()));
        lines.extend(screen::fit(&sections, SCREEN_LINES - lines.len()));
        lines.drain(..).try_for_each(|line| writeln!(out, "{line}"))?;
        if let Some(top) = top {
            writeln!(out)?;
            let Cause { suspects, culprit, .. } = writer.cause;
            suspects::write(suspects, top, usize::from(culprit.is_none()), out)?;
        }
    }
    lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
    if writers.is_empty() && answer.timing.is_none() && answer.stopped_by.is_none() {
        locate::nothing_fails(answer.totals, out)?;
    }
    Ok(())
}

/// Those with a confirmed commit or package, and then the others.
fn answered_first(answer: &Answer) -> impl Iterator<Item = &Cause> {
    let is_answered = |cause: &&Cause| cause.culprit.is_some() || packages::is_confirmed(cause);
    let (answered, others): (Vec<_>, Vec<_>) = answer.failures.iter().partition(is_answered);
    answered.into_iter().chain(others)
}

fn head(answer: &Answer, writers: &[Writer]) -> Vec<String> {
    let style = NOTICE.bold();
    let mut lines =
        Vec::from_iter(sentences::partial(answer).map(|it| format!("{style}{it}{style:#}")));
    lines.extend(sentences::title(answer).map(|title| format!("{STRONG}{title}{STRONG:#}")));
    let scope = answer.timing.iter().flat_map(|timing| slowdown::scope(answer, timing));
    lines.extend(scope.map(|sentence| clipped(&sentence, 3 * NAME_WIDTH)));
    if writers.len() > 1 {
        let listed = (1..=LISTED_CAUSES).zip(writers);
        lines.extend(listed.map(|(number, writer)| format!("  {number}. {}", writer.summary())));
    }
    if let hidden @ 1.. = writers.len().saturating_sub(LISTED_CAUSES) {
        lines.push(format!("  and {}, below", counted(hidden, "more cause")));
    }
    lines
}

fn place(file: &str, line: u32) -> String {
    format!("{PLACE}{}:{line}{PLACE:#}", clipped(file, NAME_WIDTH))
}
