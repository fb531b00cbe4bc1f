//! From a fix, of one commit or many, to its answer.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use dashmap::DashMap;
use etio_git::{Annals, Change, Commit, File, Id, Repository, Version, blamed_in};
use etio_text::Spacing;
use rustc_hash::FxBuildHasher;

use crate::edited_lines::EditedLines;
use crate::patch::Patch;
use crate::ranker::{self, ChangeIndex, LogEntry};
use crate::{
    Algorithm, Case, Fix, MessageUse, Method, Origin, Part, Result, classic, linker_features,
};

/// A path, which tells the language, with an old content and a new.
type VersionPair = (Arc<Path>, [Id; 2]);

/// One thread's means to follow fixes in a repository.
pub struct Tracer {
    pub(crate) annals: Annals,
    changes: Arc<DashMap<Id, Arc<[Change]>>>,
    sizes: Arc<DashMap<Id, (usize, usize)>>,
    pub(crate) change_indexes: Arc<DashMap<[Option<Id>; 2], Arc<ChangeIndex>>>,
    pub(crate) log_entries: Arc<DashMap<Id, Arc<LogEntry>, FxBuildHasher>>,
    edited_lines: Arc<DashMap<VersionPair, Option<Arc<EditedLines>>>>,
}

impl Tracer {
    pub fn new(repository: Repository) -> Self {
        let (changes, sizes, change_indexes, log_entries, edited_lines) = Default::default();
        Self {
            annals: Annals::new(repository),
            changes,
            sizes,
            change_indexes,
            log_entries,
            edited_lines,
        }
    }

    /// For another thread. What either learns, both know.
    pub(crate) fn fork(&self) -> Result<Self> {
        Ok(Self {
            annals: self.annals.fork()?,
            changes: self.changes.clone(),
            sizes: self.sizes.clone(),
            change_indexes: self.change_indexes.clone(),
            log_entries: self.log_entries.clone(),
            edited_lines: self.edited_lines.clone(),
        })
    }

    pub fn repository(&self) -> &Repository {
        self.annals.repository()
    }

    /// It cannot fail: what goes wrong is a warning.
    pub fn trace(&self, fix: &Fix, method: &Method) -> Origin {
        self.gather(fix, std::slice::from_ref(method))[0].judge(method)
    }

    /// All of [`Self::trace`] that needs the repository, for each method. Those with one base share
    /// its work, so they must differ in nothing else.
    pub fn gather(&self, fix: &Fix, methods: &[Method]) -> Vec<Case> {
        let mut bases = HashMap::new();
        let case = |method: &Method| {
            let mut case =
                bases.entry(method.base()).or_insert_with(|| self.gather_base(fix, method)).clone();
            case.parts
                .iter_mut()
                .for_each(|part| classic::choose(self, &mut part.blamed, method.algorithm));
            case
        };
        methods.iter().map(case).collect()
    }

    fn gather_base(&self, fix: &Fix, method: &Method) -> Case {
        let mut origin = Origin::blank(fix);
        let is_weighed = fix.commits.len() > 1
            && (method.filters_linkers || method.algorithm == Algorithm::Default);
        // A commit that cannot be read gets its warning below.
        let linkers = is_weighed
            .then(|| linker_features(self, &fix.commits).ok())
            .flatten()
            .unwrap_or_default();
        let mut parts = Vec::new();
        for (place, &id) in fix.commits.iter().enumerate() {
            match catch_unwind(AssertUnwindSafe(|| self.gather_part(id, fix, method, &mut origin)))
            {
                Err(_) => origin.warnings.push("etio failed on it; please report that".to_owned()),
                Ok(Ok(part)) => parts.extend(part.map(|part| Part {
                    linker: linkers.get(place).cloned().unwrap_or_default(),
                    ..part
                })),
                Ok(Err(error)) => origin.warnings.push(error.to_string()),
            }
        }
        origin.commits = parts.iter().map(|part| part.commit).collect();
        let reported = fix.reported.filter(|_| method.filters_by_date);
        let is_possible = |id: Id| {
            let is_in_time = |date| self.repository().commit(id).is_ok_and(|it| it.authored < date);
            !method.ignored.contains(&id) && reported.is_none_or(is_in_time)
        };
        let leads = fix
            .leads
            .iter()
            .filter(|it| method.algorithm == Algorithm::Default && is_possible(it.commit));
        Case { origin, parts, leads: leads.cloned().collect() }
    }

    fn gather_part(
        &self,
        id: Id,
        fix: &Fix,
        method: &Method,
        origin: &mut Origin,
    ) -> Result<Option<Part>> {
        let repository = self.repository();
        let commit = repository.commit(id)?;
        if origin.subject.is_empty() {
            commit.subject().clone_into(&mut origin.subject);
        }
        origin.warnings.extend(caveat(&commit).map(|caveat| format!("{} {caveat}", id.short())));
        if commit.parents.is_empty() {
            return Ok(None);
        }
        let mut patch = Patch::of(&commit, repository, method)?;
        origin.warnings.append(&mut patch.warnings);
        let reported = fix.reported.filter(|_| method.filters_by_date);
        let is_other = |other: &Commit| !fix.commits.contains(&other.id);
        let is_possible =
            |other: &Commit| is_other(other) && reported.is_none_or(|date| other.authored < date);
        let (linker, suspicions, blamed, named) = Default::default();
        let mut part = Part { commit: id, linker, suspicions, blamed, named, seems_outside: false };
        if method.algorithm == Algorithm::Default {
            if let Some(more @ 1..) = patch.files.len().checked_sub(method.most_followed) {
                origin.warnings.push(format!(
                    "{more} of its files are not followed; --max-followed takes more"
                ));
            }
            let description = fix.description(&commit, method.message);
            part.suspicions = ranker::suspicions(
                self,
                &commit,
                &description,
                &patch,
                method,
                &mut origin.warnings,
            )?;
            part.suspicions.retain(|it| is_possible(&it.commit));
            part.seems_outside = ranker::seems_outside(&commit, &patch, method)
                && !part.suspicions.iter().any(|it| it.is_undone());
            let named =
                blamed_in(if method.message == MessageUse::Whole { &commit.message } else { "" });
            let named = named
                .filter_map(|(_, name)| repository.commit(repository.resolve(name).ok()?).ok());
            part.named = named.filter(|other| is_other(other) && !other.is_boundary).collect();
        } else {
            part.blamed = classic::candidates(self, &patch, is_possible, method)?;
        }
        let suspects = part
            .suspicions
            .iter()
            .map(|it| it.commit.id)
            .chain(part.blamed.iter().map(|it| it.commit));
        if let Some(boundary) = { suspects }.find(|&id| repository.is_boundary(id)) {
            origin.warnings.push(format!(
                "some lines are older than {}, where this shallow clone ends; \
                 `git fetch --unshallow` brings the rest",
                boundary.short()
            ));
            part.blamed.retain(|candidate| !repository.is_boundary(candidate.commit));
        }
        Ok(Some(part))
    }

    /// Whether the fix removes or rewrites a line in a file that one of the causes changed. Without
    /// that, blame cannot lead from the one to the other.
    pub fn is_linkable(&self, fix: &[Id], causes: &[Id]) -> bool {
        let changes =
            |commits: &[Id]| Vec::from_iter(commits.iter().filter_map(|&id| self.changes(id).ok()));
        let (mends, causes) = (changes(fix), changes(causes));
        let is_shared = |old: &File| {
            causes.iter().flat_map(|it| it.iter()).any(|cause| cause.path() == old.path)
        };
        let mut mends = mends.iter().flat_map(|it| it.iter());
        mends.any(|change| {
            change.old.as_ref().is_some_and(is_shared) && self.line_counts(change).1 > 0
        })
    }

    /// Against its first parent, with moved files paired.
    pub(crate) fn changes(&self, commit: Id) -> Result<Arc<[Change]>> {
        if let Some(known) = self.changes.get(&commit) {
            return Ok(known.clone());
        }
        let changes: Arc<[_]> =
            self.repository().changes_of(&self.repository().commit(commit)?)?.into();
        self.changes.insert(commit, changes.clone());
        Ok(changes)
    }

    /// `None` if the trees cannot tell.
    pub(crate) fn edited_lines(&self, old: &Version, new: &Version) -> Option<Arc<EditedLines>> {
        let key = (new.path.clone(), [old.content, new.content]);
        if let Some(known) = self.edited_lines.get(&key) {
            return known.clone();
        }
        let [before, after] = key.1.map(|content| self.annals.text(content).ok());
        let lines = EditedLines::between(&new.path, &before?, &after?).map(Arc::new);
        self.edited_lines.insert(key, lines.clone());
        lines
    }

    /// The lines that a commit added and removed.
    pub(crate) fn size(&self, commit: Id) -> (usize, usize) {
        self.sizes.get(&commit).map(|known| *known).unwrap_or_else(|| {
            let changes = self.changes(commit).unwrap_or_default();
            let counts = changes.iter().map(|change| self.line_counts(change));
            let size =
                counts.fold((0, 0), |sum, (added, removed)| (sum.0 + added, sum.1 + removed));
            self.sizes.insert(commit, size);
            size
        })
    }

    /// Added and removed. A file that is binary or missing has none.
    fn line_counts(&self, change: &Change) -> (usize, usize) {
        let (old, new) = self.repository().contents(change).unwrap_or_default();
        if etio_text::is_binary(&old) || etio_text::is_binary(&new) {
            return (0, 0);
        }
        let hunks = etio_text::git_hunks(&old, &new, Spacing::Counts);
        (
            hunks.iter().map(|hunk| hunk.new.len()).sum(),
            hunks.iter().map(|hunk| hunk.old.len()).sum(),
        )
    }
}

fn caveat(fix: &Commit) -> Option<&'static str> {
    match fix.parents.len() {
        0 if fix.is_boundary => {
            Some("is where this shallow clone ends; `git fetch --unshallow` brings its parent")
        }
        0 => Some("is a root commit, so nothing before it can be the cause"),
        1 => None,
        _ => Some(
            "is a merge, and is taken as one change to its first parent; --sets takes its commits",
        ),
    }
}
