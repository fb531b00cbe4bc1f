//! From the scores of any ranker to suspects, each with its reasons.

use std::collections::BTreeMap;

use etio_core::{Evidence, Interrupted, SourceLine, Suspect, Watcher, counted};
use etio_runs::{Line, TestRun};
use rustc_hash::FxHashMap;

use crate::mining::{Mined, di_fatta, liu, weighted};
use crate::signals::{experiments, stack};
use crate::source::Sources;
use crate::spectrum::Tally;
use crate::{Locator, Ranker, SuspectCall, oddities};

const CONTEXT_LINES: u32 = 2;

#[derive(Debug, Default)]
pub struct Ranking {
    pub suspects: Vec<Suspect>,
    /// Calls whose counts set the failing runs apart, the most telling first.
    pub calls: Vec<SuspectCall>,
    pub warnings: Vec<String>,
}

pub struct Scores {
    /// Each function that the failing tests ran, and that may be suspect.
    pub functions: BTreeMap<u32, f64>,
    ranker: Ranker,
    mined: Mined,
}

impl Scores {
    /// Whether the ranker had to simplify its work.
    pub fn fell_back(&self) -> bool {
        !self.mined.warnings.is_empty()
    }
}

pub(crate) fn scores(
    locator: &Locator,
    failing: &[&TestRun],
    ranker: Ranker,
    watcher: &dyn Watcher,
) -> Result<Scores, Interrupted> {
    let by_lines = |formula: &dyn Fn(u32, &Tally) -> f64| {
        let mut functions: BTreeMap<u32, f64> = BTreeMap::new();
        for (line, tally) in locator.spectrum.tallies(failing) {
            if let Some(unit) = locator.units.of(line.function) {
                let best = functions.entry(line.function).or_default();
                *best = best.max(formula(unit, &tally));
            }
        }
        functions
    };
    let mined = match ranker {
        _ if failing.is_empty() => Mined::default(),
        Ranker::Default | Ranker::Ochiai | Ranker::Dstar | Ranker::Tarantula => Mined::default(),
        Ranker::DiFatta => di_fatta::rank(locator, failing, watcher)?,
        Ranker::Liu => liu::rank(locator, failing, watcher)?,
        Ranker::Total | Ranker::Entropy | Ranker::Combined => {
            weighted::rank(locator, failing, ranker, watcher)?
        }
    };
    let functions = match ranker {
        Ranker::Default => {
            let signals = locator.signals(failing);
            let chances = locator.options.model.chances(signals.iter().map(|(_, signals)| signals));
            signals.iter().map(|&(function, _)| function).zip(chances).collect()
        }
        Ranker::Ochiai => by_lines(&|_, tally| tally.ochiai()),
        Ranker::Dstar => by_lines(&|_, tally| tally.dstar()),
        Ranker::Tarantula => by_lines(&|_, tally| tally.tarantula()),
        _ => by_lines(&|unit, _| mined.units.get(&unit).map_or(0.0, |&(score, _)| score)),
    };
    Ok(Scores { functions, ranker, mined })
}

pub(crate) fn explain(locator: &Locator, failing: &[&TestRun], scores: Scores) -> Ranking {
    let Locator { runs, units, .. } = locator;
    let is_default = scores.ranker == Ranker::Default;
    let warnings = caveats(locator, &scores);
    let (frames, trials, mut findings) = if is_default {
        (stack::frames(failing), experiments::best(runs, failing), oddities::find(locator, failing))
    } else {
        (Default::default(), Default::default(), scores.mined.calls)
    };

    // A unit shows the best line of its best function. A line where an experiment worked comes
    // first, and among equals the one on the failure's stack.
    let mut best: BTreeMap<u32, (_, Line, Tally)> = BTreeMap::new();
    for (line, tally) in locator.spectrum.tallies(failing) {
        let Some(unit) = units.of(line.function) else { continue };
        let is_confirmed = trials
            .get(&line.function)
            .is_some_and(|it| it.line == line && experiments::confirms(it));
        let is_on_stack = frames.get(&line.function).is_some_and(|frame| frame.line == line.line);
        let merit = (scores.functions[&line.function], is_confirmed, tally.ochiai(), is_on_stack);
        if best.get(&unit).is_none_or(|known| merit > known.0) {
            best.insert(unit, (merit, line, tally));
        }
    }

    if is_default {
        findings
            .iter_mut()
            .for_each(|call| call.score = best.get(&call.caller()).map_or(0.0, |it| it.0.0));
    }
    findings.sort_by(|a, b| b.score.total_cmp(&a.score));
    let (mut first_calls, mut calls) = (FxHashMap::default(), Vec::new());
    for finding in findings {
        first_calls.entry(finding.caller()).or_insert(calls.len());
        calls.push(finding.named(units));
    }

    let sources = Sources::new(runs);
    let suspect =
        |(unit, ((score, ..), Line { function, line }, tally)): (u32, ((f64, _, _, _), _, _))| {
            let mut evidence =
                Vec::from_iter(trials.get(&function).and_then(|&it| experiments::evidence(it)));
            evidence.push(spectrum_evidence(&tally));
            evidence.extend(frames.get(&function).map(stack::Frame::evidence));
            evidence.extend(
                first_calls
                    .get(&unit)
                    .map(|&call| Evidence::new("calls", calls[call].text.clone())),
            );
            let reason = scores.mined.units.get(&unit).and_then(|(_, reason)| reason.clone());
            evidence.extend(reason.map(|reason| Evidence::new("structure", reason)));
            let around = line.saturating_sub(CONTEXT_LINES)..=line.saturating_add(CONTEXT_LINES);
            let source = sources.lines(runs.function(function).span.file, around);
            Suspect {
                rank: 0,
                function: units.name(unit).to_owned(),
                file: runs.file_of(function).path.clone(),
                line,
                score,
                evidence,
                source: source
                    .map(|(line, text)| SourceLine { line, text: text.to_owned() })
                    .collect(),
            }
        };
    let mut suspects: Vec<Suspect> = best.into_iter().map(suspect).collect();
    etio_core::rank(&mut suspects);
    Ranking { suspects, calls, warnings }
}

fn caveats(locator: &Locator, Scores { functions, ranker, mined }: &Scores) -> Vec<String> {
    let (name, wanted, recorded) = (ranker.name(), ranker.calls(), locator.runs.calls);
    let mut warnings = mined.warnings.clone();
    if recorded < wanted {
        let (wanted, recorded) = (wanted.name(), recorded.name());
        warnings.push(format!(
            "`{name}` is meant for a recording with --calls {wanted}, and made do with {recorded}"
        ));
    }
    if !functions.is_empty() && functions.values().all(|&score| score == 0.0) {
        warnings.push(format!(
            "`{name}` finds nothing that sets the failing runs apart, as is usual when they are few; \
             the default ranker needs only one"
        ));
    }
    warnings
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
