//! Histories in which a plain bisection names an innocent commit, or none.
//!
//! The rules themselves are tested on generated histories in `etio-why`. These tests cover what that
//! leaves out: git, the probes, and what the sandbox sees a test read.

use serde_json::{Value, json};

use crate::project::*;

const CART: &str = "shop/cart.py";
const TEST_FILE: &str = "tests/test_cart.py";
const LIMITED: &str = "def total(prices):\n    return sum(prices[:int(open('most').read())])\n";

fn why(project: &Project) -> Value {
    project.why(&["--experiments=0"])
}

fn text(project: &Project) -> String {
    project.etio(&[&["why", "--experiments=0", "--"][..], &UNITTEST].concat()).succeeded()
}

#[test]
fn a_short_pass_after_the_first_break_is_found_and_idle_commits_are_not_run() {
    let project = Project::shop();
    project.write("most", "9").write(CART, LIMITED).commit("Read the limit");
    project.replace(CART, "read())", "read()) - 7").commit("Keep a reserve");
    project.chores(8).write("most", "19").commit("Make up for the reserve");
    let culprit = project.write("most", "9").commit("Take an old limit");
    let cause = why(project.chores(12));
    assert_blames(&cause, &culprit);
    assert!(cause["history"].as_array().unwrap().len() < 12, "{cause:#}");
}

#[test]
fn a_bug_under_another_failure_is_found_by_its_hunks() {
    let project = Project::shop();
    let passing = project.head();
    let masked = |code: &str| code.replace("    return", "    prices.clip()\n\n    return");
    project.write(CART, masked(GOOD)).commit("Clip");
    let culprit = project.chores(1).write(CART, masked(BAD)).commit("Hurry");
    project.chores(1).write(CART, BAD).commit("Do not clip");
    let cause = why(&project);
    assert_blames(&cause, &culprit);
    assert_eq!(cause["culprit"]["applied_to"], passing);
}

#[test]
fn a_build_error_is_not_the_bug_of_a_command_with_no_runner() {
    let project = Project::shop();
    let code = |other: &str, twice: &str| {
        format!("other() {{ {other}\n\ntwice() {{ echo $(($1 {twice})); }}\n")
    };
    project.write("tests/run.sh", ". ./lib.sh || exit 2\n[ $(twice 3) = 6 ] || exit 2\n");
    project.write("lib.sh", code("true; }", "* 2")).commit("Add a library");
    project.write("lib.sh", code("true; ) }", "* 2")).commit("Slip");
    let culprit = project.write("lib.sh", code(":; }", "+ 2")).commit("Fix the slip, and add");
    assert_blames(&only_cause(&mut project.why_command(&[], &["sh", "tests/run.sh"])), &culprit);
}

#[test]
fn a_bug_that_the_merge_drops_is_not_blamed() {
    let project = Project::shop();
    project.git(&["checkout", "-qb", "side"]);
    project.break_cart();
    project.git(&["checkout", "-q", "main"]);
    project.chores(1).git(&["merge", "--no-commit", "side"]);
    let merge = project.write(CART, BAD.replace(":2", "0:2")).commit("Merge side");
    assert_blames(&why(&project), &merge);
}

#[test]
fn a_merge_stays_the_culprit_where_its_commits_and_later_ones_wrote_the_hunks() {
    let project = Project::shop();
    project.git(&["checkout", "-qb", "side"]);
    let unfinished = format!("from shop.limits import MOST\n{GOOD}");
    project.write(CART, &unfinished).commit("Import a limit");
    project.write(CART, unfinished.replace("prices)\n", "prices[:MOST])\n")).commit("Apply it");
    project.git(&["checkout", "-q", "main"]);
    project.write("shop/limits.py", "MOST = 2\n").commit("Set a limit");
    project.git(&["merge", "-q", "--no-edit", "side"]);
    let merge = project.head();
    project.replace(CART, "import MOST", "import MOST as LIMIT").replace(CART, ":MOST", ":LIMIT");
    project.commit("Rename the limit");
    project.write("shop/limits.py", "MOST = 1\n").commit("Lower it");
    assert_blames(&project.why(&["--experiments=0", "--max-hunk-trials=1"]), &merge);
}

#[test]
fn a_test_that_passed_only_on_its_branch_names_the_merge_and_the_collision() {
    let project = Project::shop();
    project.sh("git rm -q tests/test_cart.py; git commit -qm 'Test nothing'; git branch side");
    let other_side = project.break_cart();
    project.git(&["checkout", "-q", "side"]);
    project.write("shop/till.py", "from .cart import total\n");
    project.write("tests/test_till.py", TESTS.replace("cart", "till")).commit("Add a till");
    project.git(&["checkout", "-q", "main"]);
    let merge = project.merge("side", "Merge side");
    let cause = why(&project);
    assert_blames(&cause, &merge);
    assert_eq!(cause["culprit"]["collides_with"][0]["commit"], other_side);
}

#[test]
fn a_command_with_no_runner_is_tried_on_the_branch_that_wrote_its_test() {
    let project = Project::shop();
    project.write("first", "1").write("second", "0").commit("Set two terms");
    project.git(&["checkout", "-qb", "side"]);
    project.write("tests/run.sh", "[ $(($(cat first) + $(cat second))) = 0 ]\n").commit("Test");
    project.write("first", "0").commit("Make it pass");
    let culprit = project.write("second", "1").commit("Slip");
    project.git(&["checkout", "-q", "main"]);
    project.chores(1).merge("side", "Merge");
    assert_blames(&only_cause(&mut project.why_command(&[], &["sh", "tests/run.sh"])), &culprit);
}

#[test]
fn a_stale_expectation_leads_the_answer_and_a_new_example_does_not() {
    let project = Project::shop();
    let behaviour = project.replace(TEST_FILE, ", 6)", ", 3)").break_cart();
    let edit = project.chores(1).write(TEST_FILE, TESTS).commit("Take the old test");
    let cause = why(&project);
    assert_blames(&cause, &behaviour);
    assert_eq!(cause["exposed_by"]["commit"], edit);
    let leads = format!("\n\nFailing since an edit of the tests in {edit:.7}");
    assert!(text(&project).contains(&leads));

    project.git(&["reset", "-q", "--hard", "HEAD~"]);
    project.replace(
        TEST_FILE,
        "[]), 0)\n",
        "[]), 0)\n        self.assertEqual(cart.total([0, 0, 1]), 1)\n",
    );
    let text = text(&project);
    assert!(text.contains(&format!("\n\nBroken by {behaviour:.7}")), "{text}");
    assert!(text.contains("until an edit of the tests in your uncommitted changes"), "{text}");
}

#[test]
fn a_test_that_passes_nowhere_names_the_commit_that_made_it_worse() {
    let project = Project::shop();
    let rounded = "sum(prices) // len(prices) * len(prices)";
    let worse = project.replace(CART, "sum(prices)", rounded).commit("Round");
    project.sh("git rm -q tests/test_cart.py; git commit -qm 'Test nothing'");
    project.write(TEST_FILE, TESTS.replace("[]), 0)", "[]), None)"));
    let cause = why(&project);
    assert_eq!(cause["verdict"], "changed-failure", "{cause:#}");
    assert_eq!(cause["changed_by"]["commit"], worse);
    assert_eq!(cause["earlier_failure"]["kind"], "AssertionError");
}

#[test]
fn a_bug_that_was_always_there_names_the_commit_that_wrote_the_line() {
    let project = Project::shop();
    let first = project.head();
    let test =
        "\n    def test_text(self):\n        self.assertEqual(cart.total([0.1, 0.2]), 0.3)\n";
    let cause = why(project.chores(40).write(TEST_FILE, format!("{TESTS}{test}")));
    assert_eq!(cause["verdict"], "never-passed", "{cause:#}");
    assert_eq!(
        (&cause["suspect_changed_by"]["commit"], &cause["search_runs"]),
        (&json!(first), &json!(1))
    );
}

#[test]
fn code_that_is_older_than_its_name_may_have_passed() {
    let project = Project::shop();
    project.break_cart();
    project.sh("sed -i s/total/subtotal/ shop/cart.py tests/test_cart.py; sed -i s/test_three/test_sum/ tests/test_cart.py");
    project.commit("Rename");
    project.write(CART, project.read(CART) + "ROUNDING = 2\n").commit("Add a constant");
    assert_notes(&why(&project), "unconfirmed", "try a test with the old name");
}

#[test]
fn a_test_of_a_newer_function_shares_the_cause_if_the_same_revert_fixes_it() {
    let project = Project::shop();
    let culprit = project.break_cart();
    let newer = "\n    def test_a_mean(self):\n        self.assertEqual(cart.mean([1, 2, 3]), 2)\n";
    project.write(
        CART,
        project.read(CART) + "\n\n\n\ndef mean(prices):\n    return total(prices) / 3\n",
    );
    project.write("tests/test_cart.py", [TESTS, newer].concat()).commit("Add the mean");
    let cause = why(&project);
    assert_blames(&cause, &culprit);
    assert_notes(&cause, "confirmed", "test_a_mean cannot run before this commit");
    assert!(text(&project).contains("Confirmed: the first test passes before this commit"));
}

#[test]
fn a_new_test_does_not_pass_on_the_error_of_a_missing_parameter_and_an_old_one_does() {
    let expects = |check: &str| {
        format!(
            "{TESTS}\n    def test_strict(self):\n        with {check}(TypeError):\n            cart.total([1.5], strict=True)\n"
        )
    };
    let strict = "def total(prices, strict=False):\n    return sum(prices)\n";
    let in_pytest = format!("import pytest\n{}", expects("pytest.raises"));
    for (runner, tests) in [(UNITTEST, expects("self.assertRaises")), (PYTEST, in_pytest)] {
        let why =
            |project: &Project| only_cause(&mut project.why_command(&["--experiments=0"], &runner));
        let project = Project::shop();
        project.write(CART, strict).commit("Add strict");
        let cause = why(project.write(TEST_FILE, &tests));
        assert!(cause["culprit"].is_null(), "{cause:#}");

        let project = Project::shop();
        project.write(TEST_FILE, &tests).commit("Refuse unknown options");
        let culprit = project.write(CART, strict).commit("Add strict");
        project.write(TEST_FILE, tests + "# More to come.\n").commit("Plan more tests");
        assert_blames(&why(&project), &culprit);
    }
}

#[test]
fn a_newer_test_that_has_passed_since_the_culprit_has_a_cause_of_its_own() {
    let project = Project::shop();
    let first = project.break_cart();
    let mean = "\n\n\n\ndef mean(prices):\n    return sum(prices) / 3\n";
    let newer = "\n    def test_z_mean(self):\n        self.assertEqual(cart.mean([1, 2, 3]), 2)\n";
    project.write(CART, project.read(CART) + mean);
    project.write(TEST_FILE, [TESTS, newer].concat()).commit("Add the mean");
    let second = project.replace(CART, "sum(prices) / 3", "total(prices) / 3").commit("Reuse");
    let answer = Ran::of(&mut project.why_command(&["--experiments=0"], &UNITTEST)).json();
    let causes = answer["failures"].as_array().unwrap().iter();
    let mut culprits = Vec::from_iter(causes.map(|it| it["culprit"]["commit"].as_str().unwrap()));
    culprits.sort_by_key(|&commit| commit != first);
    assert_eq!(culprits, [first, second]);
}

#[test]
fn an_untracked_test_is_no_part_of_an_old_commit() {
    let project = Project::shop();
    project.chores(6).write("tests/test_new.py", TESTS.replace(", 6)", ", 7)"));
    let cause = why(&project);
    assert_eq!(cause["verdict"], "never-passed", "{cause:#}");
}

#[test]
fn a_long_committed_test_that_fails_at_its_own_commit_points_at_the_environment() {
    let project = Project::shop();
    project.write(CART, LIMITED.replace("'most'", "'../most'")).write("../most", "2");
    project.sh("GIT_COMMITTER_DATE=2020-01-01T00:00 git commit -qa --amend --no-edit");
    assert_notes(&why(project.chores(1)), "environment", "with that commit's own tests");
}

#[test]
fn a_long_committed_test_that_uses_nothing_outside_may_have_been_committed_failing() {
    let project = Project::shop();
    project.write(CART, "def total(prices):\n    return sum(prices[:2])\n");
    project.sh("GIT_COMMITTER_DATE=2020-01-01T00:00 git commit -qa --amend --no-edit");
    assert_notes(&why(project.chores(6)), "unconfirmed", "committed failing");
}

#[test]
fn an_ignored_file_is_named_in_place_of_the_commit_that_reads_it() {
    let project = Project::shop();
    let optional = "import os\ndef total(prices):\n    \
                    return sum(prices[:int(open('most').read()) if os.path.exists('most') else 9])\n";
    let reader =
        project.write(".gitignore", "most\n").write(CART, optional).commit("Allow a limit");
    let cause = why(project.write("most", "2"));
    assert_notes(&cause, "environment", &reader[..7]);
    assert_eq!(cause["ignored_files"], json!(["most"]));

    project.git(&["reset", "-q", "HEAD~"]);
    project.write(CART, LIMITED).commit("Need a limit");
    assert_notes(&why(&project), "unconfirmed", "begins to need your working tree's most");
}

#[test]
fn a_generated_ignored_file_that_holds_a_later_change_is_named() {
    let project = Project::shop();
    project.write(".gitignore", "table.py\n").write("limits.csv", "most,9\n");
    project.write(CART, format!("from . import table\n{GOOD}")).commit("Add a table");
    project.replace(CART, "(prices)\n", "(prices[:table.ROWS['most']])\n").commit("Use it");
    project.write("limits.csv", "most,2\n").commit("Lower the limit");
    project.write("shop/table.py", "ROWS = {'most': 2}\n");
    // With bytecode, a trial does not open the source.
    let cause =
        only_cause(project.why_command(&[], &UNITTEST).env_remove("PYTHONDONTWRITEBYTECODE"));
    assert_notes(&cause, "unconfirmed", "shop/table.py of your working tree, although limits.csv");
}

#[test]
fn an_order_dependent_test_is_run_with_the_test_that_it_needs() {
    let cart = "PRICES = []\ndef load(): PRICES[:] = [1, 2, 3]\ndef total(_): return sum(PRICES)\n";
    // Alone, it fails with another value than in the suite, or with the same.
    for (good, bad) in [("sum(PRICES)", "sum(PRICES[:2])"), ("[1, 2, 3]", "[]")] {
        let project = Project::shop();
        project.replace(TEST_FILE, "self.assertEqual(cart.total([]), 0)", "cart.load()");
        project.replace(TEST_FILE, "cart.total([1, 2, 3])", "cart.total(None)");
        project.write(CART, cart).git(&["commit", "-qa", "--amend", "--no-edit"]);
        let culprit = project.replace(CART, good, bad).commit("Hurry");
        let cause = why(&project);
        assert_blames(&cause, &culprit);
        assert_eq!(cause["needs_tests"], json!(["tests.test_cart.Cart.test_empty"]));
    }
}

#[test]
fn under_pytest_an_id_may_change_and_a_polluter_may_come_in_a_new_file() {
    let project = Project::shop();
    let test = "import os, pytest\nfrom shop import cart\n\
                @pytest.mark.parametrize('name', ['fixed', os.urandom(6).hex()])\n\
                def test_sum(name): assert name == 'fixed' or cart.total([1, 2]) == 3\n";
    project.write(TEST_FILE, test).commit("Test with a name");
    let polluter = "from shop import cart\ndef test_mock(): cart.total = len\n";
    let culprit = project.write("tests/test_a.py", polluter).commit("Test more");
    let cause = only_cause(&mut project.why_command(&["--experiments=0"], &PYTEST));
    assert_blames(&cause, &culprit);
    assert!(cause["culprit"]["patch"].is_null(), "{cause:#}");
}

#[test]
fn the_start_up_of_a_wrapper_is_not_the_time_of_a_test() {
    let project = Project::shop();
    let culprit = project.break_cart();
    let mut why = project.why_command(
        &["--timeout=1", "--experiments=0"],
        &["sh", "-c", "sleep 1.2; python -m unittest"],
    );
    let cause = only_cause(&mut why);
    assert_blames(&cause, &culprit);
    assert_eq!(cause["failure"]["outcome"], "failed");
}

#[test]
fn a_fix_in_code_that_runs_outside_the_test_itself_is_seen() {
    let in_a_hook =
        "def pytest_configure():\n    from shop import cart, limit\n    cart.MOST = limit.most()\n";
    let in_a_killed_worker = "import multiprocessing, pytest\n@pytest.fixture(autouse=True)\ndef ask():\n    \
        from shop import cart, limit\n    with multiprocessing.get_context('fork').Pool(1) as pool:\n        \
        cart.MOST = pool.apply(limit.most)\n";
    for conftest in [in_a_hook, in_a_killed_worker] {
        let project = Project::shop();
        let limit = |most| format!("def most():\n    unused = 0\n    return {most}\n");
        project.write("conftest.py", conftest).write("shop/limit.py", limit(2)).commit("Limit");
        project.replace("shop/cart.py", "(prices)\n", "(prices[:MOST])\n").commit("Break");
        project.write("shop/limit.py", limit(9)).commit("Fix");
        let culprit = project.chores(1).write("shop/limit.py", limit(2)).commit("Break again");
        assert_blames(&only_cause(&mut project.chores(1).why_command(&[], &PYTEST)), &culprit);
    }
}

#[test]
fn a_commit_that_uses_a_package_is_not_blamed_for_its_later_upgrade() {
    let project = Project::shop();
    project.write("../packages/money.py", "def add(prices):\n    return sum(prices[1:])\n");
    project.write("../packages/money-2.0.dist-info/METADATA", "");
    project.write(CART, "import money\ndef total(prices):\n    return money.add(prices)\n");
    project.write("requirements.txt", "money==1.0\n").commit("Use money");
    project.write("requirements.txt", "money==2.0\n").commit("Upgrade money");
    let mut why = project.why_command(&["--experiments=0"], &UNITTEST);
    let cause = only_cause(why.env("PYTHONPATH", project.root.with_file_name("packages")));
    assert_notes(&cause, "unconfirmed", "installed money 2.0, and its own lock file pins 1.0");
}

#[test]
fn a_commit_that_only_renumbers_the_tests_is_not_blamed() {
    let project = Project::shop();
    let test = "from shop import names\nimport unittest\nclass T(unittest.TestCase): pass\n\
                for at, name in enumerate(names.ALL):\n    \
                setattr(T, f'test_{at}', lambda self, name=name: self.assertTrue(name.isupper(), name))\n";
    project.write("shop/names.py", "ALL = ['C', 'B', 'A']\n").write("tests/test_names.py", test);
    project.commit("Add names");
    project.replace("shop/names.py", "'C'", "'c'").commit("Misspell");
    project.replace("shop/names.py", "]", "][::-1]").commit("Reverse");
    assert_notes(&why(&project), "unconfirmed", "T.test_0 fails in just the same way");
}

#[test]
fn a_script_whose_other_check_fails_at_older_revisions_does_not_blame_its_own_edit() {
    let project = Project::shop();
    let check =
        |file: &str| format!("grep -q good {file} || {{ echo error in {file}; exit 1; }}\n");
    project.write("one", "good").write("two", "bad").write("test.sh", "true\n").commit("Open");
    project.write("one", "bad").write("two", "good").write("test.sh", check("two"));
    let culprit = project.commit("Fix two");
    project.chores(1).write("test.sh", format!("set -e\n{}{}", check("one"), check("two  ")));
    let cause = only_cause(&mut project.why_command(&["--experiments=0"], &["sh", "test.sh"]));
    assert!(cause["culprit"].is_null() || cause["culprit"]["commit"] == culprit, "{cause:#}");
}

#[test]
fn a_test_that_came_with_a_setting_is_not_said_to_have_never_passed() {
    let project = Project::shop();
    project.write("most", "2").write(CART, LIMITED).commit("Read the limit");
    project.git(&["rm", "-q", TEST_FILE]);
    project.git(&["checkout", "-q", "--orphan", "anew"]);
    project.commit("Open");
    project.replace(CART, "prices[:", "prices[1:").commit("Hurry");
    project.write("most", "9").write(TEST_FILE, TESTS).commit("Test with a higher limit");
    assert_notes(&why(&project), "unconfirmed", "The test came with a change to most");
}

#[test]
fn a_commit_that_starts_a_prebuilt_program_is_not_blamed_for_a_later_change_of_its_source() {
    let project = Project::shop();
    let code = "import subprocess\ndef total(prices):\n    return subprocess.call('bin/till')\n";
    project.write(".git/info/exclude", "bin\n").write("till.c", "int main(void) { return 6; }\n");
    project.write(CART, code).commit("Ask the till");
    project.replace("till.c", "6", "5").commit("Hurry");
    project.sh("mkdir bin; cc -o bin/till till.c");
    let cause = why(&project);
    assert!(cause["culprit"].is_null(), "{cause:#}");
    assert_notes(&cause, "unconfirmed", "bin/till");
}
