//! What the syntax tree says of some lines: which are comments or imports, and their function.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use etio_syntax::{Kind, Language, Tree};

/// How a comment begins in files that no grammar is known for: scripts, build files, settings.
const COMMENT_MARKS: [&str; 5] = ["# ", "//", "/*", "* ", "dnl "];

pub(crate) fn looks_like_a_comment(line: &[u8]) -> bool {
    COMMENT_MARKS.iter().any(|mark| line.trim_ascii_start().starts_with(mark.as_bytes()))
}

/// Lines count from 0. A fix concerns little of a file, so only the top-level declarations
/// around the wanted lines are parsed.
pub(crate) struct Outline<'a> {
    lines: Vec<&'a [u8]>,
    windows: Vec<(Range<usize>, Tree)>,
}

impl<'a> Outline<'a> {
    /// `wanted` must be sorted.
    pub(crate) fn of(path: &Path, text: &'a [u8], wanted: impl IntoIterator<Item = usize>) -> Self {
        let mut outline = Self { lines: etio_text::lines(text).collect(), windows: Vec::new() };
        let Some(language) = Language::of_path(&path.to_string_lossy()) else { return outline };
        let count = outline.lines.len();
        // PHP is text until its opening tag, so a part of it cannot stand alone.
        let is_whole = text.starts_with(b"<?");
        for line in wanted.into_iter().filter(|&line| line < count) {
            let done = outline.windows.last().map_or(0, |(window, _)| window.end);
            if line >= done {
                let is_start = |&line: &usize| !is_whole && outline.starts_declaration(line);
                let start = (done + 1..=line).rev().find(is_start).unwrap_or(done);
                let end = (line + 1..count).find(is_start).unwrap_or(count);
                let source = etio_text::decode(&outline.lines[start..end].concat()).into_owned();
                outline.windows.push((start..end, Tree::parse(language, source)));
            }
        }
        outline
    }

    fn starts_declaration(&self, line: usize) -> bool {
        let (before, own) = (self.lines[line - 1].trim_ascii_end(), self.lines[line]);
        let starts_python =
            [&b"def "[..], b"class ", b"@"].iter().any(|word| own.starts_with(word));
        matches!(before, b"}" | b"};") || (before.is_empty() && starts_python)
    }

    pub(crate) fn len(&self) -> usize {
        self.lines.len()
    }

    /// The tree that holds a line, and its number there.
    fn place(&self, line: usize) -> Option<(&Tree, usize)> {
        let (window, tree) =
            self.windows.get(self.windows.partition_point(|(w, _)| w.end <= line))?;
        Some((tree, line.checked_sub(window.start)? + 1))
    }

    /// The line without its comments.
    pub(crate) fn code(&self, line: usize) -> Cow<'a, str> {
        if let Some((tree, number)) = self.place(line) {
            return tree.code_in(tree.line_span(number)).collect::<String>().into();
        }
        let text = String::from_utf8_lossy(self.lines.get(line).copied().unwrap_or_default());
        if looks_like_a_comment(text.as_bytes()) { "".into() } else { text }
    }

    /// Without a grammar, only a blank line is sure to have none.
    pub(crate) fn has_code(&self, line: usize) -> bool {
        match self.place(line) {
            Some(_) => !self.code(line).trim().is_empty(),
            None => !self.lines[line].trim_ascii().is_empty(),
        }
    }

    pub(crate) fn is_import(&self, line: usize) -> bool {
        self.place(line).is_some_and(|(tree, number)| {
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
        let (tree, number) = self.place(line)?;
        let function = tree.function_at(number)?;
        let lines = line + function.line() - number..line + function.last_line() + 1 - number;
        Some((function.name().unwrap_or_default().to_owned(), lines))
    }
}
