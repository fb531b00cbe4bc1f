//! Lays today's tests over an older version of their file, for code that must compile as a whole.

use std::collections::BTreeMap;
use std::ops::Range;

use etio_syntax::{Kind, Language, Node, Tree};

use crate::outline::is_for_tests;
use crate::runtimes::runtimes;

/// Files by their paths from the root.
pub type Texts = BTreeMap<String, String>;

/// The files of tests in one directory, where they are compiled together and share their helpers.
pub struct DirGraft<'a> {
    pub dir: &'a str,
    /// The ids of the tests that must run.
    pub tests: Vec<&'a str>,
    pub today: Texts,
    pub older: Texts,
}

impl DirGraft<'_> {
    /// Whether this is such a file.
    pub fn takes(path: &str) -> bool {
        runtimes().any(|runtime| runtime.compiles_with_its_dir(path))
    }

    /// Each is a set of files to try in place of all those that the directory has.
    pub fn ways(&self) -> Vec<Texts> {
        let path = self.today.keys().next();
        let own = runtimes().find(|it| path.is_some_and(|path| it.compiles_with_its_dir(path)));
        own.map(|runtime| runtime.graft_dir(self)).unwrap_or_default()
    }
}

/// How much of today's file is taken. Tests and their helpers go by their first lines there.
#[derive(Clone, Copy)]
pub enum Graft<'a> {
    /// The whole `#[cfg(test)]` module around each test.
    Modules { tests: &'a [u32] },
    /// Each test's function, with those helpers and imports of it that the older file lacks.
    Functions { tests: &'a [u32], helpers: &'a [u32] },
}

impl Graft<'_> {
    /// `None` if the file's language has no grammar.
    pub fn apply(self, path: &str, today: &str, older: &str) -> Option<String> {
        let language = Language::of_path(path)?;
        let (today, mut text) = (Tree::parse(language, today), older.to_owned());
        let at = |&line: &u32| function_at(&today, line);
        let mut lay = |item: Node, replaces: bool| {
            if let Some((place, new)) = edit(item, &Tree::parse(language, &text), replaces) {
                text.replace_range(place, &new);
            }
        };
        match self {
            Self::Modules { tests } => {
                for test in tests.iter().filter_map(at) {
                    lay(
                        test.ancestors().filter(|&it| is_for_tests(it)).last().unwrap_or(test),
                        true,
                    );
                }
            }
            Self::Functions { tests, helpers } => {
                let (tests, helpers) = (tests.iter().filter_map(at), helpers.iter().filter_map(at));
                for (item, replaces) in
                    tests.map(|it| (it, true)).chain(helpers.map(|it| (it, false)))
                {
                    lay(item, replaces);
                    imports_for(item, older).for_each(|import| lay(import, false));
                }
            }
        }
        Some(text)
    }

    /// Those of today's functions, by their first lines, that the older file lacks.
    pub fn newcomers(path: &str, today: &str, older: &str, functions: &[u32]) -> Vec<u32> {
        let Some(language) = Language::of_path(path) else { return Vec::new() };
        let [today, older] = [today, older].map(|text| Tree::parse(language, text));
        let is_new =
            |&line: &u32| function_at(&today, line).is_some_and(|it| twin(it, &older).is_none());
        functions.iter().copied().filter(is_new).collect()
    }
}

fn function_at(tree: &Tree, line: u32) -> Option<Node<'_>> {
    let holds = |it: &Node| (it.line()..=it.last_line()).contains(&(line as usize));
    tree.root().subtree().find(|it| it.kind().is_function() && holds(it))
}

/// Puts `item` in the place of its older self, or else into the older self of its scope.
fn edit(mut item: Node, older: &Tree, replaces: bool) -> Option<(Range<usize>, String)> {
    if let Some(twin) = twin(item, older) {
        return replaces.then(|| (twin.span(), item.text().to_owned()));
    }
    loop {
        let scope = item.ancestors().find(|&it| is_scope(it))?;
        let Some(home) = twin(scope, older) else {
            item = scope;
            continue;
        };
        let mut own = home.walk(|it| !is_scope(it) && !it.kind().is_function());
        let at = if item.kind() == Kind::Import {
            // Java wants imports before any class.
            own.find(|it| it.kind() == Kind::Import).map(|import| import.span().start)
        } else {
            None
        };
        let end = match home.kind() {
            Kind::File => older.source().len(),
            _ => home.span().start + home.text().rfind('}')?,
        };
        let at = at.unwrap_or(end);
        return Some((at..at, format!("\n{}\n", item.text())));
    }
}

fn is_scope(node: Node) -> bool {
    matches!(node.kind(), Kind::File | Kind::Namespace) || node.kind().is_type()
}

fn twin<'o>(item: Node, older: &'o Tree) -> Option<Node<'o>> {
    let wanted = identity(item);
    match item.kind() {
        Kind::File => Some(older.root()),
        kind => older
            .root()
            .subtree()
            .find(|&it| it.kind() == kind && it.label() == item.label() && identity(it) == wanted),
    }
}

/// Parameters tell overloads apart, and each `TEST(Suite, Name)` from the next.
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

/// Those around the item that bring in a name which it uses and the older file does not know.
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
        let today = "fn new() {}\n#[cfg(test)]\nmod tests {\n#[test] fn a() { 2; }\n#[test] fn b() { new() }\n}";
        let older = "fn old() {}\n#[cfg(test)]\nmod tests {\n#[test] fn a() { 1; }\n}";
        let graft = |graft: Graft, older| squeezed(graft.apply("lib.rs", today, older));
        let whole =
            "fn old() {} #[cfg(test)] mod tests { #[test] fn a() { 2; } #[test] fn b() { new() } }";
        assert_eq!(graft(Graft::Modules { tests: &[4] }, older), whole);
        assert_eq!(graft(Graft::Modules { tests: &[4] }, "fn old() {}"), whole);
        assert_eq!(
            graft(Graft::Functions { tests: &[4], helpers: &[] }, older),
            "fn old() {} #[cfg(test)] mod tests { #[test] fn a() { 2; } }"
        );
    }

    #[test]
    fn a_java_method_brings_the_helpers_and_imports_that_are_missing() {
        let today = "import a.Old; import a.Map; import a.Unused;\nclass T {\n@Test void b() { h(Map.of()); }\nvoid h(int x) {}\nvoid k() { now(); }\n}";
        let older = "import a.Old;\nclass T { void k() { then(); } }";
        assert_eq!(
            squeezed(
                Graft::Functions { tests: &[3], helpers: &[4, 5] }.apply("T.java", today, older)
            ),
            "import a.Map; import a.Old; class T { void k() { then(); } @Test void b() { h(Map.of()); } void h(int x) {} }"
        );
    }

    #[test]
    fn tests_that_a_macro_declares_are_told_apart() {
        let (today, older) =
            ("TEST(S, A) { now(); }\nTEST(S, B) { now(); }", "TEST(S, A) { then(); }");
        assert_eq!(
            squeezed(Graft::Functions { tests: &[2], helpers: &[] }.apply("t.cc", today, older)),
            "TEST(S, A) { then(); } TEST(S, B) { now(); }"
        );
    }
}
