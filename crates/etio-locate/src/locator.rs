//! The entry point of the crate.

use etio_core::{Interrupted, Suspect, Unwatched, Watcher};
use etio_runs::{Line, Runs, TestRun};

use crate::analysis::Analysis;
use crate::{
    Options, Ranker, Ranking, Scores, Signals, groups, mutation_targets, ranking, scores, signals,
};

/// Groups failures and ranks functions for one recording.
pub struct Locator<'a> {
    analysis: Analysis<'a>,
}

impl<'a> Locator<'a> {
    pub fn new(runs: &'a Runs, options: Options) -> Self {
        Self { analysis: Analysis::new(runs, options) }
    }

    /// Groups the tests that seem to fail for one cause. The largest group comes first, and each
    /// group begins with its simplest test.
    pub fn groups(&self, failing: &[&'a TestRun]) -> Vec<Vec<&'a TestRun>> {
        groups::group_failures(&self.analysis, failing)
    }

    /// Ranks everything that these failing tests ran, most suspicious first. Other failing tests
    /// count neither for nor against a function.
    pub fn rank(
        &self,
        failing: &[&TestRun],
        watcher: &dyn Watcher,
    ) -> Result<Ranking, Interrupted> {
        let scores = self.scores(failing, self.analysis.options.ranker, watcher)?;
        Ok(ranking::explain(&self.analysis, failing, scores))
    }

    /// Only the suspects of [`Self::rank`], for a caller that never interrupts the work.
    pub fn suspects(&self, failing: &[&TestRun]) -> Vec<Suspect> {
        self.rank(failing, &Unwatched).map(|ranking| ranking.suspects).unwrap_or_default()
    }

    /// The suspiciousness of each function by one ranker, without evidence.
    pub fn scores(
        &self,
        failing: &[&TestRun],
        ranker: Ranker,
        watcher: &dyn Watcher,
    ) -> Result<Scores, Interrupted> {
        scores::measure(&self.analysis, failing, ranker, watcher)
    }

    /// The default ranker's signals for each function that may be a suspect.
    pub fn signals(&self, failing: &[&TestRun]) -> Vec<(u32, Signals)> {
        signals::measure(&self.analysis, failing)
    }

    /// Every line that these failing tests ran, with its Ochiai score.
    pub fn line_scores(&self, failing: &[&TestRun]) -> Vec<(Line, f64)> {
        self.analysis.line_scores(failing)
    }

    /// The lines to mutate for the first of these tests, the most promising first.
    pub fn lines_to_mutate(&self, failing: &[&TestRun]) -> Vec<Line> {
        mutation_targets::lines(&self.analysis, failing)
    }

    /// Whether the function lies outside the test code.
    pub fn is_product(&self, function: u32) -> bool {
        self.analysis.is_product(function)
    }
}
