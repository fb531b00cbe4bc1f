//! Gathers the evidence for a fix, which may consist of one commit or of many.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use etio_git::{Commit, File, Id, Repository, blamed_in};

use crate::cached_repository::CachedRepository;
use crate::linkers::linker_features;
use crate::patch::Patch;
use crate::{
    Algorithm, Fix, FixCommit, FixEvidence, MessageUse, Method, Origin, Result, classic, ranker,
};

/// Finds the causes of fixes in one repository. Each thread needs its own analyser.
pub struct FixAnalyser {
    cache: CachedRepository,
}

impl FixAnalyser {
    pub fn new(repository: Repository) -> Self {
        Self { cache: CachedRepository::new(repository) }
    }

    /// Makes an analyser for another thread, which shares its caches with this one.
    pub(crate) fn fork(&self) -> Result<Self> {
        Ok(Self { cache: self.cache.fork()? })
    }

    pub fn repository(&self) -> &Repository {
        self.cache.repository()
    }

    /// Finds the cause of a fix. This cannot fail, because any problem becomes a warning in the
    /// result.
    pub fn analyse(&self, fix: &Fix, method: &Method) -> Origin {
        self.gather(fix, std::slice::from_ref(method))[0].rank(method)
    }

    /// Runs the part of [`Self::analyse`] that reads the repository, for several methods at once.
    /// Methods with the same base algorithm share their evidence, so they must not differ in
    /// anything but the algorithm.
    pub fn gather(&self, fix: &Fix, methods: &[Method]) -> Vec<FixEvidence> {
        let mut bases = HashMap::new();
        let evidence = |method: &Method| {
            let mut evidence =
                bases.entry(method.base()).or_insert_with(|| self.gather_base(fix, method)).clone();
            for part in &mut evidence.parts {
                classic::choose(&self.cache, &mut part.blamed, method.algorithm);
            }
            evidence
        };
        methods.iter().map(evidence).collect()
    }

    fn gather_base(&self, fix: &Fix, method: &Method) -> FixEvidence {
        let mut origin = fix.empty_result();
        let needs_linker_features = fix.commits.len() > 1
            && (method.filters_linkers || method.algorithm == Algorithm::Default);
        // An error is ignored here, because the loop below warns of any commit that cannot be read.
        let linkers = needs_linker_features
            .then(|| linker_features(&self.cache, &fix.commits).ok())
            .flatten()
            .unwrap_or_default();
        let mut parts = Vec::new();
        for (position, &id) in fix.commits.iter().enumerate() {
            match catch_unwind(AssertUnwindSafe(|| self.gather_part(id, fix, method, &mut origin)))
            {
                Err(_) => origin
                    .warnings
                    .push("etio crashed on this fix; please report this as a bug".to_owned()),
                Ok(Ok(part)) => parts.extend(part.map(|part| FixCommit {
                    linker_features: linkers.get(position).cloned().unwrap_or_default(),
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
        FixEvidence { origin, parts, leads: leads.cloned().collect() }
    }

    fn gather_part(
        &self,
        id: Id,
        fix: &Fix,
        method: &Method,
        origin: &mut Origin,
    ) -> Result<Option<FixCommit>> {
        let repository = self.repository();
        let commit = repository.commit(id)?;
        if origin.subject.is_empty() {
            commit.subject().clone_into(&mut origin.subject);
        }
        origin.warnings.extend(
            warning_about_parents(&commit)
                .map(|warning_about_parents| format!("{} {warning_about_parents}", id.short())),
        );
        if commit.parents.is_empty() {
            return Ok(None);
        }
        let mut patch = Patch::of(&commit, repository, method)?;
        origin.warnings.append(&mut patch.warnings);
        let reported = fix.reported.filter(|_| method.filters_by_date);
        let is_other = |other: &Commit| !fix.commits.contains(&other.id);
        let is_possible =
            |other: &Commit| is_other(other) && reported.is_none_or(|date| other.authored < date);
        let mut part = FixCommit {
            commit: id,
            linker_features: Vec::new(),
            unscored: Vec::new(),
            blamed: Vec::new(),
            named_in_message: Vec::new(),
            seems_outside: false,
        };
        if method.algorithm == Algorithm::Default {
            if let Some(more @ 1..) = patch.files.len().checked_sub(method.max_followed_files) {
                origin.warnings.push(format!(
                    "{more} of the fix's files are not followed; raise --max-followed to include \
                     them"
                ));
            }
            let description = fix.description(&commit, method.message);
            part.unscored = ranker::find_candidates(
                &self.cache,
                &commit,
                &description,
                &patch,
                method,
                &mut origin.warnings,
            )?;
            part.unscored.retain(|it| is_possible(&it.commit));
            part.seems_outside = ranker::seems_outside(&commit, &patch, method)
                && !part.unscored.iter().any(|it| it.is_reverted_by_fix());
            let named_in_message =
                blamed_in(if method.message == MessageUse::Whole { &commit.message } else { "" });
            let named_in_message = named_in_message
                .filter_map(|(_, name)| repository.commit(repository.resolve(name).ok()?).ok());
            part.named_in_message =
                named_in_message.filter(|other| is_other(other) && !other.is_boundary).collect();
        } else {
            part.blamed = classic::candidates(&self.cache, &patch, is_possible, method)?;
        }
        let mut suspects = part
            .unscored
            .iter()
            .map(|it| it.commit.id)
            .chain(part.blamed.iter().map(|it| it.commit));
        if let Some(boundary) = suspects.find(|&id| repository.is_boundary(id)) {
            origin.warnings.push(format!(
                "some lines are older than {}, where this shallow clone ends; \
                 run `git fetch --unshallow` to get the older history",
                boundary.short()
            ));
            part.blamed.retain(|candidate| !repository.is_boundary(candidate.commit));
        }
        Ok(Some(part))
    }

    /// Whether the fix removes or rewrites a line in a file that one of the causes changed. If it
    /// does not, blame cannot lead from the fix to a cause.
    pub fn is_linkable(&self, fix: &[Id], causes: &[Id]) -> bool {
        let changes = |commits: &[Id]| {
            Vec::from_iter(commits.iter().filter_map(|&id| self.cache.changes(id).ok()))
        };
        let fixes = changes(fix);
        let causes = changes(causes);
        let is_shared = |old: &File| {
            causes.iter().flat_map(|it| it.iter()).any(|cause| cause.path() == old.path)
        };
        let removes_lines = |change| self.cache.line_counts(change).1 > 0;
        fixes
            .iter()
            .flat_map(|it| it.iter())
            .any(|change| change.old.as_ref().is_some_and(is_shared) && removes_lines(change))
    }
}

/// Returns a warning if a fix does not have exactly one parent. The text is worded to follow the
/// commit's id.
fn warning_about_parents(fix: &Commit) -> Option<&'static str> {
    match fix.parents.len() {
        0 if fix.is_boundary => {
            Some("is where this shallow clone ends; run `git fetch --unshallow` to get its parent")
        }
        0 => Some("is a root commit, so nothing before it can be the cause"),
        1 => None,
        _ => Some(
            "is a merge, so it is analysed as one change against its first parent; use --sets to \
             analyse the merged commits",
        ),
    }
}
