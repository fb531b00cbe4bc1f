//! Backports what a Rust test needs in production files: the declaration of its module, its entry
//! in the manifest, or the doc comment that contains it.

use std::ops::Range;
use std::path::Path;

use etio_syntax::{Language, Node, Tree};

use super::info::is_test_item;
use crate::backport_request::Registration;

pub(super) fn register(registration: &Registration) -> Option<String> {
    let text = match Language::of_path(registration.path) {
        Some(language) if registration.path.ends_with(".rs") => {
            // This is called for every changed source file in every run, so most files must not be
            // parsed.
            if !may_concern_tests(registration) {
                return None;
            }
            let working_tree = Tree::parse(language, registration.working_tree);
            let parse = |text: &str| Tree::parse(language, text);
            let mut text = registration.older.to_owned();
            for declaration in module_declarations(&working_tree, registration) {
                text = with_module(&parse(&text), declaration);
            }
            for line in
                registration.tests.iter().filter_map(|id| doctest_line(id, registration.path))
            {
                text = with_documentation(&parse(&text), &working_tree, line).unwrap_or(text);
            }
            text
        }
        _ => with_test_targets(registration)?,
    };
    (text != registration.older).then_some(text)
}

fn may_concern_tests(Registration { path, tests, test_files, .. }: &Registration) -> bool {
    let dir = Path::new(path).parent().unwrap_or(Path::new(""));
    test_files.iter().any(|file| Path::new(file).starts_with(dir))
        || tests.iter().any(|id| doctest_line(id, path).is_some())
}

/// Each `#[cfg(test)] mod NAME;` that leads to one of the needed test files.
fn module_declarations<'t>(working_tree: &'t Tree, registration: &Registration) -> Vec<Node<'t>> {
    let dir = Path::new(registration.path).parent().unwrap_or(Path::new(""));
    let leads_to_a_test = |name: &str| {
        let below =
            registration.test_files.iter().filter_map(|it| Path::new(it).strip_prefix(dir).ok());
        below.flatten().any(|part| Path::new(part).file_stem() == Some(name.as_ref()))
    };
    let is_wanted = |item: &Node| {
        is_test_item(*item) && is_declared_only(*item) && leads_to_a_test(item.label())
    };
    working_tree.root().children().filter(is_wanted).collect()
}

fn is_declared_only(module: Node) -> bool {
    module.text().ends_with(';')
}

/// Adds the declaration. It replaces the module's body if the older file still has that inline.
fn with_module(older: &Tree, declaration: Node) -> String {
    let is_same =
        |item: &Node| item.kind() == declaration.kind() && item.label() == declaration.label();
    let mut text = older.source().to_owned();
    match older.root().children().find(is_same) {
        Some(module) if is_declared_only(module) || !is_test_item(module) => {}
        Some(module) => text.replace_range(module.span(), declaration.text()),
        None => text += &format!("\n{}\n", declaration.text()),
    }
    text
}

/// The line in a doctest id such as `src/lib.rs - parse (line 12)`, if the doctest is in the file
/// at `path`.
fn doctest_line(id: &str, path: &str) -> Option<usize> {
    let file = id.split_once(" - ")?.0;
    let line = id.rsplit_once("(line ")?.1.strip_suffix(')')?.parse().ok()?;
    Path::new(path).ends_with(file).then_some(line)
}

/// Copies the doc comment that has a doctest at this line of the working tree to the same item in
/// the older file.
fn with_documentation(older: &Tree, working_tree: &Tree, line: usize) -> Option<String> {
    let [older_lines, lines] =
        [older, working_tree].map(|tree| Vec::from_iter(tree.source().split_inclusive('\n')));
    let mark = ["///", "//!"]
        .into_iter()
        .find(|mark| lines.get(line.wrapping_sub(1)).is_some_and(|it| has_mark(it, mark)))?;
    let comment = comment_around(&lines, line - 1, mark);
    let range = if mark == "//!" {
        let first = older_lines.iter().position(|line| has_mark(line, mark));
        first.map_or(0..0, |first| comment_around(&older_lines, first, mark))
    } else {
        let is_item = |node: &Node| node.kind().is_declaration() && node.line() > line;
        let item = working_tree.root().subtree().find(is_item)?;
        let is_same =
            |it: &Node| it.kind() == item.kind() && it.qualified_name() == item.qualified_name();
        let start = older.root().subtree().find(is_same)?.line() - 1;
        match start.checked_sub(1).filter(|&above| has_mark(older_lines[above], mark)) {
            Some(above) => comment_around(&older_lines, above, mark),
            None => start..start,
        }
    };
    Some(
        [&older_lines[..range.start], &lines[comment], &older_lines[range.end..]].concat().concat(),
    )
}

fn has_mark(line: &str, mark: &str) -> bool {
    line.trim_start().starts_with(mark)
}

fn comment_around(lines: &[&str], index: usize, mark: &str) -> Range<usize> {
    let is_other = |line: &&str| !has_mark(line, mark);
    let start = lines[..index].iter().rposition(is_other).map_or(0, |before| before + 1);
    start..lines[index..].iter().position(is_other).map_or(lines.len(), |count| index + count)
}

/// Adds each `[[test]]` of the working tree's manifest that belongs to a needed test file.
fn with_test_targets(registration: &Registration) -> Option<String> {
    let targets = |manifest: &str| {
        let manifest: toml::Table = manifest.parse().ok()?;
        Some(manifest.get("test").and_then(toml::Value::as_array).cloned().unwrap_or_default())
    };
    let older = targets(registration.older)?;
    let dir = Path::new(registration.path).parent()?;
    let is_for_a_test = |target: &toml::Value| {
        let text = |key| target.get(key).and_then(toml::Value::as_str);
        let target_path =
            text("path").map(str::to_owned).or_else(|| Some(format!("tests/{}.rs", text("name")?)));
        target_path.is_some_and(|target_path| {
            registration.test_files.iter().any(|it| dir.join(&target_path) == Path::new(it))
        })
    };
    let mut missing = targets(registration.working_tree)?;
    missing.retain(|target| {
        is_for_a_test(target) && older.iter().all(|it| it.get("name") != target.get("name"))
    });
    let added =
        toml::Table::from_iter((!missing.is_empty()).then(|| ("test".to_owned(), missing.into())));
    (!added.is_empty()).then(|| format!("{}\n{added}", registration.older))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn registered(
        path: &str,
        working_tree: &str,
        older: &str,
        test: &str,
        file: &str,
    ) -> Option<String> {
        let tests = &[test];
        let test_files = &[file];
        register(&Registration {
            path,
            working_tree,
            older,
            tests,
            test_files,
            is_test_code: &|_| false,
        })
    }

    #[test]
    fn only_the_module_of_the_test_is_declared() {
        let working_tree = "mod new;\n#[cfg(test)]\nmod tests;\n#[cfg(test)]\nmod others;\n";
        let declare =
            |older| registered("src/lib.rs", working_tree, older, "tests::a", "src/tests/a.rs");
        assert_eq!(declare("fn f() {}").unwrap(), "fn f() {}\n#[cfg(test)]\nmod tests;\n");
        assert_eq!(declare("#[cfg(test)] mod tests { }").unwrap(), "#[cfg(test)]\nmod tests;");
        assert_eq!(declare("#[cfg(test)] mod tests;"), None);
    }

    #[test]
    fn an_item_gets_the_new_doc_comment_and_keeps_its_code() {
        let working_tree = "//! ```\n//! new()\n//! ```\n\nfn other() {}\n/// ```\n/// f()\n/// ```\n#[inline]\nfn f() { 2 }\n";
        let older = "/// Other.\nfn other() {}\n/// Old.\nfn f() { 1 }\n";
        let document = |id| registered("a/src/lib.rs", working_tree, older, id, "");
        assert_eq!(
            document("src/lib.rs - f (line 6)").unwrap(),
            "/// Other.\nfn other() {}\n/// ```\n/// f()\n/// ```\nfn f() { 1 }\n"
        );
        assert_eq!(
            document("src/lib.rs - (line 1)").unwrap(),
            format!("//! ```\n//! new()\n//! ```\n{older}")
        );
        assert_eq!(document("src/other.rs - f (line 6)"), None);
    }

    #[test]
    fn a_manifest_gets_the_target_of_the_test_and_nothing_else() {
        let working_tree = "[features]\nnew = []\n[[test]]\nname = 'a'\npath = 'checks/a.rs'\n[[test]]\nname = 'b'\n";
        assert_eq!(
            registered("c/Cargo.toml", working_tree, "[package]", "adds", "c/checks/a.rs").unwrap(),
            "[package]\n[[test]]\nname = \"a\"\npath = \"checks/a.rs\"\n"
        );
        assert_eq!(
            registered("c/Cargo.toml", working_tree, working_tree, "adds", "c/checks/a.rs"),
            None
        );
    }
}
