//! Finding the commit and the hunks, in histories of many shapes.

use std::path::Path;

use serde_json::json;

use crate::project::*;

const CART: &str = "shop/cart.py";

#[test]
fn the_bundled_example_reads_as_the_manual_shows() {
    let project = Project::on("3.11");
    let mut text = project.etio(&["demo", "headers"]).succeeded();
    project.etio(&["demo", "headers"]).says(2, "headers already exists");
    for (revision, in_manual) in [("cache~", "70130a3"), ("main~2", "bb62ad1")] {
        text = text.replace(
            &project.git(&["-C", "headers", "rev-parse", "--short=7", revision]),
            in_manual,
        );
    }
    text = text.replace(env!("CARGO_TARGET_TMPDIR"), "~/.cache");
    insta::assert_snapshot!(text);
    let manual = std::fs::read_to_string(Path::new(WORKSPACE).join("docs/install.md")).unwrap();
    assert!(manual.contains(text.split("\n        ").next().unwrap()));
}

#[test]
fn coverage_leads_straight_to_the_culprit() {
    let project = Project::shop();
    project.chores(10).replace(
        CART,
        "def total",
        "def count(prices):\n    return len(prices)\n\ndef total",
    );
    project.commit("Count");
    project.chores(10).replace(CART, "len(prices)", "len(list(prices))");
    let culprit = project.replace(CART, "sum(prices)", "sum(prices[:2])").commit("Hurry (#7)");
    project.chores(10).replace(CART, "def count", "import os\n\ndef count").commit("Import");
    project.chores(10);

    let cause = only_cause(&mut project.why_command(&[], &PYTEST));
    assert_blames(&cause, &culprit);
    assert_eq!(cause["tests"], json!(["tests/test_cart.py::Cart::test_three"]));
    assert_eq!(cause["culprit"]["landed_as"], culprit);
    assert_eq!(cause["culprit"]["pull_request"], 7);
    assert_eq!(cause["culprit"]["mends_today"], true);
    assert_eq!(hunks(&cause), ["shop/cart.py:5"]);
    assert_eq!(cause["culprit"]["hunks"][0]["function"], "total");
    assert_eq!(cause["culprit"]["hunks"][0]["today"]["line"], 7);
    assert_eq!(cause["suspects"][0]["function"], "total");
    assert_eq!(cause["commits"][0]["commit"], culprit);
    assert_eq!(cause["search_runs"], 2);
}

#[test]
fn a_data_file_is_found_though_the_weights_mislead() {
    let project = Project::shop();
    project.write(
        CART,
        "def total(prices):\n    return sum(prices[:int(open('shop/most').read())])\n",
    );
    project.write("shop/most", "9\n").commit("Limit");
    let culprit = project.chores(5).write("shop/most", "2\n").commit("Lower the limit");
    project.chores(5).replace(CART, "sum(", "0 + sum(").commit("Decoy");
    let cause = project.why(&[]);
    assert_blames(&cause, &culprit);
    assert_eq!(hunks(&cause), ["shop/most:1"]);
}

#[test]
fn a_deleted_line_is_followed_through_a_move() {
    let project = Project::shop();
    let code = "def total(prices):\n    result = sum(prices[:2])\n    result += sum(prices[2:])\n    return result\n";
    project.write("shop/sums.py", code).write(CART, "from .sums import total\n").commit("Split");
    let culprit =
        project.replace("shop/sums.py", "    result += sum(prices[2:])\n", "").commit("Tidy");
    project.chores(3).git(&["mv", "shop/sums.py", "shop/totals.py"]);
    project.replace(CART, "sums", "totals").commit("Move");
    let cause = project.why(&[]);
    assert_blames(&cause, &culprit);
    assert_eq!(hunks(&cause), ["shop/sums.py:3"]);
    assert_eq!(cause["culprit"]["hunks"][0]["today"]["file"], "shop/totals.py");
    assert_eq!(cause["culprit"]["mends_today"], true);
}

#[test]
fn hunks_that_only_fix_the_test_together_are_all_named() {
    let project = Project::shop();
    let code = "def total(prices):\n    a = prices[:9]\n    pass\n    b = 1\n    pass\n    return sum(a[:9])\n";
    project.write(CART, code).commit("Steps");
    project
        .write(CART, code.replace(":9", ":2").replace("b = 1", "b = 2"))
        .write("shop/new.py", "");
    project.commit("Limit twice");
    assert_eq!(hunks(&project.why(&[])), ["shop/cart.py:2", "shop/cart.py:6"]);
}

#[test]
fn bisection_continues_into_nested_merges() {
    let project = Project::shop();
    project.git(&["checkout", "-qb", "outer"]);
    project.chores(2).git(&["checkout", "-qb", "inner"]);
    let culprit = project.chores(1).break_cart();
    project.chores(1).git(&["checkout", "-q", "outer"]);
    project.merge("inner", "Merge pull request #5 from inner");
    project.git(&["checkout", "-q", "main"]);
    project.write("shop/main.py", "").commit("Meanwhile");
    let landed = project.merge("outer", "Merge pull request #6 from outer");
    project.chores(2);
    let cause = project.why(&[]);
    assert_blames(&cause, &culprit);
    assert_eq!(cause["culprit"]["landed_as"], landed);
    assert_eq!(cause["culprit"]["pull_request"], 5);
    assert_eq!(
        (&cause["commits"][0]["commit"], &cause["commits"][0]["landed_as"]),
        (&json!(culprit), &json!(landed))
    );
}

#[test]
fn two_good_branches_that_fail_together_blame_the_merge() {
    let project = Project::shop();
    project.write("shop/limit.py", "MOST = 9\n").commit("Limit");
    project.git(&["checkout", "-qb", "side"]);
    project.write("shop/limit.py", "MOST = 2\n").commit("Lower the unused limit");
    project.git(&["checkout", "-q", "main"]);
    project
        .write(CART, format!("from .limit import MOST\n{}", BAD.replace('2', "MOST")))
        .commit("Use it");
    let merge = project.merge("side", "Merge side");
    let cause = project.why(&[]);
    assert_blames(&cause, &merge);
    assert_eq!(hunks(&cause), ["shop/limit.py:1"]);
}

#[test]
fn a_test_newer_than_its_feature_and_its_bug_finds_the_window_between() {
    let project = Project::shop();
    project.git(&["rm", "-rq", "tests", CART]);
    project.commit("Empty");
    project.chores(15).write(CART, GOOD).commit("Add up");
    let culprit = project.chores(2).break_cart();
    project.chores(6).write("tests/__init__.py", "").write("tests/test_cart.py", TESTS);
    assert_blames(&project.why(&[]), &culprit);
}

#[test]
fn a_revision_that_cannot_run_is_skipped() {
    let project = Project::shop();
    let culprit = project.break_cart();
    project.chores(1).write(CART, BAD.replace("sum(", "sum((")).commit("Slip");
    project.chores(2).write(CART, BAD).commit("Repair the slip");
    assert_blames(&project.why(&[]), &culprit);
}

#[test]
fn a_revision_that_cannot_run_beside_the_culprit_is_never_blamed() {
    let project = Project::shop();
    let slip = project.write(CART, "def total(").commit("Slip");
    project.break_cart();
    let cause = project.why(&[]);
    assert_notes(&cause, "unconfirmed", "one of 2 commits");
    assert_notes(&cause, "unconfirmed", &slip[..7]);
    assert!(cause["culprit"].is_null());
}

#[test]
fn another_failure_at_the_culprit_is_mentioned() {
    let project = Project::shop();
    let culprit = project.replace(CART, "sum(prices)", "prices and 1 / 0 or 0").commit("Divide");
    project.chores(1).break_cart();
    let cause = project.why(&[]);
    assert_blames(&cause, &culprit);
    assert_eq!(cause["culprit"]["other_failure"]["kind"], "ZeroDivisionError");
    let text = project.etio(&[&["why", "--"][..], &UNITTEST].concat()).succeeded();
    assert!(text.contains("fails in another way: ZeroDivisionError"), "{text}");
}

#[test]
fn failures_are_sorted_by_their_culprits() {
    let project = Project::shop();
    project.write(
        "shop/tax.py",
        "def rate(kind):\n    low = 7\n    pass\n    high = 19\n    return locals()[kind]\n",
    );
    let tests = "from shop.tax import rate\ndef test_low(): assert rate('low') == 7\n\
                 def test_high(): assert rate('high') == 19\n";
    project.write("tests/test_tax.py", tests).commit("Tax");
    project.write(CART, BAD);
    let first = project.replace("shop/tax.py", "7", "8").commit("Two at once");
    let second = project.chores(2).replace("shop/tax.py", "19", "20").commit("High");

    let answer = Ran::of(&mut project.why_command(&[], &PYTEST)).json();
    let causes = answer["failures"].as_array().unwrap();
    let tests_of = |commit: &str| {
        let cause = causes.iter().find(|cause| cause["culprit"]["commit"] == commit);
        cause.map(|cause| cause["tests"].as_array().unwrap().len())
    };
    assert_eq!(
        (causes.len(), tests_of(&first), tests_of(&second)),
        (2, Some(2), Some(1)),
        "{answer:#}"
    );
    assert_blames(&only_cause(&mut project.why_command(&["--test", "*_high"], &PYTEST)), &second);
}

#[test]
fn a_break_in_test_data_is_found_with_each_revisions_own_tests() {
    let project = Project::shop();
    project.replace("tests/test_cart.py", ", 6)", ", int(open('tests/sum').read()))");
    project.write("tests/sum", "6").commit("Read the sum");
    let culprit = project.chores(2).write("tests/sum", "7").commit("Change the sum");
    let cause = project.chores(2).why(&[]);
    assert_blames(&cause, &culprit);
    assert_eq!(hunks(&cause), ["tests/sum:1"]);
}

#[test]
fn a_test_that_was_fixed_and_broken_again_blames_the_last_break() {
    let project = Project::shop();
    project.write(
        CART,
        "def total(prices):\n    return sum(prices[:int(open('shop/most').read())])\n",
    );
    project.write("shop/most", "2").commit("Break");
    project.write("shop/most", "9").commit("Repair");
    let culprit = project.chores(4).write("shop/most", "2").commit("Break again");
    assert_blames(&project.why(&[]), &culprit);
}

#[test]
fn newer_imports_of_the_test_file_do_not_hide_older_revisions() {
    let project = Project::shop();
    let culprit = project.chores(1).break_cart();
    project.write("shop/tax.py", "RATE = 7\n").write(CART, format!("{BAD}count = len\n"));
    let imports = "import unittest\nfrom shop.tax import RATE\nfrom shop.cart import count";
    project.replace("tests/test_cart.py", "import unittest", imports).commit("More");
    for runner in [UNITTEST, PYTEST] {
        assert_blames(&only_cause(&mut project.why_command(&[], &runner)), &culprit);
    }
    project.replace("tests/test_cart.py", ", 6)", ", 3 + count('abc'))");
    assert_notes(&project.why(&[]), "confirmed", "each ran with its own");
    project.replace("tests/test_cart.py", "test_three", "test_new").replace(
        "tests/test_cart.py",
        "test_empty",
        "test_none",
    );
    assert_notes(&project.why(&[]), "unconfirmed", "there is no shop.cart.count yet");
}

#[test]
fn a_commit_that_only_adds_a_case_is_not_blamed() {
    let project = Project::shop();
    let documented = |code: &str, examples| {
        code.replace("    return", &format!("    \'\'\'\n{examples}    \'\'\'\n    return"))
    };
    let (old, new) = ("    >>> total([1])\n    1\n", "    >>> total([1, 1, 1])\n    3\n");
    project
        .write(CART, documented(GOOD, old))
        .write("shop/cases.py", "ALL = [([1], 1)]\n")
        .commit("Document");
    let culprit = project.write(CART, documented(BAD, old)).commit("Hurry");
    project.write(CART, documented(BAD, new)).write("shop/cases.py", "ALL = [([1, 1, 1], 3)]\n");
    let test = "import pytest\nfrom shop import cart, cases\n@pytest.mark.parametrize('case', cases.ALL)\n\
                def test_case(case): assert cart.total(case[0]) == case[1]\n";
    project.write("tests/test_cases.py", test).commit("Add what the report says");
    assert_blames(
        &only_cause(&mut project.why_command(&[], &["pytest", "--doctest-modules", "shop"])),
        &culprit,
    );
    let cause = only_cause(&mut project.why_command(&[], &["pytest", "tests/test_cases.py"]));
    assert_notes(&cause, "unconfirmed", "other parameters");
    assert_eq!(cause["runs_since"]["commit"], project.head());
}

#[test]
fn a_line_that_was_edited_again_is_found_within_the_rewrite() {
    let project = Project::shop();
    project.break_cart();
    let rewritten =
        "def total(prices, scale=1):\n    assert scale\n    return sum(prices[:2]) * scale\n";
    project.write(CART, rewritten).commit("Scale");
    assert_eq!(project.why(&[])["culprit"]["hunks"][0]["today"]["line"], 3);
}
