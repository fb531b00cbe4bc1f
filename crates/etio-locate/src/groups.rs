//! Groups the failing tests that probably have one cause. Experiments may later split or join the
//! groups.

use std::cmp::Reverse;

use etio_runs::{Line, TestRun};
use rustc_hash::FxHashMap;

use crate::analysis::Analysis;

/// Two tests are grouped if the cosine similarity of their weighted lines reaches this.
const MIN_SIMILARITY: f64 = 0.4;

struct Profile<'a> {
    test: &'a TestRun,
    /// Where product code raised the failure. `None` if the test's own assertion did.
    raised_at: Option<Line>,
    /// The test's lines as a vector of length 1. A line weighs more if fewer passing tests run it.
    weights: FxHashMap<Line, f64>,
}

impl<'a> Profile<'a> {
    fn of(test: &'a TestRun, analysis: &Analysis) -> Self {
        let is_product = |line: &&Line| analysis.is_product(line.function);
        let lines = analysis.runs.traces(test).flat_map(|trace| &trace.lines).filter(is_product);
        let weight = |line| 1.0 / (1.0 + analysis.spectrum.passing(line) as f64).sqrt();
        let mut weights: FxHashMap<_, _> = lines.map(|&line| (line, weight(line))).collect();
        let length = weights.values().map(|weight| weight * weight).sum::<f64>().sqrt();
        weights.values_mut().for_each(|weight| *weight /= length);
        Self { test, raised_at: test.stack().last().filter(is_product).copied(), weights }
    }

    fn similarity(&self, other: &Self) -> f64 {
        let kind =
            |profile: &Self| profile.test.failure.as_ref().map(|failure| failure.kind.clone());
        if kind(self) != kind(other) {
            0.0
        } else if self.raised_at.is_some() && self.raised_at == other.raised_at {
            1.0
        } else if self.weights.is_empty() && other.weights.is_empty() {
            f64::from(self.test.stack().last() == other.test.stack().last())
        } else {
            let shared = |(line, weight)| Some(weight * other.weights.get(line)?);
            self.weights.iter().filter_map(shared).sum()
        }
    }
}

/// Adds each test to the group whose first test is most similar, or else starts a new group.
pub(crate) fn group_failures<'a>(
    analysis: &Analysis,
    failing: &[&'a TestRun],
) -> Vec<Vec<&'a TestRun>> {
    let mut tests = failing.to_vec();
    tests.sort_by_key(|test| (test.trace.lines.len(), &test.id));
    let mut groups: Vec<(Profile, Vec<&TestRun>)> = Vec::new();
    for test in tests {
        let profile = Profile::of(test, analysis);
        let nearest = (groups.iter_mut())
            .map(|(leader, members)| (leader.similarity(&profile), members))
            .filter(|&(similarity, _)| similarity >= MIN_SIMILARITY)
            .min_by(|a, b| b.0.total_cmp(&a.0));
        match nearest {
            Some((_, members)) => members.push(test),
            None => groups.push((profile, vec![test])),
        }
    }
    let mut groups: Vec<_> = groups.into_iter().map(|(_, members)| members).collect();
    groups.sort_by_key(|members| (Reverse(members.len()), &members[0].id));
    groups
}
