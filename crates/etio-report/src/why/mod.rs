//! The result of `etio why`, as text whose first screen is the answer.
//!
//! The wording is in `sentences`, `notes`, `packages`, `slowdown` and `divergence`, which the other
//! formats use too. `sections` arranges it for a terminal, and `screen` fits it into one screen.

mod age;
mod clipping;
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
pub use self::progress::{Progress, update_line};
use self::sections::CauseText;
use crate::suspects::NAME_WIDTH;
use crate::terminal::{NOTICE, STRONG, clipped};
use crate::{locate, suspects};

/// The height of the text of one cause. The first cause shares it with the header of the answer.
const SCREEN_LINES: usize = 39;
/// The header lists this many causes.
const LISTED_CAUSES: usize = 4;

/// Writes one screen for each cause. With `top`, that many suspects follow each screen. `now` is in
/// seconds since 1970, and gives the commits their ages.
pub fn text(answer: &Answer, top: Option<usize>, now: i64, out: &mut dyn Write) -> io::Result<()> {
    let causes = Vec::from_iter(confirmed_first(answer).map(|cause| CauseText { cause, now }));
    let mut lines = header(answer, &causes);
    for (number, text) in (1..).zip(&causes) {
        if causes.len() > 1 {
            let title = format!("{STRONG}Cause {number} of {}{STRONG:#}", causes.len());
            lines.extend([String::new(), title]);
        }
        let mut sections = text.sections();
        sections.extend(top.is_none().then(|| text.suspects()));
        lines.extend(screen::fit(&sections, SCREEN_LINES - lines.len()));
        lines.drain(..).try_for_each(|line| writeln!(out, "{line}"))?;
        if let Some(top) = top {
            writeln!(out)?;
            let Cause { suspects, culprit, .. } = text.cause;
            suspects::write(suspects, top, usize::from(culprit.is_none()), out)?;
        }
    }
    lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
    if causes.is_empty() && answer.timing.is_none() && answer.stopped_by.is_none() {
        locate::nothing_fails(answer.totals, out)?;
    }
    Ok(())
}

/// The causes with a confirmed commit or package, and then the others.
fn confirmed_first(answer: &Answer) -> impl Iterator<Item = &Cause> {
    let is_confirmed = |cause: &&Cause| cause.culprit.is_some() || packages::is_confirmed(cause);
    let (confirmed, others): (Vec<_>, Vec<_>) = answer.failures.iter().partition(is_confirmed);
    confirmed.into_iter().chain(others)
}

/// The lines above the first cause.
fn header(answer: &Answer, causes: &[CauseText]) -> Vec<String> {
    let style = NOTICE.bold();
    let mut lines =
        Vec::from_iter(sentences::partial(answer).map(|it| format!("{style}{it}{style:#}")));
    lines.extend(sentences::title(answer).map(|title| format!("{STRONG}{title}{STRONG:#}")));
    let scope = answer.timing.iter().flat_map(|timing| slowdown::scope(answer, timing));
    lines.extend(scope.map(|sentence| clipped(&sentence, 3 * NAME_WIDTH)));
    if causes.len() > 1 {
        let listed = (1..=LISTED_CAUSES).zip(causes);
        lines.extend(listed.map(|(number, text)| format!("  {number}. {}", text.summary())));
    }
    if let hidden @ 1.. = causes.len().saturating_sub(LISTED_CAUSES) {
        lines.push(format!("  and {}, below", counted(hidden, "more cause")));
    }
    lines
}
