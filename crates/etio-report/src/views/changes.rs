//! The pages of `etio diff` and `etio changes`. The types here hold the parts of their JSON
//! documents that the pages need.

use etio_changes::{Action, Instance};
use etio_core::counted;
use serde::Deserialize;

use crate::page::{
    Bar, Block, Diff, DiffLine, Page, Span, Tone, Version, code, commit, phrase, place, place_in,
};

#[derive(Deserialize)]
pub(crate) struct SavedDiff {
    files: Vec<File>,
    pub(crate) patterns: Vec<Instance>,
}

#[derive(Deserialize)]
struct File {
    old: Option<String>,
    new: Option<String>,
    is_text: bool,
    edits: Vec<Edit>,
    hunks: Vec<Hunk>,
}

#[derive(Deserialize)]
struct Edit {
    action: Action,
    old: Option<Node>,
    new: Option<Node>,
}

#[derive(Deserialize)]
struct Node {
    line: usize,
    code: String,
}

#[derive(Deserialize)]
struct Hunk {
    function: Option<String>,
    lines: Vec<HunkLine>,
}

#[derive(Deserialize)]
struct HunkLine {
    old: Option<usize>,
    new: Option<usize>,
    pieces: Vec<Piece>,
}

#[derive(Deserialize)]
struct Piece {
    text: String,
    action: Option<Action>,
}

#[derive(Deserialize)]
pub(crate) struct SavedChanges {
    revisions: usize,
    analysed: usize,
    patterns: Vec<PatternTotal>,
    by_type: Vec<Frequency>,
    by_parent: Vec<Frequency>,
    discovered: Vec<RecurringEdit>,
    pub(crate) instances: Vec<Instance>,
    #[serde(default)]
    like: Vec<ExampleFix>,
}

/// A fix that was given with `--like`, and the pattern that was derived from it.
#[derive(Deserialize)]
struct ExampleFix {
    name: String,
    pattern: String,
}

impl SavedChanges {
    /// Whether the instance is code at HEAD that looks like the code before the fix of `--like`.
    pub(crate) fn is_unfixed(&self, instance: &Instance) -> bool {
        self.like.iter().any(|it| instance.pattern.strip_prefix("before-") == Some(&it.name))
    }
}

#[derive(Deserialize)]
struct PatternTotal {
    name: String,
    instances: usize,
}

#[derive(Deserialize)]
struct Frequency {
    action: Option<Action>,
    #[serde(rename = "type")]
    kind: String,
    parent: Option<String>,
    count: usize,
}

#[derive(Deserialize)]
struct RecurringEdit {
    pattern: String,
    count: usize,
}

pub(crate) fn diff(SavedDiff { files, patterns }: &SavedDiff, page: &mut Page) {
    let edits = counted(files.iter().map(|file| file.edits.len()).sum(), "syntax edit");
    let answer = format!("{edits} in {}", counted(files.len(), "changed file"));
    page.add(Block::Verdict(Tone::Neutral, phrase![answer], Vec::new()));
    let row =
        |it: &Instance| phrase![&it.pattern, place_of(it, Version::WorkingTree), code(it.code())];
    page.table(&["Pattern", "Place", "Code"], patterns.iter().map(row));
    let mut actions = vec![Action::Insert, Action::Delete, Action::Update, Action::Move];
    actions.retain(|&it| files.iter().flat_map(|file| &file.edits).any(|edit| edit.action == it));
    if !actions.is_empty() {
        page.add(Block::Legend(actions));
    }
    files.iter().for_each(|it| file(it, page));
}

/// The line number of deleted code refers to the old version.
fn place_of(instance: &Instance, new: Version) -> Span {
    let is_deleted = instance.parts.first().is_some_and(|part| part.action == Action::Delete);
    place_in(if is_deleted { Version::Earlier } else { new }, &instance.file, instance.line as u64)
}

fn file(File { old, new, is_text, edits, hunks }: &File, page: &mut Page) {
    let path = new.as_ref().or(old.as_ref()).cloned().unwrap_or_default();
    page.section(match (old, new) {
        (Some(old), Some(new)) if old != new => format!("{old} → {new}"),
        (None, _) => format!("{path} (added)"),
        (_, None) => format!("{path} (removed)"),
        _ => path.clone(),
    });
    if hunks.is_empty() {
        page.add(Block::Text(phrase![if *is_text {
            "No code changed."
        } else {
            "Not a text file, or UTF-16 without a byte-order mark."
        }]));
    }
    for Hunk { function, lines } in hunks {
        function.iter().for_each(|name| page.add(Block::Heading(phrase![code(name)])));
        let line = |it: &HunkLine| DiffLine {
            numbers: [it.old, it.new],
            pieces: it.pieces.iter().map(|piece| (piece.text.clone(), piece.action)).collect(),
        };
        let lines = lines.iter().map(line).collect();
        page.add(Block::Diff(Diff { version: Version::WorkingTree, file: path.clone(), lines }));
    }
    let moves = edits.iter().filter(|edit| edit.action == Action::Move);
    let moves = moves.filter_map(|edit| edit.old.as_ref().zip(edit.new.as_ref()));
    // A move within one line is not listed, since the marks in the diff show it.
    let rows = moves
        .filter(|(old, new)| old.line != new.line)
        .map(|(old, new)| phrase![old.line.to_string(), new.line.to_string(), code(&new.code)]);
    page.table(&["From line", "To line", "Moved code"], rows);
}

pub(crate) fn changes(changes: &SavedChanges, page: &mut Page) {
    let SavedChanges { revisions, analysed, like, .. } = changes;
    let (unfixed, instances): (Vec<_>, Vec<_>) =
        changes.instances.iter().partition(|it| changes.is_unfixed(it));
    let answer = if like.is_empty() {
        format!("{} of change patterns", counted(instances.len(), "instance"))
    } else {
        let places = counted(unfixed.len(), "place");
        let earlier = counted(instances.len(), "earlier instance");
        format!("{places} without this fix, and {earlier} of it")
    };
    let extent = phrase![format!("Analysed {analysed} of {}.", counted(*revisions, "revision"))];
    page.add(Block::Verdict(Tone::Neutral, phrase![answer], vec![extent]));
    let row =
        |it: &&Instance| phrase![place(&it.file, it.line as u64), code(it.code()), &it.pattern];
    page.table(&["Place without the fix", "Code", "Pattern"], unfixed.iter().map(row));
    for ExampleFix { name, pattern } in like {
        page.add(Block::Verbatim(format!("The pattern {name}"), pattern.clone()));
    }
    let totals = changes
        .patterns
        .iter()
        .map(|it| Bar { label: Span::Filter(it.name.clone()), count: it.instances });
    chart("Patterns", totals, page);
    let bar = |it: &Frequency| {
        let label = match it.action.zip(it.parent.as_ref()) {
            Some((action, parent)) => format!("{} {} in {parent}", action.name(), it.kind),
            None => it.kind.clone(),
        };
        Bar { label: label.into(), count: it.count }
    };
    chart("Changes by type", changes.by_type.iter().map(bar), page);
    chart("Changes by action and parent", changes.by_parent.iter().map(bar), page);
    if !changes.discovered.is_empty() {
        page.section("Recurring edits that match no known pattern");
    }
    for edit in &changes.discovered {
        page.add(Block::Verbatim(format!("Made {} times", edit.count), edit.pattern.clone()));
    }
    if !instances.is_empty() {
        page.section("Instances");
    }
    let row = |it: &Instance| {
        phrase![
            commit(&it.revision),
            Span::Filter(it.pattern.clone()),
            place_of(it, Version::Commit(it.revision.clone())),
            code(it.code())
        ]
    };
    page.table(&["Revision", "Pattern", "Place", "Code"], instances.into_iter().map(row));
}

fn chart(title: &str, bars: impl Iterator<Item = Bar>, page: &mut Page) {
    let mut bars = Vec::from_iter(bars.filter(|bar| bar.count > 0));
    bars.sort_by_key(|bar| std::cmp::Reverse(bar.count));
    if !bars.is_empty() {
        page.section(title);
        page.add(Block::Chart(bars));
    }
}
