//! How many passing and failing tests ran each line.

use etio_runs::{Line, Runs, TestRun};
use rustc_hash::FxHashMap;

pub(crate) struct Tally {
    pub(crate) line: Line,
    pub(crate) failing: usize,
    pub(crate) passing: usize,
}

impl Tally {
    pub(crate) fn ochiai(&self, all_failing: usize) -> f64 {
        self.failing as f64 / ((all_failing * (self.failing + self.passing)) as f64).sqrt()
    }
}

/// Only lines that a failing test ran, or that ran as a file loaded, get a slot.
pub(crate) struct Spectrum<'a> {
    runs: &'a Runs,
    slots: FxHashMap<Line, usize>,
    lines: Vec<Line>,
    passing: Vec<usize>,
    /// For each file, the slots of its loading. They count for every test that uses the file.
    loads: Vec<Vec<usize>>,
    /// Files that no test is seen to use, such as one of constants. Any test may depend on them.
    passive_files: Vec<u32>,
}

impl<'a> Spectrum<'a> {
    pub(crate) fn new(runs: &'a Runs, is_test_code: &[bool]) -> Self {
        let failing = runs.failing().flat_map(|test| runs.traces(test));
        let traces = failing.chain(runs.loads().map(|(_, trace)| trace));
        let mut slots = FxHashMap::default();
        slots.extend(traces.flat_map(|trace| &trace.lines).map(|&line| (line, 0)));
        let mut lines: Vec<Line> = slots.keys().copied().collect();
        lines.sort_unstable();
        slots.extend(lines.iter().enumerate().map(|(slot, &line)| (line, slot)));

        let mut loads = vec![Vec::new(); runs.files.len()];
        for (file, trace) in runs.loads() {
            loads[file as usize].extend(trace.lines.iter().map(|line| slots[line]));
        }
        let mut is_passive: Vec<bool> = is_test_code.iter().map(|is_test| !is_test).collect();
        for file in runs.tests.iter().flat_map(|test| files_used(runs, test)) {
            is_passive[file as usize] = false;
        }
        let passive_files =
            (0..).zip(is_passive).filter_map(|(file, is)| is.then_some(file)).collect();

        let mut spectrum = Self { runs, slots, lines, passing: Vec::new(), loads, passive_files };
        spectrum.passing = spectrum.count(runs.passing());
        spectrum
    }

    /// The lines that any of these tests ran, in order.
    pub(crate) fn tallies(&self, failing: &[&TestRun]) -> Vec<Tally> {
        let counts = self.count(failing.iter().copied()).into_iter().enumerate();
        let tally = |(slot, failing)| Tally {
            line: self.lines[slot],
            failing,
            passing: self.passing[slot],
        };
        counts.filter(|&(_, failing)| failing > 0).map(tally).collect()
    }

    pub(crate) fn passing(&self, line: Line) -> usize {
        self.slots.get(&line).map_or(0, |&slot| self.passing[slot])
    }

    /// For each slot, how many of the tests ran it.
    fn count<'t>(&self, tests: impl Iterator<Item = &'t TestRun>) -> Vec<usize> {
        let mut counts = vec![0; self.lines.len()];
        let mut last_counted_for = vec![usize::MAX; self.lines.len()];
        for (number, test) in tests.enumerate() {
            let lines = self.runs.traces(test).flat_map(|trace| &trace.lines);
            let files =
                files_used(self.runs, test).into_iter().chain(self.passive_files.iter().copied());
            let loaded = files.flat_map(|file| &self.loads[file as usize]);
            for &slot in lines.filter_map(|line| self.slots.get(line)).chain(loaded) {
                if std::mem::replace(&mut last_counted_for[slot], number) != number {
                    counts[slot] += 1;
                }
            }
        }
        counts
    }
}

fn files_used(runs: &Runs, test: &TestRun) -> Vec<u32> {
    let functions =
        runs.traces(test).flat_map(|trace| trace.lines.chunk_by(|a, b| a.function == b.function));
    let mut files: Vec<u32> =
        functions.map(|lines| runs.function(lines[0].function).span.file).collect();
    files.sort_unstable();
    files.dedup();
    files
}
