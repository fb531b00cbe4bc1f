//! Builds the hunks that `etio diff` shows, and marks the bytes that each edit touches.

use std::iter;
use std::ops::Range;

use etio_syntax::{Diff, Edit, Node, Tree};
use etio_text::{Hunk, LineDiff};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Action;
use crate::text::{find_word, own_spans};

const CONTEXT_LINES: usize = 3;
/// A line with more bytes than this is cut down to the part around its first edit.
const MAX_LINE_LENGTH: usize = 400;

/// Changed lines that are near each other, with those around them.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ShownHunk {
    pub function: Option<String>,
    pub lines: Vec<ShownLine>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ShownLine {
    /// The line's number in each version that has it.
    pub old: Option<usize>,
    pub new: Option<usize>,
    /// The text without the line ending, split wherever the action changes.
    pub pieces: Vec<Shown>,
    /// Whether it is the last line of its file and has no line ending.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_open: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Shown {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<Action>,
}

/// One version of the file.
struct Version<'a> {
    text: &'a str,
    /// The byte offset at which each line starts, followed by the length of the text.
    starts: Vec<usize>,
    /// The action on each byte. Empty if the file was not parsed.
    actions: Vec<Option<Action>>,
    tree: Option<&'a Tree>,
}

/// Returns the hunks to show, and the number of hunks that are left out because they change no
/// code.
pub(super) fn hunks(texts: &[String; 2], diff: Option<&Diff>) -> (Vec<ShownHunk>, usize) {
    let mut old = Version::new(&texts[0], diff.map(Diff::old_tree));
    let mut new = Version::new(&texts[1], diff.map(Diff::new_tree));
    for (diff, &edit) in diff.iter().flat_map(|diff| iter::repeat(diff).zip(diff.edits())) {
        match edit {
            Edit::Insert { node, whole } => new.mark(node, whole, Action::Insert),
            Edit::Delete { node, whole } => old.mark(node, whole, Action::Delete),
            Edit::Update { old: old_node, new: new_node }
                if (old_node.kind(), old_node.label()) == (new_node.kind(), new_node.label()) =>
            {
                for [old_bytes, new_bytes] in diff.changed_tokens(old_node, new_node) {
                    old.actions[old_bytes].fill(Some(Action::Update));
                    new.actions[new_bytes].fill(Some(Action::Update));
                }
            }
            Edit::Update { old: old_node, new: new_node } => {
                old.mark(old_node, false, Action::Update);
                new.mark(new_node, false, Action::Update);
            }
            Edit::Move { old: old_node, new: new_node } => {
                old.mark(old_node, true, Action::Move);
                new.mark(new_node, true, Action::Move);
            }
        }
    }

    let lines = LineDiff::new(texts[0].as_bytes(), texts[1].as_bytes());
    let all = lines.hunks();
    let is_cosmetic = |hunk: &Hunk| {
        diff.is_some_and(|diff| {
            diff.edits().is_empty()
                || !old.is_marked(&hunk.old)
                    && !new.is_marked(&hunk.new)
                    && old.code(&hunk.old).eq(new.code(&hunk.new))
        })
    };
    // If there are edits but every hunk looks cosmetic, all hunks are shown. An edit can lie
    // outside the changed lines, as when a line break ends a statement.
    let shows_all =
        diff.is_some_and(|diff| !diff.edits().is_empty()) && all.iter().all(is_cosmetic);
    let mut shown = Vec::new();
    let mut cosmetic = 0;
    for group in all.chunk_by(|a, b| b.old.start - a.old.end <= 2 * CONTEXT_LINES) {
        match group.iter().find(|hunk| shows_all || !is_cosmetic(hunk)) {
            Some(first) => {
                let (version, line) = if first.new.is_empty() {
                    (&old, first.old.start)
                } else {
                    (&new, first.new.start)
                };
                let function = version.tree.and_then(|tree| tree.function_at(line + 1));
                shown.push(ShownHunk {
                    function: function.map(Node::qualified_name),
                    lines: lines_of(group, &old, &new),
                });
            }
            None => cosmetic += group.len(),
        }
    }
    (shown, cosmetic)
}

fn lines_of(group: &[Hunk], old: &Version, new: &Version) -> Vec<ShownLine> {
    let mut lines = Vec::new();
    let mut from = group[0].new.start.saturating_sub(CONTEXT_LINES);
    let kept = |range: Range<usize>, (old_line, new_line): (usize, usize)| {
        range.map(move |line| ShownLine {
            old: Some(line + old_line - new_line + 1),
            new: Some(line + 1),
            ..new.line(line)
        })
    };
    for hunk in group {
        lines.extend(kept(from..hunk.new.start, (hunk.old.start, hunk.new.start)));
        lines.extend(
            hunk.old.clone().map(|line| ShownLine { old: Some(line + 1), ..old.line(line) }),
        );
        lines.extend(
            hunk.new.clone().map(|line| ShownLine { new: Some(line + 1), ..new.line(line) }),
        );
        from = hunk.new.end;
    }
    let last = &group[group.len() - 1];
    lines.extend(kept(
        from..(from + CONTEXT_LINES).min(new.starts.len() - 1),
        (last.old.end, last.new.end),
    ));
    lines
}

impl<'a> Version<'a> {
    fn new(text: &'a str, tree: Option<&'a Tree>) -> Self {
        let lengths = text.split_inclusive('\n').map(str::len);
        let ends = lengths.scan(0, |end, length| {
            *end += length;
            Some(*end)
        });
        let actions = vec![None; if tree.is_some() { text.len() } else { 0 }];
        Self { text, starts: [0].into_iter().chain(ends).collect(), actions, tree }
    }

    /// Marks the bytes of a node with an action. A move does not overwrite another action.
    fn mark(&mut self, node: Node<'_>, whole: bool, action: Action) {
        let label = (action == Action::Update).then(|| find_word(node, node.label())).flatten();
        let spans = match (whole, label) {
            (true, _) => vec![node.span()],
            (false, Some(label)) => vec![label],
            (false, None) => own_spans(node).collect(),
        };
        for span in spans {
            let bytes = &mut self.actions[span];
            match action {
                Action::Move
                    if bytes.first() == Some(&Some(Action::Move))
                        && bytes.last() == bytes.first() => {}
                Action::Move => bytes.iter_mut().for_each(|byte| *byte = byte.or(Some(action))),
                _ => bytes.fill(Some(action)),
            }
        }
    }

    fn bytes(&self, lines: &Range<usize>) -> Range<usize> {
        self.starts[lines.start]..self.starts[lines.end]
    }

    fn is_marked(&self, lines: &Range<usize>) -> bool {
        self.actions[self.bytes(lines)].iter().any(Option::is_some)
    }

    fn code(&self, lines: &Range<usize>) -> impl Iterator<Item = char> {
        let bytes = self.bytes(lines);
        let code = self.tree.into_iter().flat_map(move |tree| tree.code_in(bytes.clone()));
        code.flat_map(str::chars).filter(|character| !character.is_whitespace())
    }

    fn line(&self, line: usize) -> ShownLine {
        let whole = self.bytes(&(line..line + 1));
        let is_open = !self.text[whole.clone()].ends_with('\n');
        // Without a tree the line is part of a patch, so it must not be shortened.
        let Some(actions) = self.actions.get(whole.clone()).filter(|_| self.tree.is_some()) else {
            let text = self.text[whole].trim_end_matches('\n').to_owned();
            return ShownLine {
                old: None,
                new: None,
                pieces: vec![Shown { text, action: None }],
                is_open,
            };
        };
        let end = whole.start + self.text[whole.clone()].trim_end_matches(['\n', '\r']).len();
        let mut part = whole.start..end;
        if part.len() > MAX_LINE_LENGTH {
            let is_edit = |action: &Option<Action>| action.is_some_and(|it| it != Action::Move);
            let first = actions.iter().position(is_edit).unwrap_or(0);
            let start = self
                .text
                .floor_char_boundary(whole.start + first.saturating_sub(MAX_LINE_LENGTH / 4));
            part = start.min(end)..self.text.floor_char_boundary(end.min(start + MAX_LINE_LENGTH));
        }
        let ellipsis =
            |is_cut: bool| is_cut.then(|| Shown { text: "…".to_owned(), action: None });
        let mut from = part.start;
        let runs = self.actions[part.clone()].chunk_by(|a, b| a == b).map(|run| {
            from += run.len();
            Shown { text: self.text[from - run.len()..from].to_owned(), action: run[0] }
        });
        let pieces = ellipsis(part.start > whole.start)
            .into_iter()
            .chain(runs)
            .chain(ellipsis(part.end < end));
        ShownLine { old: None, new: None, pieces: pieces.collect(), is_open }
    }
}
