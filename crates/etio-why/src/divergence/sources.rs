//! Both versions of each file that ran, with the statements that the change touched.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use etio_syntax::{Kind, Language, Node, Tree};

use crate::answer::Place;
use crate::line_map::LineMap;
use crate::side::{Both, Side};
use crate::tokens::distinct_words;

/// Marks the key of a statement that exists only in the version before the change.
const REMOVED: u32 = 1 << 31;

pub(super) type FileId = usize;

/// Reads the files of the two trees.
pub(super) trait Texts {
    /// `None` if that side has no such file.
    fn read(&self, side: Side, path: &str) -> Option<String>;

    /// The name on the other side of a file on this side.
    fn other_name(&self, side: Side, path: &str) -> String;

    fn is_test_code(&self, path: &str) -> bool;
}

/// An edit that is known to break the test. It may be a part of a hunk between the two trees.
pub(super) struct BlamedEdit {
    pub(super) file: String,
    /// Lines of the version after the change, from 0. The range is empty if lines were only
    /// removed.
    pub(super) lines: Range<usize>,
    pub(super) removed: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Statement {
    /// The statement's first line, counted from 1.
    pub(super) line: u32,
    /// A statement and its counterpart have the same key.
    pub(super) key: u32,
    /// The statement is in a hunk that breaks the test.
    pub(super) is_blamed: bool,
    /// The statement has no counterpart with the same text.
    pub(super) is_edited: bool,
    /// The statement decides which statement runs next.
    pub(super) is_branch: bool,
}

impl Statement {
    /// The statement's line in the version after the change, unless the change removed it.
    pub(super) fn line_after(self) -> Option<u32> {
        (self.key & REMOVED == 0).then_some(self.key)
    }
}

struct SourceFile {
    paths: Both<String>,
    lines: Both<Vec<String>>,
    /// The statement of each line, counted from 0.
    statements: Both<Vec<Statement>>,
}

pub(super) struct Sources<'s> {
    texts: &'s dyn Texts,
    blamed: &'s [BlamedEdit],
    /// The two trees differ only in the blamed edits. Otherwise a difference may come from another
    /// edit.
    pub(super) is_exact: bool,
    files: Vec<SourceFile>,
    /// Keyed by the path after the change.
    numbers: HashMap<String, FileId>,
}

impl<'s> Sources<'s> {
    pub(super) fn new(texts: &'s dyn Texts, blamed: &'s [BlamedEdit], is_exact: bool) -> Self {
        let mut sources =
            Self { texts, blamed, is_exact, files: Vec::new(), numbers: HashMap::new() };
        for BlamedEdit { file, .. } in blamed {
            sources.file(Side::After, file);
        }
        sources
    }

    pub(super) fn file(&mut self, side: Side, path: &str) -> FileId {
        let paths = Both::from_side(side, path.to_owned(), self.texts.other_name(side, path));
        *self.numbers.entry(paths.after.clone()).or_insert_with(|| {
            self.files.push(SourceFile::read(paths, self.texts, self.blamed, self.is_exact));
            self.files.len() - 1
        })
    }

    pub(super) fn path(&self, file: FileId) -> &str {
        &self.files[file].paths.after
    }

    pub(super) fn is_test_code(&self, file: FileId) -> bool {
        self.texts.is_test_code(self.path(file))
    }

    /// The statement that contains a line, counted from 1. In a generated file, each line is a
    /// statement.
    pub(super) fn statement(&self, side: Side, file: FileId, line: u32) -> Statement {
        let known = self.files[file].statements[side].get((line as usize).wrapping_sub(1));
        known.copied().unwrap_or(Statement { line, key: line & !REMOVED, ..Statement::default() })
    }

    /// The file and the first line of the statement at a position in the version after the change.
    pub(super) fn statement_at(&mut self, place: &Place) -> (FileId, u32) {
        let file = self.file(Side::After, &place.file);
        (file, self.statement(Side::After, file, place.line).line)
    }

    pub(super) fn text(&self, side: Side, file: FileId, line: u32) -> &str {
        let lines = &self.files[file].lines[side];
        lines.get((line as usize).wrapping_sub(1)).map_or("", |line| line.trim())
    }

    /// The words in the statements that the blamed hunks edit.
    pub(super) fn blamed_words(&self) -> HashSet<&str> {
        let sides = self.files.iter().flat_map(|file| Side::BOTH.map(|side| (file, side)));
        let lines = sides.flat_map(|(it, side)| it.lines[side].iter().zip(&it.statements[side]));
        let edited = lines.filter(|(_, statement)| statement.is_blamed && statement.is_edited);
        edited.flat_map(|(line, _)| distinct_words(line)).collect()
    }
}

impl SourceFile {
    fn read(
        paths: Both<String>,
        source: &dyn Texts,
        blamed: &[BlamedEdit],
        is_exact: bool,
    ) -> Self {
        let texts = Both::from_fn(|side| source.read(side, &paths[side]).unwrap_or_default());
        let lines = Both::from_fn(|side| Vec::from_iter(texts[side].lines().map(str::to_owned)));
        let after = LineSyntax::of(&paths.after, &texts.after);
        let is_same = texts.before == texts.after;
        let before =
            if is_same { after.clone() } else { LineSyntax::of(&paths.before, &texts.before) };
        let shapes = Both { before, after };
        let map = LineMap::new(Both::from_fn(|side| &*texts[side]));
        let blamed = Vec::from_iter(blamed.iter().filter(|it| it.file == paths.after));
        let is_blamed = |side: Side, line: usize, hunk: &etio_text::Hunk| {
            let meets = |edit: &&&BlamedEdit| {
                edit.lines.start <= hunk.new.end && hunk.new.start <= edit.lines.end
            };
            let line_after = Both { before: map.counterparts[side][line], after: Some(line) }[side];
            blamed.iter().filter(meets).any(|edit| {
                let is_removed =
                    || edit.removed.iter().any(|it| it.trim() == lines[side][line].trim());
                is_exact
                    || line_after.is_some_and(|it| edit.lines.contains(&it))
                    || side == Side::Before && is_removed()
            })
        };

        let statements = Both::from_fn(|side| {
            let shape = &shapes[side];
            let unchanged = |line: usize| Statement {
                line: line as u32 + 1,
                key: (line as u32 + 1) | if side == Side::Before { REMOVED } else { 0 },
                is_branch: shape.branches.contains(&line),
                ..Statement::default()
            };
            let mut statements = Vec::from_iter((0..shape.starts.len()).map(unchanged));
            for hunk in &map.hunks {
                let range = Both { before: hunk.old.clone(), after: hunk.new.clone() };
                for line in range[side].clone().filter(|&line| shape.has_code[line]) {
                    statements[shape.starts[line]].is_blamed |= is_blamed(side, line, hunk);
                }
            }
            for (line, &start) in shape.starts.iter().enumerate() {
                let statement = &mut statements[start];
                let counterpart = map.counterparts[side][line];
                let text = counterpart.map(|it| lines[side.other()][it].trim());
                statement.is_edited |=
                    shape.has_code[line] && text != Some(lines[side][line].trim());
                if let Some(other) = counterpart.filter(|_| statement.line_after().is_none()) {
                    statement.key = shapes.after.starts[other] as u32 + 1;
                }
            }
            Vec::from_iter(shape.starts.iter().map(|&start| statements[start]))
        });
        Self { paths, lines, statements }
    }
}

/// What the syntax says about each line. Lines count from 0.
#[derive(Clone)]
struct LineSyntax {
    /// The first line of each line's statement. The blocks of a statement are not part of it.
    starts: Vec<usize>,
    has_code: Vec<bool>,
    /// The first lines of the statements that branch.
    branches: HashSet<usize>,
}

impl LineSyntax {
    fn of(path: &str, text: &str) -> Self {
        let count = text.lines().count();
        let starts = Vec::from_iter(0..count);
        let mut shape = Self { starts, has_code: vec![true; count], branches: HashSet::new() };
        let Some(language) = Language::of_path(path) else { return shape };
        let tree = Tree::parse(language, text);
        shape.has_code = (1..=count).map(|line| tree.has_code(line)).collect();
        // Inner nodes come later, so they overwrite the outer ones.
        tree.root().subtree().for_each(|node| shape.add(node));
        let branches = tree.root().subtree().filter(|node| is_branch(node.kind()));
        shape.branches =
            branches.filter_map(|it| shape.starts.get(it.line() - 1)).copied().collect();
        shape
    }

    fn add(&mut self, node: Node) {
        let first = node.line() - 1;
        let end = node.last_line().min(self.starts.len());
        let is_block = node.kind() == Kind::Block || node.kind().is_type();
        if is_block || node.kind() == Kind::Namespace {
            (first + 1..end).for_each(|line| self.starts[line] = line);
        } else if node.is_statement() || node.kind() == Kind::If || node.kind().is_function() {
            (first..end).for_each(|line| self.starts[line] = first);
        }
    }
}

fn is_branch(kind: Kind) -> bool {
    kind.is_loop() || matches!(kind, Kind::If | Kind::Switch | Kind::Case | Kind::Catch)
}
