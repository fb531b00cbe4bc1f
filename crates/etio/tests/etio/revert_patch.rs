//! The kind of change that broke the tests, and the patch that reverts it.

use crate::project::*;

const CART: &str = "shop/cart.py";

#[test]
fn the_kind_of_change_is_named_and_the_patch_applies() {
    let project = Project::shop();
    let guarded =
        "def total(prices):\n    if prices is None:\n        return 0\n    return sum(prices)\n";
    project
        .replace("tests/test_cart.py", "total([])", "total(None)")
        .write(CART, guarded)
        .commit("Guard");
    project.write(CART, GOOD).commit("Simplify");
    let text =
        project.etio(&[&["why", "--patch=../patch", "--"][..], &UNITTEST].concat()).succeeded();
    assert!(
        text.contains("The change removed a null check in total.") && text.contains("../patch"),
        "{text}"
    );
    assert_eq!(project.read(CART), GOOD);
    project.git(&["apply", "../patch"]);
    assert_eq!(project.read(CART), guarded);
}

#[test]
fn the_check_of_a_patch_stops_after_a_few_crashes() {
    let project = Project::shop();
    let crashing = |number| {
        format!(
            "\n    def test_z{number}(self):\n        cart.total([1, 2, 3]) != 6 or os.abort()\n"
        )
    };
    let more = String::from_iter((0..9).map(crashing));
    project.write("tests/test_cart.py", format!("import os\n{TESTS}{more}")).break_cart();
    let cause = only_cause(&mut project.why_command(&[], &UNITTEST));
    assert_notes(&cause, "confirmed", "breaks 3 other tests");
    assert!(cause["culprit"]["patch"].is_null());
}

#[test]
fn a_patch_that_breaks_another_test_is_not_offered() {
    let project = Project::shop();
    let test = "\n    def test_limit(self):\n        self.assertEqual(cart.total([1, 1, 1]), 2)\n";
    project.write("tests/test_cart.py", format!("{TESTS}{test}")).break_cart();
    let ran = Ran::of(&mut project.why_command(&["--patch=../patch"], &UNITTEST));
    let cause = &ran.says(0, "no patch was found").json()["failures"][0];
    assert_notes(
        cause,
        "confirmed",
        "breaks 1 other test, such as `tests.test_cart.Cart.test_limit`",
    );
    assert!(cause["culprit"]["patch"].is_null() && !project.root.join("../patch").exists());
}

#[test]
fn a_test_with_a_new_parameter_in_each_run_does_not_count_as_broken() {
    let project = Project::shop();
    let test = "import os, pytest\n@pytest.mark.parametrize('name', [os.urandom(6).hex()])\n\
                def test_name(name): assert name\n";
    project.write("tests/test_names.py", test).commit("Test a name");
    project.break_cart();
    let cause = only_cause(&mut project.why_command(&[], &PYTEST));
    assert!(cause["culprit"]["patch"].is_object(), "{cause:#}");
}
