//! Ranking from a command or from a stored file.

use serde_json::Value;

use crate::project::*;

/// Written by the first release. Every later one must read it.
const VERSION_1: &[u8] = include_bytes!("../stored/version-1.runs");

fn with_runs(content: &[u8]) -> Project {
    let project = Project::on("3.12");
    project.write("runs", content);
    project
}

#[test]
fn a_version_1_file_gives_its_ranking_and_its_source() {
    let text =
        with_runs(VERSION_1).etio(&["locate", "runs", "--ranker=ochiai", "--top=4"]).succeeded();
    insta::assert_snapshot!(text);
}

#[test]
fn a_stored_file_ranks_as_the_command_does() {
    let project = Project::shop();
    project.break_cart();
    assert!(
        project
            .record(&["--experiments=120"], &UNITTEST)
            .1
            .out
            .contains("2 tests in ../runs: 1 passed, 1 failed")
    );
    let stored = project.etio(&["locate", "../runs", "--format=json"]).json();
    assert_eq!(
        stored,
        project.etio(&[&["--format=json", "locate", "--"][..], &UNITTEST].concat()).json()
    );
    assert_eq!((&stored["schema"], &stored["kind"]), (&Value::from(1), &Value::from("locate")));
    assert!(stored["suspects"].as_array().unwrap().iter().all(|s| s["file"] == "shop/cart.py"));
    let with_tests =
        project.etio(&["locate", "../runs", "--include-tests", "--format=json"]).json();
    assert_eq!(with_tests["suspects"][0]["function"], "Cart.test_three");
}

#[test]
fn tables_have_a_suspect_on_each_line() {
    let project = with_runs(VERSION_1);
    let csv = project.etio(&["locate", "runs", "--format=csv", "--top=2"]).succeeded();
    assert!(csv.starts_with(
        "rank,function,file,line,score,evidence\n1,parse_line,httphead/headers.py,15,"
    ));
    assert_eq!(csv.lines().count(), 3);
    let line = project.etio(&["locate", "runs", "--format=jsonl", "--top=1"]).json();
    assert_eq!(line["function"], "parse_line");
}

#[test]
fn a_cut_off_file_gives_what_it_has() {
    let cut = with_runs(&VERSION_1[..VERSION_1.len() - 100]).etio(&["locate", "runs"]);
    assert!(cut.says(3, "runs is cut off after").out.contains("parse_line"));
    with_runs(&VERSION_1[..100]).etio(&["locate", "runs"]).says(1, "cut off before its first test");
    with_runs(b"").etio(&["locate", "runs"]).says(1, "cannot read runs");
    with_runs(b"text").etio(&["locate", "runs"]).says(1, "not a runs file");
}

#[test]
fn a_pattern_that_matches_nothing_gets_the_nearest_test() {
    let project = with_runs(VERSION_1);
    project
        .etio(&["locate", "runs", "--test", "test_tags_difer_by_case"])
        .says(1, "`test_tags_differ_by_case`");
    project.etio(&["locate", "runs", "--test", "folded"]).says(0, "no failing one");
}

#[test]
fn a_coarse_ranking_can_be_narrowed() {
    let project = with_runs(VERSION_1);
    let first = |options: &[&str]| {
        let found = project.etio(&[&["locate", "runs", "--format=json"], options].concat()).json();
        found["suspects"][0]["function"].clone()
    };
    assert_eq!(first(&["--level=file"]), "httphead/headers.py");
    assert_eq!(first(&["--level=class", "--within=Headers"]), "Headers");
    project.etio(&["locate", "runs", "--within=nowhere"]).says(1, "ran nothing within `nowhere`");
}

#[test]
fn rankers_are_scored_against_known_faults() {
    let project = with_runs(VERSION_1);
    let bugs =
        "Runs;Project;Faults\nruns;a;httphead/headers.py:15\nruns;b;gone.py:1\nlost;b;x.py:1\n";
    let eval = |options: &[&str]| {
        project.etio(&[&["eval", "locate", "--truth=bugs.csv"], options].concat())
    };
    project.write("bugs.csv", bugs);
    let table = eval(&["--format=csv", "--ranker=ochiai"]).says(3, "lost is left out").out;
    assert_eq!(table.lines().nth(1), Some("bugs,ochiai,2,1,0.5,0.5,0.5,1.0"));
    assert!(table.contains("ties by size") && table.contains("ties at random"));

    project.write(
        "bugs.csv",
        "runs,project,faults\nruns,a,httphead/headers.py:37\nruns,b,httphead/headers.py:37\n",
    );
    eval(&["--fit", "--save-model=own.json"]).succeeded();
    let rank = |options: &[&str]| {
        let found = project.etio(&[&["locate", "runs", "--format=json"], options].concat()).json();
        found["suspects"]
            .as_array()
            .unwrap()
            .iter()
            .position(|it| it["function"] == "Headers.__init__")
    };
    assert!(rank(&["--model=own.json"]) < rank(&[]));
    project.write("bugs.csv", "runs,faults\nruns,headers.py\n");
    eval(&[]).says(1, "line 2: `faults` must list");
}

#[test]
fn a_recording_knows_when_each_function_last_changed() {
    let project = Project::shop();
    let commit_on = |day: u32, path: &str, source: &str| {
        project.write(path, source).git(&["add", "-A"]);
        let date = format!("2020-01-{day:02}T12:00:00Z");
        let mut commit = project.command("git");
        Ran::of(commit.args(["commit", "-qm", "Change"]).env("GIT_COMMITTER_DATE", date))
            .succeeded();
    };
    let source = "def old():\n    return 1\n\ndef newer():\n    return 2\n\ndef edited():\n    return 3\n\n\
                  def total(prices):\n    return old() + newer() + edited() + 9\n";
    commit_on(1, "shop/cart.py", source);
    let source = source.replace("return 2", "return 4");
    commit_on(21, "shop/cart.py", &source);
    // Lines that only move, that get other endings, or whose file is renamed have not changed.
    let source = format!("import os\n\n{source}");
    project.git(&["mv", "shop/cart.py", "shop/basket.py"]);
    project.replace("tests/test_cart.py", "import cart", "import basket as cart");
    commit_on(31, "shop/basket.py", &source);
    project.write("shop/basket.py", source.replace("return 3", "return 5").replace('\n', "\r\n"));

    let (runs, _) = project.record(&[], &UNITTEST);
    let age = |name| runs.functions.iter().find(|it| it.name == name).unwrap().age_days;
    assert_eq!(["old", "newer", "edited"].map(age), [Some(30), Some(10), Some(0)]);
}

#[test]
fn a_mutant_that_lets_the_test_get_further_is_evidence() {
    let project = Project::shop();
    let source =
        "def total(prices):\n    if len(prices) > 2:\n        return 0\n    return sum(prices)\n";
    let test = "import unittest\nfrom shop.cart import total\nclass T(unittest.TestCase):\n  def test(self):\n    \
                self.assertEqual(total([1, 2, 3]), 6)\n    self.assertEqual(total([]), None)\n";
    project.write("shop/cart.py", source).write("tests/test_cart.py", test).commit("Limit");
    let text = project.etio(&[&["locate", "--"][..], &UNITTEST].concat()).succeeded();
    assert!(text.contains("for false at line 2 lets the test continue"), "{text}");
}
