//! `etio diff` on files, directories and commits, and as git's own diff.

use serde_json::json;

use crate::changes::{GUARDED, PLAIN};
use crate::project::{Project, Ran};

#[test]
fn two_files_give_edits_patterns_and_lines() {
    let project = Project::on("3.12");
    project.write("a.py", PLAIN).write("b.py", GUARDED.replace("sum", "fsum"));
    insta::assert_snapshot!(project.etio(&["diff", "a.py", "b.py"]).succeeded(), @r"
    2 syntax edits in 1 changed file
      add-if-return          b.py:2  if prices is None: return 0
      add-returning-branch   b.py:2  if prices is None: return 0
      add-null-check         b.py:2  prices is None
      replace-call           b.py:6  fsum(prices)

    a.py -> b.py
    @@ total
        1     1   def total(prices):
              2 +     if prices is None:
              3 +         return 0
        2     4       check(prices)
        3     5       count(prices)
        4       -     return sum(prices)
              6 +     return fsum(prices)
      insert If `if prices is None: return 0`
      update Invocation `sum` to `fsum`
    ");
    let colored = project.etio(&["diff", "a.py", "b.py", "--color=always"]).succeeded();
    assert!(colored.contains("return \x1b[33mfsum\x1b[0m(prices)"), "{colored:?}");
    let document = project.etio(&["diff", "a.py", "b.py", "--format=json"]).json();
    assert_eq!(document["files"][0]["edits"][1]["old"]["label"], "sum");
    assert_eq!(document["patterns"][1]["name"], "add-returning-branch");
    assert_eq!(document["patterns"][1]["dissection"], "condBlockRetAdd");
}

#[test]
fn encodings_comments_and_layout_are_no_edit() {
    let project = Project::on("3.12");
    let other = format!("\u{feff}# Café\n{}", PLAIN.replace("(prices)", "( prices )"))
        .replace('\n', "\r\n");
    project
        .write("a.py", PLAIN)
        .write("b.py", other.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert!(
        project
            .etio(&["diff", "a.py", "b.py"])
            .succeeded()
            .contains("Only comments and layout changed")
    );
}

#[test]
fn places_count_the_byte_order_mark_of_utf8() {
    let project = Project::on("3.12");
    project.write("a.py", "x = 1\n").write("b.py", "\u{feff}x = 2\n");
    let document = project.etio(&["diff", "a.py", "b.py", "--format=json"]).json();
    assert_eq!(document["warnings"], json!(["b.py: its encoding or its byte-order mark changed"]));
    let edit = &document["files"][0]["edits"][0];
    assert_eq!((&edit["old"]["start"], &edit["new"]["start"]), (&json!(4), &json!(7)));
}

#[test]
fn dirs_may_hold_anything() {
    let project = Project::on("3.12");
    project.write("a/same.py", PLAIN).write("b/same.py", PLAIN).write("a/gone.py", GUARDED);
    project
        .write("a/notes.txt", "one\n")
        .write("b/notes.txt", "two\x1b[2J\n")
        .write("b/logo.png", b"\x89PNG\0\0\0");
    project.write("a/broken.c", "int f( { return 1; }").write("b/broken.c", "int f( { return 2; }");
    let text = project.etio(&["diff", "a", "b"]).says(0, "b/broken.c: syntax error").out;
    for expected in [
        "in 4 changed files",
        "a/gone.py (removed)",
        "+ two\\u{1b}[2J",
        "Not a text file",
        "`1` to `2`",
    ] {
        assert!(text.contains(expected), "{expected}: {text}");
    }
    assert!(!text.contains("delete-if-return"));
    project.etio(&["diff", "a", "c"]).says(1, "cannot read c");
}

#[test]
fn commits_are_compared_and_git_can_call_it() {
    let project = Project::shop();
    project.write("a.py", PLAIN).commit("Add");
    project.write("a.py", GUARDED).commit("Guard");
    for words in [&["HEAD"][..], &["HEAD~", "HEAD"], &["HEAD~.."]] {
        let document = project.etio(&[&["diff", "--format=json"], words].concat()).json();
        assert_eq!(
            (&document["files"][0]["old"], &document["patterns"][0]["line"]),
            (&json!("a.py"), &json!(2))
        );
    }
    let mut git = project.command("git");
    git.env("GIT_EXTERNAL_DIFF", format!("'{}' diff", env!("CARGO_BIN_EXE_etio")));
    let text = Ran::of(git.args(["log", "-2", "-p", "--ext-diff"])).succeeded();
    assert!(
        text.contains("add-if-return          a.py:2") && text.contains("a.py (added)"),
        "{text}"
    );
}

#[test]
fn the_line_diff_is_a_patch_that_applies() {
    let project = Project::shop();
    let numbers: String = (0..30).map(|n| format!("\tf({n})\r\n")).collect();
    project.write("a.go", &numbers).commit("Add");
    let new = format!("// Top\n{}end()", numbers.replace("\tf(12)\r\n", ""));
    project.write("a.go", &new).commit("Change");
    project.etio(&["diff", "HEAD", "--lines", "-o", "../patch"]).succeeded();
    project.git(&["reset", "-q", "--hard", "HEAD~"]);
    project.git(&["apply", "-p0", "../patch"]);
    assert_eq!(project.read("a.go"), new);
}

#[test]
fn extreme_files_are_diffed_or_the_fallback_is_announced() {
    let project = Project::on("3.12");
    let sum = |operator: &str| {
        format!("class A {{ int n = a{}; }}", format!(" {operator} 1").repeat(50_000))
    };
    project.write("a.java", sum("+")).write("b.java", sum("-"));
    assert!(
        project.etio(&["diff", "a.java", "b.java"]).succeeded().starts_with("50000 syntax edits")
    );
    project
        .etio(&["diff", "a.java", "b.java", "--max-file-bytes=1000"])
        .says(0, "compared line by line");
}
