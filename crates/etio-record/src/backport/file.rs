//! Backports tests from the working tree into an older version of the same file.

use std::ops::Range;

use etio_syntax::{Kind, Language, Node, Tree};

use crate::runtimes::registry;

/// How much of the working tree's file to backport. Tests and helpers are identified by their first
/// lines in that file.
#[derive(Clone, Copy)]
pub enum FileBackport<'a> {
    /// The whole `#[cfg(test)]` module around each test.
    Modules { tests: &'a [u32] },
    /// Each test function, with the helpers and imports that it needs and the older file lacks.
    Functions { tests: &'a [u32], helpers: &'a [u32] },
}

impl FileBackport<'_> {
    /// Returns the older text with the tests in it, or `None` if the language has no grammar.
    pub fn apply(self, path: &str, working_tree: &str, older: &str) -> Option<String> {
        let language = Language::of_path(path)?;
        let working_tree = Tree::parse(language, working_tree);
        let mut text = older.to_owned();
        let at = |&line: &u32| function_at(&working_tree, line);
        let mut insert = |item: Node, replaces: bool| {
            if let Some((range, new)) = edit(item, &Tree::parse(language, &text), replaces) {
                text.replace_range(range, &new);
            }
        };
        match self {
            Self::Modules { tests } => {
                for test in tests.iter().filter_map(at) {
                    insert(
                        test.ancestors()
                            .filter(|&it| registry().is_test_item(it))
                            .last()
                            .unwrap_or(test),
                        true,
                    );
                }
            }
            Self::Functions { tests, helpers } => {
                let tests = tests.iter().filter_map(at);
                let helpers = helpers.iter().filter_map(at);
                for (item, replaces) in
                    tests.map(|it| (it, true)).chain(helpers.map(|it| (it, false)))
                {
                    insert(item, replaces);
                    imports_for(item, older).for_each(|import| insert(import, false));
                }
            }
        }
        Some(text)
    }

    /// Returns those of `functions` that the older file lacks. Each is given by its first line in
    /// the working tree.
    pub fn new_functions(
        path: &str,
        working_tree: &str,
        older: &str,
        functions: &[u32],
    ) -> Vec<u32> {
        let Some(language) = Language::of_path(path) else { return Vec::new() };
        let [working_tree, older] = [working_tree, older].map(|text| Tree::parse(language, text));
        let is_new = |&line: &u32| {
            function_at(&working_tree, line).is_some_and(|it| counterpart(it, &older).is_none())
        };
        functions.iter().copied().filter(is_new).collect()
    }
}

fn function_at(tree: &Tree, line: u32) -> Option<Node<'_>> {
    let holds = |it: &Node| (it.line()..=it.last_line()).contains(&(line as usize));
    tree.root().subtree().find(|it| it.kind().is_function() && holds(it))
}

/// The edit that replaces the older version of `item`, or else inserts `item` into the older
/// version of its scope.
fn edit(mut item: Node, older: &Tree, replaces: bool) -> Option<(Range<usize>, String)> {
    if let Some(counterpart) = counterpart(item, older) {
        return replaces.then(|| (counterpart.span(), item.text().to_owned()));
    }
    loop {
        let scope = item.ancestors().find(|&it| is_scope(it))?;
        let Some(older_scope) = counterpart(scope, older) else {
            item = scope;
            continue;
        };
        let mut members = older_scope.walk(|it| !is_scope(it) && !it.kind().is_function());
        let at = if item.kind() == Kind::Import {
            // Java requires imports to come before any class.
            members.find(|it| it.kind() == Kind::Import).map(|import| import.span().start)
        } else {
            None
        };
        let end = match older_scope.kind() {
            Kind::File => older.source().len(),
            _ => older_scope.span().start + older_scope.text().rfind('}')?,
        };
        let at = at.unwrap_or(end);
        return Some((at..at, format!("\n{}\n", item.text())));
    }
}

fn is_scope(node: Node) -> bool {
    matches!(node.kind(), Kind::File | Kind::Namespace) || node.kind().is_type()
}

fn counterpart<'o>(item: Node, older: &'o Tree) -> Option<Node<'o>> {
    let wanted = identity(item);
    match item.kind() {
        Kind::File => Some(older.root()),
        kind => older
            .root()
            .subtree()
            .find(|&it| it.kind() == kind && it.label() == item.label() && identity(it) == wanted),
    }
}

/// Identifies an item across versions. The parameters distinguish overloads, and one
/// `TEST(Suite, Name)` from another.
fn identity(node: Node) -> (String, Vec<String>) {
    let squeezed = |node: Node| node.text().split_whitespace().collect();
    let parameters =
        node.walk(|it| it.kind() != Kind::Block).filter(|it| it.kind() == Kind::Parameter);
    match node.kind() {
        Kind::Import => {
            (node.parent().map(Node::qualified_name).unwrap_or_default(), vec![squeezed(node)])
        }
        kind if kind.is_function() => (node.qualified_name(), parameters.map(squeezed).collect()),
        _ => (node.qualified_name(), Vec::new()),
    }
}

/// The imports in scope of `item` that bring in a name which it uses and the older file never
/// mentions.
fn imports_for<'t>(item: Node<'t>, older: &'t str) -> impl Iterator<Item = Node<'t>> {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
    }
    let is_needed = move |import: &Node| {
        let path = import.text().trim_end_matches(';');
        let names =
            path.split_once('{').map_or(path.rsplit(['.', ':']).next().unwrap_or(path), |it| it.1);
        let is_new =
            |name| words(item.text()).any(|it| it == name) && !words(older).any(|it| it == name);
        words(names).any(|name| !name.is_empty() && is_new(name))
    };
    item.ancestors()
        .flat_map(Node::children)
        .filter(|it| it.kind() == Kind::Import)
        .filter(is_needed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn squeezed(text: Option<String>) -> String {
        Vec::from_iter(text.unwrap().split_whitespace()).join(" ")
    }

    #[test]
    fn a_rust_module_is_taken_whole_or_by_the_function() {
        let working_tree = "fn new() {}\n#[cfg(test)]\nmod tests {\n#[test] fn a() { 2; }\n#[test] fn b() { new() }\n}";
        let older = "fn old() {}\n#[cfg(test)]\nmod tests {\n#[test] fn a() { 1; }\n}";
        let backport =
            |backport: FileBackport, older| squeezed(backport.apply("lib.rs", working_tree, older));
        let whole =
            "fn old() {} #[cfg(test)] mod tests { #[test] fn a() { 2; } #[test] fn b() { new() } }";
        assert_eq!(backport(FileBackport::Modules { tests: &[4] }, older), whole);
        assert_eq!(backport(FileBackport::Modules { tests: &[4] }, "fn old() {}"), whole);
        assert_eq!(
            backport(FileBackport::Functions { tests: &[4], helpers: &[] }, older),
            "fn old() {} #[cfg(test)] mod tests { #[test] fn a() { 2; } }"
        );
    }

    #[test]
    fn a_java_method_brings_the_helpers_and_imports_that_are_missing() {
        let working_tree = "import a.Old; import a.Map; import a.Unused;\nclass T {\n@Test void b() { h(Map.of()); }\nvoid h(int x) {}\nvoid k() { now(); }\n}";
        let older = "import a.Old;\nclass T { void k() { then(); } }";
        assert_eq!(
            squeezed(FileBackport::Functions { tests: &[3], helpers: &[4, 5] }.apply(
                "T.java",
                working_tree,
                older
            )),
            "import a.Map; import a.Old; class T { void k() { then(); } @Test void b() { h(Map.of()); } void h(int x) {} }"
        );
    }

    #[test]
    fn tests_that_a_macro_declares_are_told_apart() {
        let working_tree = "TEST(S, A) { now(); }\nTEST(S, B) { now(); }";
        let older = "TEST(S, A) { then(); }";
        assert_eq!(
            squeezed(FileBackport::Functions { tests: &[2], helpers: &[] }.apply(
                "t.cc",
                working_tree,
                older
            )),
            "TEST(S, A) { then(); } TEST(S, B) { now(); }"
        );
    }
}
