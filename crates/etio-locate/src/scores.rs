//! A figure for each function, by any ranker.

use std::collections::BTreeMap;

use etio_core::{Interrupted, Watcher};
use etio_runs::TestRun;

use crate::mining::{Mined, di_fatta, liu, weighted};
use crate::spectrum::Tally;
use crate::{Locator, Ranker};

pub struct Scores {
    /// Each function that the failing tests ran, and that may be suspect.
    pub functions: BTreeMap<u32, f64>,
    pub(crate) ranker: Ranker,
    pub(crate) mined: Mined,
}

impl Scores {
    /// Whether the ranker had to simplify its work.
    pub fn fell_back(&self) -> bool {
        !self.mined.warnings.is_empty()
    }

    pub(crate) fn warnings(&self, locator: &Locator) -> Vec<String> {
        let Self { functions, ranker, mined } = self;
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
}

pub(crate) fn measure(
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
