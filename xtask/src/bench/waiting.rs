//! How long a user waits for a culprit: with `etio why`, and with doubling back and bisecting.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::run::median;

pub(super) struct Attempt {
    /// The first-parent commit that it vouches for.
    pub(super) blamed: Option<String>,
    /// The ranked functions, as in the JSON of `etio why`.
    pub(super) suspects: Value,
    /// Likewise.
    pub(super) culprit: Value,
    /// The lines of `--format=jsonl`.
    pub(super) events: Vec<Value>,
    /// Those of the search.
    revisions: usize,
    launches: usize,
    /// Until the commit that it ends with, or the merge that brought it, was first shown.
    seconds_to_culprit: f64,
    seconds: f64,
}

/// `why` is `etio why` with `--format=jsonl`.
pub(super) fn ask(why: &mut Command) -> Result<Attempt> {
    let began = Instant::now();
    let mut etio = why.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut shown = Vec::new();
    let mut events = Vec::new();
    for line in BufReader::new(etio.stdout.take().context("its output is a pipe")?).lines() {
        let event: Value = serde_json::from_str(&line?)?;
        if event["event"] == "culprit" {
            shown.push((event["commit"].clone(), began.elapsed().as_secs_f64()));
        }
        events.push(event);
    }
    etio.wait()?;
    let seconds = began.elapsed().as_secs_f64();
    let answer = events.last().map_or(&Value::Null, |event| &event["result"]);
    let failure = &answer["failures"][0];
    let blamed = match failure["verdict"].as_str() {
        Some("confirmed") => failure["culprit"]["landed_as"].as_str(),
        Some("changed-failure") => failure["changed_by"]["commit"].as_str(),
        _ => {
            println!("{}: {} {}", failure["verdict"], failure["notes"], answer["warnings"]);
            None
        }
    };
    let named = [&failure["culprit"]["commit"], &failure["culprit"]["landed_as"]];
    let first_shown = shown.iter().find(|it| named.contains(&&it.0));
    Ok(Attempt {
        blamed: blamed.map(str::to_owned),
        suspects: failure["suspects"].clone(),
        culprit: failure["culprit"].clone(),
        revisions: failure["search_runs"].as_u64().unwrap_or_default() as usize,
        launches: answer["launches"].as_u64().unwrap_or_default() as usize,
        seconds_to_culprit: first_shown.map_or(seconds, |it| it.1),
        seconds,
        events,
    })
}

/// What a person without a good commit does: run the command, go back 1, 2, 4 commits to a pass
/// with only the failing test, and then bisect. `history` has the first parents, newest first.
pub(super) fn double_back(
    history: &[String],
    run_command: impl FnOnce() -> Result<()>,
    mut passes_at: impl FnMut(&str) -> Result<bool>,
) -> Result<Attempt> {
    let began = Instant::now();
    run_command()?;
    let mut bad = 0;
    let mut good = None;
    let mut revisions = 0;
    let oldest = history.len() - 1;
    loop {
        let next = good.map_or((bad * 2).max(1).min(oldest), |good| (bad + good) / 2);
        if next == bad {
            let seconds = began.elapsed().as_secs_f64();
            return Ok(Attempt {
                blamed: good.map(|_| history[bad].clone()),
                suspects: Value::Null,
                culprit: Value::Null,
                events: Vec::new(),
                revisions,
                launches: revisions + 1,
                seconds_to_culprit: seconds,
                seconds,
            });
        }
        revisions += 1;
        if passes_at(&history[next])? { good = Some(next) } else { bad = next }
    }
}

/// What the summary needs of an attempt.
struct Score {
    /// `None` if it blames no commit.
    is_right: Option<bool>,
    revisions: usize,
    launches: usize,
    seconds_to_culprit: f64,
    seconds: f64,
}

/// By subject. The peer has either all of them or none.
#[derive(Default)]
pub(super) struct Scores {
    ours: Vec<Score>,
    peers: Vec<Score>,
}

const NAMES: [&str; 2] = ["etio why", "doubling back"];

impl Scores {
    /// Scores one case and prints its row.
    pub(super) fn add(
        &mut self,
        subject: &str,
        ours: &Attempt,
        peers: Option<&Attempt>,
        is_right: impl Fn(&str) -> Result<bool>,
    ) -> Result<()> {
        print!("{subject:38}");
        let sides = [(Some(ours), &mut self.ours), (peers, &mut self.peers)];
        for (name, (attempt, scores)) in NAMES.iter().zip(sides) {
            let Some(attempt) = attempt else { continue };
            let is_right = attempt.blamed.as_deref().map(&is_right).transpose()?;
            let word = is_right.map_or("none", |is_right| if is_right { "right" } else { "WRONG" });
            let Attempt { revisions, launches, seconds_to_culprit, seconds, .. } = *attempt;
            print!(
                "  {name}: {word:5} {launches:2} launches {seconds_to_culprit:5.1} s {seconds:5.1} s"
            );
            scores.push(Score { is_right, revisions, launches, seconds_to_culprit, seconds });
        }
        println!();
        Ok(())
    }

    pub(super) fn print_summary(&self) {
        let sides = NAMES.iter().zip([&self.ours, &self.peers]);
        for (name, scores) in sides.filter(|(_, scores)| !scores.is_empty()) {
            let count = |wanted| scores.iter().filter(|it| it.is_right == Some(wanted)).count();
            let median_of = |of: fn(&Score) -> f64| median(scores.iter().map(of));
            println!(
                "{name}: {} of {} right, {} wrong; medians: {} revisions, {} launches, \
                 {:.1} s to the culprit, {:.1} s to the end",
                count(true),
                scores.len(),
                count(false),
                median_of(|it| it.revisions as f64),
                median_of(|it| it.launches as f64),
                median_of(|it| it.seconds_to_culprit),
                median_of(|it| it.seconds),
            );
        }
        if self.peers.is_empty() {
            return;
        }
        let ratio = |of: fn(&Score) -> f64| {
            median(self.ours.iter().zip(&self.peers).map(|(ours, peers)| of(ours) / peers.seconds))
        };
        println!(
            "median of the ratios to the peer's time: {:.2} to the culprit, {:.2} to the end",
            ratio(|it| it.seconds_to_culprit),
            ratio(|it| it.seconds),
        );
    }
}
