//! Tests the wording, and the size limits of the text and of the compact JSON, on made-up answers.

use serde_json::{Value, json};

use super::*;

const ID: &str = "70130a3000000000000000000000000000000000";

fn hunk(file: &str, removed: Vec<String>, added: Vec<String>) -> Value {
    json!({
        "file": file, "line": 19, "function": "parse", "today": {"file": file, "line": 21},
        "before": ["above"], "removed": removed, "added": added, "after": ["below"],
    })
}

/// A confirmed cause in which each list has `count` items, and each text ends in `filler`.
fn cause(count: usize, filler: &str) -> Value {
    let text = |start: &str| format!("{start}{filler}");
    let texts = |start: &str| Vec::from_iter((0..count).map(|it| text(&format!("{start}{it}"))));
    let many = |item: Value| vec![item; count];
    let commit = json!({"commit": ID, "subject": text("Cache"), "author": text("a"), "time": 0});
    let with = |base: &Value, more: Value| {
        let pairs = [base, &more].into_iter().flat_map(|it| it.as_object().unwrap().clone());
        Value::Object(pairs.collect())
    };
    let place = json!({"file": text("a.py"), "line": 7});
    let site = with(&place, json!({"function": text("f")}));
    let message = [texts("differs"), vec![text("Expected: 6"), text("Got: 3")]].concat();
    let failure = json!({
        "outcome": "failed", "kind": "AssertionError", "place": place,
        "message": message.join("\n"),
    });
    let conduct = |value| json!({"action": "returns", "is_removed": false, "value": text(value)});
    let divergence = json!({
        "call": text("f(1)"), "expression": text("f(1)"), "before": text("6"), "after": text("3"),
        "without_change": conduct("6"), "with_change": conduct("3"), "today": place,
        "path": vec![site.clone(); count.min(5)], "follows_values": true,
        "ends_at_failure": true,
    });
    // The order of importance is not that of the paths.
    let lines = |start| Vec::from_iter(texts(start).into_iter().take(50));
    let hunks =
        (0..count).rev().map(|it| hunk(&text(&format!("h{it}.py")), lines("old"), lines("new")));
    let hunks = Vec::from_iter(hunks);
    let kind = json!({"text": "added a branch", "pattern": "p", "is_undoing": false});
    let submodule = with(&commit, json!({"path": text("sub"), "hunks": hunks[..1]}));
    let culprit = json!({
        "landed_as": ID.replace('0', "1"), "other_failure": failure, "hunks": hunks,
        "collides_with": many(commit.clone()), "all_hunks": count, "all_lines": 100_000,
        "is_minimal": true, "mends_today": true, "changes": many(with(&site, kind)),
        "patch": {"text": "", "still_pass": 9, "file": "/cache/a b.patch"},
        "divergence": with(&site, divergence),
        "untested_callers": many(with(&site, json!({"calls": "g", "distance": 1}))),
        "submodules": vec![submodule; count.min(3)],
    });
    let evidence = vec![json!({"kind": "spectrum", "text": text("ran")}); count.min(9)];
    let source = vec![json!({"line": 7, "text": text("code")}); count.min(9)];
    let suspect = json!({"rank": 1, "score": 1.0, "evidence": evidence, "source": source});
    json!({
        "tests": texts("test"), "failure": failure, "verdict": "confirmed",
        "culprit": with(&commit, culprit), "changed_by": commit, "test_changed_by": commit,
        "notes": vec![lines("note").join("\n"); count.min(20)], "needs_tests": texts("earlier"),
        "differences": [], "search_runs": 1, "suspects": many(with(&site, suspect)),
        "instructions": [], "commits": many(with(&commit, json!({"score": 0.5}))), "history": [],
        "listings": [], "graph": {"functions": [], "edges": []},
    })
}

fn unconfirmed(mut cause: Value) -> Value {
    cause["culprit"] = Value::Null;
    cause["verdict"] = "unconfirmed".into();
    cause
}

fn answer(causes: Vec<Value>) -> Answer {
    let answer = json!({
        "totals": {"passed": 9, "failed": 1, "skipped": 0}, "failures": causes,
        "warnings": vec!["w".repeat(3000); 3], "is_complete": false, "stopped_by": "budget",
    });
    serde_json::from_value(answer).unwrap()
}

/// The text of the answer without its colours.
fn shown(answer: &Answer) -> String {
    let mut out = Vec::new();
    text(answer, None, 0, &mut out).unwrap();
    let text = String::from_utf8(out).unwrap();
    let mut pieces = text.split('\u{1b}');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| text + piece.split_once('m').unwrap().1)
}

/// Arguments for [`cause`], from tiny to huge.
fn extremes() -> Vec<(usize, String)> {
    let fillers = [String::new(), "x".repeat(1200), "\u{1}\"\n\u{1f600}".repeat(150)];
    let counts = [1, 2, 3, 7, 60].into_iter();
    counts.flat_map(|count| fillers.clone().map(|filler| (count, filler))).collect()
}

#[test]
fn the_first_screen_has_the_answer_whatever_its_size() {
    for (count, filler) in extremes() {
        let confirmed = cause(count, &filler);
        let mut causes = vec![unconfirmed(cause(1, &filler)); 7];
        causes.push(confirmed.clone());
        for causes in [vec![confirmed], causes] {
            let text = shown(&answer(causes));
            let screen = text.split("\nCause 2 of").next().unwrap();
            assert!(screen.lines().count() < 40 && screen.len() < 24_000, "{screen}");
            let first_hunk = format!("\n  h{}.py", count - 1);
            for part in [
                "\n  test0",
                "Expected: 6",
                "Got: 3",
                "\nBroken by 70130a3",
                &first_hunk,
                "    + new0",
                "\nWith the change, f(1)",
                "\n  git apply '/cache/a b.patch'\n",
                "--format json has everything",
            ] {
                assert!(screen.contains(part), "{part} is not in {screen}");
            }
            assert!(!screen.contains("Suspects"), "{screen}");
        }
    }
}

#[test]
fn other_verdicts_keep_the_bound_and_their_suspects() {
    for (count, filler) in extremes() {
        let text = shown(&answer(vec![unconfirmed(cause(count, &filler))]));
        assert!(text.lines().count() < 40, "{text}");
        assert!(text.contains("\nnote0") && text.contains("\nSuspects ("), "{text}");
    }
}

#[test]
fn what_is_left_out_is_counted() {
    let text = shown(&answer(vec![cause(60, "")]));
    for part in ["- ... 48 more lines", "and 59 more hunks, with 5900 changed lines"] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    let footer = text.lines().last().unwrap();
    for part in ["59 lines of the failure message", "60 untested callers", "60 suspects"] {
        assert!(footer.contains(part), "{part} is not in {text}");
    }
}

#[test]
fn a_verdict_without_a_culprit_says_what_to_do_next() {
    for (verdict, next) in [
        ("unconfirmed", "is ranked first:\n  git show 70130a3\n"),
        ("changed-failure", "that changed the failure:\n  git show 70130a3\n"),
        ("never-passed", "\nNext, check what the test expects."),
        ("flaky", "\nNext, look for what varies between runs"),
        ("environment", "\nNext, find out whether the test passes on another machine."),
    ] {
        let mut cause = unconfirmed(cause(1, ""));
        cause["verdict"] = verdict.into();
        let text = shown(&answer(vec![cause]));
        assert!(text.contains(next) && !text.contains("Confirmed"), "{text}");
    }
}

#[test]
fn the_revert_sentence_counts_changed_lines() {
    for (all_lines, start) in [
        (
            240,
            "Reverting 2 of the commit's 240 changed lines fixes the test, at that commit and in",
        ),
        (2, "Reverting this change fixes the test"),
        (0, "Reverting this change fixes the test"),
    ] {
        let mut cause = cause(1, "");
        cause["culprit"]["all_lines"] = all_lines.into();
        assert!(shown(&answer(vec![cause])).contains(start), "{start}");
    }
}

#[test]
fn an_edit_at_the_end_of_a_long_line_is_seen() {
    let line = |end| vec![format!("{}{end}", "word ".repeat(400))];
    let mut cause = cause(1, "");
    cause["culprit"]["hunks"] = json!([hunk("a.py", line("< 1"), line("<= 1"))]);
    let answer = answer(vec![cause]);
    for text in [shown(&answer), compact::render(&answer).unwrap()] {
        assert!(text.contains("word < 1") && text.contains("word <= 1"), "{text}");
    }
}

#[test]
fn the_compact_form_is_under_8_kb_and_counts_what_it_lacks() {
    for (count, filler) in extremes() {
        let mut causes = vec![unconfirmed(cause(count.min(7), &filler)); 11];
        causes.push(cause(count, &filler));
        let text = compact::render(&answer(causes)).unwrap();
        assert!(text.len() < 8000, "{text}");
        let compact: Value = serde_json::from_str(&text).unwrap();
        let all = |owner: &Value, list: &Value, name: &str| {
            let lacking = owner["left_out"][name].as_u64().unwrap_or(0) as usize;
            list[name].as_array().unwrap().len() + lacking
        };
        let first = &compact["failures"][0];
        assert_eq!(all(&compact, &compact, "failures"), 12);
        assert_eq!(
            [all(first, first, "tests"), all(first, &first["culprit"], "hunks")],
            [count; 2]
        );
        assert_eq!(first["culprit"]["commit"], ID);
        assert_eq!(first["command"], "git apply '/cache/a b.patch'");
        let file = first["culprit"]["hunks"][0]["file"].as_str().unwrap();
        assert!(file.starts_with(&format!("h{}.py", count - 1)), "{text}");
    }
}
