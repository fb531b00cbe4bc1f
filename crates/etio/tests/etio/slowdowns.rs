//! `etio why --slower`. The slowdowns here are so large that no load can hide them, and no test asserts
//! a time. The rules for smaller ones are tested on synthetic samples, in `etio-why`.

use serde_json::{Value, json};

use crate::project::*;

const CATALOG: &str = "\
def lookup(prices, name):
    return prices[name]


def load(names):
    prices = dict.fromkeys(names, 1)
    return [lookup(prices, name) for name in names]
";

const CATALOG_TESTS: &str = "\
import unittest
from shop import catalog

class Catalog(unittest.TestCase):
    def test_load(self):
        self.assertEqual(len(catalog.load(range(600))), 600)
";

/// Quadratic, and with no comprehension, whose frame differs between versions of Python.
const SLOW_LOAD: &str = "\
    for name in names:
        for other in names:
            lookup(prices, other)
    return [";

fn cause_of(answer: &Value) -> &Value {
    assert_eq!(answer["timing"]["verdict"], "slower", "{answer:#}");
    &answer["failures"][0]
}

#[test]
fn a_slowdown_in_a_merged_branch_is_followed_to_its_hunk_and_its_calls() {
    let project = Project::shop();
    let good = project.write("shop/catalog.py", CATALOG).commit("Add a catalog");
    project.chores(1).git(&["checkout", "-qb", "checks"]);
    project.replace("shop/catalog.py", "return [", SLOW_LOAD).write("shop/a.py", "");
    let culprit = project.commit("Check all prices");
    project.chores(1).git(&["checkout", "-q", "main"]);
    let merge = project.merge("checks", "Merge the checks");
    project.write("tests/test_catalog.py", CATALOG_TESTS);

    let events = project.events(&["--slower", "--good", &good, "--test=test_load"], &UNITTEST);
    let answer = &events.last().unwrap()["result"];
    let cause = cause_of(answer);
    assert_blames(cause, &culprit);
    assert_eq!(cause["culprit"]["landed_as"], merge);
    assert_eq!(hunks(cause), ["shop/catalog.py:7"]);
    assert_eq!(cause["slowdown"]["unit"], "seconds");
    let growth = &cause["slowdown"]["step"]["calls"][0];
    assert_eq!((&growth["was"], &growth["is"]), (&json!(600), &json!(360_600)));
    assert!(events.iter().any(|it| it["event"] == "confirmed" && it["commit"] == culprit));

    project.write("../why.json", answer.to_string());
    let page = project.etio(&["report", "../why.json", "--format=markdown"]).succeeded();
    assert!(!page.contains("Slower: from"), "{page}");
    assert!(page.contains("Slowed down by") && page.contains("360,600 times"), "{page}");
}

fn script_project() -> (Project, String) {
    let project = Project::on("3.12");
    project.git(&["init", "-qb", "main"]);
    let good =
        project.write("tests/run.sh", ". ./work.sh\n").write("work.sh", ":\n").commit("Open");
    (project, good)
}

#[test]
fn any_command_that_only_waits_longer_is_slower() {
    let (project, good) = script_project();
    project.write("work.sh", "(\n").commit("Break it");
    project.write("work.sh", "true\n").commit("Fix it");
    project.write("work.sh", "sleep 0.3\n");
    let words = ["why", "--slower", "--good", &good, "--", "sh", "tests/run.sh"];
    let text = project.etio(&words).succeeded();
    assert!(text.contains("Slowed down by your uncommitted changes"), "{text}");
    assert!(text.contains("+ sleep 0.3"), "{text}");
}

#[test]
fn any_command_whose_test_does_more_work_is_not_slower() {
    let (project, good) = script_project();
    project.write("bench.sh", "sleep 0.05\n. tests/run.sh\n").commit("Add a benchmark");
    project.write("tests/run.sh", "sleep 0.05\n. ./work.sh\n").commit("Test more");
    // A false alarm then takes luck of one in a million.
    let options = ["--slower", "--good", &good, "--confidence=0.999999"];
    let answer = Ran::of(&mut project.why_command(&options, &["sh", "bench.sh"])).json();
    assert_eq!(answer["failures"], json!([]), "{answer:#}");
}

#[test]
fn any_command_needs_a_revision_and_a_pass_on_both_sides() {
    let (project, good) = script_project();
    let why =
        |options: &[&str]| Ran::of(&mut project.why_command(options, &["sh", "tests/run.sh"]));
    why(&["--slower"]).says(2, "--slower needs a revision");
    why(&["--slower", "--good", &good, "--dependencies"]).says(2, "does not work with --slower");
    let broken = project.write("work.sh", "false\n").commit("Break it");
    why(&["--slower", "--good", &good]).says(1, "in the working tree the command fails");
    project.write("work.sh", "true\n");
    why(&["--slower", "--good", &broken])
        .says(1, "with the working tree's tests, the command fails");
}

#[test]
fn a_script_is_timed_without_the_probe() {
    let project = Project::shop();
    let script = "import sys\nfrom shop import cart\n\
                  if 'etio_probe' in sys.modules and cart.total([1, 2, 3]) != 6:\n    \
                  import time\n    time.sleep(0.2)\n";
    let good = project.write("bench.py", script).commit("Add a benchmark");
    project.break_cart();
    let options = ["--slower", "--good", &good, "--confidence=0.9999"];
    let answer = Ran::of(&mut project.why_command(&options, &["python", "bench.py"])).json();
    assert_eq!(answer["failures"], json!([]), "{answer:#}");
}

/// The working tree is far quicker in these tests, so that no load can make it seem slower.
#[test]
fn nothing_is_slower_only_if_both_sides_ran_their_own_code_and_packages() {
    let (project, _) = script_project();
    project.write("requirements.txt", "attrs==23.1.0\n").write("pause", "0.3\n");
    let good = project.write("work.sh", "sleep $(cat pause)\n").commit("Wait");
    let assert_verdict = |verdict: &str, warning: &str| {
        let options = ["--slower", "--good", &good];
        let answer = Ran::of(&mut project.why_command(&options, &["sh", "tests/run.sh"])).json();
        assert_eq!(answer["timing"]["verdict"], verdict, "{answer:#}");
        assert!(answer["warnings"].to_string().contains(warning), "{answer:#}");
    };
    project.write("pause", "0\n");
    assert_verdict("same", "[]");
    project.write("requirements.txt", "attrs==23.2.0\n");
    assert_verdict("unsure", "--setup 'pip install -r requirements.txt'");
    project.git(&["checkout", "requirements.txt"]);
    project.write("tool/cli.py", "print()\n").commit("Add a tool");
    assert_verdict("unsure", "an installed copy");
}

#[test]
fn a_slowdown_that_was_fixed_gives_way_to_the_one_that_stayed() {
    let (project, _) = script_project();
    project.write("a.sh", ":\n").write("b.sh", ":\n");
    let good = project.write("work.sh", ". ./a.sh\n. ./b.sh\n").commit("Split the work");
    let fixed = project.write("a.sh", "sleep 0.2\n").commit("Wait in a");
    let culprit = project.write("b.sh", "sleep 0.2\n").commit("Wait in b");
    project.write("a.sh", "true\n").commit("Wait no more in a");

    let events = project.events(&["--slower", "--good", &good], &["sh", "tests/run.sh"]);
    assert_blames(cause_of(&events.last().unwrap()["result"]), &culprit);
    assert!(!events.iter().any(|it| it["event"] == "confirmed" && it["commit"] == fixed));
}

#[test]
fn a_commit_whose_code_no_longer_runs_is_not_blamed() {
    let (project, _) = script_project();
    project.write("a.sh", ":\n").write("b.sh", ":\n");
    let good = project.write("work.sh", ". ./a.sh\n. ./b.sh\n").commit("Split the work");
    let unused = project.write("a.sh", "sleep 0.2\n").commit("Wait in a");
    project.write("b.sh", "sleep 0.2\n").commit("Wait in b");
    project.write("work.sh", ". ./b.sh\n").commit("Do without a");
    project.write("a.sh", "sleep 0.20\n").commit("Tidy a");

    let events = project.events(&["--slower", "--good", &good], &["sh", "tests/run.sh"]);
    cause_of(&events.last().unwrap()["result"]);
    assert!(!events.iter().any(|it| it["event"] == "confirmed" && it["commit"] == unused));
}

/// With warm caches the working tree is far quicker, so that no load can make it seem slower.
#[test]
fn files_that_both_sides_get_from_the_working_tree_prove_nothing() {
    let (project, _) = script_project();
    let work = |key: &str, pause: &str| {
        format!(
            "[ -e state/{key} ] || {{ sleep 0.6; : > state/{key}; }}\nsleep {pause}\n\
             [ -e table ] || echo 1 > table\ncat table\npython plugin.py\n"
        )
    };
    project.write(".gitignore", "state\ntable\n").write("state/old", "").write("table", "1\n");
    let good = project.write("work.sh", work("old", "0.2")).commit("Keep a cache");
    project.write("work.sh", work("new", "0")).commit("Wait no more");
    project.write("plugin.py", "");
    let options = ["--slower", "--good", &good, "--confidence=0.999"];
    let answer = Ran::of(&mut project.why_command(&options, &["sh", "tests/run.sh"])).json();
    assert_eq!(answer["timing"]["verdict"], "unsure", "{answer:#}");
    for words in
        ["ignored file state/new", "working tree's table", "plugin.py, since git does not track"]
    {
        assert!(answer["warnings"].to_string().contains(words), "{answer:#}");
    }
}

#[test]
fn any_command_is_not_slower_for_a_cache_outside_that_fits_only_the_good_revision() {
    let (project, _) = script_project();
    let work = |key: &str| {
        format!("cat ~/.cache/app/{key} || {{ sleep 0.3; echo done > ~/.cache/app/{key}; }}\n")
    };
    project.write("../.cache/app/old", "done\n");
    let good = project.write("work.sh", work("old")).commit("Keep a cache");
    project.write("work.sh", work("new")).commit("Give it another name");
    let options = ["--slower", "--good", &good, "--confidence=0.999"];
    let answer = Ran::of(&mut project.why_command(&options, &["sh", "tests/run.sh"])).json();
    assert_eq!(answer["timing"]["verdict"], "unsure", "{answer:#}");
    assert!(answer["warnings"].to_string().contains(".cache/app/new"), "{answer:#}");
}

#[test]
fn a_longer_loop_is_explained_by_its_lines() {
    let project = Project::shop();
    let code =
        "def load(names):\n    for _ in range(300):\n        found = names\n    return found\n";
    let good = project.write("shop/catalog.py", code).commit("Add a catalog");
    let culprit = project.chores(2).replace("shop/catalog.py", "300", "900_000").commit("Retry");
    project.chores(2).write("tests/test_catalog.py", CATALOG_TESTS);
    let options = ["--slower", "--good", &good, "--test=test_load"];
    let answer = Ran::of(&mut project.why_command(&options, &UNITTEST)).json();
    let cause = cause_of(&answer);
    assert_blames(cause, &culprit);
    let growth = json!({
        "function": "load", "file": "shop/catalog.py", "line": 2, "was": 602, "is": 1_800_002
    });
    assert_eq!(cause["slowdown"]["step"]["lines"], json!([growth]));
    assert_eq!(cause["slowdown"]["step"]["calls"], json!([]));
}

const WAITING_TESTS: &str = "\
import unittest
from shop import waits

class Waits(unittest.TestCase):
    def test_first(self):
        waits.connect()

    def test_second(self):
        waits.connect()
        waits.ask()
";

fn waiting_project(connect: &str, ask: &str) -> (Project, String) {
    let project = Project::on("3.12");
    project.git(&["init", "-qb", "main"]);
    let waits = format!(
        "import functools\nfrom time import sleep\n\n@functools.cache\ndef connect():\n    \
         {connect}\n\ndef ask():\n    {ask}\n"
    );
    project.write("shop/__init__.py", "").write("shop/waits.py", waits);
    project.write("tests/__init__.py", "").write("tests/test_waits.py", WAITING_TESTS);
    let good = project.write(".gitignore", "__pycache__\n").commit("Open");
    (project, good)
}

#[test]
fn a_test_that_now_runs_into_the_time_limit_is_not_cleared() {
    let (project, good) = waiting_project("sleep(0.2)", "pass");
    project.replace("shop/waits.py", "sleep(0.2)", "return");
    project.replace("shop/waits.py", "pass", "raise TimeoutError");
    let options = ["--slower", "--good", &good];
    let answer = Ran::of(&mut project.why_command(&options, &UNITTEST)).json();
    assert_ne!(answer["timing"]["verdict"], "same", "{answer:#}");
    assert!(answer["timing"]["unsure"].to_string().contains("test_second"), "{answer:#}");
}

#[test]
fn a_shared_cost_that_a_test_pays_alone_does_not_hide_its_slowdown() {
    let (project, good) = waiting_project("sleep(0.4)", "pass");
    project.replace("shop/waits.py", "pass", "sleep(0.015)");
    let options = ["--slower", "--good", &good, "--max-causes=0"];
    let answer = Ran::of(&mut project.why_command(&options, &UNITTEST)).json();
    assert_ne!(answer["timing"]["verdict"], "same", "{answer:#}");
}
