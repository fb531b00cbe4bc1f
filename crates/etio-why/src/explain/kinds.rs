//! Names the kind of change that broke the tests.

use etio_changes::{Analyser, FileDiff, Header, Instance, PatternScanner, catalogue};
use etio_git::{Id, Repository};
use etio_syntax::{Language, Tree};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;

const MAX_KINDS: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChangeKind {
    /// As "removed a null check".
    pub text: String,
    /// The catalogue's name for the change, or for its undoing.
    pub pattern: String,
    pub is_undoing: bool,
    pub file: String,
    pub function: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Made,
    /// The catalogue is one of repairs, so it often knows only the way back.
    Undone,
}

/// The most telling first.
const KINDS: [(&str, Way, &str); 25] = [
    ("add-null-check", Way::Undone, "removed a null check"),
    ("add-not-null-check", Way::Undone, "removed a null check"),
    ("add-throwing-branch", Way::Undone, "removed a branch that throws"),
    ("add-returning-branch", Way::Undone, "removed a branch that returns"),
    ("add-null-check", Way::Made, "added a null check"),
    ("add-not-null-check", Way::Made, "added a null check"),
    ("add-throwing-branch", Way::Made, "added a branch that throws"),
    ("add-returning-branch", Way::Made, "added a branch that returns"),
    ("unwrap-from-try", Way::Made, "removed a try"),
    ("unwrap-from-if", Way::Made, "removed a condition"),
    ("wrap-in-try", Way::Made, "put code in a try"),
    ("wrap-in-if", Way::Made, "put code under a condition"),
    ("wrap-in-if-else", Way::Made, "put code under a condition"),
    ("wrap-in-loop", Way::Made, "put code in a loop"),
    ("remove-branch", Way::Made, "removed a branch"),
    ("add-branch", Way::Made, "added a branch"),
    ("extend-condition", Way::Made, "added a term to a condition"),
    ("reduce-condition", Way::Made, "took a term from a condition"),
    ("change-condition", Way::Made, "changed a condition"),
    ("change-constant", Way::Made, "changed a constant"),
    ("change-arithmetic", Way::Made, "changed a calculation"),
    ("wrap-in-call", Way::Made, "passed a value through a further call"),
    ("unwrap-from-call", Way::Made, "left out a call that a value went through"),
    ("replace-call", Way::Made, "called another function"),
    ("replace-variable", Way::Made, "used something else for a variable"),
];

/// Of the change from one tree to another. Each function gets one kind at most.
pub(crate) fn between(repository: &Repository, mended: Id, broken: Id) -> Result<Vec<ChangeKind>> {
    let mut found: Vec<(Way, Instance)> = Vec::new();
    for change in repository.changes(mended, broken)? {
        let path = change.path().to_string_lossy();
        let is_edit = change.old.is_some() && change.new.is_some();
        let Some(language) = Language::of_path(&path).filter(|_| is_edit) else { continue };
        let (old, new) = repository.contents(&change)?;
        let [old, new] = [old, new].map(|text| Tree::parse(language, etio_text::decode(&text)));
        if old.warning().is_some() != new.warning().is_some() {
            continue;
        }
        for (way, from, to) in [(Way::Made, &old, &new), (Way::Undone, &new, &old)] {
            let (survey, diffs) =
                (PatternScanner::of(catalogue()), [FileDiff::new(&path, from, to)]);
            let instances = survey.analyse(&Header::default(), &[], &diffs).instances;
            found.extend(instances.into_iter().map(|instance| (way, instance)));
        }
    }
    let mut kinds: Vec<ChangeKind> = Vec::new();
    for (pattern, way, text) in KINDS {
        for (_, it) in found.iter().filter(|it| (it.0, &*it.1.pattern) == (way, pattern)) {
            if !kinds.iter().any(|kind| (&kind.file, &kind.function) == (&it.file, &it.function)) {
                let Instance { pattern, file, function, .. } = it.clone();
                let (text, is_undoing) = (text.to_owned(), way == Way::Undone);
                kinds.push(ChangeKind { text, pattern, is_undoing, file, function });
            }
        }
    }
    kinds.truncate(MAX_KINDS);
    Ok(kinds)
}
