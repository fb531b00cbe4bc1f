//! Tests files that are far larger, deeper or more repetitive than those that people write.

use etio_syntax::{Diff, Kind, Language, Limits, Tree, Warning};

use crate::parse;

fn count_edits(language: &str, old: &str, new: &str) -> (usize, Vec<Warning>) {
    let old = parse(language, old);
    let new = old.revise(new);
    let diff = Diff::new(&old, &new);
    (diff.edits().len(), new.warning().into_iter().chain(diff.warnings().to_vec()).collect())
}

#[test]
fn a_huge_file_is_compared_by_lines_and_says_so() {
    let rows: String = (0..300_000).map(|n| format!("int row{n} = {n};\n")).collect();
    let (edits, warnings) = count_edits("c", &rows, &format!("{rows}int last;\n"));
    assert_eq!(edits, 1);
    assert!(matches!(warnings[..], [Warning::TooLarge { .. }]));
}

#[test]
fn expressions_nested_fifty_thousand_deep_are_diffed() {
    let calls = |core| format!("x = {}{core}{};", "f(".repeat(50_000), ")".repeat(50_000));
    assert_eq!(count_edits("js", &calls("a"), &calls("b")), (1, vec![]));
    let sum = |first| format!("x = {first}{};", " + 1".repeat(50_000));
    assert_eq!(count_edits("java", &sum("a"), &sum("b")), (1, vec![]));
}

#[test]
fn statements_nested_ten_thousand_deep_are_diffed() {
    let nest = |core| format!("{}{core}();{}", "if (a) {".repeat(10_000), "}".repeat(10_000));
    assert_eq!(count_edits("js", &nest("f"), &nest("g")), (1, vec![]));
}

#[test]
fn a_minified_bundle_is_diffed() {
    let modules: String = (0..3000).map(|n| format!("function(e,t){{t.v=e*{n}}},")).collect();
    let bundle = format!("!function(m){{run(m)}}([{modules}]);");
    assert_eq!(count_edits("js", &bundle, &bundle.replace("e*1500}", "e/1500}")), (1, vec![]));
}

#[test]
fn one_statement_is_found_among_ten_thousand_equal_ones() {
    let half = "count += 1\n".repeat(5000);
    assert_eq!(
        count_edits("python", &half.repeat(2), &format!("{half}log()\n{half}")),
        (1, vec![])
    );
}

#[test]
fn too_many_changed_statements_are_paired_in_order_with_a_warning() {
    let (old, new) = ("count += 1\n".repeat(10_000), "count += 2\n".repeat(10_000));
    let warning = Warning::TooManyCandidates { line: 1 };
    assert_eq!(count_edits("python", &old, &new), (10_000, vec![warning]));
}

#[test]
fn a_parse_that_takes_too_many_steps_falls_back_to_lines() {
    let limits = Limits { parser_steps_per_byte: 0, ..Limits::default() };
    let java = Language::named("java").unwrap();
    let tree = Tree::parse_within(limits, java, "f(a + b);\n".repeat(20_000));
    assert_eq!(tree.warning(), Some(Warning::TooHardToParse));
    assert!(tree.root().children().all(|node| node.kind() == Kind::Line));
    assert_eq!(Tree::parse(java, "f();").root().outline(), "File(Invocation f)");
}

#[test]
fn a_file_that_grows_past_the_limit_is_compared_by_lines_on_both_sides() {
    let limits = Limits { source_bytes: 12, ..Limits::default() };
    let old = Tree::parse_within(limits, Language::named("python").unwrap(), "f()\ng()\nh()\n");
    let new = old.revise("f()\ng()\nh()\ni()\n");
    assert!(new.in_the_form_of(&old).is_none());
    let old = old.in_the_form_of(&new).unwrap();
    let diff = Diff::new(&old, &new);
    assert_eq!(diff.edits().iter().map(|edit| edit.node().text()).collect::<Vec<_>>(), ["i()"]);
}
