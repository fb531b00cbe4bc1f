//! Links, with the evidence that each variant gathers on them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use etio_core::Watcher;
use etio_git::{CommitSets, GitError, Id, Repository};
use etio_origin::{Algorithm, Case, Fix, History, MessageUse, Method, Origin, Tracer};

use super::Link;
use crate::{EvalError, Score};

/// What to gather, and where.
pub struct Plan<'a> {
    pub algorithms: &'a [Algorithm],
    /// Its algorithm does not matter, and nor does its use of the message.
    pub method: &'a Method,
    /// Otherwise a fix's message is scrubbed.
    pub ignores_message: bool,
    /// With this, fixes and answers are commit-sets, and only fixing sets of these sizes count.
    pub set_sizes: Option<RangeInclusive<usize>>,
    /// The directory of a link's `repo`.
    pub dir: &'a dyn Fn(&str) -> PathBuf,
}

pub struct Subjects {
    pub(super) algorithms: Vec<Algorithm>,
    pub(super) method: Method,
    pub(super) has_sets: bool,
    pub(super) all: Vec<Subject>,
    pub(super) failed: usize,
    pub(super) warnings: Vec<String>,
}

/// A repository.
pub(super) struct Subject {
    pub(super) name: String,
    /// Repositories that share a root commit are one project.
    pub(super) project: usize,
    roots: Vec<Id>,
    /// Empty where commits are scored.
    pub(super) sets: CommitSets,
    pub(super) trials: Vec<Trial>,
}

pub(super) struct Trial {
    pub(super) fix: Fix,
    /// The fixing commits that the links name, each with its causes.
    pub(super) links: Vec<(Vec<Id>, Vec<Id>)>,
    /// The names of the inducing commits or sets.
    pub(super) truth: BTreeSet<String>,
    pub(super) source: String,
    pub(super) is_linkable: bool,
    /// For each algorithm.
    pub(super) cases: Vec<Case>,
}

impl Subjects {
    pub fn gather(links: &[Link], plan: &Plan, watcher: &dyn Watcher) -> Result<Self, EvalError> {
        let message = if plan.ignores_message { MessageUse::Ignored } else { MessageUse::Scrubbed };
        let mut subjects = Self {
            algorithms: plan.algorithms.to_vec(),
            method: Method { message, filters_linkers: false, ..plan.method.clone() },
            has_sets: plan.set_sizes.is_some(),
            all: Vec::new(),
            failed: 0,
            warnings: Vec::new(),
        };
        let mut by_repository: BTreeMap<&str, Vec<&Link>> = BTreeMap::new();
        links.iter().for_each(|link| by_repository.entry(&link.repo).or_default().push(link));
        for (name, links) in by_repository {
            watcher.stage(format!("Tracing fixes {name}").trim());
            match subjects.add(name, &links, plan, watcher) {
                Err(EvalError::Git(error)) => {
                    subjects.give_up(links.len(), format!("{name}: {error}"))
                }
                other => other?,
            }
        }
        if subjects.trials().next().is_none() {
            let reason = subjects
                .warnings
                .first()
                .map_or("no fix is in a set of the right size", String::as_str);
            return Err(EvalError::NoLinks(reason.to_owned()));
        }
        Ok(subjects)
    }

    pub(super) fn trials(&self) -> impl Iterator<Item = (&Subject, &Trial)> {
        self.all.iter().flat_map(|subject| subject.trials.iter().map(move |trial| (subject, trial)))
    }

    pub(super) fn method_of(&self, algorithm: Algorithm) -> Method {
        Method { algorithm, ..self.method.clone() }
    }

    /// Its place among each trial's cases.
    pub(super) fn place_of(&self, algorithm: Algorithm) -> Option<usize> {
        self.algorithms.iter().position(|&other| other == algorithm)
    }

    fn give_up(&mut self, links: usize, warning: String) {
        self.failed += links;
        self.warnings.push(warning);
    }

    fn add(
        &mut self,
        name: &str,
        links: &[&Link],
        plan: &Plan,
        watcher: &dyn Watcher,
    ) -> Result<(), EvalError> {
        let repository = Repository::discover(&(plan.dir)(name))?;
        let sets = if self.has_sets {
            History::read(&repository, None)?.into_sets()
        } else {
            CommitSets::default()
        };
        let is_wanted = |trial: &Trial| {
            plan.set_sizes.as_ref().is_none_or(|sizes| sizes.contains(&trial.fix.commits.len()))
        };
        let mut trials = self.trials_of(name, links, &repository, &sets);
        trials.retain(is_wanted);
        // Fixes of one time share most of their work.
        trials.sort_by_cached_key(|trial| {
            repository.commit(trial.fix.commits[0]).map_or(0, |it| it.time)
        });
        let Some(newest) = trials.last() else { return Ok(()) };
        let roots = repository.roots(newest.fix.commits[0])?;

        let methods = self.methods_in(&repository);
        let work = |tracer: &Tracer, trial: &Trial| {
            let causes: Vec<_> =
                trial.causes(&sets).into_iter().flat_map(|id| sets.members(id)).collect();
            (tracer.is_linkable(&trial.fix.commits, &causes), tracer.gather(&trial.fix, &methods))
        };
        let mut gathered = Vec::new();
        let take = |found| {
            gathered.push(found);
            Ok::<_, EvalError>(())
        };
        Tracer::new(repository).each(&trials, watcher, work, take)?;
        trials
            .iter_mut()
            .zip(gathered)
            .for_each(|(trial, found)| (trial.is_linkable, trial.cases) = found);

        for origin in trials.iter().filter_map(|trial| trial.cases.iter().find_map(Case::failure)) {
            self.give_up(1, format!("{name} {}: {}", origin.fix, origin.warnings.join("; ")));
        }

        let kin = self.all.iter().find(|other| other.roots.iter().any(|root| roots.contains(root)));
        let project = kin.map_or(self.all.len(), |other| other.project);
        self.all.push(Subject { name: name.to_owned(), project, roots, sets, trials });
        Ok(())
    }

    /// One for each fix, however many links name it.
    fn trials_of(
        &mut self,
        name: &str,
        links: &[&Link],
        repository: &Repository,
        sets: &CommitSets,
    ) -> Vec<Trial> {
        let mut trials: BTreeMap<String, Trial> = BTreeMap::new();
        for link in links {
            match Trial::of(link, repository, sets) {
                Ok(Some(trial)) => match trials.get_mut(&trial.fix.name) {
                    Some(known) => {
                        known.truth.extend(trial.truth);
                        known.fix.hidden_subjects.extend(trial.fix.hidden_subjects);
                        known.links.extend(trial.links);
                    }
                    None => drop(trials.insert(trial.fix.name.clone(), trial)),
                },
                Ok(None) => {}
                Err(error) => self.give_up(1, format!("{name} {}: {error}", link.fix)),
            }
        }
        trials.into_values().collect()
    }

    /// For each algorithm.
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

impl Subject {
    /// The commits or sets of an answer.
    pub(super) fn names(&self, origin: &Origin) -> BTreeSet<String> {
        origin.inducing.iter().map(|&commit| self.sets.name_of(commit)).collect()
    }
}

impl Trial {
    /// `None` if the bug came and went within one set.
    fn of(
        link: &Link,
        repository: &Repository,
        sets: &CommitSets,
    ) -> Result<Option<Self>, GitError> {
        let resolve = |names: Vec<&str>| {
            names.into_iter().map(|name| repository.resolve(name)).collect::<Result<Vec<_>, _>>()
        };
        let (own, causes) = (
            resolve(link.fix.split(' ').collect())?,
            resolve(link.inducing.iter().map(String::as_str).collect())?,
        );
        let fix = match own[..] {
            [commit] => Fix::made_of(sets.name_of(commit), sets.members(commit)),
            _ => Fix::made_of(link.fix.clone(), own.clone()),
        };
        let truth: BTreeSet<_> =
            causes.iter().map(|&id| sets.name_of(id)).filter(|name| *name != fix.name).collect();
        let subject = |&id: &Id| Some(repository.commit(id).ok()?.subject().to_owned());
        let hidden_subjects = causes.iter().filter_map(subject).collect();
        Ok((truth.is_empty() == causes.is_empty()).then(|| Self {
            fix: Fix { reported: link.reported, hidden_subjects, ..fix },
            links: vec![(own, causes)],
            truth,
            source: link.source.clone(),
            is_linkable: false,
            cases: Vec::new(),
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
