//! Computes the result of a test in a generated history, instead of running it.

use etio_runs::Outcome;
use fastrand::Rng;
use histories::{File, Outcome as Expected, Tree};

use super::history::ScriptedHistory;
use crate::answer::{FailureSummary, Place};
use crate::error::Result;
use crate::executor::{Executor, Report, Request, TestResult};
use crate::history::{Footprint, History};
use crate::signature::Signature;

/// How much information the simulated test runner provides.
#[derive(Clone, Copy)]
pub(super) struct Runner {
    /// Only the exit status is known, so failures have no position.
    pub(super) is_whole_command: bool,
    /// A wrong sum is not printed.
    is_silent: bool,
    /// It is known which files a run read.
    has_footprint: bool,
    /// What the environment added to the sum when the cache was filled, if it was.
    cached_environment: Option<i32>,
}

impl Runner {
    pub(super) fn random(random: &mut Rng) -> Self {
        Self {
            is_whole_command: random.bool(),
            is_silent: random.u32(..4) == 0,
            has_footprint: random.u32(..4) > 0,
            cached_environment: (random.u32(..5) == 0).then(|| random.i32(-2..=1)),
        }
    }
}

pub(super) struct ScriptedExecutor<'h> {
    history: &'h ScriptedHistory<'h>,
    runner: Runner,
    random: Rng,
    pub(super) fresh_runs: usize,
}

impl<'h> ScriptedExecutor<'h> {
    pub(super) fn new(history: &'h ScriptedHistory<'h>, runner: Runner, random: Rng) -> Self {
        Self { history, runner, random, fresh_runs: 0 }
    }

    /// Runs the working tree until it fails, since a user only runs etio after a failure.
    pub(super) fn current_failure(&mut self) -> Signature {
        let tree = self.history.files(self.history.working_tree().tree);
        loop {
            if let TestResult::Failed(signature) =
                self.result(tree, self.history.generated.environment)
            {
                return signature;
            }
        }
    }

    fn result(&mut self, tree: Tree, environment: i32) -> TestResult {
        match tree.run(environment) {
            Expected::Passes if self.random.i32(0..100) < tree[File::Flakiness] => {
                self.failure("AssertionError", &["unlucky".to_owned()], false)
            }
            Expected::Passes => TestResult::Passed,
            Expected::WrongSum { .. } if self.runner.is_silent => {
                self.failure("AssertionError", &[], false)
            }
            Expected::WrongSum { got, expected } => {
                self.failure("AssertionError", &[got.to_string(), expected.to_string()], false)
            }
            Expected::Raises => self.failure("Crash", &[], false),
            Expected::DoesNotBuild | Expected::LacksFeature | Expected::LacksTest
                if self.runner.is_whole_command =>
            {
                self.failure("Error", &["missing".to_owned()], true)
            }
            Expected::DoesNotBuild | Expected::LacksFeature | Expected::LacksTest => {
                TestResult::NotRun(String::new())
            }
        }
    }

    fn failure(&self, kind: &str, words: &[String], is_build_or_import_error: bool) -> TestResult {
        let has_runner = !self.runner.is_whole_command;
        let outcome = if kind == "Crash" { Outcome::Crashed } else { Outcome::Failed };
        let kind = if has_runner || outcome == Outcome::Crashed { kind } else { "exit status 1" };
        let place = has_runner.then(|| Place { file: String::new(), line: 1 });
        TestResult::Failed(Signature {
            summary: FailureSummary {
                outcome,
                kind: kind.to_owned(),
                message: String::new(),
                place,
            },
            stack: Vec::new(),
            progress: has_runner.then(|| (String::new(), 1)),
            is_raised_by_test_code: has_runner && outcome == Outcome::Failed,
            is_build_or_import_error,
            words: words.iter().cloned().collect(),
        })
    }
}

impl Executor<'_> for ScriptedExecutor<'_> {
    fn execute(&mut self, request: &Request) -> Result<Report> {
        let cached = self.runner.cached_environment.filter(|_| !request.must_be_fresh);
        self.fresh_runs += usize::from(cached.is_none());
        let tree = self.history.files(request.state.tree);
        let result = self.result(tree, cached.unwrap_or(self.history.generated.environment));
        Ok(Report {
            results: vec![result],
            is_fresh: cached.is_none(),
            footprint: Footprint { is_complete: self.runner.has_footprint, ..Footprint::default() },
            is_at_own_path: true,
            ..Report::default()
        })
    }
}
