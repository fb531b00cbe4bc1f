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
        let mut why = project.why_command(&["--budget=0.001", "-o", "why.json"], &UNITTEST);
        Ran::of(why.env("GITHUB_RUN_ID", calls.len().to_string())).succeeded();
        let answer: serde_json::Value = serde_json::from_str(&project.read("why.json")).unwrap();
        calls.push(answer["failures"][0].clone());
        open.push(calls[calls.len() - 1]["commits"].as_array().unwrap().len());
        // The recording, and one experiment.
        assert!(calls.len() < 30 && project.marks() <= 2 * calls.len(), "{calls:#?}");
    }
    assert_notes(&calls[0], "unconfirmed", "The same command goes on from there");
    assert!(calls.iter().any(|it| it["notes"].to_string().contains("left in question")));
    assert!(open.contains(&1), "{open:?}");
    assert_blames(&calls[calls.len() - 1], &culprit);
}

#[test]
fn verdicts_are_remembered_while_the_circumstances_last() {
    let (project, culprit) = counting_shop();
    let runs_of = |options: &[&str], variable: &str| {
        let (before, options) = (project.marks(), [options, &["--experiments=0"]].concat());
        assert_blames(
            &only_cause(project.why_command(&options, &UNITTEST).env("MODE", variable)),
            &culprit,
        );
        project.marks() - before
    };
    let first = runs_of(&[], "a");
    // The recording, three runs of today's tree, and two on each side of the culprit.
    assert!(runs_of(&[], "a") == 8 && first > 10);
    assert_eq!([runs_of(&["--no-cache"], "a"), runs_of(&[], "b")], [first; 2]);
}

#[test]
fn a_remembered_verdict_that_no_longer_holds_is_dropped() {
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
            project.sh("tail -n +2 ../runs | sort -u | wc -l").trim(),
            checkouts.to_string()
        );
    }
}
