//! The hunks of a culprit, as small diffs.

use anstyle::Style;
use etio_core::counted;
use etio_why::Hunk;

use super::clipping::clipped_place;
use super::screen::{Layout, Omission};
use crate::suspects::{NAME_WIDTH, SOURCE_WIDTH};
use crate::terminal::{BAD, FAINT, GOOD, clipped};

const MAX_HUNKS: usize = 6;
/// The removed lines and the added lines of a hunk each get between this many and `MAX_LINES`.
const FEW_LINES: usize = 4;
const MAX_LINES: usize = 24;
/// This many characters of a long line are shown before its first edited character.
const LEADING_CHARACTERS: usize = 40;

/// The ways to show the hunks below `head`, from the shortest to the fullest. Spare room goes to
/// more hunks first, then to more lines of each, and last to the lines around them.
pub(super) fn layouts<'h>(
    head: &'h [String],
    hunks: &'h [Hunk],
) -> impl Iterator<Item = Layout> + 'h {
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
        Layout {
            lines,
            omission: if is_cut { Omission::CountedInPlace } else { Omission::Nothing },
        }
    })
}

pub(super) fn changed_lines(hunks: &[Hunk]) -> usize {
    hunks.iter().map(|hunk| hunk.removed.len() + hunk.added.len()).sum()
}

fn diff(hunk: &Hunk, max_lines: usize, has_context: bool) -> Vec<String> {
    let context = |lines: &[String]| match has_context {
        true => marked_lines(lines, ' ', FAINT, max_lines, 0),
        false => Vec::new(),
    };
    let after_count =
        hunk.after.iter().rposition(|line| !line.trim().is_empty()).map_or(0, |last| last + 1);
    let column = first_column(hunk);
    let parts = [
        vec![String::new(), title(hunk)],
        context(&hunk.before),
        marked_lines(&hunk.removed, '-', BAD, max_lines, column),
        marked_lines(&hunk.added, '+', GOOD, max_lines, column),
        context(&hunk.after[..after_count]),
    ];
    parts.concat()
}

fn title(hunk: &Hunk) -> String {
    let mut title = format!("  {}", clipped_place(&hunk.file, hunk.line));
    if let Some(function) = &hunk.function {
        title += &format!(", in {}", clipped(function, NAME_WIDTH));
    }
    if let Some(change) = &hunk.file_change {
        title += &format!(", file {}", clipped(change, NAME_WIDTH));
    }
    let now = hunk.working_tree.as_ref();
    if let Some(now) = now.filter(|it| (&it.file, it.line) != (&hunk.file, hunk.line)) {
        title += &format!(" (now {})", clipped_place(&now.file, now.line));
    }
    title
}

/// The column from which the first removed line and the first added line are shown. It is above 0
/// if the edit is so far to the right that clipping would hide it.
pub(super) fn first_column(hunk: &Hunk) -> usize {
    let Some((old, new)) = hunk.removed.first().zip(hunk.added.first()) else { return 0 };
    let shared = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
    if shared + LEADING_CHARACTERS > SOURCE_WIDTH && old != new {
        shared - LEADING_CHARACTERS
    } else {
        0
    }
}

pub(super) fn from_column(line: &str, column: usize) -> String {
    let mark = if column > 0 { "..." } else { "" };
    mark.chars().chain(line.chars().skip(column)).collect()
}

fn marked_lines(
    texts: &[String],
    mark: char,
    style: Style,
    max: usize,
    column: usize,
) -> Vec<String> {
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
