//! Tests that applying the edits one by one to the old tree gives the new tree.

use std::collections::HashMap;

use etio_syntax::{Diff, Edit, Kind, Node, Role};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::{parse, samples};

#[derive(Clone)]
struct Cell<'t> {
    says: (Kind, Role, &'t str),
    parent: Option<Node<'t>>,
    children: Vec<Node<'t>>,
}

/// A tree that can be edited. A cell is keyed by its old node or, if it was inserted, by its new one.
struct EditableTree<'t>(HashMap<Node<'t>, Cell<'t>>);

impl<'t> EditableTree<'t> {
    fn copy(&mut self, node: Node<'t>, whole: bool) {
        for node in node.subtree().take(if whole { usize::MAX } else { 1 }) {
            let says = (node.kind(), node.role(), node.label());
            let children = node.children().filter(|_| whole).collect();
            self.0.insert(node, Cell { says, parent: node.parent(), children });
        }
    }

    fn cell(&mut self, node: Node<'t>) -> &mut Cell<'t> {
        self.0.get_mut(&node).unwrap()
    }

    fn detach(&mut self, node: Node<'t>) {
        let parent = self.cell(node).parent.unwrap();
        self.cell(parent).children.retain(|&child| child != node);
    }

    /// Puts a cell under the parent of a new node, after that node's previous sibling.
    fn attach(&mut self, diff: &Diff<'t>, new: Node<'t>) {
        let name = |node| diff.partner(node).unwrap_or(node);
        let parent = new.parent().unwrap();
        let elder = parent.children().take_while(|&child| child != new).last();
        let siblings = &mut self.cell(name(parent)).children;
        let at = elder.map_or(0, |it| 1 + siblings.iter().position(|&s| s == name(it)).unwrap());
        siblings.insert(at, name(new));
        let cell = self.cell(name(new));
        cell.parent = Some(name(parent));
        cell.says.1 = new.role();
    }
}

fn assert_script_gives_new_tree(diff: &Diff) {
    let mut piece = EditableTree(HashMap::new());
    piece.copy(diff.old_tree().root(), true);
    for &edit in diff.edits() {
        match edit {
            Edit::Insert { node, whole } => {
                piece.copy(node, whole);
                piece.attach(diff, node);
            }
            Edit::Delete { node, .. } => piece.detach(node),
            Edit::Update { old, new } => {
                let says = &mut piece.cell(old).says;
                says.0 = new.kind();
                says.2 = new.label();
            }
            Edit::Move { old, new } => {
                piece.detach(old);
                piece.attach(diff, new);
            }
        }
    }
    let mut pending = vec![diff.old_tree().root()];
    for wanted in diff.new_tree().root().subtree() {
        let cell = piece.cell(pending.pop().unwrap());
        assert_eq!(cell.says, (wanted.kind(), wanted.role(), wanted.label()));
        assert_eq!(cell.children.len(), wanted.children().count());
        pending.extend(cell.children.iter().rev());
    }
}

/// Generates Java from a tiny vocabulary, so that two programs share much code and repeat
/// themselves.
fn program() -> impl Strategy<Value = String> {
    let expression = || {
        select(&["a", "b", "0", "null"]).prop_map(String::from).prop_recursive(3, 8, 2, |inner| {
            let forms = select(&["(% + #)", "(% && #)", "f(%, #)", "(%).g(#)", "(a ? % : #)"]);
            (forms, inner.clone(), inner)
                .prop_map(|(form, a, b)| form.replace('%', &a).replace('#', &b))
        })
    };
    let simple = (select(&["x = %;", "x += %;", "return %;", "f(%);", "int y = %;"]), expression());
    let simple = simple.prop_map(|(form, value)| form.replace('%', &value));
    simple.prop_recursive(4, 24, 3, move |inner| {
        let forms = select(&[
            "% #",
            "# % #",
            "if (@) { % } else { # }",
            "while (@) { % } #",
            "try { % } catch (E e) { # }",
            "run(() -> { % }, @); #",
            "class C { void m() { % } void n() { # } }",
        ]);
        (forms, expression(), inner.clone(), inner).prop_map(|(form, condition, a, b)| {
            form.replace('@', &condition).replace('%', &a).replace('#', &b)
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 500, ..Default::default() })]

    #[test]
    fn between_any_two_programs(old in program(), new in program()) {
        assert_script_gives_new_tree(&Diff::new(&parse("java", &old), &parse("java", &new)));
    }

    #[test]
    fn after_lines_are_moved_copied_and_dropped_in_any_language(
        sample: Index,
        steps in prop::collection::vec((0..3, any::<Index>(), any::<Index>()), 1..5),
    ) {
        let old = samples().nth(sample.index(etio_syntax::Language::all().len())).unwrap();
        let mut lines: Vec<_> = old.source().split_inclusive('\n').collect();
        for (step, from, to) in steps {
            let from = from.index(lines.len());
            let line = if step == 0 { lines[from] } else { lines.remove(from) };
            if step < 2 {
                lines.insert(to.index(lines.len()), line);
            }
        }
        assert_script_gives_new_tree(&Diff::new(&old, &old.revise(lines.concat())));
    }
}
