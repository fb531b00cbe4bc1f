//! How many passing and failing tests ran each line, and took each branch.

use etio_runs::{Line, Runs, TestRun};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many tests did something.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub(crate) failing: usize,
    pub(crate) passing: usize,
    pub(crate) all_failing: usize,
    pub(crate) all_passing: usize,
}

impl Tally {
    pub(crate) fn ochiai(&self) -> f64 {
        self.failing as f64
            / ((self.all_failing * (self.failing + self.passing)).max(1) as f64).sqrt()
    }

    /// With the exponent 2. A perfect line would divide by zero, and divides by a half.
    pub(crate) fn dstar(&self) -> f64 {
        let against = (self.passing + self.all_failing - self.failing) as f64;
        (self.failing as f64).powi(2) / against.max(0.5)
    }

    pub(crate) fn tarantula(&self) -> f64 {
        let failing = self.failing as f64 / self.all_failing as f64;
        failing / (failing + self.passing as f64 / self.all_passing.max(1) as f64)
    }
}

/// Only the lines of functions that a failing test ran, or that ran as a file loaded, get a slot.
pub(crate) struct Spectrum<'a> {
    runs: &'a Runs,
    slots: FxHashMap<Line, usize>,
    lines: Vec<Line>,
    passing: Count,
    /// For each file, the slots of its loading. They count for every test that uses the file.
    loads: Vec<Vec<usize>>,
    /// Files that no test is seen to use, such as one of constants. Any test may depend on them.
    passive_files: Vec<u32>,
}

/// For each slot.
#[derive(Default)]
struct Count {
    tests: usize,
    ran: Vec<usize>,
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
            Self { runs, slots, lines, passing: Count::default(), loads, passive_files };
        spectrum.passing = spectrum.count(runs.passing());
        spectrum
    }

    /// The lines that any of these tests ran, in order.
    pub(crate) fn tallies(&self, failing: &[&TestRun]) -> Vec<(Line, Tally)> {
        let failing = self.count(failing.iter().copied());
        let tally = |slot: usize| (self.lines[slot], self.tally(&failing, |count| count.ran[slot]));
        (0..self.lines.len()).map(tally).filter(|(_, tally)| tally.failing > 0).collect()
    }

    /// Branches with no line of their own, such as past an `if` that has no `else`: a test ran a line
    /// and never the next one, or a line and never the one before.
    pub(crate) fn branches(&self, failing: &[&TestRun]) -> Vec<(Line, Tally)> {
        let failing = self.count(failing.iter().copied());
        let is_pair = |&slot: &usize| self.lines[slot].function == self.lines[slot - 1].function;
        let sides = |second: usize| {
            [second - 1, second].map(|slot| {
                let alone = |count: &Count| count.ran[slot] - count.ran_with_next[second - 1];
                (self.lines[slot], self.tally(&failing, alone))
            })
        };
        let branches = (1..self.lines.len()).filter(is_pair).flat_map(sides);
        branches.filter(|(_, tally)| tally.failing > 0).collect()
    }

    pub(crate) fn passing(&self, line: Line) -> usize {
        self.slots.get(&line).map_or(0, |&slot| self.passing.ran[slot])
    }

    fn tally(&self, failing: &Count, of: impl Fn(&Count) -> usize) -> Tally {
        let (all_failing, all_passing) = (failing.tests, self.passing.tests);
        Tally { failing: of(failing), passing: of(&self.passing), all_failing, all_passing }
    }

    fn count<'t>(&self, tests: impl Iterator<Item = &'t TestRun>) -> Count {
        let zeros = vec![0; self.lines.len()];
        let mut count = Count { tests: 0, ran: zeros.clone(), ran_with_next: zeros };
        let (mut last_run_by, mut own) = (vec![0; self.lines.len() + 1], Vec::new());
        for test in tests {
            count.tests += 1;
            let lines = self.runs.traces(test).flat_map(|trace| &trace.lines);
            let files =
                files_used(self.runs, test).into_iter().chain(self.passive_files.iter().copied());
            let loaded = files.flat_map(|file| &self.loads[file as usize]);
            for &slot in lines.filter_map(|line| self.slots.get(line)).chain(loaded) {
                if std::mem::replace(&mut last_run_by[slot], count.tests) != count.tests {
                    own.push(slot);
                }
            }
            for slot in own.drain(..) {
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
