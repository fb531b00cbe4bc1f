use std::collections::BTreeSet;

use etio_syntax::{Language, Tree};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::file::{ChangedFile, FileEdit};
use super::graph::{Edit, EditGraph, EditSet, RevertRule};
use super::needs::needs;
use super::reduction::{Level, Reduced, RevertOutcome, reduce};
use super::repair::repair_rules;
use super::splice::{apply, hunks, in_order};
use crate::answer::Place;
use crate::executor::Diagnostic;

struct Example {
    file: ChangedFile,
    edits: Vec<FileEdit>,
    old: Tree,
}

impl Example {
    fn new(path: &str, old: &str, new: &str) -> Self {
        let [old, new] = [old, new].map(|it| Tree::parse(Language::of_path(path).unwrap(), it));
        assert_eq!((old.warning(), new.warning()), (None, None));
        let file = ChangedFile::new(path.into(), new.source().into(), Some(&old), Some(new));
        Self { edits: file.by_syntax(&old), file, old }
    }

    fn without(&self, edits: impl IntoIterator<Item = usize>) -> String {
        let splices = in_order(edits.into_iter().flat_map(|edit| &self.edits[edit].splices));
        String::from_utf8(apply(&self.file.new, 0..self.file.new.len(), &splices).unwrap()).unwrap()
    }

    /// Each edit as `-removed +added`, with its lines trimmed.
    fn shown(&self) -> Vec<String> {
        let show = |edit: usize| {
            let old = self.without([edit]);
            let new = self.without([]);
            let mut lines = Vec::new();
            for hunk in hunks(new.as_bytes(), &in_order(&self.edits[edit].splices)) {
                for (sign, text, range) in [('-', &old, hunk.old), ('+', &new, hunk.new)] {
                    let own = text.lines().skip(range.start).take(range.len());
                    lines.extend(own.map(|line| format!("{sign}{}", line.trim())));
                }
            }
            lines.join(" ")
        };
        (0..self.edits.len()).map(show).collect()
    }

    fn number(&self, text: &str) -> usize {
        let shown = self.shown();
        shown.iter().position(|it| it.contains(text)).unwrap_or_else(|| panic!("{shown:#?}"))
    }

    fn needs(&self, text: &str, is_compiled: bool) -> BTreeSet<usize> {
        let files = std::slice::from_ref(&self.file);
        needs(files, &self.edits, is_compiled).edits[self.number(text)].clone()
    }

    /// Each edit can be reverted alone, and all together give the old code.
    fn assert_sound(&self) {
        for edit in 0..self.edits.len() {
            assert!(self.file.accepts(self.without([edit]).as_bytes()), "{}", self.without([edit]));
        }
        let all = self.old.revise(self.without(0..self.edits.len()));
        assert!(all.root().same_code(self.old.root()), "{}", all.source());
    }
}

#[test]
fn a_hunk_is_cut_into_its_statements() {
    for (path, old, new, expected) in [
        (
            "a.py",
            "def f(x):\n    a = 1\n    b = g(x)\n    return a + b\n",
            "def f(x):\n    # Now with a log.\n    a = 2\n    b = g(x, a)\n    log(b)\n    return a + b\n",
            &["-a = 1 +a = 2", "-b = g(x) +b = g(x, a)", "+log(b)"][..],
        ),
        (
            "a.py",
            "def f(x):\n    if x:\n        a()\n        b()\n    c()\n",
            "def f(x):\n    if x:\n        a()\n",
            &["-b()", "-c()"],
        ),
        ("a.py", "def f(x):\n  a()\n  b()\n", "def f(x):\n    a()\n", &["-b()"]),
        (
            "a.py",
            "def f(x):\n    if x:\n        a()\n    return 1\n",
            "def f(x):\n    if x:\n        a()\n    else:\n        b()\n    return 1\n",
            &["+else: +b()"],
        ),
        (
            "a.py",
            "T = {\n    'a': 1,\n    'd': 4,\n}\n",
            "T = {\n    'a': 1,\n    'b': 2,\n    'c': 3,\n    'd': 4,\n}\n",
            &["+'b': 2,", "+'c': 3,"],
        ),
        (
            "a.py",
            "class A:\n  @cache\n  def f(x):\n    a()\n",
            "class A:\n  def f(x):\n    a()\n",
            &["-@cache"],
        ),
        ("a.py", "# Shop.\nx = 1\n", "# Shop.\ndef f():\n  a()\nx = 1\n", &["+def f(): +a()"]),
        (
            "a.py",
            "def f():\n  a()\n  b = 1\n  return b\n",
            "def f():\n  a()\n  yield c\n",
            &["-b = 1", "-return b +yield c"],
        ),
        ("a.py", "x = a + c\n", "x = (a\n     + b)\n", &["-x = a + c +x = (a ++ b)"]),
        ("a.py", "x = 'a b'\r\ny = 1\r\n", "x = 'ab'\r\n", &["-x = 'a b' +x = 'ab'", "-y = 1"]),
        (
            "a.js",
            "export function f(x) {\n  const a = x.trim();\n  return a;\n}\n",
            "export function g() {}\nexport function f(x) {\n  const a = x.trimEnd();\n  g();\n  return a;\n}\n",
            &["+export function g() {}", "-const a = x.trim(); +const a = x.trimEnd();", "+g();"],
        ),
        (
            "A.java",
            "class A {\n  int a() {\n    return 1;\n  }\n  int b() {\n    return 2;\n  }\n}\n",
            "class A {\n  int b() {\n    return 3;\n  }\n  int a() {\n    return 1;\n  }\n}\n",
            &["-return 2; +return 3;"],
        ),
        (
            "a.rs",
            "fn f(n: u8) -> u8 {\n    check(n);\n    n + 1\n}\n",
            "/// Logs.\n#[inline]\nfn log() {}\nfn f(n: u8) -> u8 {\n    n + 2\n}\n",
            &["+/// Logs. +#[inline] +fn log() {}", "-check(n);", "-n + 1 +n + 2"],
        ),
        (
            "a.go",
            "package a\nfunc f(n int) int {\n\tif n < 0 {\n\t\treturn 0\n\t}\n\treturn n\n}\n",
            "package a\nfunc f(n int) int {\n\tif n <= 1 {\n\t\tlog(n)\n\t\treturn 0\n\t}\n\treturn n\n}\n",
            &["-if n < 0 { +if n <= 1 {", "+log(n)"],
        ),
        (
            "a.c",
            "int f(int n) {\n  grow(n);\n  n++;\n  return n;\n}\n",
            "int f(int n) {\n  n++;\n  shrink(&n, 2);\n  return n;\n}\n",
            &["-grow(n);", "+shrink(&n, 2);"],
        ),
    ] {
        let example = Example::new(path, old, new);
        assert_eq!(example.shown(), expected, "{new}");
        if path != "A.java" {
            example.assert_sound();
        }
    }
}

#[test]
fn a_line_comes_back_below_its_comment() {
    let old = "def f():\n    a()\n\n    # Then this.\n    b()\n\n    # Last.\n    c()\n";
    assert_eq!(Example::new("a.py", old, &old.replace("    b()\n", "")).without([0]), old);
}

#[test]
fn comments_and_layout_are_no_edits() {
    let example = Example::new("a.py", "x = f(1, 2)\n", "# Wider.\nx = f(\n    1,\n    2,\n)\n");
    assert_eq!(example.shown(), [""; 0]);
}

#[test]
fn a_statement_has_a_splice_for_each_expression() {
    let example = Example::new("a.py", "x = f(a, 1) + g(b)\n", "x = f(a, 2) + h(b)\n");
    let texts = Vec::from_iter(example.edits[0].splices.iter().map(|it| &*it.text));
    assert_eq!(texts, [b"1", b"g"]);
}

#[test]
fn a_use_brings_its_import_back_and_a_new_function_stays() {
    let example = Example::new(
        "a.py",
        "import math\nimport sys\ndef f(x):\n    return math.floor(x)\n",
        "import sys\ndef down(x):\n    return int(x)\ndef f(x):\n    return down(x)\n",
    );
    let [import, helper, call] =
        ["-import", "+def down", "math.floor"].map(|it| example.number(it));
    assert_eq!(example.needs("math.floor", false), [import].into());
    assert_eq!(example.needs("+def down", false), [call].into());
    let files = std::slice::from_ref(&example.file);
    assert_eq!(needs(files, &example.edits, false).supporting, [import, helper].into());
}

#[test]
fn items_and_registered_functions_that_changed_places_stay_whole() {
    for (path, old, new) in [
        (
            "a.js",
            "const r = {\n  a: 1,\n  b: 2,\n  c: 3,\n};\n",
            "const r = {\n  b: 2,\n  a: 1,\n  c: 3,\n};\n",
        ),
        ("a.py", "r = [\n  'a',\n  'b',\n  'c',\n]\n", "r = [\n  'b',\n  'a',\n  'c',\n]\n"),
        (
            "a.py",
            "@r\ndef a():\n  f()\n@r\ndef b():\n  g()\n",
            "@r\ndef b():\n  g()\n@r\ndef a():\n  f()\n",
        ),
    ] {
        let example = Example::new(path, old, new);
        let needs = needs(std::slice::from_ref(&example.file), &example.edits, false);
        assert_eq!(needs.edits, [[1].into(), [0].into()], "{new}");
    }
}

#[test]
fn a_rename_and_a_move_stay_whole() {
    let example = Example::new(
        "a.py",
        "def f(x):\n    total = x + 1\n    start(x)\n    stop(x)\n    flush(x)\n    return total * 2\n",
        "def f(x):\n    amount = x + 1\n    stop(x)\n    flush(x)\n    start(x)\n    return amount * 2\n",
    );
    for (one, other) in [("+amount =", "+return amount"), ("-start", "+start")] {
        assert_eq!(example.needs(one, false), [example.number(other)].into());
        assert_eq!(example.needs(other, false), [example.number(one)].into());
    }
}

#[test]
fn extracted_code_comes_back_in_place_of_its_call_and_the_new_function_stays() {
    let example = Example::new(
        "a.py",
        "def f(x):\n    start(x)\n    check(x.a == y.a, x.b == y.b)\n    stop(x)\n    flush(x)\ndef g(x):\n    send(x)\n",
        "def verify(x):\n    check(x.a == y.a, x.b == y.b)\ndef f(x):\n    start(x)\n    stop(x)\n    verify(x)\n    flush(x)\n\
         def g(x):\n    send(verify(x))\n",
    );
    assert_eq!(example.needs("-check", false), [example.number("+verify(x)")].into());
    assert!(example.needs("+def verify", false).contains(&example.number("-check")));
}

#[test]
fn a_call_can_do_without_a_new_parameter_only_if_nothing_is_compiled() {
    let example = Example::new(
        "a.js",
        "function f(a) {\n  return a;\n}\nfunction g(b) {\n  return f(b);\n}\n",
        "function f(a, n) {\n  return a;\n}\nfunction g(b) {\n  return f(b, 2);\n}\n",
    );
    let [signature, call] = ["function f", "f(b, 2)"].map(|it| example.number(it));
    assert_eq!(example.needs("function f", false), [call].into());
    assert_eq!(example.needs("f(b, 2)", false), [].into());
    assert_eq!(example.needs("f(b, 2)", true), [signature].into());
}

#[test]
fn an_error_tells_what_a_revert_lacks() {
    let example = Example::new(
        "a.rs",
        "fn size() -> u8 {\n    1\n}\nfn f() -> u8 {\n    size()\n}\nfn g() -> u8 {\n    2\n}\n",
        "fn size() -> u64 {\n    1\n}\nfn f() -> u8 {\n    size() as u8\n}\nfn g() -> u8 {\n    3\n}\n",
    );
    let [signature, call] = ["fn size", "as u8"].map(|it| EditSet::from([example.number(it)]));
    let rules = |reverted: &EditSet| {
        let place = Some(Place { file: "/home/shop/a.rs".to_owned(), line: 5 });
        let error = Diagnostic { is_warning: false, place, message: "mismatched types".to_owned() };
        repair_rules(std::slice::from_ref(&example.file), &example.edits, reverted, &[error])
    };
    assert_eq!(rules(&call), [RevertRule { when: call.clone(), then: signature.clone() }]);
    assert_eq!(rules(&signature), [RevertRule { when: signature, then: call }]);
}

/// Edits of equal suspicion, five to a function.
fn graph(count: usize) -> EditGraph {
    let edit = |hunk| Edit { declaration: hunk / 5, hunk, may_matter: true, ..Edit::default() };
    EditGraph { edits: (0..count).map(edit).collect(), ..EditGraph::default() }
}

fn search(
    graph: &EditGraph,
    mut answer: impl FnMut(&EditSet) -> RevertOutcome,
) -> (Option<Reduced>, usize) {
    let mut asked = BTreeSet::new();
    let found = reduce(graph, None, &[Level::Declarations, Level::Hunks], |edits, _| {
        assert!(asked.insert(edits.clone()));
        Ok(answer(edits))
    });
    (found.unwrap(), asked.len())
}

fn passes_if(condition: bool) -> RevertOutcome {
    if condition { RevertOutcome::Passes } else { RevertOutcome::Fails(Vec::new()) }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_search_finds_just_the_needed_edits(needed in prop::collection::btree_set(0..60usize, 1..5)) {
        let (found, runs) = search(&graph(60), |edits| passes_if(needed.is_subset(edits)));
        let found = found.unwrap();
        prop_assert!(found.is_minimal);
        prop_assert!(needed.len() > 1 || runs <= 16, "{runs} trials");
        prop_assert_eq!(found.edits, needed);
    }

    #[test]
    fn all_edits_together_give_the_old_code(
        old in prop::collection::vec(0..12usize, 1..8),
        new in prop::collection::vec(0..12usize, 1..8),
    ) {
        let program = |statements: &[usize]| {
            let statement = |&kind: &usize| match kind % 4 {
                0 => format!("    x = f(x, {kind})\n"),
                1 => format!("    if x > {kind}:\n        g(x)\n"),
                2 => format!("    for y in x:\n        h({kind})\n        x += y\n"),
                _ => format!("    log{kind}(x)  # Step {kind}.\n"),
            };
            format!("def run(x):\n{}", String::from_iter(statements.iter().map(statement)))
        };
        let example = Example::new("a.py", &program(&old), &program(&new));
        let all = example.old.revise(example.without(0..example.edits.len()));
        prop_assert!(all.root().same_code(example.old.root()), "{}", all.source());
    }
}

#[test]
fn what_did_not_run_is_tried_last() {
    let mut graph = graph(100);
    graph.edits[..95].iter_mut().for_each(|edit| edit.may_matter = false);
    let (found, runs) = search(&graph, |edits| passes_if(edits.contains(&95)));
    assert_eq!((found.unwrap().edits, runs), ([95].into(), 2));
    let (found, _) = search(&graph, |edits| passes_if(edits.contains(&7)));
    assert_eq!(found.unwrap().edits, [7].into());
    assert_eq!(search(&graph, |_| passes_if(false)).0, None);
}

#[test]
fn an_error_is_made_only_once() {
    let mut errors = 0;
    let (found, _) = search(&graph(20), |edits| {
        if edits.contains(&1) && !edits.contains(&17) {
            errors += 1;
            return RevertOutcome::Fails(vec![RevertRule { when: [1].into(), then: [17].into() }]);
        }
        passes_if(edits.contains(&1))
    });
    assert_eq!((found.unwrap().edits, errors), ([1, 17].into(), 1));
}
