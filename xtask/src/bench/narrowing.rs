//! How small the change is that `etio why` shows, and how many test runs it took to narrow it.

use serde_json::Value;

use super::waiting::Attempt;
use crate::run::{median, ninth_decile};

#[derive(Default)]
pub(super) struct Narrowings(Vec<Narrowing>);

struct Narrowing {
    /// Removed and added. `None` if no change is shown.
    lines: Option<usize>,
    /// Those that were stopped have no result, and do not count.
    trials: usize,
    unrunnable_trials: usize,
}

impl Narrowings {
    /// Scores one case and prints its row.
    pub(super) fn add(&mut self, attempt: &Attempt) {
        let hunks = attempt.culprit["hunks"].as_array().map_or(&[][..], Vec::as_slice);
        let lines = hunks.iter().map(|hunk| length(&hunk["removed"]) + length(&hunk["added"]));
        let lines = (!hunks.is_empty()).then(|| lines.sum::<usize>());
        let is_trial = |event: &&Value| {
            event["event"] == "run"
                && event["purpose"] == "minimize"
                && event["result"] != "stopped"
        };
        let runs = Vec::from_iter(attempt.events.iter().filter(is_trial));
        let trials = runs.len();
        let unrunnable_trials = runs.iter().filter(|run| run["result"] == "cannot-run").count();
        match lines {
            Some(lines) => print!(
                "  shown: {lines} lines in {} hunks, of the commit's {}",
                hunks.len(),
                attempt.culprit["all_hunks"]
            ),
            None => print!("  shown: nothing"),
        }
        println!("; {trials} narrowing trials, of which {unrunnable_trials} could not run");
        self.0.push(Narrowing { lines, trials, unrunnable_trials });
    }

    pub(super) fn print_summary(&self) {
        let sizes = Vec::from_iter(self.0.iter().filter_map(|it| Some(it.lines? as f64)));
        println!(
            "a change is shown for {} of {}; its lines: median {}, ninth decile {}, at most {}",
            sizes.len(),
            self.0.len(),
            median(sizes.iter().copied()),
            ninth_decile(sizes.iter().copied()),
            sizes.iter().copied().fold(f64::NAN, f64::max),
        );
        let trials: usize = self.0.iter().map(|it| it.trials).sum();
        let unrunnable: usize = self.0.iter().map(|it| it.unrunnable_trials).sum();
        println!(
            "{trials} narrowing trials, with a median of {}; {unrunnable} could not run ({:.0}%)",
            median(self.0.iter().map(|it| it.trials as f64)),
            100.0 * unrunnable as f64 / trials.max(1) as f64,
        );
    }
}

/// Of a list of lines in a hunk.
pub(super) fn length(lines: &Value) -> usize {
    lines.as_array().map_or(0, Vec::len)
}
