//! Tests that fail only after others.

use serde_json::json;

use crate::project::*;

const CART: &str = "\
RATES = {'tax': 1}
def rebated(prices):
    rates = dict(RATES)
    rates['tax'] = 0
    return total(prices, rates)
def total(prices, rates=RATES):
    return sum(prices) * rates['tax']
";

/// Among many harmless tests, one leaves the rates changed since the culprit.
fn polluted() -> (Project, String) {
    let project = Project::shop();
    let harmless =
        String::from_iter((0..20).map(|n| format!("    def test_{n}(self): cart.total([{n}])\n")));
    let start = "import unittest\nfrom shop import cart\nclass T(unittest.TestCase):\n";
    project
        .write("tests/test_a.py", format!("{start}    def test_rebate(self): cart.rebated([1])\n"));
    project.write("tests/test_b.py", format!("{start}{harmless}"));
    project.write("shop/cart.py", CART).commit("Rebates");
    let culprit =
        project.chores(1).replace("shop/cart.py", "dict(RATES)", "RATES").commit("Copy less");
    project.chores(2);
    (project, culprit)
}

#[test]
fn the_polluter_is_found_and_run_with_the_failing_test() {
    let (project, culprit) = polluted();
    let cause = project.why(&[]);
    assert_blames(&cause, &culprit);
    assert_eq!(cause["needs_tests"], json!(["tests.test_a.T.test_rebate"]));
    assert_eq!(
        (hunks(&cause), &cause["failure_rate"]),
        (vec!["shop/cart.py:3".into()], &json!(null))
    );
    project.assert_bisection_misses("python -m unittest tests.test_cart.Cart.test_three", &culprit);
}

#[test]
fn a_shuffled_order_is_replayed() {
    let (project, culprit) = polluted();
    // The polluter is last by name, so only some seeds put it first.
    project.sh("git mv tests/test_a.py tests/test_z.py");
    project.commit("Rename");
    let fails = |seed: &String| {
        let mut pytest = project.command("pytest");
        Ran::of(project.with_wrappers(&mut pytest).args(["-pno:cacheprovider", seed])).status
            == Some(1)
    };
    let seed = (1..40).map(|seed| format!("--randomly-seed={seed}")).find(fails).unwrap();
    let mut why =
        project.why_command(&["--experiments=0"], &["pytest", "-pno:cacheprovider", &seed]);
    let cause = only_cause(project.with_wrappers(&mut why));
    assert_blames(&cause, &culprit);
    assert_notes(&cause, "confirmed", &seed);
    assert_eq!(cause["needs_tests"], json!(["tests/test_z.py::T::test_rebate"]));
}

#[test]
fn a_commit_that_adds_the_polluting_test_is_the_culprit() {
    let project = Project::shop();
    let polluter = "import unittest\nfrom shop import cart\nclass T(unittest.TestCase):\n    \
                    def test_mock(self): cart.total = lambda prices: 0\n";
    let culprit = project.chores(2).write("tests/test_a.py", polluter).commit("Test more");
    let cause = project.chores(2).why(&[]);
    assert_blames(&cause, &culprit);
    assert_eq!(cause["needs_tests"], json!(["tests.test_a.T.test_mock"]));
}

#[test]
fn a_report_leads_to_the_polluter_that_its_sample_lacks() {
    let (project, culprit) = polluted();
    Ran::of(project.command("pytest").args([PYTEST[1], PYTEST[2], "--junitxml=../report.xml"]));
    // A slow test is left out of the sample.
    project
        .sh(r#"sed -i 's/name="test_rebate" time="0/name="test_rebate" time="9/' ../report.xml"#);
    let text = project
        .etio(&[&["why", "--junit=../report.xml", "--experiments=0", "--"][..], &PYTEST].concat())
        .succeeded();
    assert!(text.contains(&format!("Broken by {culprit:.7}")), "{text}");
    assert!(text.contains("which ran with it:\n  tests/test_a.py::T::test_rebate"), "{text}");
}

#[test]
fn what_one_failing_test_leaves_behind_is_not_blamed_for_another() {
    let project = Project::shop();
    let first = "from shop import a\ndef test_a():\n    a.OPEN.append(1)\n    assert a.one() == 1\n    a.OPEN.pop()\n";
    let second = "from shop import a, b\ndef test_b():\n    assert b.two() + len(a.OPEN) == 2 or int('no')\n";
    project.write("tests/test_a.py", first).write("tests/test_b.py", second);
    project.write("shop/a.py", "OPEN = []\ndef one():\n    return 1\n");
    project.write("shop/b.py", "def two():\n    return 2\n").commit("Add");
    let culprits = [("a", "1\n"), ("b", "2\n")]
        .map(|(name, old)| project.replace(&format!("shop/{name}.py"), old, "5\n").commit(name));
    let answer = Ran::of(&mut project.why_command(&[], &PYTEST)).json();
    assert_blames(&answer["failures"][0], &culprits[0]);
    assert_blames(&answer["failures"][1], &culprits[1]);
}

#[test]
fn a_commit_that_only_makes_a_test_depend_on_another_file_is_not_blamed() {
    for runner in [UNITTEST, PYTEST] {
        let project = Project::shop();
        let cart = "ADDERS = {}\ndef total(prices):\n    return ADDERS['sum'](prices)\n";
        project.write("shop/plugin.py", "from .cart import ADDERS\nADDERS['sum'] = sum\n");
        project.write(
            "tests/test_z.py",
            format!("import shop.plugin\n{}", TESTS.replace("cart.total", "sum")),
        );
        project.write("shop/cart.py", format!("{cart}from . import plugin\n")).commit("Plug in");
        project.write("shop/cart.py", cart).commit("Leave the import to the user");
        let culprit = project.replace("shop/plugin.py", "'sum'", "'smu'").commit("Slip");
        assert_blames(&only_cause(&mut project.why_command(&[], &runner)), &culprit);
    }
}

#[test]
fn a_passing_test_that_pollutes_does_not_make_a_steady_failure_flaky() {
    let project = Project::shop();
    let polluter = "from shop import cart\ndef test_a():\n    cart.sum = lambda prices: 0\n";
    project.write("tests/test_a.py", polluter).commit("Pollute");
    let wrong = "def total(prices):\n    return 0\n";
    let cause = only_cause(&mut project.write("shop/cart.py", wrong).why_command(&[], &PYTEST));
    assert_eq!((&cause["verdict"], cause["failure_rate"].as_f64()), (&"uncommitted".into(), None));
}
