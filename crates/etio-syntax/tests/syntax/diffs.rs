//! Tests the edits that the diff reports for everyday changes.

use etio_syntax::{Diff, Edit};

use crate::parse;

fn edits(old: &str, new: &str) -> Vec<String> {
    let (old, new) = (parse("java", old), parse("java", new));
    let describe = |edit: &Edit| match *edit {
        Edit::Insert { node, whole: true } => format!("+ {}", node.text()),
        Edit::Delete { node, whole: true } => format!("- {}", node.text()),
        Edit::Insert { node, .. } => format!("+ {}", node.kind()),
        Edit::Delete { node, .. } => format!("- {}", node.kind()),
        Edit::Update { old, new } => format!("{} to {}", old.label(), new.label()),
        Edit::Move { new, .. } => format!("move {}", new.text()),
    };
    Diff::new(&old, &new).edits().iter().map(describe).collect()
}

#[test]
fn comments_layout_braces_and_parentheses_are_no_change() {
    assert!(edits("if (a) return b + c;", "if (a) { // why\n  return (b+c);\n}").is_empty());
}

#[test]
fn a_new_guard_is_one_insertion_even_beside_a_similar_one() {
    let old = "if (b) { log(); return 0; }";
    let new = "if (a) return 0; if (b) { warn(); return 0; }";
    assert_eq!(edits(old, new), ["+ if (a) return 0;", "log to warn"]);
}

#[test]
fn an_if_stays_with_its_body_when_a_branch_is_put_before_it() {
    let old = "a(); if (less(x)) { y = neg(); flip = true; } b();";
    let new = "a(); if (c == 0) { return z; } else if (c < 0) { y = neg(); flip = true; } b();";
    let found = edits(old, new);
    assert!(found.iter().any(|edit| edit.starts_with("move if (c < 0)")), "{found:?}");
}

#[test]
fn wrapped_code_moves_into_its_wrapper() {
    assert_eq!(edits("a(); b();", "a(); if (ok) b();"), ["+ If", "+ ok", "+ Block", "move b()"]);
    assert_eq!(edits("f(x, 1);", "f(abs(x), 1);"), ["+ Invocation", "move x"]);
    assert_eq!(edits("return a.b() && c;", "return a.b();").len(), 3);
}

#[test]
fn imports_casts_and_throws_are_seen() {
    assert_eq!(edits("import a.B;", "import a.B; import a.C;"), ["+ import a.C;"]);
    assert_eq!(edits("x = (int) y;", "x = (long) y;"), ["int to long"]);
    assert_eq!(edits("void f() {}", "void f() throws E {}"), ["+ E"]);
}

#[test]
fn declarations_are_followed_through_reordering_overloading_and_renaming() {
    let old = "class A { int f(int x) { return 1; } int f(long x) { return 2; } } class B {}";
    let new =
        "class A { int f(long x) { return 3; } int f(int x) { return 1; } } class B { int n; }";
    assert_eq!(edits(old, new), ["move int f(long x) { return 3; }", "2 to 3", "+ int n;"]);
    let body = "(int x) { return x * rate + fee; }";
    assert_eq!(edits(&format!("int cost{body}"), &format!("int price{body}")), ["cost to price"]);
}

#[test]
fn swapped_branches_and_arguments_are_moves() {
    assert_eq!(edits("if (a) x(); else y();", "if (a) y(); else x();"), ["move y()", "move x()"]);
    assert_eq!(edits("f(a, b);", "f(b, a);").len(), 1);
}

#[test]
fn a_statement_is_followed_into_an_extracted_function() {
    let work = "total = total + price(item, rate) * count(item);";
    let found = edits(
        &format!("void f() {{ {work} }}"),
        &format!("void f() {{ g(); }} void g() {{ {work} }}"),
    );
    assert!(found.iter().any(|edit| edit.starts_with("move total")), "{found:?}");
}
