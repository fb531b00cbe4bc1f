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
    let broken = project.write("work.sh", "false\n").commit("Break it");
    why(&["--slower", "--good", &good]).says(1, "today the command fails");
    project.write("work.sh", "true\n");
    why(&["--slower", "--good", &broken]).says(1, "with today's tests, the command fails");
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
