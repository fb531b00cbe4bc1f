//! Every built-in pattern on a change that it names, and none on a change that it does not.

use std::collections::BTreeSet;

use etio_changes::{Search, catalogue};

use crate::{File, method, with_diffs};

/// The old statements, the new, and all the patterns between them but `single-line`.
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
    ("if (a) f(); else g(x);", "if (a) f(); else if (b) g(x);", "wrap-in-if-else"),
    ("wait(10);", "wait(20);", "change-constant"),
    (
        "while (a) { f(); } while (b) { g(); }",
        "while (a) { f(); tick(); } while (b) { g(); tick(); }",
        "repeat-change",
    ),
    ("int a = f(); g(a);", "int b = f(); g(b);", ""),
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
