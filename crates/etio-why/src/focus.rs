//! Selects the failing tests to look at, and ranks functions for them.

use std::collections::HashSet;

use etio_core::{Watcher, counted};
use etio_locate::{Locator, Ranking};
use etio_runs::{Runs, TestRun};
use wildmatch::WildMatch;

use crate::answer::{Located, SourceSnippets, Totals};
use crate::error::{Result, WhyError};

#[derive(Clone, Debug, Default)]
pub struct Focus {
    /// Each pattern is a test id or a part of one, with the wildcards `*` and `?`. An empty list
    /// selects all tests.
    pub patterns: Vec<String>,
    pub ranking: etio_locate::Options,
}

/// Ranks functions for the chosen failures, against all passing tests.
pub fn locate(runs: &Runs, focus: &Focus, watcher: &dyn Watcher) -> Result<Located> {
    let mut warnings = runs.warnings.clone();
    let failing = focus.failing(runs, &mut warnings)?;
    let locator = Locator::new(runs, focus.ranking.clone());
    let causes = locator.groups(&failing).len();
    if causes > 1 {
        warnings.push(format!(
            "the failures seem to have {causes} different causes, which makes a single ranking \
             less precise; select one with --test, or use `etio why`, which handles each separately"
        ));
    }
    let tests = failing.iter().map(|test| test.id.clone()).collect();
    let Ranking { suspects, calls, warnings: caveats } = locator.rank(&failing, watcher)?;
    warnings.extend(caveats);
    let snippets = SourceSnippets::of(&suspects, &failing, runs, &locator);
    Ok(Located { totals: Totals::of(runs), tests, suspects, calls, snippets, warnings })
}

impl Focus {
    /// The selected tests, whatever their outcomes, in the order of the recording.
    pub fn chosen<'a>(&self, runs: &'a Runs) -> Result<Vec<&'a TestRun>> {
        let mut ids = HashSet::new();
        for pattern in &self.patterns {
            ids.extend(matching(pattern, runs)?.into_iter().map(|test| &test.id));
        }
        Ok(runs.tests.iter().filter(|test| ids.is_empty() || ids.contains(&test.id)).collect())
    }

    /// The selected tests that failed, sorted by id.
    pub(crate) fn failing<'a>(
        &self,
        runs: &'a Runs,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<&'a TestRun>> {
        let mut chosen = if self.patterns.is_empty() { runs.failing().collect() } else { vec![] };
        for pattern in &self.patterns {
            let matches = matching(pattern, runs)?;
            if !matches.iter().any(|test| test.outcome.is_failure()) {
                let tests = counted(matches.len(), "test");
                warnings.push(format!("--test `{pattern}` matches {tests}, but no failing one"));
            }
            chosen.extend(matches.into_iter().filter(|test| test.outcome.is_failure()));
        }
        chosen.sort_by_key(|test| &test.id);
        chosen.dedup_by_key(|test| &test.id);
        if !chosen.is_empty() && runs.passing().next().is_none() && !runs.functions.is_empty() {
            warnings.push(
                "no test passes, so the failures cannot be compared with passing runs and many \
                 suspects tie; run more of the suite for a sharper ranking"
                    .to_owned(),
            );
        }
        Ok(chosen)
    }
}

/// The tests that match a pattern. A whole id selects only that test, even if other ids contain it.
fn matching<'a>(pattern: &str, runs: &'a Runs) -> Result<Vec<&'a TestRun>> {
    if let Some(test) = runs.test(pattern) {
        return Ok(vec![test]);
    }
    let wild = WildMatch::new(&format!("*{pattern}*"));
    let matches: Vec<_> = runs.tests.iter().filter(|test| wild.matches(&test.id)).collect();
    if matches.is_empty() {
        let ids = || runs.failing().chain(&runs.tests).map(|test| &*test.id);
        let names = ids().chain(ids().filter_map(|id| id.rsplit([':', '.']).next()));
        let nearest = etio_text::nearest(pattern, names).map(str::to_owned);
        return Err(WhyError::NoMatch { pattern: pattern.to_owned(), nearest });
    }
    Ok(matches)
}
