//! The evidence on one fix, and its weighing. They are apart so that models can be fitted and
//! compared without reading the history again.

use etio_git::{Commit, Id};

use crate::ranker::{self, Suspicion};
use crate::{Algorithm, Candidate, Method, Origin, Reason, Verdict};

/// An answer helps F1 if its chance is above half of that F1. The first is given a little sooner.
const MIN_FOR_THE_FIRST: f64 = 0.25;
const MIN_FOR_ANOTHER: f64 = 0.33;
/// People are sometimes wrong in what they blame. This is a guess, since their word is the truth here.
const TRUST_IN_MESSAGE: f64 = 0.95;
const LISTED: usize = 10;

#[derive(Clone)]
pub struct Case {
    /// Without an answer yet.
    pub(crate) origin: Origin,
    /// One for each commit of the fix that could be analysed.
    pub parts: Vec<Part>,
    pub(crate) leads: Vec<Candidate>,
}

#[derive(Clone)]
pub struct Part {
    pub commit: Id,
    /// Its features among the commits of its set. Empty if it is alone, or they are not needed.
    pub linker: Vec<f32>,
    /// The default's.
    pub suspicions: Vec<Suspicion>,
    /// A classic variant's.
    pub(crate) blamed: Vec<Candidate>,
    /// By its own message.
    pub(crate) named: Vec<Commit>,
    pub(crate) seems_outside: bool,
}

impl Case {
    /// `method` must have the algorithm that the case was gathered with. Its models may be others.
    pub fn judge(&self, method: &Method) -> Origin {
        let is_default = method.algorithm == Algorithm::Default;
        let chance = |part: &Part| {
            if part.linker.is_empty() { 1.0 } else { method.linkers.probability(&part.linker) }
        };
        let weighed = self.parts.iter().map(|part| (chance(part), part));
        let weighed: Vec<_> = match is_default {
            true => weighed.collect(),
            false => weighed
                .filter(|it| it.0 >= 0.5 || !method.filters_linkers)
                .map(|it| (1.0, it.1))
                .collect(),
        };
        let mut candidates = merged(&weighed, method);
        follow(&self.leads, &mut candidates);
        believe(self.parts.iter().flat_map(|part| &part.named).collect(), &mut candidates);
        candidates.iter_mut().for_each(|it| it.confidence = (it.confidence * 1e4).round() / 1e4);
        candidates.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));

        let least = std::iter::once(MIN_FOR_THE_FIRST).chain(std::iter::repeat(MIN_FOR_ANOTHER));
        let answers = candidates
            .iter()
            .zip(least)
            .filter(|(it, least)| !is_default || it.confidence >= *least);
        let mut inducing: Vec<_> = answers.map(|(candidate, _)| candidate.commit).collect();
        let of_none = 1.0 - candidates.iter().map(|candidate| candidate.confidence).sum::<f64>();
        let verdict = if self.parts.is_empty() {
            Verdict::NotAnalysed
        } else if self.parts.iter().any(|part| part.seems_outside)
            && candidates.iter().all(|it| it.confidence < of_none)
        {
            inducing.clear();
            Verdict::Outside
        } else if inducing.is_empty() {
            Verdict::Unsure
        } else {
            Verdict::Found
        };
        if is_default {
            candidates.truncate(LISTED.max(inducing.len()));
        }
        Origin { inducing, candidates, verdict, ..self.origin.clone() }
    }

    /// The warnings, if no commit of the fix could be analysed.
    pub fn failure(&self) -> Option<&Origin> {
        self.parts.is_empty().then_some(&self.origin)
    }

    /// The same, with only some commits of the fix.
    pub fn with_parts(&self, keeps: impl Fn(&Part) -> bool) -> Self {
        Self {
            origin: self.origin.clone(),
            leads: self.leads.clone(),
            parts: self.parts.iter().filter(|part| keeps(part)).cloned().collect(),
        }
    }
}

/// The mean of the parts' confidences, by their weights.
fn merged(parts: &[(f64, &Part)], method: &Method) -> Vec<Candidate> {
    let total: f64 = parts.iter().map(|(weight, _)| weight).sum();
    let mut merged: Vec<Candidate> = Vec::new();
    for (weight, part) in parts {
        let ranked = ranker::candidates(&part.suspicions, &method.ranker, part.seems_outside);
        for mut candidate in ranked.into_iter().chain(part.blamed.iter().cloned()) {
            candidate.confidence *= weight / total;
            match merged.iter_mut().find(|known| known.commit == candidate.commit) {
                Some(known) if known.confidence >= candidate.confidence => {
                    known.confidence += candidate.confidence
                }
                Some(known) => {
                    *known = Candidate {
                        confidence: known.confidence + candidate.confidence,
                        ..candidate
                    }
                }
                None => merged.push(candidate),
            }
        }
    }
    merged
}

/// Gives the leads their confidence, at the cost of all others alike.
fn follow(leads: &[Candidate], candidates: &mut Vec<Candidate>) {
    let left = 1.0 - leads.iter().map(|lead| lead.confidence).sum::<f64>();
    candidates.iter_mut().for_each(|candidate| candidate.confidence *= left);
    for lead in leads {
        let Some(known) = candidates.iter_mut().find(|it| it.commit == lead.commit) else {
            candidates.push(lead.clone());
            continue;
        };
        let place = if lead.confidence > known.confidence { 0 } else { known.reasons.len() };
        known.reasons.splice(place..place, lead.reasons.iter().cloned());
        let files =
            Vec::from_iter(lead.files.iter().filter(|it| !known.files.contains(it)).cloned());
        known.files.extend(files);
        known.confidence += lead.confidence;
    }
}

/// Raises the commits that the fix's own message blames.
fn believe(named: Vec<&Commit>, candidates: &mut Vec<Candidate>) {
    if !named.is_empty() {
        candidates.iter_mut().for_each(|candidate| candidate.confidence *= 1.0 - TRUST_IN_MESSAGE);
    }
    for commit in named {
        let known = candidates.iter().position(|candidate| candidate.commit == commit.id);
        let mut candidate =
            known.map_or_else(|| Candidate::new(commit, 0.0), |at| candidates.remove(at));
        if candidate.confidence < TRUST_IN_MESSAGE {
            candidate.confidence += TRUST_IN_MESSAGE;
            candidate
                .reasons
                .insert(0, Reason::new("message", "the fix's message blames it".to_owned()));
        }
        candidates.push(candidate);
    }
}
