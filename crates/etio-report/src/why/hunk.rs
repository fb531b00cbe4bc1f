//! The hunks of a culprit, as small diffs.

use anstyle::Style;
use etio_core::counted;
use etio_why::Hunk;

use super::screen::{Form, Omission};
use super::{NAME_WIDTH, place};
use crate::suspects::SOURCE_WIDTH;
use crate::terminal::{BAD, FAINT, GOOD, clipped};

const MAX_HUNKS: usize = 6;
/// Of each side of a hunk.
const FEW_LINES: usize = 4;
const MAX_LINES: usize = 24;
/// So much of a long line is shown before the place where it was edited.
const LEAD: usize = 40;

/// From the shortest to the fullest. More hunks are worth more than more lines of each.
pub(super) fn forms<'h>(head: &'h [String], hunks: &'h [Hunk]) -> impl Iterator<Item = Form> + 'h {
    let count = hunks.len().min(MAX_HUNKS);
    let fewer_hunks = (1..=count).map(|shown| (shown, FEW_LINES, false));
    let more_lines = (FEW_LINES..=MAX_LINES).map(move |lines| (count, lines, false));
    let sizes = [(1, 2, false)].into_iter().chain(fewer_hunks).chain(more_lines);
    sizes.chain([(count, MAX_LINES, true)]).map(move |(shown, max_lines, has_context)| {
        let (shown, hidden) = hunks.split_at(shown.min(hunks.len()));
        let mut lines = head.to_vec();
        lines.extend(shown.iter().flat_map(|hunk| diff(hunk, max_lines, has_context)));
        if !hidden.is_empty() {
            let changed = counted(changed_lines(hidden), "changed line");
            lines.push(format!("  and {}, with {changed}", counted(hidden.len(), "more hunk")));
        }
        let is_long = |it: &Hunk| it.removed.len().max(it.added.len()) > max_lines + 1;
        let is_cut = !hidden.is_empty() || shown.iter().any(is_long);
        Form { lines, omission: if is_cut { Omission::Counted } else { Omission::Nothing } }
    })
}

pub(super) fn changed_lines(hunks: &[Hunk]) -> usize {
    hunks.iter().map(|hunk| hunk.removed.len() + hunk.added.len()).sum()
}

fn diff(hunk: &Hunk, max_lines: usize, has_context: bool) -> Vec<String> {
    let context = |lines: &[String]| match has_context {
        true => side(lines, ' ', FAINT, max_lines, 0),
        false => Vec::new(),
    };
    let after =
        hunk.after.iter().rposition(|line| !line.trim().is_empty()).map_or(0, |last| last + 1);
    let column = first_column(hunk);
    let parts = [
        vec![String::new(), title(hunk)],
        context(&hunk.before),
        side(&hunk.removed, '-', BAD, max_lines, column),
        side(&hunk.added, '+', GOOD, max_lines, column),
        context(&hunk.after[..after]),
    ];
    parts.concat()
}

fn title(hunk: &Hunk) -> String {
    let mut title = format!("  {}", place(&hunk.file, hunk.line));
    if let Some(function) = &hunk.function {
        title += &format!(", in {}", clipped(function, NAME_WIDTH));
    }
    if let Some(change) = &hunk.file_change {
        title += &format!(", file {}", clipped(change, NAME_WIDTH));
    }
    let today = hunk.working_tree.as_ref();
    if let Some(today) = today.filter(|it| (&it.file, it.line) != (&hunk.file, hunk.line)) {
        title += &format!(" (now {})", place(&today.file, today.line));
    }
    title
}

/// From where the first line of each side is shown, so that an edit far to the right is seen.
pub(super) fn first_column(hunk: &Hunk) -> usize {
    let Some((old, new)) = hunk.removed.first().zip(hunk.added.first()) else { return 0 };
    let shared = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
    if shared + LEAD > SOURCE_WIDTH && old != new { shared - LEAD } else { 0 }
}

pub(super) fn from_column(line: &str, column: usize) -> String {
    let mark = if column > 0 { "..." } else { "" };
    mark.chars().chain(line.chars().skip(column)).collect()
}

fn side(texts: &[String], mark: char, style: Style, max: usize, column: usize) -> Vec<String> {
    let shown = if texts.len() > max + 1 { max } else { texts.len() };
    let line = |(number, text): (usize, &String)| {
        let text = from_column(text, if number == 0 { column } else { 0 });
        let line = format!("    {mark} {}", clipped(&text, SOURCE_WIDTH));
        format!("{style}{}{style:#}", line.trim_end())
    };
    let mut lines = Vec::from_iter(texts[..shown].iter().enumerate().map(line));
    if let hidden @ 1.. = texts.len() - shown {
        lines.push(format!("{style}    {mark}{style:#} {FAINT}... {hidden} more lines{FAINT:#}"));
    }
    lines
}
