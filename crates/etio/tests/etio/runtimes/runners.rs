//! The outcome of each Python test is the one that its runner reports, whatever its options.

use serde_json::{Value, json};

use crate::project::*;

fn causes(project: &Project, runner: &[&str]) -> Vec<Value> {
    let answer = Ran::of(&mut project.why_command(&[], runner)).json();
    answer["failures"].as_array().unwrap().clone()
}

#[test]
fn a_command_that_fails_with_no_failing_test_is_judged_by_its_status() {
    let project = Project::shop();
    let script = "python -m unittest && ! grep -n TODO shop/cart.py";
    project.write("check.sh", script).commit("Check for leftovers");
    let culprit = project.write("shop/cart.py", format!("{GOOD}# TODO\n")).commit("Leave a note");
    let answer = Ran::of(&mut project.chores(2).why_command(&[], &["sh", "check.sh"])).json();
    assert_blames(&answer["failures"][0], &culprit);
    assert_eq!(answer["failures"][0]["tests"], json!(["sh check.sh"]));
    assert!(answer["warnings"][0].as_str().unwrap().contains("although none of its tests did"));
}

#[test]
fn a_test_that_fails_only_while_it_is_recorded_blames_no_commit() {
    let project = Project::shop();
    let test = "import sys\nfrom shop import cart\ndef test_is_quick():\n    \
                assert not (hasattr(cart, 'LIMIT') and sys.monitoring.get_tool(4))\n";
    project.write("tests/test_speed.py", test).commit("Watch the speed");
    project.write("shop/cart.py", format!("{GOOD}LIMIT = 1\n")).commit("Limit");
    let cause = only_cause(&mut project.why_command(&[], &PYTEST));
    assert_notes(&cause, "unconfirmed", "fails only while etio records");
}

#[test]
fn tests_that_a_crash_kept_from_running_get_their_own_causes() {
    let project = Project::shop();
    let test = "import unittest\nclass T(unittest.TestCase):\n def test(self): import shop.till\n";
    project.write("shop/till.py", "").write("tests/test_a_till.py", test).commit("Add the till");
    let wrong = project.break_cart();
    let crashing = project.write("shop/till.py", "import os\nos.abort()\n").commit("Give up");
    for runner in [UNITTEST, PYTEST] {
        let found = causes(&project, &runner);
        let mut culprits = Vec::from_iter(found.iter().map(|it| it["culprit"]["commit"].as_str()));
        let mut expected = [Some(&*crashing), Some(&*wrong)];
        culprits.sort();
        expected.sort();
        assert_eq!(culprits, expected, "{found:#?}");
    }
}

#[test]
fn shards_groups_and_new_markers_do_not_stop_a_rerun() {
    let project = Project::on("3.13");
    project.git(&["init", "-q"]);
    // As a plugin for sharding does, it keeps the second half of whatever was collected.
    let shard =
        "def pytest_collection_modifyitems(items):\n    del items[: (len(items) + 1) // 2]\n";
    project
        .write("conftest.py", shard)
        .write("pytest.ini", "[pytest]\naddopts = --strict-markers\n");
    project.write("cart.py", GOOD).write("test_a.py", "def test_other(): pass\n").commit("Open");
    let culprit = project.write("cart.py", BAD).commit("Hurry");
    let test = "import cart, pytest\n@pytest.mark.slow\n@pytest.mark.xdist_group('till')\n\
                def test_three(): assert cart.total([1, 2, 3]) == 6\n";
    project.replace("pytest.ini", "addopts", "markers = slow\naddopts");
    project.write("test_cart.py", test).commit("Test three prices");
    let runner = [&PYTEST[..], &["-n2", "--dist=loadgroup"]].concat();
    assert_blames(&only_cause(&mut project.why_command(&[], &runner)), &culprit);
}

#[test]
fn a_report_with_a_prefix_names_a_doctest_in_a_text_file() {
    let project = Project::shop();
    let usage = ">>> from shop import cart\n>>> cart.total([1, 2, 3])\n6\n";
    project.write("docs/usage.rst", usage).commit("Show the use");
    let culprit = project.break_cart();
    let runner = ["python", "-m", "pytest", "-p", "no:cacheprovider", "docs/usage.rst"];
    let report = ["--junit-prefix=unit", "--junitxml=../report.xml"];
    Ran::of(project.command(runner[0]).args(&runner[1..]).args(report));
    let cause = only_cause(&mut project.why_command(&["--junit=../report.xml"], &runner));
    assert_blames(&cause, &culprit);
    assert_eq!(cause["tests"], json!(["docs/usage.rst::usage.rst"]));
}

#[test]
fn a_check_of_code_that_no_test_runs_is_followed_past_its_fix() {
    let project = Project::shop();
    let spare = |body| format!("def spare():\n    return {body}\n");
    project.write("check.sh", "python -m unittest && ! grep -rn 'eval(' --include=*.py shop");
    project.commit("Forbid eval");
    project.write("shop/__init__.py", "from . import spare\n");
    project.write("shop/spare.py", spare("eval('1')")).commit("Add a spare");
    project.write("shop/spare.py", spare("1")).commit("Do without eval");
    let culprit = project.write("shop/spare.py", spare("eval('1')")).commit("Use it again");
    let cause = only_cause(&mut project.chores(2).why_command(&[], &["sh", "check.sh"]));
    assert_blames(&cause, &culprit);
}
