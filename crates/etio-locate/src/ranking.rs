//! Turns the scores of any ranker into suspects, each with its evidence.

use std::collections::BTreeMap;

use etio_core::{Evidence, SourceLine, Suspect, counted};
use etio_runs::{Line, MutantResult, TestRun};
use rustc_hash::FxHashMap;

use crate::analysis::Analysis;
use crate::signals::{mutants, stack};
use crate::source::Sources;
use crate::spectrum::CoverageCounts;
use crate::{Ranker, Scores, SuspectCall, call_anomalies};

const CONTEXT_LINES: u32 = 2;

#[derive(Debug, Default)]
pub struct Ranking {
    pub suspects: Vec<Suspect>,
    /// Calls whose counts differ between failing and passing runs, the most suspicious first.
    pub calls: Vec<SuspectCall>,
    pub warnings: Vec<String>,
}

/// What the default ranker knows about each function besides its coverage.
#[derive(Default)]
struct FunctionEvidence<'a> {
    frames: FxHashMap<u32, stack::Frame>,
    best_mutants: FxHashMap<u32, &'a MutantResult>,
}

/// The line that is shown for a unit, with the score of the line's function.
struct SuspectLine {
    line: Line,
    coverage: CoverageCounts,
    score: f64,
}

pub(crate) fn explain(analysis: &Analysis, failing: &[&TestRun], scores: Scores) -> Ranking {
    let Analysis { runs, units, .. } = analysis;
    let is_default = scores.ranker == Ranker::Default;
    let warnings = scores.warnings(analysis);
    let function_evidence = match is_default {
        true => FunctionEvidence {
            frames: stack::frames(failing),
            best_mutants: mutants::best(runs, failing),
        },
        false => FunctionEvidence::default(),
    };
    let suspect_lines = best_lines(analysis, failing, &scores, &function_evidence);

    let mut scored_calls = scores.mined.calls;
    if is_default {
        scored_calls = call_anomalies::find(analysis, failing);
        for call in &mut scored_calls {
            call.score =
                suspect_lines.get(&call.caller()).map_or(0.0, |suspect_line| suspect_line.score);
        }
    }
    scored_calls.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut first_calls = FxHashMap::default();
    let mut calls = Vec::new();
    for scored_call in scored_calls {
        first_calls.entry(scored_call.caller()).or_insert(calls.len());
        calls.push(scored_call.named(units));
    }

    let sources = Sources::new(runs);
    let mut suspects = Vec::new();
    for (unit, suspect_line) in suspect_lines {
        let mut evidence = function_evidence.evidence(&suspect_line);
        let call = first_calls.get(&unit).map(|&call| calls[call].text.clone());
        evidence.extend(call.map(|text| Evidence::new("calls", text)));
        let reason = scores.mined.units.get(&unit).and_then(|(_, reason)| reason.clone());
        evidence.extend(reason.map(|reason| Evidence::new("structure", reason)));
        let Line { function, line } = suspect_line.line;
        let around = line.saturating_sub(CONTEXT_LINES)..=line.saturating_add(CONTEXT_LINES);
        let source = sources.lines(runs.function(function).span.file, around);
        suspects.push(Suspect {
            rank: 0,
            function: units.name(unit).to_owned(),
            file: runs.file_of(function).path.clone(),
            line,
            score: suspect_line.score,
            evidence,
            source: source.map(|(line, text)| SourceLine { line, text: text.to_owned() }).collect(),
        });
    }
    etio_core::rank(&mut suspects);
    Ranking { suspects, calls, warnings }
}

/// For each unit, the best line of its best function. A line whose mutant fixes the test comes
/// first, then the highest Ochiai score, and then the line on the failure's stack.
fn best_lines(
    analysis: &Analysis,
    failing: &[&TestRun],
    scores: &Scores,
    function_evidence: &FunctionEvidence,
) -> BTreeMap<u32, SuspectLine> {
    let priority = |&SuspectLine { line, coverage, score }: &SuspectLine| {
        let mutant = function_evidence.best_mutants.get(&line.function);
        let has_fixing_mutant =
            mutant.is_some_and(|it| it.line == line && mutants::fixes_without_breaking(it));
        let is_on_stack =
            function_evidence.frames.get(&line.function).is_some_and(|it| it.line == line.line);
        (score, has_fixing_mutant, coverage.ochiai(), is_on_stack)
    };
    let mut suspect_lines = BTreeMap::new();
    for (line, coverage) in analysis.spectrum.line_coverage(failing) {
        let Some(unit) = analysis.units.of(line.function) else { continue };
        let suspect_line = SuspectLine { line, coverage, score: scores.functions[&line.function] };
        if suspect_lines.get(&unit).is_none_or(|known| priority(&suspect_line) > priority(known)) {
            suspect_lines.insert(unit, suspect_line);
        }
    }
    suspect_lines
}

impl FunctionEvidence<'_> {
    fn evidence(&self, SuspectLine { line, coverage, .. }: &SuspectLine) -> Vec<Evidence> {
        let mutant = self.best_mutants.get(&line.function).and_then(|&it| mutants::evidence(it));
        let frame = self.frames.get(&line.function).map(stack::Frame::evidence);
        [mutant, Some(spectrum_evidence(coverage)), frame].into_iter().flatten().collect()
    }
}

fn spectrum_evidence(coverage: &CoverageCounts) -> Evidence {
    let failing = match (coverage.failing, coverage.all_failing) {
        (1, 1) => "the failing test".to_owned(),
        (some, all) => format!("{some} of {all} failing tests"),
    };
    let text = match (coverage.passing, coverage.all_passing) {
        (_, 0) => format!("this line was run by {failing}"),
        (some, all) => {
            format!("this line was run by {failing} and {some} of {}", counted(all, "passing test"))
        }
    };
    Evidence::new("spectrum", text)
}
