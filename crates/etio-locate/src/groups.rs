//! A first guess at which tests fail for one cause. Experiments may split or join the groups.

use std::cmp::Reverse;

use etio_runs::{Line, TestRun};
use rustc_hash::FxHashMap;

use crate::Locator;

/// The cosine between two tests' rare lines, from which on they go together.
const MIN_LIKENESS: f64 = 0.4;

struct Profile<'a> {
    test: &'a TestRun,
    /// Where the product raised the failure, unless the test's own assertion did.
    raised_at: Option<Line>,
    /// Of unit length. A line weighs the more, the fewer passing tests run it.
    weights: FxHashMap<Line, f64>,
}

impl<'a> Profile<'a> {
    fn of(test: &'a TestRun, locator: &Locator) -> Self {
        let is_product = |line: &&Line| locator.is_product(line.function);
        let lines = locator.runs.traces(test).flat_map(|trace| &trace.lines).filter(is_product);
        let weight = |line| 1.0 / (1.0 + locator.spectrum.passing(line) as f64).sqrt();
        let mut weights: FxHashMap<_, _> = lines.map(|&line| (line, weight(line))).collect();
        let length = weights.values().map(|weight| weight * weight).sum::<f64>().sqrt();
        weights.values_mut().for_each(|weight| *weight /= length);
        Self { test, raised_at: test.stack().last().filter(is_product).copied(), weights }
    }

    fn likeness(&self, other: &Self) -> f64 {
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

pub(crate) fn sort<'a>(locator: &Locator, failing: &[&'a TestRun]) -> Vec<Vec<&'a TestRun>> {
    let mut tests = failing.to_vec();
    tests.sort_by_key(|test| (test.trace.lines.len(), &test.id));
    let mut groups: Vec<(Profile, Vec<&TestRun>)> = Vec::new();
    for test in tests {
        let profile = Profile::of(test, locator);
        let nearest = (groups.iter_mut())
            .map(|(leader, members)| (leader.likeness(&profile), members))
            .filter(|&(likeness, _)| likeness >= MIN_LIKENESS)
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
