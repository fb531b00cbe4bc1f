//! Fits today's tests to an older revision. All files of tests in a directory compile together, and an
//! unused import is an error. So those files give way to just what the wanted tests need.

use std::collections::BTreeSet;

use super::declarations::{Declaration, File, Import, blanked};
use super::rows::{has_own_name, without_newer_rows};
use crate::graft::{DirGraft, Texts};

/// The likeliest to behave as today comes first: today's code, then that without newer rows of its
/// tables, and then with the revision's own helpers.
pub(super) fn ways(graft: &DirGraft) -> Vec<Texts> {
    let names = Vec::from_iter(graft.tests.iter().map(|id| name_in(id, graft.dir)));
    let functions = BTreeSet::from_iter(names.iter().filter_map(|name| name.split('/').next()));
    let mut trimmed = graft.today.clone();
    let is_named = |name: &&str| graft.today.values().any(|text| has_own_name(text, name));
    if names.iter().all(is_named) {
        let older = String::from_iter(graft.older.values().map(String::as_str));
        trimmed.values_mut().for_each(|text| *text = without_newer_rows(text, &names, &older));
    }
    drop_other_suite_methods(&mut trimmed, &names);
    let no_helpers = Texts::new();
    let mut ways = vec![
        needed_for(&functions, &graft.today, &no_helpers),
        needed_for(&functions, &trimmed, &no_helpers),
        needed_for(&functions, &trimmed, &graft.older),
    ];
    ways.dedup();
    ways
}

/// A suite, as testify has them, runs each method `Test...` of a type as a subtest of that name.
fn drop_other_suite_methods(texts: &mut Texts, tests: &[&str]) {
    let methods_in = |text: &str| {
        let of_suite = |own: Declaration| {
            let name =
                own.names.first().filter(|it| own.receiver.is_some() && it.starts_with("Test"))?;
            Some(((*name).to_owned(), own.span))
        };
        Vec::from_iter(File::parse(text).declarations.into_iter().filter_map(of_suite))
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

/// A declaration that may be taken, and its file.
#[derive(Clone, Copy)]
struct Candidate<'f> {
    path: &'f str,
    file: &'f File<'f>,
    declaration: &'f Declaration<'f>,
}

fn parsed(texts: &Texts) -> Vec<(&str, File<'_>)> {
    texts.iter().map(|(path, text)| (&**path, File::parse(text))).collect()
}

fn candidates<'f>(files: &'f [(&str, File)]) -> Vec<Candidate<'f>> {
    let of_file = |(path, file): &'f (&str, File)| {
        file.declarations.iter().map(move |declaration| Candidate { path, file, declaration })
    };
    files.iter().flat_map(of_file).collect()
}

/// Today's files, with only these functions and what they use. A helper function that `older` has is
/// taken from there, unless today's holds further values. Today's lines keep their numbers.
fn needed_for(functions: &BTreeSet<&str>, today: &Texts, older: &Texts) -> Texts {
    let (today, older) = (parsed(today), parsed(older));
    let needed = reachable(functions, merged(functions, &today, &older));
    let mut paths = BTreeSet::from_iter(needed.iter().map(|it| it.path));
    // Such an import may register a driver.
    let has_blank_import = |file: &File| file.imports.iter().any(|it| it.alias == Some("_"));
    paths.extend(today.iter().filter(|(_, file)| has_blank_import(file)).map(|it| it.0));
    let written = |path: &str| {
        let mut files = today.iter().chain(&older).filter(|it| it.0 == path).map(|it| &it.1);
        let own = Vec::from_iter(needed.iter().filter(|it| it.path == path).copied());
        Some((path.to_owned(), write(files.next()?, &own)))
    };
    paths.into_iter().filter_map(written).collect()
}

/// Each name once.
fn merged<'f>(
    tests: &BTreeSet<&str>,
    today: &'f [(&str, File)],
    older: &'f [(&str, File)],
) -> Vec<Candidate<'f>> {
    let are_rivals = |one: &Declaration, other: &Declaration| {
        one.receiver == other.receiver && one.names.iter().any(|name| other.names.contains(name))
    };
    let is_helper = |own: &Declaration| {
        own.is_function()
            && own.receiver.is_none()
            && !own.names.iter().any(|it| tests.contains(it))
    };
    let mut older = candidates(older);
    let mut all = candidates(today);
    all.retain(|own| {
        let mut rivals = older.iter().filter(|it| are_rivals(it.declaration, own.declaration));
        // A helper that has gained a case or a check may be what finds the bug.
        let checks_as_much = |it: &Candidate| {
            own.declaration.values().is_subset(&it.declaration.values())
                && own.declaration.checks() <= it.declaration.checks()
        };
        !(is_helper(own.declaration) && rivals.any(checks_as_much))
    });
    older.retain(|own| !all.iter().any(|it| are_rivals(it.declaration, own.declaration)));
    all.extend(older);
    all
}

/// It goes by words alone, so it may take more than is needed.
fn reachable<'f>(functions: &BTreeSet<&str>, mut rest: Vec<Candidate<'f>>) -> Vec<Candidate<'f>> {
    let own_names = rest.iter().filter(|it| it.declaration.receiver.is_none());
    let own_names = BTreeSet::from_iter(own_names.flat_map(|it| &it.declaration.names).copied());
    let mut words = BTreeSet::from_iter(functions.iter().map(|&name| (name, false)));
    let mut needed = Vec::new();
    loop {
        // An external test reaches an exported name through its package.
        let is_used = |name: &str| {
            words.contains(&(name, false))
                || name.starts_with(char::is_uppercase) && words.contains(&(name, true))
        };
        let is_needed = |candidate: &mut Candidate| {
            let own = candidate.declaration;
            match own.receiver {
                // An interface may ask for any method.
                Some(receiver) if own_names.contains(receiver) => is_used(receiver),
                Some(_) => own.names.iter().any(|&name| words.contains(&(name, true))),
                None => own.runs_unasked() || own.names.iter().any(|name| is_used(name)),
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

/// The file with only these declarations. Those of its older self go at its end.
fn write(file: &File, kept: &[Candidate]) -> String {
    let is_own = |candidate: &Candidate| std::ptr::eq(candidate.file, file);
    let is_kept = |own: &Declaration| kept.iter().any(|it| std::ptr::eq(it.declaration, own));
    let dropped = file.declarations.iter().filter(|declaration| !is_kept(declaration));
    let mut spans = Vec::from_iter(dropped.map(|declaration| declaration.span.clone()));

    let own = Vec::from_iter(kept.iter().filter(|it| is_own(it)).map(|it| it.declaration));
    let (used, unused): (Vec<_>, Vec<_>) = file.imports.iter().partition(|it| is_used(it, &own));
    spans.extend(unused.iter().map(|import| import.span.clone()));
    let mut added = BTreeSet::new();
    // A directive to embed a file needs this import, although no name of it is used.
    if unused.iter().any(|import| import.path == "embed") {
        added.insert("; import _ \"embed\"".to_owned());
    }
    let mut text = blanked(file.text, spans);
    for Candidate { file: older, declaration, .. } in kept.iter().filter(|it| !is_own(it)) {
        text += &older.text[declaration.span.clone()];
        let is_new = |import: &&Import| {
            is_used(import, &[declaration])
                && !used.iter().any(|it| (it.alias, it.path) == (import.alias, import.path))
        };
        let clause =
            |it: &Import| format!("; import {} \"{}\"", it.alias.unwrap_or_default(), it.path);
        added.extend(older.imports.iter().filter(is_new).map(clause));
    }
    text.insert_str(file.clause_end, &String::from_iter(added));
    text
}

fn is_used(import: &Import, declarations: &[&Declaration]) -> bool {
    let uses = |own: &Declaration| own.qualifiers().any(|name| import.may_be_named(name));
    match import.alias {
        Some("_") => true,
        Some(".") => !declarations.is_empty(),
        _ => declarations.iter().any(|own| uses(own)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each way as its files' words.
    fn grafted(tests: &[&str], today: &[&str], older: &[&str]) -> Vec<String> {
        let texts = |texts: &[&str]| {
            let numbered = texts.iter().zip(0..);
            numbered
                .map(|(text, number)| (format!("p/{number}_test.go"), (*text).to_owned()))
                .collect()
        };
        let graft =
            DirGraft { dir: "p", tests: tests.to_vec(), today: texts(today), older: texts(older) };
        let squeezed = |way: Texts| {
            Vec::from_iter(way.values().flat_map(|text| text.split_whitespace())).join(" ")
        };
        ways(&graft).into_iter().map(squeezed).collect()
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
        assert_eq!(grafted(&["p::TestA"], &[test, helpers, unrelated], &[]), [expected]);
    }

    #[test]
    fn the_revisions_own_helper_is_tried_last_with_its_imports() {
        let today =
            "package p\nimport \"io\"\nfunc TestA() { cart() }\nfunc cart() { New(io.EOF) }\n";
        let older =
            "package p\nimport \"os\"\nfunc cart() { New(os.Args, size) }\nconst size = 1\n";
        let last = "package p; import \"os\" func TestA() { cart() } \
            func cart() { New(os.Args, size) } const size = 1";
        assert_eq!(grafted(&["p::TestA"], &[today], &[older])[1..], [last]);
        let with_new_case = today.replace("io.EOF", "io.EOF, 7");
        assert_eq!(grafted(&["p::TestA"], &[&with_new_case], &[older]).len(), 1);
    }

    #[test]
    fn a_suite_loses_its_other_tests_only_if_each_is_a_subtest() {
        let kept = "package p\nfunc TestAll() { run(suite{}) }\ntype suite struct{}\n\
            func (s *suite) TestA() {}";
        let today = format!("{kept}\nfunc (s *suite) TestB() {{ Fresh() }}");
        assert_eq!(grafted(&["p::TestAll/TestA"], &[&today], &[])[1..], [kept.replace('\n', " ")]);
        assert_eq!(grafted(&["p::TestAll"], &[&today], &[]), [today.replace('\n', " ")]);
    }

    #[test]
    fn newer_rows_go_only_where_the_subtest_has_a_name_of_its_own() {
        let table = |rows: &str| format!("package p\nfunc TestA() {{ run([]row{{ {rows} }}) }}");
        let all = table(r#"{"old", 1}, {"no items", {{"no items"}, {Fresh}}}, {"new", Fresh},"#);
        let fewer = table(r#"{"old", 1}, {"no items", {{"no items"}, {Fresh}}},"#);
        let older = table(r#"{"old", 1},"#);
        let ways = |test| grafted(&[test], &[&all], &[&older]);
        assert_eq!(ways("p::TestA/no_items")[1..], [fewer.replace('\n', " ")]);
        for test in ["p::TestA", "p::TestA/1", "p::TestA/no_items#01"] {
            assert_eq!(ways(test).len(), 1, "{test}");
        }
        let calls =
            "package p\nfunc TestA() {\nt.Run(\"a\", f)\nt.Run(\"b\", func() { Fresh() })\n}";
        let expected = "package p func TestA() { t.Run(\"a\", f) }";
        assert_eq!(grafted(&["p::TestA/a"], &[calls], &[])[1..], [expected]);
    }
}
