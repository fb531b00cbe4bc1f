//! The two versions of each file that ran, as statements that the change did or did not touch.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use etio_syntax::{Kind, Language, Node, Tree};

use super::line_map::{LineMap, words};
use super::{Both, Side};
use crate::Place;

/// It marks the key of a statement that only the version before has.
const REMOVED: u32 = 1 << 31;

pub(super) type FileId = usize;

/// The two trees.
pub(super) trait Texts {
    /// `None` if that side has no such file.
    fn read(&self, side: Side, path: &str) -> Option<String>;

    /// What the other side calls a file of this one.
    fn other_name(&self, side: Side, path: &str) -> String;

    fn is_test_code(&self, path: &str) -> bool;
}

/// An edit that is known to break the test. It may be a part of a hunk between the two trees.
pub(super) struct Blamed {
    pub(super) file: String,
    /// Those of the version after, counted from 0. The range is empty where lines were only removed.
    pub(super) lines: Range<usize>,
    pub(super) removed: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Statement {
    /// Its first, counted from 1.
    pub(super) line: u32,
    /// It is the same for a statement and its counterpart.
    pub(super) key: u32,
    /// It lies in a hunk that breaks the test.
    pub(super) is_blamed: bool,
    /// It has no counterpart with the same text.
    pub(super) is_edited: bool,
    /// It chooses the statement that comes next.
    pub(super) is_branch: bool,
}

impl Statement {
    /// Its line in the version after, unless the change removed it.
    pub(super) fn line_after(self) -> Option<u32> {
        (self.key & REMOVED == 0).then_some(self.key)
    }
}

struct File {
    paths: Both<String>,
    lines: Both<Vec<String>>,
    /// By line, from 0.
    statements: Both<Vec<Statement>>,
}

pub(super) struct Sources<'s> {
    texts: &'s dyn Texts,
    blamed: &'s [Blamed],
    /// The two trees differ in those edits alone. Otherwise a difference may be due to another one.
    pub(super) is_exact: bool,
    files: Vec<File>,
    /// By the path after.
    numbers: HashMap<String, FileId>,
}

impl<'s> Sources<'s> {
    pub(super) fn new(texts: &'s dyn Texts, blamed: &'s [Blamed], is_exact: bool) -> Self {
        let mut sources =
            Self { texts, blamed, is_exact, files: Vec::new(), numbers: HashMap::new() };
        for Blamed { file, .. } in blamed {
            sources.file(Side::After, file);
        }
        sources
    }

    pub(super) fn file(&mut self, side: Side, path: &str) -> FileId {
        let paths = Both::seen_from(side, path.to_owned(), self.texts.other_name(side, path));
        *self.numbers.entry(paths.after.clone()).or_insert_with(|| {
            self.files.push(File::read(paths, self.texts, self.blamed, self.is_exact));
            self.files.len() - 1
        })
    }

    pub(super) fn path(&self, file: FileId) -> &str {
        &self.files[file].paths.after
    }

    pub(super) fn is_test_code(&self, file: FileId) -> bool {
        self.texts.is_test_code(self.path(file))
    }

    /// The one that holds a line, counted from 1. A line of a generated file stands for itself.
    pub(super) fn statement(&self, side: Side, file: FileId, line: u32) -> Statement {
        let known = self.files[file].statements[side].get((line as usize).wrapping_sub(1));
        known.copied().unwrap_or(Statement { line, key: line & !REMOVED, ..Statement::default() })
    }

    /// The file and the first line of the statement at a place of the version after.
    pub(super) fn statement_at(&mut self, place: &Place) -> (FileId, u32) {
        let file = self.file(Side::After, &place.file);
        (file, self.statement(Side::After, file, place.line).line)
    }

    pub(super) fn text(&self, side: Side, file: FileId, line: u32) -> &str {
        let lines = &self.files[file].lines[side];
        lines.get((line as usize).wrapping_sub(1)).map_or("", |line| line.trim())
    }

    /// Those in the statements that the blamed hunks edit.
    pub(super) fn blamed_words(&self) -> HashSet<&str> {
        let sides = self.files.iter().flat_map(|file| Side::BOTH.map(|side| (file, side)));
        let lines = sides.flat_map(|(it, side)| it.lines[side].iter().zip(&it.statements[side]));
        let edited = lines.filter(|(_, statement)| statement.is_blamed && statement.is_edited);
        edited.flat_map(|(line, _)| words(line)).collect()
    }
}

impl File {
    fn read(paths: Both<String>, source: &dyn Texts, blamed: &[Blamed], is_exact: bool) -> Self {
        let texts = Both::from_fn(|side| source.read(side, &paths[side]).unwrap_or_default());
        let lines = Both::from_fn(|side| Vec::from_iter(texts[side].lines().map(str::to_owned)));
        let after = Shape::of(&paths.after, &texts.after);
        let is_same = texts.before == texts.after;
        let before = if is_same { after.clone() } else { Shape::of(&paths.before, &texts.before) };
        let shapes = Both { before, after };
        let map = LineMap::new(Both::from_fn(|side| &*texts[side]));
        let blamed = Vec::from_iter(blamed.iter().filter(|it| it.file == paths.after));
        let is_blamed = |side: Side, line: usize, hunk: &etio_text::Hunk| {
            let meets =
                |it: &&&Blamed| it.lines.start <= hunk.new.end && hunk.new.start <= it.lines.end;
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
                let (statement, counterpart) =
                    (&mut statements[start], map.counterparts[side][line]);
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

/// What the syntax tells of each line. Lines count from 0.
#[derive(Clone)]
struct Shape {
    /// The first line of its statement. A statement's blocks are no part of it.
    starts: Vec<usize>,
    has_code: Vec<bool>,
    /// The first lines of the statements that branch.
    branches: HashSet<usize>,
}

impl Shape {
    fn of(path: &str, text: &str) -> Self {
        let count = text.lines().count();
        let starts = Vec::from_iter(0..count);
        let mut shape = Self { starts, has_code: vec![true; count], branches: HashSet::new() };
        let Some(language) = Language::of_path(path) else { return shape };
        let tree = Tree::parse(language, text);
        shape.has_code = (1..=count).map(|line| tree.has_code(line)).collect();
        // Inner nodes come later, and so have the last word.
        tree.root().subtree().for_each(|node| shape.add(node));
        let branches = tree.root().subtree().filter(|node| is_branch(node.kind()));
        shape.branches =
            branches.filter_map(|it| shape.starts.get(it.line() - 1)).copied().collect();
        shape
    }

    fn add(&mut self, node: Node) {
        let (first, end) = (node.line() - 1, node.last_line().min(self.starts.len()));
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
