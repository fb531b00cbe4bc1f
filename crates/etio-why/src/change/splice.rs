//! Replacements of byte ranges, which turn a file's new text back into its old text.

use std::ops::Range;

use etio_text::{Hunk, LineDiff};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Splice {
    /// The bytes of the new text that are replaced by `text`.
    pub(super) new: Range<usize>,
    /// Where `text` comes from in the old text. This orders several splices at the same position.
    pub(super) old: Range<usize>,
    pub(super) text: Vec<u8>,
}

impl Splice {
    /// Whether the two overlap in the new text, or border on each other.
    pub(super) fn touches(&self, other: &Self) -> bool {
        self.new.start <= other.new.end && other.new.start <= self.new.end
    }
}

/// A text and where its lines start. Lines count from 0.
pub(super) struct Lines<'t> {
    text: &'t [u8],
    starts: Vec<usize>,
}

impl<'t> Lines<'t> {
    pub(super) fn of(text: &'t [u8]) -> Self {
        let ends = text.iter().enumerate().filter(|&(_, &byte)| byte == b'\n');
        Self {
            text,
            starts: [0].into_iter().chain(ends.map(|(position, _)| position + 1)).collect(),
        }
    }

    fn line_of(&self, byte: usize) -> usize {
        self.starts.partition_point(|&start| start <= byte) - 1
    }

    /// The lines that contain these bytes. An empty range at the start of a line is in none.
    pub(super) fn holding(&self, bytes: &Range<usize>) -> Range<usize> {
        let last = self.line_of(bytes.end);
        self.line_of(bytes.start)..last + usize::from(self.starts[last] < bytes.end)
    }

    pub(super) fn bytes(&self, lines: &Range<usize>) -> Range<usize> {
        let start = |line: usize| self.starts.get(line).copied().unwrap_or(self.text.len());
        start(lines.start)..start(lines.end)
    }

    /// The lines that the splice changes. Text without a final line break also changes the next
    /// line.
    pub(super) fn changed_by(&self, splice: &Splice) -> Range<usize> {
        let lines = self.holding(&splice.new);
        let is_whole = self.bytes(&lines) == splice.new
            && splice.text.last().is_none_or(|&byte| byte == b'\n');
        if is_whole { lines } else { lines.start..self.line_of(splice.new.end) + 1 }
    }
}

pub(super) fn in_order<'s>(splices: impl IntoIterator<Item = &'s Splice>) -> Vec<&'s Splice> {
    let mut splices = Vec::from_iter(splices);
    splices.sort_by_key(|it| (it.new.start, it.new.end, it.old.start));
    splices
}

/// Applies ordered splices to a range of the new text. `None` if two splices overlap.
pub(super) fn apply(new: &[u8], stretch: Range<usize>, splices: &[&Splice]) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    let mut copied = stretch.start;
    for splice in splices {
        text.extend_from_slice(new.get(copied..splice.new.start)?);
        text.extend_from_slice(&splice.text);
        copied = splice.new.end;
    }
    text.extend_from_slice(new.get(copied..stretch.end)?);
    Some(text)
}

/// The hunks from the reverted text to the new text. No hunk spans two distant splices, which can
/// happen in a plain line diff when it matches the braces of unrelated functions.
pub(super) fn hunks(new: &[u8], splices: &[&Splice]) -> Vec<Hunk> {
    let lines = Lines::of(new);
    let mut regions: Vec<(Range<usize>, Vec<&Splice>)> = Vec::new();
    for &splice in splices {
        let changed = lines.changed_by(splice);
        match regions.last_mut().filter(|(region, _)| changed.start <= region.end) {
            Some((region, members)) => {
                region.end = region.end.max(changed.end);
                members.push(splice);
            }
            None => regions.push((changed, vec![splice])),
        }
    }
    let mut hunks = Vec::new();
    let mut old_start = 0;
    let mut new_end = 0;
    for (region, members) in regions {
        let bytes = lines.bytes(&region);
        let reverted = apply(new, bytes.clone(), &members).unwrap_or_default();
        let diff = LineDiff::new(&reverted, &new[bytes]);
        old_start += region.start - new_end;
        hunks.extend(diff.hunks().iter().map(|Hunk { old, new }| Hunk {
            old: old_start + old.start..old_start + old.end,
            new: region.start + new.start..region.start + new.end,
        }));
        old_start += diff.old_lines().len();
        new_end = region.start + diff.new_lines().len();
    }
    hunks
}

pub(super) fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Replaces the indentation `from` by `to` in every line but the first.
pub(super) fn reindent(text: &str, from: &str, to: &str) -> String {
    let mut lines = text.split_inclusive('\n');
    let mut result = lines.next().unwrap_or_default().to_owned();
    for line in lines {
        let is_blank = line.ends_with('\n') && line.trim().is_empty();
        match line.strip_prefix(from).filter(|_| !is_blank) {
            Some(rest) => result.extend([to, rest]),
            None => result.push_str(line),
        }
    }
    result
}

/// Shifts whole lines so that the first has the indentation `to`.
pub(super) fn indent_lines(lines: &str, to: &str) -> String {
    let from = indentation(lines);
    [to, &reindent(&lines[from.len()..], from, to)].concat()
}
