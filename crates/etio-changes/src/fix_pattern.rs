//! Turns the edits of a fix into patterns, and finds code that still looks as the fixed code did
//! before the fix. This serves `etio changes --like`.

use etio_core::Watcher;
use etio_git::{Id, Repository};
use etio_syntax::{Kind, Language, Node, Tree};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::generalising::{as_pattern, marked, sites};
use crate::mining::is_test;
use crate::pattern_writer::{Detail, PatternWriter};
use crate::text::is_word;
use crate::{Criteria, FileDiff, Input, InputError, Instance, Match, Pattern, Search};

/// If the code before an edit matches more places than this, it is ordinary code and does not
/// indicate a bug.
const MAX_PLACES: usize = 25;
const VISIBILITIES: [&str; 5] = ["public", "protected", "private", "internal", "pub"];

/// One edit of a fix.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Precedent")]
pub struct FixPattern {
    pub name: String,
    /// The text of a pattern that finds the same edit.
    pub pattern: String,
    /// The queries for code that still lacks the edit, the most general first.
    #[serde(skip)]
    queries: Vec<UnfixedQuery>,
}

/// Finds code that matches `before` but not `after`. Both patterns have only `+` lines, and are run
/// on a diff from an empty file, in which all code is inserted.
#[derive(Clone)]
struct UnfixedQuery {
    language: &'static Language,
    before: Pattern,
    after: Option<Pattern>,
}

fn parsed(name: &str, text: &str) -> Option<Pattern> {
    Pattern::parse(name, text).ok()?.pop()
}

fn is_visibility(node: &Node) -> bool {
    let word = node.label().split('(').next().unwrap_or_default();
    node.kind() == Kind::Modifier && VISIBILITIES.contains(&word)
}

impl FixPattern {
    /// The distinct edits of the input's first revision that can be written as patterns. Test files
    /// are left out, because a new test says nothing about the bug. A fix often makes members
    /// visible for its tests, so changes of visibility count only if there are no others.
    pub fn all_of(fix: &dyn Input) -> Result<Vec<Self>, InputError> {
        let fix_patterns = Self::all_but(fix, is_visibility)?;
        if fix_patterns.is_empty() { Self::all_but(fix, |_| false) } else { Ok(fix_patterns) }
    }

    fn all_but(fix: &dyn Input, is_left_out: fn(&Node) -> bool) -> Result<Vec<Self>, InputError> {
        let mut fix_patterns: Vec<Self> = Vec::new();
        for pair in fix.files(0, &|pair| !is_test(&pair.new_path))? {
            let Some((language, texts)) = pair.language().zip(pair.texts.clone()) else { continue };
            let [old, new] = texts.map(|text| Tree::parse(language, text));
            let file = FileDiff::new(&pair.new_path, &old, &new);
            let edited = file.root_operations().map(|it| it.node).filter(|it| !is_left_out(it));
            for (_, sides) in sites(&file, edited) {
                let name = format!("like-{}", fix_patterns.len() + 1);
                let Some(pattern) =
                    as_pattern(&file, sides).filter(|it| parsed(&name, it).is_some())
                else {
                    continue;
                };
                if fix_patterns.iter().all(|known| known.pattern != pattern) {
                    let queries = [Detail::Changes, Detail::All]
                        .map(|it| UnfixedQuery::of(&name, &file, sides, it));
                    fix_patterns.push(Self {
                        name,
                        pattern,
                        queries: queries.into_iter().flatten().collect(),
                    });
                }
            }
        }
        Ok(fix_patterns)
    }

    pub fn to_pattern(&self) -> Option<Pattern> {
        parsed(&self.name, &self.pattern)
    }

    /// Returns the places at a commit that look like the code before these edits, and any warnings.
    pub fn unfixed(
        fix_patterns: &[Self],
        repository: &Repository,
        commit: Id,
        criteria: &Criteria,
        watcher: &dyn Watcher,
    ) -> Result<(Vec<Instance>, Vec<String>), InputError> {
        let queries = Vec::from_iter(fix_patterns.iter().flat_map(|it| &it.queries));
        let mut files = Vec::new();
        for file in repository.files(repository.commit(commit)?.tree)? {
            let path = file.path.to_string_lossy().into_owned();
            let language = Language::of_path(&path)
                .filter(|it| queries.iter().any(|query| query.language.name() == it.name()));
            if let Some(language) = language
                .filter(|_| !file.is_submodule() && !is_test(&path) && criteria.covers_path(&path))
            {
                files.push((path, language, repository.content(file.content)?));
            }
        }
        let revision = commit.to_string();
        let searched =
            files.par_iter().filter(|_| watcher.check().is_ok()).map(|(path, language, bytes)| {
                let nothing = Tree::parse(language, "");
                let tree = Tree::parse(language, etio_text::decode(bytes));
                let file = [FileDiff::new(path, &nothing, &tree)];
                Vec::from_iter(queries.iter().map(|query| query.find(&revision, &file)))
            });
        let mut searched: Vec<Vec<Vec<Instance>>> = searched.collect();
        let mut by_query = (0..queries.len()).map(|query| {
            Vec::from_iter(searched.iter_mut().flat_map(|file| std::mem::take(&mut file[query])))
        });
        let mut places = Vec::new();
        let mut warnings = Vec::new();
        for Self { name, queries, .. } in fix_patterns {
            let found = Vec::from_iter(by_query.by_ref().take(queries.len()));
            match found.into_iter().find(|it| it.len() <= MAX_PLACES) {
                Some(found) => places.extend(found),
                None => warnings
                    .push(format!("what {name} changed is too generic to look for elsewhere")),
            }
        }
        Ok((places, warnings))
    }
}

impl UnfixedQuery {
    /// Builds the query for an edit. If the edit inserts a statement, `before` matches the
    /// statement that follows it, and `after` matches the two together.
    fn of<'t>(
        name: &str,
        file: &FileDiff<'t>,
        sides: [Option<Node<'t>>; 2],
        detail: Detail,
    ) -> Option<Self> {
        let (before, after) = match sides {
            [Some(old), new] => (old, Vec::from_iter(new)),
            [None, new] => {
                let new = new?;
                let later = new.parent()?.children().skip_while(|&it| it != new);
                let kept = later.clone().position(|it| file.is_kept(it))?;
                let after = Vec::from_iter(later.take(kept + 1));
                (after[kept], after)
            }
        };
        let language = file.diff.new_tree().language();
        let pattern = |nodes: &[Node<'t>]| {
            let mut writer = PatternWriter::new(file, detail);
            let mut text = format!("syntax: {}\n", language.name());
            for &node in nodes {
                text += &marked('+', node, &writer.code(node)?);
            }
            // A pattern without any name, such as `$A == $B`, would match everywhere.
            let has_name = writer.words.iter().any(|word| word.contains(is_word));
            parsed(&format!("before-{name}"), &text).filter(|_| has_name)
        };
        Some(Self { language, before: pattern(&[before])?, after: pattern(&after) })
    }

    fn find<'t>(&'t self, revision: &str, file: &'t [FileDiff<'t>]) -> Vec<Instance> {
        if file[0].diff.new_tree().language().name() != self.language.name() {
            return Vec::new();
        }
        let find = |pattern: &'t Pattern| pattern.find(file, &mut Search::default());
        let fixed = Vec::from_iter(
            self.after.iter().flat_map(find).flat_map(|it| Vec::from_iter(it.nodes())),
        );
        let is_unfixed =
            |found: &Match<'t>| !found.nodes().any(|node| fixed.iter().any(|it| it.contains(node)));
        find(&self.before)
            .iter()
            .filter(|it| is_unfixed(it))
            .map(|it| Instance::new(revision, &self.before, it))
            .collect()
    }
}
