//! Tests of XML patterns: Coming's matching rules, and etio's extensions to them.

use etio_changes::{Pattern, Search};

use crate::{count, count_in, parse_error, why_not, with_diffs};

const IF_RETURN: &str = r#"<pattern>
    <entity id="1" type="Return"><parent parentId="2" distance="2"/></entity>
    <entity id="2" type="If"/>
    <action entityId="1" type="INS"/> <action entityId="2" type="INS"/>
</pattern>"#;

/// Builds a pattern that has one action, and one entity with these attributes and children.
fn single(entity: &str, inside: &str, action: &str) -> String {
    format!(
        r#"<pattern><entity id="1" {entity}>{inside}</entity><action entityId="1" {action}/></pattern>"#
    )
}

#[test]
fn each_combination_is_an_instance_and_a_parent_is_the_nearest() {
    assert_eq!(count(IF_RETURN, "", "if (a) return 1; else return 2;"), 2);
    assert_eq!(
        count(&IF_RETURN.replace(r#""2"/></"#, r#""9"/></"#), "", "if (a) if (b) return;"),
        1
    );
    assert_eq!(count(IF_RETURN, "", "if (a) while (b) return;"), 0);
    assert_eq!(count(IF_RETURN, "if (a) f();", "if (a) { f(); return; } if (b) g();"), 0);
}

#[test]
fn typographic_quotes_and_other_traces_of_pasting_do_no_harm() {
    let pieces = IF_RETURN.split('"').zip(["“", "”"].into_iter().cycle());
    let curly: String = pieces.flat_map(|(text, quote)| [text, quote]).collect();
    let pasted = format!(
        "\n<?xml version=“1.0”?>\n<!DOCTYPE pattern SYSTEM \"p.dtd\">\n{}",
        curly.trim_end_matches('“')
    );
    assert_eq!(
        count(&pasted.replace(' ', "\u{a0}").replace('\n', "\r\n"), "", "if (a) return;"),
        1
    );
}

#[test]
fn types_take_their_subtypes_and_values_ignore_layout() {
    let inserted = |entity| single(entity, "", r#"type="INS""#);
    assert_eq!(count(&inserted(r#"type="Assignment""#), "", "a += 1; b = 2; int c = 3;"), 2);
    assert_eq!(count(&inserted(r#"type="CFlowBreak""#), "", "break; return;"), 2);
    let null = inserted(r#"value="return null""#);
    assert_eq!(count(&null, "", "return /* none */ null ; return 0;"), 1);
    assert_eq!(
        count_in(&null, &[("a.py", "def f():\n  g()", "def f():\n  g()\n  return None")]),
        1
    );
}

#[test]
fn a_move_is_tested_where_it_ends() {
    let moved = IF_RETURN.replacen("INS", "MOV", 1);
    assert_eq!(count(&moved, "return total;", "if (a) return total;"), 1);
    assert_eq!(count(&moved, "if (a) return total;", "return total;"), 0);
}

#[test]
fn unchanged_cancels_every_instance_of_the_file() {
    let barred = |how: &str, kind: &str| {
        let more = format!(
            r#"<entity id="3" type="{kind}"/><action entityId="3" type="{how}"/></pattern>"#
        );
        IF_RETURN.replace("</pattern>", &more)
    };
    assert_eq!(count(&barred("UNCHANGED", "Invocation"), "f();", "f(); if (a) return;"), 1);
    assert_eq!(count(&barred("UNCHANGED", "Invocation"), "", "f(); if (a) return;"), 0);
    assert_eq!(count(&barred("UNCHANGED", "Return"), "", "if (a) return;"), 1);
    assert_eq!(count(&barred("UNCHANGED_HIGH_PRIORITY", "Return"), "", "if (a) return;"), 0);
}

#[test]
fn counts_and_absence() {
    let thrice = single(r#"type="Invocation""#, "", r#"type="INS" min="3""#);
    assert_eq!(
        [count(&thrice, "", "a(); b();"), count(&thrice, "", "a(); b(); c(); d();")],
        [0, 1]
    );
    let no_else =
        single(r#"type="If""#, r#"<has role="Else" distance="1" max="0"/>"#, r#"type="INS""#);
    assert_eq!(count(&no_else, "", "if (a) f(); if (b) g(); else h();"), 1);
    let no_return = IF_RETURN.replacen(r#"type="INS""#, r#"type="INS" max="0""#, 1);
    assert_eq!(count(&no_return, "", "if (a) return; if (b) g();"), 1);
}

#[test]
fn old_and_new_values_and_regular_expressions() {
    let loosened = single(r#"oldLabel="<" newLabel="<=""#, "", r#"type="UPD""#);
    assert_eq!(
        [
            count(&loosened, "x = a < b;", "x = a <= b;"),
            count(&loosened, "x = a <= b;", "x = a < b;")
        ],
        [1, 0]
    );
    let logs = single(r#"type="Invocation" valueRegex="^log\.(warn|error)""#, "", r#"type="DEL""#);
    assert_eq!(count(&logs, "log.warn(a); log.info(b);", ""), 1);
}

#[test]
fn a_pattern_may_span_the_files_of_a_commit() {
    let pattern = r#"<pattern scope="commit">
        <entity id="1" type="Throw" file="src/*"/> <entity id="2" type="Assert" file="tests/*"/>
        <action entityId="1" type="INS"/> <action entityId="2" type="INS"/></pattern>"#;
    let files = [("src/a.py", "f()", "f()\nraise E"), ("tests/a.py", "g()", "g()\nassert x")];
    assert_eq!(count_in(pattern, &files), 1);
    assert_eq!(count_in(&pattern.replace("commit", "file"), &files), 0);
}

#[test]
fn a_miss_is_explained() {
    assert_eq!(why_not(IF_RETURN, "", "f();"), "no inserted Return (entity 1)");
    let reason = why_not(IF_RETURN, "", "if (a) while (b) return;");
    assert_eq!(reason, "`return;` was inserted, but has no If (entity 2) within distance 2");
}

#[test]
fn a_parse_error_has_its_line_and_suggests_the_nearest_name() {
    assert_eq!(
        parse_error(&IF_RETURN.replace("\"If", "\"Invoke")),
        "p:3: unknown type `Invoke`; did you mean `Invocation`?"
    );
    assert_eq!(
        parse_error(&IF_RETURN.replace("INS", "UPDATE")),
        "p:4: unknown action `UPDATE`; did you mean `UPD`?"
    );
    assert!(
        parse_error(&IF_RETURN.replace(r#"parentId="2""#, r#"parentId="1""#))
            .contains("own ancestor")
    );
    assert!(parse_error(&"<pattern>".repeat(100_000)).contains("nested too deeply"));
    let entity = IF_RETURN.replace("Return", "&r;");
    assert!(
        parse_error(&format!(r#"<!DOCTYPE pattern [<!ENTITY r "Return">]>{entity}"#))
            .contains("unknown entity")
    );
    let warnings =
        &Pattern::parse("p", &IF_RETURN.replace("type=\"If", "tpye=\"If")).unwrap()[0].warnings;
    assert_eq!(warnings, &["p:3: ignored the unknown attribute `tpye`; did you mean `type`?"]);
}

#[test]
fn a_later_version_is_refused_inside_a_list_too() {
    let later = r#"<pattern version="2"><entity id="1"/><action entityId="1" type="*"/></pattern>"#;
    for text in [later.to_owned(), format!("<patterns>{later}</patterns>")] {
        assert_eq!(parse_error(&text), "p:1: patterns of version 2 need a newer etio");
    }
}

#[test]
fn a_search_that_runs_out_of_steps_warns() {
    let any_two = r#"<pattern><entity id="1"/><entity id="2"/><action entityId="1" type="*"/><action entityId="2" type="*"/></pattern>"#;
    let patterns = Pattern::parse("p", any_two).unwrap();
    with_diffs(&[("a.py", "", &"f()\n".repeat(1000))], &patterns, |diffs, patterns| {
        for (steps, max_instances) in [(5000, 5000), (Search::DEFAULT_STEPS, 20_000)] {
            let mut search = Search::new(steps, false);
            assert!(patterns[0].find(diffs, &mut search).len() < max_instances);
            assert_eq!(search.warnings("p").count(), 1);
        }
    });
}
