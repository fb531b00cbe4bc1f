//! Applies a model to the candidates' features.

use super::features::BLAME_FEATURES;
use super::unscored::{FoundBy, UnscoredCandidate};
use crate::{Candidate, Model};

/// If there are signs of a cause outside the repository, the candidates share at most this
/// probability. The value is a guess: no message blames a commit for such a bug, so there is no
/// data to fit it on.
const MAX_PROBABILITY_IF_OUTSIDE: f64 = 0.4;

/// The probability that each candidate is the cause, by a softmax over the scores. The remainder is
/// the probability that none is.
pub fn confidences(scores: &[f64]) -> Vec<f64> {
    let total = 1.0 + scores.iter().map(|score| score.exp()).sum::<f64>();
    scores.iter().map(|score| score.exp() / total).collect()
}

/// Whether the model uses any text feature. A model that does not was fitted without the message
/// search, and cannot score the candidates that the search finds.
pub(crate) fn reads_text(model: &Model) -> bool {
    model.reads_features_from(BLAME_FEATURES.len())
}

/// Scores the candidates. The boundary of a shallow clone takes its share of the probability, but
/// is never reported.
pub(crate) fn candidates(
    unscored: &[UnscoredCandidate],
    model: &Model,
    seems_outside: bool,
) -> Vec<Candidate> {
    let reads_text = reads_text(model);
    let unscored =
        Vec::from_iter(unscored.iter().filter(|it| reads_text || it.source == FoundBy::Blame));
    let scores: Vec<_> = unscored.iter().map(|it| model.score(&it.features)).collect();
    let scale = if seems_outside { MAX_PROBABILITY_IF_OUTSIDE } else { 1.0 };
    let scored =
        unscored.into_iter().zip(confidences(&scores)).filter(|(it, _)| !it.commit.is_boundary);
    let candidate = |(it, confidence): (&UnscoredCandidate, f64)| {
        let mut reasons = it.reasons.clone();
        // If no line leads to the commit, the message most likely raised its score, so that reason
        // comes first.
        let position = if reasons.iter().any(|it| it.line.is_some()) { reasons.len() } else { 0 };
        reasons.splice(position..position, it.message_reason.clone().filter(|_| reads_text));
        Candidate {
            files: it.files.clone(),
            reasons,
            ..Candidate::new(&it.commit, scale * confidence)
        }
    };
    scored.map(candidate).collect()
}
