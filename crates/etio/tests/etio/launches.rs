//! How often `etio why` starts the tests, and side by side or not.

use serde_json::Value;

use crate::project::*;

const FUNCTIONS: [&str; 3] = ["total", "count", "largest"];

fn cart([total, count, largest]: [&str; 3]) -> String {
    let function = |(name, body)| format!("def {name}(prices):\n    return {body}\n");
    let functions = FUNCTIONS.into_iter().zip([total, count, largest]).map(function);
    Vec::from_iter(functions).join(&"\n".repeat(9))
}

/// Thirty-three commits. The one in the middle has three hunks, of which one breaks a test.
fn simple_case() -> (Project, String) {
    let project = Project::shop();
    project
        .write("shop/cart.py", cart(["sum(prices)", "len(prices)", "max(prices)"]))
        .commit("Add");
    let edit_elsewhere = |count| {
        for _ in 0..count {
            project.write("shop/news.py", format!("LAST = '{}'\n", project.head())).commit("Tell");
        }
    };
    edit_elsewhere(14);
    let rewritten = cart(["sum(prices[:2])", "len(list(prices))", "sorted(prices)[-1]"]);
    let culprit = project.write("shop/cart.py", rewritten).commit("Rewrite");
    edit_elsewhere(16);
    (project, culprit)
}

fn result(events: &[Value]) -> &Value {
    &events[events.len() - 1]["result"]
}

fn purposes(events: &[Value]) -> Vec<&str> {
    events.iter().filter_map(|event| event["purpose"].as_str()).collect()
}

#[test]
fn the_simple_case_takes_ten_launches_and_shows_the_commit_by_the_fourth() {
    let (project, culprit) = simple_case();
    for options in [&[][..], &["--parallel=4"]] {
        let events = project.events(options, &PYTEST);
        let cause = &result(&events)["failures"][0];
        assert_blames(cause, &culprit);
        assert_eq!((hunks(cause).len(), &cause["culprit"]["all_hunks"]), (1, &3.into()));
        assert_eq!(cause["culprit"]["all_lines"], 6);
        assert_eq!(cause["culprit"]["patch"]["still_pass"], 1);
        assert_eq!(cause["culprit"]["divergence"]["after"], "3");

        let shown = events.iter().position(|event| event["event"] == "culprit").unwrap();
        assert_eq!(events[shown]["commit"], culprit);
        assert_eq!(purposes(&events[..shown]), ["record", "rerun", "bisect", "bisect"]);
        assert_eq!(result(&events)["launches"], purposes(&events).len());
        assert!(purposes(&events).len() <= 10, "{:?}", purposes(&events));
    }
}

#[test]
fn an_uncommitted_hunk_takes_six_launches_by_the_tests_own_count() {
    let project = Project::shop();
    project.with_marks().write("tests/__init__.py", MARK).commit("Count");
    let events = project.chores(3).write("shop/cart.py", BAD).events(&[], &PYTEST);
    let cause = &result(&events)["failures"][0];
    assert_eq!(cause["verdict"], "uncommitted");
    assert_eq!(cause["culprit"]["patch"]["still_pass"], 1);
    assert_eq!(cause["culprit"]["divergence"]["after"], "3");
    assert_eq!((project.marks(), &result(&events)["launches"]), (6, &6.into()));
}

#[test]
fn mutants_come_last_and_only_without_a_confirmed_hunk() {
    let project = Project::shop();
    let tests = TESTS.replace("3]), 6)", "3]), 0)");
    let events = project.write("tests/test_cart.py", tests).events(&[], &PYTEST);
    let verdict = events.iter().position(|event| event["event"] == "verdict").unwrap();
    assert!(!purposes(&events[..verdict]).contains(&"mutants"));
    assert!(purposes(&events[verdict..]).contains(&"mutants"));
}

#[test]
fn a_second_cause_is_shown_from_the_runs_of_the_first() {
    let project = Project::shop();
    let tests = "from shop import tax\ndef test_rate():\n    assert tax.rate() == 2\n";
    let tax = |rate| format!("def rate():\n    return {rate}\n");
    project.write("shop/tax.py", tax(2)).write("tests/test_tax.py", tests).commit("Tax");
    let culprits = [project.break_cart(), project.write("shop/tax.py", tax(3)).commit("Raise")];
    let events = project.events(&["--parallel=1"], &PYTEST);
    let causes = result(&events)["failures"].as_array().unwrap();
    causes.iter().zip(&culprits).for_each(|(cause, culprit)| assert_blames(cause, culprit));
    let second = events.iter().skip_while(|event| event["event"] != "verdict");
    let until_shown = Vec::from_iter(second.take_while(|it| it["event"] != "culprit").cloned());
    assert_eq!(purposes(&until_shown), ["reproduce"]);
}

#[test]
fn the_answer_is_the_same_with_any_number_of_workers() {
    let project = Project::shop();
    let add_nothing = |count| {
        for _ in 0..count {
            project.replace("shop/cart.py", "return ", "return 0 + ").commit("Add nothing");
        }
    };
    add_nothing(4);
    let culprit = project.replace("shop/cart.py", "(prices)\n", "(prices[:2])\n").commit("Hurry");
    add_nothing(8);
    let [one, three] = ["--parallel=1", "--parallel=3"].map(|it| project.why(&["--no-cache", it]));
    assert_blames(&one, &culprit);
    assert_eq!(one, three);
}

#[test]
fn runs_are_side_by_side_only_where_the_sandbox_keeps_them_apart() {
    let project = Project::shop();
    // Each checkout has a git directory of its own.
    let tell = "import os\nprint('checkout', os.getcwd(), os.stat('.git/config').st_mtime_ns)\n";
    project.write("tests/__init__.py", tell).commit("Tell the place");
    project.chores(2).break_cart();
    let checkouts = |options: &[&str]| {
        let options = [&["-v", "-j2", "--no-cache"], options].concat();
        let log = Ran::of(&mut project.why_command(&options, &UNITTEST)).err;
        let places = log.lines().filter_map(|line| Some(line.split_once("| checkout")?.1));
        // The first is the user's own tree.
        std::collections::BTreeSet::from_iter(places.skip(1)).len()
    };
    assert_eq!(checkouts(&[]), if is_second_tier() { 1 } else { 2 });
    assert_eq!(checkouts(&["--allow-network"]), 1);
    assert_eq!(checkouts(&["--allow-network", "--parallel=2"]), 2);
}

#[test]
fn a_rerun_loads_no_other_file_of_tests() {
    let project = Project::shop();
    project.with_marks().write("tests/test_other.py", MARK).commit("Count");
    let culprit = project.break_cart();
    // Under unittest, the run that checks the patch finds its tests as the user's own did.
    for (runner, expected) in [(UNITTEST, 2), (PYTEST, 1)] {
        let cause = only_cause(&mut project.write("../runs", "").why_command(&[], &runner));
        assert_blames(&cause, &culprit);
        assert_eq!(project.marks(), expected);
    }
}
