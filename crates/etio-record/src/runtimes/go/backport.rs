//! Backports Go tests to an older revision. All test files of a directory compile together, and an
//! unused import is an error. So those files are cut down to just what the wanted tests need.

use std::collections::BTreeSet;

use super::declarations::{Declaration, GoFile, ImportSpec, blanked};
use super::rows::{has_own_name, without_newer_rows};
use crate::backport_request::{DirBackport, FileTexts};

/// The variants, from the most faithful to the least: the working tree's code, then that code
/// without the newer rows of its test tables, and then with the older revision's helpers as well.
pub(super) fn variants(backport: &DirBackport) -> Vec<FileTexts> {
    let names = Vec::from_iter(backport.tests.iter().map(|id| name_in(id, backport.dir)));
    let functions = BTreeSet::from_iter(names.iter().filter_map(|name| name.split('/').next()));
    let mut trimmed = backport.working_tree.clone();
    let is_named =
        |name: &&str| backport.working_tree.values().any(|text| has_own_name(text, name));
    if names.iter().all(is_named) {
        let older = String::from_iter(backport.older.values().map(String::as_str));
        trimmed.values_mut().for_each(|text| *text = without_newer_rows(text, &names, &older));
    }
    drop_other_suite_methods(&mut trimmed, &names);
    let no_helpers = FileTexts::new();
    let mut variants = vec![
        needed_for(&functions, &backport.working_tree, &no_helpers),
        needed_for(&functions, &trimmed, &no_helpers),
        needed_for(&functions, &trimmed, &backport.older),
    ];
    variants.dedup();
    variants
}

/// A testify suite runs each `Test...` method of a type as a subtest. This removes the unwanted
/// ones.
fn drop_other_suite_methods(texts: &mut FileTexts, tests: &[&str]) {
    let methods_in = |text: &str| {
        let of_suite = |declaration: Declaration| {
            let name = declaration
                .names
                .first()
                .filter(|it| declaration.receiver.is_some() && it.starts_with("Test"))?;
            Some(((*name).to_owned(), declaration.span))
        };
        Vec::from_iter(GoFile::parse(text).declarations.into_iter().filter_map(of_suite))
    };
    let runs = |test: &str, method: &str| test.split('/').skip(1).any(|part| part == method);
    let methods = Vec::from_iter(texts.values().flat_map(|text| methods_in(text)));
    if !tests.iter().all(|test| methods.iter().any(|(method, _)| runs(test, method))) {
        return;
    }
    for text in texts.values_mut() {
        let mut others = methods_in(text);
        others.retain(|(method, _)| !tests.iter().any(|test| runs(test, method)));
        *text = blanked(text, others.into_iter().map(|(_, span)| span).collect());
    }
}

fn name_in<'a>(id: &'a str, dir: &str) -> &'a str {
    id.strip_prefix(dir).and_then(|rest| rest.strip_prefix("::")).unwrap_or(id)
}

/// A declaration that may be included, and its file.
#[derive(Clone, Copy)]
struct Candidate<'f> {
    path: &'f str,
    file: &'f GoFile<'f>,
    declaration: &'f Declaration<'f>,
}

fn parsed(texts: &FileTexts) -> Vec<(&str, GoFile<'_>)> {
    texts.iter().map(|(path, text)| (&**path, GoFile::parse(text))).collect()
}

fn candidates<'f>(files: &'f [(&str, GoFile)]) -> Vec<Candidate<'f>> {
    let of_file = |(path, file): &'f (&str, GoFile)| {
        file.declarations.iter().map(move |declaration| Candidate { path, file, declaration })
    };
    files.iter().flat_map(of_file).collect()
}

/// The working tree's files, reduced to these functions and what they use, with line numbers
/// unchanged. A helper function that `older` also has is taken from there, unless the newer one
/// checks more.
fn needed_for(
    functions: &BTreeSet<&str>,
    working_tree: &FileTexts,
    older: &FileTexts,
) -> FileTexts {
    let working_tree = parsed(working_tree);
    let older = parsed(older);
    let needed = reachable(functions, merged(functions, &working_tree, &older));
    let mut paths = BTreeSet::from_iter(needed.iter().map(|it| it.path));
    // A blank import may have side effects, such as registering a driver.
    let has_blank_import = |file: &GoFile| file.imports.iter().any(|it| it.alias == Some("_"));
    paths.extend(working_tree.iter().filter(|(_, file)| has_blank_import(file)).map(|it| it.0));
    let written = |path: &str| {
        let mut files = working_tree.iter().chain(&older).filter(|it| it.0 == path).map(|it| &it.1);
        let in_file = Vec::from_iter(needed.iter().filter(|it| it.path == path).copied());
        Some((path.to_owned(), write(files.next()?, &in_file)))
    };
    paths.into_iter().filter_map(written).collect()
}

/// The declarations of both versions, with each name once.
fn merged<'f>(
    tests: &BTreeSet<&str>,
    working_tree: &'f [(&str, GoFile)],
    older: &'f [(&str, GoFile)],
) -> Vec<Candidate<'f>> {
    let have_same_name = |one: &Declaration, other: &Declaration| {
        one.receiver == other.receiver && one.names.iter().any(|name| other.names.contains(name))
    };
    let is_helper = |item: &Declaration| {
        item.is_function()
            && item.receiver.is_none()
            && !item.names.iter().any(|it| tests.contains(it))
    };
    let mut older = candidates(older);
    let mut all = candidates(working_tree);
    all.retain(|item| {
        let mut same_named =
            older.iter().filter(|it| have_same_name(it.declaration, item.declaration));
        // A helper that has gained a case or a check may be what finds the bug.
        let checks_as_much = |it: &Candidate| {
            item.declaration.values().is_subset(&it.declaration.values())
                && item.declaration.checks() <= it.declaration.checks()
        };
        !(is_helper(item.declaration) && same_named.any(checks_as_much))
    });
    older.retain(|item| !all.iter().any(|it| have_same_name(it.declaration, item.declaration)));
    all.extend(older);
    all
}

/// The declarations that the functions use. It compares only names, so it may include more than is
/// needed.
fn reachable<'f>(functions: &BTreeSet<&str>, mut rest: Vec<Candidate<'f>>) -> Vec<Candidate<'f>> {
    let top_level_names = rest.iter().filter(|it| it.declaration.receiver.is_none());
    let top_level_names =
        BTreeSet::from_iter(top_level_names.flat_map(|it| &it.declaration.names).copied());
    let mut words = BTreeSet::from_iter(functions.iter().map(|&name| (name, false)));
    let mut needed = Vec::new();
    loop {
        // An external test reaches an exported name through its package.
        let is_used = |name: &str| {
            words.contains(&(name, false))
                || name.starts_with(char::is_uppercase) && words.contains(&(name, true))
        };
        let is_needed = |candidate: &mut Candidate| {
            let declaration = candidate.declaration;
            match declaration.receiver {
                // All methods of a used type are kept, since an interface may require any of them.
                Some(receiver) if top_level_names.contains(receiver) => is_used(receiver),
                Some(_) => declaration.names.iter().any(|&name| words.contains(&(name, true))),
                None => {
                    declaration.runs_implicitly()
                        || declaration.names.iter().any(|name| is_used(name))
                }
            }
        };
        let found = Vec::from_iter(rest.extract_if(.., is_needed));
        if found.is_empty() {
            return needed;
        }
        words.extend(found.iter().flat_map(|it| it.declaration.words()));
        needed.extend(found);
    }
}

/// Writes the file with only these declarations. Those from its older version are appended.
fn write(file: &GoFile, kept: &[Candidate]) -> String {
    let is_from_file = |candidate: &Candidate| std::ptr::eq(candidate.file, file);
    let is_kept =
        |current: &Declaration| kept.iter().any(|it| std::ptr::eq(it.declaration, current));
    let dropped = file.declarations.iter().filter(|declaration| !is_kept(declaration));
    let mut spans = Vec::from_iter(dropped.map(|declaration| declaration.span.clone()));

    let current =
        Vec::from_iter(kept.iter().filter(|it| is_from_file(it)).map(|it| it.declaration));
    let (used, unused): (Vec<_>, Vec<_>) =
        file.imports.iter().partition(|it| is_used(it, &current));
    spans.extend(unused.iter().map(|import| import.span.clone()));
    let mut added = BTreeSet::new();
    // A `//go:embed` directive needs this import, although no name from it is used.
    if unused.iter().any(|import| import.path == "embed") {
        added.insert("; import _ \"embed\"".to_owned());
    }
    let mut text = blanked(file.text, spans);
    for Candidate { file: older, declaration, .. } in kept.iter().filter(|it| !is_from_file(it)) {
        text += &older.text[declaration.span.clone()];
        let is_new = |import: &&ImportSpec| {
            is_used(import, &[declaration])
                && !used.iter().any(|it| (it.alias, it.path) == (import.alias, import.path))
        };
        let clause =
            |it: &ImportSpec| format!("; import {} \"{}\"", it.alias.unwrap_or_default(), it.path);
        added.extend(older.imports.iter().filter(is_new).map(clause));
    }
    text.insert_str(file.clause_end, &String::from_iter(added));
    text
}

fn is_used(import: &ImportSpec, declarations: &[&Declaration]) -> bool {
    let uses =
        |declaration: &Declaration| declaration.qualifiers().any(|name| import.may_be_named(name));
    match import.alias {
        Some("_") => true,
        Some(".") => !declarations.is_empty(),
        _ => declarations.iter().any(|declaration| uses(declaration)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text of each variant, with whitespace collapsed.
    fn backported(tests: &[&str], working_tree: &[&str], older: &[&str]) -> Vec<String> {
        let texts = |texts: &[&str]| {
            let numbered = texts.iter().zip(0..);
            numbered
                .map(|(text, number)| (format!("p/{number}_test.go"), (*text).to_owned()))
                .collect()
        };
        let backport = DirBackport {
            dir: "p",
            tests: tests.to_vec(),
            working_tree: texts(working_tree),
            older: texts(older),
        };
        let squeezed = |variant: FileTexts| {
            Vec::from_iter(variant.values().flat_map(|text| text.split_whitespace())).join(" ")
        };
        variants(&backport).into_iter().map(squeezed).collect()
    }

    #[test]
    fn a_test_brings_what_it_uses_from_any_file_and_no_other_import() {
        let test = "package p\nimport (\n\"os\"\n\"math/rand/v2\"\nyml \"x/go-yaml\"\n)\nimport \"io\"\n\
            func TestA() { check(rand.N(limit), \"os.Exit }\") }\n\
            // TestB is new.\nfunc TestB() { os.Exit(yml.New(io.EOF)) }\n";
        let helpers = "package p\nconst (\nfloor, limit = 1,\n2\n)\nvar _ I = fake{}\n\
            func check() { fake{} }\ntype fake struct{}\nfunc (f *fake) Read() {}\nfunc other() {}\n\
            func (c Cart[T]) unused() {}\nfunc init() {}";
        let expected = "package p import ( \"math/rand/v2\" ) \
            func TestA() { check(rand.N(limit), \"os.Exit }\") } \
            package p const ( floor, limit = 1, 2 ) \
            func check() { fake{} } type fake struct{} func (f *fake) Read() {} func init() {}";
        let unrelated = "package p\nfunc TestC() {}";
        assert_eq!(backported(&["p::TestA"], &[test, helpers, unrelated], &[]), [expected]);
    }

    #[test]
    fn the_older_helper_is_tried_last_with_its_imports() {
        let working_tree =
            "package p\nimport \"io\"\nfunc TestA() { cart() }\nfunc cart() { New(io.EOF) }\n";
        let older =
            "package p\nimport \"os\"\nfunc cart() { New(os.Args, size) }\nconst size = 1\n";
        let last = "package p; import \"os\" func TestA() { cart() } \
            func cart() { New(os.Args, size) } const size = 1";
        assert_eq!(backported(&["p::TestA"], &[working_tree], &[older])[1..], [last]);
        let with_new_case = working_tree.replace("io.EOF", "io.EOF, 7");
        assert_eq!(backported(&["p::TestA"], &[&with_new_case], &[older]).len(), 1);
    }

    #[test]
    fn a_suite_loses_its_other_tests_only_if_each_is_a_subtest() {
        let kept = "package p\nfunc TestAll() { run(suite{}) }\ntype suite struct{}\n\
            func (s *suite) TestA() {}";
        let working_tree = format!("{kept}\nfunc (s *suite) TestB() {{ Fresh() }}");
        assert_eq!(
            backported(&["p::TestAll/TestA"], &[&working_tree], &[])[1..],
            [kept.replace('\n', " ")]
        );
        assert_eq!(
            backported(&["p::TestAll"], &[&working_tree], &[]),
            [working_tree.replace('\n', " ")]
        );
    }

    #[test]
    fn newer_rows_go_only_where_the_subtest_has_a_name_of_its_own() {
        let table = |rows: &str| format!("package p\nfunc TestA() {{ run([]row{{ {rows} }}) }}");
        let all = table(r#"{"old", 1}, {"no items", {{"no items"}, {Fresh}}}, {"new", Fresh},"#);
        let fewer = table(r#"{"old", 1}, {"no items", {{"no items"}, {Fresh}}},"#);
        let older = table(r#"{"old", 1},"#);
        let variants = |test| backported(&[test], &[&all], &[&older]);
        assert_eq!(variants("p::TestA/no_items")[1..], [fewer.replace('\n', " ")]);
        for test in ["p::TestA", "p::TestA/1", "p::TestA/no_items#01"] {
            assert_eq!(variants(test).len(), 1, "{test}");
        }
        let calls =
            "package p\nfunc TestA() {\nt.Run(\"a\", f)\nt.Run(\"b\", func() { Fresh() })\n}";
        let expected = "package p func TestA() { t.Run(\"a\", f) }";
        assert_eq!(backported(&["p::TestA/a"], &[calls], &[])[1..], [expected]);
    }
}
