//! Generated histories with a slowdown or with none, beside a busy process.

mod history;
mod project;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::Value;

use self::history::History;
use self::project::{Project, Speeds};
use super::histories::Repository;
use crate::run::{git, median, printed, timed};

/// The peer takes the best of this many runs.
const PEER_RUNS: usize = 3;
/// The peer looks for a commit if the working tree is slower by this factor, which is halfway to
/// the smallest slowdown.
const PEER_ALARM: f64 = 1.1;
/// Prints the best time in microseconds, as unittest tells it or else by the clock. With `LIMIT`,
/// its status tells `git bisect run` whether that is above it.
const PEER_SCRIPT: &str = r#"
git checkout -q "$LAST_COMMIT" -- tests
best=
for run in $(seq "$RUNS"); do
    began=$(date +%s%N)
    printed=$("$@" 2>&1) || { git reset -q --hard; exit 125; }
    took=$((($(date +%s%N) - began) / 1000))
    case $printed in *"Ran "*) own=${printed##* in }; own=${own%%s*}; took=$((${own%.*} * 1000000 + 1${own#*.}000 - 1000000));; esac
    [ -n "$best" ] && [ "$best" -le "$took" ] || best=$took
done
git reset -q --hard
echo "$best"
[ "$best" -le "${LIMIT:-$best}" ]
"#;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Each seed gives one history with a slowdown, and one with none
    #[arg(long, default_value_t = 100)]
    count: u64,
    #[arg(long, default_value_t = 0)]
    first_seed: u64,
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// How many histories are tried at once, each of which adds to the load of the others
    #[arg(long, default_value_t = 1)]
    jobs: usize,
}

/// What a tool says of a history.
#[derive(Debug, PartialEq)]
enum Claim {
    Same,
    Unsure,
    /// With the commits that it blames.
    Slower(Vec<usize>),
}

struct BusyProcess(Child);

impl Drop for BusyProcess {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// What both tools made of one history.
struct Comparison {
    history: History,
    /// Etio's, and the peer's.
    claims: [Claim; 2],
    /// Etio named one hunk, in the file of the slowdown.
    has_hunk: bool,
    figures: [(&'static str, f64); 4],
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { history, claims, has_hunk, figures } = self;
        let [own, peers] = claims.each_ref().map(|claim| score(claim, history));
        write!(out, "etio {own}; git bisect run {peers}; hunk {has_hunk}; ")?;
        write!(out, "{:?}, {:?}, {claims:?}, {figures:.1?}", history.harness, history.culprit)
    }
}

pub(crate) fn run(arguments: &Arguments, etio: &Path) -> Result<()> {
    let speeds = &Speeds::measure(&arguments.python)?;
    let spin = "while kill -0 $PPID; do :; done";
    let _busy = BusyProcess(Command::new("sh").args(["-c", spin]).spawn()?);
    let taken = AtomicU64::new(0);
    let work = || {
        let numbers = std::iter::repeat_with(|| taken.fetch_add(1, Ordering::Relaxed));
        let comparisons =
            numbers.take_while(|&number| number < 2 * arguments.count).map(|number| {
                let seed = arguments.first_seed + number / 2;
                let comparison =
                    try_both(History::generate(seed, number % 2 == 0), speeds, arguments, etio)?;
                println!("seed {seed}: {comparison}");
                Ok(comparison)
            });
        comparisons.collect::<Result<Vec<_>>>()
    };
    let comparisons = std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..arguments.jobs).map(|_| scope.spawn(work)));
        let ended = threads.into_iter().map(|it| it.join().expect("a job does not panic"));
        ended.collect::<Result<Vec<_>>>()
    })?;
    print(comparisons.iter().flatten());
    Ok(())
}

fn try_both(
    history: History,
    speeds: &Speeds,
    arguments: &Arguments,
    etio: &Path,
) -> Result<Comparison> {
    let working_tree = &history.commits.last().context("a history has commits")?.tree;
    let project = Project {
        harness: history.harness,
        speeds,
        working_tree_items: project::items(working_tree),
    };
    let dir = tempfile::tempdir()?;
    let commits = history.commits.iter().map(|it| (&*it.parents, project.files(&it.tree)));
    let repository = Repository::import(commits, 0, &dir.path().join("project"))?;
    let argv = project.command(&arguments.python);

    let (answer, seconds) = ask(etio, &repository, &argv)?;
    let began = Instant::now();
    let claims = [claim(&answer, &repository), bisect(&repository, &argv)?];
    let load = std::fs::read_to_string("/proc/loadavg")?;
    let figures = [
        ("seconds of etio", seconds),
        ("launches of etio", answer["launches"].as_f64().unwrap_or_default()),
        ("seconds of git bisect run", began.elapsed().as_secs_f64()),
        ("load", load.split(' ').next().unwrap_or_default().parse()?),
    ];
    let hunks = &answer["failures"][0]["culprit"]["hunks"];
    let has_hunk = history.culprit.is_some_and(|(_, slowdown)| {
        let file = hunks[0]["file"].as_str().unwrap_or_default();
        hunks[1].is_null() && file.contains(&format!("stage{}.", slowdown.stage))
    });
    Ok(Comparison { history, claims, has_hunk, figures })
}

fn print<'t>(comparisons: impl Iterator<Item = &'t Comparison>) {
    let mut counts: BTreeMap<(&str, String, &str), usize> = BTreeMap::new();
    let mut costs: BTreeMap<(&str, &str), Vec<f64>> = BTreeMap::new();
    for Comparison { history, claims, has_hunk, figures } in comparisons {
        let half = if history.culprit.is_some() { "a slowdown" } else { "none" };
        let mut groups = vec![half.to_owned()];
        if let Some((_, slowdown)) = history.culprit {
            groups.push(format!("a slowdown: {:?}", slowdown.kind));
            groups.push(format!("a slowdown of {:3.0}%", slowdown.size * 100.0));
        }
        for (tool, claim) in ["etio", "git bisect run"].into_iter().zip(claims) {
            for group in &groups {
                *counts.entry((tool, group.clone(), score(claim, history))).or_default() += 1;
            }
        }
        if *has_hunk {
            *counts.entry(("etio", half.to_owned(), "one hunk, in its file")).or_default() += 1;
        }
        for &(name, value) in figures {
            costs.entry((half, name)).or_default().push(value);
        }
    }
    for ((tool, group, score), count) in counts {
        println!("{tool:15} {group:24} {count:4} {score}");
    }
    for ((half, name), values) in costs {
        println!("with {half}, median {name}: {:.1}", median(values));
    }
}

fn score(claim: &Claim, history: &History) -> &'static str {
    match (claim, history.culprit) {
        (Claim::Unsure, _) => "unsure",
        (Claim::Same, None) => "right",
        (Claim::Same, Some(_)) => "missed",
        (Claim::Slower(_), None) => "claimed",
        (Claim::Slower(blamed), Some(_)) if blamed.is_empty() => "no commit",
        (Claim::Slower(blamed), Some((culprit, _))) if *blamed == [culprit] => "right",
        (Claim::Slower(_), Some(_)) => "wrong",
    }
}

fn ask(etio: &Path, repository: &Repository, argv: &[String]) -> Result<(Value, f64)> {
    let mut why = Command::new(etio);
    why.args(["why", "--format=json", "--slower", "--good", &repository.ids[0], "--"]).args(argv);
    let (output, seconds) = timed(why.current_dir(&repository.root))?;
    let answer = serde_json::from_slice(&output.stdout);
    Ok((answer.with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?, seconds))
}

fn claim(answer: &Value, repository: &Repository) -> Claim {
    let causes = answer["failures"].as_array().into_iter().flatten();
    let culprits = causes.map(|cause| &cause["culprit"]).filter(|culprit| culprit.is_object());
    let mut blamed = Vec::from_iter(culprits.map(|it| repository.place(it["commit"].as_str())));
    blamed.dedup();
    match answer["timing"]["verdict"].as_str() {
        Some("slower") => Claim::Slower(blamed),
        Some("same") => Claim::Same,
        _ => Claim::Unsure,
    }
}

/// The peer gets the working tree's tests. Its threshold is halfway between the times of the two
/// ends.
fn bisect(repository: &Repository, argv: &[String]) -> Result<Claim> {
    let root = &repository.root;
    let good = &repository.ids[0];
    let last_commit = repository.ids.last().context("a history has commits")?;
    let with_script = |program: &str, start: &[&str]| {
        let mut command = Command::new(program);
        command.args(start).arg("../step.sh").args(argv).current_dir(root);
        command.env("LAST_COMMIT", last_commit).env("RUNS", PEER_RUNS.to_string());
        // Bytecode would pass for fresh after a checkout within the same second.
        command.env("PYTHONDONTWRITEBYTECODE", "1");
        command
    };
    std::fs::write(root.with_file_name("step.sh"), PEER_SCRIPT)?;
    git(root, &["add", "-A"])?;
    git(root, &["clean", "-qfdx"])?;
    let time = |commit: &str| -> Result<f64> {
        git(root, &["reset", "-q", "--hard", commit])?;
        Ok(printed(&mut with_script("sh", &[]))?.parse()?)
    };
    let before = time(good)?;
    let after = time(last_commit)?;
    if after < before * PEER_ALARM {
        return Ok(Claim::Same);
    }
    git(root, &["bisect", "start", last_commit, good])?;
    let limit = format!("{:.0}", before.midpoint(after));
    let (output, _) = timed(with_script("git", &["bisect", "run", "sh"]).env("LIMIT", limit))?;
    let blamed = repository.place(Some(&git(root, &["rev-parse", "refs/bisect/bad"])?));
    Ok(Claim::Slower(Vec::from_iter(output.status.success().then_some(blamed))))
}
