//! Tests the properties that every language must have, and the constructs that differ most between
//! grammars.

use etio_syntax::{Diff, Fragment, Kind, Language, Node, Role, Tree, Warning};

use crate::{parse, samples};

fn line_with(tree: &Tree, text: &str) -> usize {
    tree.line_of(tree.source().find(text).unwrap())
}

fn first(tree: &Tree, kind: Kind) -> Node<'_> {
    let found = tree.root().subtree().find(|node| node.kind() == kind);
    found.unwrap_or_else(|| panic!("no {kind} in {tree:?}"))
}

#[test]
fn a_guard_has_one_shape_in_every_language() {
    for tree in samples() {
        assert_eq!(tree.warning(), None, "{:?}", tree.language());
        let guard = first(&tree, Kind::If);
        let condition = guard.child(Role::Condition).unwrap().subtree();
        let words: Vec<_> = condition.map(|node| node.meaning().trim_start_matches('$')).collect();
        assert_eq!(words, ["||", "==", "name", "null", "<", "wanted", "0"]);
        let then = guard.child(Role::Then).unwrap();
        assert_eq!(then.outline(), "Block(Return(Expression: Literal 0))");
    }
}

#[test]
fn assignments_calls_and_parameters_have_their_roles() {
    for tree in samples() {
        let assignment = first(&tree, Kind::OperatorAssignment);
        assert_eq!(assignment.label(), "-=");
        assert_eq!(assignment.child(Role::Assigned).unwrap().kind(), Kind::VariableWrite);
        let take = tree.function_at(assignment.line()).unwrap();
        let mut parameters = take.children().filter(|node| node.role() == Role::Parameter);
        assert!(
            parameters.any(|it| it.kind() == Kind::Parameter && it.label().ends_with("wanted"))
        );
        let mut calls = take.subtree().filter(|node| node.kind() == Kind::Invocation);
        assert!(calls.any(|call| call.child(Role::Argument).is_some()), "{take:?}");
    }
}

#[test]
fn every_language_knows_its_comments_and_functions() {
    for tree in samples() {
        let heading = line_with(&tree, "on the shelves");
        let remark = line_with(&tree, "Nothing");
        assert!(!tree.has_code(heading) && !tree.has_code(remark), "{:?}", tree.language());
        assert!(tree.has_code(remark + 1));
        assert_eq!(tree.function_at(heading), None);
        assert_eq!(tree.function_at(remark).unwrap().label(), "take");
    }
}

#[test]
fn no_change_to_a_name_or_a_number_goes_unseen() {
    for tree in samples() {
        let source = tree.source();
        let word_ends = source.match_indices(|c: char| !c.is_alphanumeric()).map(|(at, _)| at);
        for end in word_ends.filter(|&at| source[..at].ends_with(char::is_alphanumeric)) {
            let changed = tree.revise(format!("{}7{}", &source[..end], &source[end..]));
            let in_comment = tree.comments().iter().any(|it| it.start < end && end <= it.end);
            let is_seen = changed.warning().is_some() || !changed.root().same_code(tree.root());
            assert_eq!(is_seen, !in_comment, "{}", &source[..end]);
        }
    }
}

#[test]
fn line_endings_and_wide_characters_shift_nothing() {
    for tree in samples() {
        let other =
            tree.revise(tree.source().replace('\n', "\r\n").replace("Nothing", "Rien à 取"));
        assert_eq!(Diff::new(&tree, &other).edits(), []);
        let before = first(&tree, Kind::Return);
        let after = first(&other, Kind::Return);
        assert_eq!((before.line(), before.text()), (after.line(), after.text()));
    }
}

#[test]
fn an_incremental_parse_gives_the_same_tree_as_a_fresh_parse() {
    let facts = |tree: &Tree| {
        let nodes = tree.root().subtree().map(|it| (it.fingerprint(), it.role(), it.span()));
        (nodes.collect::<Vec<_>>(), tree.comments().to_vec(), tree.warning())
    };
    for mut tree in samples() {
        let original = tree.source().to_owned();
        let lines: Vec<_> = original.split_inclusive('\n').collect();
        for gone in 0..lines.len() {
            for source in [[&lines[..gone], &lines[gone + 1..]].concat().concat(), original.clone()]
            {
                tree = tree.revise(&source);
                assert_eq!(facts(&tree), facts(&Tree::parse(tree.language(), source)));
            }
        }
    }
}

#[test]
fn chains_of_else_if_nest_alike() {
    let java = parse("java", "if (a) x(); else if (b) y(); else { z(); }");
    for (language, code) in [
        ("python", "if a: x()\nelif b: y()\nelse: z()"),
        ("ruby", "if a then x() elsif b then y() else z() end"),
        ("php", "<?php if (a) { x(); } elseif (b) { y(); } else { z(); }"),
        ("rust", "fn f() { if a { x(); } else if b { y(); } else { z(); } }"),
        ("go", "func f() { if a { x() } else if b { y() } else { z() } }"),
        ("c", "void f() { if (a) x(); else if (b) y(); else z(); }"),
        ("csharp", "if (a) x(); else if (b) y(); else z();"),
        ("javascript", "if (a) x(); else if (b) y(); else z();"),
    ] {
        let tree = parse(language, code);
        assert_eq!(first(&tree, Kind::If).outline(), first(&java, Kind::If).outline());
    }
}

#[test]
fn a_function_name_includes_its_enclosing_type() {
    let name =
        |language, code, line| parse(language, code).function_at(line).unwrap().qualified_name();
    assert_eq!(name("python", "class A:\n  @cached\n  def f(self):\n    go()\n", 2), "A.f");
    assert_eq!(name("python", "def f():\n  def g():\n    go()\n  g()\n", 3), "f.g");
    assert_eq!(name("js", "const f = () =>\n  xs.map(x =>\n    x + 1);", 3), "f");
    assert_eq!(name("rust", "impl Cart {\n  fn total() {}\n}", 2), "Cart.total");
}

#[test]
fn a_file_with_a_syntax_error_is_still_diffed() {
    let code = |limit| format!("FOR_EACH(x, xs) {{{{ ;\nint f(int a) {{ return a < {limit}; }}\n");
    let (old, new) = (parse("c", &code(1)), parse("c", &code(2)));
    assert!(matches!(new.warning(), Some(Warning::SyntaxError { .. })));
    let diff = Diff::new(&old, &new);
    assert_eq!(diff.edits().iter().map(|edit| edit.node().text()).collect::<Vec<_>>(), ["2"]);
}

#[test]
fn a_piece_of_code_parses_in_every_language() {
    for language in Language::all() {
        let fragment = Fragment::parse(language, "close(1)").unwrap();
        let roots: Vec<_> = fragment.roots().map(Node::outline).collect();
        assert_eq!(roots, ["Invocation close(Argument: Literal 1)"], "{language:?}");
    }
    assert_eq!(Fragment::parse(Language::named("java").unwrap(), "a();\nb(;\nc();").err(), Some(2));
}

#[test]
fn the_kind_of_quotes_is_no_change_where_it_means_nothing() {
    let is_same =
        |language, old, new| parse(language, old).root().same_code(parse(language, new).root());
    assert!(is_same(
        "python",
        r#"f('a', b'', 'it\'s', '"', f'{x}')"#,
        r#"f("a", b"", "it's", "\"", f"{x}")"#
    ));
    assert!(is_same("python", "f('a'\n  'b')", "f(\"a\" \"b\")"));
    assert!(is_same("js", "import a from 'a'", "import a from \"a\";"));
    assert!(!is_same("python", r"f(r'\'')", r#"f(r"'")"#));
    assert!(!is_same("java", "f('a');", "f(\"a\");"));
}

#[test]
fn the_code_in_a_string_is_code() {
    for (language, code) in [
        ("python", "x = f'sum: {total(a)!r:>5}.'"),
        ("js", "x = `sum: ${total(a)}.`"),
        ("ruby", "x = \"sum: #{total(a)}.\""),
        ("csharp", "x = $\"sum: {total(a):N2}.\";"),
        ("php", "<?php $x = \"sum: {$cart->total($a)}.\";"),
    ] {
        let tree = parse(language, code);
        let string = first(&tree, Kind::Literal);
        assert!(string.label().contains("sum: {") && !string.label().contains("total"), "{tree:?}");
        assert_eq!(first(&tree, Kind::Invocation).parent(), Some(string), "{tree:?}");
    }
}

#[test]
fn the_arguments_of_well_known_macros_are_expressions() {
    let tree = parse("rust", "fn f() { try!(a.close(1)); }");
    assert_eq!(tree.warning(), None);
    assert_eq!(
        first(&tree, Kind::Invocation).outline(),
        "Invocation try!(Argument: Invocation close(Target: VariableRead a, Argument: Literal 1))"
    );
    let own = parse("rust", "fn f() { write!(a => b; c); }");
    assert_eq!((own.warning(), first(&own, Kind::Invocation).label()), (None, "write!"));
}
