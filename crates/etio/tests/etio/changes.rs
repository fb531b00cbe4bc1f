//! `etio changes` on real repositories and on directories of pairs.

use std::fs;

use serde_json::Value;

use crate::project::{Project, Ran};

pub(crate) const PLAIN: &str =
    "def total(prices):\n    check(prices)\n    count(prices)\n    return sum(prices)\n";
pub(crate) const GUARDED: &str = "def total(prices):\n    if prices is None:\n        return 0\n    check(prices)\n    count(prices)\n    return sum(prices)\n";

/// Adds a file, and in a second commit guards its function.
fn guard(project: &Project, path: &str, message: &str) -> String {
    project.write(path, PLAIN).commit("Add a total");
    project.write(path, GUARDED).commit(message)
}

/// The revision and the file of each new guard.
#[track_caller]
fn guards(project: &Project, options: &[&str]) -> Vec<(String, String)> {
    let out =
        project.etio(&[&["changes", "--format=jsonl", "-p", "add-if-return"], options].concat());
    let place = |line: &str| {
        let instance: Value = serde_json::from_str(line).unwrap();
        let text = |key: &str| instance[key].as_str().unwrap().to_owned();
        (text("revision"), text("file"))
    };
    out.succeeded().lines().map(place).collect()
}

#[track_caller]
fn files(project: &Project, options: &[&str]) -> Vec<String> {
    guards(project, options).into_iter().map(|(_, file)| file).collect()
}

#[test]
fn instances_come_oldest_first_and_alike_on_any_number_of_threads() {
    let project = Project::shop();
    let commits: Vec<_> = (0..6).map(|n| guard(&project, &format!("f{n}.py"), "Guard")).collect();
    let found: Vec<_> = guards(&project, &[]).into_iter().map(|(commit, _)| commit).collect();
    assert_eq!(found, commits);
    assert_eq!(files(&project, &[&format!("{}..{}", commits[1], commits[2])]), ["f2.py"]);
    let all = |jobs| project.etio(&["changes", "--format=json", "--discover", jobs]).succeeded();
    assert_eq!(all("-j1"), all("-j4"));
    let text = project.etio(&["changes"]).succeeded();
    assert!(text.contains("f0.py:2  if prices is None: return 0"), "{text}");
    let csv = project.etio(&["changes", "--format=csv", "-p", "missNullCheckP"]).succeeded();
    assert!(
        csv.ends_with(",add-null-check,missNullCheckP,f5.py,2,total,insert,prices is None\n"),
        "{csv}"
    );
}

#[test]
fn threads_that_share_a_file_s_trees_find_the_same() {
    let project = Project::shop();
    for guarded in 0..=40 {
        let guard = |n| if n < guarded { "    if a is None:\n        return 0\n" } else { "" };
        let code: String =
            (0..40).map(|n| format!("def f{n}(a):\n{}    g{n}(a)\n", guard(n))).collect();
        project.write("a.py", code).commit("Guard");
    }
    let mine = |jobs| {
        project.etio(&["changes", "--format=jsonl", "-p", "add-null-check", jobs]).succeeded()
    };
    let alone = mine("-j1");
    assert_eq!((alone.lines().count(), &alone), (40, &mine("-j4")));
}

#[test]
fn a_renamed_file_is_followed() {
    let project = Project::shop();
    guard(&project, "old.py", "Guard");
    fs::remove_file(project.root.join("old.py")).unwrap();
    project
        .write("new.py", GUARDED.replace("    count", "    if late:\n        return 1\n    count"))
        .commit("Move");
    guard(&project, "other.py", "Guard");
    assert_eq!(files(&project, &["--", "new.py"]), ["old.py", "new.py"]);
}

#[test]
fn a_merge_brings_only_what_is_its_own() {
    let project = Project::shop();
    let tail = "\n\ndef other(a):\n    one(a)\n    two(a)\n    three(a)\n";
    project.write("a.py", format!("{PLAIN}{tail}")).commit("Add");
    project.git(&["switch", "-qc", "topic"]);
    let on_branch = project.write("a.py", format!("{GUARDED}{tail}")).commit("Guard");
    project.git(&["switch", "-q", "main"]);
    project.replace("a.py", "three(a)", "four(a)").commit("Count on");
    let merge = project.merge("topic", "Merge");
    assert_eq!(guards(&project, &[]), [(on_branch.clone(), "a.py".to_owned())]);
    assert_eq!(guards(&project, &["--first-parent"]), [(merge, "a.py".to_owned())]);

    project.replace("a.py", "    one(a)", "    if a:\n        return\n    one(a)");
    project.git(&["commit", "-qa", "--amend", "--no-edit"]);
    let found: Vec<_> = guards(&project, &[]).into_iter().map(|(commit, _)| commit).collect();
    assert_eq!(found, [on_branch, project.head()]);
}

#[test]
fn filters_choose_commits_and_files() {
    let project = Project::shop();
    guard(&project, "lib/a.py", "Fix a crash without prices");
    guard(&project, "b.py", "Add a prefix");
    project.write("c.py", PLAIN).write("tests/test_c.py", PLAIN).commit("Add");
    project.write("c.py", GUARDED).write("tests/test_c.py", GUARDED).commit("Guard, with a test");
    for (options, expected) in [
        (&["--fixes"][..], &["lib/a.py"][..]),
        (&["--message", "PREFIX$"], &["b.py"]),
        (&["--with-tests", "--skip-tests"], &["c.py"]),
        (&["--max-files", "1", "--exclude", "lib"], &["b.py"]),
        (
            &["--min-hunks", "2", "--path", "tests/*.py", "--path", "c.py"],
            &["c.py", "tests/test_c.py"],
        ),
        (&["--since", "2001-01-01", "--path", "lib"], &["lib/a.py"]),
        (&["--until", "2001-01-01"], &[]),
        (&["--language", "java"], &[]),
    ] {
        assert_eq!(files(&project, options), expected, "{options:?}");
    }
    project.write("d.py", GUARDED).commit("Add");
    assert_eq!(
        [&["HEAD~.."][..], &["HEAD~..", "--whole-files"]].map(|it| files(&project, it).len()),
        [0, 1]
    );
}

#[test]
fn sha_256_reftable_bare_and_linked_repositories_are_read() {
    for options in [&["--object-format=sha256"], &["--ref-format=reftable"]] {
        let project = Project::shop_with(options);
        guard(&project, "a.py", "Guard");
        project.git(&[
            "clone",
            "-q",
            "--bare",
            options[0].strip_prefix("--ref").map_or("-q", |_| options[0]),
            ".",
            "../bare",
        ]);
        project.git(&["worktree", "add", "-q", "--detach", "../linked"]);
        for dir in ["shop", "../bare", "../linked"] {
            assert_eq!(files(&project, &["-C", dir]), ["a.py"], "{options:?} {dir}");
        }
    }
}

#[test]
fn what_cannot_be_read_is_reported() {
    let project = Project::shop();
    guard(&project, "a.py", "Guard");
    project.git(&[
        "clone",
        "-q",
        "--depth=2",
        &format!("file://{}", project.root.display()),
        "../shallow",
    ]);
    let ran = project.etio(&["changes", "-C", "../shallow"]).says(3, "git fetch --unshallow");
    assert!(ran.out.contains("add-if-return"));
    project.etio(&["changes", "v9..HEAD"]).says(1, "`v9` names no commit");
    project.etio(&["changes", "-p", "add-if-retrun"]).says(2, "did you mean `add-if-return`?");
    project.etio(&["changes", "--since", "01/02/2024"]).says(2, "could be either");
    project.etio(&["changes", "-C", ".."]).says(1, "not in a git repository");
    project.git(&["init", "-q", "../empty"]);
    project.etio(&["changes", "-C", "../empty"]).says(1, "no commits yet");
}

#[test]
fn dirs_of_pairs_are_read_in_each_layout() {
    let project = Project::on("3.12");
    for (dir, old, new) in [
        ("a", "%/X/x_s.py", "%/X/x_t.py"),
        ("b", "before/%/x.py", "after/%/x.py"),
        ("c", "%/old/src/x.py", "%/new/src/x.py"),
    ] {
        for name in ["bug10", "bug9"] {
            let path = |layout: &str| format!("{dir}/{}", layout.replace('%', name));
            project.write(path(old), PLAIN).write(path(new), GUARDED);
        }
        let expected = ["bug9", "bug10"]
            .map(|name| (name.to_owned(), format!("{dir}/{}", new.replace('%', name))));
        assert_eq!(guards(&project, &["--pairs", dir]), expected);
    }
    project
        .write("a/lone/y_s.py", PLAIN)
        .etio(&["changes", "--pairs", "a"])
        .says(3, "lacks its other version");
}

#[test]
fn frequencies_count_each_change_once() {
    let project = Project::shop();
    guard(&project, "a.py", "Guard");
    guard(&project, "b.py", "Guard");
    project
        .replace("a.py", "check(", "verify(")
        .replace("b.py", "return 0", "return 1")
        .commit("Tune");
    let csv = project.etio(&["changes", "--frequencies", "--format=csv"]).succeeded();
    assert!(
        csv.contains("\n,If,,2,0.5\n") && csv.contains("\nupdate,Literal,Return,1,0.25\n"),
        "{csv}"
    );
}

#[test]
fn a_discovered_pattern_finds_the_edits_that_it_came_from() {
    let project = Project::shop();
    for (n, name) in ["cart", "self.items", "order.lines"].into_iter().enumerate() {
        let code = |test: String| format!("def f{n}():\n    while {test}:\n        wait({n})\n");
        project.write(format!("{n}.py"), code(format!("{name}.size() == 0"))).commit("Add");
        project.write(format!("{n}.py"), code(format!("{name}.is_empty()"))).commit("Tidy");
        guard(&project, &format!("g{n}.py"), "Guard");
    }
    let found = project.etio(&["changes", "--discover"]).succeeded();
    assert!(
        found.starts_with("# 1 recurring edit;")
            && found.contains("- $A.size() == 0\n+ $A.is_empty()"),
        "{found}"
    );
    project.write("found.pattern", found);
    let again = project.etio(&["changes", "--format=json", "-p", "found.pattern"]).json();
    assert_eq!(again["patterns"][0]["instances"], 3);
}

#[test]
fn discovery_joins_languages_and_leaves_out_what_fits_any_rewriting() {
    let project = Project::shop();
    for file in ["a.js", "b.ts"] {
        project.write(file, "f(a, 1);\ng(xs.size() == 0);\n").commit("Add");
        project.write(file, "f(b, 1);\ng(xs.isEmpty());\nconst c = d;\n").commit("Tidy");
    }
    let found = project.etio(&["changes", "--discover"]).succeeded();
    assert!(found.starts_with("# 1 recurring edit;") && found.contains("$A.isEmpty()"), "{found}");
}

#[test]
fn settings_name_patterns_and_a_miss_is_explained() {
    let project = Project::shop();
    guard(&project, "a.py", "Guard");
    project.write("etio.toml", "[changes]\npatterns = ['rules']\n");
    project.write("rules/throws.pattern", "+ if ($X == null) { throw ...; }");
    let text = project.etio(&["-C", "shop", "changes", "--explain"]).succeeded();
    assert!(
        text.contains("throws did not match")
            && text.contains("a.py:3:\n  `return 0` is not `throw ...;`"),
        "{text}"
    );
}

#[test]
fn a_run_that_was_stopped_resumes_where_it_was() {
    let project = Project::on("3.12");
    for name in ["1", "2"] {
        project
            .write(format!("pairs/{name}/x_s.py"), PLAIN)
            .write(format!("pairs/{name}/x_t.py"), GUARDED);
    }
    // The second revision takes seconds, which leaves time to stop the run after the first.
    project.write("pairs/2/x_t.py", "x = 1\n".repeat(600_000));
    let words = ["changes", "-j1", "--pairs", "pairs", "--format=jsonl", "-o", "out", "--resume"];
    let mut child = project.etio_command(&words).spawn().unwrap();
    let journal = || fs::read_to_string(project.root.join("out.resume")).unwrap_or_default();
    while journal().matches('\n').count() < 2 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!project.root.join("out").exists());

    Ran::of(project.etio_command(&words).arg("--skip-tests")).says(1, "other options");
    // Had the first revision been read again, it would have no instance now.
    project
        .write("pairs/1/x_t.py", PLAIN)
        .write("pairs/2/x_t.py", GUARDED)
        .etio(&words)
        .succeeded();
    let out = project.read("out");
    assert!(out.contains("pairs/1/x_t.py") && out.contains("pairs/2/x_t.py"), "{out}");
    assert_eq!(journal(), "");
}

#[test]
fn a_fix_finds_its_precedents_and_the_code_that_still_lacks_it() {
    let project = Project::shop();
    let rounded = |name, call| format!("def share({name}):\n    return {call}({name} * 0.2)\n");
    project
        .write("open.py", PLAIN.replace("prices", "items"))
        .write("tax.py", rounded("price", "int"));
    project.write("tip.py", rounded("bill", "int")).write("late.py", PLAIN).commit("Add");
    let earlier = guard(&project, "early.py", "Guard");
    let fix =
        project.write("late.py", GUARDED).write("tax.py", rounded("price", "round")).commit("Fix");
    let found = project.etio(&["changes", "--like", &fix, "--format=json"]).json();
    let told =
        |it: &Value| format!("{} {}:{}", it["pattern"], it["file"], it["line"]).replace('"', "");
    assert_eq!(
        Vec::from_iter(found["instances"].as_array().unwrap().iter().map(told)),
        ["like-1 early.py:2", "before-like-1 open.py:2", "before-like-2 tip.py:2"]
    );
    assert_eq!(found["instances"][0]["revision"], earlier);
    let text = project.etio(&["changes", "--like=HEAD", "--", "tip.py"]).succeeded();
    assert!(text.contains("- int($A)\n+ round($A)") && text.contains("fix: 1 place"), "{text}");
    let page = project.shown(&["changes", "--like=HEAD"], "markdown");
    assert!(page.contains("2 places without this fix, and 1 earlier instance of it"), "{page}");
    assert!(project.saved_as("sarif").contains("and may need the same fix"));
    project.chores(1).etio(&["changes", "--like=HEAD"]).says(1, "small enough to be a pattern");
}

#[test]
fn a_change_of_visibility_is_the_precedent_only_where_there_is_no_other() {
    let class = |modifier, call| {
        format!(
            "class Cart {{\n  {modifier} int total(int sum) {{\n    return {call}(sum);\n  }}\n}}\n"
        )
    };
    let project = Project::shop();
    project.write("Cart.java", class("private", "floor")).commit("Add a cart");
    let only_edit = |modifier, call| {
        project.write("Cart.java", class(modifier, call)).commit("Fix");
        let found = project.etio(&["changes", "--like=HEAD", "--format=json"]).json();
        assert_eq!(found["like"].as_array().unwrap().len(), 1, "{found:#}");
        found["like"][0]["pattern"].as_str().unwrap().to_owned()
    };
    assert!(only_edit("protected", "round").contains("+ round($A)"));
    assert!(only_edit("public", "round").contains("+ public"));
}

#[test]
fn a_change_of_visibility_does_not_hide_another_edit_of_its_statement() {
    let class = |field, call| {
        format!("class Cart {{\n  {field};\n  int total(int sum) {{ return {call}(sum); }}\n}}\n")
    };
    let project = Project::shop();
    project.write("Cart.java", class("private int limit = size(a)", "floor")).commit("Add a cart");
    project.write("Cart.java", class("int limit = size(a) + 1", "round")).commit("Fix");
    let like =
        project.etio(&["changes", "--like=HEAD", "--format=json"]).json()["like"].to_string();
    assert!(like.contains("round(") && like.contains("$C + 1"), "{like}");
}
