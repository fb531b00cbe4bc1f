//! `etio origin --confirm`.

use serde_json::json;

use crate::project::*;

const TEST: &str = "import unittest\nfrom shop.cart import total\n\nclass Total(unittest.TestCase):\n    def test_total(self):\n        self.assertEqual(total([1, 2, 3]), 6)\n";

#[test]
fn a_cause_is_proved_in_a_file_that_the_fix_never_touched() {
    let project = Project::shop();
    let cart = |limit| {
        format!(
            "from shop.limits import MOST\n\ndef total(prices):\n    return sum(prices[:{limit}])\n"
        )
    };
    project
        .write("shop/limits.py", "MOST = 9\n")
        .write("shop/cart.py", cart("MOST"))
        .commit("Limit");
    let culprit = project.chores(2).write("shop/limits.py", "MOST = 2\n").commit("Lower the limit");
    let fix = project
        .chores(2)
        .write("shop/cart.py", cart(""))
        .write("tests/test_total.py", TEST)
        .commit("Sum all (#7)");
    // An id in an ignored table looks like a secret.
    project.write(".git/info/exclude", "fixes.csv\n").write("fixes.csv", format!("fix\n{fix}\n"));
    project.chores(1);
    let origin = |fix: &str, words: &[&str]| {
        project.etio(&[&["origin", fix, "--format=jsonl"], words].concat())
    };
    assert_ne!(origin(&fix, &[]).json()["inducing"], json!([culprit]));

    let confirm = [&["--confirm", "--"][..], &UNITTEST].concat();
    let proved = origin(&fix, &confirm).json();
    assert_eq!(proved["inducing"], json!([culprit]), "{proved:#}");
    assert_eq!(proved["candidates"][0]["reasons"][0]["kind"], "confirmed");
    assert_eq!(proved["candidates"][0]["reasons"][0]["file"], "shop/limits.py");
    let alerts =
        project.valid_sarif(&project.shown(&[&["origin", "#7"][..], &confirm].concat(), "sarif"));
    let told = alerts[0]["message"]["text"].as_str().unwrap();
    assert!(told.contains(&format!("fixes came with {culprit:.7}")), "{told}");
    origin("HEAD", &confirm).says(0, "no test that passes at the fix fails at its parent");
    origin(&fix, &["--confirm"]).says(2, "TEST COMMAND");
    assert_eq!(project.git(&["status", "--short"]), "");
}
