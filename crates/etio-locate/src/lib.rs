//! Recorded runs in, ranked functions out.
//!
//! A [`Locator`] holds what passing tests ran. It sorts failing tests into likely causes, and gives
//! a [`Ranking`] for any set of them by the method that a [`Ranker`] names.
//!
//! ```
//! use etio_locate::{Locator, Options};
//!
//! let runs = etio_runs::Runs::default();
//! let failing: Vec<_> = runs.failing().collect();
//! let locator = Locator::new(&runs, Options::default());
//! for group in locator.groups(&failing) {
//!     println!("{:?}", locator.suspects(&group).first());
//! }
//! ```

mod calls;
mod contexts;
mod groups;
mod mining;
mod model;
mod oddities;
mod proposals;
mod ranker;
mod ranking;
mod scores;
mod signals;
mod source;
mod spectrum;
mod units;

use std::sync::OnceLock;

use etio_core::{Interrupted, Suspect, Unwatched, Watcher};
use etio_runs::{Line, Runs, TestCode, TestRun};

pub use crate::calls::{CallEdge, CallGraph, Counts, SuspectCall};
use crate::contexts::Contexts;
pub use crate::model::Model;
pub use crate::ranker::Ranker;
pub use crate::ranking::Ranking;
pub use crate::scores::Scores;
pub use crate::signals::{SIGNALS, Signals};
use crate::spectrum::Spectrum;
pub use crate::units::Level;
use crate::units::Units;

#[derive(Clone, Debug)]
pub struct Options {
    pub ranker: Ranker,
    /// Whether test code may be suspect too.
    pub include_tests: bool,
    pub level: Level,
    /// Only functions in this directory, file or class may be suspect.
    pub within: Option<String>,
    /// The steps of one attempt at mining.
    pub budget: u64,
    pub model: Model,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            ranker: Ranker::default(),
            include_tests: false,
            level: Level::default(),
            within: None,
            budget: 300_000_000,
            model: Model::default(),
        }
    }
}

pub struct Locator<'a> {
    runs: &'a Runs,
    options: Options,
    /// For each file.
    is_test_code: Vec<bool>,
    units: Units,
    spectrum: Spectrum<'a>,
    contexts: OnceLock<Contexts>,
    passing_sizes: OnceLock<Vec<usize>>,
}

impl<'a> Locator<'a> {
    pub fn new(runs: &'a Runs, options: Options) -> Self {
        let test_code = TestCode::of(runs);
        let is_test_code: Vec<_> =
            runs.files.iter().map(|file| test_code.contains(&file.path)).collect();
        let spectrum = Spectrum::new(runs, &is_test_code);
        let units = Units::new(runs, &is_test_code, &options);
        Self {
            runs,
            options,
            is_test_code,
            units,
            spectrum,
            contexts: OnceLock::new(),
            passing_sizes: OnceLock::new(),
        }
    }

    /// Sets of tests that seem to fail for one cause, the largest first.
    /// Each begins with its simplest test.
    pub fn groups(&self, failing: &[&'a TestRun]) -> Vec<Vec<&'a TestRun>> {
        groups::sort(self, failing)
    }

    /// Everything that these failing tests ran, the most suspect first.
    /// Other failing tests count neither for nor against a function.
    pub fn rank(
        &self,
        failing: &[&TestRun],
        watcher: &dyn Watcher,
    ) -> Result<Ranking, Interrupted> {
        Ok(ranking::explain(self, failing, self.scores(failing, self.options.ranker, watcher)?))
    }

    /// The suspects of [`Self::rank`], for a caller that needs no more and never interrupts.
    pub fn suspects(&self, failing: &[&TestRun]) -> Vec<Suspect> {
        self.rank(failing, &Unwatched).map(|ranking| ranking.suspects).unwrap_or_default()
    }

    /// The bare figures behind a ranking.
    pub fn scores(
        &self,
        failing: &[&TestRun],
        ranker: Ranker,
        watcher: &dyn Watcher,
    ) -> Result<Scores, Interrupted> {
        scores::measure(self, failing, ranker, watcher)
    }

    /// What the default ranker weighs, for each function that may be suspect.
    pub fn signals(&self, failing: &[&TestRun]) -> Vec<(u32, Signals)> {
        signals::measure(self, failing)
    }

    /// Every line that these failing tests ran, with its Ochiai score.
    pub fn line_scores(&self, failing: &[&TestRun]) -> Vec<(Line, f64)> {
        let tallies = self.spectrum.tallies(failing).into_iter();
        tallies.map(|(line, tally)| (line, tally.ochiai())).collect()
    }

    /// The lines at which to change the code for the first of these tests, the most telling first.
    pub fn lines_to_try(&self, failing: &[&TestRun]) -> Vec<Line> {
        proposals::lines(self, failing)
    }

    /// Whether the function lies outside the test code.
    pub fn is_product(&self, function: u32) -> bool {
        let function = self.runs.function(function);
        !function.is_test && !self.is_test_code[function.span.file as usize]
    }

    /// For each passing test, how many lines of the product it ran.
    fn passing_sizes(&self) -> &[usize] {
        let size = |test: &TestRun| {
            let functions = test.trace.lines.chunk_by(|a, b| a.function == b.function);
            functions.filter(|lines| self.is_product(lines[0].function)).map(<[_]>::len).sum()
        };
        self.passing_sizes.get_or_init(|| self.runs.passing().map(size).collect())
    }

    fn contexts(&self) -> &Contexts {
        self.contexts.get_or_init(|| Contexts::new(self))
    }
}

#[cfg(test)]
mod tests;
