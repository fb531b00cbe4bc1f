//! Every built-in pattern on a change that it names, and none on a change that it does not.

use std::collections::BTreeSet;

use etio_changes::{Search, catalogue};

use crate::{method, with_diffs};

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
    ("wait(10);", "wait(20);", "change-constant"),
    (
        "while (a) { f(); } while (b) { g(); }",
        "while (a) { f(); tick(); } while (b) { g(); tick(); }",
        "repeat-change",
    ),
    ("int a = f(); g(a);", "int b = f(); g(b);", ""),
];

fn names(old: &str, new: &str) -> BTreeSet<String> {
    with_diffs(&[("A.java", &method(old), &method(new))], catalogue(), |diffs, patterns| {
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
