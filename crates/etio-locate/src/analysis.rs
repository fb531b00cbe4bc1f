//! A recording with the options and the indexes that all rankers share.

use std::sync::OnceLock;

use etio_runs::{Line, Runs, TestCode, TestRun};

use crate::Options;
use crate::contexts::{Column, Contexts};
use crate::spectrum::Spectrum;
use crate::units::Units;

pub(crate) struct Analysis<'a> {
    pub(crate) runs: &'a Runs,
    pub(crate) options: Options,
    /// For each file, whether it is test code.
    is_test_code: Vec<bool>,
    pub(crate) units: Units,
    pub(crate) spectrum: Spectrum<'a>,
    contexts: OnceLock<Contexts>,
    passing_sizes: OnceLock<Vec<usize>>,
}

impl<'a> Analysis<'a> {
    pub(crate) fn new(runs: &'a Runs, options: Options) -> Self {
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

    /// Whether the function lies outside the test code.
    pub(crate) fn is_product(&self, function: u32) -> bool {
        let function = self.runs.function(function);
        !function.is_test && !self.is_test_code[function.span.file as usize]
    }

    /// For each passing test, how many lines of product code it ran.
    pub(crate) fn passing_sizes(&self) -> &[usize] {
        let size = |test: &TestRun| {
            let functions = test.trace.lines.chunk_by(|a, b| a.function == b.function);
            functions.filter(|lines| self.is_product(lines[0].function)).map(<[_]>::len).sum()
        };
        self.passing_sizes.get_or_init(|| self.runs.passing().map(size).collect())
    }

    pub(crate) fn contexts(&self) -> &Contexts {
        self.contexts.get_or_init(|| Contexts::new(self.runs, &self.units))
    }

    /// The counts of these tests in each of [`Self::contexts`].
    pub(crate) fn context_columns(&self, tests: &[&TestRun]) -> Vec<Column> {
        self.contexts().columns(self.runs, &self.units, tests.iter().copied())
    }

    /// Every line that these failing tests ran, with its Ochiai score.
    pub(crate) fn line_scores(&self, failing: &[&TestRun]) -> Vec<(Line, f64)> {
        let lines = self.spectrum.line_coverage(failing).into_iter();
        lines.map(|(line, counts)| (line, counts.ochiai())).collect()
    }
}
