//! How the culprit's change leads to the failure, in Python. The other runtimes have their own tests.

use serde_json::{Value, json};

use crate::project::*;

const HEADERS: &str = "\
def parse_line(line):
    name, _, value = line.partition(': ')
    name = name.lower()
    if name in ('host',):
        return name, value.lower()
    return name, value

class Headers:
    def __init__(self, lines):
        self._values = dict(parse_line(line) for line in lines)

    def get(self, name):
        return self._values[name]
";

const HEADER_TESTS: &str = "\
import unittest
from shop.cart import Headers

class Cart(unittest.TestCase):
    def test_location(self):
        headers = Headers(['Host: A', 'Location: /Home'])
        self.assertEqual(headers.get('location'), '/Home')
";

/// Each way to look at one of these would end the process.
const UNTOUCHABLE: &str = "\
import os, time, uuid

def touch(*_):
    os._exit(3)

class Meta(type):
    __eq__ = __hash__ = __repr__ = __getattr__ = touch

class Object(metaclass=Meta):
    __slots__ = ('size', '__dict__')
    __repr__ = __str__ = __len__ = __bool__ = __eq__ = __hash__ = __iter__ = __getattr__ = touch
    __class__ = lazy = property(touch)

class Text(str):
    __repr__ = __str__ = __len__ = __getitem__ = __eq__ = __hash__ = touch

class Items(list):
    __repr__ = __len__ = __iter__ = __getitem__ = touch

def total(prices):
    held, rest = [Object(), Text('a'), Items([1])], iter(prices)
    lazy = prices is None and held[0].lazy
    receipt = {'id': uuid.uuid4().hex, 'at': time.time(), 'sum': sum(rest)}
    return receipt['sum']
";

fn divergence(cause: &Value) -> &Value {
    &cause["culprit"]["divergence"]
}

/// As `file:line expression: before -> after`.
#[track_caller]
pub(crate) fn in_brief(cause: &Value) -> String {
    let text = |key: &str| divergence(cause)[key].as_str().unwrap_or_else(|| panic!("{cause:#}"));
    let place = format!("{}:{}", text("file"), divergence(cause)["line"]);
    format!("{place} {}: {} -> {}", text("expression"), text("before"), text("after"))
}

#[test]
fn the_divergence_is_an_event_and_is_shown_in_each_format() {
    let project = Project::shop();
    project
        .write("shop/cart.py", HEADERS)
        .write("tests/test_cart.py", HEADER_TESTS)
        .commit("Parse");
    project.replace("shop/cart.py", "'host',", "'host', 'location'").commit("Fold");
    let events = project.events(&[], &PYTEST);
    let answer = &events[events.len() - 1]["result"];
    let event = events.iter().find(|event| event["event"] == "divergence").unwrap();
    assert_eq!(event["divergence"], *divergence(&answer["failures"][0]));
    assert_eq!(event["divergence"]["path"].as_array().unwrap().last().unwrap()["line"], 7);
    assert!(events.iter().all(|event| event["purpose"] != "trace"));

    let text = project.etio(&["why", "--", "python", "-m", "unittest"]).succeeded();
    let expected = r#"
With the change, parse_line("Location: /Home") returns ("location", "/home") at shop/cart.py:5.
Without the change, it went to line 6 and returned ("location", "/Home").
That difference reaches the failure at tests/test_cart.py:7 through Headers.__init__ (cart.py:10) and Headers.get (cart.py:13).
"#;
    assert!(text.contains(&format!("return name, value\n{expected}")), "{text}");
    project.write("../answer.json", answer.to_string());
    let page = |format| project.etio(&["report", format, "../answer.json"]).succeeded();
    assert!(page("--format=markdown").contains(r#"returns `("location", "/home")` at"#));
    assert!(page("--format=html").contains("How it breaks the test"));
}

#[test]
fn reading_values_runs_none_of_the_projects_code_and_leaves_noise_out() {
    for version in ["3.8", "3.11", "3.12", "3.14"] {
        let project = Project { bin: python(version), ..Project::shop() };
        project.write("shop/cart.py", UNTOUCHABLE);
        project.commit("Keep a receipt");
        let cause = project.replace("shop/cart.py", "sum(rest)", "max(rest, default=0)").why(&[]);
        let receipt = |sum| format!(r#"{{"id": "<varies>", "at": <varies>, "sum": {sum}}}"#);
        let expected = format!("shop/cart.py:23 receipt: {} -> {}", receipt(6), receipt(3));
        assert_eq!(in_brief(&cause), expected, "{version}");
    }
}

#[test]
fn a_large_commit_is_traced_with_and_without_the_hunks_that_matter() {
    let project = Project::shop();
    for number in 0..9 {
        project.write(format!("shop/other{number}.py"), "");
    }
    project.break_cart();
    let events = project.events(&[], &UNITTEST);
    let traces = events.iter().filter(|event| event["purpose"] == "trace");
    assert_eq!(traces.count(), 3);
    let cause = &events[events.len() - 1]["result"]["failures"][0];
    assert_eq!(in_brief(cause), "shop/cart.py:2 total([1, 2, 3]): 6 -> 3");
}

#[test]
fn a_test_that_fails_when_it_is_traced_keeps_its_culprit_and_has_none() {
    let project = Project::shop();
    let check = "        import sys; assert sys.gettrace() is None\n        self.assertEqual(cart.total([1,";
    project
        .replace("tests/test_cart.py", "        self.assertEqual(cart.total([1,", check)
        .commit("Mind");
    let cause = project.write("shop/cart.py", BAD).why(&[]);
    assert_eq!((&cause["verdict"], divergence(&cause)), (&json!("uncommitted"), &json!(null)));
    let culprit = project.commit("Hurry");
    let cause = project.why(&[]);
    assert_blames(&cause, &culprit);
    assert_eq!((divergence(&cause), &cause["failure_rate"]), (&json!(null), &json!(null)));
}

#[test]
fn a_secret_of_a_private_file_is_masked_in_a_value() {
    let project = Project::shop();
    let total = "def total(prices):\n    line = (text := open('.env').read()) + str(sum(prices))\n    return int(line[-1])\n";
    project.write(".gitignore", ".env\n").write(".env", "DB_PASSWORD=correct-horse\n");
    project.write("shop/cart.py", total).commit("Sign");
    let cause = project.replace("shop/cart.py", "sum(prices)", "sum(prices[:2])").why(&[]);
    assert!(in_brief(&cause).starts_with("shop/cart.py:2 line"), "{cause:#}");
    assert!(!cause.to_string().contains("horse"), "{cause:#}");

    let cause = project.replace("shop/cart.py", "read())", "read())[14:].upper()").why(&[]);
    assert!(in_brief(&cause).starts_with("shop/cart.py:2 line"), "{cause:#}");
    assert!(!cause.to_string().contains("HORSE"), "{cause:#}");
}

#[test]
fn a_key_that_is_a_number_differs_from_its_text() {
    let project = Project::shop();
    let total = "def total(prices):\n    sums = {int('1'): sum(prices)}\n    return sums.get(1)\n";
    project.write("shop/cart.py", total).commit("Keep sums");
    let cause = project.replace("shop/cart.py", "int('1')", "str('1')").why(&[]);
    let found = divergence(&cause);
    assert_eq!([&found["before"], &found["after"]], ["{1: 0}", "{\"1\": 0}"], "{cause:#}");
}
