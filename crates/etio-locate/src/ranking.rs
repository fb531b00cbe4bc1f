//! From the scores of any ranker to suspects, each with its reasons.

use std::collections::BTreeMap;

use etio_core::{Evidence, SourceLine, Suspect, counted};
use etio_runs::{Experiment, Line, TestRun};
use rustc_hash::FxHashMap;

use crate::signals::{experiments, stack};
use crate::source::Sources;
use crate::spectrum::Tally;
use crate::{Locator, Ranker, Scores, SuspectCall, oddities};

const CONTEXT_LINES: u32 = 2;

#[derive(Debug, Default)]
pub struct Ranking {
    pub suspects: Vec<Suspect>,
    /// Calls whose counts set the failing runs apart, the most telling first.
    pub calls: Vec<SuspectCall>,
    pub warnings: Vec<String>,
}

/// By function, what the default ranker knows besides the spectrum.
#[derive(Default)]
struct Clues<'a> {
    frames: FxHashMap<u32, stack::Frame>,
    trials: FxHashMap<u32, &'a Experiment>,
}

/// The line that a unit shows, with the score of its function.
struct Spot {
    line: Line,
    tally: Tally,
    score: f64,
}

pub(crate) fn explain(locator: &Locator, failing: &[&TestRun], scores: Scores) -> Ranking {
    let Locator { runs, units, .. } = locator;
    let is_default = scores.ranker == Ranker::Default;
    let warnings = scores.warnings(locator);
    let clues = match is_default {
        true => Clues { frames: stack::frames(failing), trials: experiments::best(runs, failing) },
        false => Clues::default(),
    };
    let spots = best_spots(locator, failing, &scores, &clues);

    let mut findings = scores.mined.calls;
    if is_default {
        findings = oddities::find(locator, failing);
        for call in &mut findings {
            call.score = spots.get(&call.caller()).map_or(0.0, |spot| spot.score);
        }
    }
    findings.sort_by(|a, b| b.score.total_cmp(&a.score));
    let (mut first_calls, mut calls) = (FxHashMap::default(), Vec::new());
    for finding in findings {
        first_calls.entry(finding.caller()).or_insert(calls.len());
        calls.push(finding.named(units));
    }

    let (sources, mut suspects) = (Sources::new(runs), Vec::new());
    for (unit, spot) in spots {
        let mut evidence = clues.evidence(&spot);
        let call = first_calls.get(&unit).map(|&call| calls[call].text.clone());
        evidence.extend(call.map(|text| Evidence::new("calls", text)));
        let reason = scores.mined.units.get(&unit).and_then(|(_, reason)| reason.clone());
        evidence.extend(reason.map(|reason| Evidence::new("structure", reason)));
        let Line { function, line } = spot.line;
        let around = line.saturating_sub(CONTEXT_LINES)..=line.saturating_add(CONTEXT_LINES);
        let source = sources.lines(runs.function(function).span.file, around);
        suspects.push(Suspect {
            rank: 0,
            function: units.name(unit).to_owned(),
            file: runs.file_of(function).path.clone(),
            line,
            score: spot.score,
            evidence,
            source: source.map(|(line, text)| SourceLine { line, text: text.to_owned() }).collect(),
        });
    }
    etio_core::rank(&mut suspects);
    Ranking { suspects, calls, warnings }
}

/// For each unit, the best line of its best function. A line where an experiment worked comes
/// first, and among equals the one on the failure's stack.
fn best_spots(
    locator: &Locator,
    failing: &[&TestRun],
    scores: &Scores,
    clues: &Clues,
) -> BTreeMap<u32, Spot> {
    let merit = |&Spot { line, tally, score }: &Spot| {
        let trial = clues.trials.get(&line.function);
        let is_confirmed = trial.is_some_and(|it| it.line == line && experiments::confirms(it));
        let is_on_stack = clues.frames.get(&line.function).is_some_and(|it| it.line == line.line);
        (score, is_confirmed, tally.ochiai(), is_on_stack)
    };
    let mut spots = BTreeMap::new();
    for (line, tally) in locator.spectrum.tallies(failing) {
        let Some(unit) = locator.units.of(line.function) else { continue };
        let spot = Spot { line, tally, score: scores.functions[&line.function] };
        if spots.get(&unit).is_none_or(|known| merit(&spot) > merit(known)) {
            spots.insert(unit, spot);
        }
    }
    spots
}

impl Clues<'_> {
    fn evidence(&self, Spot { line, tally, .. }: &Spot) -> Vec<Evidence> {
        let trial = self.trials.get(&line.function).and_then(|&it| experiments::evidence(it));
        let frame = self.frames.get(&line.function).map(stack::Frame::evidence);
        [trial, Some(spectrum_evidence(tally)), frame].into_iter().flatten().collect()
    }
}

fn spectrum_evidence(tally: &Tally) -> Evidence {
    let failing = match (tally.failing, tally.all_failing) {
        (1, 1) => "the failing test".to_owned(),
        (some, all) => format!("{some} of {all} failing tests"),
    };
    let text = match (tally.passing, tally.all_passing) {
        (_, 0) => format!("this line was run by {failing}"),
        (some, all) => {
            format!("this line was run by {failing} and {some} of {}", counted(all, "passing test"))
        }
    };
    Evidence::new("spectrum", text)
}
