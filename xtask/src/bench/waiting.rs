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
    let (mut shown, mut answer) = (Vec::new(), Value::Null);
    for line in BufReader::new(etio.stdout.take().context("its output is a pipe")?).lines() {
        let mut event: Value = serde_json::from_str(&line?)?;
        if event["event"] == "culprit" {
            shown.push((event["commit"].take(), began.elapsed().as_secs_f64()));
        }
        answer = event["result"].take();
    }
    etio.wait()?;
    let seconds = began.elapsed().as_secs_f64();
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
    })
}

/// What a person without a good commit does: run the command, go back 1, 2, 4 commits to a pass with
/// only the failing test, and then bisect. `history` has the first parents, from today's.
pub(super) fn double_back(
    history: &[String],
    run_command: impl FnOnce() -> Result<()>,
    mut passes_at: impl FnMut(&str) -> Result<bool>,
) -> Result<Attempt> {
    let began = Instant::now();
    run_command()?;
    let (mut bad, mut good, mut revisions) = (0, None, 0);
    let oldest = history.len() - 1;
    loop {
        let next = good.map_or((bad * 2).max(1).min(oldest), |good| (bad + good) / 2);
        if next == bad {
            let seconds = began.elapsed().as_secs_f64();
            return Ok(Attempt {
                blamed: good.map(|_| history[bad].clone()),
                suspects: Value::Null,
                culprit: Value::Null,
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

/// For each subject, etio's attempt and the peer's, and whether each was right.
#[derive(Default)]
pub(super) struct Scores(Vec<[(Attempt, Option<bool>); 2]>);

const NAMES: [&str; 2] = ["etio why", "doubling back"];

impl Scores {
    /// It prints the row.
    pub(super) fn add(
        &mut self,
        subject: &str,
        attempts: [Attempt; 2],
        is_right: impl Fn(&str) -> Result<bool>,
    ) -> Result<()> {
        let [ours, peers] = attempts.map(|attempt| {
            let is_right = attempt.blamed.as_deref().map(&is_right).transpose();
            is_right.map(|is_right| (attempt, is_right))
        });
        let row = [ours?, peers?];
        print!("{subject:38}");
        for (name, (attempt, is_right)) in NAMES.iter().zip(&row) {
            let word = is_right.map_or("none", |is_right| if is_right { "right" } else { "WRONG" });
            let Attempt { launches, seconds_to_culprit, seconds, .. } = attempt;
            print!(
                "  {name}: {word:5} {launches:2} launches {seconds_to_culprit:5.1} s {seconds:5.1} s"
            );
        }
        println!();
        self.0.push(row);
        Ok(())
    }

    pub(super) fn print_summary(&self) {
        for (side, name) in NAMES.iter().enumerate() {
            let count = |wanted| self.0.iter().filter(|row| row[side].1 == Some(wanted)).count();
            let median_of =
                |of: fn(&Attempt) -> f64| median(self.0.iter().map(|it| of(&it[side].0)));
            println!(
                "{name}: {} of {} right, {} wrong; medians: {} revisions, {} launches, \
                 {:.1} s to the culprit, {:.1} s to the end",
                count(true),
                self.0.len(),
                count(false),
                median_of(|it| it.revisions as f64),
                median_of(|it| it.launches as f64),
                median_of(|it| it.seconds_to_culprit),
                median_of(|it| it.seconds),
            );
        }
        let ratio = |of: fn(&Attempt) -> f64| {
            median(self.0.iter().map(|[ours, peers]| of(&ours.0) / peers.0.seconds))
        };
        println!(
            "median of the ratios to the peer's time: {:.2} to the culprit, {:.2} to the end",
            ratio(|it| it.seconds_to_culprit),
            ratio(|it| it.seconds),
        );
    }
}
