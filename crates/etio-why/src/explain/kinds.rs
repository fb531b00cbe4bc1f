//! Names the kind of change that broke the tests.

use etio_changes::{Analyser, FileDiff, Header, Instance, PatternScanner, catalogue};
use etio_git::{Id, Repository};
use etio_syntax::{Language, Tree};

use crate::answer::{ChangeKind, Hunk};
use crate::error::Result;

const MAX_KINDS: usize = 3;

/// A change with more removed and added lines than this is a rewrite. A pattern would describe only
/// a small part of it, which need not be the part that matters.
const MAX_NAMED_LINES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Forward,
    /// The catalogue describes fixes, so it often only matches the reverse of a change that broke a
    /// test.
    Reversed,
}

/// The most informative kinds come first.
const KINDS: [(&str, Direction, &str); 25] = [
    ("add-null-check", Direction::Reversed, "removed a null check"),
    ("add-not-null-check", Direction::Reversed, "removed a null check"),
    ("add-throwing-branch", Direction::Reversed, "removed a branch that throws"),
    ("add-returning-branch", Direction::Reversed, "removed a branch that returns"),
    ("add-null-check", Direction::Forward, "added a null check"),
    ("add-not-null-check", Direction::Forward, "added a null check"),
    ("add-throwing-branch", Direction::Forward, "added a branch that throws"),
    ("add-returning-branch", Direction::Forward, "added a branch that returns"),
    ("unwrap-from-try", Direction::Forward, "removed a try"),
    ("unwrap-from-if", Direction::Forward, "removed a condition"),
    ("wrap-in-try", Direction::Forward, "put code in a try"),
    ("wrap-in-if", Direction::Forward, "put code under a condition"),
    ("wrap-in-if-else", Direction::Forward, "put code under a condition"),
    ("wrap-in-loop", Direction::Forward, "put code in a loop"),
    ("remove-branch", Direction::Forward, "removed a branch"),
    ("add-branch", Direction::Forward, "added a branch"),
    ("extend-condition", Direction::Forward, "added a term to a condition"),
    ("reduce-condition", Direction::Forward, "removed a term from a condition"),
    ("change-condition", Direction::Forward, "changed a condition"),
    ("change-constant", Direction::Forward, "changed a constant"),
    ("change-arithmetic", Direction::Forward, "changed a calculation"),
    ("wrap-in-call", Direction::Forward, "wrapped a value in a call"),
    ("unwrap-from-call", Direction::Forward, "removed a call around a value"),
    ("replace-call", Direction::Forward, "called another function"),
    ("replace-variable", Direction::Forward, "replaced a variable"),
];

/// The kinds of change from one tree to another, which differ in these hunks. Each function gets at
/// most one kind.
pub(crate) fn change_kinds(
    repository: &Repository,
    hunks: &[Hunk],
    fixed: Id,
    broken: Id,
) -> Result<Vec<ChangeKind>> {
    if hunks.iter().map(|it| it.removed.len() + it.added.len()).sum::<usize>() > MAX_NAMED_LINES {
        return Ok(Vec::new());
    }
    let mut found: Vec<(Direction, Instance)> = Vec::new();
    for change in repository.changes(fixed, broken)? {
        let path = change.path().to_string_lossy();
        let is_edit = change.old.is_some() && change.new.is_some();
        let Some(language) = Language::of_path(&path).filter(|_| is_edit) else { continue };
        let (old, new) = repository.contents(&change)?;
        let [old, new] = [old, new].map(|text| Tree::parse(language, etio_text::decode(&text)));
        if old.warning().is_some() != new.warning().is_some() {
            continue;
        }
        for (direction, from, to) in
            [(Direction::Forward, &old, &new), (Direction::Reversed, &new, &old)]
        {
            let survey = PatternScanner::of(catalogue());
            let diffs = [FileDiff::new(&path, from, to)];
            let instances = survey.analyse(&Header::default(), &[], &diffs).instances;
            found.extend(instances.into_iter().map(|instance| (direction, instance)));
        }
    }
    let mut kinds: Vec<ChangeKind> = Vec::new();
    for (pattern, direction, text) in KINDS {
        for (_, it) in found.iter().filter(|it| (it.0, &*it.1.pattern) == (direction, pattern)) {
            if !kinds.iter().any(|kind| (&kind.file, &kind.function) == (&it.file, &it.function)) {
                let Instance { pattern, file, function, .. } = it.clone();
                let text = text.to_owned();
                let is_reversed = direction == Direction::Reversed;
                kinds.push(ChangeKind { text, pattern, is_reversed, file, function });
            }
        }
    }
    kinds.truncate(MAX_KINDS);
    Ok(kinds)
}
