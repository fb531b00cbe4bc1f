//! Tests of code-like patterns, which are written like a diff.

use crate::{count, count_in, parse_error, why_not};

const GUARD: &str = "+ if ($X == null) { return ...; }";

#[test]
fn one_pattern_works_in_every_language() {
    for (path, frame, guard) in [
        ("A.java", "class A { void f() { % go(); } }", "if (a.b == null) return;"),
        ("a.py", "def f():\n%\n  go()", "  if a.b is None:\n    return"),
        ("a.c", "int f() { % go(); }", "if (a->b == NULL) return 0;"),
        ("a.cpp", "int f() { % go(); }", "if (b == nullptr) { return 0; }"),
        ("a.rs", "fn f() { % go(); }", "if b == None { return; }"),
        ("a.go", "func f() error {\n%\ngo1()\n}", "if b == nil { return 0, err }"),
        ("a.js", "function f() { % go(); }", "if (b === null) return;"),
        ("a.ts", "function f(): void { % go(); }", "if (b === undefined) { return; }"),
        ("A.cs", "class A { void F() { % Go(); } }", "if (b == null) return;"),
        ("a.rb", "def f\n%\ngo()\nend", "return 0 if b == nil"),
        ("a.php", "<?php function f() { % go(); }", "if ($b === null) { return; }"),
    ] {
        let (old, new) = (frame.replace('%', ""), frame.replace('%', guard));
        for pattern in [GUARD, "+ if $X is None:\n+     return ..."] {
            assert_eq!(count_in(pattern, &[(path, &old, &new)]), 1, "{path} {pattern}");
            assert_eq!(count_in(pattern, &[(path, &new, &old)]), 0, "{path} {pattern}");
        }
    }
}

#[test]
fn comments_layout_and_braces_do_not_count() {
    assert_eq!(count(GUARD, "", "if ((a) ==\n null) { // none\n return 1; /* so */ }"), 1);
    assert_eq!(count(GUARD, "", "if (a == null) { log(); return; }"), 0);
    assert_eq!(
        count("+ if ($X == null) { ... return; }", "", "if (a == null) { log(); return; }"),
        1
    );
}

#[test]
fn syntax_of_one_language_is_matched_literally() {
    let loose = "f(a == b);";
    let strict = "f(a === b);";
    let pattern = "- $A == $B\n+ $A === $B";
    assert_eq!(count_in(pattern, &[("a.js", loose, strict)]), 1);
    assert_eq!(count_in(pattern, &[("a.js", strict, loose)]), 0);
}

#[test]
fn dots_stand_for_the_whole_head_of_a_loop() {
    assert_eq!(count("+ for (...) { ... }", "", "for (int i = 0; i < n; i++) f(); for (;;) {}"), 2);
}

#[test]
fn added_code_must_be_new() {
    assert_eq!(count(GUARD, "if (a == null) return 1;", "if (a == null) return 2;"), 0);
    assert_eq!(count("- $X.close();", "a.close(); b.close();", "b.close();"), 1);
}

#[test]
fn a_variable_is_the_same_code_everywhere() {
    let pattern = "- $X.size() == 0\n+ $X.isEmpty()";
    assert_eq!(count(pattern, "if (a.b.size() == 0) f();", "if (a.b.isEmpty()) f();"), 1);
    assert_eq!(count(pattern, "if (a.size() == 0) f();", "if (b.isEmpty()) f();"), 0);
    assert_eq!(count("- $X = $X + $Y;\n+ $X += $Y;", "n = n + 2;", "n += 2;"), 1);
    let renamed = "- $F($...ARGS)\n+ $G($...ARGS)";
    assert_eq!(
        [count(renamed, "f(a, 1);", "g(a, 1);"), count(renamed, "f(a, 1);", "f(a, 2);")],
        [1, 0]
    );
}

#[test]
fn both_sides_must_be_in_one_place() {
    let pattern = "- open($X);\n+ attach($X, 1);";
    assert_eq!(count(pattern, "a(); open(f); b();", "a(); attach(f, 1); b();"), 1);
    assert_eq!(count(pattern, "open(f); while (a) b();", "while (a) { b(); attach(f, 1); }"), 0);
}

#[test]
fn a_change_inside_a_wildcard_is_no_match() {
    let pattern = "- if ($OLD) { ... }\n+ if ($NEW) { ... }";
    assert_eq!(count(pattern, "if (a) f();", "if (a) g();"), 0);
    assert_eq!(count(pattern, "if (a) f();", "if (z) return; if (a && b) f();"), 1);
}

#[test]
fn context_lines_say_where() {
    let pattern = "  $F = open(...);\n  ...\n+ $F.close();";
    assert_eq!(count(pattern, "f = open(p); use(f);", "f = open(p); use(f); f.close();"), 1);
    assert_eq!(count(pattern, "f = open(p); use(f);", "f = open(p); use(f); g.close();"), 0);
    let parameter = "- void $F(...) { ... }\n+ synchronized void $F(...) { ... }";
    assert_eq!(
        count_in(
            parameter,
            &[(
                "A.java",
                "class A { public void f(int a) { g(); } }",
                "class A { public synchronized void f(int a) { g(); } }"
            )]
        ),
        1
    );
}

#[test]
fn wrapping_and_unwrapping() {
    let wrap = "+ if ($C) {\n    ...\n+ }";
    assert_eq!(count(wrap, "a(); b(); c();", "a(); if (ok) { b(); c(); }"), 1);
    assert_eq!(count(wrap, "a();", "a(); if (ok) { b(); }"), 0);
    assert_eq!(count("- $X\n+ abs($X)", "f(a - b);", "f(abs(a - b));"), 1);
    assert_eq!(count("- abs($X)\n+ $X", "f(abs(a));", "f(a);"), 1);
}

#[test]
fn where_clauses_test_variables() {
    let calls =
        |clause| count(&format!("where: {clause}\n+ $F($A);"), "", "getA(1); setA(b); getB(b);");
    let clauses =
        ["$F matches ^get", "$F does not match ^get", "$A is Literal", "$A is not Literal"];
    assert_eq!(clauses.map(calls), [2, 1, 1, 2]);
}

#[test]
fn further_hunks_count_and_rule_out_across_files() {
    let pattern = "+ lock($X)\n@@ none\n+ unlock($X)";
    assert_eq!(count(pattern, "", "lock(a); lock(b); unlock(a);"), 1);
    assert_eq!(
        [count("@@ count 2..\n+ f()", "", "f();"), count("@@ count 2..\n+ f()", "", "f(); f();")],
        [0, 2]
    );
    let tested = "scope: commit\n+ def $F(...): ...\n@@ in tests/*\n+ $F(...)";
    let files = [("a.py", "", "def f(x): g()\ndef h(): g()"), ("tests/a.py", "", "assert f(1)")];
    assert_eq!(count_in(tested, &files), 1);
}

#[test]
fn a_miss_is_explained() {
    assert_eq!(why_not(GUARD, "", "if (a == null) throw e;"), "`throw e;` is not `return ...;`");
    assert!(
        why_not(GUARD, "if (a == null) return 1;", "if (a == null) return 2;")
            .ends_with("was there before")
    );
    assert!(
        why_not("where: $A is Literal\n+ f($A)", "", "f(a);")
            .contains("`$A is Literal` is false of `a`")
    );
}

#[test]
fn a_parse_error_has_its_line_and_suggests_the_nearest_name() {
    assert_eq!(parse_error("nmae: x\n+ f()"), "p:1: unknown setting `nmae`; did you mean `name`?");
    assert_eq!(
        parse_error("# why\nwhere: $NAM is Literal\n+ f($NAME)"),
        "p:2: unknown variable `NAM`; did you mean `NAME`?"
    );
    assert!(
        parse_error("syntax: java\n+ a();\n+ b(;\n+ c();")
            .starts_with("p:3: this does not parse as java")
    );
    assert!(parse_error("f();").contains("describes no change"));
    assert!(parse_error("version: 2\n+ f()").contains("newer etio"));
}

#[test]
fn a_variable_may_be_part_of_a_path_or_a_type() {
    let rust =
        [("a.rs", "fn f() { Vec::new(); Map::new(); }", "fn f() { Vec::empty(); Map::empty(); }")];
    assert_eq!(count_in("- Vec::new()\n+ Vec::$F()", &rust), 1);
    assert_eq!(count_in("- $T::new()\n+ $T::empty()", &rust), 2);
    let widened = "- ArrayList<$T> $X = $V;\n+ List<$T> $X = $V;";
    assert_eq!(count(widened, "ArrayList<Item> a = f();", "List<Item> a = f();"), 1);
    assert_eq!(count(widened, "ArrayList<Item> a = f();", "List<Thing> a = f();"), 0);
}

#[test]
fn a_string_of_dots_matches_an_interpolated_string() {
    let files = [("a.py", "f()\n", "f()\nlog(f'{a.b()}')\nlog('a' 'b')\nlog(1)\n")];
    assert_eq!(count_in("+ log(\"...\")", &files), 2);
    assert_eq!(count_in("+ $X.b()", &files), 1);
}

#[test]
fn an_if_may_have_a_statement_before_its_condition() {
    let files =
        [("a.go", "func f() { h() }", "func f() { h(); if e := g(); e != nil { return e } }")];
    assert_eq!(count_in("+ if ($E != null) { return $E; }", &files), 1);
}

#[test]
fn a_condition_may_continue_on_the_next_line() {
    let files = [("a.rs", "fn f() { g(a()); }", "fn f() { g(a() || b); }")];
    assert_eq!(count_in("syntax: rust\n- $A\n+ $A\n+ || b", &files), 1);
}
