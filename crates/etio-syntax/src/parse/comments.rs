//! Comments that a compiler or a test runner acts on, such as `//go:build`. They are code.

use std::ops::Range;

use crate::language::Table;

pub(super) struct ActiveComments<'a> {
    source: &'a str,
    table: &'a Table,
    /// The lines right above a line that the table names with `@acts-above`.
    preambles: Vec<Range<usize>>,
    /// Where the last comment ends, if those that follow it act too.
    continued_from: Option<usize>,
}

impl<'a> ActiveComments<'a> {
    pub(super) fn new(source: &'a str, table: &'a Table) -> Self {
        let anchors = table.acts_above.iter().flat_map(|line| source.match_indices(line));
        let mut preambles: Vec<Range<usize>> = Vec::new();
        for (end, _) in anchors {
            let from = preambles.last().map_or(0, |last| last.end);
            let lines = source[from..end].split_inclusive('\n').rev();
            let comments = lines.take_while(|line| line.trim_start().starts_with("//"));
            preambles.push(end - comments.map(str::len).sum::<usize>()..end);
        }
        Self { source, table, preambles, continued_from: None }
    }

    /// Comments must come in the order of the file.
    pub(super) fn acts(&mut self, comment: Range<usize>) -> bool {
        let text = &self.source[comment.clone()];
        let follows = |end: usize| self.source[end..comment.start].trim_start().is_empty();
        let goes_on = self.continued_from.is_some_and(follows)
            || self.table.acts_onward.iter().any(|pattern| pattern.is_match(text));
        self.continued_from = goes_on.then_some(comment.end);
        goes_on
            || self.ends_in_preamble(comment.end)
            || self.table.acts.iter().any(|pattern| pattern.is_match(text))
    }

    fn ends_in_preamble(&self, end: usize) -> bool {
        let next = self.preambles.get(self.preambles.partition_point(|it| it.end < end));
        // A block comment ends one line ending before the lines that were found.
        next.is_some_and(|it| {
            it.start <= end || matches!(&self.source[end..it.start], "\n" | "\r\n")
        })
    }
}
