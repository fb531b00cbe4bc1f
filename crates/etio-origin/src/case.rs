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
        let (mut candidates, expected_bugs) = merged(&weighed, method);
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
        let of_any: f64 = candidates.iter().map(|candidate| candidate.confidence).sum();
        let of_none = 1.0 - of_any / expected_bugs;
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

    /// What the default gathers on the same fix if it has no message. The case must have been
    /// gathered with the scrubbed one.
    pub fn without_message(&self) -> Self {
        let mut case = self.clone();
        for part in &mut case.parts {
            part.suspicions =
                part.suspicions.iter().filter_map(Suspicion::without_message).collect();
        }
        case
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

/// How the confidences of a fix's commits make those of the whole fix.
#[derive(Clone, Copy)]
enum Pooling {
    /// For a classic variant. Also for a ranker with only the features of blame, so that a model
    /// stored by an earlier release keeps its results.
    Mean,
    /// A pull request often fixes several bugs, so the shares of its commits add up to more than 1.
    NoisyOr,
}

impl Pooling {
    fn shares(self, weights: &[f64]) -> Vec<f64> {
        let total: f64 = weights.iter().sum();
        let divisor = match self {
            Self::Mean => total,
            // The total would assume one bug in all, and the greatest weight a bug for each commit.
            Self::NoisyOr => (total * weights.iter().copied().fold(0.0, f64::max)).sqrt(),
        };
        weights.iter().map(|weight| weight / divisor).collect()
    }

    fn combine(self, one: f64, other: f64) -> f64 {
        match self {
            Self::Mean => one + other,
            Self::NoisyOr => one + other - one * other,
        }
    }
}

/// The candidates of all parts, and the sum of the parts' shares.
fn merged(parts: &[(f64, &Part)], method: &Method) -> (Vec<Candidate>, f64) {
    let is_noisy_or = method.algorithm == Algorithm::Default && ranker::reads_text(&method.ranker);
    let pooling = if is_noisy_or { Pooling::NoisyOr } else { Pooling::Mean };
    let shares = pooling.shares(&Vec::from_iter(parts.iter().map(|&(weight, _)| weight)));
    let mut merged: Vec<Candidate> = Vec::new();
    for (share, (_, part)) in shares.iter().zip(parts) {
        let ranked = ranker::candidates(&part.suspicions, &method.ranker, part.seems_outside);
        for mut candidate in ranked.into_iter().chain(part.blamed.iter().cloned()) {
            candidate.confidence *= share;
            let Some(known) = merged.iter_mut().find(|known| known.commit == candidate.commit)
            else {
                merged.push(candidate);
                continue;
            };
            let confidence = pooling.combine(known.confidence, candidate.confidence);
            if known.confidence < candidate.confidence {
                *known = candidate;
            }
            known.confidence = confidence;
        }
    }
    (merged, shares.iter().sum())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_commits_of_a_set_may_each_lead_to_a_cause() {
        assert_eq!(Pooling::NoisyOr.shares(&[0.25]), [1.0]);
        assert_eq!(Pooling::NoisyOr.shares(&[0.5; 4]), [0.5; 4]);
        assert_eq!(Pooling::Mean.shares(&[0.5; 4]), [0.25; 4]);
        assert_eq!(Pooling::NoisyOr.combine(0.75, 0.5), 0.875);
    }
}
