//! The coverage spectrum: how many passing and failing tests ran each line, and took each branch.

use etio_runs::{Line, Runs, TestRun};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many failing and passing tests covered a line or a branch, and how many there are in all.
#[derive(Clone, Copy, Default)]
pub(crate) struct CoverageCounts {
    pub(crate) failing: usize,
    pub(crate) passing: usize,
    pub(crate) all_failing: usize,
    pub(crate) all_passing: usize,
}

impl CoverageCounts {
    pub(crate) fn ochiai(&self) -> f64 {
        self.failing as f64
            / ((self.all_failing * (self.failing + self.passing)).max(1) as f64).sqrt()
    }

    /// D* with the exponent 2. A perfect line would divide by zero, so the divisor is at least 0.5.
    pub(crate) fn dstar(&self) -> f64 {
        let against = (self.passing + self.all_failing - self.failing) as f64;
        (self.failing as f64).powi(2) / against.max(0.5)
    }

    pub(crate) fn tarantula(&self) -> f64 {
        let failing = self.failing as f64 / self.all_failing as f64;
        failing / (failing + self.passing as f64 / self.all_passing.max(1) as f64)
    }
}

/// Each counted line has a slot, which is its index in `lines`. Only functions that a failing test
/// ran, or that ran as a file loaded, have their lines counted.
pub(crate) struct Spectrum<'a> {
    runs: &'a Runs,
    slots: FxHashMap<Line, usize>,
    lines: Vec<Line>,
    passing: GroupCoverage,
    /// For each file, the slots that ran as it loaded. They count for every test that uses the
    /// file.
    loads: Vec<Vec<usize>>,
    /// Product files in which no test runs any code, such as a file of constants. Any test may
    /// depend on them.
    passive_files: Vec<u32>,
}

/// The coverage of a group of tests.
#[derive(Default)]
struct GroupCoverage {
    tests: usize,
    /// For each slot, how many tests ran it.
    ran: Vec<usize>,
    /// For each slot, how many tests ran both it and the next slot.
    ran_with_next: Vec<usize>,
}

impl<'a> Spectrum<'a> {
    pub(crate) fn new(runs: &'a Runs, is_test_code: &[bool]) -> Self {
        let loaded = || runs.loads().flat_map(|(_, trace)| &trace.lines);
        let lines_of = |test| runs.traces(test).flat_map(|trace| &trace.lines);
        let mut is_wanted = vec![false; runs.functions.len()];
        for line in runs.failing().flat_map(lines_of).chain(loaded()) {
            is_wanted[line.function as usize] = true;
        }
        let all = runs.tests.iter().flat_map(lines_of).chain(loaded());
        let lines: FxHashSet<Line> =
            all.filter(|it| is_wanted[it.function as usize]).copied().collect();
        let mut lines = Vec::from_iter(lines);
        lines.sort_unstable();
        let slots: FxHashMap<Line, usize> = lines.iter().copied().zip(0..).collect();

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

        let mut spectrum =
            Self { runs, slots, lines, passing: GroupCoverage::default(), loads, passive_files };
        spectrum.passing = spectrum.count(runs.passing());
        spectrum
    }

    /// The lines that any of these tests ran, sorted, with their counts.
    pub(crate) fn line_coverage(&self, failing: &[&TestRun]) -> Vec<(Line, CoverageCounts)> {
        let failing = self.count(failing.iter().copied());
        let coverage =
            |slot: usize| (self.lines[slot], self.coverage(&failing, |count| count.ran[slot]));
        (0..self.lines.len()).map(coverage).filter(|(_, coverage)| coverage.failing > 0).collect()
    }

    /// Infers branches that have no line of their own, such as skipping an `if` without `else`. A
    /// test took such a branch if it ran a line but never the next one, or never the one before.
    pub(crate) fn branches(&self, failing: &[&TestRun]) -> Vec<(Line, CoverageCounts)> {
        let failing = self.count(failing.iter().copied());
        let is_pair = |&slot: &usize| self.lines[slot].function == self.lines[slot - 1].function;
        let sides = |second: usize| {
            [second - 1, second].map(|slot| {
                let alone =
                    |count: &GroupCoverage| count.ran[slot] - count.ran_with_next[second - 1];
                (self.lines[slot], self.coverage(&failing, alone))
            })
        };
        let branches = (1..self.lines.len()).filter(is_pair).flat_map(sides);
        branches.filter(|(_, coverage)| coverage.failing > 0).collect()
    }

    pub(crate) fn passing(&self, line: Line) -> usize {
        self.slots.get(&line).map_or(0, |&slot| self.passing.ran[slot])
    }

    fn coverage(
        &self,
        failing: &GroupCoverage,
        of: impl Fn(&GroupCoverage) -> usize,
    ) -> CoverageCounts {
        CoverageCounts {
            failing: of(failing),
            passing: of(&self.passing),
            all_failing: failing.tests,
            all_passing: self.passing.tests,
        }
    }

    fn count<'t>(&self, tests: impl Iterator<Item = &'t TestRun>) -> GroupCoverage {
        let zeros = vec![0; self.lines.len()];
        let mut count = GroupCoverage { tests: 0, ran: zeros.clone(), ran_with_next: zeros };
        let mut last_run_by = vec![0; self.lines.len() + 1];
        let mut covered = Vec::new();
        for test in tests {
            count.tests += 1;
            let lines = self.runs.traces(test).flat_map(|trace| &trace.lines);
            let files =
                files_used(self.runs, test).into_iter().chain(self.passive_files.iter().copied());
            let loaded = files.flat_map(|file| &self.loads[file as usize]);
            for &slot in lines.filter_map(|line| self.slots.get(line)).chain(loaded) {
                if std::mem::replace(&mut last_run_by[slot], count.tests) != count.tests {
                    covered.push(slot);
                }
            }
            for slot in covered.drain(..) {
                count.ran[slot] += 1;
                count.ran_with_next[slot] += usize::from(last_run_by[slot + 1] == count.tests);
            }
        }
        count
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
