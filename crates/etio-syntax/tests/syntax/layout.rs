//! Tests which differences count as mere layout. Each case is a language and some code that marks
//! the change as `«old¦new»`.

use etio_syntax::{Diff, Edit};

use crate::parse;

fn versions(case: &str) -> [String; 2] {
    [0, 1].map(|side| {
        let pieces = case.split(['«', '»']);
        pieces.map(|piece| piece.split('¦').nth(side).unwrap_or(piece)).collect()
    })
}

#[track_caller]
fn check(is_change: bool, cases: &[(&str, &str)]) {
    let is_wrong = |&&(language, case): &&(&str, &str)| {
        let [old, new] = versions(case).map(|source| parse(language, &source));
        assert_eq!(old.warning(), None, "{case}");
        Diff::new(&old, &new).edits().is_empty() == is_change
            || old.root().same_code(new.root()) == is_change
    };
    assert_eq!(Vec::from_iter(cases.iter().filter(is_wrong)), Vec::<&(&str, &str)>::new());
}

#[track_caller]
fn are_changes(cases: &[(&str, &str)]) {
    check(true, cases);
}

#[track_caller]
fn are_layout(cases: &[(&str, &str)]) {
    check(false, cases);
}

#[test]
fn the_side_of_an_operator_counts() {
    are_changes(&[
        ("java", "a[«n++¦++n»] = 1;"),
        ("c", "int f() { return «n--¦--n»; }"),
        ("cpp", "int f() { return *«it++¦++it»; }"),
        ("csharp", "x = «n++¦++n»;"),
        ("js", "x = «n++¦++n»"),
        ("ts", "x = «n!¦!n»"),
        ("php", "<?php $x = «$n++¦++$n»;"),
        ("rust", "fn f() { g(«n..¦..n») }"),
        ("ruby", "g(«1..¦..1»)"),
        ("python", "a[«n:¦:n»]"),
    ]);
}

#[test]
fn keywords_and_symbols_without_a_node_count() {
    are_changes(&[
        ("ts", "class A «extends¦implements» B {}"),
        ("csharp", "«class¦struct» A {}"),
        ("cpp", "enum «¦class »E { A };"),
        ("cpp", "void f() { a«.¦->»g(); }"),
        ("c", "struct a«¦ {}»;"),
        ("go", "package p\ntype A «¦= »int"),
        ("go", "package p\nfunc f() { for i «:=¦=» range a {} }"),
        ("js", "import «a¦{ a }» from 'a'"),
        ("js", "f(«function ()¦() =>» { g(this) })"),
        ("js", "x = <a></«a¦b»>"),
        ("java", "switch (k) { case 1«:¦ ->» f(); }"),
        ("php", "<?php $a«->¦?->»f();"),
        ("php", "«<?php¦<?=» $a ?>"),
        ("ruby", "x = { 'a'«:¦ =>» 1 }"),
        ("rust", "mod a«;¦ {}»"),
        ("python", "match v:\n  case «[a]¦(a)»: f()"),
    ]);
}

#[test]
fn separators_count_where_they_mean_something() {
    are_changes(&[
        ("js", "const [«, ¦»a] = f()"),
        ("js", "x = [a,«¦,»]"),
        ("ruby", "f { |«;¦»a| a }"),
        ("python", "a[i«¦,»]"),
        ("python", "x = (a«¦,»)"),
        ("python", "(a«¦,») = x"),
        ("python", "x = ['a'«,¦» 'b']"),
        ("python", "f()«¦,»"),
        ("rust", "fn f() { vec![0«,¦;» 9] }"),
        ("rust", "fn f() { own!((a«¦,»)) }"),
        ("rust", "fn f() { own!(a=>(b«¦,»)) }"),
        ("rust", "fn f(a: (u8«¦,»)) {}"),
        ("rust", "fn f() { g()«¦;» }"),
        ("rust", "fn f() { g(|| «a¦{ a; }») }"),
        ("c", "void f() { if (a)«¦;» g(); }"),
        ("go", "package p\nvar a = f(\n1«,¦»\n)"),
    ]);
}

#[test]
fn parentheses_count_where_the_tree_does_not_show_them() {
    are_changes(&[
        ("rust", "fn f() { «(a.g)¦a.g»(1) }"),
        ("rust", "macro_rules! m { () => { «(a + b)¦a + b» * 2 }; }"),
        ("c", "void f() { «(max)¦max»(a, b); }"),
        ("c", "int a = SQUARE(«(b + 1)¦b + 1»);"),
        ("php", "<?php «($a->f)¦$a->f»();"),
        ("csharp", "x = «(a?.b)¦a?.b».c;"),
        ("ts", "x = «(a?.b)¦a?.b»!.c"),
        ("js", "x = «(a?.b)¦a?.b».c"),
        ("python", "x: Size[«(a + b)¦a + b» * 2]"),
        ("ruby", "def f = super«¦()»"),
    ]);
}

#[test]
fn parentheses_count_where_a_grammar_has_the_wrong_precedence() {
    are_changes(&[
        ("python", "x = «(a ^ b)¦a ^ b» & c"),
        ("python", "x = f'{«(a:=5)¦a:=5»}'"),
        ("ruby", "x = a == «(b == c)¦b == c»"),
        ("ruby", "«(begin; f; end)¦begin; f; end» while a"),
        ("python", "if «(x := a)¦x := a» if b else c: g()"),
        ("ts", "x = «(await f<A>(b))¦await f<A>(b)».c"),
        ("js", "x = «(a || b)¦a || b» ?? c"),
        ("php", "<?php $x = 'a' . «($b + 1)¦$b + 1»;"),
        ("php", "<?php $x = new «(A)¦A»;"),
        ("csharp", "x = «(-a)¦-a» switch { _ => 1 };"),
        ("c", "int a = «(SUM)¦SUM» * 2;"),
        ("cpp", "decltype(auto) f() { return «(a)¦a»; }"),
    ]);
}

/// Each language's binary operators that group to the left, from the loosest to the tightest.
const PRECEDENCE: [(&str, &str, &str); 7] = [
    ("java", "int x = @;", "||, &&, |, ^, &, == !=, <= >=, << >> >>>, + -, * / %"),
    ("csharp", "x = @;", "||, &&, |, ^, &, == !=, <= >=, << >> >>>, + -, * / %"),
    ("js", "x = @", "||, &&, |, ^, &, == !==, <= in instanceof, << >> >>>, + -, * / %"),
    ("go", "package p\nvar x = @", "||, &&, == != <=, + - | ^, * / % << >> & &^"),
    ("rust", "const X: u8 = @;", "||, &&, == <=, |, ^, &, << >>, + -, * / %"),
    ("python", "x = @", "or, and, == <= in is, |, ^, &, << >>, + -, * / // %"),
    ("php", "<?php f(@);", "or, xor, and, ||, &&, |, ^, &, == <=>, <=, ., << >>, + -, * / %"),
];

#[test]
fn parentheses_that_regroup_two_operators_count() {
    let mut wrong = Vec::new();
    for (language, frame, levels) in PRECEDENCE {
        let levels = levels.split(", ").enumerate();
        let operators = Vec::from_iter(
            levels.flat_map(|(level, all)| all.split(' ').map(move |it| (level, it))),
        );
        for &(left_level, left) in &operators {
            for &(right_level, right) in &operators {
                let regrouped = if left_level < right_level {
                    format!("(1 {left} 2) {right} 3")
                } else {
                    format!("1 {left} (2 {right} 3)")
                };
                let [old, new] = [&regrouped, &format!("1 {left} 2 {right} 3")]
                    .map(|code| parse(language, &frame.replace('@', code)));
                if old.root().same_code(new.root()) {
                    wrong.push((language, regrouped));
                }
            }
        }
    }
    assert_eq!(wrong, []);
}

#[test]
fn differences_that_a_macro_can_see_count() {
    are_changes(&[
        ("c", "#define ANY \"*/*\"\nint a = «1¦2»;\n/* b */\n"),
        ("c", "void f() { if (a) «{ SWAP(b, c); }¦SWAP(b, c);» }"),
        ("c", "#define S(a) #a\nvoid f() { g(S(b«¦ »+ c)); }"),
        ("cpp", "auto a = STRINGIFY(b«¦ »+ c);"),
        ("c", "#define S(a) «#a¦(a)»\nvoid f() { g(S(b + c)); }"),
    ]);
    are_layout(&[
        ("c", "void f() { if (a) «{ swap(b, c); }¦swap(b, c);» }"),
        ("c", "#define S(a, b) #a\nvoid f() { g(S(«b + c,¦ b  +\n c, »d)); }"),
        ("cpp", "#define A B<C<D>« ¦»>\n"),
    ]);
}

#[test]
fn with_syntax_errors_strings_count_and_layout_does_not() {
    let has_edit = |language, case| {
        let [old, new] = versions(case).map(|source| parse(language, &source));
        assert_ne!(old.warning(), None, "{case}");
        !Diff::new(&old, &new).edits().is_empty()
    };
    assert!(!has_edit("cpp", "TEMPLATE\nHash«&\n¦ &»CLASS::«\n¦»hash()«\n¦ »{ return *this; }\n"));
    assert!(has_edit("cpp", "TEMPLATE\nHash& CLASS::hash() { return «*¦»this; }\n"));
    assert!(has_edit("python", "x = [1,«\u{a0}¦ »2]"));
    assert!(has_edit("js", "x = `a,«¦ »b ${c"));
    assert!(has_edit("java", "class A { \"a,«¦ »b"));
}

#[test]
fn what_breaks_the_build_counts() {
    are_changes(&[
        ("java", "class A { void f() { g(1«)¦»; } }"),
        ("java", "class A { void f() { g(1)«;¦» } }"),
        ("c", "void f() { g(); «}¦»"),
        ("c", "int a;«\n¦ »#include <b.h>\n"),
        ("c", "#if A\n#if B\n#endif«\n¦»#endif\n"),
        ("java", "package a;«¦;» import b.C;"),
        ("js", "a || «(b = c)¦b = c»"),
        ("js", "f(() => «({ a: 1, b: 2 })¦{ a: 1, b: 2 }»)"),
        ("js", "«(function () {})¦function () {}»()"),
        ("js", "for (let a = 0«;¦\n» a < b; a++) f()"),
        ("python", "def f(«a¦(a)»): g()"),
        ("python", "«a¦(a)»: int = 1"),
        ("ruby", "a[b« ¦\n»- 1]"),
        ("ts", "f(a« ¦\n»as B)"),
        ("ts", "export interface« ¦\n»A {}"),
        ("rust", "fn f(a: &'«¦ »b C) {}"),
        ("c", "#ifdef« ¦\n»A\n#endif\n"),
        ("rust", "fn f() { A { ..b«¦,» }; }"),
        ("python", "f()\n«¦  »g()"),
        ("python", "x = 1 +« ¦\n»2"),
        ("python", "if a:\n    f()\n«¦  »else:\n    g()"),
        ("go", "package p\nfunc f() { if a« ¦\n»{ g() } }"),
    ]);
}

#[test]
fn white_space_counts_where_it_changes_behaviour() {
    are_changes(&[
        ("python", "for a in b:\n  f()\n«¦  »g()"),
        ("python", "x = f'{a«=¦ = »}'"),
        ("python", "x = b'\\u00«AB¦ab»'"),
        ("python", "x = f'{a:«¦ »d}'"),
        ("csharp", "x = $\"{a:«¦ »d}\";"),
        ("jsx", "x = <p>Hello,«¦ »{name}</p>"),
        ("jsx", "function f() { return« ¦\n»<p/> }"),
        ("jsx", "x = <p>a«¦ »!</p>"),
        ("jsx", "x = <p a='\\x«AB¦ab»'/>"),
        ("tsx", "x = <p>{a}« ¦\n»{b}</p>"),
        ("js", "x = `«{}${a}¦${a}{}»`"),
        ("ts", "type A = 'a,«¦ »b' | 'c'"),
        ("rust", "#[doc = \"a,«¦ »b\"] fn f() {}"),
        ("c", "#define A a +«¦ »+b\n"),
        ("c", "#define A \"a,«¦ »b\"\n"),
        ("php", "«¦\n»<?php f();"),
        ("php", "<?php f(); ?>\n«¦\n»"),
        ("php", "<?php f(); ?>a«¦ »<?php g();"),
    ]);
}

#[test]
fn comments_that_are_directives_count() {
    are_changes(&[
        ("go", "//go:build «a¦b»\n\npackage p"),
        ("go", "package p\n// #define A «1¦2»\n// int a;\nimport \"C\""),
        ("go", "package p\n/* int «a¦b»; */\nimport \"C\""),
        ("go", "package p\nfunc Example() {\n// Output:\n// «1¦2»\n}"),
        ("python", "#!/usr/bin/python«2¦3»\nf()"),
        ("python", "«¦\n»#!/usr/bin/python\nf()"),
        ("python", "#!/usr/bin/python«¦\r»\nf()"),
        ("go", "package p\n/* int «a¦b»; */\nimport (\n\t\"C\"\n)"),
        ("go", "package p\nimport (\n\t// int «a¦b»;\n\t\"C\"\n)"),
        ("go", "package p\n/* int «a¦b»; */\n/* c */\nimport \"C\""),
        ("go", "package p\nfunc Example() {\n/* output:\n«1¦2» */\n}"),
        ("java", "class A { /* «\\u002a/ int a; /* ¦»*/ }"),
        ("go", "package p\n// +kubebuilder:default=«1¦2»\ntype A int"),
        ("python", "# -*- coding: «ascii¦utf-8» -*-\nf()"),
        ("python", "f'{«a¦b»()}'"),
        ("ruby", "# frozen_string_literal: «true¦false»\nf"),
        ("ts", "«// @ts-expect-error\n¦»f()"),
        ("js", "import(/* webpackChunkName: '«a¦b»' */ 'm')"),
        ("php", "<?php /** @Route(\"«a¦b»\") */ function f() {}"),
    ]);
    are_layout(&[
        ("go", "package p\n// go: «a¦b»\n\nimport \"C\""),
        ("python", "def f():\n  '«a¦b»'\n  g() # «a¦b»"),
        ("rust", "use a::{b, «¦/* c */ »d};"),
        ("jsx", "x = <p>«¦{/* a */}»</p>"),
    ]);
}

#[test]
fn what_formatters_do_is_layout() {
    are_layout(&[
        ("python", "f(«a, b¦\n    a,\n    b,\n»)"),
        ("python", "from a import «b, c¦(\n  b,\n  c,\n)»"),
        ("python", "for «(a, b)¦a, b» in c: f()«; ¦; »g()"),
        ("python", "if a:« ¦\n  »f()«; ¦\n  »g()"),
        ("python", "x = «a + \\\n  b¦(a\n+ b)»"),
        ("python", "class A«()¦»: x = «0XFF, 1., U'a'¦0xFF, 1.0, \"a\"»"),
        ("python", "x: «List['A']¦(\n  List[\"A\"]\n)» = b'\\x«AB¦ab»'"),
        ("python", "if a:\n  «(b, c)¦b, c» = d"),
        ("python", "«a¦(a)» = b[«c or d¦(c or d)»]"),
        ("python", "x = «br'\\\"', '\\uFE0E'¦rb\"\\\"\", '\\ufe0e'»"),
        ("js", "(function () {}«())¦)()»"),
        ("js", "x = «a && b¦(a && b)» || c"),
        ("js", "f(«a¦(a)» => new A«¦()», [1«¦,»])«¦;»"),
        ("js", "x = { «'a'¦a»: «.50¦0.5» }"),
        ("jsx", "x = <p>«a b¦\n  a\n  b\n»</p>"),
        ("tsx", "x = <p>{a}« ¦{\" \"}\n»{b}</p>"),
        ("ts", "type A = «¦| »'a' | 'b'"),
        ("ts", "interface A { a: B«,¦;» c: D«¦;» }"),
        ("rust", "use a::{b, c«¦,»};"),
        ("rust", "fn f() { own!(g(a«¦,»), b«¦,»); vec!«(1)¦[1]»; return«¦;» }"),
        ("rust", "fn f() { match a { A => «b,¦{ b }» B => g(|| «c¦{ c }»)«¦,» } }"),
        ("go", "package p\nfunc f() { a()«; ¦\n»b(«1¦\n1,\n») }"),
        ("c", "#define A(a) «(a+1)¦\\\n  (a + 1)»\nint a[] = {1«¦,»};"),
        ("cpp", "A<B<C>« ¦»> a;"),
        ("java", "enum A { B«¦,» }"),
        ("csharp", "x = new A { B = 1«¦,» };"),
        ("ruby", "f«(a)¦ a»\na.each «{¦do» |b| g(b) «}¦end»"),
        ("php", "<?php $a = «array(1)¦[1,]»; «IF¦if» ($a) {} «else if¦elseif» ($b) {}« ?>¦»"),
    ]);
}

#[test]
fn a_changed_token_updates_its_node_and_a_separator_comes_with_its_item() {
    let [old, new] = versions("void f() { a«.¦->»g(1«¦, 2»); }").map(|it| parse("cpp", &it));
    let diff = Diff::new(&old, &new);
    let [Edit::Update { old: was, new: is }, Edit::Insert { .. }] = *diff.edits() else {
        panic!("{:?}", diff.edits())
    };
    let [[before, after]] = &diff.changed_tokens(was, is)[..] else { panic!() };
    assert_eq!((&old.source()[before.clone()], &new.source()[after.clone()]), (".g(", "->g("));
}
