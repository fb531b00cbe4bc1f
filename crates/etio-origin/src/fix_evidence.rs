//! The evidence gathered for one fix, and how the models turn it into an answer. Gathering and
//! ranking are separate steps, so that models can be fitted and compared without reading the
//! history again.

use etio_git::{Commit, Id};

use crate::ranker::{self, UnscoredCandidate};
use crate::{Algorithm, Candidate, Method, Origin, Reason, Verdict};

/// The confidence that a candidate needs to be part of the answer. Including a candidate raises the
/// expected F1 score if its probability is above half of that score. The threshold for the first
/// candidate is a little lower.
const MIN_CONFIDENCE_OF_FIRST: f64 = 0.25;
const MIN_CONFIDENCE_OF_OTHERS: f64 = 0.33;
/// The confidence in a commit that the fix's message blames. The value is a guess: evaluation takes
/// such messages as its ground truth, so it cannot measure how often they are wrong.
const MESSAGE_CONFIDENCE: f64 = 0.95;
const MAX_LISTED_CANDIDATES: usize = 10;

/// Everything that was read from the repository for one fix.
#[derive(Clone)]
pub struct FixEvidence {
    /// The result without its candidates and verdict, which [`Self::rank`] fills in.
    pub(crate) origin: Origin,
    /// One entry for each commit of the fix that could be analysed.
    pub parts: Vec<FixCommit>,
    /// See [`crate::Fix::leads`].
    pub(crate) leads: Vec<Candidate>,
}

/// The evidence from one commit of a fix.
#[derive(Clone)]
pub struct FixCommit {
    pub commit: Id,
    /// The commit's [`crate::LINKER_FEATURES`]. Empty if the fix has one commit, or if they are not
    /// needed.
    pub linker_features: Vec<f32>,
    /// The candidates of the default algorithm.
    pub unscored: Vec<UnscoredCandidate>,
    /// The candidates of a classic SZZ variant.
    pub(crate) blamed: Vec<Candidate>,
    /// The commits that this commit's message blames.
    pub(crate) named_in_message: Vec<Commit>,
    pub(crate) seems_outside: bool,
}

impl FixEvidence {
    /// Applies the models and gives the answer. `method` must have the algorithm that the evidence
    /// was gathered with, but it may have other models.
    pub fn rank(&self, method: &Method) -> Origin {
        let is_default = method.algorithm == Algorithm::Default;
        let linker_probability = |part: &FixCommit| {
            if part.linker_features.is_empty() {
                1.0
            } else {
                method.linkers.probability(&part.linker_features)
            }
        };
        let weighted = self.parts.iter().map(|part| (linker_probability(part), part));
        let weighted: Vec<_> = if is_default {
            weighted.collect()
        } else {
            weighted
                .filter(|&(probability, _)| probability >= 0.5 || !method.filters_linkers)
                .map(|(_, part)| (1.0, part))
                .collect()
        };
        let (mut candidates, expected_bugs) = merged(&weighted, method);
        add_leads(&self.leads, &mut candidates);
        add_named_in_message(
            self.parts.iter().flat_map(|part| &part.named_in_message).collect(),
            &mut candidates,
        );
        candidates.iter_mut().for_each(|it| it.confidence = (it.confidence * 1e4).round() / 1e4);
        candidates.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));

        let threshold = std::iter::once(MIN_CONFIDENCE_OF_FIRST)
            .chain(std::iter::repeat(MIN_CONFIDENCE_OF_OTHERS));
        let answers = candidates
            .iter()
            .zip(threshold)
            .filter(|(it, threshold)| !is_default || it.confidence >= *threshold);
        let mut inducing: Vec<_> = answers.map(|(candidate, _)| candidate.commit).collect();
        let total_confidence: f64 = candidates.iter().map(|candidate| candidate.confidence).sum();
        let probability_of_none = 1.0 - total_confidence / expected_bugs;
        let verdict = if self.parts.is_empty() {
            Verdict::NotAnalysed
        } else if self.parts.iter().any(|part| part.seems_outside)
            && candidates.iter().all(|it| it.confidence < probability_of_none)
        {
            inducing.clear();
            Verdict::Outside
        } else if inducing.is_empty() {
            Verdict::Unsure
        } else {
            Verdict::Found
        };
        if is_default {
            candidates.truncate(MAX_LISTED_CANDIDATES.max(inducing.len()));
        }
        Origin { inducing, candidates, verdict, ..self.origin.clone() }
    }

    /// The result with its warnings, if no commit of the fix could be analysed.
    pub fn failure(&self) -> Option<&Origin> {
        self.parts.is_empty().then_some(&self.origin)
    }

    /// The evidence that the default algorithm would gather if the fix had no message. This
    /// evidence must have been gathered with [`crate::MessageUse::Scrubbed`].
    pub fn without_message(&self) -> Self {
        let mut case = self.clone();
        for part in &mut case.parts {
            part.unscored =
                part.unscored.iter().filter_map(UnscoredCandidate::without_message).collect();
        }
        case
    }

    /// The same evidence, for only some commits of the fix.
    pub fn with_parts(&self, keeps: impl Fn(&FixCommit) -> bool) -> Self {
        Self {
            origin: self.origin.clone(),
            leads: self.leads.clone(),
            parts: self.parts.iter().filter(|part| keeps(part)).cloned().collect(),
        }
    }
}

/// How the confidences from a fix's commits combine into confidences for the whole fix.
#[derive(Clone, Copy)]
enum Pooling {
    /// A weighted mean. The classic variants use it. So does a ranker that has only the blame
    /// features, so that a model stored by an earlier release keeps its results.
    Mean,
    /// A noisy-OR. A pull request often fixes several bugs, so the shares of its commits add up to
    /// more than 1.
    NoisyOr,
}

impl Pooling {
    fn shares(self, weights: &[f64]) -> Vec<f64> {
        let total: f64 = weights.iter().sum();
        let divisor = match self {
            Self::Mean => total,
            // Dividing by the total would assume one bug in the whole fix, and dividing by the
            // greatest weight one bug for each commit. This is the geometric mean of the two.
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

/// Merges the candidates of all commits of the fix. Also returns the sum of the commits' shares,
/// which is the expected number of bugs.
fn merged(parts: &[(f64, &FixCommit)], method: &Method) -> (Vec<Candidate>, f64) {
    let is_noisy_or = method.algorithm == Algorithm::Default && ranker::reads_text(&method.ranker);
    let pooling = if is_noisy_or { Pooling::NoisyOr } else { Pooling::Mean };
    let shares = pooling.shares(&Vec::from_iter(parts.iter().map(|&(weight, _)| weight)));
    let mut merged: Vec<Candidate> = Vec::new();
    for (share, (_, part)) in shares.iter().zip(parts) {
        let ranked = ranker::candidates(&part.unscored, &method.ranker, part.seems_outside);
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

/// Adds the leads with their confidences, and scales all other confidences down to make room.
fn add_leads(leads: &[Candidate], candidates: &mut Vec<Candidate>) {
    let remaining = 1.0 - leads.iter().map(|lead| lead.confidence).sum::<f64>();
    candidates.iter_mut().for_each(|candidate| candidate.confidence *= remaining);
    for lead in leads {
        let Some(known) = candidates.iter_mut().find(|it| it.commit == lead.commit) else {
            candidates.push(lead.clone());
            continue;
        };
        let position = if lead.confidence > known.confidence { 0 } else { known.reasons.len() };
        known.reasons.splice(position..position, lead.reasons.iter().cloned());
        let files =
            Vec::from_iter(lead.files.iter().filter(|it| !known.files.contains(it)).cloned());
        known.files.extend(files);
        known.confidence += lead.confidence;
    }
}

/// Raises the confidence of the commits that the fix's own message blames.
fn add_named_in_message(named_in_message: Vec<&Commit>, candidates: &mut Vec<Candidate>) {
    if !named_in_message.is_empty() {
        candidates
            .iter_mut()
            .for_each(|candidate| candidate.confidence *= 1.0 - MESSAGE_CONFIDENCE);
    }
    for commit in named_in_message {
        let known = candidates.iter().position(|candidate| candidate.commit == commit.id);
        let mut candidate =
            known.map_or_else(|| Candidate::new(commit, 0.0), |at| candidates.remove(at));
        if candidate.confidence < MESSAGE_CONFIDENCE {
            candidate.confidence += MESSAGE_CONFIDENCE;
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
