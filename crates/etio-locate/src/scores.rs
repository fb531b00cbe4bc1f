//! The suspiciousness of each function, by any ranker.

use std::collections::BTreeMap;

use etio_core::{Interrupted, Watcher};
use etio_runs::TestRun;

use crate::analysis::Analysis;
use crate::mining::{MiningResult, di_fatta, liu, weighted};
use crate::spectrum::CoverageCounts;
use crate::{Ranker, signals};

pub struct Scores {
    /// The score of each function that the failing tests ran and that may be a suspect.
    pub functions: BTreeMap<u32, f64>,
    pub(crate) ranker: Ranker,
    pub(crate) mined: MiningResult,
}

impl Scores {
    /// Whether the ranker exceeded its budget and used a simpler method.
    pub fn fell_back(&self) -> bool {
        !self.mined.warnings.is_empty()
    }

    pub(crate) fn warnings(&self, analysis: &Analysis) -> Vec<String> {
        let Self { functions, ranker, mined } = self;
        let name = ranker.name();
        let wanted = ranker.calls();
        let recorded = analysis.runs.calls;
        let mut warnings = mined.warnings.clone();
        if recorded < wanted {
            warnings.push(format!(
                "the ranker `{name}` is meant for a recording made with --calls {}, but this one \
                 has only {}",
                wanted.name(),
                recorded.name()
            ));
        }
        if !functions.is_empty() && functions.values().all(|&score| score == 0.0) {
            warnings.push(format!(
                "the ranker `{name}` finds no difference between failing and passing runs, which \
                 is usual when few tests fail; the default ranker needs only one failing test"
            ));
        }
        warnings
    }
}

pub(crate) fn measure(
    analysis: &Analysis,
    failing: &[&TestRun],
    ranker: Ranker,
    watcher: &dyn Watcher,
) -> Result<Scores, Interrupted> {
    let by_lines = |formula: &dyn Fn(u32, &CoverageCounts) -> f64| {
        let mut functions: BTreeMap<u32, f64> = BTreeMap::new();
        for (line, coverage) in analysis.spectrum.line_coverage(failing) {
            if let Some(unit) = analysis.units.of(line.function) {
                let best = functions.entry(line.function).or_default();
                *best = best.max(formula(unit, &coverage));
            }
        }
        functions
    };
    let mined = match ranker {
        _ if failing.is_empty() => MiningResult::default(),
        Ranker::Default | Ranker::Ochiai | Ranker::Dstar | Ranker::Tarantula => {
            MiningResult::default()
        }
        Ranker::DiFatta => di_fatta::rank(analysis, failing, watcher)?,
        Ranker::Liu => liu::rank(analysis, failing, watcher)?,
        Ranker::Total | Ranker::Entropy | Ranker::Combined => {
            weighted::rank(analysis, failing, ranker, watcher)?
        }
    };
    let functions = match ranker {
        Ranker::Default => {
            let signals = signals::measure(analysis, failing);
            let probabilities =
                analysis.options.model.probabilities(signals.iter().map(|(_, signals)| signals));
            signals.iter().map(|&(function, _)| function).zip(probabilities).collect()
        }
        Ranker::Ochiai => by_lines(&|_, coverage| coverage.ochiai()),
        Ranker::Dstar => by_lines(&|_, coverage| coverage.dstar()),
        Ranker::Tarantula => by_lines(&|_, coverage| coverage.tarantula()),
        _ => by_lines(&|unit, _| mined.units.get(&unit).map_or(0.0, |&(score, _)| score)),
    };
    Ok(Scores { functions, ranker, mined })
}
