//! From lines, calls and stacks to ranked functions, each with its reasons.

use etio_core::{Evidence, SourceLine, Suspect, counted};
use etio_runs::{Runs, TestRun};
use rustc_hash::FxHashMap;

use crate::call_counts::{Oddity, Range};
use crate::spectrum::Tally;
use crate::{Locator, Ranker};

/// Line spectra carry most of the signal, so the rest can only raise a score by these shares.
const STACK_SHARE: f64 = 0.3;
const CALLS_SHARE: f64 = 0.1;
/// The body of a module or a class is credited to tests by guess, and is mostly definitions.
const INITIALIZER_FACTOR: f64 = 0.8;
const CONTEXT_LINES: u32 = 2;

/// A function's place on the stacks of the failures.
#[derive(Clone, Copy)]
struct Frame {
    line: u32,
    /// The fewest frames between it and the innermost one.
    depth: usize,
    /// From 0 to 1: all failures were raised right in it.
    nearness: f64,
}

pub(crate) fn suspects(locator: &Locator, failing: &[&TestRun]) -> Vec<Suspect> {
    let runs = locator.runs;
    let is_plain = locator.options.ranker == Ranker::Ochiai;
    let (frames, oddities) = if is_plain {
        Default::default()
    } else {
        (frames(failing), locator.call_counts.oddities(failing))
    };
    let all_passing = runs.passing().count();
    let mut sources = Sources { runs, lines: FxHashMap::default() };
    let mut suspects = Vec::new();
    for tallies in
        locator.spectrum.tallies(failing).chunk_by(|a, b| a.line.function == b.line.function)
    {
        let index = tallies[0].line.function;
        if !locator.options.include_tests && !locator.is_product(index) {
            continue;
        }
        let (function, frame, oddity) =
            (runs.function(index), frames.get(&index), oddities.get(&index));
        let best = best_line(tallies, failing.len(), frame);
        let mut score = best.ochiai(failing.len());
        if !is_plain {
            let nearness = frame.map_or(0.0, |frame| frame.nearness);
            score *= 1.0 + STACK_SHARE * nearness + CALLS_SHARE * f64::from(oddity.is_some());
            score /= 1.0 + STACK_SHARE + CALLS_SHARE;
            score *=
                if function.is_initializer && frame.is_none() { INITIALIZER_FACTOR } else { 1.0 };
        }
        let mut evidence = vec![spectrum_evidence(best, failing.len(), all_passing)];
        evidence.extend(frame.map(stack_evidence));
        evidence.extend(oddity.map(|oddity| calls_evidence(oddity, runs)));
        suspects.push(Suspect {
            rank: 0,
            function: function.name.clone(),
            file: runs.file_of(index).path.clone(),
            line: best.line.line,
            score,
            evidence,
            source: sources.around(function.span.file, best.line.line),
        });
    }
    etio_core::rank(&mut suspects);
    suspects
}

/// Among equals the line on the failure's stack wins, and then the first.
fn best_line<'t>(tallies: &'t [Tally], all_failing: usize, frame: Option<&Frame>) -> &'t Tally {
    let merit = |tally: &Tally| {
        (tally.ochiai(all_failing), frame.is_some_and(|frame| frame.line == tally.line.line))
    };
    tallies
        .iter()
        .fold(&tallies[0], |best, tally| if merit(tally) > merit(best) { tally } else { best })
}

fn frames(failing: &[&TestRun]) -> FxHashMap<u32, Frame> {
    let mut frames: FxHashMap<u32, Frame> = FxHashMap::default();
    for test in failing {
        // Going inwards, the innermost frame of a recursive function is the one that stays.
        let depths = test.stack().iter().zip((0..test.stack().len()).rev());
        let own: FxHashMap<_, _> =
            depths.map(|(frame, depth)| (frame.function, (frame.line, depth))).collect();
        for (function, (line, depth)) in own {
            let frame = frames.entry(function).or_insert(Frame { line, depth, nearness: 0.0 });
            frame.nearness += 1.0 / ((depth + 1) * failing.len()) as f64;
            if depth < frame.depth {
                (frame.line, frame.depth) = (line, depth);
            }
        }
    }
    frames
}

fn spectrum_evidence(tally: &Tally, all_failing: usize, all_passing: usize) -> Evidence {
    let failing = match (tally.failing, all_failing) {
        (1, 1) => "the failing test".to_owned(),
        (some, all) => format!("{some} of {all} failing tests"),
    };
    let text = match (tally.passing, all_passing) {
        (_, 0) => format!("run by {failing}"),
        (some, all) => format!("run by {failing} and {some} of {}", counted(all, "passing test")),
    };
    Evidence::new("spectrum", text)
}

fn stack_evidence(frame: &Frame) -> Evidence {
    let text = match frame.depth {
        0 => format!("the failure arose at line {}", frame.line),
        depth => format!("line {} is {} above the failure", frame.line, counted(depth, "call")),
    };
    Evidence::new("stack", text)
}

fn calls_evidence(oddity: &Oddity, runs: &Runs) -> Evidence {
    let times = |range: Range| match (range.least, range.most) {
        (1, 1) => "once".to_owned(),
        (least, most) if least == most => format!("{least} times"),
        (least, most) => format!("{least} to {most} times"),
    };
    let (callee, failing, passing) =
        (&runs.function(oddity.callee).name, times(oddity.failing), times(oddity.passing));
    Evidence::new("calls", format!("calls {callee} {failing} when failing, {passing} when passing"))
}

/// Splits each file into lines once.
struct Sources<'a> {
    runs: &'a Runs,
    lines: FxHashMap<u32, Vec<&'a str>>,
}

impl Sources<'_> {
    fn around(&mut self, file: u32, middle: u32) -> Vec<SourceLine> {
        let text = self.runs.file(file).text.as_deref().unwrap_or_default();
        let lines = self.lines.entry(file).or_insert_with(|| text.lines().collect());
        let numbers =
            middle.saturating_sub(CONTEXT_LINES).max(1)..=middle.saturating_add(CONTEXT_LINES);
        let source_line =
            |line: u32| Some(SourceLine { line, text: lines.get(line as usize - 1)?.to_string() });
        numbers.filter_map(source_line).collect()
    }
}
