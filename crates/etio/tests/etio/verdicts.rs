//! Each kind of answer, and each kind of failure.

use serde_json::json;

use crate::project::*;

const CART: &str = "shop/cart.py";

#[test]
fn uncommitted_changes_are_the_newest_candidate() {
    let project = Project::shop();
    project.chores(2).write(CART, BAD).write("shop/__init__.py", "# harmless\n");
    let cause = project.why(&[]);
    assert_eq!(cause["verdict"], "uncommitted");
    assert_eq!(hunks(&cause), ["shop/cart.py:2"]);
    assert_eq!([&cause["culprit"]["commit"], &cause["commits"][0]["commit"]], [&json!(null); 2]);
    assert_eq!(cause["search_runs"], 1);
}

#[test]
fn an_untracked_file_counts_as_an_uncommitted_change() {
    let project = Project::shop();
    project.write("shop/cart/__init__.py", BAD);
    let cause = project.why(&[]);
    assert_eq!(cause["verdict"], "uncommitted");
    assert_eq!(hunks(&cause), ["shop/cart/__init__.py:1"]);
}

#[test]
fn harmless_uncommitted_changes_take_no_blame() {
    let project = Project::shop();
    let culprit = project.break_cart();
    project.write(CART, format!("{BAD}# a note\n")).write("notes.txt", "");
    assert_blames(&project.why(&[]), &culprit);
}

#[test]
fn a_test_that_never_passed_names_the_commit_that_wrote_it() {
    let project = Project::shop();
    let writer = project.chores(2).replace("tests/test_cart.py", ", 6)", ", 7)").commit("Expect 7");
    project.chores(2).replace("tests/test_cart.py", "test_empty", "test_nothing").commit("Rename");
    for options in [&[][..], &["--good", "HEAD~5"]] {
        let cause = project.why(options);
        assert_eq!(cause["verdict"], "never-passed", "{cause:#}");
        assert_eq!(cause["test_changed_by"]["commit"], writer);
        assert!(cause["culprit"].is_null());
    }
}

#[test]
fn a_good_revision_bounds_the_search() {
    let project = Project::shop();
    project.chores(3).git(&["tag", "-am", "One", "v1"]);
    let culprit = project.chores(1).break_cart();
    let cause = project.why(&["--good", "v1"]);
    assert_blames(&cause, &culprit);
    assert_eq!(cause["commits"].as_array().unwrap().len(), 2);
    project.etio(&["why", "--good", "v2", "--", "true"]).says(1, "`v2` names no commit");
}

#[test]
fn a_good_revision_that_fails_points_at_the_environment() {
    let project = Project::shop();
    project.write(
        CART,
        "import os\ndef total(prices):\n    return sum(prices[:int(os.environ['MOST'])])\n",
    );
    let good = project.commit("Read the limit");
    let cause =
        only_cause(project.chores(2).why_command(&["--good", &good], &UNITTEST).env("MOST", "2"));
    assert_notes(&cause, "environment", "outside the repository");
}

#[test]
fn a_test_that_was_committed_failing_does_not_point_at_the_environment() {
    let project = Project::shop();
    project.write(CART, "def total(prices):\n    return sum(prices)\ndef half(x):\n    return x\n");
    let test = "\n    def test_half(self):\n        self.assertEqual(cart.half(2), 1)\n";
    project.write("tests/test_cart.py", [TESTS, test].concat());
    let time = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() - 3 * 86_400;
    project.sh(&format!("GIT_COMMITTER_DATE='{time} +0000' git commit -qam 'Add half'"));
    assert_notes(&project.why(&[]), "unconfirmed", "committed failing");
}

#[test]
fn without_confirming_commits_are_only_ranked() {
    let project = Project::shop();
    let culprit = project.break_cart();
    let cause =
        project.chores(3).why(&["--no-confirm", "--setup", "touch $HOME/ran", "--allow-write=.."]);
    assert_eq!(cause["verdict"], "unconfirmed");
    assert_eq!(cause["commits"][0]["commit"], culprit);
    assert_eq!(cause["search_runs"], 0);
    assert!(!project.home.path().join("ran").exists());
}

#[test]
fn a_hang_and_a_crash_have_culprits_too() {
    for (fault, outcome) in
        [("while prices: pass", "timed-out"), ("prices and os.abort()", "crashed")]
    {
        let project = Project::shop();
        let code = format!("import os\ndef total(prices):\n    {fault}\n    return sum(prices)\n");
        let culprit = project.write(CART, code).commit("Fault");
        let cause = project.chores(1).why(&["--timeout=1", "--reruns=0"]);
        assert_blames(&cause, &culprit);
        assert_eq!(cause["failure"]["outcome"], outcome);
        assert_eq!(cause["suspects"][0]["line"], 3);
    }
}

#[test]
fn a_test_file_that_does_not_load_has_a_culprit() {
    let project = Project::shop();
    let culprit = project.write(CART, format!("import missing\n{GOOD}")).commit("Import");
    project.chores(1);
    for runner in [&UNITTEST[..], &PYTEST, &["python", "-m", "unittest", "tests.test_cart"]] {
        let cause = only_cause(&mut project.why_command(&[], runner));
        assert_blames(&cause, &culprit);
        assert_eq!(cause["failure"]["kind"], "ModuleNotFoundError");
        assert_eq!(cause["suspects"][0]["file"], CART);
    }
    project.write("tests/conftest.py", "import shop.cart\n");
    assert_blames(&only_cause(&mut project.why_command(&[], &PYTEST)), &culprit);
}

#[test]
fn no_failing_test_is_said_plainly() {
    let project = Project::shop();
    let text = project.etio(&[&["why", "--"][..], &UNITTEST].concat()).succeeded();
    assert_eq!(text, "No failing test (2 passed), so there is nothing to explain.\n");
    assert_eq!(Ran::of(&mut project.why_command(&[], &UNITTEST)).json()["failures"], json!([]));
}

#[test]
fn no_passing_test_still_gives_the_commit() {
    let project = Project::shop();
    let culprit = project.break_cart();
    let answer = Ran::of(&mut project.why_command(&[], &["pytest", "-k", "three"]))
        .says(0, "no test passes");
    assert_blames(&answer.json()["failures"][0], &culprit);
}

#[test]
fn no_tests_and_no_runner_are_errors() {
    let project = Project::shop();
    project.etio(&["why", "--", "pytest", "-k", "nothing"]).says(1, "no tests ran");
    project
        .etio(&["locate", "--", "echo", "hello"])
        .says(1, "saw no test runner")
        .says(1, "| hello");
    project.etio(&["why", "--", "no-such-program"]).says(1, "cannot start `no-such-program`");
}

#[test]
fn a_good_revision_from_before_the_feature_still_bounds_the_search() {
    let project = Project::shop();
    let good = project.write(CART, "").commit("Empty");
    let culprit = project.write(CART, GOOD).chores(1).break_cart();
    assert_blames(&project.why(&["--good", &good]), &culprit);
}

#[test]
fn a_script_that_dies_on_its_imports_and_a_failed_tear_down_are_failures() {
    let project = Project::shop();
    let script = format!(
        "{TESTS}    @classmethod\n    def tearDownClass(_): cart.close()\nunittest.main()\n"
    );
    project
        .write("test_it.py", script)
        .write(CART, format!("{GOOD}close = list\n"))
        .commit("Script");
    for code in [GOOD, "import missing"] {
        let culprit = project.write(CART, code).commit("Fault");
        assert_blames(
            &only_cause(&mut project.why_command(&[], &["python", "test_it.py"])),
            &culprit,
        );
        project.git(&["revert", "--no-edit", "HEAD"]);
    }
}
