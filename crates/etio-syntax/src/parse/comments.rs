//! Recognises comments that a compiler or a test runner acts on, such as `//go:build`. These count
//! as code.

use std::ops::Range;

use crate::language::Table;

pub(super) struct ActiveComments<'a> {
    source: &'a str,
    table: &'a Table,
    /// The comments right above a line that the table names with `@acts-above`.
    preambles: Vec<Range<usize>>,
    /// The end of the previous comment, if it makes the comments that follow it code too.
    continued_from: Option<usize>,
}

impl<'a> ActiveComments<'a> {
    pub(super) fn new(source: &'a str, table: &'a Table) -> Self {
        let anchors = table.acts_above.iter().flat_map(|pattern| pattern.find_iter(source));
        let mut preambles: Vec<Range<usize>> = Vec::new();
        for end in anchors.map(|anchor| anchor.start()) {
            let from = preambles.last().map_or(0, |last| last.end);
            preambles.push(from + start_of_last_comments(&source[from..end])..end);
        }
        Self { source, table, preambles, continued_from: None }
    }

    /// Whether a comment is code. It must be called for each comment, in the order of the file.
    pub(super) fn acts(&mut self, comment: Range<usize>) -> bool {
        let text = &self.source[comment.clone()];
        let follows = |end: usize| self.source[end..comment.start].trim_start().is_empty();
        let continues = self.continued_from.is_some_and(follows)
            || self.table.acts_onward.iter().any(|pattern| pattern.is_match(text));
        self.continued_from = continues.then_some(comment.end);
        continues
            || comment.start == 0 && text.starts_with("#!")
            || self.ends_in_preamble(comment.end)
            || self.table.acts.iter().any(|pattern| pattern.is_match(text))
    }

    fn ends_in_preamble(&self, end: usize) -> bool {
        let next = self.preambles.get(self.preambles.partition_point(|it| it.end < end));
        next.is_some_and(|it| it.start < end)
    }
}

/// Finds where the run of comments at the end of a text starts. The run has no blank line within it
/// or after it.
fn start_of_last_comments(text: &str) -> usize {
    let mut start = text.len();
    loop {
        let before = text[..start].trim_ascii_end();
        let line = before.rfind('\n').map_or(0, |at| at + 1);
        let comment = if before[line..].trim_ascii_start().starts_with("//") {
            Some(line)
        } else {
            before.strip_suffix("*/").and_then(|open| open.rfind("/*"))
        };
        match comment.filter(|_| text[before.len()..start].matches('\n').count() < 2) {
            Some(comment) => start = comment,
            None => return start,
        }
    }
}
