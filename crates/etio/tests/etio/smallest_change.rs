//! How far a culprit is narrowed below its hunks.

use serde_json::Value;

use crate::project::*;

const CART: &str = "shop/cart.py";

/// The lines of the smallest change, trimmed and with their signs.
fn shown(cause: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for hunk in cause["culprit"]["hunks"].as_array().unwrap() {
        for (sign, key) in [('-', "removed"), ('+', "added")] {
            let own = hunk[key].as_array().unwrap().iter();
            lines.extend(own.map(|line| format!("{sign}{}", line.as_str().unwrap().trim())));
        }
    }
    lines
}

fn cause_of_edit(old: &str, new: &str) -> Value {
    let project = Project::shop();
    project.write(CART, old).commit("Prepare");
    let culprit = project.write(CART, new).commit("Rewrite");
    let cause = project.why(&[]);
    assert_blames(&cause, &culprit);
    assert_eq!(cause["culprit"]["is_minimal"], true);
    cause
}

#[test]
fn one_expression_is_shown_of_a_hunk_that_rewrites_every_line() {
    let cause = cause_of_edit(
        "def total(prices):\n    items = list(prices)\n    amount = sum(items, 0)\n    return amount\n",
        "def total(prices):\n    items = tuple(prices)\n    amount = sum(items[:2], 0.0)\n    return int(amount)\n",
    );
    assert_eq!(shown(&cause), ["-amount = sum(items, 0.0)", "+amount = sum(items[:2], 0.0)"]);
    let patch = cause["culprit"]["patch"]["text"].as_str().unwrap();
    assert!(
        patch.contains("\n+    amount = sum(items, 0.0)\n     return int(amount)\n"),
        "{patch}"
    );
}

#[test]
fn a_line_that_changed_as_it_moved_to_a_new_file_gets_its_older_version() {
    let project = Project::shop();
    let body = |start| {
        format!(
            "    amount = 0\n    for price in prices[{start}:]:\n        amount += price\n    return amount\n"
        )
    };
    project.write(CART, format!("def total(prices):\n{}", body(0))).commit("Loop");
    project.write("shop/sums.py", format!("ROUNDING = 2\n\n\ndef add_up(prices):\n{}", body(1)));
    let cart = "from shop.sums import add_up\n\n\ndef total(prices):\n    return add_up(prices)\n";
    let culprit = project.write(CART, cart).commit("Extract");
    let cause = project.why(&[]);
    assert_blames(&cause, &culprit);
    assert_eq!(hunks(&cause), ["shop/sums.py:6"]);
    assert_eq!(shown(&cause), ["-for price in prices[0:]:", "+for price in prices[1:]:"]);
}

#[test]
fn a_moved_line_gets_its_older_version_although_that_also_stands_elsewhere() {
    let project = Project::shop();
    let code = |sign| {
        format!(
            "def total(prices):\n    amount = 0\n    for price in prices:\n        amount {sign}= price\n    return amount\n\n\n\
             def fees(prices):\n    amount = 1\n    for price in prices[1:]:\n        amount += price\n    return amount / 10\n"
        )
    };
    project.write(CART, code('+')).commit("Loop");
    project.write("shop/sums.py", code('-'));
    let culprit = project.write(CART, "from shop.sums import fees, total\n").commit("Move");
    let cause = project.why(&[]);
    assert_blames(&cause, &culprit);
    assert_eq!(shown(&cause), ["-amount += price", "+amount -= price"]);
}

#[test]
fn a_line_comes_back_under_the_names_that_the_commit_brought() {
    let cause = cause_of_edit(
        "def total(prices):\n    acc = 0\n    for p in prices:\n        acc = acc + p\n    return acc\n",
        "def total(prices):\n    amount = 0\n    for price in prices:\n        amount = amount - price\n    return amount\n",
    );
    assert_eq!(shown(&cause), ["-amount = amount + price", "+amount = amount - price"]);
}

#[test]
fn a_docstring_can_be_the_cause_although_it_is_no_code() {
    let cart = |digit| {
        format!(
            "def total(prices):\n    '''{digit}'''\n    return sum(prices[:int(total.__doc__)])\n"
        )
    };
    assert_eq!(shown(&cause_of_edit(&cart(3), &cart(2))), ["-'''3'''", "+'''2'''"]);
}

#[test]
fn a_revert_that_breaks_another_test_gives_way_to_one_that_does_not() {
    let project = Project::shop();
    let cart = |most, fee, rebate| {
        format!(
            "def total(prices):\n    if len(prices) < {most}:\n        return sum(prices)\n    \
             return sum(prices) + fee() - rebate()\n\n\ndef fee():\n    return {fee}\n\n\n\
             def rebate():\n    return {rebate}\n"
        )
    };
    project.write(CART, cart(9, 1, 1)).commit("Prepare");
    let more = "\n    def test_fee(self):\n        self.assertEqual(cart.fee(), 2)\n\
                \n    def test_small(self):\n        self.assertEqual(cart.total([1, 1]), 2)\n";
    project.write("tests/test_cart.py", [TESTS, more].concat());
    let culprit = project.write(CART, cart(3, 2, 1)).commit("Raise the fee");
    let cause = project.why(&[]);
    assert_blames(&cause, &culprit);
    assert_eq!(shown(&cause), ["-if len(prices) < 9:", "+if len(prices) < 3:"]);
    assert_eq!(cause["culprit"]["patch"]["still_pass"], 3);
}

#[test]
fn cargo_narrows_a_commit_that_changes_signatures_to_its_faulty_line() {
    let project = Project::on("3.12");
    let test = "\n#[test]\nfn adds() {\n    assert_eq!(total(&[1, 2, 3]), 6);\n}\n";
    let old = "fn count(prices: &[u8]) -> u8 {\n    prices.len() as u8\n}\n\n\
               fn first(prices: &[u8], count: u8) -> &[u8] {\n    &prices[..usize::from(count)]\n}\n\n\
               pub fn total(prices: &[u8]) -> u8 {\n    let taken = first(prices, count(prices));\n    taken.iter().sum()\n}\n";
    let new = "fn length(prices: &[u8]) -> usize {\n    prices.len()\n}\n\n\
               fn first(prices: &[u8], count: usize) -> &[u8] {\n    &prices[1..count]\n}\n\n\
               pub fn total(prices: &[u8]) -> u8 {\n    let chosen = first(prices, length(prices));\n    chosen.iter().sum()\n}\n";
    project.git(&["init", "-q"]);
    project.write("Cargo.toml", "[package]\nname = 'cart'\nedition = '2021'\n");
    project.write(".gitignore", "target\nCargo.lock\n");
    project.write("src/lib.rs", [old, test].concat()).commit("Open");
    let culprit = project.write("src/lib.rs", [new, test].concat()).commit("Count in usize");

    let cause = only_cause(&mut project.why_command(&[], &["cargo", "test", "--lib"]));
    assert_blames(&cause, &culprit);
    assert_eq!(shown(&cause), ["-&prices[..usize::from(count)]", "+&prices[1..count]"]);
}

#[test]
fn make_does_not_show_a_revert_that_only_passes_with_a_new_warning() {
    let project = Project::on("3.12");
    let source = |kind, value, limit| {
        format!(
            "static int clamp({kind} *value) {{\n  return *value > {limit} ? {limit} : *value;\n}}\n\n\
             int most(void) {{\n  {kind} value = {value};\n  return clamp(&value);\n}}\n"
        )
    };
    project.git(&["init", "-q"]);
    project.write("Makefile", "check: test\n\t./test\ntest: test.c most.c\n\tcc $^ -o $@\n");
    project.write(".gitignore", "test\n");
    project.write("test.c", "int most(void);\nint main(void) { return most() != 7; }\n");
    project.write("most.c", source("char", "7", 300)).commit("Open");
    let culprit = project.write("most.c", source("int", "263", 300)).commit("Widen");
    let cause = only_cause(&mut project.why_command(&[], &["make", "check"]));
    assert_blames(&cause, &culprit);
    assert_eq!(shown(&cause), ["-int value = 7;", "+int value = 263;"]);
}
