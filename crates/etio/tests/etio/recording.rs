//! What the probe sees, on every Python and under both runners.

use std::collections::BTreeSet;
use std::fmt::Write;

use etio_runs::{Outcome, Runs};

use crate::project::{PYTEST, Project, Ran, UNITTEST};

const PYTEST_SUITE: &str = include_str!("fixtures/pytest_suite.py");
const UNITTEST_SUITE: &str = include_str!("fixtures/unittest_suite.py");

const UNDER_PYTEST: &str = "\
test_async Passed: later>leaf 1
test_broken_fixture Failed in refuse:
test_calls Passed: comprehension>leaf 3, recurse>leaf 1, recurse>recurse 50, through_library~leaf 2
test_expected Skipped:
test_first_user Passed: stock>leaf 1
test_fork Passed: loop>leaf 6
test_generator Passed: numbers>leaf 2
test_loop[1000] Passed: loop>leaf 1000
test_loop[2] Passed: loop>leaf 2
test_raises Failed in refuse:
test_second_user Passed: stock>leaf 1
test_skipped Skipped:
test_subprocess Passed: loop>leaf 7
test_subtests Failed in test_subtests:
test_thread Passed: loop>leaf 4
";

const UNDER_UNITTEST: &str = "\
Stocked.test_async Passed: later>leaf 1, stock>leaf 1
Stocked.test_expected Skipped: stock>leaf 1
Stocked.test_skipped Skipped: stock>leaf 1
Stocked.test_subtests Failed in Stocked.test_subtests: stock>leaf 1
Unready.test_never_runs Failed in refuse:
";

fn kitchen(version: &str, suite: &str) -> Project {
    let project = Project::on(version);
    project.write("kitchen.py", include_str!("fixtures/kitchen.py")).write("test_it.py", suite);
    project
}

/// A line for each test, with the calls of `leaf` and `recurse` by the product. `~` is a callback.
fn digest(runs: &Runs) -> String {
    let name = |function| &runs.function(function).name;
    let mut lines = BTreeSet::new();
    for test in &runs.tests {
        let id = test.id.trim_start_matches("test_it.py::").trim_start_matches("test_it.");
        let mut line = format!("{id} {:?}", test.outcome);
        if let Some(frame) = test.stack().last() {
            write!(line, " in {}", name(frame.function)).unwrap();
        }
        let mut edges = BTreeSet::new();
        for (caller, call) in runs.traces(test).flat_map(|trace| trace.edges()) {
            if let Some(caller) = caller.filter(|&caller| runs.file_of(caller).path == "kitchen.py")
                && ["leaf", "recurse"].contains(&name(call.function).as_str())
            {
                let arrow = if call.is_callback { '~' } else { '>' };
                edges.insert(format!(
                    " {}{arrow}{} {}",
                    name(caller),
                    name(call.function),
                    call.count
                ));
            }
        }
        lines.insert(format!("{line}:{}\n", Vec::from_iter(edges).join(",")));
    }
    lines.into_iter().collect()
}

#[track_caller]
fn check(project: &Project, options: &[&str], runner: &[&str], expected: &str) -> Runs {
    let (runs, ran) = project.record(options, runner);
    assert_eq!(ran.err, "");
    assert!(digest(&runs) == expected, "{runner:?} {options:?} gave:\n{}", digest(&runs));
    runs
}

fn pytest_and_its_plugins(version: &str) {
    let project = kitchen(version, PYTEST_SUITE);
    let runs = check(&project, &[], &PYTEST, UNDER_PYTEST);
    let lines = runs.test("test_it.py::test_loop[2]").unwrap().trace.lines.iter();
    let lines = lines.filter(|line| runs.file_of(line.function).path == "kitchen.py");
    assert_eq!(BTreeSet::from_iter(lines.map(|line| line.line)), [11, 15, 16].into());
    check(&project, &["--probe=pure"], &PYTEST, UNDER_PYTEST);
    check(&project, &[], &["pytest", "-n2"], UNDER_PYTEST);

    let covered = ["pytest", "--cov=kitchen", "--cov-branch", "--cov-report=annotate"];
    Ran::of(project.command(covered[0]).args(&covered[1..]));
    let alone = project.read("kitchen.py,cover");
    project.write("kitchen.py,cover", "");
    check(&project, &[], &covered, UNDER_PYTEST);
    assert!(alone.contains(">     yield leaf(2)"));
    assert_eq!(project.read("kitchen.py,cover"), alone);
}

fn hangs_and_crashes(version: &str) {
    let test = |(n, call)| format!("    def test_{n}(self): kitchen.{call}()\n");
    let tests: String =
        ["stock", "hang", "stock", "crash", "stock"].into_iter().enumerate().map(test).collect();
    let suite = format!("import kitchen, unittest\nclass T(unittest.TestCase):\n{tests}");
    let project = kitchen(version, &suite);
    for runner in [UNITTEST, PYTEST] {
        let (runs, ran) = project.record(&["--timeout=2s"], &runner);
        ran.says(3, "1 test did not run");
        let outcome =
            |n: u8| runs.tests.iter().find(|t| t.id.ends_with(&format!("test_{n}"))).unwrap();
        let expected = [Outcome::Passed, Outcome::TimedOut, Outcome::Passed, Outcome::Crashed];
        assert_eq!([0, 1, 2, 3].map(|n| outcome(n).outcome), expected);
        let is_on_stack =
            |n, name| outcome(n).stack().iter().any(|f| runs.function(f.function).name == name);
        assert!(is_on_stack(1, "hang") && is_on_stack(3, "crash"));
    }
}

macro_rules! on_each_python {
    ($($name:ident $version:literal)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn pytest_alone_in_parallel_and_beside_coverage() {
                pytest_and_its_plugins($version);
            }

            #[test]
            fn unittest() {
                check(&kitchen($version, UNITTEST_SUITE), &[], &UNITTEST, UNDER_UNITTEST);
            }

            #[test]
            fn a_hang_is_ended_and_a_crash_keeps_what_finished() {
                hangs_and_crashes($version);
            }
        }
    )*};
}

on_each_python! {
    python_3_8 "3.8" python_3_9 "3.9" python_3_10 "3.10" python_3_11 "3.11"
    python_3_12 "3.12" python_3_13 "3.13" python_3_14 "3.14"
}

#[test]
fn a_test_that_blocks_signals_is_killed() {
    let suite = "import kitchen, signal\ndef test_deaf():\n    \
                 signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())\n    kitchen.hang()";
    let (runs, _) = kitchen("3.12", suite).record(&["--timeout=1"], &PYTEST);
    assert_eq!(runs.tests[0].outcome, Outcome::TimedOut);
}

#[test]
fn trouble_in_pytests_own_reporting_loses_no_test_in_silence() {
    let project = kitchen("3.12", "def test_first(): raise ValueError\ndef test_second(): pass");
    let on_failure = |code: &str| {
        let hook = "import time\ndef pytest_runtest_makereport(call):\n    if call.excinfo: ";
        project.write("conftest.py", format!("{hook}{code}")).record(&["--timeout=2"], &PYTEST)
    };
    let (runs, _) = on_failure("time.sleep(2.5)");
    let outcomes = Vec::from_iter(runs.tests.iter().map(|test| test.outcome));
    assert_eq!(outcomes, [Outcome::Failed, Outcome::Passed]);
    on_failure("1 / 0").1.says(3, "later tests did not run: ZeroDivisionError");
}

#[test]
fn past_the_limit_calls_lose_their_context_and_are_still_counted() {
    let project = kitchen("3.11", "import kitchen\ndef test_loop(): kitchen.loop(9)");
    let (runs, ran) = project.record(&["--max-contexts=2"], &PYTEST);
    ran.says(0, "--max-contexts");
    let (caller, call) = runs.tests[0].trace.edges().last().unwrap();
    assert_eq!((caller, &*runs.function(call.function).name, call.count), (None, "leaf", 9));
}

#[test]
fn the_environment_keeps_its_own_sitecustomize() {
    let project = kitchen("3.12", "import builtins\ndef test_it(): assert builtins.customized");
    project.write("site/sitecustomize.py", "import builtins\nbuiltins.customized = True");
    let runner = ["sh", "-c", "PYTHONPATH=$PYTHONPATH:site pytest"];
    assert_eq!(project.record(&[], &runner).0.tests[0].outcome, Outcome::Passed);
}

#[test]
fn tests_see_neither_the_probes_path_nor_its_need_of_the_version() {
    let suite = "import os, unittest.mock\ndef test_it():\n    assert 'PYTHONPATH' not in os.environ\n    \
                 with unittest.mock.patch('sys.version_info', None):\n        import plain\n";
    let project = kitchen("3.11", suite);
    project.write("plain.py", "def idle(): pass\n");
    assert_eq!(
        project.record(&[], &["python", "-m", "pytest"]).0.tests[0].outcome,
        Outcome::Passed
    );
}

#[test]
fn a_pattern_that_matches_no_test_does_not_lose_the_recording() {
    let project = Project::shop();
    project.break_cart();
    for mutants in ["0", "5"] {
        let (runs, ran) =
            project.record(&["--test", "test_tree", "--experiments", mutants], &UNITTEST);
        assert_eq!(runs.tests.len(), 2);
        ran.says(0, "test_tree");
    }
}
