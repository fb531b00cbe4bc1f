//! Recorded runs in, ranked functions out.
//!
//! A [`Locator`] holds what passing tests ran. It sorts failing tests into likely causes, and
//! ranks suspects for any set of them by the method that a [`Ranker`] names.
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

mod call_counts;
mod groups;
mod ranking;
mod spectrum;

use etio_core::Suspect;
use etio_runs::{Line, Runs, TestCode, TestRun};

use crate::call_counts::CallCounts;
use crate::spectrum::Spectrum;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ranker {
    /// Ochiai's score, raised by unusual call counts and by nearness to the failure.
    #[default]
    Default,
    /// A function scores as its best line does by Ochiai's formula.
    Ochiai,
}

impl Ranker {
    pub const ALL: [Self; 2] = [Self::Default, Self::Ochiai];

    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Ochiai => "ochiai",
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub ranker: Ranker,
    /// Whether test code may be suspect too.
    pub include_tests: bool,
}

pub struct Locator<'a> {
    runs: &'a Runs,
    options: Options,
    /// For each file.
    is_test_code: Vec<bool>,
    spectrum: Spectrum<'a>,
    call_counts: CallCounts<'a>,
}

impl<'a> Locator<'a> {
    pub fn new(runs: &'a Runs, options: Options) -> Self {
        let test_code = TestCode::of(runs);
        let is_test_code: Vec<_> =
            runs.files.iter().map(|file| test_code.contains(&file.path)).collect();
        let spectrum = Spectrum::new(runs, &is_test_code);
        Self { runs, options, is_test_code, spectrum, call_counts: CallCounts::new(runs) }
    }

    /// Sets of tests that seem to fail for one cause, the largest first.
    /// Each begins with its simplest test.
    pub fn groups(&self, failing: &[&'a TestRun]) -> Vec<Vec<&'a TestRun>> {
        groups::sort(self, failing)
    }

    /// Every function that these failing tests ran, the most suspect first.
    /// Other failing tests count neither for nor against a function.
    pub fn suspects(&self, failing: &[&TestRun]) -> Vec<Suspect> {
        ranking::suspects(self, failing)
    }

    /// Every line that these failing tests ran, with its Ochiai score.
    pub fn line_scores(&self, failing: &[&TestRun]) -> Vec<(Line, f64)> {
        let tallies = self.spectrum.tallies(failing).into_iter();
        tallies.map(|tally| (tally.line, tally.ochiai(failing.len()))).collect()
    }

    /// Whether the function lies outside the test code.
    pub fn is_product(&self, function: u32) -> bool {
        let function = self.runs.function(function);
        !function.is_test && !self.is_test_code[function.span.file as usize]
    }
}

#[cfg(test)]
mod tests;
