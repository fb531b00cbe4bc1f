//! Tests that each built-in pattern matches the changes that it describes, and no others.

use std::collections::BTreeSet;

use etio_changes::{Search, catalogue};

use crate::{File, method, with_diffs};

/// Each case has the old statements, the new statements, and the names of all patterns that should
/// match, apart from `single-line`.
const CASES: &[(&str, &str, &str)] = &[
    (
        "f();",
        "if (a == null) return null; f();",
        "add-if-return add-if-return-null add-null-check add-returning-branch",
    ),
    ("f();", "if (a < 0) throw new E(); f();", "add-if-throw add-throwing-branch"),
    ("f();", "if (a) if (b) n = 1; f();", "add-branch add-if-assignment add-nested-ifs"),
    ("while (a) { f(); }", "while (a) { f(); if (b) break; }", "add-branch add-if-break"),
    ("if (a) return 1; f();", "f();", "delete-if-return remove-branch"),
    (
        "n = a.b();",
        "if (a != null) n = a.b();",
        "add-if-move-assignment add-not-null-check wrap-in-if",
    ),
    ("if (a) return 1; f(); g();", "f(); g(); if (a) return 1;", "move-code move-if-return"),
    ("if (a) f();", "if (a && b) f();", "extend-condition update-if-condition"),
    ("while (a || b) f();", "while (b) f();", "reduce-condition"),
    ("return a < b;", "return a <= b;", "change-condition"),
    ("n = a + b;", "n = a - b;", "change-arithmetic"),
    ("return a.b();", "return ok ? a.b() : 0;", "wrap-in-if-else"),
    ("if (a) f(); g(x);", "if (a) f(); else g(x);", "wrap-in-else"),
    ("g(x);", "try { g(x); } catch (E e) {}", "wrap-in-try"),
    ("try { g(x); } catch (E e) {}", "g(x);", "unwrap-from-try"),
    ("g(x);", "while (a) g(x);", "wrap-in-loop"),
    ("if (a) g(x);", "g(x);", "unwrap-from-if"),
    ("return a;", "return abs(a);", "wrap-in-call"),
    ("return abs(a);", "return a;", "unwrap-from-call"),
    ("f(width, 1);", "f(height, 1);", "replace-variable"),
    ("n = a.first();", "n = a.last();", "replace-call"),
    ("n = Math.abs(a);", "n = FastMath.abs(a);", "replace-call"),
    ("switch (a) { case 1: f(); }", "switch (a) { case 1: case 2: f(); }", "add-branch"),
    ("if (a) f(x);", "if (b) g(); else if (a) f(x);", "wrap-in-if-else"),
    ("f(n);", "f(n < 4 ? 4 : n);", "wrap-in-if-else"),
    ("if (a) f(); else g(x);", "if (a) f(); else if (b) g(x);", "wrap-in-if"),
    ("wait(10);", "wait(20);", "change-constant"),
    (
        "while (a) { f(); } while (b) { g(); }",
        "while (a) { f(); tick(); } while (b) { g(); tick(); }",
        "repeat-change",
    ),
    ("int a = f(); g(a);", "int b = f(); g(b);", ""),
];

/// More cases in the format of `CASES`, about branches.
#[rustfmt::skip]
const BRANCH_CASES: &[(&str, &str, &str)] = &[
    // A new `else if` in the middle of a chain wraps nothing. An `else` with braces ends the chain.
    ("if (a) f(); else g(x);", "if (a) f(); else if (b) h(); else g(x);", "add-branch"),
    ("if (a) f(); else if (b) h(); else g(x);", "if (a) f(); else g(x);", "remove-branch"),
    ("if (b) g(); else if (a) f(x);", "if (a) f(x);", "remove-branch"),
    ("if (a) f(); else g(x);", "if (a) f(); else { if (b) h(); else g(x); }", "wrap-in-if-else"),
    ("if (a) f(); else g(x);", "if (a) f(); else { if (b) g(x); }", "wrap-in-if"),
    ("if (a) f(); if (b) g(x);", "if (a) f(); else if (b) g(x);", ""),
    ("if (a) f(); else g(x);", "if (a) f(); g(x);", "unwrap-from-if"),
    // Code counts as wrapped only if it is unchanged and keeps its position.
    ("put(key, a.b(), 1);", "if (ok) put(key, a.b(), 1, c);", "add-branch replace-call"),
    ("f(); g(); h(); log(x);", "if (a) log(x); f(); g(); h();", "add-branch"),
    ("if (a) log(x); f(); g(); h();", "f(); g(); h(); log(x);", "remove-branch"),
    // Two guards are not the same guard merely because they return the same value.
    ("if (a.b()) return 0; f(); g();", "f(); g(); if (n > max) return 0;", "add-returning-branch remove-branch"),
    ("if (a.b()) return 0; f(); g();", "if (n > max) return 0; f(); g();", "change-condition"),
    ("switch (a) { case 1: return x; }", "switch (a) { case 1: case 2: return x; }", "add-branch"),
    ("switch (a) { case 1: f(); }", "switch (a) { case 1: f(); case 2: return x; }", "add-returning-branch"),
    ("switch (a) { case 1: case 2: f(); }", "switch (a) { case 1: f(); }", "remove-branch"),
    ("f();", "f(); switch (a) { case 1: g(); case 2: throw e; }", "add-throwing-branch"),
    ("f();", "f(); log(a ? b : c);", "add-branch"),
    ("f(n, 1);", "int m = ok ? n : 0; f(m, 1);", "wrap-in-if-else"),
];

/// More cases in the format of `CASES`, about conditions, references and whole patches.
#[rustfmt::skip]
const EXPRESSION_CASES: &[(&str, &str, &str)] = &[
    ("if (!a) f();", "if (!(a || b)) f();", "extend-condition"),
    ("if (a && b || c) f();", "if (a && b || c && b) f();", "extend-condition"),
    ("if (a) f();", "if (!a) f();", "change-condition"),
    ("if (s.has(1)) f();", "if (s.has(x) && b) f();", "change-condition extend-condition"),
    ("if (a * b == 0) f();", "if (a == 0 || b == 0) f();", "change-condition"),
    ("if (s.has(a)) f();", "if (s.has(b)) f();", "replace-variable"),
    // Extracting a variable changes nothing.
    ("if (a.b() > 0) f();", "int n = a.b(); if (n > 0) f();", ""),
    ("if (a.b() > 0) f();", "int n = a.b(); if (n > 0 && c) f();", "extend-condition"),
    ("if (a) f();", "boolean ok = a || b; if (ok) f();", "extend-condition"),
    ("if (n > 0) f();", "boolean ok = n > 0; if (ok) f();", ""),
    // Copying an expression into other code is not an extraction. Nor is copying it into a variable
    // that is read elsewhere.
    ("if (n > 0) f();", "log(n > 0); if (n >= 0) f();", "change-condition"),
    ("if (n > 0) f();", "if (n >= 0) f(); log(n > 0);", "change-condition"),
    ("if (n > 0) f();", "boolean was = n > 0; if (n >= 0) f(); log(was);", "change-condition"),
    ("n = a.first();", "log(a.first()); n = a.last();", "replace-call"),
    ("int n = a.first(); g(n);", "int n = a.last(); g(n); n = a.first();", ""),
    ("int n = a.first(); g(n); n = a.first();", "int n = a.last(); g(n); n = a.last();", "repeat-change replace-call"),
    ("f(a, width);", "f(a, 0);", "replace-variable"),
    ("n = f(a);", "n = f(a, b);", "replace-call"),
    (r#"n = f("a");"#, r#"n = f("a", "b");"#, ""),
    ("n = a.first(x);", "n = b.size();", ""),
    ("if (a) f(); else g();", "if (!a) g(); else f();", "change-condition"),
    ("if (a) { f(); tick(); } while (b) { g(); tick(); } x(); y(); z();", "if (a) { f(); } while (b) { g(); }", ""),
];

fn names(old: &str, new: &str) -> BTreeSet<String> {
    names_in(("A.java", &method(old), &method(new)))
}

fn names_in(file: File) -> BTreeSet<String> {
    with_diffs(&[file], catalogue(), |diffs, patterns| {
        let found = patterns.iter().filter(|it| !it.find(diffs, &mut Search::default()).is_empty());
        found.map(|pattern| pattern.name.clone()).collect()
    })
}

#[test]
fn each_change_gets_its_names_and_no_others() {
    let mut wrong = Vec::new();
    for &(old, new, expected) in CASES {
        let found: Vec<_> =
            names(old, new).into_iter().filter(|name| name != "single-line").collect();
        wrong.extend((found.join(" ") != expected).then_some((new, found)));
    }
    assert_eq!(wrong, []);
}

fn is_repair(name: &str) -> bool {
    name != "single-line" && catalogue().iter().any(|it| it.name == name && it.dissection.is_some())
}

/// Checks cases that consist of a path, the old and the new body of a function, and the repair
/// patterns that should match.
#[track_caller]
fn assert_repairs(cases: &[(&str, &str, &str, &str)]) {
    let mut wrong = Vec::new();
    for &(path, old, new, expected) in cases {
        let [old, new] = [old, new].map(|body| match path {
            "a.rs" => format!("fn m() -> T {{\n{body}\n}}"),
            "a.rb" => format!("def m\n{body}\nend"),
            _ => format!("function m() {{\n{body}\n}}"),
        });
        let names = names_in((path, &old, &new));
        let found: Vec<_> = names.into_iter().filter(|it| is_repair(it)).collect();
        wrong.extend((found.join(" ") != expected).then_some((new, found)));
    }
    assert_eq!(wrong, []);
}

#[test]
#[rustfmt::skip]
fn a_conditional_is_kept_when_the_code_around_it_changes() {
    let old = "n = match c { 1 => n * k * 2 + w(c), _ => return e() };";
    assert_repairs(&[
        ("a.rs", old, "let n = match c { 1 => w(c), _ => return e() };", "change-arithmetic"),
        ("a.rs", old, "let n = match c { 1 => w(c), 2 => z, _ => return e() };", "add-branch change-arithmetic"),
        ("a.rs", "n = if c { p } else { q.r(s, t, u) };", "let n = if c { p } else { 0 };", ""),
        ("a.js", "s = (n > 1 ? 's' : '' + t.end(2)).trim();", "s = ((n > 1 ? 's' : '') + t.end(2)).trim();", "change-arithmetic"),
        // Two conditional expressions are not the same one merely because their conditions are
        // equal.
        ("a.js", "f(c ? 1 : 2, k); g(); h(k);", "f(k); g(); h(k, [c ? p : q]);", "add-branch remove-branch replace-call"),
    ]);
}

#[test]
fn the_result_of_a_block_is_an_expression_like_any_other() {
    assert_repairs(&[
        ("a.rs", "s.len == 0", "s.len == 0 && !s.is_open()", "extend-condition"),
        ("a.rs", "s.is_empty()", "s.is_empty() && ok", "extend-condition"),
        ("a.rs", "s.is_empty() && ok", "s.is_empty()", "reduce-condition"),
        ("a.rs", "s.is_empty() || s.is_open()", "s.len == 0 || s.is_open()", "change-condition"),
        ("a.rs", "f(); a < b", "f(); a <= b", "change-condition"),
        ("a.rs", "a + b", "a - b", "change-arithmetic"),
        ("a.rs", "a + 1 < b", "a - 1 < b", "change-condition"),
        ("a.rs", "s.len() > 0", "let n = s.len(); n > 0", ""),
        ("a.rb", "@a > 0", "@a > 0 && @b", "extend-condition"),
        ("a.js", "a || fail(); g();", "a || b || fail(); g();", "extend-condition"),
    ]);
}

#[test]
fn an_operator_that_becomes_a_logical_one_changes_a_condition() {
    assert_repairs(&[
        ("a.js", "g(a ?? b);", "g(a || b);", "change-condition"),
        ("a.js", "g(a || b);", "g(a ?? b);", "change-condition"),
        ("a.js", "g(a & b);", "g(a && b);", "change-condition"),
        ("a.js", "g(a & b);", "g(a | b);", ""),
    ]);
}

#[test]
fn repair_patterns_follow_the_patch_as_it_reads() {
    let mut wrong = Vec::new();
    for &(old, new, expected) in BRANCH_CASES.iter().chain(EXPRESSION_CASES) {
        let found: Vec<_> = names(old, new).into_iter().filter(|it| is_repair(it)).collect();
        wrong.extend((found.join(" ") != expected).then_some((new, found)));
    }
    assert_eq!(wrong, []);
}

#[test]
fn a_link_of_a_chain_is_an_added_branch_in_each_language() {
    for (path, before, link, after) in [
        ("a.py", "if a:\n  f()\n", "elif b:\n  h()\n", "else:\n  g(x)\n"),
        ("a.rb", "if a\n  f(1)\n", "elsif b\n  h(1)\n", "else\n  g(x)\nend\n"),
        ("a.rs", "fn m() { if a { f(); }", " else if b { h(); }", " else { g(x); } }"),
        ("a.go", "package p\nfunc m() { if a { f() }", " else if b { h() }", " else { g(x) } }"),
        ("a.js", "if (a) { f(); }", " else if (b) { h(); }", " else { g(x); }"),
        ("a.ts", "if (a) { f(); }", " else if (b) { h(); }", " else { g(x); }"),
        ("a.c", "void m() { if (a) f();", " else if (b) h();", " else g(x); }"),
        ("a.cpp", "void m() { if (a) f();", " else if (b) h();", " else g(x); }"),
        ("a.cs", "void M() { if (a) F();", " else if (b) H();", " else G(x); }"),
        ("a.php", "<?php if ($a) { f(); }", " elseif ($b) { h(); }", " else { g($x); }"),
    ] {
        let short = [before, after].concat();
        let long = [before, link, after].concat();
        for (old, new, expected) in
            [(&short, &long, "add-branch"), (&long, &short, "remove-branch")]
        {
            let mut found = names_in((path, old, new));
            found.remove("single-line");
            assert_eq!(Vec::from_iter(found), [expected], "{new}");
        }
    }
}

#[test]
fn an_if_indented_under_an_else_is_no_link_of_a_chain() {
    let old = "if a:\n  f()\nelse:\n  g(x)\n";
    let new = "if a:\n  f()\nelse:\n  if b:\n    h()\n  else:\n    g(x)\n";
    assert!(names_in(("a.py", old, new)).contains("wrap-in-if-else"));
}

#[test]
fn a_branch_of_another_kind_explains_a_miss() {
    let reason = |new: &str| {
        with_diffs(&[("A.java", &method("f();"), &method(new))], catalogue(), |diffs, patterns| {
            let pattern = patterns.iter().find(|it| it.name == "add-throwing-branch").unwrap();
            let mut search = Search::new(Search::DEFAULT_STEPS, true);
            assert!(pattern.find(diffs, &mut search).is_empty());
            search.nearest_miss.unwrap().reason
        })
    };
    assert_eq!(reason("if (a) return; f();"), "this branch is new, and returns");
    assert_eq!(reason("g();"), "no branch was inserted or deleted");
}

#[test]
fn every_pattern_has_a_case_and_a_description() {
    for pattern in catalogue() {
        let has_case = CASES.iter().any(|case| case.2.split(' ').any(|name| name == pattern.name));
        assert!(has_case || pattern.name == "single-line", "{}", pattern.name);
        assert!(!pattern.about.is_empty() && pattern.warnings.is_empty(), "{}", pattern.name);
    }
}

#[test]
fn a_single_line_is_one_statement_however_it_is_laid_out() {
    assert!(names("f(a,\nb);\ng();", "f(c,\nd);\ng();").contains("single-line"));
    let cases = |labels: &str| format!("switch (a) {{\n{labels}\nf();\n}}");
    assert!(names(&cases("case 1:"), &cases("case 1:\ncase 2:")).contains("single-line"));
    assert!(!names("f(a);\ng(b);", "f(c);\ng(d);").contains("single-line"));
}

#[test]
fn a_null_check_is_known_in_each_language_s_idiom() {
    for (name, path, before, test, after) in [
        ("add-null-check", "a.rs", "fn f() {", "if a.is_none() { g(); }", "}"),
        ("add-not-null-check", "a.rs", "fn f() {", "if a.is_some() { g(); }", "}"),
        ("add-null-check", "a.rb", "def f\n h(1)\n", "g if a.nil?", "\nend"),
        ("add-null-check", "a.py", "h(1)\n", "if a is None: g()", "\n"),
        ("add-null-check", "a.cs", "void F() {", "if (a is null) G();", "}"),
        ("add-not-null-check", "a.cs", "void F() {", "if (a is not null) G();", "}"),
    ] {
        let (old, new) = ([before, after].concat(), [before, test, after].concat());
        assert!(names_in((path, &old, &new)).contains(name), "{new}");
    }
}

#[test]
fn a_removed_function_is_no_removed_branch() {
    let old = "def f(a):\n  if a: g()\nh()\n";
    assert!(!names_in(("a.py", old, "h()\n")).contains("remove-branch"));
    assert!(names_in(("a.py", "if a: g()\nh()\n", "h()\n")).contains("remove-branch"));
}

#[test]
fn a_condition_that_moves_to_the_next_link_is_not_changed() {
    let old = "if (!near(x, 0)) { if (r == null) { r = i; } else { return null; } }";
    let new = "if (near(x, 1) && r == null) { r = i; } else if (!near(x, 0)) { return null; }";
    assert!(!names(old, new).contains("change-condition"));
}
