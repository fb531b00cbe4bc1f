//! Runners that no probe follows, and that write JUnit XML or TAP.

use serde_json::json;

use super::outcomes;
use crate::project::{Project, Ran, assert_blames, assert_notes, hunks, only_cause};

fn repository() -> Project {
    let project = Project::on("3.12");
    project.git(&["init", "-q"]);
    project
}

const SPEC: &str = r#"require "cart"
RSpec.describe "Cart" do
  it("adds 'a' & $(b)") { expect(Cart.total([1, 2, 3])).to eq 6 }
  it("is empty") { expect(Cart.total([])).to eq 0 }
end
"#;

#[test]
fn rspec_gives_each_failure_its_own_commit() {
    let project = repository();
    let code = "module Cart\n  def self.total(prices) = prices.sum\nend\n";
    project.write("lib/cart.rb", code).write("lib/tax.rb", "TAX = 20\n");
    project.write(".rspec", "--format RspecJunitFormatter --out out/rspec.xml\n").commit("Open");
    let tax = project.write("lib/tax.rb", "TAX = 2\n").commit("Lower the tax");
    let total = project.replace("lib/cart.rb", "prices.sum", "prices.take(2).sum").commit("Hurry");
    let tax_spec = "require 'tax'\nRSpec.describe('Tax') { it { expect(TAX).to eq 20 } }\n";
    project.write("spec/cart_spec.rb", SPEC).write("spec/tax_spec.rb", tax_spec).commit("Test");

    let answer = Ran::of(&mut project.why_command(&[], &["rspec"]));
    let answer = answer.says(0, "which has no coverage").json();
    let causes = answer["failures"].as_array().unwrap();
    assert_eq!(causes.len(), 2, "{answer:#}");
    for (test, commit, hunk) in [
        ("spec.cart_spec.Cart adds 'a' & $(b)", total, "lib/cart.rb:2"),
        ("spec.tax_spec.Tax is expected to eq 20", tax, "lib/tax.rb:1"),
    ] {
        let cause = causes.iter().find(|cause| cause["tests"] == json!([test])).expect(test);
        assert_blames(cause, &commit);
        assert_eq!(hunks(cause), [hunk]);
        assert_eq!(cause["suspects"], json!([]));
    }

    // RSpec names this example only once it has run, so the filter matches nothing and succeeds.
    let options = ["--test=Tax", "--run-one=rspec {file} -e {name}"];
    let cause = only_cause(&mut project.why_command(&options, &["rspec"]));
    assert_notes(&cause, "unconfirmed", "the command did not report it");
}

const PHP_TEST: &str = r#"<?php
namespace Shop;
require_once __DIR__ . '/../src/cart.php';
class CartTest extends \PHPUnit\Framework\TestCase {
    /** @dataProvider prices */
    function testTotal($prices, $sum) { $this->assertSame($sum, \total($prices)); }
    static function prices() { return ['one' => [[1], 1], 'three (1/2)' => [[1, 2, 3], 6]]; }
    function testSlow() {
        file_put_contents(getenv('HOME') . '/marks/slow', 'x', FILE_APPEND);
        sleep(2);
        $this->assertTrue(true);
    }
}
"#;

#[test]
fn phpunit_runs_one_test_by_the_template() {
    let project = repository();
    let code = "<?php\nfunction total($prices) {\n    return array_sum($prices);\n}\n";
    project.write("src/cart.php", code).write(".gitignore", ".phpunit.*\n").commit("Open");
    project.replace("src/cart.php", "sum($prices)", "sum(array_slice($prices, 0, 2))");
    let culprit = project.commit("Hurry");
    project.write("tests/CartTest.php", PHP_TEST).write("../marks/slow", "").write(
        "etio.toml",
        r#"[record]
           run-one = "phpunit --log-junit one.xml --filter '/^{class_regex}::{name_regex}$/' {file}"
           allow-write = ["../marks"]"#,
    );
    project.commit("Test");
    let runner = ["phpunit", "--log-junit", "../junit.xml", "tests"];
    let cause = only_cause(&mut project.why_command(&[], &runner));
    assert_blames(&cause, &culprit);
    assert_eq!(cause["tests"], json!([r#"Shop.CartTest.testTotal with data set "three (1/2)""#]));
    let message = cause["failure"]["message"].as_str().unwrap();
    assert!(message.starts_with("Failed asserting that 3 is identical to 6."), "{message}");
    // The user's own run, and at most the check of the revert patch.
    assert!(project.read("../marks/slow").len() <= 2);

    let unsafe_template = ["why", "--run-one=sh -c 'phpunit --filter {name}'", "--", "phpunit"];
    project.etio(&unsafe_template).says(2, "would run a test's name as shell code");
}

#[test]
fn bats_that_hangs_or_stops_at_a_revision_has_not_passed_there() {
    let project = repository();
    project.write("greet.sh", "echo hello\n").commit("Greet");
    project.write("greet.sh", "sleep 100\n").commit("Wait");
    project.write("greet.sh", "echo 'hello'\n").commit("Stop waiting");
    let culprit = project.write("greet.sh", "echo hullo\n").commit("Respell");
    let tests =
        "@test starts {\n sh greet.sh\n}\n@test 'says hello' {\n [ $(sh greet.sh) = hello ]\n}\n";
    project.write("greet.bats", tests).commit("Test");
    let why = || only_cause(&mut project.why_command(&["--timeout=5"], &["bats", "greet.bats"]));
    let cause = why();
    assert_blames(&cause, &culprit);
    assert_eq!(cause["tests"], json!(["says hello"]));
    assert_eq!(cause["failure"]["message"], "`[ $(sh greet.sh) = hello ]' failed");

    project.git(&["checkout", "-q", "--orphan", "short"]);
    project.write("greet.sh", "sleep 100\n").commit("Wait");
    project.write("greet.sh", "echo hullo\n").commit("Greet");
    assert_ne!(why()["verdict"], "confirmed");
}

#[test]
fn a_test_that_fails_only_after_another_gets_the_whole_command() {
    let project = repository();
    let tests = r#"echo 1..2
        if [ "$1" = reads ]; then echo ok 1 sets '# SKIP'; else . ./set.sh; echo ok 1 sets; fi
        if [ -z "$leak" ]; then echo ok 2 reads; else echo not ok 2 reads; fi"#;
    project.write("tests.sh", tests).write("set.sh", "other=1\n").commit("Set");
    let culprit = project.write("set.sh", "leak=1\n").commit("Leak");
    project.chores(2);
    let mut why = project.why_command(&["--run-one=sh tests.sh {name}"], &["sh", "tests.sh"]);
    assert_blames(&only_cause(&mut why), &culprit);
}

#[test]
fn prove_names_the_files_and_one_that_dies() {
    let project = repository();
    let subtest = "subtest tax => sub { is(2, 20, 'rate'); done_testing }";
    project.write("t/a.t", format!("use Test::More; ok(1, 'adds'); {subtest}; done_testing;"));
    project.write("t/b.t", "use Test::More tests => 2; ok(1, 'adds'); die;");
    let (runs, ran) = project.record(&[], &["prove", "-v"]);
    ran.says(3, "the TAP of t/b.t has 1 test of 2 planned");
    assert_eq!(
        outcomes(&runs),
        ["t/a.t: adds Passed", "t/a.t: tax > rate Failed", "t/b.t Failed", "t/b.t: adds Passed"]
    );
    let failure = super::test(&runs, "t/a.t: tax > rate").failure.clone().unwrap();
    assert_eq!(failure.message, "got: '2', expected: '20'");
    project.etio(&["locate", "--", "prove", "-v"]).says(1, "outcomes but no coverage");
}

#[test]
fn a_report_that_is_stale_or_cut_off_or_explains_nothing_leaves_the_exit_status() {
    let project = repository();
    let report =
        "<testsuite><testcase name='a'/><testcase name='b'><failure/></testcase></testsuite>";
    project.write("old.xml", report).commit("Keep a report");
    for (options, script, warning) in [
        ("-v", "cat old.xml >/dev/null", "judged by its exit status"),
        ("-v", "head -c 40 old.xml >new.xml", "cannot read new.xml"),
        ("-v", "echo 1..2; echo ok 1", "has 1 test of 2 planned"),
        ("-v", "echo 1..1; echo ok 1", "no test in its report did"),
        ("--test-report=out", "true", "wrote no JUnit XML"),
        ("--no-test-report", "echo 1..1; echo not ok 1", "judged by its exit status"),
    ] {
        let script = format!("{script}; exit 1");
        let mut why = project.why_command(&["--no-confirm", options], &["sh", "-c", &script]);
        let answer = Ran::of(&mut why).says(0, warning).json();
        let test = answer["failures"][0]["tests"][0].as_str().unwrap();
        assert!(test.starts_with("sh -c"), "{answer:#}");
    }
}
