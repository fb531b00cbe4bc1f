//! The suspiciousness of each line, carried back from the working tree to older revisions.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use etio_git::Id;
use etio_locate::Locator;
use etio_runs::{Runs, TestRun};
use etio_text::Hunk;

use super::file_diff::{FileDiff, WatchedFiles};
use super::source::HistorySource;
use super::unchanged_code::UnchangedCode;
use crate::error::Result;

/// Scales the score of a line that only ran on import, and not in the test itself.
const IMPORT_ONLY_FACTOR: f64 = 0.3;
/// A line that did not run gets this share of the best score in its function, because the bug may
/// be that it should have run.
const NOT_RUN_FACTOR: f64 = 0.2;
/// Removed lines get this share of the score of the lines around them.
const REMOVED_FACTOR: f64 = 0.5;
/// Lines that a later commit rewrote get this share of the score of the lines that replaced them.
const REWRITTEN_FACTOR: f64 = 0.75;
const COSMETIC_FACTOR: f64 = 0.1;
/// The score of any change to a file that was loaded.
const MIN_HUNK_SCORE: f64 = 0.02;
/// Scores are raised to this power, so that one rarely executed line outweighs several common ones.
const SCORE_EXPONENT: f64 = 2.0;
/// A hunk's weight grows with this power of the number of its lines that ran.
const SIZE_EXPONENT: f64 = 0.7;

#[derive(Clone)]
pub(crate) struct Suspiciousness {
    files: HashMap<PathBuf, Vec<LineScore>>,
    /// The files that define the failing tests.
    test_files: HashSet<PathBuf>,
}

#[derive(Clone, Copy, Default)]
struct LineScore {
    /// From 0 to 1.
    score: f64,
    /// A failing test ran this line, or a later version of it.
    ran: bool,
}

impl Suspiciousness {
    pub(crate) fn of(failing: &[&TestRun], runs: &Runs, locator: &Locator) -> Self {
        let traces = failing.iter().flat_map(|test| runs.traces(test));
        let own: HashSet<_> = traces.flat_map(|trace| &trace.lines).collect();
        let mut scores = locator.line_scores(failing);
        for (line, score) in &mut scores {
            if !own.contains(line) {
                *score *= IMPORT_ONLY_FACTOR;
            }
        }
        let in_product = scores.iter().filter(|(line, _)| locator.is_product(line.function));
        let best = in_product.map(|&(_, score)| score).reduce(f64::max).unwrap_or(1.0);

        let mut files: HashMap<PathBuf, Vec<LineScore>> = HashMap::new();
        for scores in scores.chunk_by(|a, b| a.0.function == b.0.function) {
            let function = runs.function(scores[0].0.function);
            let lines = files.entry(runs.file(function.span.file).path.clone().into()).or_default();
            let mut raise = |line, score: f64, ran| raise_score(lines, line, score / best, ran);
            scores.iter().for_each(|&(line, score)| raise(line.line, score, own.contains(&line)));
            if !function.is_initializer {
                let max_score = scores.iter().map(|&(_, score)| score).fold(0.0, f64::max);
                for line in function.span.first..=function.span.last {
                    raise(line, max_score * NOT_RUN_FACTOR, false);
                }
            }
        }
        let test_files =
            failing.iter().filter_map(|test| Some(runs.file(test.file?).path.clone().into()));
        Self { files, test_files: test_files.collect() }
    }

    /// Gives each range of lines, counted from 1, a score from 0 to 1.
    pub(crate) fn from_ranges<'p>(
        stretches: impl IntoIterator<Item = (&'p Path, RangeInclusive<u32>, f64)>,
    ) -> Self {
        let mut files: HashMap<PathBuf, Vec<LineScore>> = HashMap::new();
        for (path, stretch, score) in stretches {
            let lines = files.entry(path.to_owned()).or_default();
            stretch.for_each(|line| raise_score(lines, line, score, true));
        }
        Self { files, test_files: HashSet::new() }
    }

    /// The highest score of a line that ran, in the chosen files.
    pub(crate) fn max_score(&self, is_chosen: impl Fn(&Path) -> bool) -> f64 {
        let lines = self.files.iter().filter(|it| is_chosen(it.0)).flat_map(|it| it.1);
        lines.filter(|line| line.ran).map(|line| line.score).fold(0.0, f64::max)
    }

    pub(crate) fn holds_tests(&self, path: &Path) -> bool {
        self.test_files.contains(path)
    }

    /// The share of words that a path has in common with the path of a failing test. Those words
    /// name the test's module, its package and often the file that it tests.
    pub(crate) fn nearness_to_tests(&self, path: &Path) -> f64 {
        let words = |path: &Path| -> HashSet<String> {
            let path = path.with_extension("").to_string_lossy().to_lowercase();
            path.split(|it: char| !it.is_alphanumeric()).map(str::to_owned).collect()
        };
        let own = words(path);
        let shared = |test: HashSet<_>| own.intersection(&test).count() as f64 / test.len() as f64;
        self.test_files.iter().map(|test| shared(words(test))).fold(0.0, f64::max)
    }

    pub(crate) fn watched(&self) -> WatchedFiles {
        WatchedFiles(self.files.keys().cloned().collect())
    }

    /// The scores, mapped from the newest tree to the lines of an older revision.
    pub(crate) fn at(&self, source: &dyn HistorySource, commit: Id) -> Result<Self> {
        let repository = source.repository();
        let mut suspiciousness = self.clone();
        let tree = repository.commit(commit)?.tree;
        suspiciousness.step_back(&self.watched().step_back(source, source.newest_tree(), tree)?);
        Ok(suspiciousness)
    }

    /// The score of a hunk whose new side is in this revision.
    pub(crate) fn of_hunk(&self, path: &Path, hunk: &Hunk) -> f64 {
        self.files.get(path).map_or(0.0, |lines| hunk_score(lines, hunk))
    }

    /// The score of a hunk, if it is above the minimum that any change to a loaded file gets.
    pub(crate) fn of_suspicious_hunk(&self, path: &Path, hunk: &Hunk) -> Option<f64> {
        Some(self.of_hunk(path, hunk)).filter(|&score| score > MIN_HUNK_SCORE)
    }

    /// Maps the scores to the revision before these diffs, and returns the diffs' combined score.
    pub(crate) fn step_back(&mut self, edits: &[FileDiff]) -> f64 {
        let mut total = 0.0;
        let mut older_files = Vec::new();
        for edit in edits {
            let Some(lines) = edit.new.as_ref().and_then(|path| self.files.remove(path)) else {
                continue;
            };
            let mut older = Vec::with_capacity(lines.len());
            let mut copied = 0;
            for edited in &edit.hunks {
                let hunk = &edited.hunk;
                let score = hunk_score(&lines, &edited.hunk);
                let (blamed, kept) = if edited.is_cosmetic {
                    (COSMETIC_FACTOR, 1.0)
                } else {
                    (1.0, REWRITTEN_FACTOR)
                };
                let ran = hunk.new.clone().filter(|&line| score_at(&lines, line).ran).count();
                let (own, kept) =
                    match edit.unchanged_code().map(|it| score_of_changed_code(&lines, hunk, it)) {
                        Some(own) if own < score => (own, 1.0),
                        _ => (score, kept),
                    };
                total +=
                    (own * blamed).powf(SCORE_EXPONENT) * (1.0 + ran as f64).powf(SIZE_EXPONENT);
                older.extend((copied..hunk.new.start).map(|line| score_at(&lines, line)));
                older.extend(
                    hunk.old.clone().map(|_| LineScore { score: score * kept, ran: ran > 0 }),
                );
                copied = hunk.new.end;
            }
            older.extend(lines.iter().skip(copied));
            older_files.extend(edit.old.clone().map(|path| (path, older)));
        }
        self.files.extend(older_files);
        // A large commit is a likelier culprit, but not in proportion to its size.
        total.ln_1p()
    }
}

fn raise_score(lines: &mut Vec<LineScore>, line: u32, score: f64, ran: bool) {
    let index = line.saturating_sub(1) as usize;
    lines.resize(lines.len().max(index + 1), LineScore::default());
    lines[index].score = lines[index].score.max(score.min(1.0));
    lines[index].ran |= ran;
}

fn score_at(lines: &[LineScore], line: usize) -> LineScore {
    lines.get(line).copied().unwrap_or_default()
}

fn hunk_score(lines: &[LineScore], hunk: &Hunk) -> f64 {
    let max_score =
        |range: std::ops::Range<usize>| range.map(|n| score_at(lines, n).score).fold(0.0, f64::max);
    let around = max_score(hunk.new.start.saturating_sub(1)..hunk.new.end + 1);
    max_score(hunk.new.clone()).max(around * REMOVED_FACTOR).max(MIN_HUNK_SCORE)
}

/// The score of a hunk, ignoring the lines that only reformat the same code.
fn score_of_changed_code(lines: &[LineScore], hunk: &Hunk, unchanged_code: &UnchangedCode) -> f64 {
    let is_changed = |&line: &usize| !unchanged_code.keeps_new(line);
    if !hunk.new.clone().any(|it| is_changed(&it))
        && hunk.old.clone().all(|it| unchanged_code.keeps_old(it))
    {
        return 0.0;
    }
    let share = |line| if hunk.new.contains(&line) { 1.0 } else { REMOVED_FACTOR };
    let near = (hunk.new.start.saturating_sub(1)..hunk.new.end + 1).filter(is_changed);
    near.map(|line| score_at(lines, line).score * share(line)).fold(MIN_HUNK_SCORE, f64::max)
}
