//! Syntax information for selected lines of a file: which are comments or imports, and which
//! function they are in.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use etio_syntax::{Kind, Language, Tree};

/// How a comment begins in files without a grammar, such as scripts, build files and settings.
const COMMENT_MARKS: [&str; 5] = ["# ", "//", "/*", "* ", "dnl "];

pub(crate) fn looks_like_a_comment(line: &[u8]) -> bool {
    COMMENT_MARKS.iter().any(|mark| line.trim_ascii_start().starts_with(mark.as_bytes()))
}

/// A partly parsed file. A fix touches little of a file, so only the top-level declarations around
/// the wanted lines are parsed. Lines count from 0.
pub(crate) struct Outline<'a> {
    lines: Vec<&'a [u8]>,
    /// Each parsed range of lines, with its tree.
    windows: Vec<(Range<usize>, Tree)>,
}

impl<'a> Outline<'a> {
    /// Parses the declarations around the `wanted` lines, which must be sorted.
    pub(crate) fn of(path: &Path, text: &'a [u8], wanted: impl IntoIterator<Item = usize>) -> Self {
        let mut outline = Self { lines: etio_text::lines(text).collect(), windows: Vec::new() };
        let Some(language) = Language::of_path(&path.to_string_lossy()) else { return outline };
        let count = outline.lines.len();
        // PHP is plain text until its opening tag, so a part of a PHP file cannot be parsed alone.
        let must_parse_whole = text.starts_with(b"<?");
        for line in wanted.into_iter().filter(|&line| line < count) {
            let done = outline.windows.last().map_or(0, |(window, _)| window.end);
            if line >= done {
                let is_start =
                    |&line: &usize| !must_parse_whole && outline.starts_declaration(line);
                let start = (done + 1..=line).rev().find(is_start).unwrap_or(done);
                let end = (line + 1..count).find(is_start).unwrap_or(count);
                let source = etio_text::decode(&outline.lines[start..end].concat()).into_owned();
                outline.windows.push((start..end, Tree::parse(language, source)));
            }
        }
        outline
    }

    fn starts_declaration(&self, line: usize) -> bool {
        let before = self.lines[line - 1].trim_ascii_end();
        let text = self.lines[line];
        let starts_python =
            [&b"def "[..], b"class ", b"@"].iter().any(|word| text.starts_with(word));
        matches!(before, b"}" | b"};") || (before.is_empty() && starts_python)
    }

    pub(crate) fn len(&self) -> usize {
        self.lines.len()
    }

    /// The tree that contains a line, and the line's number in that tree, counted from 1.
    fn tree_at(&self, line: usize) -> Option<(&Tree, usize)> {
        let (window, tree) =
            self.windows.get(self.windows.partition_point(|(w, _)| w.end <= line))?;
        Some((tree, line.checked_sub(window.start)? + 1))
    }

    /// The line without its comments.
    pub(crate) fn code(&self, line: usize) -> Cow<'a, str> {
        if let Some((tree, number)) = self.tree_at(line) {
            return tree.code_in(tree.line_span(number)).collect::<String>().into();
        }
        let text = String::from_utf8_lossy(self.lines.get(line).copied().unwrap_or_default());
        if looks_like_a_comment(text.as_bytes()) { "".into() } else { text }
    }

    /// Whether a line has code. Without a grammar, every line that is not blank counts as code.
    pub(crate) fn has_code(&self, line: usize) -> bool {
        match self.tree_at(line) {
            Some(_) => !self.code(line).trim().is_empty(),
            None => !self.lines[line].trim_ascii().is_empty(),
        }
    }

    pub(crate) fn is_import(&self, line: usize) -> bool {
        self.tree_at(line).is_some_and(|(tree, number)| {
            let mut imports = tree.root().children().filter(|node| node.kind() == Kind::Import);
            imports.any(|node| (node.line()..=node.last_line()).contains(&number))
        })
    }

    /// Whether the parsed parts declare, import or assign this name.
    pub(crate) fn declares(&self, name: &str) -> bool {
        use Kind::*;
        let mut nodes = self.windows.iter().flat_map(|(_, tree)| tree.root().subtree());
        nodes.any(|node| {
            let binds = matches!(
                node.kind(),
                LocalVariable | Parameter | VariableWrite | FieldWrite | ForEach
            );
            let is_imported = node.parent().is_some_and(|parent| parent.kind() == Import);
            (binds || is_imported || node.kind().is_declaration())
                && node
                    .label()
                    .split(|it: char| !it.is_alphanumeric() && it != '_')
                    .any(|it| it == name)
        })
    }

    /// The name and the lines of the function around a line.
    pub(crate) fn function(&self, line: usize) -> Option<(String, Range<usize>)> {
        let (tree, number) = self.tree_at(line)?;
        let function = tree.function_at(number)?;
        let lines = line + function.line() - number..line + function.last_line() + 1 - number;
        Some((function.name().unwrap_or_default().to_owned(), lines))
    }
}
