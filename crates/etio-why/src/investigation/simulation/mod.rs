//! Runs the stages on generated histories, without a repository or a child process.

mod executor;
mod history;

use std::collections::BTreeMap;
use std::rc::Rc;

use etio_core::Unwatched;
use etio_runs::{Outcome, TestRun};
use fastrand::Rng;
use histories::{Cause, Score};

use self::executor::{Runner, ScriptedExecutor};
use self::history::ScriptedHistory;
use super::context::{Context, Limits};
use super::evidence::{ExposingEditEvidence, Finding};
use super::experiments::{Experiments, RunLog};
use super::group::FailureGroup;
use super::investigate;
use super::reruns::rerun;
use super::verdict::{CommandFacts, verdict};
use crate::answer::Verdict;
use crate::events::Stage;
use crate::executor::Request;
use crate::history::History;
use crate::options::Options;

const HISTORIES: u64 = 10_000;
const HISTORIES_WITH_PACKAGES: u64 = 2_000;
const LIMITS: Limits = Limits {
    confidence: 0.99,
    max_revisions: 32,
    may_end_early: true,
    max_hunk_trials: 64,
    may_give_up_minimizing: false,
};

fn points_to_package(seed: u64) -> bool {
    seed % 4 < 2
}

/// What etio claims about a history, and how many fresh runs that took.
fn claim(generated: &histories::History, seed: u64) -> (Option<Cause>, usize) {
    let mut random = Rng::with_seed(!seed);
    let history = ScriptedHistory::new(generated, &mut random);
    let runner = Runner::random(&mut random);
    let mut executor = ScriptedExecutor::new(&history, runner, random);
    let test = TestRun::new("test_sum", Outcome::Failed);
    let signature = executor.current_failure();
    let mut log = RunLog::default();
    let mut experiments = Experiments::new(&mut executor, &mut log, &Unwatched);
    let count = Options::default().reruns;
    let first = Request::new(history.working_tree(), vec![&test], Stage::Rerun);
    let flaky = rerun(first, count, &mut experiments).flaky;
    let group = FailureGroup {
        tests: vec![&test],
        signature,
        is_whole_command: runner.is_whole_command,
        passed_on_rerun: !flaky.is_empty(),
        earlier_tests: Vec::new(),
        extra_tests: Vec::new(),
        sibling_cases: Vec::new(),
        passing_tests: Rc::new([]),
    };
    let context = Context {
        history: &history,
        limits: &LIMITS,
        good: None,
        base: None,
        failed_when_good: false,
        passed_at: None,
        points_to_package: &|| Ok(points_to_package(seed)),
        weeks_ago: &|| Ok(history.weeks_ago()),
        hints: &[],
        watcher: &Unwatched,
        on_suspect: &|_| Ok(()),
        is_provisional: false,
        unrecorded: None,
        is_cheap_to_step: false,
    };
    let (evidence, _) = investigate(&group, context, &mut experiments).unwrap();
    let facts = CommandFacts {
        working_tree: Some(history.working_tree().commit),
        confidence: LIMITS.confidence,
        ..CommandFacts::default()
    };
    let index = |edit: Option<ExposingEditEvidence>| edit.map(|it| history.index(it.commit));
    let claim = match (verdict(&evidence, &facts).verdict, &evidence.finding) {
        (Verdict::Confirmed | Verdict::Uncommitted, Finding::Culprit(culprit)) => {
            Some(Cause::Commit {
                commit: history.index(culprit.boundary.commit()),
                exposed_by: index(culprit.exposed_by),
            })
        }
        (Verdict::NeverPassed, Finding::NoPass(no_pass)) => {
            Some(Cause::NeverPassed { exposed_by: index(no_pass.exposed_by) })
        }
        (Verdict::ChangedFailure, Finding::NoPass(no_pass)) => no_pass
            .changed_failure
            .as_ref()
            .map(|it| Cause::ChangedFailure(history.index(it.commit))),
        (Verdict::Environment, _) => Some(Cause::Environment),
        (Verdict::Flaky, _) => Some(Cause::Flaky),
        (Verdict::Unconfirmed, _) => None,
        (verdict, _) => panic!("the evidence does not fit {verdict:?}"),
    };
    (claim, executor.fresh_runs)
}

#[derive(Debug, Default)]
struct Row {
    /// The seeds that got each score.
    seeds: BTreeMap<Score, Vec<u64>>,
    runs: usize,
}

impl Row {
    fn count(&self, score: Score) -> usize {
        self.seeds.get(&score).map_or(0, Vec::len)
    }

    fn total(&self) -> usize {
        self.seeds.values().map(Vec::len).sum()
    }
}

/// Keyed by whether the test is flaky, whether a commit is at fault, and the scenario.
struct Table(BTreeMap<(bool, bool, String), Row>);

/// `HISTORY_SEED` sets the first seed. With `--nocapture` it prints a row for each kind of history.
#[allow(clippy::print_stdout)]
fn play(
    count: u64,
    generate: fn(u64) -> histories::History,
    name: fn(&histories::History, u64) -> String,
) -> Table {
    let first: u64 = std::env::var("HISTORY_SEED").map_or(0, |seed| seed.parse().unwrap());
    let play = |seed| {
        let history = generate(seed);
        let (claim, runs) = claim(&history, seed);
        let has_culprit = matches!(history.cause, Cause::Commit { .. });
        let kind = (history.is_flaky, has_culprit, name(&history, seed));
        (kind, seed, history.cause.score(claim, history.is_flaky), runs)
    };
    let results = std::thread::scope(|scope| {
        let halves = [0, 1].map(|half| {
            scope.spawn(move || Vec::from_iter((first + half..first + count).step_by(2).map(play)))
        });
        halves.map(|half| half.join().unwrap()).concat()
    });
    let mut rows: BTreeMap<_, Row> = BTreeMap::new();
    for (kind, seed, score, runs) in results {
        let row = rows.entry(kind).or_default();
        row.seeds.entry(score).or_default().push(seed);
        row.runs += runs;
    }
    for ((.., scenario), row) in &rows {
        let [right, none, wrong] =
            [Score::Right, Score::NoAnswer, Score::Wrong].map(|it| row.count(it));
        let misses =
            row.seeds.range(Score::NoAnswer..).map(|(score, it)| (score, &it[..it.len().min(3)]));
        let runs = row.runs / row.total();
        let misses = Vec::from_iter(misses);
        println!(
            "{scenario:36} {right:4} right {none:3} open {wrong:2} wrong {runs:3} runs {misses:?}"
        );
    }
    Table(rows)
}

impl Table {
    fn share(&self, is_meant: impl Fn(bool, bool) -> bool, score: Score) -> f64 {
        let rows = || {
            self.0
                .iter()
                .filter(|((is_flaky, has_culprit, _), _)| is_meant(*is_flaky, *has_culprit))
        };
        let count: usize = rows().map(|(_, row)| row.count(score)).sum();
        count as f64 / rows().map(|(_, row)| row.total()).sum::<usize>() as f64
    }
}

#[test]
fn generated_histories_get_no_wrong_claim_and_mostly_the_right_one() {
    let table = play(HISTORIES, histories::generate, |it, _| it.scenario.to_owned());
    assert_eq!(table.share(|is_flaky, _| !is_flaky, Score::Wrong), 0.0);
    assert!(table.share(|is_flaky, _| is_flaky, Score::Wrong) <= 0.01);
    assert!(table.share(|_, has_culprit| has_culprit, Score::Right) >= 0.97);
    assert!(table.share(|_, _| true, Score::Right) >= 0.97);
}

#[test]
fn a_short_pass_in_a_long_history_is_never_taken_for_the_environment() {
    let name = |history: &histories::History, seed| {
        let signs = match history.weeks_ago {
            None => "young",
            Some(_) if points_to_package(seed) => "in a package",
            Some(_) => "elsewhere",
        };
        format!("{}, {signs}", history.scenario)
    };
    let table = play(HISTORIES_WITH_PACKAGES, histories::generate_with_packages, name);
    assert_eq!(table.share(|_, _| true, Score::Wrong), 0.0);
    assert!(table.share(|_, has_culprit| has_culprit, Score::Right) >= 0.9);
    let [early, late] = ["in a package", "elsewhere"]
        .map(|signs| &table.0[&(false, false, format!("new release, {signs}"))]);
    assert!(early.count(Score::Right) * 10 >= early.total() * 9);
    assert!(early.runs / early.total() * 3 < late.runs / late.total() * 2);
}
