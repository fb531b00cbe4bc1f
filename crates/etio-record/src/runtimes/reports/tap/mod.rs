//! Finds TAP, versions 12 to 14, in the output of a command.

mod diagnostics;
mod line;
mod stream;
mod tape;
#[cfg(test)]
mod tests;

use std::iter::Peekable;
use std::str::Lines;

use self::diagnostics::NamedComments;
use self::line::TapLine;
use self::stream::Stream;
use self::tape::TapeTests;
use super::listing::{Format, Listing};

/// A comment that begins with one of these is a summary, and not part of the last test's message.
const SUMMARY_PREFIXES: [&str; 5] = ["Subtest", "tests ", "Tests:", "failed ", "Looks like "];

/// Returns `None` if the output is not TAP. If TAP `is_expected`, numbered tests are enough without
/// a plan.
pub(super) fn read(printed: &str, is_expected: bool) -> Option<Listing> {
    if !printed.contains("ok") {
        return None;
    }
    let mut parser = Parser::default();
    let mut lines = printed.trim_start_matches('\u{feff}').lines().peekable();
    while let Some(line) = lines.next() {
        parser.take(line, &mut lines);
    }
    parser.begin_stream();
    let Parser { mut streams, mut named_comments, .. } = parser;
    if !streams.iter().any(|it| it.is_declared() || is_expected && it.has_numbers()) {
        return None;
    }
    let has_crashed = |stream: &Stream| stream.file.is_some() && stream.has_bad_exit;
    streams.retain(|it| it.is_declared() || it.has_numbers() || has_crashed(it));
    let read_problem = |stream: &Stream| {
        let source = stream.file.unwrap_or("the command");
        Some(format!("the TAP of {source} {}", stream.read_problem()?))
    };
    let read_problems = streams.iter().filter_map(read_problem).collect();
    let entries = streams.into_iter().flat_map(|it| it.into_entries(&mut named_comments));
    Some(Listing::new(Format::Tap, entries.collect(), read_problems))
}

#[derive(Default)]
struct Parser<'t> {
    streams: Vec<Stream<'t>>,
    current: Stream<'t>,
    named_comments: NamedComments<'t>,
    /// Whether a comment here would be about the last test.
    is_after_test: bool,
}

impl<'t> Parser<'t> {
    fn begin_stream(&mut self) {
        self.streams.push(std::mem::take(&mut self.current));
        self.is_after_test = false;
    }

    fn take(&mut self, line: &'t str, rest: &mut Peekable<Lines<'t>>) {
        let indent = indent_of(line);
        match TapLine::of(line.trim(), indent > 0) {
            // If a global tape runs tests that import another copy, it repeats this before the plan.
            TapLine::Version if self.current.tape.is_some() && rest.peek() == Some(&"") => {}
            TapLine::Version => {
                if !self.current.is_empty() {
                    self.begin_stream();
                }
                self.current.has_version = true;
                // tape begins with the name of its first test, and prints the plan last.
                self.current.tape =
                    rest.peek().is_some_and(|next| next.starts_with("# ")).then(TapeTests::default);
            }
            TapLine::Header(file) => {
                self.begin_stream();
                self.current.file = Some(file);
            }
            TapLine::Plan(count) => {
                if self.current.plan.is_some() {
                    self.begin_stream();
                }
                self.current.plan = Some(count);
                if self.current.last().is_none() {
                    self.current.tape = None;
                }
                self.is_after_test = false;
            }
            TapLine::TestPoint(point) if indent == 0 && self.current.is_noise(&point) => {}
            TapLine::TestPoint(point) => {
                if indent == 0 && self.current.is_over_at(&point) {
                    self.begin_stream();
                }
                let is_nested = |next: &&str| indent_of(next) > indent || next.trim() == "}";
                let has_braces = line.trim_end().ends_with(" {")
                    && rest.peek().is_some_and(|next| is_nested(next) && next.trim() != "---");
                self.current.add(point, indent, has_braces);
                self.is_after_test = !has_braces;
                let block = take_block(rest, indent);
                if let Some(test) = self.current.last().filter(|_| !has_braces) {
                    test.block = block;
                }
            }
            TapLine::Comment(comment) => {
                self.named_comments.take(comment);
                let is_heading = indent == 0 && self.current.take_heading(comment.trim());
                self.is_after_test &= !is_heading
                    && !SUMMARY_PREFIXES.iter().any(|it| comment.trim().starts_with(it));
                if let Some(test) = self.current.last().filter(|_| self.is_after_test) {
                    test.comments.push(comment);
                }
            }
            TapLine::ClosingBrace => self.current.close_brace(indent),
            TapLine::BailOut(reason) => self.current.bail_out = Some(reason),
            TapLine::BadExit => self.current.has_bad_exit = true,
            TapLine::Other => {}
        }
    }
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// Takes the lines of the YAML block after a test, if there is one. They may look like any other
/// TAP line.
fn take_block<'t>(lines: &mut Peekable<Lines<'t>>, test_indent: usize) -> Vec<&'t str> {
    let is_opening = |line: &&str| line.trim() == "---" && indent_of(line) > test_indent;
    let Some(indent) = lines.next_if(is_opening).map(indent_of) else { return Vec::new() };
    let mut block = Vec::new();
    while let Some(line) = lines.next_if(|it| indent_of(it) >= indent || it.trim().is_empty()) {
        match line.get(indent..).unwrap_or_default().trim_end() {
            "..." => break,
            inner => block.push(inner),
        }
    }
    // tape indents the keys further than the `---`.
    let margin = block.iter().filter(|it| !it.is_empty()).map(|it| indent_of(it)).min();
    block.into_iter().map(|line| line.get(margin.unwrap_or(0)..).unwrap_or_default()).collect()
}
