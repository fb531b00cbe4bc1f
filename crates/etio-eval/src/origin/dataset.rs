//! Fixes with known causes, and the evidence that each variant gathers for them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use etio_core::Watcher;
use etio_git::{CommitSets, GitError, Id, Repository};
use etio_origin::{Algorithm, Fix, FixAnalyser, FixEvidence, History, MessageUse, Method, Origin};

use super::Link;
use crate::{EvalError, Score};

/// Which algorithms to run, and where the repositories are.
pub struct DatasetOptions<'a> {
    pub algorithms: &'a [Algorithm],
    /// The settings for all algorithms. Its own algorithm is ignored, and messages are always
    /// scrubbed.
    pub method: &'a Method,
    /// If set, fixes and answers are commit-sets, and only fixing sets of these sizes count.
    pub set_sizes: Option<RangeInclusive<usize>>,
    /// The directory of a link's `repo`.
    pub dir: &'a dyn Fn(&str) -> PathBuf,
}

/// Fixes with known causes in one or more repositories, with the evidence of each algorithm.
pub struct OriginDataset {
    pub(super) algorithms: Vec<Algorithm>,
    pub(super) method: Method,
    pub(super) has_sets: bool,
    pub(super) all: Vec<LabelledRepository>,
    pub(super) failed: usize,
    pub(super) warnings: Vec<String>,
}

/// One repository of the data set, with its fixes.
pub(super) struct LabelledRepository {
    pub(super) name: String,
    /// Repositories that share a root commit are one project.
    pub(super) project: usize,
    roots: Vec<Id>,
    /// Empty if single commits are scored.
    pub(super) sets: CommitSets,
    pub(super) fixes: Vec<LabelledFix>,
}

/// A fix with its true causes, and the evidence gathered for it.
pub(super) struct LabelledFix {
    pub(super) fix: Fix,
    /// The fixing commits that the links name, each with its causes.
    pub(super) links: Vec<(Vec<Id>, Vec<Id>)>,
    /// The names of the inducing commits or sets.
    pub(super) truth: BTreeSet<String>,
    pub(super) source: String,
    pub(super) is_linkable: bool,
    /// One entry for each algorithm.
    pub(super) evidence: Vec<FixEvidence>,
}

impl OriginDataset {
    pub fn gather(
        links: &[Link],
        options: &DatasetOptions,
        watcher: &dyn Watcher,
    ) -> Result<Self, EvalError> {
        let mut dataset = Self {
            algorithms: options.algorithms.to_vec(),
            method: Method {
                message: MessageUse::Scrubbed,
                filters_linkers: false,
                ..options.method.clone()
            },
            has_sets: options.set_sizes.is_some(),
            all: Vec::new(),
            failed: 0,
            warnings: Vec::new(),
        };
        let mut by_repository: BTreeMap<&str, Vec<&Link>> = BTreeMap::new();
        links.iter().for_each(|link| by_repository.entry(&link.repo).or_default().push(link));
        for (name, links) in by_repository {
            watcher.stage(format!("Analysing fixes {name}").trim());
            match dataset.add(name, &links, options, watcher) {
                Err(EvalError::Git(error)) => {
                    dataset.record_failure(links.len(), format!("{name}: {error}"))
                }
                other => other?,
            }
        }
        if dataset.fixes().next().is_none() {
            let reason = dataset
                .warnings
                .first()
                .map_or("no fix is in a set of the right size", String::as_str);
            return Err(EvalError::NoLinks(reason.to_owned()));
        }
        Ok(dataset)
    }

    pub(super) fn fixes(&self) -> impl Iterator<Item = (&LabelledRepository, &LabelledFix)> {
        self.all
            .iter()
            .flat_map(|repository| repository.fixes.iter().map(move |fix| (repository, fix)))
    }

    pub(super) fn method_of(&self, algorithm: Algorithm) -> Method {
        Method { algorithm, ..self.method.clone() }
    }

    /// The algorithm's index in each fix's evidence.
    pub(super) fn index_of(&self, algorithm: Algorithm) -> Option<usize> {
        self.algorithms.iter().position(|&other| other == algorithm)
    }

    fn record_failure(&mut self, links: usize, warning: String) {
        self.failed += links;
        self.warnings.push(warning);
    }

    fn add(
        &mut self,
        name: &str,
        links: &[&Link],
        options: &DatasetOptions,
        watcher: &dyn Watcher,
    ) -> Result<(), EvalError> {
        let repository = Repository::discover(&(options.dir)(name))?;
        let sets = if self.has_sets {
            History::read(&repository, None)?.into_sets()
        } else {
            CommitSets::default()
        };
        let is_wanted = |labelled_fix: &LabelledFix| {
            options
                .set_sizes
                .as_ref()
                .is_none_or(|sizes| sizes.contains(&labelled_fix.fix.commits.len()))
        };
        let mut fixes = self.labelled_fixes_of(name, links, &repository, &sets);
        fixes.retain(is_wanted);
        // Fixes that are close in time read much the same history, so this order makes good use of
        // the caches.
        fixes.sort_by_cached_key(|labelled_fix| {
            repository.commit(labelled_fix.fix.commits[0]).map_or(0, |it| it.time)
        });
        let Some(newest) = fixes.last() else { return Ok(()) };
        let roots = repository.roots(newest.fix.commits[0])?;

        let methods = self.methods_in(&repository);
        let work = |analyser: &FixAnalyser, labelled_fix: &LabelledFix| {
            let causes: Vec<_> =
                labelled_fix.causes(&sets).into_iter().flat_map(|id| sets.members(id)).collect();
            (
                analyser.is_linkable(&labelled_fix.fix.commits, &causes),
                analyser.gather(&labelled_fix.fix, &methods),
            )
        };
        let mut gathered = Vec::new();
        let take = |found| {
            gathered.push(found);
            Ok::<_, EvalError>(())
        };
        FixAnalyser::new(repository).for_each_in_order(&fixes, watcher, work, take)?;
        for (labelled_fix, (is_linkable, evidence)) in fixes.iter_mut().zip(gathered) {
            labelled_fix.is_linkable = is_linkable;
            labelled_fix.evidence = evidence;
        }

        for origin in fixes
            .iter()
            .filter_map(|labelled_fix| labelled_fix.evidence.iter().find_map(FixEvidence::failure))
        {
            self.record_failure(
                1,
                format!("{name} {}: {}", origin.fix, origin.warnings.join("; ")),
            );
        }

        let fork =
            self.all.iter().find(|other| other.roots.iter().any(|root| roots.contains(root)));
        let project = fork.map_or(self.all.len(), |other| other.project);
        self.all.push(LabelledRepository { name: name.to_owned(), project, roots, sets, fixes });
        Ok(())
    }

    /// One entry for each fix, however many links name it.
    fn labelled_fixes_of(
        &mut self,
        name: &str,
        links: &[&Link],
        repository: &Repository,
        sets: &CommitSets,
    ) -> Vec<LabelledFix> {
        let mut fixes: BTreeMap<String, LabelledFix> = BTreeMap::new();
        for link in links {
            match LabelledFix::of(link, repository, sets) {
                Ok(Some(labelled_fix)) => match fixes.get_mut(&labelled_fix.fix.name) {
                    Some(known) => {
                        known.truth.extend(labelled_fix.truth);
                        known.fix.hidden_subjects.extend(labelled_fix.fix.hidden_subjects);
                        known.links.extend(labelled_fix.links);
                    }
                    None => drop(fixes.insert(labelled_fix.fix.name.clone(), labelled_fix)),
                },
                Ok(None) => {}
                Err(error) => self.record_failure(1, format!("{name} {}: {error}", link.fix)),
            }
        }
        fixes.into_values().collect()
    }

    /// The method for each algorithm in this repository.
    fn methods_in(&self, repository: &Repository) -> Vec<Method> {
        let methods = self.algorithms.iter().map(|&algorithm| {
            let listed = if algorithm.takes_listed_revisions() {
                etio_origin::listed_revisions(repository)
            } else {
                Vec::new()
            };
            let ignored = [listed, self.method.ignored.clone()].concat();
            Method { ignored, filters_linkers: true, ..self.method_of(algorithm) }
        });
        methods.collect()
    }
}

impl LabelledRepository {
    /// The commits or sets of an answer.
    pub(super) fn names(&self, origin: &Origin) -> BTreeSet<String> {
        origin.inducing.iter().map(|&commit| self.sets.name_of(commit)).collect()
    }
}

impl LabelledFix {
    /// Returns `None` if the bug was introduced and fixed within one set.
    fn of(
        link: &Link,
        repository: &Repository,
        sets: &CommitSets,
    ) -> Result<Option<Self>, GitError> {
        let resolve = |names: Vec<&str>| {
            names.into_iter().map(|name| repository.resolve(name)).collect::<Result<Vec<_>, _>>()
        };
        let fix_commits = resolve(link.fix.split(' ').collect())?;
        let causes = resolve(link.inducing.iter().map(String::as_str).collect())?;
        let fix = match fix_commits[..] {
            [commit] => Fix::made_of(sets.name_of(commit), sets.members(commit)),
            _ => Fix::made_of(link.fix.clone(), fix_commits.clone()),
        };
        let truth: BTreeSet<_> =
            causes.iter().map(|&id| sets.name_of(id)).filter(|name| *name != fix.name).collect();
        let subject_line = |&id: &Id| Some(repository.commit(id).ok()?.subject().to_owned());
        let hidden_subjects = causes.iter().filter_map(subject_line).collect();
        Ok((truth.is_empty() == causes.is_empty()).then(|| Self {
            fix: Fix { reported: link.reported, hidden_subjects, ..fix },
            links: vec![(fix_commits, causes)],
            truth,
            source: link.source.clone(),
            is_linkable: false,
            evidence: Vec::new(),
        }))
    }

    /// The inducing commits outside the fix's own set.
    pub(super) fn causes(&self, sets: &CommitSets) -> Vec<Id> {
        let named = self.links.iter().flat_map(|(_, causes)| causes).copied();
        named.filter(|&id| self.truth.contains(&sets.name_of(id))).collect()
    }

    pub(super) fn score(&self, answer: &BTreeSet<String>) -> Score {
        let right = answer.intersection(&self.truth).count();
        Score { right, wrong: answer.len() - right, missed: self.truth.len() - right }
    }
}
