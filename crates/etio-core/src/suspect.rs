//! Suspects, and their ranking with ties.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Scores are rounded to one part in this many, so that floating-point error cannot split a tie.
const SCORE_STEPS: f64 = 1e9;

/// A function that may hold the fault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Suspect {
    /// Counts from 1. Tied suspects all get the rank of the last of them.
    pub rank: usize,
    pub function: String,
    pub file: String,
    /// The function's most suspicious line, counted from 1.
    pub line: u32,
    pub score: f64,
    pub evidence: Vec<Evidence>,
    /// The source to show: the suspicious line and its neighbours.
    pub source: Vec<SourceLine>,
}

/// One reason to suspect a function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    /// A short fixed word for the source of the evidence, such as `spectrum` or `stack`.
    pub kind: String,
    pub text: String,
}

impl Evidence {
    pub fn new(kind: &str, text: String) -> Self {
        Self { kind: kind.to_owned(), text }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SourceLine {
    pub line: u32,
    pub text: String,
}

/// Sorts suspects by descending score and then by location, and sets their ranks.
pub fn rank(suspects: &mut [Suspect]) {
    for suspect in suspects.iter_mut() {
        suspect.score = (suspect.score * SCORE_STEPS).round() / SCORE_STEPS;
    }
    suspects.sort_by(|a, b| {
        let by_location = || (&a.file, a.line, &a.function).cmp(&(&b.file, b.line, &b.function));
        b.score.total_cmp(&a.score).then_with(by_location)
    });
    let mut last = 0;
    for tie in suspects.chunk_by_mut(|a, b| a.score == b.score) {
        last += tie.len();
        tie.iter_mut().for_each(|suspect| suspect.rank = last);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_share_the_last_rank() {
        let mut suspects =
            [("d", 0.1), ("c", 0.1 + 0.2), ("a", 0.9), ("b", 0.3)].map(|(function, score)| {
                Suspect {
                    rank: 0,
                    function: function.to_owned(),
                    file: "f".to_owned(),
                    line: 1,
                    score,
                    evidence: vec![],
                    source: vec![],
                }
            });
        rank(&mut suspects);
        let ranks = suspects.each_ref().map(|suspect| (suspect.function.as_str(), suspect.rank));
        assert_eq!(ranks, [("a", 1), ("b", 3), ("c", 3), ("d", 4)]);
    }
}
