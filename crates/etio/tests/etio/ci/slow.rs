//! Suites too slow to run often.

use crate::project::*;

const MARK: &str =
    "import os\nprint(end='x', file=open(os.environ['HOME'] + '/runs', 'a'), flush=True)\n";

/// Each run of the tests leaves a mark.
fn counting_shop() -> (Project, String) {
    let project = Project::shop();
    project.with_marks().write("tests/__init__.py", MARK).commit("Count");
    // Commits that look as guilty as the culprit, so that the search takes several steps.
    let harmless = |count: usize| {
        for _ in 0..count {
            project.replace("shop/cart.py", "return ", "return 0 + ").commit("Add nothing");
        }
    };
    harmless(4);
    let culprit = project.replace("shop/cart.py", "(prices)\n", "(prices[:2])\n").commit("Hurry");
    harmless(8);
    (project, culprit)
}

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
    Ran::of(&mut project.why_command(&["--junit=shop/cart.py"], &PYTEST)).says(1, "no JUnit XML");
}

#[test]
fn each_call_with_a_budget_goes_on_from_the_last() {
    let (project, culprit) = counting_shop();
    let (mut calls, mut open) = (Vec::new(), Vec::new());
    while calls.last().is_none_or(|it: &serde_json::Value| {
        it["culprit"]["mends_today"].is_null() && it["notes"].to_string().contains("budget")
    }) {
        let before = project.marks();
        let mut why = project.why_command(&["--budget=0.001", "-o", "why.json"], &UNITTEST);
        Ran::of(why.env("GITHUB_RUN_ID", calls.len().to_string())).succeeded();
        let answer: serde_json::Value = serde_json::from_str(&project.read("why.json")).unwrap();
        calls.push(answer["failures"][0].clone());
        open.push(calls[calls.len() - 1]["commits"].as_array().unwrap().len());
        // The recording, two reruns and one experiment, until only the verdict's own runs are left.
        let is_searching = calls[calls.len() - 1]["culprit"].is_null();
        assert!(calls.len() < 30 && (!is_searching || project.marks() <= before + 4), "{calls:#?}");
    }
    assert_notes(&calls[0], "unconfirmed", "The same command goes on from there");
    assert!(calls.iter().any(|it| it["notes"].to_string().contains("left in question")));
    assert!(open.iter().any(|&commits| commits < 4), "{open:?}");
    assert_blames(&calls[calls.len() - 1], &culprit);
}

#[test]
fn results_are_remembered_while_the_circumstances_last() {
    let (project, culprit) = counting_shop();
    let why = |options: &[&str], variable: &str| {
        let options = [options, &["--experiments=0"]].concat();
        only_cause(project.why_command(&options, &UNITTEST).env("MODE", variable))
    };
    assert_blames(&why(&[], "a"), &culprit);
    // With no time for a search, only a remembered one leads to a verdict. That takes fresh runs.
    let before = project.marks();
    assert_blames(&why(&["--budget=0.001"], "a"), &culprit);
    assert!(project.marks() > before + 8);
    assert_notes(&why(&["--budget=0.001", "--no-cache"], "a"), "unconfirmed", "budget ran out");
    assert_notes(&why(&["--budget=0.001"], "b"), "unconfirmed", "budget ran out");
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

#[test]
fn revisions_are_tried_side_by_side_only_on_request() {
    let (project, culprit) = counting_shop();
    // Each checkout has a git folder of its own.
    let note = "import os\nplace = os.getcwd(), os.stat('.git/config').st_mtime_ns\n\
                print(place, file=open(os.environ['HOME'] + '/runs', 'a'), flush=True)\n";
    project.write("tests/__init__.py", note).commit("Note the place");
    for (parallel, checkouts) in [("--parallel=1", 1), ("--parallel=3", 3)] {
        assert_blames(&project.write("../runs", "").why(&["--no-cache", parallel]), &culprit);
        assert_eq!(
            project.sh("tail -n +2 ../runs | tr -d x | sort -u | wc -l").trim(),
            checkouts.to_string()
        );
    }
}
