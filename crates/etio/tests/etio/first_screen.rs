//! What a reader or a coding agent sees first of an answer.

use serde_json::{Value, json};

use crate::project::*;

const CART: &str = "shop/cart.py";

const DOCUMENTED: &str = "\
def total(prices):
    '''
    >>> print('sum', total([1, 2, 3]), sep='\\\\n')
    sum
    6
    '''
    return sum(prices)
";

const SUITE: &str = "\
import doctest

def load_tests(loader, tests, pattern):
    return doctest.DocTestSuite('shop.cart')
";

#[test]
fn a_doctest_tells_what_it_expected_and_what_it_got() {
    for version in ["3.8", "3.14"] {
        let project = Project { bin: python(version), ..Project::shop() };
        project.write(CART, DOCUMENTED).write("tests/test_cart.py", SUITE).commit("Document");
        project.replace(CART, "sum(prices)", "sum(prices[:2])");
        for command in [&["pytest", "--doctest-modules", "shop"][..], &UNITTEST] {
            let text = project.etio(&[&["why", "--"], command].concat()).succeeded();
            assert!(text.contains("\n    Expected: ...\\n6\n    Got: ...\\n3\n"), "{text}");
            assert!(text.contains("total([1, 2, 3]) returns 3 at shop/cart.py:7"), "{text}");
            assert!(!text.contains("reaches the failure"), "{text}");
        }
    }
}

#[test]
fn a_doctest_that_raises_an_error_fails_with_that_error() {
    let project = Project::shop();
    project.write(CART, DOCUMENTED).commit("Document");
    project.replace(CART, "sum(prices)", "prices[3]");
    let command = ["pytest", "--doctest-modules", "--doctest-continue-on-failure", "shop"];
    let failure = &only_cause(&mut project.why_command(&["--no-confirm"], &command))["failure"];
    assert_eq!([&failure["kind"], &failure["place"]["line"]], [&json!("IndexError"), &json!(7)]);
}

#[test]
fn a_saved_answer_gives_the_same_compact_form_whose_command_fixes_the_test() {
    let project = Project::shop();
    let culprit = project.break_cart();
    let why = |option| project.etio(&[&["why", option, "--"][..], &UNITTEST].concat()).succeeded();
    let text = why("--format=compact");
    project.write("../why.json", why("--format=json"));
    assert_eq!(project.etio(&["report", "../why.json", "--format=compact"]).succeeded(), text);
    assert!(why("--top=1").contains("\nSuspects (a ranking, not a proof)\n   1  total"));

    let cause = &serde_json::from_str::<Value>(&text).unwrap()["failures"][0];
    assert_eq!(cause["culprit"]["commit"], culprit);
    assert_eq!(cause["culprit"]["hunks"][0]["added"], json!(["    return sum(prices[:2])"]));
    let words = Vec::from_iter(cause["command"].as_str().unwrap().split(' ').skip(1));
    project.git(&words);
    assert_eq!(
        project.etio(&[&["why", "--format=compact", "--"][..], &UNITTEST].concat()).json()["summary"],
        "No failing test."
    );
}
