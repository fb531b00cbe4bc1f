//! How suspect each line is, carried from today back into older revisions.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use etio_git::Id;
use etio_locate::Locator;
use etio_runs::{Runs, TestRun};
use etio_text::Hunk;

use super::HistorySource;
use super::edits::{Edit, Watched};
use super::syntax::Sameness;
use crate::error::Result;

/// A line that only ran on import, against one that the test ran itself.
const LOADED: f64 = 0.3;
/// A line that did not run, against the best line of its function: it may be the one that should.
const BYSTANDER: f64 = 0.2;
/// Removed lines, against those around them.
const REMOVED: f64 = 0.5;
/// Lines that a later commit rewrote, against their rewriting.
const REWRITTEN: f64 = 0.75;
const COSMETIC: f64 = 0.1;
/// Any change to a file that was loaded.
const ANY_LINE: f64 = 0.02;
/// Heat counts by this power, so that one rare line outweighs several common ones.
const SHARPNESS: f64 = 2.0;
/// A hunk counts by this power of the number of its lines that ran.
const BULK: f64 = 0.7;

#[derive(Clone)]
pub(crate) struct Heat {
    files: HashMap<PathBuf, Vec<Warmth>>,
    /// Where the failing tests are written.
    test_files: HashSet<PathBuf>,
}

#[derive(Clone, Copy, Default)]
struct Warmth {
    /// From 0 to 1.
    degree: f64,
    /// A failing test ran this line, or what became of it.
    ran: bool,
}

impl Heat {
    pub(crate) fn of(failing: &[&TestRun], runs: &Runs, locator: &Locator) -> Self {
        let traces = failing.iter().flat_map(|test| runs.traces(test));
        let own: HashSet<_> = traces.flat_map(|trace| &trace.lines).collect();
        let mut scores = locator.line_scores(failing);
        scores.iter_mut().filter(|(line, _)| !own.contains(line)).for_each(|(_, s)| *s *= LOADED);
        let in_product = scores.iter().filter(|(line, _)| locator.is_product(line.function));
        let best = in_product.map(|&(_, score)| score).reduce(f64::max).unwrap_or(1.0);

        let mut files: HashMap<PathBuf, Vec<Warmth>> = HashMap::new();
        for scores in scores.chunk_by(|a, b| a.0.function == b.0.function) {
            let function = runs.function(scores[0].0.function);
            let lines = files.entry(runs.file(function.span.file).path.clone().into()).or_default();
            let mut warm = |line, score: f64, ran| warm(lines, line, score / best, ran);
            scores.iter().for_each(|&(line, score)| warm(line.line, score, own.contains(&line)));
            if !function.is_initializer {
                let hottest = scores.iter().map(|&(_, score)| score).fold(0.0, f64::max);
                (function.span.first..=function.span.last)
                    .for_each(|line| warm(line, hottest * BYSTANDER, false));
            }
        }
        let test_files =
            failing.iter().filter_map(|test| Some(runs.file(test.file?).path.clone().into()));
        Self { files, test_files: test_files.collect() }
    }

    /// Each stretch of lines counts from 1, and has a degree from 0 to 1.
    pub(crate) fn spread<'p>(
        stretches: impl IntoIterator<Item = (&'p Path, RangeInclusive<u32>, f64)>,
    ) -> Self {
        let mut files: HashMap<PathBuf, Vec<Warmth>> = HashMap::new();
        for (path, stretch, degree) in stretches {
            let lines = files.entry(path.to_owned()).or_default();
            stretch.for_each(|line| warm(lines, line, degree, true));
        }
        Self { files, test_files: HashSet::new() }
    }

    /// The highest degree of a line that ran, in the chosen files.
    pub(crate) fn hottest(&self, is_chosen: impl Fn(&Path) -> bool) -> f64 {
        let lines = self.files.iter().filter(|it| is_chosen(it.0)).flat_map(|it| it.1);
        lines.filter(|line| line.ran).map(|line| line.degree).fold(0.0, f64::max)
    }

    pub(crate) fn holds_tests(&self, path: &Path) -> bool {
        self.test_files.contains(path)
    }

    /// The share of words that a path has in common with that of a failing test. Those name its
    /// module, its package and often the file that it tests.
    pub(crate) fn nearness_to_tests(&self, path: &Path) -> f64 {
        let words = |path: &Path| -> HashSet<String> {
            let path = path.with_extension("").to_string_lossy().to_lowercase();
            path.split(|it: char| !it.is_alphanumeric()).map(str::to_owned).collect()
        };
        let own = words(path);
        let shared = |test: HashSet<_>| own.intersection(&test).count() as f64 / test.len() as f64;
        self.test_files.iter().map(|test| shared(words(test))).fold(0.0, f64::max)
    }

    pub(crate) fn watched(&self) -> Watched {
        Watched(self.files.keys().cloned().collect())
    }

    /// Today's heat, as it lies on an older revision.
    pub(crate) fn at(&self, source: &dyn HistorySource, commit: Id) -> Result<Self> {
        let (repository, mut heat) = (source.repository(), self.clone());
        let tree = repository.commit(commit)?.tree;
        heat.step_back(&self.watched().step_back(source, source.newest_tree(), tree)?);
        Ok(heat)
    }

    /// Of a hunk whose new side is in this revision.
    pub(crate) fn of_hunk(&self, path: &Path, hunk: &Hunk) -> f64 {
        self.files.get(path).map_or(0.0, |lines| hunk_heat(lines, hunk))
    }

    /// The same, if it has more than any line of a loaded file.
    pub(crate) fn of_warm_hunk(&self, path: &Path, hunk: &Hunk) -> Option<f64> {
        Some(self.of_hunk(path, hunk)).filter(|&heat| heat > ANY_LINE)
    }

    /// Moves to the revision before these edits, and tells how suspect they are together.
    pub(crate) fn step_back(&mut self, edits: &[Edit]) -> f64 {
        let mut score = 0.0;
        let mut older_files = Vec::new();
        for edit in edits {
            let Some(lines) = edit.new.as_ref().and_then(|path| self.files.remove(path)) else {
                continue;
            };
            let (mut older, mut copied) = (Vec::with_capacity(lines.len()), 0);
            for edited in &edit.hunks {
                let (hunk, heat) = (&edited.hunk, hunk_heat(&lines, &edited.hunk));
                let (blamed, kept) =
                    if edited.is_cosmetic { (COSMETIC, 1.0) } else { (1.0, REWRITTEN) };
                let ran = hunk.new.clone().filter(|&line| at(&lines, line).ran).count();
                let (own, kept) = match edit.sameness().map(|it| changed_heat(&lines, hunk, it)) {
                    Some(own) if own < heat => (own, 1.0),
                    _ => (heat, kept),
                };
                score += (own * blamed).powf(SHARPNESS) * (1.0 + ran as f64).powf(BULK);
                older.extend((copied..hunk.new.start).map(|line| at(&lines, line)));
                older
                    .extend(hunk.old.clone().map(|_| Warmth { degree: heat * kept, ran: ran > 0 }));
                copied = hunk.new.end;
            }
            older.extend(lines.iter().skip(copied));
            older_files.extend(edit.old.clone().map(|path| (path, older)));
        }
        self.files.extend(older_files);
        // A sweeping commit is the likelier culprit, but not in proportion to its size.
        score.ln_1p()
    }
}

fn warm(lines: &mut Vec<Warmth>, line: u32, degree: f64, ran: bool) {
    let index = line.saturating_sub(1) as usize;
    lines.resize(lines.len().max(index + 1), Warmth::default());
    lines[index].degree = lines[index].degree.max(degree.min(1.0));
    lines[index].ran |= ran;
}

fn at(lines: &[Warmth], line: usize) -> Warmth {
    lines.get(line).copied().unwrap_or_default()
}

fn hunk_heat(lines: &[Warmth], hunk: &Hunk) -> f64 {
    let hottest =
        |range: std::ops::Range<usize>| range.map(|n| at(lines, n).degree).fold(0.0, f64::max);
    let around = hottest(hunk.new.start.saturating_sub(1)..hunk.new.end + 1);
    hottest(hunk.new.clone()).max(around * REMOVED).max(ANY_LINE)
}

/// A hunk's heat, without the lines that only spell the same code in another way.
fn changed_heat(lines: &[Warmth], hunk: &Hunk, sameness: &Sameness) -> f64 {
    let is_changed = |&line: &usize| !sameness.keeps_new(line);
    if !hunk.new.clone().any(|it| is_changed(&it))
        && hunk.old.clone().all(|it| sameness.keeps_old(it))
    {
        return 0.0;
    }
    let share = |line| if hunk.new.contains(&line) { 1.0 } else { REMOVED };
    let near = (hunk.new.start.saturating_sub(1)..hunk.new.end + 1).filter(is_changed);
    near.map(|line| at(lines, line).degree * share(line)).fold(ANY_LINE, f64::max)
}
