//! What is layout and what is not. A case is a language, and code that has `«old¦new»` in it.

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
fn what_breaks_the_build_counts() {
    are_changes(&[
        ("java", "class A { void f() { g(1«)¦»; } }"),
        ("java", "class A { void f() { g(1)«;¦» } }"),
        ("c", "void f() { g(); «}¦»"),
        ("c", "int a;«\n¦ »#include <b.h>\n"),
        ("c", "#if A\n#if B\n#endif«\n¦»#endif\n"),
        ("java", "package a;«¦;» import b.C;"),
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
fn white_space_counts_where_a_program_can_tell() {
    are_changes(&[
        ("python", "for a in b:\n  f()\n«¦  »g()"),
        ("python", "x = f'{a«=¦ = »}'"),
        ("python", "x = f'{a:«¦ »d}'"),
        ("csharp", "x = $\"{a:«¦ »d}\";"),
        ("jsx", "x = <p>Hello,«¦ »{name}</p>"),
        ("jsx", "function f() { return« ¦\n»<p/> }"),
        ("jsx", "x = <p>a«¦ »!</p>"),
        ("tsx", "x = <p>{a}« ¦\n»{b}</p>"),
        ("js", "x = `«{}${a}¦${a}{}»`"),
        ("ts", "type A = 'a,«¦ »b' | 'c'"),
        ("rust", "#[doc = \"a,«¦ »b\"] fn f() {}"),
        ("c", "#define A a +«¦ »+b\n"),
        ("c", "#define A \"a,«¦ »b\"\n"),
        ("php", "«¦\n»<?php f();"),
        ("php", "<?php f(); ?>a«¦ »<?php g();"),
    ]);
}

#[test]
fn comments_that_act_count() {
    are_changes(&[
        ("go", "//go:build «a¦b»\n\npackage p"),
        ("go", "package p\n// #define A «1¦2»\n// int a;\nimport \"C\""),
        ("go", "package p\n/* int «a¦b»; */\nimport \"C\""),
        ("go", "package p\nfunc Example() {\n// Output:\n// «1¦2»\n}"),
        ("python", "#!/usr/bin/python«2¦3»\nf()"),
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
