//! Failures that come by chance, and those that come by time.

use crate::project::*;

const CHECK: [&str; 2] = ["sh", "check.sh"];

/// The check fails whenever this holds of `$run`, its number from 0.
fn check_that_fails(project: &Project, condition: &str) -> String {
    let count = r#"run=$(wc -c < ~/runs); printf x >> ~/runs"#;
    project.write("rule", condition);
    project
        .write("check.sh", format!("{count}\n[ $(($(cat rule))) = 0 ]\n"))
        .commit("Change the rule")
}

fn project_where(first: &str, then: &str) -> (Project, String) {
    let project = Project::on("3.12");
    project.with_marks().git(&["init", "-q"]);
    check_that_fails(&project, first);
    let culprit = check_that_fails(project.chores(6), then);
    project.chores(9);
    (project, culprit)
}

#[test]
fn a_regression_that_fails_a_third_of_the_time_is_confirmed_with_a_confidence() {
    let (project, culprit) = project_where("0", "run % 3 == 0");
    let cause = only_cause(&mut project.why_command(&["--confidence=0.95"], &CHECK));
    assert_blames(&cause, &culprit);
    assert!((0.95..0.99).contains(&cause["confidence"].as_f64().unwrap()), "{cause:#}");
    assert!((0.25..0.45).contains(&cause["failure_rate"].as_f64().unwrap()), "{cause:#}");
    project.write("../runs", "x").assert_bisection_misses("sh check.sh", &culprit);
    project.etio(&["why", "--confidence=99", "--", "true"]).says(2, "such as 0.99");
}

#[test]
fn a_flaky_regression_that_first_seems_steady_is_confirmed() {
    let (project, culprit) = project_where("0", "run < 5 || run % 3 == 0");
    let cause = only_cause(&mut project.why_command(&[], &CHECK));
    assert_blames(&cause, &culprit);
    assert!(cause["confidence"].as_f64().unwrap() >= 0.99);
}

#[test]
fn a_commit_that_makes_a_flaky_test_flakier_is_confirmed() {
    let (project, culprit) = project_where("run % 11 == 10", "run % 5 != 4");
    assert_blames(&only_cause(&mut project.why_command(&[], &CHECK)), &culprit);
}

#[test]
fn a_test_that_was_always_flaky_has_no_culprit() {
    let (project, _) = project_where("run % 3 == 0", "0 == run % 3");
    let cause = only_cause(&mut project.why_command(&[], &CHECK));
    assert_notes(&cause, "flaky", "no commit was found that made it flaky");
    assert!(cause["culprit"].is_null() && cause["confidence"].is_null());
}

#[test]
fn a_failure_that_never_comes_back_is_not_searched_for() {
    let (project, _) = project_where("0", "run == 0");
    let cause = only_cause(&mut project.why_command(&[], &CHECK));
    let verdict = if is_second_tier() { "unconfirmed" } else { "flaky" };
    assert_notes(&cause, verdict, "in none of 30 runs in the sandbox");
    assert_eq!(cause["search_runs"], 0);
}

#[test]
fn a_slowdown_past_the_limit_is_a_regression() {
    let project = Project::shop();
    let slow = |seconds| {
        format!(
            "import time\ndef total(prices):\n    time.sleep({seconds} * len(prices))\n    return sum(prices)\n"
        )
    };
    project.write("shop/cart.py", slow(0.01)).commit("Wait a little");
    let culprit = project.write("shop/cart.py", slow(2.0)).commit("Wait longer");
    assert_blames(&project.chores(1).why(&["--timeout=2", "--reruns=0"]), &culprit);
}

#[test]
fn one_lucky_pass_at_any_point_neither_misleads_nor_stops_the_search() {
    for lucky in [2, 6, 9, 11, 13] {
        let project = Project::on("3.12");
        project.with_marks().git(&["init", "-qb", "main"]);
        check_that_fails(&project, "0");
        project.git(&["checkout", "-qb", "topic"]);
        let culprit = check_that_fails(&project, &format!("run != {lucky}"));
        project.git(&["checkout", "-q", "main"]);
        project.merge("topic", "Merge");
        assert_blames(&only_cause(&mut project.why_command(&["--budget=1h"], &CHECK)), &culprit);
    }
}
