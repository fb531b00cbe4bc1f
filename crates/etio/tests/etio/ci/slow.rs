//! Suites too slow to run often.

use crate::project::*;

#[test]
fn a_report_spares_the_slow_tests() {
    let project = Project::shop();
    let culprit = project.break_cart();
    project
        .with_marks()
        .write("tests/test_far.py", format!("def test_slow():\n    exec({MARK:?})\n"))
        .commit("Slow");
    Ran::of(project.command("pytest").args([
        PYTEST[1],
        PYTEST[2],
        "--junitxml=../reports/one.xml",
    ]));
    project.sh(
        r#"sed -i 's/name="test_slow" time="0/name="test_slow" time="300/' ../reports/one.xml"#,
    );
    let answer = Ran::of(&mut project.why_command(&["--junit", "../reports"], &PYTEST)).json();
    assert_blames(&answer["failures"][0], &culprit);
    assert_eq!((project.marks(), &answer["totals"]["passed"]), (1, &1.into()));
    let chosen = ["--junit=../reports", "--test=tests/test_cart.py::Cart::test_empty"];
    Ran::of(&mut project.why_command(&chosen, &PYTEST))
        .says(1, "none of its 3 tests fails and matches");
    Ran::of(&mut project.why_command(&["--junit=shop/cart.py"], &PYTEST)).says(1, "not JUnit XML");
}

#[test]
fn a_remembered_result_that_no_longer_holds_decides_nothing() {
    let project = Project::shop();
    let cart =
        |limit: &str| format!("import os\ndef total(prices):\n    return sum(prices[:{limit}])\n");
    let read = "int(open(os.environ['HOME'] + '/most').read())";
    let reader = project.write("../most", "9").write("shop/cart.py", cart(read)).commit("Read");
    let lowerer = project.write("shop/cart.py", cart("2")).commit("Lower");
    assert_blames(&project.why(&[]), &lowerer);
    let cause = project.write("../most", "2").why(&[]);
    assert_blames(&cause, &reader);
    assert!(cause["failure_rate"].is_null());
}
